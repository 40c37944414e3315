//! rustfmt, shellcheck, clippy, and the same for Python.

use std::process::Command;

use xshell::Shell;

use crate::bench;
use crate::error::Result;
use crate::process::Run;
use crate::system::{Packages, data_dir, has, install_once, pip_install};
use crate::workspace::{PINNED_RUST, rust_minor_version, target_dir};

fn require_components(sh: &Shell) -> Result {
    if cmd!(sh, "cargo fmt --version").succeeds() && cmd!(sh, "cargo clippy --version").succeeds() {
        return Ok(());
    }
    cmd!(sh, "rustup component add rustfmt clippy").run()
}

pub fn check_format(sh: &Shell) -> Result {
    if !has("shellcheck") {
        Packages { debian: "shellcheck", fedora: "ShellCheck" }.install(sh)?;
    }
    require_components(sh)?;
    step!("format, and the shell scripts");
    let (scripts, fixtures) = (sh.read_dir("scripts")?, sh.read_dir("xtask/fixtures")?);
    cmd!(sh, "shellcheck x .ci/run bench/cargo {scripts...}").run()?;
    cmd!(sh, "cargo fmt --check --all").run()?;
    cmd!(sh, "cargo fmt --check --manifest-path bench/Cargo.toml").run()?;
    for workspace in ["crates/ptx/fuzz", "examples", "xtask"] {
        cmd!(sh, "cargo fmt --check --all --manifest-path {workspace}/Cargo.toml").run()?;
    }
    cmd!(sh, "rustfmt --check --edition 2024 {fixtures...}").run()
}

/// The frameworks that the programs import are not installed, so their types are not checked.
pub fn check_python(sh: &Shell) -> Result {
    step!("the Python programs");
    let tools = install_once(sh, data_dir().join("python-lints-1"), |folder| {
        pip_install(sh, folder)?.args(["--quiet", "ruff==0.14.0", "mypy==1.18.2"]).run()
    })?;
    cmd!(sh, "{tools}/bin/ruff check --quiet --no-cache bench examples").run()?;
    cmd!(sh, "{tools}/bin/ruff format --quiet --no-cache --diff bench examples").run()?;
    let mut mypy = cmd!(sh, "python3 -m mypy --strict --ignore-missing-imports bench/python");
    mypy.arg("--cache-dir=/dev/null").env("PYTHONPATH", tools).run()
}

/// Runs clippy so that a finding fails the check, unless this Rust is older than the pinned one.
pub struct Clippy {
    verdict: [&'static str; 2],
}

impl Clippy {
    pub fn new(sh: &Shell) -> Result<Self> {
        require_components(sh)?;
        if rust_minor_version(sh)? >= PINNED_RUST {
            return Ok(Self { verdict: ["-D", "warnings"] });
        }
        eprintln!(
            "note: the code is held to the clippy of Rust 1.{PINNED_RUST}, \
             so this older one only warns"
        );
        Ok(Self { verdict: ["--cap-lints", "warn"] })
    }

    pub fn run(&self, command: &mut Command) -> Result {
        command.arg("--").args(self.verdict).run()
    }
}

pub fn check_workspace(sh: &Shell) -> Result {
    step!("clippy");
    Clippy::new(sh)?.run(&mut cmd!(sh, "cargo clippy --workspace --all-features --all-targets"))
}

/// Leaves out the feature `peers`, whose crates take as long to build as all of ours.
pub fn check_benchmark(sh: &Shell) -> Result {
    step!("clippy, on the benchmark");
    let mut clippy = cmd!(sh, "cargo clippy --manifest-path bench/Cargo.toml --all-targets");
    Clippy::new(sh)?.run(clippy.arg("--target-dir").arg(bench::checks_target_dir(sh)?))
}

/// Lints the code that only other sets of features compile.
pub fn check_features(sh: &Shell) -> Result {
    step!("clippy, with each feature alone");
    let clippy = Clippy::new(sh)?;
    clippy.run(&mut cmd!(sh, "cargo clippy -p cuda-doctor --no-default-features --all-targets"))?;
    for feature in ["", "dlpack", "half", "nvjitlink", "nvrtc", "nvvm"] {
        let mut alone = cmd!(sh, "cargo clippy -p cuda-rs --no-default-features");
        clippy.run(alone.args(["--features", feature]))?;
    }
    let mut fuzz = cmd!(sh, "cargo clippy --manifest-path crates/ptx/fuzz/Cargo.toml");
    clippy.run(fuzz.args(["--no-default-features", "--target-dir"]).arg(target_dir(sh)?))?;
    let mut with_peers = bench::cargo(sh, "clippy")?;
    clippy
        .run(with_peers.args(["--all-targets", "--target-dir"]).arg(bench::checks_target_dir(sh)?))
}
