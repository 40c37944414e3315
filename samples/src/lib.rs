//! The code that the samples share. Each sample is in a folder of `src/bin`, with its kernel. This
//! library has no stable interface.

#[macro_use]
mod output;

mod failure;
pub mod flags;
pub mod helper;
pub mod runtime;

use cuda_rs::{Embedded, include_kernels};
pub use failure::{FAILURE, Failure, Outcome, Style, WAIVED, run};
pub use output::{fixed, write_out};

/// The PTX of the kernel `vector_add`.
pub fn add_ptx() -> String {
    ptx_of(include_kernels!("vector_add"))
}

/// The PTX of the variant of `vector_add` that multiplies.
pub fn mul_ptx() -> String {
    ptx_of(include_kernels!("vector_mul"))
}

fn ptx_of(kernels: Embedded) -> String {
    let compiled = kernels.compiled().expect("the build script wrote it");
    compiled.ptx().expect("a cubin is embedded with its PTX").into()
}
