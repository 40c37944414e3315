//! Reads, writes and bounds-checks PTX. It serves `cuda-rs` and `cuda-sim`, and its API is not
//! stable for anyone else.
//!
//! - [`outline`] scans any text for its kernels and variables, and never fails.
//! - [`Module::read`] gives the syntax tree, and its `Display` writes that back.
//! - [`check`] confines each kernel to its arguments.
//!
//! [`limits`] has our bounds on size and nesting, and [`driver_limits`] the driver's.

#![forbid(unsafe_code)]

pub mod check;
mod constant;
pub mod driver_limits;
pub mod limits;
pub mod outline;
mod read;
mod tokens;
mod tree;
mod write;

pub use read::{Initialiser, Piece, Reference, masked};
pub use tree::*;

/// Why PTX was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct Error {
    /// The line of the PTX, counted from 1.
    pub line: usize,
    /// What is wrong there.
    pub message: String,
}

type Result<T> = std::result::Result<T, Error>;
