//! What the samples share, and the parts of them that are tested alone. No stable interface.

#[macro_use]
mod output;

pub mod atomics;
pub mod barrier;
mod failure;
pub mod flags;
pub mod helper;
pub mod runtime;

pub use failure::{FAILURE, Failure, Outcome, Style, WAIVED, run};
pub use output::{fixed, write_out};

/// The PTX that the build script made of a kernel.
macro_rules! ptx {
    ($name:literal) => {
        include_str!(concat!(env!("OUT_DIR"), "/", $name, ".ptx"))
    };
}
use ptx;

/// The kernel `vector_add`, which adds.
pub const ADD_PTX: &str = ptx!("add");
/// Its twin, which multiplies.
pub const MUL_PTX: &str = ptx!("mul");
