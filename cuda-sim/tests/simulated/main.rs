//! Tests of the simulator itself, through programs in C and in Rust.

mod control;
mod drop_in;
mod memory;
mod strictness;
mod waits;
