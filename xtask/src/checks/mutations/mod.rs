//! Takes each wait, and each step by which a failure passes on, out of a copy of the library in
//! turn, and requires a test to notice.

mod table;

use std::collections::BTreeSet;

use xshell::Shell;

use self::table::MUTATIONS;
use super::downstream::shared_target_dir;
use crate::error::Result;
use crate::files::TempDir;
use crate::process::Run;
use crate::simulator;
use crate::workspace::copy_sources;

/// A change to one file that some test must notice.
struct Mutation {
    /// A path within `cuda-rs/src`.
    file: &'static str,
    find: &'static str,
    replace: &'static str,
    /// The arguments to `cargo test -p cuda-rs` that select the tests.
    tests: &'static str,
}

impl Mutation {
    const fn new(file: &'static str, find: &'static str, replace: &'static str) -> Self {
        Self { file, find, replace, tests: "" }.noticed_by("--test device random")
    }

    const fn noticed_by(self, tests: &'static str) -> Self {
        Self { tests, ..self }
    }

    /// Returns the file's source with the change made.
    fn apply(&self, source: &str) -> Result<String> {
        let Self { file, find, replace, .. } = self;
        let count = source.matches(find).count();
        ensure!(count == 1, "a mutation no longer applies: {file} has `{find}` {count} times");
        Ok(source.replace(find, replace))
    }
}

pub fn check(sh: &Shell) -> Result {
    step!("the library with one step taken out");
    simulator::enable(sh)?;
    sh.set_var("CUDA_SIM_SEED", "1");
    sh.set_var("CUDA_SIM_CHECKS", "error");
    let (scratch, target) = (TempDir::new()?, shared_target_dir(sh)?);
    let copy = scratch.path();
    copy_sources(sh, copy)?;
    let test = |selection: &str| {
        let selection = selection.split_whitespace();
        cmd!(
            sh,
            "cargo test --quiet --manifest-path {copy}/Cargo.toml --target-dir {target}
                -p cuda-rs --features dynamic-loading {selection...}"
        )
    };

    for tests in BTreeSet::from_iter(MUTATIONS.iter().map(|mutation| mutation.tests)) {
        let intact = test(tests).capture()?;
        ensure!(intact.status.success(), "the intact copy fails: {}", intact.log());
    }
    for mutation @ Mutation { file, find, replace, tests } in MUTATIONS {
        let path = copy.join("cuda-rs/src").join(file);
        let source = sh.read_file(&path)?;
        let change = format!("`{find}` to `{replace}` in {file}");
        sh.write_file(&path, mutation.apply(&source)?)?;
        // A build that fails must not pass for a test that does.
        let build = test(&format!("--no-run {tests}")).capture()?;
        ensure!(build.status.success(), "changing {change} breaks the build: {}", build.log());
        let run = test(tests).capture()?;
        ensure!(!run.status.success(), "no test in `{tests}` noticed changing {change}");
        eprintln!("noticed: {change}");
        sh.write_file(&path, source)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::root;

    /// This finds an outdated table without the minutes that the check itself takes.
    #[test]
    fn every_mutation_changes_the_library() {
        for mutation in MUTATIONS {
            let path = root().join("cuda-rs/src").join(mutation.file);
            let source = Shell::new().unwrap().read_file(path).unwrap();
            assert_ne!(mutation.apply(&source).unwrap(), source);
        }
    }

    #[test]
    fn a_text_that_is_missing_or_repeated_is_refused() {
        let mutation = Mutation::new("a.rs", "wait();", "");
        assert_eq!(mutation.apply("a(); wait();").unwrap(), "a(); ");
        assert!(mutation.apply("a();").is_err());
        assert!(mutation.apply("wait(); wait();").is_err());
    }
}
