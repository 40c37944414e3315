//! Every check of the project, and which form of `./x test` runs it.

pub mod api;
mod background;
mod downstream;
mod elf;
mod layers;
mod lints;
mod matrix;
mod mutations;
mod no_toolkit;
mod packaging;
mod tests;

use std::ffi::OsString;

use xshell::Shell;

use self::background::Background;
use crate::error::Result;
use crate::setup::setup;
use crate::simulator;
use crate::toolkit::Release;
use crate::workspace::root;

/// A form of `./x test`.
#[derive(Clone, Copy)]
pub enum Suite {
    Quick,
    Slow,
    Matrix,
    Packaging,
}

/// A check's name for `./x check`, and its function. That gets a new shell in the top folder.
type Check = (&'static str, fn(&Shell) -> Result);

/// These read only the sources, and take seconds.
const SOURCE_CHECKS: &[Check] = &[FORMAT, LAYERS];

/// These share their builds. A check that needs other features or sources belongs in [`SLOW`].
const QUICK: &[Check] = &[
    ("clippy", lints::check_workspace),
    ("tests", tests::check_workspace),
    ("no-toolkit", no_toolkit::check),
];

/// The check `tests` runs these in the background.
const UNITS: Check = ("units", tests::check_units);
const API: Check = ("api", api::check);

/// It has a target folder of its own, so `./x test` runs it in the background. It uses the time
/// that the downloads of the set-up, and tests that run one at a time, leave idle.
const XTASK: Check = ("xtask", tests::check_xtask);

/// These share the workspace's target folder.
const SLOW: &[Check] = &[
    ("long-tests", tests::check_long),
    ("linked", tests::check_linked),
    ("features", lints::check_features),
    ("benchmark-clippy", lints::check_benchmark),
    ("benchmark", tests::check_benchmark),
    ("example-crates", tests::check_example_crates),
    ("bundled-bindings", crate::bindings::check),
    ("no-toolkit-variants", no_toolkit::check_variants),
    ("failed-build", tests::check_failed_build),
    ("second-toolkit", |_| matrix::check_second_toolkit()),
];

/// These build elsewhere, so they run in the background meanwhile.
const SLOW_BESIDE: &[Check] = &[
    ("python", lints::check_python),
    POLICY,
    ("mutations", mutations::check),
    ("downstream", downstream::check),
    ("packaged-example", packaging::crates::check_example),
];

const MATRIX: &[Check] = &[
    ("cuda-11.8", |_| matrix::check_toolkit(Release::V11_8)),
    ("cuda-12.0", |_| matrix::check_toolkit(Release::V12_0)),
    ("cuda-12.9", |_| matrix::check_toolkit(Release::V12_9)),
    ("cuda-13.0", |_| matrix::check_toolkit(Release::V13_0)),
    ("cuda-13.5", |_| matrix::check_toolkit(Release::V13_5)),
    ("api-everywhere", matrix::check_api),
    ("layouts", |_| matrix::layouts::check()),
];

const PACKAGING: &[Check] = &[
    POLICY,
    ("oldest-rust", packaging::oldest_rust::check),
    ("oldest-rust-tests", packaging::oldest_rust::check_with_tests),
    ("cross", packaging::cross::check),
    ("offline", packaging::offline::check),
    ("debian", packaging::debian::check),
    ("packages", packaging::crates::check_packages),
    ("git-url", packaging::crates::check_git_url),
];

const FORMAT: Check = ("format", lints::check_format);
const LAYERS: Check = ("layers", layers::check);
const POLICY: Check = ("policy", packaging::policy::check);

impl Suite {
    const ALL: [Self; 4] = [Self::Quick, Self::Slow, Self::Matrix, Self::Packaging];

    fn command(self) -> &'static str {
        match self {
            Self::Quick => "./x test",
            Self::Slow => "./x test --slow",
            Self::Matrix => "./x test --matrix",
            Self::Packaging => "./x test --packaging",
        }
    }

    fn checks(self) -> Vec<Check> {
        match self {
            Self::Quick => [SOURCE_CHECKS, QUICK, &[UNITS, API, XTASK]].concat(),
            Self::Slow => [SLOW, SLOW_BESIDE].concat(),
            Self::Matrix => MATRIX.to_vec(),
            Self::Packaging => PACKAGING.to_vec(),
        }
    }
}

/// The names of the checks, with a line for each suite.
pub fn list() -> String {
    let line = |suite: Suite| {
        let names = Vec::from_iter(suite.checks().iter().map(|&(name, _)| name));
        format!("{:<22}{}\n", suite.command(), names.join(" "))
    };
    Suite::ALL.map(line).concat()
}

pub fn run_suite(suite: Suite) -> Result {
    let sh = Shell::new()?;
    let (background, checks) = match suite {
        Suite::Quick => {
            run(SOURCE_CHECKS)?;
            (Background::start(&sh, &[XTASK.0])?, QUICK)
        }
        Suite::Slow => {
            // Both sides need the toolkit and the simulator, which only one may set up.
            sh.change_dir(root());
            setup(&sh)?;
            simulator::enable(&sh)?;
            let names = Vec::from_iter(SLOW_BESIDE.iter().map(|check| check.0));
            (Background::start(&Shell::new()?, &names)?, SLOW)
        }
        _ => return run(&suite.checks()),
    };
    run(checks)?;
    background.finish()
}

pub fn run_named(names: &[OsString]) -> Result {
    let all = Suite::ALL.map(Suite::checks).concat();
    let mut chosen = Vec::new();
    for wanted in names {
        let Some(&check) = all.iter().find(|(name, _)| wanted == name) else {
            let wanted = wanted.to_string_lossy();
            bail!("no check is called '{wanted}'; there are:\n{}", list().trim_end());
        };
        chosen.push(check);
    }
    run(&chosen)
}

/// Runs checks in order, and stops at the first that fails.
fn run(checks: &[Check]) -> Result {
    let mut is_set_up = false;
    for (name, check) in checks {
        let sh = Shell::new()?;
        sh.change_dir(root());
        let needs_toolkit = ![FORMAT.0, LAYERS.0, XTASK.0].contains(name);
        if needs_toolkit && !is_set_up {
            setup(&sh)?;
            is_set_up = true;
        }
        check(&sh).inspect_err(|_| eprintln!("note: `./x check {name}` runs this check alone"))?;
    }
    Ok(())
}
