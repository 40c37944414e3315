//! Safe matrix products for `cuda-rs`, on cuBLASLt.
//!
//! ```no_run
//! use cuda_blas::{Blas, Layout, Matrix, Product};
//!
//! let gpu = cuda_rs::Device::fastest()?.context()?;
//! let stream = gpu.stream()?;
//! let blas = Blas::new(&gpu)?;
//! let x = stream.upload(&[1.0f32, 2.0])?;
//! let weights = stream.upload(&[1.0f32, 0.0, 3.0, -4.0])?;
//! let bias = stream.upload(&[0.5, 0.5])?;
//!
//! let x = Matrix::new(&x, Layout::row_major(1, 2));
//! let weights = Matrix::new(&weights, Layout::row_major(2, 2));
//! let product = Product::new(x, weights).bias(&bias).relu();
//! let y: cuda_rs::DeviceBuffer<f32> = blas.matmul(&stream, product)?;
//! assert_eq!(stream.download(&y)?, [7.5, 0.0]);
//! # Ok::<(), cuda_blas::Error>(())
//! ```
//!
//! Shapes, strides and batches are checked against the buffers before cuBLASLt is called, and the
//! borrows keep the output apart from the inputs. A product is ordered like a launch, and can be
//! [recorded](cuda_rs::Context::record) in a graph that [safe code
//! runs](cuda_rs::Stream::run_graph).

#![cfg_attr(not(test), warn(clippy::disallowed_methods, clippy::disallowed_names))]
#![cfg_attr(not(test), warn(clippy::fn_params_excessive_bools, clippy::manual_let_else))]
#![cfg_attr(not(test), warn(clippy::match_bool, clippy::semicolon_if_nothing_returned))]

#[macro_use]
mod error;

mod blas;
mod element;
mod finish;
mod layout;
mod plan;
mod problem;
mod product;
mod sys;
mod tune;

pub use blas::Blas;
pub use element::{Element, Float8, Multiplies};
pub use error::{Error, Result};
pub use layout::{Layout, Matrix, MatrixMut};
pub use product::Product;

// The module `loader`, which the build script copies from `crates/toolkit/templates/loader.rs`.
include!(concat!(env!("OUT_DIR"), "/loader.rs"));

/// The copy of cuBLASLt that this process uses.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Library {
    /// Its major, minor and patch version.
    pub version: [u32; 3],
    /// Its file, or its bare name if the system's loader found it.
    pub path: &'static std::path::Path,
}

/// Loads cuBLASLt, unless that has been done: from the toolkit, from a Python or conda environment,
/// or from the loader's path. It needs no GPU.
///
/// # Errors
///
/// [`Error::NoLibrary`], which says what to install.
pub fn library() -> Result<Library> {
    let (_, path) = sys::LOADER.load().map_err(|reason| Error::NoLibrary { reason })?;
    let mut version = [0; 3];
    let parts = [sys::MAJOR_VERSION, sys::MINOR_VERSION, sys::PATCH_LEVEL];
    for (number, part) in version.iter_mut().zip(parts) {
        // SAFETY: the call only writes its output.
        unsafe { call!(cublasLtGetProperty(part, number)) }?;
    }
    Ok(Library { version: version.map(|number| number as u32), path })
}
