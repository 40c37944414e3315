//! Checks a CUDA installation, from the toolkit's files to a kernel's result.

mod abi;
mod arguments;
mod checks;
mod json;
mod report;
mod screen;
mod text;

use std::env;
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use arguments::{HELP, Request, USAGE};

fn main() -> ExitCode {
    let (output, ok) = match arguments::parse(env::args_os().skip(1)) {
        Ok(Request::Help) => (format!("{USAGE}\n\n{HELP}"), true),
        Ok(Request::Version) => (format!("cuda-doctor {}\n", env!("CARGO_PKG_VERSION")), true),
        Ok(Request::Screen) => run_checks(screen::render),
        Ok(Request::Json) => run_checks(json::render),
        Err(unknown) => {
            print_error(&format!("unknown argument \"{}\"\n{USAGE}", text::line(unknown)));
            return ExitCode::from(2);
        }
    };
    let mut stdout = io::stdout();
    match stdout.write_all(output.as_bytes()).and_then(|()| stdout.flush()) {
        // A pipe that was closed early, as by `head`, says nothing about the installation.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            print_error(&format!("cannot write to standard output: {error}"));
            ExitCode::FAILURE
        }
        _ if ok => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}

/// Returns the rendered report, and whether every check passed.
fn run_checks(render: fn(&report::Report) -> String) -> (String, bool) {
    let report = checks::run();
    (render(&report), report.failures() == 0)
}

/// Unlike `eprintln!`, this does not panic if standard error is closed.
fn print_error(message: &str) {
    let _ = writeln!(io::stderr(), "cuda-doctor: {message}");
}
