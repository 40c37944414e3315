//! Kernels whose results on cuda-sim are held against a real GPU's.
//!
//! A [`Suite`] is a table of cases: CUDA C++ and NVVM IR kernels from `kernels/`, or generated PTX
//! that tries one instruction on many operands. `recorded/` holds what a GPU made of each, and the
//! test `conformance` compares whichever driver is loaded with that.
//!
//! | command | what it writes |
//! | --- | --- |
//! | `conformance record DIR` | the recordings; run it on a GPU after changing a case |
//! | `conformance dump DIR [FILTER]` | each case's inputs and outputs, to diff between drivers |
//! | `conformance ptx DIR [FILTER]` | the PTX, which needs no driver |

mod case;
mod compare;
mod data;
mod inputs;
mod kernels;
mod runner;
mod suite;
mod sweep;

pub use suite::Suite;

/// A result whose error is only ever shown.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
