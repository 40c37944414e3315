//! Uses the crates as they are distributed: as `.crate` files, and from a git URL.

use std::path::Path;

use xshell::Shell;

use super::run_installed_samples;
use crate::checks::downstream::{make_repository, new_crate, shared_target_dir};
use crate::error::Result;
use crate::files::{TempDir, entries, file_name};
use crate::process::Run;
use crate::simulator;
use crate::workspace::{cargo, root, rust_minor_version};

/// The minor version of the first cargo that can package a workspace.
const FIRST_CARGO: u32 = 90;

/// Packages the workspace, unpacks the packages in a folder, and requires the licences in each.
/// Returns the section of a manifest by which cargo takes these libraries for the registry's.
fn unpack_packages(sh: &Shell, folder: &Path) -> Result<String> {
    // A target folder of its own, as cargo would take an earlier package of this version for this
    // one.
    let target = TempDir::new()?;
    let mut package = cargo(sh, "package --quiet --workspace --locked --allow-dirty");
    package.arg("--target-dir").arg(target.path()).run()?;

    let mut patch = String::from("[patch.crates-io]\n");
    for archive in entries(target.path().join("package"), "") {
        let Some(stem) = file_name(&archive).strip_suffix(".crate") else { continue };
        let name = stem.rsplit_once('-').map_or(stem, |(name, _version)| name);
        // The files in a package have one fixed date, so cargo would keep an earlier build.
        cmd!(sh, "tar --touch -xf {archive} -C {folder}").run()?;
        let unpacked = folder.join(stem);
        for file in ["LICENSE-APACHE", "LICENSE-MIT", "NOTICE"] {
            let copy = sh.read_file(unpacked.join(file)).ok();
            let is_there = copy == Some(sh.read_file(root().join(file))?);
            ensure!(is_there, "the package {name} lacks {file}");
        }
        if unpacked.join("src/lib.rs").exists() {
            patch += &format!("{name} = {{ path = {unpacked:?} }}\n");
        }
    }
    Ok(patch)
}

pub fn check_packages(sh: &Shell) -> Result {
    step!("the README's example, on the packaged crates");
    let can_package = rust_minor_version(sh)? >= FIRST_CARGO;
    ensure!(can_package, "packaging a workspace needs cargo 1.{FIRST_CARGO} or later");
    simulator::enable(sh)?;
    let scratch = TempDir::new()?;
    let folder = scratch.path();
    let patch = unpack_packages(sh, folder)?;
    run_readme_example(sh, &format!("cuda-rs = \"0.3\"\n{patch}"))?;

    step!("cargo install, from the packaged crates");
    sh.write_file(folder.join("patch.toml"), &patch)?;
    let Some(samples) = entries(folder, "samples-").pop() else {
        bail!("the samples were not packaged");
    };
    let path = format!("--path={}", samples.display());
    install_samples(sh, &[&path, &format!("--config={}/patch.toml", folder.display())])?;

    // Cargo's own verification builds no tests, examples or doctests, and these are what include
    // files. This comes last, as it makes the packages members of a workspace.
    step!("the tests, examples and doctests of the packaged crates");
    let target = shared_target_dir(sh)?;
    let workspace = "[workspace]\nresolver = \"3\"\nmembers = [\"*-[0-9]*\"]\n";
    sh.change_dir(folder);
    sh.write_file("Cargo.toml", workspace.to_owned() + &patch)?;
    sh.copy_file(root().join("Cargo.lock"), folder)?;
    cmd!(sh, "cargo check --quiet --target-dir {target} --workspace --all-features --all-targets")
        .run()?;
    cmd!(sh, "cargo test --quiet --target-dir {target} -p cuda-rs --all-features --doc")
        .envs([("CUDA_RS_CACHE_MB", "0"), ("RUST_TEST_THREADS", "1")])
        .run()
}

pub fn check_git_url(sh: &Shell) -> Result {
    step!("the README's example and cargo install, from a git URL");
    simulator::enable(sh)?;
    let repository = TempDir::new()?;
    let url = make_repository(sh, repository.path())?;
    run_readme_example(sh, &format!("cuda-rs = {{ git = {url:?} }}\n"))?;
    install_samples(sh, &["--locked", "--git", &url, "samples"])
}

/// Runs the README's first example as a new crate with these dependencies.
fn run_readme_example(sh: &Shell, dependencies: &str) -> Result {
    let readme = sh.read_file(root().join("README.md"))?;
    let lines = readme.lines().skip_while(|line| !line.starts_with("```rust")).skip(1);
    let example = Vec::from_iter(lines.take_while(|line| *line != "```")).join("\n");
    ensure!(example.contains("assert_eq!"), "the README's first example checks no result");

    let (scratch, target) = (TempDir::new()?, shared_target_dir(sh)?);
    let user = scratch.path().join("example");
    new_crate(sh, &user, dependencies, &example)?;
    let _user = sh.push_dir(user);
    cmd!(sh, "cargo build --quiet --target-dir {target}").run()?;
    cmd!(sh, "{target}/debug/example").env("CUDA_RS_CACHE_MB", "0").run()
}

/// Installs the samples by `cargo install` with these arguments, and runs them.
fn install_samples(sh: &Shell, source: &[&str]) -> Result {
    let (scratch, target) = (TempDir::new()?, shared_target_dir(sh)?);
    let prefix: &Path = scratch.path();
    let _prefix = sh.push_dir(prefix);
    cmd!(sh, "cargo install --quiet --root {prefix} --target-dir {target} {source...}")
        .args(["--bins", "--example", "kernels"])
        .run()?;
    cmd!(sh, "{prefix}/bin/kernels").read()?;
    run_installed_samples(sh, &prefix.join("bin"), &prefix.join("add.ptx"))
}
