//! Runs the doctor, and builds the broken installations that it is run on.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use cuda_toolkit::Toolkit;
use serde_json::Value;
use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_cuda-doctor");

pub fn toolkit() -> &'static Toolkit {
    Toolkit::shared().unwrap()
}

pub fn simulator() -> PathBuf {
    std::env::var_os("CUDA_SIM_DIR").expect("run this through `./x sim`").into()
}

/// The doctor in an empty folder, which is also its home, with nothing but a driver and a toolkit.
pub struct Doctor {
    pub command: Command,
    pub home: TempDir,
}

impl Doctor {
    pub fn new() -> Self {
        let (mut command, home) = (Command::new(PROGRAM), tempfile::tempdir().unwrap());
        command.env_clear().current_dir(&home).env("HOME", home.path()).env("PATH", home.path());
        command.env("LD_LIBRARY_PATH", simulator()).env("CUDA_SIM_SEED", "1");
        command.env("CUDA_HOME", toolkit().root());
        Self { command, home }
    }

    pub fn with(mut self, variable: &str, value: impl AsRef<std::ffi::OsStr>) -> Self {
        self.command.env(variable, value);
        self
    }

    pub fn output(&mut self) -> Output {
        self.command.output().unwrap()
    }

    /// Runs it in both forms, and asserts what holds of any report.
    #[track_caller]
    pub fn report(&mut self) -> Report {
        let outputs = [self.output(), self.command.arg("--json").output().unwrap()];
        let statuses = outputs.each_ref().map(|output| output.status.code());
        let [screen, json] = outputs.map(|output| {
            assert_eq!(String::from_utf8_lossy(&output.stderr), "");
            let text = String::from_utf8(output.stdout).unwrap();
            assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{text:?}");
            text
        });
        let report = Report { json: serde_json::from_str(&json).unwrap(), screen };
        let ok = report.named("failed").is_empty();
        assert_eq!(statuses, [Some(i32::from(!ok)); 2], "{}", report.screen);
        assert_eq!(report.json["ok"], ok);
        for check in report.checks() {
            assert_eq!(check["remedy"].is_string(), check["status"] == "failed", "{check}");
        }
        report
    }
}

pub struct Report {
    pub json: Value,
    pub screen: String,
}

impl Report {
    fn checks(&self) -> &[Value] {
        self.json["checks"].as_array().unwrap()
    }

    /// The checks that have this status.
    pub fn named(&self, status: &str) -> String {
        let checks = self.checks().iter().filter(|check| check["status"] == status);
        Vec::from_iter(checks.map(|check| check["name"].as_str().unwrap())).join(" ")
    }

    /// Asserts which checks failed and which were skipped. So all the others passed.
    #[track_caller]
    pub fn expect(self, failed: &str, skipped: &str) -> Self {
        let found = [self.named("failed"), self.named("skipped")];
        assert_eq!(found, [failed, skipped], "\n{}", self.screen);
        self
    }

    /// Asserts words of a failure and of its remedy, in both forms.
    #[track_caller]
    pub fn says(self, name: &str, detail: &str, remedy: &str) -> Self {
        let check = self.checks().iter().find(|check| check["name"] == name).unwrap();
        for (field, words) in [("detail", detail), ("remedy", remedy)] {
            assert!(check[field].as_str().unwrap().contains(words), "no {words:?} in {check}");
            assert!(self.screen.contains(words), "no {words:?} in\n{}", self.screen);
        }
        self
    }
}

/// A folder with a `libcuda.so.1` that answers 34 to everything.
pub fn stub() -> TempDir {
    // A linked doctor starts only if each function that it imports is there.
    let imports = Command::new("nm").args(["-D", "--undefined-only", PROGRAM]).output().unwrap();
    let imports = String::from_utf8(imports.stdout).unwrap();
    let mut names = std::collections::BTreeSet::from(["cuInit", "cuDriverGetVersion"]);
    names.extend(imports.split_whitespace().filter(|word| word.starts_with("cu")));
    let functions = names.iter().map(|name| format!("int {name}(void) {{ return 34; }}\n"));

    let folder = tempfile::tempdir().unwrap();
    build_library(folder.path(), "libcuda.so.1", &Vec::from_iter(functions).concat(), &[]);
    folder
}

/// A folder with a `libcuda.so.1` whose launches succeed and do nothing. The rest is the
/// simulator's.
pub fn idle_driver() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let (source, rest) = ("int cuLaunchKernel(void) { return 0; }", folder.path().join("rest.so"));
    // An empty library stands in while linking, as the simulator has the driver's own SONAME.
    build_library(folder.path(), "rest.so", "", &[]);
    build_library(folder.path(), "libcuda.so.1", source, &["-Wl,--no-as-needed", "rest.so"]);
    fs::remove_file(&rest).unwrap();
    symlink(simulator().join("libcuda.so.1"), rest).unwrap();
    folder
}

fn build_library(folder: &Path, name: &str, source: &str, more: &[&str]) {
    fs::write(folder.join("source.c"), source).unwrap();
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", &format!("-Wl,-soname,{name}"), "-o", name, "source.c"]);
    assert!(cc.args(more).current_dir(folder).status().unwrap().success());
}

/// Makes a toolkit of links to the real one's files, but for those whose names start with
/// `without`.
pub fn link_toolkit(root: &Path, without: Option<&str>) {
    use cuda_toolkit::Part::*;
    let headers = [DriverHeader, NvvmHeader, NvrtcHeader];
    let libraries = [Nvvm, Nvrtc, NvrtcBuiltins];
    for (folder, parts) in
        [("include", &headers[..]), ("lib", &libraries), ("libdevice", &[Libdevice])]
    {
        fs::create_dir_all(root.join(folder)).unwrap();
        for file in parts.iter().map(|&part| toolkit().locate(part).unwrap()) {
            let name = file.file_name().unwrap().to_str().unwrap();
            if !without.is_some_and(|start| name.starts_with(start)) {
                symlink(&file, root.join(folder).join(name)).unwrap();
            }
        }
    }
}
