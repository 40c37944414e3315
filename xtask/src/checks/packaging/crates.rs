//! Uses the crates as they are distributed: as `.crate` files, and from a git URL.

use std::path::{Path, PathBuf};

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

/// The workspace's packages, unpacked in a temporary folder.
struct Packages {
    scratch: TempDir,
    /// The name and the folder of each.
    unpacked: Vec<(String, PathBuf)>,
}

impl Packages {
    /// Packages the workspace with these options, and requires the licences in each package.
    fn make(sh: &Shell, options: &[&str]) -> Result<Self> {
        let scratch = TempDir::new()?;
        let folder = scratch.path();
        // A target folder of its own, as cargo would take an earlier package of this version for
        // this one.
        let target = TempDir::new()?;
        let mut package = cargo(sh, "package --quiet --workspace --locked --allow-dirty");
        package.arg("--target-dir").arg(target.path()).args(options).run()?;

        let mut unpacked = Vec::new();
        for archive in entries(target.path().join("package"), "") {
            let Some(stem) = file_name(&archive).strip_suffix(".crate") else { continue };
            let name = stem.rsplit_once('-').map_or(stem, |(name, _version)| name);
            // The files in a package have one fixed date, so cargo would keep an earlier build.
            cmd!(sh, "tar --touch -xf {archive} -C {folder}").run()?;
            for file in ["LICENSE-APACHE", "LICENSE-MIT", "NOTICE"] {
                let copy = sh.read_file(folder.join(stem).join(file)).ok();
                let is_there = copy == Some(sh.read_file(root().join(file))?);
                ensure!(is_there, "the package {name} lacks {file}");
            }
            unpacked.push((name.to_owned(), folder.join(stem)));
        }
        Ok(Self { scratch, unpacked })
    }

    /// The section of a manifest by which cargo takes the libraries for the registry's.
    fn patch(&self) -> String {
        let is_library = |name: &str| {
            ["cuda-ptx", "cuda-rs", "cuda-sim-ptx", "cuda-toolkit"].contains(&name)
                || name.ends_with("-sys")
        };
        let libraries = self.unpacked.iter().filter(|(name, _)| is_library(name));
        let lines = libraries.map(|(name, path)| format!("{name} = {{ path = {path:?} }}\n"));
        format!("[patch.crates-io]\n{}", Vec::from_iter(lines).concat())
    }

    fn run_readme_example(&self, sh: &Shell) -> Result {
        run_readme_example(sh, &format!("cuda-rs = \"0.3\"\n{}", self.patch()))
    }
}

/// Runs the README's example on packages that cargo has not verified, which is quicker.
pub fn check_example(sh: &Shell) -> Result {
    if rust_minor_version(sh)? < FIRST_CARGO {
        eprintln!("note: the packages were not tested, as making them needs cargo 1.{FIRST_CARGO}");
        return Ok(());
    }
    step!("the README's example, on the packaged crates");
    simulator::enable(sh)?;
    Packages::make(sh, &["--no-verify"])?.run_readme_example(sh)
}

pub fn check_packages(sh: &Shell) -> Result {
    step!("the README's example, on the packaged crates");
    let can_package = rust_minor_version(sh)? >= FIRST_CARGO;
    ensure!(can_package, "packaging a workspace needs cargo 1.{FIRST_CARGO} or later");
    simulator::enable(sh)?;
    let packages = Packages::make(sh, &[])?;
    packages.run_readme_example(sh)?;

    step!("cargo install, from the packaged crates");
    let folder = packages.scratch.path();
    sh.write_file(folder.join("patch.toml"), packages.patch())?;
    let Some((_, samples)) = packages.unpacked.iter().find(|(name, _)| name == "samples") else {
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
    sh.write_file("Cargo.toml", workspace.to_owned() + &packages.patch())?;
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
