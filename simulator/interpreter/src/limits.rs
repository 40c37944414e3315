//! Bounds on what a module or a launch may ask for. The crate's documentation lists them.

pub const OPERATIONS: usize = 1 << 21;
pub const CONSTANTS: usize = 1 << 18;
pub const LIVE_REGISTERS: usize = 1 << 14;
pub const INITIALISED_BYTES: usize = 256 << 20;
pub const PARAM_BYTES: usize = 32_764;
pub const SHARED_BYTES: usize = 1 << 20;
pub const LOCAL_BYTES: usize = 512 << 10;
pub const CALL_DEPTH: usize = 1024;
pub const BLOCK_THREADS: u64 = 1024;
pub const LAUNCH_BYTES: usize = 1 << 30;
/// Steps that one analysis of a function or a module may take.
pub const ANALYSIS_STEPS: usize = 1 << 24;
