//! Runs tests in several processes at once.
//!
//! The tests of one process share its driver, so they run one at a time. But each process has a
//! simulator of its own. A process runs one module of a test program, so that the module's tests
//! still share the kernels that they compile.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::Mutex;
use std::thread;

use xshell::Shell;

use crate::error::Result;
use crate::files::file_name;
use crate::process::{self, Run};
use crate::workspace::{JSON_MESSAGES, Kind, Program, programs};
use crate::{runner, simulator};

/// One process to run, and the name of its test program.
struct Job {
    label: String,
    command: Command,
}

/// Builds the test programs that a `cargo test` command selects, and runs the tests whose names
/// `is_wanted` accepts. A failure does not stop the other tests.
pub fn run(sh: &Shell, cargo_test: &mut Command, is_wanted: fn(&str) -> bool) -> Result {
    let mut jobs = Vec::new();
    for program in programs(&cargo_test.args(["--no-run", JSON_MESSAGES]).read()?)? {
        if program.kind == Kind::Test {
            jobs.extend(jobs_of(&sh.clone(), &program, is_wanted)?);
        }
    }
    ensure!(!jobs.is_empty(), "no test was selected");

    // Some tests mostly sleep, so there are more processes than cores. On a real GPU, processes
    // would compete for its memory and its time.
    let cores = thread::available_parallelism()?.get();
    let count = if simulator::is_enabled(sh) { cores + 2 } else { 1 };
    let queue = Mutex::new(jobs);
    let mut failures = Vec::new();
    thread::scope(|scope| -> Result {
        let workers = Vec::from_iter((0..count).map(|_| scope.spawn(|| work(&queue))));
        for worker in workers {
            failures.extend(worker.join().expect("a worker does not panic")?);
        }
        Ok(())
    })?;
    ensure!(failures.is_empty(), "tests failed\n\n{}", failures.join("\n\n"));
    Ok(())
}

/// A job for each top-level module of a program that has wanted tests. Changes the shell.
fn jobs_of(sh: &Shell, program: &Program, is_wanted: fn(&str) -> bool) -> Result<Vec<Job>> {
    let path = &program.path;
    let options = runner::prepare(sh, path)?;
    // As cargo would start it.
    sh.change_dir(&program.package);
    sh.set_var("CARGO_MANIFEST_DIR", &program.package);

    let listing = cmd!(sh, "{path} --list").read()?;
    let mut modules = BTreeMap::<_, Vec<_>>::new();
    for test in listing.lines().filter_map(|line| line.strip_suffix(": test")) {
        if is_wanted(test) {
            modules.entry(test.split("::").next()).or_default().push(test);
        }
    }
    let jobs = modules.into_values().map(|tests| Job {
        label: format!("{} {}", file_name(&program.package), program.name),
        command: cmd!(sh, "{path} {options...} --exact {tests...}"),
    });
    Ok(jobs.collect())
}

/// Runs jobs until none is left, and prints each test's result. Returns the logs of failed jobs.
fn work(queue: &Mutex<Vec<Job>>) -> Result<Vec<String>> {
    let next_job = || queue.lock().expect("a worker does not panic").pop();
    let mut failures = Vec::new();
    while let Some(Job { label, mut command }) = next_job() {
        let ended = command.capture()?;
        let is_summary =
            |line: &str| line.starts_with("running ") || line.starts_with("test result");
        for line in ended.stdout.lines().filter(|line| !line.is_empty() && !is_summary(line)) {
            process::print(&format!("{label}: {line}\n"))?;
        }
        if !ended.status.success() {
            failures.push(format!("==> {label}, {}\n{}", ended.status, ended.log()));
        }
    }
    Ok(failures)
}
