//! Builds and tests with the oldest Rust that the crates claim to support.

use std::env::consts::ARCH;
use std::os::unix::fs::symlink;
use std::path::Path;

use xshell::Shell;

use super::{cross, from_conda_forge};
use crate::checks::side_by_side;
use crate::error::Result;
use crate::files::in_subfolders;
use crate::process::{Run, prepend_path};
use crate::simulator;
use crate::system::{data_dir, has, install_once};
use crate::workspace::{root, target_dir};

const VERSION: &str = "1.85.0";

/// Makes it the shell's Rust, with a target folder of its own. Installs it if need be.
pub fn select(sh: &Shell) -> Result {
    let claim = format!("rust-version = \"{}\"", VERSION.trim_end_matches(".0"));
    let manifest = sh.read_file(root().join("Cargo.toml"))?;
    ensure!(manifest.lines().any(|line| line == claim), "rust-version is not {VERSION}");

    let folder = data_dir().join(format!("rust-{VERSION}"));
    let toolchain = install_once(sh, folder, |folder| fetch(sh, folder))?;
    sh.set_var("CARGO_TARGET_DIR", target_dir(sh)?.join("oldest-rust"));
    sh.set_var("CARGO_INCREMENTAL", "0");
    prepend_path(sh, "PATH", &toolchain.join("bin"))?;
    let rustc = sh.var_os("RUSTC").unwrap_or("rustc".into());
    let in_use = cmd!(sh, "{rustc} --version").read()?.starts_with(&format!("rustc {VERSION} "));
    ensure!(in_use, "Rust {VERSION} is not the one in use");
    Ok(())
}

fn fetch(sh: &Shell, folder: &Path) -> Result {
    let host = format!("{ARCH}-unknown-linux-gnu");
    let targets = [&host, cross::ARM, cross::WINDOWS];
    if has("micromamba") {
        let libraries = targets.map(|target| format!("rust-std-{target}={VERSION}"));
        return from_conda_forge(sh, folder).arg(format!("rust={VERSION}")).args(libraries).run();
    }
    cmd!(sh, "rustup toolchain install {VERSION} --no-self-update --profile minimal")
        .args(targets.map(|target| format!("--target={target}")))
        .env("RUSTUP_HOME", folder)
        .run()?;
    let Some(bin) = in_subfolders(folder.join("toolchains"), "bin").pop() else {
        bail!("rustup left no toolchain in {}", folder.display());
    };
    Ok(symlink(bin, folder.join("bin"))?)
}

pub fn check(sh: &Shell) -> Result {
    step!("Rust {VERSION} builds ./x and the workspace, and runs the libraries' tests");
    simulator::enable(sh)?;
    select(sh)?;
    cmd!(sh, "./x help").read()?;
    cmd!(sh, "cargo build --locked --workspace --all-features --all-targets").run()?;
    let mut tests = cmd!(sh, "cargo test --locked --workspace --all-features --lib");
    tests.args(["--test=device", "--test=discovery", "--test=programs"]);
    side_by_side::run(sh, &mut tests, |_| true)
}
