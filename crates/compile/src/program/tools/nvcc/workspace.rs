//! The temporary folder of one compile, in which nvcc runs.

use std::path::{self, Path};
use std::process::{Command, Stdio};
use std::{env, fs};

use tempfile::TempDir;

use super::{files, host};
use crate::error::{Error, Result};

const NO_HOST_COMPILER: &str = "NVRTC cannot compile this source, and nvcc needs a C++ compiler \
    for the host that it supports. Install one, or name it in NVCC_CCBIN.";

pub(super) struct Workspace<'a> {
    nvcc: &'a Path,
    folder: TempDir,
}

impl<'a> Workspace<'a> {
    pub fn new(nvcc: &'a Path) -> Result<Self> {
        Ok(Self { nvcc, folder: tempfile::tempdir().map_err(file_error(&env::temp_dir()))? })
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let path = self.folder.path().join(name);
        let created = path.parent().map_or(Ok(()), fs::create_dir_all);
        created.and_then(|()| fs::write(&path, bytes)).map_err(file_error(&path))
    }

    /// Makes a link to a folder, where the system has such links.
    pub fn link_dir(&self, name: &str, target: &Path) -> Result<()> {
        let path = self.folder.path().join(name);
        path.parent().map_or(Ok(()), fs::create_dir_all).map_err(file_error(&path))?;
        let _target = path::absolute(target).map_err(file_error(target))?;
        #[cfg(unix)]
        std::os::unix::fs::symlink(_target, &path).map_err(file_error(&path))?;
        Ok(())
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        let path = self.folder.path().join(name);
        fs::read(&path).map_err(file_error(&path))
    }

    /// Runs nvcc, and returns its warnings.
    pub fn run(&self, step: &[&str], options: &[String]) -> Result<String> {
        let mut command = Command::new(self.nvcc);
        // nvcc takes flags from variables such as INCLUDES, which the cache would not know of.
        if cfg!(unix) {
            command.env_clear();
        }
        command.envs(host::environment()).env("TMPDIR", ".");
        command.args(step).args(options).current_dir(&self.folder);
        let output = command.stdin(Stdio::null()).output().map_err(file_error(self.nvcc))?;
        let log = [output.stdout, output.stderr].concat();
        let log = files::without_folders(String::from_utf8_lossy(&log).trim_end());
        if output.status.success() {
            return Ok(log);
        }
        let signs = ["host compiler", "cc1plus", "Cannot find compiler", "unsupported GNU version"];
        let hint = if signs.iter().any(|sign| log.contains(sign)) { NO_HOST_COMPILER } else { "" };
        let status = output.status.to_string();
        Err(Error::Compile { call: "nvcc", status, log, hint: hint.into() })
    }
}

pub(super) fn file_error(path: &Path) -> impl FnOnce(std::io::Error) -> Error {
    let path = path.to_owned();
    |error| Error::File { path, error }
}
