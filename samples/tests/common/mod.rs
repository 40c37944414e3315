//! Runs a sample as a user would.
#![allow(dead_code, reason = "each test program uses a part")]

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// A working directory with `add.ptx` and `mul.ptx` in it.
pub struct WorkDir(TempDir);

#[derive(Debug)]
pub struct Run {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

impl WorkDir {
    pub fn new() -> Self {
        let dir = Self(tempfile::tempdir().unwrap());
        dir.write("add.ptx", samples::add_ptx());
        dir.write("mul.ptx", samples::mul_ptx());
        dir
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }

    /// Runs a command line: any `NAME=VALUE` variables, a sample's name, and its arguments.
    pub fn run(&self, line: &str) -> Run {
        let built = Path::new(env!("CARGO_BIN_EXE_uvmlite")).with_file_name("");
        let folder = std::env::var_os("SAMPLES_BIN").map_or(built, PathBuf::from);
        let words: Vec<&str> = line.split(' ').collect();
        let variables: Vec<_> = words.iter().map_while(|word| word.split_once('=')).collect();
        let mut command = Command::new(folder.join(words[variables.len()]));
        command.args(&words[variables.len() + 1..]).envs(variables).current_dir(self.path());
        let output = command.output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Run { status: output.status.code(), out, err }
    }

    /// Asserts a line's exit status, how its output ends, and some words on its standard error.
    #[track_caller]
    pub fn expect(&self, line: &str, status: i32, ending: &str, error: &str) -> Run {
        let run = self.run(line);
        let holds =
            run.status == Some(status) && run.out.ends_with(ending) && run.err.contains(error);
        assert!(holds, "{line}: expected {status}, {ending:?} and {error:?}, but got {run:#?}");
        run
    }
}
