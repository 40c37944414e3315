//! The test programs, the examples and the benchmark, on the usual toolkit.

use std::process::Stdio;

use xshell::Shell;

use super::background::Background;
use super::lints::Clippy;
use super::{API, UNITS, api, elf};
use crate::error::Result;
use crate::process::{Run, set_default};
use crate::system::has_gpu;
use crate::toolkit::Release;
use crate::workspace::{Kind, target_dir, target_names, xtask_cargo};
use crate::{bench, examples, simulator};

/// This also builds `list-api`, so that the API check finds it ready.
pub fn check_xtask(sh: &Shell) -> Result {
    step!("the lints and the tests of xtask");
    let mut clippy = xtask_cargo(sh, "clippy --all-targets")?;
    if api::can_list(sh)? {
        clippy.arg("--workspace");
        xtask_cargo(sh, "build -p list-api")?.run()?;
    }
    Clippy::new(sh)?.run(&mut clippy)?;
    xtask_cargo(sh, "test --quiet")?.run()
}

/// Parts of the names of the tests that [`check_workspace`] leaves to [`check_long`].
const LONG_TESTS: &[&str] = &[
    "no_failure_in_a_primary",
    "a_staged_copy_that_fails",
    "no_generated_kernel_escapes",
    "a_wait_for_a_hold_that_nobody_releases",
    "all_of_cub_compiles",
    "kernels_give_the_same_bits",
    "each_expression_means",
    "generated_trees_of_headers",
    "the_cache_follows_random_changes",
];

/// Builds everything once, with one set of features, and sets the shell up to run its tests.
fn build_workspace(sh: &Shell) -> Result {
    cmd!(sh, "cargo build --workspace --all-features --all-targets").run()?;
    let debug = target_dir(sh)?.join("debug");
    // The optimised simulator would take longer to build than it saves.
    if simulator::is_needed() && !simulator::is_enabled(sh) {
        simulator::enable_debug_build(sh, &debug.join("sim"))?;
    }
    api::use_unstable_rustdoc(sh);
    set_default(sh, "CUDA_SIM_SEED", "1");
    set_default(sh, "CUDA_SIM_CHECKS", "error");
    Ok(())
}

/// Runs the tests, the examples and the check of the public API.
pub fn check_workspace(sh: &Shell) -> Result {
    step!("tests, with the driver loaded at run time");
    build_workspace(sh)?;
    // A program's tests run one at a time, so two programs run at once.
    let others = Background::start(sh, &[UNITS.0, API.0])?;
    cmd!(sh, "cargo test --workspace --all-features --no-fail-fast --test *")
        // These take a minute, so they are left to `check_linked`.
        .args(["--", "--skip", "no_failure_does", "--skip", "no_failure_in_a_created"])
        .args(LONG_TESTS.iter().flat_map(|name| ["--skip", name]))
        .run()?;
    others.finish()
}

pub fn check_long(sh: &Shell) -> Result {
    step!("the long tests");
    build_workspace(sh)?;
    cmd!(sh, "cargo test --workspace --all-features --no-fail-fast --test * --")
        .args(LONG_TESTS)
        .run()
}

/// The tests that [`check_workspace`] runs beside the integration tests.
pub fn check_units(sh: &Shell) -> Result {
    step!("unit tests and doctests");
    cmd!(sh, "cargo test --workspace --all-features --lib --bins").run()?;
    cmd!(sh, "cargo test --workspace --all-features --doc").run()?;

    step!("the examples");
    simulator::enable_unless_gpu(sh)?;
    let debug = target_dir(sh)?.join("debug");
    for example in target_names(sh, "cuda-rs", Kind::Example)? {
        // The simulator has no tensor maps or clusters.
        if example != "tiles" || !simulator::is_enabled(sh) {
            cmd!(sh, "{debug}/examples/{example}").env("CUDA_RS_CACHE_MB", "0").run()?;
        }
    }
    Ok(())
}

/// A workspace build unifies features, so linking the libraries takes builds of its own.
pub fn check_linked(sh: &Shell) -> Result {
    step!("tests, with the libraries linked");
    simulator::enable_unless_gpu(sh)?;
    let compilers = "--features=nvvm-sys/nvrtc,nvvm-sys/nvjitlink";
    cmd!(sh, "cargo test -p cuda-sys -p nvvm-sys {compilers}").run()?;
    cmd!(sh, "cargo test -p cuda-doctor --no-default-features").run()?;
    // With no seed, so that both of the simulator's orders are tested.
    cmd!(sh, "cargo test -p cuda-rs -p samples --no-default-features --features cuda-rs/nvrtc")
        .args(["--tests", "--"])
        // These set their own seed, and the other checks run them.
        .args(["--skip", "escapes::", "--skip", "no_failure_in_a_primary"])
        // These are long, and the way in which the driver is linked does not touch them.
        .args(["--skip", "each_expression_means", "--skip", "the_cache_follows_random_changes"])
        .env("CUDA_SIM_SEED", "")
        .run()?;
    elf::require_linked_driver(sh, &target_dir(sh)?.join("debug/deviceSelect"))
}

/// The test makes builds fail, each in a target folder of its own, and so is ignored by default.
pub fn check_failed_build(sh: &Shell) -> Result {
    step!("the messages of a failed build");
    cmd!(sh, "cargo test -p cuda-doctor --no-default-features --test failed_build -- --ignored")
        .run()
}

pub fn check_benchmark(sh: &Shell) -> Result {
    step!("the benchmark, at small sizes");
    simulator::enable_unless_gpu(sh)?;
    let target = bench::checks_target_dir(sh)?;
    let of_simulator = simulator::is_enabled(sh).then_some(Some("simulator"));
    for mode in [None, Some("sweep"), Some("first"), Some("scale"), Some("soak")]
        .into_iter()
        .chain(of_simulator)
    {
        let mut run = bench::cargo(sh, "run")?;
        run.args(["--quiet", "--target-dir"]).arg(&target).args(["--", "--quick"]).args(mode);
        run.stdout(Stdio::null()).run()?;
    }
    Ok(())
}

/// They use the CUDA runtime or PyTorch, which do not run on the simulator.
pub fn check_example_crates(sh: &Shell) -> Result {
    step!("the crates in examples/");
    if !has_gpu() {
        sh.set_var("CUDA_HOME", Release::V13_0.folder(sh)?);
    }
    Clippy::new(sh)?.run(&mut examples::cargo(sh, "clippy")?)?;
    examples::cargo(sh, "build")?.run()?;
    if has_gpu() {
        return examples::cargo(sh, "run")?.args(["--bin", "static-kernels"]).run();
    }
    eprintln!("note: they were built but NOT run, as that needs a GPU");
    Ok(())
}
