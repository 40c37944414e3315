//! Links the toolkit's device runtime into a program whose kernels launch kernels.
//!
//! Only a compiler can tell that a source needs it. Linking it always would cost every program
//! time and its PTX, so it is added after a compile has failed for the lack of it.

use cuda_toolkit::Part;

use super::tools::{contains_any, locate};
use super::{Program, Source};
use crate::{Error, Result};

/// What the compilers say of a launch in device code that is not relocatable.
const REFUSALS: [&str; 2] =
    ["device-side kernel launch could not be processed", "requires separate compilation mode"];
/// How the names of the device runtime's functions begin.
const FUNCTIONS: [&str; 3] = ["__cudaCDP", "cudaLaunchDevice", "cudaGetParameterBuffer"];

/// Whether a compile failed for the lack of the device runtime.
pub(super) fn is_missing(error: &Error) -> bool {
    match error {
        Error::Undefined { names } => names.iter().any(|name| contains_any(name, &FUNCTIONS)),
        Error::Compile { log, .. } => contains_any(log, &FUNCTIONS) || contains_any(log, &REFUSALS),
        _ => false,
    }
}

impl Program {
    pub(super) fn with_device_runtime(&self) -> Result<Self> {
        let description = "the device runtime, which a kernel needs to launch kernels,";
        let path = locate(Part::DeviceRuntime, description)?;
        let bytes = std::fs::read(&path).map_err(Error::file(&path))?;
        // SAFETY: the file is part of the toolkit, which is trusted as its compilers are.
        Ok(self.clone().link(unsafe { Source::object(bytes) }.named("libcudadevrt.a")))
    }
}
