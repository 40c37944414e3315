//! Puts the simulator in the driver's place, for all that a shell starts.

use std::env;
use std::path::Path;

use xshell::Shell;

use crate::error::Result;
use crate::process::{Run, prepend_path, set_default};
use crate::system::has_gpu;
use crate::workspace::{cargo, target_dir};

/// The options that select the simulator's packages for cargo.
pub const PACKAGES: [&str; 2] = ["--package=cuda-sim", "--package=cuda-sim-blas"];

/// The file that each package builds, and the name of the library that it stands in for.
const LIBRARIES: [(&str, &str); 2] =
    [("libcuda_sim.so", "libcuda.so.1"), ("libcuda_sim_blas.so", "libcublasLt.so.13")];

/// Whether the simulator is already the shell's driver.
pub fn is_enabled(sh: &Shell) -> bool {
    let Some(folder) = sh.var_os("CUDA_SIM_DIR") else { return false };
    let search_path = sh.var_os("LD_LIBRARY_PATH").unwrap_or_default();
    Path::new(&folder).join("libcuda.so.1").exists()
        && env::split_paths(&search_path).any(|entry| entry == folder)
}

/// Builds the optimised simulator and makes it the driver, unless a simulator already is.
pub fn enable(sh: &Shell) -> Result {
    if is_enabled(sh) {
        return Ok(());
    }
    let release = target_dir(sh)?.join("release");
    // The first build takes a while, so it shows its progress.
    let quiet = release.join("libcuda_sim.so").exists().then_some("--quiet");
    cargo(sh, "build --release").args(PACKAGES).args(quiet).run()?;
    let folder = sh.create_dir(release.join("sim"))?;
    for (built, name) in LIBRARIES {
        cmd!(sh, "ln -sf ../{built} {folder}/{name}").run()?;
    }
    select(sh, &folder)
}

/// Whether there is a debug build for [`enable_debug_build`] to copy.
pub fn has_debug_build(sh: &Shell) -> Result<bool> {
    let debug = target_dir(sh)?.join("debug");
    Ok(LIBRARIES.iter().all(|(built, _)| debug.join(built).exists()))
}

/// Makes a copy of the last debug build the driver. Later builds leave the copy as it is.
pub fn enable_debug_build(sh: &Shell, folder: &Path) -> Result {
    let debug = target_dir(sh)?.join("debug");
    for (built, name) in LIBRARIES {
        cmd!(sh, "install -D {debug}/{built} {folder}/{name}").run()?;
    }
    select(sh, folder)
}

/// Puts a folder with a `libcuda.so.1` first on the loader's path, and adds the name to link by.
fn select(sh: &Shell, folder: &Path) -> Result {
    cmd!(sh, "ln -sf libcuda.so.1 {folder}/libcuda.so").run()?;
    sh.set_var("CUDA_SIM_DIR", folder);
    prepend_path(sh, "LD_LIBRARY_PATH", folder)
}

/// Makes a missing wait give a wrong result, and a race an error, unless the caller has chosen.
pub fn be_strict(sh: &Shell) {
    set_default(sh, "CUDA_SIM_SEED", "1");
    set_default(sh, "CUDA_SIM_CHECKS", "error");
}

/// Whether the simulator has to stand in for a GPU. If so, this tells the user.
pub fn is_needed() -> bool {
    let needed = !has_gpu();
    if needed {
        eprintln!("note: there is no NVIDIA GPU here, so this runs on the simulator, cuda-sim");
    }
    needed
}

/// Makes the optimised simulator the driver where there is no GPU.
pub fn enable_unless_gpu(sh: &Shell) -> Result {
    if is_needed() { enable(sh) } else { Ok(()) }
}
