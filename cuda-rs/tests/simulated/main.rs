//! What only the simulator can show: other machines, failing calls, and which calls are made.

#[macro_use]
#[path = "../common/mod.rs"]
mod common;
#[path = "../../../cuda-sim/tests/simulated/control.rs"]
mod control;

mod busy;
mod calls;
mod failures;
mod globals;
mod lifetimes;
mod machines;
mod peers;
mod targets;
