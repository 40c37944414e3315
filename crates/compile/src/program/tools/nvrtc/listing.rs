//! Asks NVRTC which files it read.
//!
//! No documented option tells that safely: `--fdevice-time-trace` ends the process if it cannot
//! write its file. So this uses the raw listing of NVRTC's front end, on the releases that are known
//! to have it. Without a listing, a result depends on every file that its source may reach.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;

use super::version;
use crate::program::cpp::{Place, Tree};
use crate::{Result, Version};

/// The last release that is known to have the listing.
const LAST_VERSION: Version = Version::new(13, 5);
/// Earlier releases may also list 6 MB of their own header, which slows a small compile by a fifth.
const FIRST_QUICK_VERSION: Version = Version::new(12, 9);

/// NVRTC's own header, which it reads before any other.
const BUILT_IN: &str = "__nv_nvrtc_builtin_header.h";
/// NVRTC's text for the name expressions.
const NAME_MAP: &str = "__nv_name_map";

/// A file in memory for one run's listing.
pub(super) struct Listing {
    _open: File,
    path: String,
}

impl Listing {
    /// A listing, if NVRTC can write one and the source reaches a header of the user's on disk.
    pub fn if_useful(tree: &Tree) -> Result<Option<Self>> {
        let has_header = tree.files.iter().any(|file| matches!(file.place, Place::User(_)));
        let version = version()?;
        let is_useful = tree.has_computed_include() || has_header && version >= FIRST_QUICK_VERSION;
        if !is_useful || version > LAST_VERSION {
            return Ok(None);
        }
        Ok(Self::new().filter(|listing| Path::new(&listing.path).is_file()))
    }

    #[cfg(target_os = "linux")]
    fn new() -> Option<Self> {
        // SAFETY: the name ends in a NUL.
        let descriptor = unsafe { libc::memfd_create(c"listing".as_ptr(), libc::MFD_CLOEXEC) };
        if descriptor < 0 {
            return None;
        }
        // SAFETY: the descriptor is open, and nothing else owns it.
        let _open = unsafe { std::os::fd::FromRawFd::from_raw_fd(descriptor) };
        Some(Self { _open, path: format!("/proc/self/fd/{descriptor}") })
    }

    #[cfg(not(target_os = "linux"))]
    fn new() -> Option<Self> {
        None
    }

    pub fn option(&self) -> String {
        format!("-Xcudafe=--list={}", self.path)
    }

    /// The names of the headers that NVRTC entered, or `None` if the listing is not as expected.
    pub fn files(&self) -> Option<BTreeSet<String>> {
        let listing = fs::read(&self.path).ok()?;
        let mut names = BTreeSet::new();
        // Each line of source follows a letter of its own, so it cannot look like one of these.
        for line in listing.split(|&byte| byte == b'\n') {
            let Some(rest) = line.strip_prefix(b"L 1 \"") else { continue };
            if let Some(name) = rest.strip_suffix(b"\" 1") {
                names.insert(String::from_utf8(name.into()).ok()?);
            }
        }
        names.remove(NAME_MAP);
        names.remove(BUILT_IN).then_some(names)
    }
}
