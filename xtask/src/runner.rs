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
    let options = prepare(sh, program)?;
    cmd!(sh, "{program} {arguments...} {options...}").replace_process()
}

/// Sets the shell up for a test program, and returns the option that the program needs, if any.
pub fn prepare(sh: &Shell, program: &Path) -> Result<Option<&'static str>> {
    // Tests really compile. Those of one process run one at a time, as some hold a stream up while
    // others wait for the whole device.
    set_default(sh, "CUDA_RS_CACHE_MB", "0");
    set_default(sh, "RUST_TEST_THREADS", "1");

    let name = file_name(program);
    if name.starts_with("simulated-") || !has_gpu() {
        simulator::be_strict(sh);
        if !simulator::is_enabled(sh) {
            setup(sh)?;
            simulator::enable(sh)?;
        }
    }
    let needs_hardware = name.starts_with("hardware-") || name.starts_with("programs-");
    let runs_on_hardware = needs_hardware && !simulator::is_enabled(sh);
    Ok(runs_on_hardware.then_some("--include-ignored"))
}
