//! Tells cargo which files an embedded program depends on, and no others.
//!
//! Cargo runs a build script again if a watched path is missing, or is newer than the start of the
//! script's last run. So nothing in `OUT_DIR` is watched: the script wrote it, and will write the
//! same again unless one of its own inputs changes.

use std::collections::BTreeSet;
use std::path::{self, Path, PathBuf};
use std::{fs, io};

use super::Program;
use super::inputs::{Inputs, Method};

/// Prints the directives for a program. `links` is a path in `out` that this may use for a folder.
pub(super) fn print_directives(program: &Program, inputs: &Inputs, out: &Path, links: &Path) {
    let out = resolve(out);
    let sources =
        program.sources.iter().filter_map(|source| source.path.as_ref()).map(PathBuf::from);
    let named = |methods: &'static [Method]| {
        let inputs = inputs.fingerprints.keys().filter(|(method, _)| methods.contains(method));
        inputs.map(|(_, name)| PathBuf::from(name))
    };
    let paths = sources.chain(named(&[Method::Contents, Method::Metadata, Method::Presence]));
    let (mut watched, absent): (BTreeSet<_>, BTreeSet<_>) = paths
        .filter(|path| !path.is_dir() && !resolve(path).starts_with(&out))
        .partition(|path| path.is_file());

    // A new header at one of the absent paths would shadow one that is used now.
    if link_to(&absent, links).is_ok() {
        watched.insert(links.into());
    } else {
        let dirs =
            program.sources.iter().flat_map(|source| &source.cpp.include_dirs).map(PathBuf::from);
        let is_apart = |dir: &Path| !dir.starts_with(&out) && !out.starts_with(dir);
        watched.extend(dirs.filter(|dir| dir.is_dir() && is_apart(&resolve(dir))));
    }
    if inputs.is_incomplete {
        // Naming a file that does not exist makes cargo run the script at every build.
        watched.insert("headers that cannot be listed".into());
    }
    // A line break would start another directive.
    for path in watched.iter().map(|path| path.to_string_lossy().replace(['\n', '\r'], "?")) {
        println!("cargo::rerun-if-changed={path}");
    }
    // Editors and shells differ in PATH, and the compiler that it led to is watched as a file.
    let variables = named(&[Method::Variable, Method::PathList]);
    for variable in variables.filter(|name| name != Path::new("PATH")) {
        println!("cargo::rerun-if-env-changed={}", variable.display());
    }
}

/// An absolute path with no links or `..` in the part of it that exists.
fn resolve(path: &Path) -> PathBuf {
    let path = path::absolute(path).unwrap_or_else(|_| path.into());
    let resolved = path.ancestors().find_map(|existing| {
        Some(existing.canonicalize().ok()?.join(path.strip_prefix(existing).ok()?))
    });
    resolved.unwrap_or(path)
}

/// Fills a folder with links to paths that do not exist. When cargo scans the folder, it ignores a
/// link until its target appears.
fn link_to(absent: &BTreeSet<PathBuf>, folder: &Path) -> io::Result<()> {
    #[cfg(unix)]
    use std::os::unix::fs::symlink;
    #[cfg(not(unix))]
    let symlink = |_, _| io::Result::<()>::Err(io::ErrorKind::Unsupported.into());

    let _ = fs::remove_dir_all(folder);
    fs::create_dir(folder)?;
    for (index, path) in absent.iter().enumerate() {
        symlink(path::absolute(path)?, folder.join(index.to_string()))?;
    }
    // The folder itself must not look newer than this run.
    fs::File::open(folder)?.set_modified(std::time::UNIX_EPOCH)
}
