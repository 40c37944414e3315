//! The architecture that code was compiled for, and which devices run it.

use std::fmt;

use crate::{ComputeCapability, Specific};

/// The GPU architecture that one piece of code in an image was compiled for. It prints as the
/// compilers spell it: `sm_90`, `sm_90a`, `sm_100f` or, for PTX, `compute_90`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Architecture {
    /// The compute capability.
    pub capability: ComputeCapability,
    /// Whether the code is PTX, which the driver compiles for the GPU, rather than machine code.
    pub is_ptx: bool,
    /// Its suffix, if it has one.
    pub specific: Option<Specific>,
}

impl Architecture {
    /// Whether a device can run this code.
    pub(crate) fn suits(self, device: ComputeCapability) -> bool {
        let own = self.capability;
        match self.specific {
            Some(Specific::Architecture) => own == device,
            Some(Specific::Family) => own.family_includes(device),
            None if self.is_ptx => own <= device,
            // The programming guide promises binary compatibility only between desktop GPUs.
            None if own.is_tegra() || device.is_tegra() => own == device,
            None => own <= device && own.major == device.major,
        }
    }

    /// Of the code that suits a device, the greatest is best: machine code, then the newest, then
    /// that which may use the most instructions.
    pub(crate) fn rank(self) -> (bool, ComputeCapability, u8) {
        let instructions = match self.specific {
            None => 0,
            Some(Specific::Family) => 1,
            Some(Specific::Architecture) => 2,
        };
        (!self.is_ptx, self.capability, instructions)
    }

    /// The names of several, for a message.
    pub(crate) fn list(all: &[Self]) -> String {
        Vec::from_iter(all.iter().map(Self::to_string)).join(", ")
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ComputeCapability { major, minor } = self.capability;
        let kind = if self.is_ptx { "compute" } else { "sm" };
        write!(f, "{kind}_{major}{minor}{}", Specific::suffix(self.specific))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_suits_only_the_devices_that_run_it() {
        let exact = Some(Specific::Architecture);
        let family = Some(Specific::Family);
        for (number, is_ptx, specific, expected) in [
            (80, false, None, &[80, 86, 89][..]),
            (86, false, None, &[86, 89]),
            (86, true, None, &[86, 87, 89, 90, 100, 101, 103, 110, 120, 121]),
            (100, false, None, &[100, 103]),
            (87, false, None, &[87]),
            (87, true, None, &[87, 89, 90, 100, 101, 103, 110, 120, 121]),
            (90, true, exact, &[90]),
            (100, false, exact, &[100]),
            (100, true, family, &[100, 103]),
            (101, true, family, &[101]),
            (103, false, family, &[103]),
            (120, false, family, &[120, 121]),
        ] {
            let capability = ComputeCapability::from_number(number);
            let code = Architecture { capability, is_ptx, specific };
            let mut devices = vec![80, 86, 87, 89, 90, 100, 101, 103, 110, 120, 121];
            devices.retain(|&device| code.suits(ComputeCapability::from_number(device)));
            assert_eq!(devices, expected, "{code}");
        }
    }
}
