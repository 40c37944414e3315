//! Links the toolkit's device runtime into a program whose kernels launch kernels.
//!
//! Only a compiler can tell that a source needs it. Linking it always would cost every program
//! time and its PTX, so it is added after a compile has failed for the lack of it.

use cuda_toolkit::{Part, Toolkit};

use super::{Program, Source};
use crate::error::{Error, Result};

/// What the compilers say of a launch in device code that is not relocatable.
const REFUSALS: [&str; 2] =
    ["device-side kernel launch could not be processed", "requires separate compilation mode"];
/// How the names of the device runtime's functions begin.
const FUNCTIONS: [&str; 3] = ["__cudaCDP", "cudaLaunchDevice", "cudaGetParameterBuffer"];

/// Whether a compile failed for the lack of the device runtime.
pub(super) fn is_missing(error: &Error) -> bool {
    let names_one = |text: &String| FUNCTIONS.iter().any(|name| text.contains(name));
    match error {
        Error::Undefined { names } => names.iter().any(names_one),
        Error::Compile { log, .. } => names_one(log) || REFUSALS.iter().any(|it| log.contains(it)),
        _ => false,
    }
}

impl Program {
    pub(super) fn with_device_runtime(&self) -> Result<Self> {
        let missing = |reason: String| Error::NoCompiler {
            compiler: "the device runtime, which a kernel needs to launch kernels,",
            reason,
        };
        let toolkit = Toolkit::shared().map_err(|error| missing(error.to_string()))?;
        let path = toolkit.locate(Part::DeviceRuntime).map_err(|it| missing(it.to_string()))?;
        let bytes = std::fs::read(&path).map_err(|error| Error::File { path, error })?;
        // SAFETY: the file is part of the toolkit, which is trusted as its compilers are.
        Ok(self.clone().link(unsafe { Source::object(bytes) }.named("libcudadevrt.a")))
    }
}
