//! A failed build names the compiler and the cause, and shows no environment variable's value.

use std::process::Command;

use cuda_toolkit::{Part, Toolkit};

/// All that cargo prints for a check of `package` that must fail.
fn failed_check(package: &str, compiler: &str) -> String {
    let output = Command::new(env!("CARGO"))
        .args(["check", "--offline", "--package", package, "--target-dir"])
        .arg(concat!(env!("CARGO_TARGET_TMPDIR"), "/failed-build"))
        .envs([("CANARY", "secret-1"), ("CFLAGS", "-DTOKEN=secret-2"), ("CC", compiler)])
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(!output.status.success(), "{package} was built with {compiler}");
    // The text is not printed here, because it would hold the rest of the environment too.
    assert!(!text.contains("secret-"), "{package} with {compiler} shows a variable's value");
    text
}

#[test]
#[ignore = "slow: it builds the workspace in a folder of its own"]
fn a_compiler_that_is_missing_or_fails_is_named_and_no_variable_is_shown() {
    // With a toolkit that has a link stub, cuda-sys needs no C compiler.
    let builds_stub = Toolkit::find().unwrap().locate(Part::DriverStub).is_err();
    for (compiler, cause) in [("no-such-compiler", "os error 2"), ("false", "exit status: 1")] {
        let text = failed_check("cuda-doctor", compiler);
        assert!(
            text.contains(&format!("C compiler {compiler} ")) && text.contains(cause),
            "{text}"
        );
        if builds_stub {
            let text = failed_check("cuda-sys", compiler);
            let line = text.lines().find(|line| line.contains("link stub")).expect(&text);
            assert!(line.contains(compiler) && line.contains(cause), "{line}");
        }
    }
}
