//! Finds the toolkit that a program would use, and checks that it is complete.

use cuda_rs::Version;
use cuda_toolkit::{Error, Part, Toolkit};

use crate::report::Outcome;
use crate::text;

const INSTALL: &str = "\
Set CUDA_HOME to a complete toolkit, 11.8 or later. To get one, use NVIDIA's
installer, your distribution's package or, in an active Python environment,
pip install 'cuda-toolkit[cudart,nvvm,nvcc,nvrtc,crt,cccl,nvjitlink]'";

pub fn check(built_with: Version) -> (Option<&'static Toolkit>, Outcome) {
    let toolkit = match Toolkit::shared() {
        Ok(toolkit) => toolkit,
        Err(error) => return (None, explain(error)),
    };
    let outcome = match toolkit.check_version() {
        Ok(()) => check_parts(toolkit, built_with),
        Err(error) => explain(&error),
    };
    (Some(toolkit), outcome)
}

fn check_parts(toolkit: &Toolkit, built_with: Version) -> Outcome {
    let version = toolkit.version();
    let place = text::line(toolkit.root());
    let mut detail = format!("CUDA {version} in {place}\nfound through: {}", toolkit.origin());
    if version != built_with {
        detail += &format!("\ncuda-doctor itself was built with CUDA {built_with}");
    }
    let missing: Vec<_> = toolkit.missing().iter().map(Part::to_string).collect();
    if missing.is_empty() {
        return Outcome::Passed(detail);
    }
    Outcome::failed(format!("{detail}\nit lacks {}", missing.join(", ")), INSTALL)
}

fn explain(error: &Error) -> Outcome {
    match error {
        Error::WrongVariable { variable, path, reason, .. } => Outcome::failed(
            format!("{variable} is \"{}\": {}", text::line(path), text::line(reason)),
            format!("Set {variable} to the folder that holds include/cuda.h, or unset it."),
        ),
        Error::NotFound { tried, .. } => {
            let places: Vec<_> = tried.iter().map(text::line).collect();
            Outcome::failed(format!("none was found. Tried:\n  {}", places.join("\n  ")), INSTALL)
        }
        Error::TooOld { root, version, oldest, .. } => Outcome::failed(
            format!("CUDA {version} in {}\nthe oldest supported is {oldest}", text::line(root)),
            INSTALL,
        ),
        other => Outcome::failed(other.to_string(), INSTALL),
    }
}
