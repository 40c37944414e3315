//! CUDA version numbers, and the sorting of names that contain versions.

use std::fmt;

/// A CUDA version, of a toolkit or of a driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// The 12 of 12.4.
    pub major: u32,
    /// The 4 of 12.4.
    pub minor: u32,
}

impl Version {
    /// The oldest toolkit that cuda-rs supports.
    pub(crate) const OLDEST: Self = Self::new(11, 8);

    /// The version `major.minor`.
    pub const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor }
    }

    /// Decodes the form of `CUDA_VERSION`, in which 12.4 is 12040.
    pub const fn from_number(number: u32) -> Self {
        Self::new(number / 1000, number % 1000 / 10)
    }

    /// The form of `CUDA_VERSION`.
    pub const fn number(self) -> u32 {
        self.major * 1000 + self.minor * 10
    }

    pub(crate) fn of_header(text: &str) -> Option<Self> {
        text.lines().find_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["#define", "CUDA_VERSION", number, ..] => number.parse().ok().map(Self::from_number),
            _ => None,
        })
    }

    /// The version in a library's name, as in `libnvrtc-builtins.so.12.9` and
    /// `nvrtc-builtins64_129.dll`. A name with only a major version gives its first release.
    pub(crate) fn of_library(name: &str) -> Option<Self> {
        match (name.ends_with(".dll"), &numbers_in(name)[..]) {
            (true, &[64, number] | &[number, _]) => Some(Self::new(number / 10, number % 10)),
            (false, &[major, minor, ..]) => Some(Self::new(major, minor)),
            (false, &[major]) => Some(Self::new(major, 0)),
            _ => None,
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// The numbers in a name, as a key by which `cuda-12.10` sorts after `cuda-12.9`.
pub(crate) fn numbers_in(name: &str) -> Vec<u32> {
    name.split(|c: char| !c.is_ascii_digit()).filter_map(|run| run.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_librarys_name_gives_its_version() {
        for (name, version) in [
            ("libnvrtc-builtins.so.12.9.86", Some("12.9")),
            ("libnvJitLink.so.13", Some("13.0")),
            ("nvrtc-builtins64_118.dll", Some("11.8")),
            ("nvJitLink_120_0.dll", Some("12.0")),
            ("libnvrtc-builtins.so", None),
        ] {
            assert_eq!(Version::of_library(name).map(|it| it.to_string()).as_deref(), version);
        }
    }
}
