//! The bundled bindings of the sys crates: `./x bindings` remakes them, and a check compares them.

use std::path::PathBuf;

use xshell::Shell;

use crate::error::Result;
use crate::files::{entries, file_name};
use crate::process::Run;
use crate::system::{data_dir, install_once, pip_install};
use crate::toolkit::Release;
use crate::workspace::{JSON_MESSAGES, cargo, out_dir, root};

/// The toolkit that they are made from. `crates/toolkit/src/bindings/mod.rs` names it too.
pub const RELEASE: Release = Release::V12_9;

/// The folders of the packages that have bundled bindings.
const PACKAGES: [&str; 4] = ["cuda-sys", "nvvm-sys", "libraries/blas", "libraries/nccl"];

/// The wheels with the headers of the libraries, as of that toolkit.
const LIBRARY_WHEELS: [&str; 2] = ["nvidia-cublas-cu12==12.9.1.4", "nvidia-nccl-cu12==2.27.3"];

/// A Python environment that holds only the headers of those wheels.
fn library_headers(sh: &Shell) -> Result<PathBuf> {
    install_once(sh, data_dir().join(format!("library-headers-{RELEASE}")), |folder| {
        let site = folder.join("lib/python3/site-packages");
        let mut pip = pip_install(sh, &site)?;
        pip.args(["--quiet", "--no-deps", "--no-cache-dir"]).args(LIBRARY_WHEELS).run()?;
        Ok(["cublas", "nccl"]
            .iter()
            .try_for_each(|it| sh.remove_path(site.join(format!("nvidia/{it}/lib"))))?)
    })
}

fn bundled_folder(package: &str) -> PathBuf {
    root().join(package).join("bundled")
}

/// Has the sys crates' build scripts bind the real headers. Returns each bundled file's path, with
/// the text that it should have.
fn generate(sh: &Shell) -> Result<Vec<(PathBuf, String)>> {
    let messages = cargo(sh, "check --quiet -p cuda-sys -p nvvm-sys --features nvjitlink,nvrtc")
        .args(["-p", "cuda-blas", "-p", "cuda-nccl", JSON_MESSAGES])
        .env("VIRTUAL_ENV", library_headers(sh)?)
        .env("CUDA_HOME", RELEASE.folder(sh)?)
        .env("CUDA_RS_BINDINGS", "generate")
        .read()?;
    let notice = format!("// @generated from the headers of CUDA {RELEASE} by `./x bindings`.\n");
    let mut files = Vec::new();
    for package in PACKAGES {
        for file in entries(out_dir(&messages, package)?, "") {
            let name = file_name(&file);
            if name.ends_with("_types.rs") || name.ends_with("_functions.rs") {
                let text = notice.clone() + &sh.read_file(&file)?;
                files.push((bundled_folder(package).join(name), text));
            }
        }
    }
    Ok(files)
}

pub fn remake(sh: &Shell) -> Result {
    let files = generate(sh)?;
    PACKAGES.into_iter().try_for_each(|package| sh.remove_path(bundled_folder(package)))?;
    Ok(files.iter().try_for_each(|(path, text)| sh.write_file(path, text))?)
}

/// The bundled files are exactly those that the real headers give.
pub fn check(sh: &Shell) -> Result {
    step!("the bundled bindings, against the headers of CUDA {RELEASE}");
    let (paths, texts): (Vec<_>, Vec<_>) = generate(sh)?.into_iter().unzip();
    let bundled = PACKAGES.map(|package| entries(bundled_folder(package), "")).concat();
    ensure!(bundled == paths, "the bundled files should be {paths:?}; run `./x bindings`");
    for (path, text) in paths.iter().zip(texts) {
        let bundled = sh.read_file(path)?;
        let line = 1 + bundled.lines().zip(text.lines()).take_while(|(a, b)| a == b).count();
        let path = path.display();
        ensure!(bundled == text, "{path}:{line} differs from the header; run `./x bindings`");
    }
    Ok(())
}
