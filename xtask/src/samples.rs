//! `./x run` and `./x kernels`: builds the samples and runs them.

use std::ffi::{OsStr, OsString};
use std::process::{Command, Stdio};

use xshell::Shell;

use crate::error::{Error, Result};
use crate::files::TempDir;
use crate::process::Run;
use crate::setup::setup;
use crate::simulator;
use crate::workspace::cargo;

pub const NAMES: [&str; 5] =
    ["deviceSelect", "uvmlite", "vector_add", "systemWideAtomics", "simpleAWBarrier"];

/// The status of a sample that waives a device which is not fit for it.
pub const WAIVED: u8 = 2;

/// The argument that a sample needs in order to run, given the path of `add.ptx`.
pub fn argument<'a>(name: &str, add_ptx: &'a str) -> Option<&'a str> {
    (name == "vector_add").then_some(add_ptx)
}

/// The command that writes `add.ptx` and `mul.ptx` to the shell's folder.
pub fn write_kernels(sh: &Shell) -> Command {
    cargo(sh, "run --quiet --release -p samples --example kernels")
}

pub fn run_one(sh: &Shell, name: &OsStr, arguments: &[OsString]) -> Result {
    let name = name.to_string_lossy();
    let names = NAMES.join(" ");
    ensure!(NAMES.contains(&&*name), "no sample is called '{name}'; there are: {names}");
    build(sh)?;
    sample(sh, &name).args(arguments).replace_process()
}

pub fn run_all(sh: &Shell) -> Result {
    build(sh)?;
    let scratch = TempDir::new()?;
    sh.change_dir(scratch.path());
    write_kernels(sh).stdout(Stdio::null()).run()?;
    let mut failed = Vec::new();
    for name in NAMES {
        step!("{name}");
        match sample(sh, name).args(argument(name, "add.ptx")).run() {
            Ok(()) | Err(Error::Status(WAIVED)) => {}
            Err(_) => failed.push(name),
        }
    }
    ensure!(failed.is_empty(), "these samples failed: {}", failed.join(" "));
    Ok(())
}

fn build(sh: &Shell) -> Result {
    setup(sh)?;
    cargo(sh, "build --release -p samples --bins --examples").run()?;
    simulator::enable_unless_gpu(sh)
}

fn sample(sh: &Shell, name: &str) -> Command {
    cargo(sh, &format!("run --quiet --release -p samples --bin {name} --"))
}
