//! The temporary folder of one compile, in which nvcc runs.

use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use tempfile::TempDir;

use super::files;
use super::host::{self, Host};
use crate::program::tools::contains_any;
use crate::{Error, Result};

const NO_HOST_COMPILER: &str = "NVRTC cannot compile this source, and nvcc needs a C++ compiler \
    for the host that it supports. Install one, or name it in NVCC_CCBIN.";

pub(super) struct Workspace<'a> {
    nvcc: &'a Path,
    /// The arguments of every run.
    options: Vec<String>,
    folder: TempDir,
}

impl<'a> Workspace<'a> {
    pub fn new(nvcc: &'a Path, options: Vec<String>) -> Result<Self> {
        let folder = tempfile::tempdir().map_err(Error::file(&env::temp_dir()))?;
        Ok(Self { nvcc, options, folder })
    }

    /// The path for a new file, whose folder this makes.
    fn prepare(&self, name: &str) -> Result<PathBuf> {
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.with_file_name("")).map_err(Error::file(&path))?;
        Ok(path)
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let path = self.prepare(name)?;
        fs::write(&path, bytes).map_err(Error::file(&path))
    }

    /// Makes a link to a folder, where the system has such links.
    #[cfg_attr(not(unix), allow(unused_variables))]
    pub fn link_dir(&self, name: &str, target: &Path) -> Result<()> {
        let path = self.prepare(name)?;
        let target = path::absolute(target).map_err(Error::file(target))?;
        #[cfg(unix)]
        std::os::unix::fs::symlink(target, &path).map_err(Error::file(&path))?;
        Ok(())
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        let path = self.folder.path().join(name);
        fs::read(&path).map_err(Error::file(&path))
    }

    /// A compiler that cannot be run gives a host with no folders, whose inputs are incomplete.
    pub fn ask_for_host(&self) -> Result<Host> {
        self.write(host::QUERY_FILE, b"")?;
        Ok(Host::new(self.nvcc, &self.run(&host::QUERY).unwrap_or_default()))
    }

    /// Runs nvcc, and returns its warnings.
    pub fn run(&self, step: &[&str]) -> Result<String> {
        let mut command = Command::new(self.nvcc);
        // nvcc takes flags from variables such as INCLUDES, which the cache would not know of.
        if cfg!(unix) {
            command.env_clear();
        }
        command.envs(host::environment()).env("TMPDIR", ".");
        command.args(step).args(&self.options).current_dir(&self.folder);
        let output = command.stdin(Stdio::null()).output().map_err(Error::file(self.nvcc))?;
        let log = [output.stdout, output.stderr].concat();
        let log = files::without_folders(String::from_utf8_lossy(&log).trim_end());
        if output.status.success() {
            return Ok(log);
        }
        let signs = ["host compiler", "cc1plus", "Cannot find compiler", "unsupported GNU version"];
        let hint = if contains_any(&log, &signs) { NO_HOST_COMPILER } else { "" };
        let status = output.status.to_string();
        Err(Error::Compile { call: "nvcc", status, log, hint: hint.into() })
    }
}
