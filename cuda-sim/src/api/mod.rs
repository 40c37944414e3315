//! The exported functions. Any other in the header is made by the build script, and is refused.
//!
//! Their signatures are spelt out here, not taken from the header, so that a library built with one
//! toolkit serves programs built with any.

mod advice;
mod context;
mod control;
mod copy;
mod device;
mod graph;
mod launch;
mod location;
mod lookup;
mod mapping;
mod memory;
mod module;
mod peer;
mod pool;
mod stream;
mod transfer;

pub use advice::Advice;
pub use graph::Graph;
