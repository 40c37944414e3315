//! What a compile's result depends on besides its program: files, variables and programs.
//!
//! Each input has a fingerprint from the time of the compile. The result holds for as long as every
//! fingerprint comes out the same.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::hash::{Hash, Hasher};
use std::path::{self, Path, PathBuf};
use std::{env, fs};

use sha2::{Digest, Sha256};

use crate::image;
use crate::image::compiled::join;

/// How an input's fingerprint is made. The numbers are stored in the cache's entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Method {
    /// A file's size and times. The toolkit and the host have too many headers to read them all.
    Metadata = 0,
    /// A digest of a file's contents.
    Contents = 1,
    /// The value of an environment variable.
    Variable = 2,
    /// Whether there is a file at a path.
    Presence = 3,
    /// The folders in an environment variable, as absolute paths.
    PathList = 4,
    /// The file that running a program's name or path would start.
    Program = 5,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Inputs {
    /// The fingerprints, by method and by the path or the variable's name.
    pub fingerprints: BTreeMap<(Method, OsString), Vec<u8>>,
    /// Whether the result also depends on something that cannot be listed, such as the time.
    pub is_incomplete: bool,
}

impl Inputs {
    /// Adds an input as it is now.
    pub fn add(&mut self, method: Method, name: impl AsRef<Path>) {
        self.add_as(method, &name, method.fingerprint(name.as_ref()));
    }

    /// Adds an input as it was seen earlier.
    pub fn add_as(&mut self, method: Method, name: impl AsRef<Path>, fingerprint: Vec<u8>) {
        let known = self.fingerprints.entry((method, name.as_ref().into()));
        // Two compilers have seen it differently, so it changed in between.
        self.is_incomplete |= *known.or_insert_with(|| fingerprint.clone()) != fingerprint;
    }

    pub fn extend(&mut self, other: Self) {
        self.is_incomplete |= other.is_incomplete;
        for ((method, name), fingerprint) in other.fingerprints {
            self.add_as(method, name, fingerprint);
        }
    }
}

impl Method {
    pub fn numbered(number: u8) -> Option<Self> {
        use Method::*;
        let all = [Metadata, Contents, Variable, Presence, PathList, Program];
        all.into_iter().find(|&method| method as u8 == number)
    }

    pub fn fingerprint(self, name: &Path) -> Vec<u8> {
        let optional = |value: Option<OsString>| join(value.map(OsString::into_encoded_bytes));
        match self {
            Self::Metadata => stamp(name),
            Self::Contents if !name.is_file() => Vec::new(),
            Self::Contents => image::read(name).map_or(Vec::new(), |bytes| digest_of(bytes).into()),
            Self::Variable => optional(env::var_os(name)),
            Self::Presence => vec![name.is_file().into()],
            Self::PathList => optional(path_list(name)),
            Self::Program => optional(find_program(name).map(OsString::from)),
        }
    }
}

/// A digest of all that a value's `Hash` writes.
pub(super) fn digest_of(value: impl Hash) -> [u8; 32] {
    struct Adapter(Sha256);
    impl Hasher for Adapter {
        fn write(&mut self, bytes: &[u8]) {
            self.0.update(bytes);
        }

        fn finish(&self) -> u64 {
            unreachable!("no `Hash` asks for the result")
        }
    }
    let mut hasher = Adapter(Sha256::new());
    value.hash(&mut hasher);
    hasher.0.finalize().into()
}

/// A file's size and times, or nothing if it does not exist.
pub(super) fn stamp(path: &Path) -> Vec<u8> {
    let Ok(metadata) = fs::metadata(path) else { return Vec::new() };
    format!("{} {:?} {:?}", metadata.len(), metadata.modified().ok(), changed(&metadata)).into()
}

/// When a file last changed. A package manager can set any modification time, but not this.
pub(super) fn changed(metadata: &fs::Metadata) -> Option<std::time::SystemTime> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let seconds = metadata.ctime().try_into().ok()?;
        let since_epoch = std::time::Duration::new(seconds, metadata.ctime_nsec() as u32);
        std::time::UNIX_EPOCH.checked_add(since_epoch)
    }
    #[cfg(not(unix))]
    metadata.modified().ok().max(metadata.created().ok())
}

/// The value of a variable such as `CPATH`, with each folder made absolute. An empty item is the
/// working directory, and an empty value is as none.
pub(super) fn path_list(variable: &Path) -> Option<OsString> {
    let value = env::var_os(variable).filter(|value| !value.is_empty())?;
    let absolute = |dir: PathBuf| path::absolute(Path::new(".").join(&dir)).unwrap_or(dir);
    Some(env::join_paths(env::split_paths(&value).map(absolute)).unwrap_or(value))
}

/// The canonical path of a program, which is looked for on `PATH` if it is a plain name.
pub(super) fn find_program(program: &Path) -> Option<PathBuf> {
    if program.components().count() > 1 {
        return program.canonicalize().ok();
    }
    let dirs = env::var_os("PATH")?;
    let mut candidates = env::split_paths(&dirs).map(|dir| dir.join(program));
    candidates.find(|path| is_executable(path))?.canonicalize().ok()
}

fn is_executable(path: &Path) -> bool {
    let Ok(metadata) = fs::metadata(path) else { return false };
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&metadata) & 0o111 == 0 {
        return false;
    }
    metadata.is_file()
}
