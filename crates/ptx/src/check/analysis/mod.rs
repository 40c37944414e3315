//! What is known of a kernel before it runs.

pub mod affine;
pub mod branches;
pub mod graph;
pub mod linear;
pub mod origin;
mod pointers;
pub mod range;
pub mod ranges;
pub mod slice;
pub mod values;
pub mod waits;
