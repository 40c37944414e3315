//! C's search for a header.
//!
//! A name in quotes is looked for beside its includer first. Then either kind of name is looked for
//! among the headers in memory, in the user's folders, among our stand-ins for standard headers,
//! and in the folders of the toolkit and the host.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use cuda_toolkit::Toolkit;

use super::{Directives, FileId};

/// Our stand-ins for standard headers, by name.
pub(crate) type StandIns = BTreeMap<String, Arc<Directives>>;

/// A folder that the compiler searches without being told to.
#[derive(Clone, Debug)]
pub(crate) struct SystemDir {
    pub path: PathBuf,
    /// Whether a package manager keeps it, so that its files' times show every change.
    pub is_installed: bool,
}

pub(crate) fn toolkit_dirs() -> Vec<PathBuf> {
    Toolkit::shared().map(Toolkit::include_dirs).unwrap_or_default()
}

/// One place on the search path.
#[derive(Clone, Debug)]
pub(super) enum Entry {
    Memory(BTreeMap<String, FileId>),
    StandIns(&'static StandIns),
    Dir(PathBuf),
}

/// Where a search ended.
#[derive(Debug)]
pub(super) enum Found {
    Memory(FileId),
    StandIn(Arc<Directives>),
    Disk(PathBuf),
}

/// The search for one name.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lookup {
    /// The paths at which there was no file.
    pub(super) absent: Vec<PathBuf>,
    /// The next place on the search path. It is 0 for a file that lay beside its includer.
    pub(super) next: usize,
    /// The path at which there was a file.
    pub path: Option<PathBuf>,
    pub file: Option<FileId>,
}

impl Lookup {
    pub fn is_beside_includer(&self) -> bool {
        self.file.is_some() && self.next == 0
    }

    pub(super) fn try_dir(&mut self, dir: &Path, name: &str) -> Option<Found> {
        let path = dir.join(name);
        if path.is_file() {
            return Some(Found::Disk(path));
        }
        self.absent.push(path);
        None
    }

    /// Tries the places that have not been tried yet.
    pub(super) fn resume(&mut self, search_path: &[Entry], name: &str) -> Option<Found> {
        while let Some(entry) = search_path.get(self.next) {
            self.next += 1;
            let found = match entry {
                Entry::Memory(files) => files.get(&normal_name(name)).copied().map(Found::Memory),
                Entry::StandIns(all) => all.get(&normal_name(name)).cloned().map(Found::StandIn),
                Entry::Dir(dir) => self.try_dir(dir, name),
            };
            if found.is_some() {
                return found;
            }
        }
        None
    }
}

/// The name of a header in memory, without `.` and with each `..` resolved that can be.
pub(super) fn normal_name(name: impl AsRef<Path>) -> String {
    let mut normal = PathBuf::new();
    for part in name.as_ref().components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => _ = normal.pop(),
            _ => normal.push(part),
        }
    }
    normal.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
