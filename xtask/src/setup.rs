//! `./x setup`: installs what a build needs. Most other commands start with this.

use std::path::Path;

use xshell::Shell;

use crate::error::Result;
use crate::files::{entries, file_name, in_subfolders};
use crate::process::Run;
use crate::system::{PIP, Packages, data_dir, has, has_gpu};
use crate::toolkit::{Installed, Release};
use crate::workspace::cargo;

/// Installs libclang and a toolkit, where they are missing.
pub fn setup(sh: &Shell) -> Result {
    if !has_libclang(sh) {
        Packages { debian: "libclang-dev", fedora: "clang-devel" }.install(sh)?;
        forget_bindings(sh)?;
    }
    let search = Installed::report(sh).capture()?;
    match search.status.code() {
        Some(0) => Ok(()),
        Some(1) => {
            if !has("python3") {
                PIP.install(sh)?;
            }
            let release = driver_version(sh).map_or(Ok(Release::DEFAULT), Release::for_driver)?;
            release.fetch(sh, &data_dir().join("toolkit"))?;
            forget_bindings(sh)
        }
        _ => bail!("{}", search.log().trim_start_matches("error: ")),
    }
}

/// An earlier build may have used the bundled bindings, and cargo cannot see a new installation.
fn forget_bindings(sh: &Shell) -> Result {
    let clean = || cargo(sh, "clean --quiet -p cuda-sys -p nvvm-sys");
    clean().run()?;
    clean().arg("--release").run()
}

/// bindgen needs the library and, for `stddef.h`, the headers that come with it.
fn has_libclang(sh: &Shell) -> bool {
    if sh.var_os("LIBCLANG_PATH").is_some_and(|path| !path.is_empty()) {
        return true;
    }
    let llvm = entries("/usr/lib", "llvm").into_iter().map(|folder| folder.join("lib"));
    llvm.chain(["/usr/lib64", "/usr/lib", "/usr/local/lib"].map(Into::into)).any(|folder| {
        entries(&folder, "libclang").iter().any(|file| is_libclang(file))
            && !in_subfolders(folder.join("../lib/clang"), "include/stddef.h").is_empty()
    })
}

/// Accepts `libclang.so` and `libclang-14.so.1`, but not `libclang-cpp.so`.
fn is_libclang(file: &Path) -> bool {
    let Some((stem, _)) = file_name(file).split_once(".so") else { return false };
    let version = stem.strip_prefix("libclang-").unwrap_or_default();
    stem == "libclang" || version.starts_with(|c: char| c.is_ascii_digit())
}

/// The CUDA version that the installed driver supports, as in 12040.
fn driver_version(sh: &Shell) -> Option<u32> {
    let script = "\
import ctypes
version = ctypes.c_int()
if ctypes.CDLL('libcuda.so.1').cuDriverGetVersion(ctypes.byref(version)) == 0:
    print(version.value)";
    if !has_gpu() {
        return None;
    }
    cmd!(sh, "python3 -c {script}").capture().ok()?.stdout.trim().parse().ok()
}
