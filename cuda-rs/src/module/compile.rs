//! Compiles for a device of this machine. The compilers themselves are in `cuda-compile`.

use cuda_compile::{Program, Target, internal};

use super::Module;
use crate::context::Context;
use crate::driver::driver_version;
use crate::error::{Error, Result};
use crate::types::Device;

impl Context {
    /// Compiles a [`Source`](crate::Source) or a [`Program`] for this context's device, and loads
    /// it. Blocks until the compilers finish and the driver has loaded the result.
    ///
    /// # Errors
    ///
    /// Those of [`Program::compile`], as the variants of [`Error`] with the same names, and
    /// [`Error::Load`] if the driver refuses the result.
    pub fn compile(&self, program: impl Into<Program>) -> Result<Module> {
        self.load(&program.into().compile(Target::of(self.device())?)?)
    }
}

/// The conversion behind [`Target::of`]. It gives [`Error::Driver`] if the driver cannot report the
/// device's compute capability.
impl TryFrom<Device> for Target {
    type Error = Error;

    fn try_from(device: Device) -> Result<Self> {
        Ok(internal::local_target(device.compute_capability()?, driver_version()?))
    }
}
