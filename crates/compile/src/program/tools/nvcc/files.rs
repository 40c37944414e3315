//! Writes a source and its headers in memory to nvcc's temporary folder, and reads back which files
//! the host's preprocessor entered.
//!
//! The source's copy does not lie in the source's folder. So an include that C finds beside the
//! source is given its file's full path.

use std::collections::BTreeSet;
use std::path::{self, Component, Path, PathBuf};

use super::instances;
use super::workspace::Workspace;
use crate::Result;
use crate::program::Source;
use crate::program::cpp::{FileId, Include, Lookup, Place, Redirect, Tree};

/// Where the source is written, and where its headers in memory are. They are deep, so that a name
/// such as `../../a.h` cannot reach a file outside the temporary folder.
const SOURCE_DIR: &str = "s0/s1/s2/s3/s4/s5/s6/s7";
pub(super) const HEADER_DIR: &str = "h/h/h/h/h/h/h/h";
pub(super) const STEM: &str = "cuda_rs_source";

/// Writes the files, and returns the source's path within the workspace.
pub(super) fn write(workspace: &Workspace, source: &Source, tree: &Tree) -> Result<String> {
    let has_no_name =
        |file: FileId| tree.files[file].path().is_some_and(|path| quoted(path).is_none());
    let is_copied = tree.copies(has_no_name);
    let redirect = |include: &Include, lookup: &Lookup| {
        let target = lookup.file?;
        let name = match &lookup.path {
            Some(_) if is_copied[target] => format!("<{}>", copy_name(target)),
            Some(path) if lookup.is_beside_includer() || include.is_next => quoted(path)?,
            _ => return None,
        };
        Some(Redirect::To(name))
    };
    let copy = |file| tree.copy(file, Vec::new(), redirect);

    for (id, file) in tree.users_files().filter(|(id, _)| is_copied[*id]) {
        match &file.place {
            Place::Memory(name) => workspace.write(&header_path(name)?, &copy(id))?,
            Place::User(path) => {
                let line = line_directive(&path.to_string_lossy());
                let name = format!("{HEADER_DIR}/{}", copy_name(id));
                workspace.write(&name, &[line, copy(id)].concat())?;
            }
            _ => {}
        }
    }
    if tree.files[Tree::MAIN].directives.has_computed_include {
        for steps in 0..=steps_up(tree) {
            forward_neighbours(workspace, &tree.folder, &"../".repeat(steps))?;
        }
    }
    let references = instances::references(&source.cpp.instances).into();
    let parts =
        [copy(Tree::OPTIONS), line_directive(&source.label()), copy(Tree::MAIN), references];
    let main = format!("{SOURCE_DIR}/{STEM}.cu");
    workspace.write(&main, &parts.concat())?;
    Ok(main)
}

/// The most steps up with which a quoted name in the user's files begins.
fn steps_up(tree: &Tree) -> usize {
    let texts =
        Vec::from_iter(tree.users_files().map(|(_, file)| String::from_utf8_lossy(&file.text)));
    let occurs = |&steps: &usize| {
        let start = format!("\"{}", "../".repeat(steps));
        texts.iter().any(|text| text.contains(&start))
    };
    (1..SOURCE_DIR.split('/').count()).take_while(occurs).count()
}

/// Makes each file in a folder at or above the source appear there for its copy too, for an include
/// through a macro.
fn forward_neighbours(workspace: &Workspace, folder: &Path, up: &str) -> Result<()> {
    for entry in folder.join(up).read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name().into_string().ok();
        let Some(name) = name.filter(|name| !SOURCE_DIR.split('/').any(|own| own == name)) else {
            continue;
        };
        let name = format!("{SOURCE_DIR}/{up}{name}");
        match quoted(&entry.path()) {
            Some(_) if entry.path().is_dir() => workspace.link_dir(&name, &entry.path())?,
            Some(path) => workspace.write(&name, format!("#include {path}\n").as_bytes())?,
            None => {}
        }
    }
    Ok(())
}

/// The files on disk that the line markers of preprocessed text enter. `None` if one has no name in
/// UTF-8.
pub(super) fn entered(preprocessed: &[u8], tree: &Tree) -> Option<BTreeSet<PathBuf>> {
    let mut paths = BTreeSet::new();
    let lines = preprocessed.split(|&byte| byte == b'\n');
    for marker in
        lines.filter(|line| line.starts_with(b"# 1 \"") || line.starts_with(b"#line 1 \""))
    {
        let (name, flags) =
            std::str::from_utf8(marker).ok()?.split_once('"')?.1.rsplit_once('"')?;
        // gcc marks the start of a file with the flag 1, and a `#line` with none.
        if cfg!(unix) && !flags.starts_with(" 1") {
            continue;
        }
        let parts = name.split("\\\\").map(|part| part.replace("\\\"", "\"").replace("\\n", "\n"));
        paths.extend(original(Vec::from_iter(parts).join("\\").as_ref(), tree));
    }
    Some(paths)
}

/// The user's or the system's file that a path of the preprocessor's stands for.
fn original(path: &Path, tree: &Tree) -> Option<PathBuf> {
    if let Ok(name) = path.strip_prefix(SOURCE_DIR) {
        return Some(tree.folder.join(name)).filter(|path| path.is_file());
    }
    if let Ok(name) = path.strip_prefix(HEADER_DIR) {
        let index: FileId = name.to_str()?.strip_prefix(STEM)?.parse().ok()?;
        return tree.files.get(index)?.path().map(Path::to_owned);
    }
    path.is_absolute().then(|| path.into())
}

/// A log without the folders of the workspace.
pub(super) fn without_folders(log: &str) -> String {
    log.replace(&format!("{SOURCE_DIR}/"), "").replace(&format!("{HEADER_DIR}/"), "")
}

fn copy_name(file: FileId) -> String {
    format!("{STEM}{file}")
}

/// A file's absolute path as the operand of an `#include`, if one can have it.
fn quoted(path: &Path) -> Option<String> {
    let path = path::absolute(path).ok()?.to_str()?.replace(path::MAIN_SEPARATOR, "/");
    (!path.contains(['"', '\n', '\r'])).then(|| format!("\"{path}\""))
}

fn line_directive(name: &str) -> Vec<u8> {
    let name = name.replace('\\', "\\\\").replace(['"', '\n', '\r'], "_");
    format!("#line 1 \"{name}\"\n").into()
}

/// Where a header in memory is written, within the temporary folder.
fn header_path(name: &str) -> Result<String> {
    let parts = || Path::new(name).components();
    let is_absolute = parts().any(|part| matches!(part, Component::RootDir | Component::Prefix(_)));
    let steps_up = parts().filter(|part| *part == Component::ParentDir).count();
    require!(
        !is_absolute && steps_up < HEADER_DIR.split('/').count(),
        "the source needs nvcc, for which the header {name:?} needs a name within one folder"
    );
    Ok(format!("{HEADER_DIR}/{name}"))
}
