//! `./x api`, and the check that holds the public API against `docs/api.txt`.
//!
//! The `public-api` crate reads the items from rustdoc's JSON. That format is unstable, and so is
//! what the standard library adds to a listing. So there is a listing only on the pinned Rust.

mod listing;

use xshell::Shell;

use crate::error::Result;
use crate::files::TempDir;
use crate::process::{self, Run};
use crate::toolkit::Installed;
use crate::workspace::{
    PINNED_RUST, cargo, library_names, root, rust_minor_version, target_dir, xtask_cargo,
};

/// The starts of the names of the libraries whose API is not listed, as it is only for our crates
/// and for tests.
const UNLISTED: [&str; 3] = ["cuda_ptx", "cuda_sim", "samples"];

/// Whether the Rust in use can give the listing.
pub fn can_list(sh: &Shell) -> Result<bool> {
    Ok(rust_minor_version(sh)? == PINNED_RUST)
}

/// Lets rustdoc write JSON, and makes it check the error codes of `compile_fail` doctests.
pub fn use_unstable_rustdoc(sh: &Shell) {
    sh.set_var("RUSTDOC", root().join("scripts/rustdoc"));
}

/// Builds the docs of all libraries, and fails on a warning in them.
fn build_docs(sh: &Shell, flags: &str) -> Result {
    // `--examples` brings in the dev-dependencies, so that this shares the builds of clippy.
    let mut doc = cargo(sh, "doc --quiet --workspace --all-features --no-deps --lib --examples");
    doc.env("RUSTDOCFLAGS", format!("-D warnings {flags}")).run()
}

fn list(sh: &Shell) -> Result<String> {
    use_unstable_rustdoc(sh);
    build_docs(sh, "-Z unstable-options --output-format json")?;
    let docs = target_dir(sh)?.join("doc");
    let mut text = String::new();
    for name in library_names(sh)? {
        if !UNLISTED.iter().any(|start| name.starts_with(start)) {
            let json = docs.join(format!("{name}.json"));
            let items = xtask_cargo(sh, "run --quiet -p list-api")?.arg(json).read()?;
            text += &listing::tidy(&name, &items);
        }
    }
    Ok(text)
}

pub fn print(sh: &Shell) -> Result {
    ensure!(can_list(sh)?, "listing the public API needs the rustdoc of Rust 1.{PINNED_RUST}");
    process::print(&list(sh)?)
}

pub fn check(sh: &Shell) -> Result {
    step!("the docs and the public API");
    if !can_list(sh)? {
        eprintln!(
            "note: the public API was NOT checked, as that needs the rustdoc of Rust 1.{PINNED_RUST}"
        );
        return build_docs(sh, "");
    }
    let mut recorded = sh.read_file(root().join("docs/api.txt"))?;
    // A toolkit before 12.0 has no nvJitLink, and so nvvm-sys has no module for it.
    if Installed::find(sh)?.major < 12 {
        let lines = recorded.split_inclusive('\n');
        recorded = lines.filter(|line| !line.contains("nvvm_sys::nvjitlink")).collect();
    }
    let scratch = TempDir::new()?;
    let (before, after) = (scratch.path().join("recorded"), scratch.path().join("current"));
    sh.write_file(&before, recorded)?;
    sh.write_file(&after, list(sh)?)?;
    let same = cmd!(sh, "diff -u --label docs/api.txt --label now {before} {after}").run().is_ok();
    ensure!(
        same,
        "the public API has changed. Give any break its upgrade step in CHANGELOG.md, and run: \
         ./x api >docs/api.txt"
    );
    Ok(())
}
