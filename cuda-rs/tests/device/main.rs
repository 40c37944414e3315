//! The safe API against a driver.

#[macro_use]
#[path = "../common/mod.rs"]
mod common;

mod devices;
mod futures;
mod graphs;
mod launch;
mod memory;
mod modules;
mod ownership;
mod programs;
mod random;
