//! The GPU and driver that a program is compiled for, and the kind of output that they need.

use cuda_toolkit::Toolkit;

use crate::{ComputeCapability, Error, Result, Specific, Version};

/// The GPU to compile for, and the driver that will load the result.
///
/// By default the result is PTX, for the newest architecture that both the GPU and the compiler
/// support. It is a cubin together with that PTX in two cases: the driver is too old for the PTX,
/// or a single C++ source is compiled for a device of this machine, so that later runs skip the
/// driver's own compile. Linking in PTX or objects gives only a cubin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Target {
    pub(super) capability: ComputeCapability,
    pub(super) specific: Option<Specific>,
    pub(super) driver: Option<Version>,
    pub(super) cubin: bool,
    /// Whether the GPU is in this machine.
    pub(super) is_local: bool,
}

impl Target {
    /// Targets a `cuda_rs::Device` of this machine, and the installed driver.
    ///
    /// # Errors
    ///
    /// `cuda_rs::Error::Driver` if the driver cannot report the device's compute capability.
    pub fn of<D: TryInto<Self>>(device: D) -> Result<Self, D::Error> {
        device.try_into()
    }

    /// Targets a driver that supports this CUDA version. By default the driver is assumed to be as
    /// new as the toolkit.
    pub fn driver(self, version: Version) -> Self {
        Self { driver: Some(version), ..self }
    }

    /// Always produces a cubin. It loads faster than PTX, but only on GPUs of its major version.
    /// A Jetson shares cubins with no other compute capability.
    pub fn cubin(self) -> Self {
        Self { cubin: true, ..self }
    }

    /// Gives the architecture a suffix, as in `sm_90a` or `sm_100f`. It takes the place of any that
    /// the [`Program`](super::Program) asks for.
    pub fn specific(self, specific: Specific) -> Self {
        Self { specific: Some(specific), ..self }
    }

    /// Refuses a suffix that the compute capability or the toolkit does not have.
    pub(super) fn check_suffix(self) -> Result<()> {
        let (kind, first) = match self.specific {
            None => return Ok(()),
            Some(Specific::Architecture) => ("architecture", 9),
            Some(Specific::Family) => ("family", 10),
        };
        require!(
            self.capability.major >= first,
            "{kind}-specific code begins with compute capability {first}.0, not {}",
            self.capability
        );
        let is_old = |toolkit: &Toolkit| toolkit.version() < Version::new(12, 9);
        if self.specific == Some(Specific::Family) && Toolkit::shared().is_ok_and(is_old) {
            return Err(Error::outdated("family-specific code", Version::new(12, 9)));
        }
        Ok(())
    }

    /// Whether PTX that needs a driver for CUDA `needed` must become a cubin.
    pub(super) fn needs_cubin(self, needed: Version) -> Result<bool> {
        match self.driver {
            Some(driver) if driver.major < needed.major => {
                Err(Error::DriverTooOld { toolkit: needed, driver })
            }
            driver => Ok(self.cubin || driver.is_some_and(|driver| driver < needed)),
        }
    }

    /// The newest architecture among `known` that the GPU can run.
    pub(super) fn nearest(
        self,
        compiler: &'static str,
        known: &[ComputeCapability],
    ) -> Result<ComputeCapability> {
        let target = self.capability;
        let oldest = known.iter().copied().min().unwrap_or(target);
        // The result may become a cubin, and a Jetson's runs on no other GPU.
        let suitable =
            known.iter().filter(|&&own| own == target || (own < target && !own.is_tegra()));
        suitable.max().copied().ok_or(Error::TargetTooOld { compiler, target, oldest })
    }
}

/// The target for a GPU of this machine, whose driver supports this CUDA version.
pub fn local_target(capability: ComputeCapability, driver: Version) -> Target {
    Target { is_local: true, driver: Some(driver), ..capability.into() }
}

impl From<ComputeCapability> for Target {
    fn from(capability: ComputeCapability) -> Self {
        Self { capability, specific: None, driver: None, cubin: false, is_local: false }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target(number: u32) -> Target {
        ComputeCapability::from_number(number).into()
    }

    #[test]
    fn the_architecture_is_the_newest_that_both_have() {
        let known = [75, 80, 86, 90].map(ComputeCapability::from_number);
        let nearest = |number| target(number).nearest("cc", &known).map(|found| found.to_string());
        assert_eq!([75, 87, 90, 121].map(|n| nearest(n).unwrap()), ["7.5", "8.6", "9.0", "9.0"]);
        for (number, remedy) in
            [(70, "CUDA 12 toolkit"), (37, "CUDA 11.8 toolkit"), (30, "No toolkit")]
        {
            let message = nearest(number).unwrap_err().to_string();
            assert!(message.contains("7.5 and later") && message.contains(remedy), "{message}");
        }
    }

    #[test]
    fn a_jetsons_architecture_is_chosen_for_no_other_gpu() {
        let known = [72, 86, 87, 100, 101].map(ComputeCapability::from_number);
        let nearest = |number| target(number).nearest("cc", &known).unwrap().to_string();
        assert_eq!([87, 89, 101, 103].map(nearest), ["8.7", "8.6", "10.1", "10.0"]);
    }

    #[test]
    fn only_an_older_driver_of_the_same_major_version_gets_a_cubin() {
        let needs = |major, minor| {
            target(90).driver(Version::new(major, minor)).needs_cubin(Version::new(13, 2))
        };
        assert_eq!(
            [needs(13, 0), needs(13, 2), needs(14, 0)].map(Result::unwrap),
            [true, false, false]
        );
        assert!(matches!(needs(12, 9), Err(Error::DriverTooOld { .. })));
        assert!(!target(90).needs_cubin(Version::new(13, 2)).unwrap());
    }
}
