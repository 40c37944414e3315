//! Collectives between GPUs for `cuda-rs`, on NCCL.
//!
//! ```no_run
//! use std::time::Duration;
//!
//! use cuda_nccl::{Communicator, Reduction, UniqueId};
//!
//! # let (rank, ranks, bytes_from_rank_0) = (0, 2, [0; 128]);
//! let gpu = cuda_rs::Device::get(rank)?.context()?;
//! let (stream, id) = (gpu.stream()?, UniqueId::from_bytes(bytes_from_rank_0));
//! // SAFETY: every rank runs this same program.
//! let ranks = unsafe { Communicator::new(&gpu, id, rank, ranks, Duration::from_secs(60)) }?;
//!
//! let mut gradients = stream.upload(&[1.0f32, 2.0])?;
//! ranks.all_reduce(&stream, &mut gradients, Reduction::Sum)?;
//! ranks.synchronize(&stream)?;
//! # Ok::<(), cuda_nccl::Error>(())
//! ```
//!
//! An operation is ordered like a launch, and can be [recorded](cuda_rs::Context::record). If a
//! peer fails or is too late, the operation is aborted, and **its stream goes on with wrong
//! values**. So call [`Communicator::synchronize`] or [`Communicator::check`] before you trust a
//! result.

#[macro_use]
mod error;

mod collectives;
mod communicator;
mod connection;
mod exchange;
mod id;
mod sys;
mod types;

pub use communicator::Communicator;
pub use error::{Error, Result};
pub use exchange::Exchange;
pub use id::UniqueId;
pub use types::{Element, Reduction};

// The module `loader`, which the build script copies from `cuda-toolkit/templates/loader.rs`.
include!(concat!(env!("OUT_DIR"), "/loader.rs"));

/// The copy of NCCL that this process uses.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Library {
    /// Its major, minor and patch version.
    pub version: [u32; 3],
    /// Its file, or its bare name if the system's loader found it.
    pub path: &'static std::path::Path,
}

/// Loads NCCL, unless that has been done: from the toolkit, from a Python or conda environment,
/// or from the loader's path. It needs no GPU.
///
/// # Errors
///
/// [`Error::NoLibrary`], which says what to install.
pub fn library() -> Result<Library> {
    let (_, path) = sys::LOADER.load().map_err(|reason| Error::NoLibrary { reason })?;
    let mut number = 0;
    // SAFETY: the call only writes its output.
    unsafe { call!(ncclGetVersion(&mut number)) }?;
    // Before 2.9, the minor version had one digit.
    let (number, major) = (number as u32, if number < 10_000 { 1000 } else { 10_000 });
    Ok(Library { version: [number / major, number % major / 100, number % 100], path })
}
