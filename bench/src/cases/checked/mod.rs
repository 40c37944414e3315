//! What checks cost: in a kernel, in its launch, in a launch that fails, and in a compile.
//!
//! `simple` and `tuned` list their kernels, each as a `work` with its `input`s. `comparison` times
//! any of those checked against plain.

mod comparison;
pub mod compile;
pub mod failing;
mod input;
pub mod launch;
pub mod simple;
pub mod tuned;
mod work;
