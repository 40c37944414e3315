//! Parses the command line.

use std::ffi::OsString;

pub const USAGE: &str = "usage: cuda-doctor [--json]";

pub const HELP: &str = "\
Checks the CUDA toolkit, the driver, the bindings and the devices, then compiles and runs two
kernels. Each failure comes with its remedy.

      --json     print one JSON object
  -h, --help     print this help
  -V, --version  print the version

The exit status is 0 if every check passed, 1 if one failed, and 2 for an unknown argument.
CUDA_HOME chooses the toolkit, and CUDA_VISIBLE_DEVICES the devices.
";

/// What to print. If several are given, the variant that is declared last wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Request {
    Screen,
    Json,
    Version,
    Help,
}

/// The error is the first unknown argument.
pub fn parse(mut arguments: impl Iterator<Item = OsString>) -> Result<Request, OsString> {
    arguments.try_fold(Request::Screen, |so_far, argument| {
        Ok(so_far.max(match argument.to_str() {
            Some("--json") => Request::Json,
            Some("--version" | "-V") => Request::Version,
            Some("--help" | "-h") => Request::Help,
            _ => return Err(argument),
        }))
    })
}
