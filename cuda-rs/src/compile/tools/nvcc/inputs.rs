//! Lists what a result of nvcc depends on: its programs, its variables and the files that it read.

use std::collections::BTreeSet;
use std::env::{self, consts::EXE_SUFFIX};
use std::path::{Path, PathBuf};

use crate::compile::Source;
use crate::compile::includes::Includes;

/// The variables that choose the host's compiler, its flags and its headers.
pub(super) const VARIABLES: [&str; 7] = [
    "PATH",
    "NVCC_CCBIN",
    "NVCC_PREPEND_FLAGS",
    "NVCC_APPEND_FLAGS",
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "INCLUDE",
];

/// The other files that decide what nvcc does, relative to its folder.
const HELPERS: [&str; 2] = ["ptxas", "../nvvm/bin/cicc"];

/// Adds the inputs of one compile. `scanned` holds the user's files that are already known.
pub(super) fn add(
    inputs: &mut Includes,
    nvcc: &Path,
    source: &Source,
    scanned: &Includes,
    preprocessed: &[u8],
) {
    inputs.variables.extend(VARIABLES);
    let real = nvcc.canonicalize().unwrap_or_else(|_| nvcc.into());
    let helpers = HELPERS.map(|helper| real.with_file_name(format!("{helper}{EXE_SUFFIX}")));
    inputs
        .toolkit
        .extend(helpers.into_iter().chain([nvcc.into(), real.with_file_name("nvcc.profile")]));
    inputs.toolkit.extend(env::var_os("NVCC_CCBIN").map(PathBuf::from));
    // Each place up to the host's compiler, since one that is installed earlier would replace it.
    for dir in env::split_paths(&env::var_os("PATH").unwrap_or_default()) {
        let compiler = dir.join(if cfg!(windows) { "cl.exe" } else { "gcc" });
        let is_found = compiler.is_file();
        inputs.toolkit.insert(compiler);
        if is_found {
            break;
        }
    }
    // The files in the temporary folder have relative paths, and the key already covers them.
    let files = files_read(preprocessed).into_iter().filter(|file| file.is_absolute());
    inputs.add_read(source, scanned, files);
    inputs.is_incomplete |= markers(preprocessed).any(|line| std::str::from_utf8(line).is_err());
}

fn markers(preprocessed: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = preprocessed.split(|&byte| byte == b'\n');
    lines.filter(|line| line.starts_with(b"# ") || line.starts_with(b"#line "))
}

/// The files that the preprocessor's line markers name.
fn files_read(preprocessed: &[u8]) -> BTreeSet<PathBuf> {
    let quoted =
        |line| Some(std::str::from_utf8(line).ok()?.split_once('"')?.1.rsplit_once('"')?.0);
    let unescape = |name: &str| {
        let parts = name.split("\\\\").map(|part| part.replace("\\\"", "\"").replace("\\n", "\n"));
        PathBuf::from(Vec::from_iter(parts).join("\\"))
    };
    BTreeSet::from_iter(markers(preprocessed).filter_map(quoted))
        .into_iter()
        .map(unescape)
        .collect()
}
