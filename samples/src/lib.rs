//! The code that the samples share, and the parts of them that have tests of their own. This
//! library has no stable interface.

#[macro_use]
mod output;

pub mod atomics;
pub mod barrier;
mod failure;
pub mod flags;
pub mod helper;
pub mod runtime;

use cuda_rs::include_kernels;
pub use failure::{FAILURE, Failure, Outcome, Style, WAIVED, run};
pub use output::{fixed, write_out};

/// The PTX of the kernel `vector_add`, or of its variant that multiplies.
pub fn vector_ptx(multiply: bool) -> String {
    let kernels =
        if multiply { include_kernels!("vector_mul") } else { include_kernels!("vector_add") };
    let compiled = kernels.compiled().expect("the build script wrote it");
    compiled.ptx().expect("a cubin is embedded with its PTX").into()
}
