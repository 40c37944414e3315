//! The crates in `examples/`. `static-kernels` needs nvcc, which the wheels before 13.0 lack.

use std::process::Command;

use xshell::Shell;

use crate::error::Result;
use crate::workspace::{root, target_dir};

/// A cargo command on all of them.
pub fn cargo(sh: &Shell, command: &str) -> Result<Command> {
    let (manifest, target) = (root().join("examples/Cargo.toml"), target_dir(sh)?);
    Ok(cmd!(sh, "cargo {command} --manifest-path {manifest} --target-dir {target}"))
}
