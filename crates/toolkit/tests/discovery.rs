//! Runs the search on made-up installations, in a process with an environment of its own.
#![cfg(target_os = "linux")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

const INSTALLER: &str = "targets/ARCH-linux/include/cuda.h targets/ARCH-linux/include/nvrtc.h
    targets/ARCH-linux/lib/libnvrtc.so nvvm/include/nvvm.h nvvm/lib64/libnvvm.so
    nvvm/libdevice/libdevice.10.bc bin/nvcc";
const WHEELS_13: &str = "nvidia/cu13/include/cuda.h nvidia/cu13/include/nvvm.h
    nvidia/cu13/include/nvrtc.h nvidia/cu13/lib/libnvvm.so.4 nvidia/cu13/lib/libnvrtc.so.13
    nvidia/cu13/nvvm/libdevice/libdevice.10.bc";
const WHEELS_12: &str = "nvidia/cuda_runtime/include/cuda.h nvidia/cuda_nvrtc/include/nvrtc.h
    nvidia/cuda_nvrtc/lib/libnvrtc.so.12 nvidia/cuda_nvcc/nvvm/include/nvvm.h
    nvidia/cuda_nvcc/nvvm/lib64/libnvvm.so nvidia/cuda_nvcc/nvvm/libdevice/libdevice.10.bc";
const DEBIAN: &str = "include/cuda.h include/nvvm.h include/nvrtc.h lib/ARCH-linux-gnu/libnvvm.so
    lib/ARCH-linux-gnu/libnvrtc.so lib/nvidia-cuda-toolkit/libdevice/libdevice.10.bc";

struct Machine(TempDir);

impl Machine {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// Each toolkit gets a version that no real one has, which tells which was found.
    fn install(&self, folder: &str, files: &str, major: u32) -> PathBuf {
        let root = self.0.path().join(folder);
        for file in files.replace("ARCH", std::env::consts::ARCH).split_whitespace() {
            fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
            fs::write(root.join(file), format!("#define CUDA_VERSION {major}000\n")).unwrap();
        }
        root
    }

    fn find(&self, variables: &[(&str, &Path)]) -> (Option<i32>, String) {
        let output = Command::new(env!("CARGO_BIN_EXE_cuda-toolkit"))
            .env_clear()
            .env("PATH", self.0.path())
            .envs(variables.iter().copied())
            .output()
            .unwrap();
        (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }

    #[track_caller]
    fn assert_finds(&self, variables: &[(&str, &Path)], major: u32) {
        let (status, text) = self.find(variables);
        assert!(status == Some(0) && text.starts_with(&format!("CUDA {major}.0 ")), "{text}");
    }
}

#[test]
fn every_layout_is_complete_under_every_variable() {
    let machine = Machine::new();
    let variables = ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDA_TOOLKIT_PATH"];
    for (major, files) in (90..).zip([INSTALLER, WHEELS_13, WHEELS_12, DEBIAN]) {
        let root = machine.install(&format!("tool kit é{major}"), files, major);
        variables.iter().for_each(|variable| machine.assert_finds(&[(variable, &root)], major));
    }
}

#[test]
fn a_folder_inside_a_toolkit_stands_for_the_whole() {
    let machine = Machine::new();
    let target = format!("targets/{}-linux", std::env::consts::ARCH);
    for (major, files, inner) in [
        (90, INSTALLER, target.as_str()),
        (91, WHEELS_13, "nvidia/cu13"),
        (92, WHEELS_12, "nvidia"),
        (93, WHEELS_12, "nvidia/cuda_runtime"),
    ] {
        let root = machine.install(&major.to_string(), files, major);
        machine.assert_finds(&[("CUDA_HOME", &root.join(inner))], major);
    }
}

#[test]
fn a_wrong_variable_is_an_error_even_when_another_toolkit_is_at_hand() {
    let machine = Machine::new();
    let good = machine.install("good", INSTALLER, 90);
    let partial = machine.install("partial", "include/cuda.h", 91);
    for (wrong, reason) in [
        (&*good.join("nowhere"), "no such folder"),
        (&good.join("bin"), "no cuda.h"),
        (Path::new("good"), "not absolute"),
        (&partial, "lacks nvvm.h"),
    ] {
        let (status, text) = machine.find(&[("CUDA_HOME", wrong), ("CUDA_PATH", &good)]);
        assert!(status == Some(2) && text.contains(reason), "{text}");
    }
    machine.assert_finds(&[("CUDA_HOME", Path::new("")), ("CUDA_PATH", &good)], 90);
}

#[test]
fn sources_are_searched_in_order() {
    let machine = Machine::new();
    let conda = machine.install("conda", INSTALLER, 90);
    machine.install("venv/lib/python3.12/site-packages", WHEELS_12, 91);
    let venv = machine.0.path().join("venv");
    let bin = machine.install("on-path", INSTALLER, 92).join("bin");
    let leads = [("CONDA_PREFIX", &*conda), ("VIRTUAL_ENV", &venv), ("PATH", &bin)];
    for (first, major) in (0..3).zip(90..) {
        machine.assert_finds(&leads[first..], major);
    }
}

#[test]
fn an_incomplete_environment_is_passed_over() {
    let machine = Machine::new();
    let conda = machine.install("conda", "include/cuda.h include/nvrtc.h lib/libnvrtc.so.12", 90);
    let bin = machine.install("on-path", INSTALLER, 91).join("bin");
    machine.assert_finds(&[("CONDA_PREFIX", &conda), ("PATH", &bin)], 91);
}

#[test]
fn an_old_toolkit_is_refused_if_it_is_named_and_passed_over_otherwise() {
    let machine = Machine::new();
    let old = machine.install("old", INSTALLER, 10);
    let (status, text) = machine.find(&[("CUDA_HOME", &old)]);
    assert!(
        status == Some(2) && text.contains("version 10.0") && text.contains("is 11.8"),
        "{text}"
    );
    let bin = machine.install("on-path", INSTALLER, 91).join("bin");
    machine.assert_finds(&[("CONDA_PREFIX", &old), ("PATH", &bin)], 91);
}

#[test]
#[cfg(unix)]
fn a_pkg_config_that_is_not_the_distributions_is_asked_for_its_folders() {
    use std::os::unix::fs::PermissionsExt;
    let machine = Machine::new();
    let (folder, include) = (machine.0.path(), machine.install("own", DEBIAN, 91).join("include"));
    fs::write(folder.join("cuda-12.9.pc"), "").unwrap();
    let (program, folder, include) =
        (folder.join("pkg-config"), folder.display(), include.display());
    let script = format!(
        "#!/bin/sh\ncase $* in *pc_path*) echo '{folder}' ;; *) echo '-I{include}' ;; esac\n"
    );
    fs::write(&program, script).unwrap();
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    machine.assert_finds(&[("PKG_CONFIG", &program)], 91);
}

#[test]
fn pkg_config_gives_its_newest_toolkit_and_goes_before_nvcc() {
    let machine = Machine::new();
    for (name, major) in [("cuda-12.9", 90), ("cuda-12.10", 91)] {
        let include = machine.install(name, DEBIAN, major).join("include");
        let text =
            format!("Name: c\nDescription: c\nVersion: 1\nCflags: -I{}\n", include.display());
        fs::write(machine.0.path().join(format!("{name}.pc")), text).unwrap();
    }
    let mut path = machine.install("on-path", INSTALLER, 92).join("bin").into_os_string();
    path.extend([":".into(), std::env::var_os("PATH").unwrap()]);
    machine.assert_finds(&[("PKG_CONFIG_LIBDIR", machine.0.path()), ("PATH", path.as_ref())], 91);
}
