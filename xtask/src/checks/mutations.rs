//! Takes each wait, and each step by which a failure passes on, out of the library in turn, and
//! requires a test to notice.
//!
//! A comment in `cuda-rs/src` marks the statement below it: `// Mutant: skip.` leaves it out, and
//! ``// Mutant: `code`.`` puts the code in its place, or in that of a `let`'s value. A copy of the
//! library is built once, with every marked statement behind a switch that `MUTANT` sets.

use xshell::Shell;

use super::downstream::shared_target_dir;
use crate::error::Result;
use crate::files::TempDir;
use crate::process::Run;
use crate::simulator;
use crate::workspace::{JSON_MESSAGES, copy_sources, programs};

const MARK: &str = "// Mutant: ";

/// One of these must notice each mutant: a test program, and parts of its tests' names. The
/// quickest come first.
const TESTS: [(&str, &[&str]); 3] = [
    ("device", &["a_loan_of_one_part", "follows_the_one_that_it_replaced"]),
    ("cuda_rs", &["interleavings"]),
    ("device", &["random"]),
];

const SWITCH: &str = "
fn is_mutant(name: &str) -> bool {
    static CHOSEN: std::sync::OnceLock<Option<String>> = std::sync::OnceLock::new();
    CHOSEN.get_or_init(|| std::env::var(\"MUTANT\").ok()).as_deref() == Some(name)
}";

pub fn check(sh: &Shell) -> Result {
    step!("the library with one step taken out");
    simulator::enable(sh)?;
    sh.set_var("CUDA_SIM_SEED", "1");
    sh.set_var("CUDA_SIM_CHECKS", "error");
    sh.set_var("RUST_BACKTRACE", "0");
    let scratch = TempDir::new()?;
    let target = shared_target_dir(sh)?;
    copy_sources(sh, scratch.path())?;
    let _library = sh.push_dir(scratch.path().join("cuda-rs"));

    let mut mutants = Vec::new();
    for file in cmd!(sh, "grep -rlF {MARK} src").read()?.lines() {
        sh.write_file(file, add_switches(file, &sh.read_file(file)?, &mut mutants)?)?;
    }
    sh.write_file("src/lib.rs", sh.read_file("src/lib.rs")? + SWITCH)?;
    let mut build = cmd!(sh, "cargo test --quiet --no-run --lib --test device {JSON_MESSAGES}");
    let built =
        programs(&build.args(["--features=dynamic-loading", "--target-dir"]).arg(target).read()?)?;

    // Gives the output of the first test program that fails.
    let failure_of = |mutant: &str| -> Result<Option<String>> {
        for (name, filters) in TESTS {
            let Some(program) = built.iter().find(|program| program.name == name) else {
                bail!("cargo did not build the test program {name}");
            };
            let path = &program.path;
            let run =
                cmd!(sh, "{path} --test-threads=1 {filters...}").env("MUTANT", mutant).capture()?;
            if !run.status.success() {
                return Ok(Some(run.log()));
            }
        }
        Ok(None)
    };
    if let Some(log) = failure_of("")? {
        bail!("the library fails with nothing taken out: {log}");
    }
    for mutant in &mutants {
        ensure!(failure_of(mutant)?.is_some(), "no test noticed the mutant at cuda-rs/{mutant}");
        eprintln!("noticed: {mutant}");
    }
    Ok(())
}

/// Puts each marked statement of a formatted file behind a switch, and adds its name to `mutants`.
fn add_switches(file: &str, source: &str, mutants: &mut Vec<String>) -> Result<String> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut output = String::new();
    let mut lines = source.lines().zip(1..).peekable();
    while let Some((line, number)) = lines.next() {
        let Some(replacement) = line.trim_start().strip_prefix(MARK) else {
            output += &format!("{line}\n");
            continue;
        };
        let name = format!("{file}:{number}");
        let replacement = match replacement.split('`').collect::<Vec<_>>()[..] {
            ["skip."] => "()",
            ["", code, "."] => code,
            _ => bail!("{name}: a mutant is `skip.`, or code between backticks"),
        };
        let mut statement = lines.next().map_or("", |(first, _)| first.trim_start()).to_owned();
        let continues = |(next, _): &(&str, _)| {
            let closes = next.trim_start().starts_with(['{', '}', ')', ']']);
            next.is_empty()
                || indent(next) > indent(line)
                || (indent(next) == indent(line) && closes)
        };
        while let Some((next, _)) = lines.next_if(continues) {
            statement += &format!("\n{next}");
        }
        ensure!(!statement.contains(MARK), "{name}: one mutant's statement holds another");

        let switch = |code: &str, end: &str| {
            format!("if crate::is_mutant({name:?}) {{ {replacement}{end} }} else {{ {code}{end} }}")
        };
        let statement = statement.trim_end();
        output += &match (statement.strip_suffix(';'), statement.split_once('=')) {
            (Some(_), Some((binding, value))) if binding.starts_with("let ") => {
                format!("{binding}= {};\n", switch(value.trim_end_matches(';'), ""))
            }
            (Some(code), _) => switch(code, ";") + "\n",
            (None, _) => switch(statement, "") + "\n",
        };
        mutants.push(name);
    }
    Ok(output)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_statement_goes_behind_a_switch() {
        let switch = "if crate::is_mutant(\"a.rs:1\")";
        for (mark, statement, expected) in [
            ("skip.", "wait()?;", format!("{switch} {{ (); }} else {{ wait()?; }}")),
            ("`1`.", "let x = f();", format!("let x = {switch} {{ 1 }} else {{  f() }};")),
            ("`1`.", "a == b", format!("{switch} {{ 1 }} else {{ a == b }}")),
            (
                "skip.",
                "if x {\n  a();\n}",
                format!("{switch} {{ () }} else {{ if x {{\n  a();\n}} }}"),
            ),
        ] {
            let mut mutants = Vec::new();
            let source = format!("{MARK}{mark}\n{statement}\nnext();\n");
            let output = add_switches("a.rs", &source, &mut mutants).unwrap();
            assert_eq!(output, expected + "\nnext();\n");
            assert_eq!(mutants, ["a.rs:1"]);
        }
    }

    #[test]
    fn a_misspelt_or_nested_mark_is_refused() {
        for source in
            ["// Mutant: skip\na();", "// Mutant: skip.\nif x {\n  // Mutant: skip.\n  a();\n}"]
        {
            assert!(add_switches("a.rs", source, &mut Vec::new()).is_err(), "{source}");
        }
    }
}
