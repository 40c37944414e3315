//! Runs other programs.
//!
//! A `Shell` holds the folder and the environment variables that commands start with. Each check
//! has its own, so what one check sets cannot affect another.

use std::ffi::c_int;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicI32, Ordering};
use std::{env, io, iter};

use xshell::Shell;

use crate::error::{Error, Result};

/// Makes a `Command` from a line in the syntax of `xshell::cmd!`.
///
/// xshell does not run it, as that would close its standard input and hide its exit status.
macro_rules! cmd {
    ($sh:expr, $line:literal) => {
        std::process::Command::from(xshell::cmd!($sh, $line))
    };
}

/// Announces a step on standard error.
macro_rules! step {
    ($($message:tt)+) => {
        eprintln!("==> {}", format_args!($($message)+))
    };
}

/// Writes to standard output. Unlike `print!`, it does not panic if the reader has left.
pub fn print(text: &str) -> Result {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Gives a variable a value, unless the caller has set it.
pub fn set_default(sh: &Shell, variable: &str, value: &str) {
    if sh.var_os(variable).is_none() {
        sh.set_var(variable, value);
    }
}

/// Puts a folder first in a search path, such as `PATH`.
pub fn prepend_path(sh: &Shell, variable: &str, folder: &Path) -> Result {
    let old = sh.var_os(variable).filter(|value| !value.is_empty());
    let folders = iter::once(folder.to_owned()).chain(old.iter().flat_map(env::split_paths));
    sh.set_var(variable, env::join_paths(folders)?);
    Ok(())
}

/// The status and the output of a command that has ended.
pub struct Captured {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Captured {
    /// Both outputs, for searching or for an error message.
    pub fn log(&self) -> String {
        [&*self.stdout, &self.stderr].concat().trim_end().to_owned()
    }
}

/// The ways to run a command.
pub trait Run {
    /// Runs it to its end, and requires success.
    fn run(&mut self) -> Result;

    /// Runs it to its end, and collects the outputs that were not redirected. Any status is `Ok`.
    fn capture(&mut self) -> Result<Captured>;

    /// Requires success, and returns its standard output without the final newline.
    fn read(&mut self) -> Result<String>;

    /// Whether it starts and succeeds. Its output is discarded.
    fn succeeds(&mut self) -> bool;

    /// Replaces this process with it. Returns only if it cannot be started.
    fn replace_process(&mut self) -> Result;
}

impl Run for Command {
    fn run(&mut self) -> Result {
        stop_if_interrupted()?;
        let status = self.status().map_err(|error| not_started(self, error))?;
        stop_if_interrupted()?;
        require_success(status)
    }

    fn capture(&mut self) -> Result<Captured> {
        let output = self.output().map_err(|error| not_started(self, error))?;
        stop_if_interrupted()?;
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Ok(Captured {
            status: output.status,
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        })
    }

    fn read(&mut self) -> Result<String> {
        let captured = self.stderr(Stdio::inherit()).capture()?;
        require_success(captured.status)?;
        Ok(captured.stdout.trim_end_matches('\n').to_owned())
    }

    fn succeeds(&mut self) -> bool {
        self.capture().is_ok_and(|captured| captured.status.success())
    }

    fn replace_process(&mut self) -> Result {
        stop_if_interrupted()?;
        let error = self.exec();
        Err(not_started(self, error))
    }
}

pub fn require_success(status: ExitStatus) -> Result {
    if status.success() { Ok(()) } else { Err(Error::from_status(status)) }
}

/// Explains why a program did not start, and gives the status that a shell would.
fn not_started(command: &Command, error: io::Error) -> Error {
    eprintln!("error: cannot run {}: {error}", command.get_program().to_string_lossy());
    Error::Status(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 })
}

/// The number of the signal that interrupted this process, or zero.
static INTERRUPTION: AtomicI32 = AtomicI32::new(0);

/// Turns Ctrl-C into an error of the command that is running, so that destructors remove the
/// temporary folders. The terminal sends the signal to that command too, which ends it.
pub fn catch_interrupts() {
    const SIGINT: c_int = 2;
    unsafe extern "C" {
        fn signal(number: c_int, handler: extern "C" fn(c_int)) -> usize;
    }
    extern "C" fn remember(number: c_int) {
        INTERRUPTION.store(number, Ordering::Relaxed);
    }
    // SAFETY: the handler only stores to an atomic, which is async-signal-safe.
    unsafe { signal(SIGINT, remember) };
}

fn stop_if_interrupted() -> Result {
    match INTERRUPTION.load(Ordering::Relaxed) {
        0 => Ok(()),
        number => Err(Error::Status(128 + number as u8)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_has_the_status_that_a_shell_would_give() {
        let script = |text| Command::new("sh").args(["-c", text]).run();
        assert!(matches!(script("exit 0"), Ok(())));
        assert!(matches!(script("exit 101"), Err(Error::Status(101))));
        assert!(matches!(script("kill -KILL $$"), Err(Error::Status(137))));
        assert!(matches!(Command::new("no-such-program").run(), Err(Error::Status(127))));
    }
}
