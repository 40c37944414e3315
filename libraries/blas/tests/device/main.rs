//! Products that are right on a real GPU and on the simulator.

#[path = "../common/mod.rs"]
mod common;
mod graphs;
mod layouts;
mod precision;
mod shapes;
