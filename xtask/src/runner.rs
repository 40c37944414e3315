//! Starts a test program for cargo, which gets here through `scripts/runner`.
//!
//! Tests get the simulator where there is no GPU, and those called `simulated` get it everywhere.

use std::ffi::OsString;
use std::path::Path;

use xshell::Shell;

use crate::error::Result;
use crate::files::file_name;
use crate::process::{Run, set_default};
use crate::setup::setup;
use crate::simulator;
use crate::system::has_gpu;

pub fn run_test(sh: &Shell, program: &Path, arguments: &[OsString]) -> Result {
    // Tests really compile. They run one at a time, as some hold a stream up while others wait for
    // the whole device.
    set_default(sh, "CUDA_RS_CACHE_MB", "0");
    set_default(sh, "RUST_TEST_THREADS", "1");

    let name = file_name(program);
    let mut ignored_too = None;
    if name.starts_with("simulated-") || !has_gpu() {
        set_default(sh, "CUDA_SIM_SEED", "1");
        set_default(sh, "CUDA_SIM_CHECKS", "error");
        if !simulator::is_enabled(sh) {
            setup(sh)?;
            simulator::enable(sh)?;
        }
    } else if name.starts_with("hardware-") && !simulator::is_enabled(sh) {
        ignored_too = Some("--include-ignored");
    }
    cmd!(sh, "{program} {arguments...} {ignored_too...}").replace_process()
}
