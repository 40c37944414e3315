//! What only a real GPU shows: the faults of cuBLASLt's own kernels, and huge matrices.

#[path = "../common/mod.rs"]
mod common;
mod huge;
mod precision;
