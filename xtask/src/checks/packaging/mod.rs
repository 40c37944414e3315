//! The checks behind `docs/packaging.md`, and what they share.

pub mod crates;
pub mod cross;
pub mod debian;
pub mod offline;
pub mod oldest_rust;
pub mod policy;

use std::path::Path;
use std::process::{Command, Stdio};

use xshell::Shell;

use crate::error::Result;
use crate::files::TempDir;
use crate::process::Run;
use crate::samples;
use crate::workspace::copy_sources;

/// A command that installs packages from conda-forge into a folder. It leaves out their
/// dependencies, which are a C toolchain and libraries that the system has.
fn from_conda_forge(sh: &Shell, folder: &Path) -> Command {
    cmd!(sh, "micromamba create -q -y --no-deps --override-channels -c conda-forge -p {folder}")
}

/// Copies the sources, with their dependencies in `vendor/`.
fn copy_and_vendor(sh: &Shell, folder: &Path) -> Result {
    copy_sources(sh, folder)?;
    cmd!(sh, "cargo vendor --quiet --locked vendor").current_dir(folder).stdout(Stdio::null()).run()
}

/// Runs the samples that are installed in `bin`, from an empty folder.
fn run_installed_samples(sh: &Shell, bin: &Path, add_ptx: &Path) -> Result {
    let (empty, add_ptx) = (TempDir::new()?, add_ptx.to_string_lossy());
    for name in samples::NAMES {
        let argument = samples::argument(name, &add_ptx);
        let run = cmd!(sh, "{bin}/{name} {argument...}").current_dir(empty.path()).capture()?;
        ensure!(run.status.success(), "{}/{name} failed: {}", bin.display(), run.log());
    }
    Ok(())
}
