//! Compute capabilities, and what is known of each GPU generation.

use std::fmt;

/// A GPU's instruction set and generation, such as 9.0 for `sm_90`. Later ones compare greater.
///
/// ```
/// use cuda_compile::ComputeCapability;
///
/// let hopper = ComputeCapability::new(9, 0);
/// assert_eq!(hopper.architecture_name(), Some("Hopper"));
/// assert_eq!(hopper.cores_per_multiprocessor(), Some(128));
/// assert!(hopper > ComputeCapability::new(8, 9));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ComputeCapability {
    /// The major version: 8 in 8.6.
    pub major: u32,
    /// The minor version: 6 in 8.6.
    pub minor: u32,
}

impl ComputeCapability {
    /// The capability `major.minor`.
    pub const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor }
    }

    /// The architecture's name, if it is known.
    pub fn architecture_name(self) -> Option<&'static str> {
        Some(match (self.major, self.minor) {
            (3, _) => "Kepler",
            (5, _) => "Maxwell",
            (6, _) => "Pascal",
            (7, 0) => "Volta",
            (7, 2) => "Xavier",
            (7, 5) => "Turing",
            (8, 0..=7) => "Ampere",
            (8, 9) => "Ada",
            (9, 0) => "Hopper",
            (10..=12, _) => "Blackwell",
            _ => return None,
        })
    }

    /// The number of single-precision cores in one multiprocessor, if it is known.
    pub fn cores_per_multiprocessor(self) -> Option<u32> {
        match (self.major, self.minor) {
            (3, 0 | 2 | 5 | 7) => Some(192),
            (6, 0) | (7, 0 | 2 | 5) | (8, 0) => Some(64),
            (5, 0 | 2 | 3) | (6, 1 | 2) | (8, 6 | 7 | 9) | (9, 0) => Some(128),
            (10, 0 | 1 | 3) | (11, 0) | (12, 0 | 1) => Some(128),
            _ => None,
        }
    }

    /// Whether only Jetson and DRIVE modules have it. They share machine code with no other GPU.
    pub(crate) fn is_tegra(self) -> bool {
        matches!(
            (self.major, self.minor),
            (3, 2) | (5, 3) | (6, 2) | (7, 2) | (8, 7) | (10, 1) | (11, 0)
        )
    }

    /// Whether `device` is this or a later member of its family. A family is a major version,
    /// except that 10.1, which CUDA 13 calls 11.0, is not in that of 10.0.
    pub(crate) fn family_includes(self, device: Self) -> bool {
        self <= device && self.major == device.major && self.is_tegra() == device.is_tegra()
    }

    /// Converts the number in an architecture's name: 86, from `sm_86`, is 8.6.
    pub(crate) const fn from_number(number: u32) -> Self {
        Self::new(number / 10, number % 10)
    }
}

impl fmt::Display for ComputeCapability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}
