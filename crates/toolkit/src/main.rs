//! Prints the toolkit that a build would use.
//!
//! The exit status is 0 for a complete toolkit that is new enough, 1 if there is none, and 2 if a
//! variable such as `CUDA_HOME` is at fault, so that installing another would not help.

use std::process::ExitCode;

use cuda_toolkit::{Error, Toolkit};

fn main() -> ExitCode {
    let (error, explicit) = match Toolkit::find() {
        Ok(toolkit) => match check(&toolkit) {
            Err(error) => (error, toolkit.origin().starts_with("CUDA_")),
            Ok(()) => {
                let (version, root) = (toolkit.version(), toolkit.root().display());
                println!("CUDA {version} in {root} ({})", toolkit.origin());
                return ExitCode::SUCCESS;
            }
        },
        Err(error @ Error::WrongVariable { .. }) => (error, true),
        Err(error) => (error, false),
    };
    eprintln!("error: {error}");
    ExitCode::from(if explicit { 2 } else { 1 })
}

fn check(toolkit: &Toolkit) -> Result<(), Error> {
    toolkit.check_version()?;
    toolkit.missing().into_iter().try_for_each(|part| toolkit.locate(part).map(drop))
}
