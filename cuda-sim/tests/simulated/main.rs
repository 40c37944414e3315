//! The simulator itself, as programs in C and in Rust find it.

mod control;
mod drop_in;
mod memory;
mod strictness;
