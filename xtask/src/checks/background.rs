//! Runs checks in a second process, on the time that the first leaves idle.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::{env, io};

use crate::error::Result;
use crate::files::TempDir;
use crate::process::{Run, require_success};

/// Checks that are running, one after another. Dropping this stops them.
pub struct Background {
    process: Child,
    /// Holds its output, so that it is not mixed with that of the other checks.
    scratch: TempDir,
}

impl Background {
    pub fn start(names: &[&str]) -> Result<Self> {
        let scratch = TempDir::new()?;
        let log = File::create(scratch.path().join("log"))?;
        let mut check = Command::new("nice");
        check.args(["-n", "19"]).arg(env::current_exe()?).arg("check").args(names);
        check.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        // A process group of its own, so that one signal stops all that it has started.
        Ok(Self { process: check.process_group(0).spawn()?, scratch })
    }

    /// Waits for the check, shows its output, and requires that it passed.
    pub fn finish(mut self) -> Result {
        let status = self.process.wait()?;
        io::copy(&mut File::open(self.scratch.path().join("log"))?, &mut io::stderr())?;
        require_success(status)
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if let Ok(None) = self.process.try_wait() {
            // The shell has `kill` built in, and a small system has no other.
            let kill = format!("kill -TERM -{}", self.process.id());
            if Command::new("sh").args(["-c", &kill]).succeeds() {
                _ = self.process.wait();
            }
        }
    }
}
