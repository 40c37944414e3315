//! A contender that is a Python program. It prints `ready`, and then answers each line of its input
//! with one line.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::Result;

pub struct Python {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Python {
    /// `None`, with a note, unless `python3` has all these packages.
    pub fn start(program: &str, packages: &[&str], args: &[&str]) -> Result<Option<Self>> {
        let probe =
            "import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, sys.argv[1:])))";
        let found = Command::new("python3").args(["-c", probe]).args(packages).status();
        if !found.is_ok_and(|status| status.success()) {
            eprintln!("note: a contender is left out, as it needs Python with {packages:?}");
            return Ok(None);
        }
        let mut command = Command::new("python3");
        command.args(["-u", "-c", program]).args(args).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn()?;
        let output = BufReader::new(child.stdout.take().ok_or("Python has no output")?);
        let mut python = Self { child, output };
        ensure!(python.read()? == "ready", "Python did not start");
        Ok(Some(python))
    }

    pub fn ask(&mut self, request: &str) -> Result<String> {
        writeln!(self.child.stdin.as_mut().ok_or("Python has no input")?, "{request}")?;
        self.read()
    }

    fn read(&mut self) -> Result<String> {
        let mut line = String::new();
        ensure!(self.output.read_line(&mut line)? > 0, "Python has ended");
        Ok(line.trim().into())
    }
}

impl Drop for Python {
    /// Waiting closes its input, which ends it.
    fn drop(&mut self) {
        let _ = self.child.wait();
    }
}
