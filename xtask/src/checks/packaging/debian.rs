//! Builds the Debian package twice, requires the same bytes, and installs and runs it.

use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use xshell::Shell;

use super::{copy_and_vendor, run_installed_samples};
use crate::checks::elf;
use crate::error::Result;
use crate::files::{TempDir, entries, in_subfolders};
use crate::process::Run;
use crate::system::{Packages, as_root, has};
use crate::toolkit::Installed;
use crate::workspace::root;
use crate::{samples, simulator};

const PACKAGE: &str = "cuda-rs-tools";

pub fn check(sh: &Shell) -> Result {
    step!("two builds, with the sources and the toolkit in different folders");
    ensure!(has("dpkg"), "the Debian package needs a system with dpkg");
    if !(has("dh") && cmd!(sh, "dpkg-checkbuilddeps packaging/debian/control").succeeds()) {
        let debian = "build-essential debhelper libclang-dev";
        Packages { debian, fedora: "debhelper" }.install(sh)?;
    }
    let (scratch, toolkit) = (TempDir::new()?, Installed::find(sh)?.root);
    let first = build(sh, &scratch.path().join("deb"), &toolkit)?;
    let second = build(sh, &scratch.path().join("another/deb-elsewhere"), &toolkit)?;
    let same = cmd!(sh, "diff --recursive {first} {second}").stdout(io::stderr()).run().is_ok();
    ensure!(same, "the two builds differ");
    check_no_paths(sh, &first, scratch.path(), &toolkit)?;
    check_installation(sh, &entries(first, &format!("{PACKAGE}_")))
}

/// Follows the recipe of `docs/packaging.md` in a new folder, with the toolkit under a path inside
/// it. Returns a folder with the package, and with the unstripped programs of both link modes.
fn build(sh: &Shell, folder: &Path, toolkit: &Path) -> Result<PathBuf> {
    let (sources, out) = (folder.join("cuda-rs"), folder.join("out"));
    copy_and_vendor(sh, &sources)?;
    symlink(toolkit, folder.join("toolkit"))?;
    let _toolkit = sh.push_env("CUDA_HOME", folder.join("toolkit"));
    let _sources = sh.push_dir(&sources);
    cmd!(sh, "cp -r packaging/debian .").run()?;
    let version = format!("version = \"{}\"", cmd!(sh, "dpkg-parsechangelog -S Version").read()?);
    let agrees = sh.read_file("Cargo.toml")?.lines().any(|line| line == version);
    ensure!(agrees, "packaging/debian/changelog does not have the workspace's version");

    let names = samples::NAMES.iter().chain(&["cuda-doctor"]);
    let programs = &Vec::from_iter(names.map(|name| format!("target/release/{name}")));
    cmd!(sh, "dpkg-buildpackage --build=binary --no-sign").env_remove("LD_LIBRARY_PATH").run()?;
    let mut packages = entries(folder, PACKAGE);
    packages.retain(|file| file.extension().is_some_and(|extension| extension == "deb"));
    cmd!(sh, "install -D -t {out} {packages...}").run()?;
    cmd!(sh, "install -D -t {out}/loading {programs...}").run()?;

    cmd!(sh, "{sources}/debian/rules override_dh_auto_build FEATURES=--no-default-features")
        .run()?;
    cmd!(sh, "install -D -t {out}/linked {programs...}").run()?;
    elf::require_linked_driver(sh, &out.join("linked/deviceSelect"))?;
    sh.remove_path(&sources)?;
    Ok(out)
}

/// No program in `out` has a search path, or names a folder of this machine.
fn check_no_paths(sh: &Shell, out: &Path, scratch: &Path, toolkit: &Path) -> Result {
    let mut paths = vec![scratch.display().to_string(), root().join("").display().to_string()];
    paths.push(format!("{}/.", sh.var("HOME")?));
    // A toolkit in a system folder is one that the programs look for by name.
    if !toolkit.starts_with("/usr") && toolkit != Path::new("/opt/cuda") {
        paths.push(toolkit.display().to_string());
    }
    let names = samples::NAMES.iter().chain(&["cuda-doctor"]);
    for program in names.flat_map(|name| in_subfolders(out, name)) {
        elf::require_no_search_path(sh, &program)?;
        let bytes = sh.read_binary_file(&program)?;
        let text = String::from_utf8_lossy(&bytes);
        if let Some(path) = paths.iter().find(|path| text.contains(*path)) {
            bail!("{} holds a path of this machine: {path}", program.display());
        }
    }
    Ok(())
}

fn check_installation(sh: &Shell, files: &[PathBuf]) -> Result {
    step!("installing, running and removing the Debian package");
    let is_installed = cmd!(sh, "dpkg --status {PACKAGE}").succeeds();
    ensure!(!is_installed, "{PACKAGE} is installed, and this check would remove it");
    simulator::enable(sh)?;
    let (bin, share) = (Path::new("/usr/bin"), Path::new("/usr/share/cuda-rs"));
    let used = (as_root(sh, "dpkg").arg("--install").args(files).run())
        .and_then(|()| run_installed_samples(sh, bin, &share.join("add.ptx")))
        .and_then(|()| cmd!(sh, "{bin}/cuda-doctor").run());
    // Not `run`, which starts nothing after Ctrl-C.
    let purged = as_root(sh, "dpkg").args(["--purge", PACKAGE]).status()?.success();
    used?;
    let is_gone = purged && !bin.join("cuda-doctor").exists() && !share.exists();
    ensure!(is_gone, "removing {PACKAGE} left files behind");
    Ok(())
}
