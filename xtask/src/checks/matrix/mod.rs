//! The tests on other toolkits and in other layouts. They always run on the simulator.

mod first_driver;
pub mod layouts;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use xshell::Shell;

use super::{api, downstream, elf, side_by_side};
use crate::error::Result;
use crate::files::TempDir;
use crate::process::{Captured, Run};
use crate::toolkit::Release;
use crate::workspace::{JSON_MESSAGES, Kind, programs, root, target_dir};
use crate::{samples, simulator};

/// A shell with no toolkit or simulator from its caller, and an empty folder to work in.
struct Environment {
    sh: Shell,
    scratch: TempDir,
    /// Where cargo puts the programs of a debug build.
    debug: PathBuf,
}

impl Environment {
    fn new() -> Result<Self> {
        let sh = Shell::new()?;
        sh.change_dir(root());
        // To the toolkit search and to the simulator, an empty variable is one that is not set.
        for name in ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDA_TOOLKIT_PATH", "CONDA_PREFIX"] {
            sh.set_var(name, "");
        }
        for (name, _) in env::vars_os() {
            if name.to_string_lossy().starts_with("CUDA_SIM_") {
                sh.set_var(name, "");
            }
        }
        Ok(Self { scratch: TempDir::new()?, debug: target_dir(&sh)?.join("debug"), sh })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// Cargo, with a profile of their own for the workspace's crates. They compile sooner, and land
    /// beside the usual toolkit's build, not over it. Other crates are shared with that build.
    fn cargo(&self, arguments: &str) -> Command {
        let mut cargo = cmd!(self.sh, "cargo --color never");
        for setting in ["debug", "build-override.debug", "incremental"] {
            cargo.arg(format!("--config=profile.dev.{setting}=false"));
        }
        cargo.args(arguments.split_whitespace());
        cargo
    }

    /// Makes the driver a simulator that is built on the chosen toolkit's header.
    fn simulate(&self) -> Result {
        build_cleanly(self.cargo("build").args(simulator::PACKAGES))?;
        self.sh.set_var("CUDA_SIM_SEED", "1");
        self.sh.set_var("CUDA_SIM_CHECKS", "error");
        self.sh.set_var("CUDA_RS_CACHE_MB", "0");
        simulator::enable_debug_build(&self.sh, &self.path("sim"))
    }

    /// Copies the samples that were last built to a new folder, with their inputs.
    fn keep_samples(&self, name: &str) -> Result<PathBuf> {
        let (debug, folder) = (&self.debug, self.path(name));
        let programs = samples::NAMES.map(|name| debug.join(name));
        cmd!(self.sh, "install -D -t {folder} {programs...}").run()?;
        let mut kernels = cmd!(self.sh, "{debug}/examples/kernels");
        kernels.current_dir(&folder).stdout(Stdio::null()).run()?;
        Ok(folder)
    }

    /// Runs a sample in the folder that it was kept in.
    fn run_kept(&self, folder: &Path, name: &str) -> Result<Captured> {
        let argument = samples::argument(name, "add.ptx");
        cmd!(self.sh, "{folder}/{name} {argument...}").current_dir(folder).capture()
    }
}

/// Builds, fails on a warning, and returns cargo's standard output. With `-D warnings` instead,
/// every dependency would be built again.
fn build_cleanly(cargo: &mut Command) -> Result<String> {
    let Captured { status, stdout, stderr } = cargo.capture()?;
    ensure!(status.success(), "{stderr}");
    let is_progress = |line: &&str| {
        ["Compiling", "Executable"].iter().any(|word| line.trim_start().starts_with(word))
    };
    let lines: Vec<_> = stderr.lines().filter(|line| !is_progress(line)).collect();
    let warns = lines.iter().any(|line| line.starts_with("warning"));
    ensure!(!warns, "the build has warnings: {}", lines.join("\n"));
    Ok(stdout)
}

/// Runs the tests that need no GPU on one toolkit's wheels.
pub fn check_toolkit(release: Release) -> Result {
    check_with_tests(release, &[])
}

/// The same for CI, with only the test programs that depend most on the toolkit.
pub fn check_second_toolkit() -> Result {
    check_with_tests(
        Release::V12_9,
        &["--test=as_nvcc", "--test=compile", "--test=device", "--test=programs"],
    )
}

fn check_with_tests(release: Release, selection: &[&str]) -> Result {
    let env = Environment::new()?;
    let toolkit = release.folder(&env.sh)?;
    env.sh.set_var("CUDA_HOME", &toolkit);
    api::use_unstable_rustdoc(&env.sh);
    let tests = "test --workspace --all-features";

    step!("CUDA {release}: building");
    env.simulate()?;
    build_cleanly(env.cargo(tests).arg("--no-run"))?;
    let loading = env.keep_samples("loading")?;
    step!("CUDA {release}: tests");
    side_by_side::run(&env.sh, env.cargo(tests).args(selection), |_| true)?;
    if selection.is_empty() {
        env.cargo(tests).arg("--doc").run()?;
    }

    let (major, _) = release.version();
    step!("CUDA {release}: on a driver for CUDA {major}.0");
    let mut build = env.cargo(
        "build -p cuda-rs -p samples --no-default-features --features cuda-rs/nvrtc,cuda-rs/dlpack
            --bins --example kernels --test device --test hardware",
    );
    let mut built = programs(&build_cleanly(build.arg(JSON_MESSAGES))?)?;
    let linked = env.keep_samples("linked")?;
    built.retain(|program| program.kind != Kind::Example);
    ensure!(built.len() > samples::NAMES.len(), "cargo did not name the linked programs");
    first_driver::check_imports(&env.sh, &toolkit, release, &built)?;
    first_driver::check_samples(&env, release, &linked)?;
    first_driver::check_samples(&env, release, &loading)?;

    step!("CUDA {release}: a downstream program that compiles");
    check_downstream_compilers(&env, &toolkit, release)
}

/// A program outside the checkout uses every compiler that the toolkit has, with no search path.
fn check_downstream_compilers(env: &Environment, toolkit: &Path, release: Release) -> Result {
    let (sh, user) = (&env.sh, env.path("compiles"));
    let dependencies = format!(
        "cuda-rs = {{ path = {:?}, features = [\"dynamic-loading\"] }}\n\
         [profile.dev]\n\
         debug = \"line-tables-only\"\n",
        root().join("cuda-rs")
    );
    let main = include_str!("../../../fixtures/compiles_main.rs");
    downstream::new_crate(sh, &user, &dependencies, main)?;
    sh.copy_file("samples/src/bin/uvmlite/uvmlite64.ll", user.join("src"))?;
    build_cleanly(env.cargo("build --target-dir").arg(target_dir(sh)?).current_dir(&user))?;
    let (built, program) = (env.debug.join("compiles"), user.join("compiles"));
    sh.copy_file(&built, &program)?;
    fs::remove_file(built)?;
    elf::require_no_search_path(sh, &program)?;

    let inputs = if release == Release::V11_8 { "C++ IR" } else { "C++ IR linked" };
    let mut compiles = Command::new(program);
    compiles.args(inputs.split(' ')).current_dir(user);
    let ptx = compiles.env_clear().env("CUDA_HOME", toolkit).env("CUDA_RS_CACHE_MB", "0").read()?;
    let count = ptx.matches(&format!("release {release},")).count();
    ensure!(
        count == inputs.split(' ').count(),
        "not all of {inputs} came from CUDA {release}: {ptx}"
    );
    Ok(())
}

/// The public API is the same on every toolkit.
pub fn check_api(sh: &Shell) -> Result {
    for release in Release::ALL {
        sh.set_var("CUDA_HOME", release.folder(sh)?);
        api::check(sh)?;
    }
    Ok(())
}
