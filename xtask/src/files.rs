//! Operations on files and folders that `xshell` lacks.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use xshell::Shell;

use crate::error::Result;
use crate::process::Run;

/// A temporary folder, which is removed with this.
///
/// Its name is random, because cargo caches packages by their path. `xshell` reuses its names.
pub struct TempDir(PathBuf);

impl TempDir {
    pub fn new() -> Result<Self> {
        Ok(Self(Command::new("mktemp").arg("-d").read()?.into()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for TempDir {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.0);
    }
}

/// The last component of a path, as text.
pub fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// The entries of a folder whose names start with a prefix, sorted. A missing folder has none.
pub fn entries(folder: impl AsRef<Path>, prefix: &str) -> Vec<PathBuf> {
    let all = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut entries: Vec<_> = all.filter(|path| file_name(path).starts_with(prefix)).collect();
    entries.sort();
    entries
}

/// The paths `folder/*/rest` that exist.
pub fn in_subfolders(folder: impl AsRef<Path>, rest: &str) -> Vec<PathBuf> {
    let paths = entries(folder, "").into_iter().map(|entry| entry.join(rest));
    paths.filter(|path| path.exists()).collect()
}

/// Adds text to the end of a file.
pub fn append(sh: &Shell, file: impl AsRef<Path>, text: &str) -> Result {
    Ok(sh.write_file(&file, sh.read_file(&file)? + text)?)
}
