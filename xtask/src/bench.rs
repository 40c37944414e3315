//! `bench/cargo`: runs cargo on the benchmark, with the peer crates where they can be built.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::{env, fs};

use xshell::Shell;

use crate::error::Result;
use crate::files::in_subfolders;
use crate::process::Run;
use crate::system::{data_dir, pip_install};
use crate::toolkit::Installed;
use crate::workspace::{root, rust_minor_version, target_dir};

/// A cargo command on the benchmark. The caller adds its arguments.
pub fn cargo(sh: &Shell, command: impl AsRef<OsStr>) -> Result<Command> {
    let manifest = root().join("bench/Cargo.toml");
    let mut cargo = cmd!(sh, "cargo {command} --manifest-path {manifest}");
    let toolkit = Installed::find(sh)?;
    if toolkit.major < 13 || rust_minor_version(sh)? < 89 {
        eprintln!("note: the peers are left out, as they need CUDA 13 and Rust 1.89");
        return Ok(cargo);
    }
    if !has_curand_header(&toolkit.root) {
        let old = sh.var_os("CPATH").filter(|value| !value.is_empty());
        let folders = old.iter().flat_map(env::split_paths).chain([fetch_curand_header(sh)?]);
        cargo.env("CPATH", env::join_paths(folders)?);
    }
    cargo.env("CUDA_TOOLKIT_PATH", toolkit.root).args(["--features", "peers"]);
    Ok(cargo)
}

/// Where the checks build the benchmark. It is not the workspace's folder, which cargo locks.
pub fn checks_target_dir(sh: &Shell) -> Result<PathBuf> {
    Ok(target_dir(sh)?.join("bench"))
}

/// cuda-core binds `curand.h`, which a small toolkit lacks.
fn has_curand_header(toolkit: &Path) -> bool {
    let header = "include/curand.h";
    toolkit.join(header).exists() || !in_subfolders(toolkit.join("targets"), header).is_empty()
}

/// Returns a folder with `curand.h`. It is outside the toolkit, which may not be ours to change.
fn fetch_curand_header(sh: &Shell) -> Result<PathBuf> {
    let folder = data_dir().join("curand");
    let header = folder.join("curand.h");
    if !header.exists() {
        step!(
            "fetching NVIDIA's curand.h (a 60 MB wheel, under NVIDIA's licence) to {}",
            folder.display()
        );
        let wheel = sh.create_dir(folder.join(format!("wheel.{}", process::id())))?;
        let mut pip = pip_install(sh, &wheel)?;
        let fetched = (pip.args(["--quiet", "--no-deps", "nvidia-curand==10.4.0.35"]).run())
            .and_then(|()| Ok(fs::rename(wheel.join("nvidia/cu13/include/curand.h"), header)?));
        sh.remove_path(wheel)?;
        fetched?;
    }
    Ok(folder)
}
