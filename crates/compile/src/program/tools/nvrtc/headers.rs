//! Builds the texts that NVRTC is given in memory.
//!
//! NVRTC matches a header in memory by the name in the `#include`, before it searches any folder and
//! whichever file includes it. That is not C's search. So where the two differ, the includer is
//! copied, and the copy names the file that C finds.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::Input;
use crate::program::cpp::{FileId, Include, Lookup, Place, Redirect, Tree, Use};
use crate::program::standard::{self, OwnNames};

/// The names of the headers that are included ahead of a source.
pub(super) const PRELUDE: &str = "cuda-rs/prelude.h";
pub(super) const OPTIONS: &str = "cuda-rs-options.h";

#[derive(Default)]
pub(super) struct Headers {
    pub main: Vec<u8>,
    pub by_name: BTreeMap<String, Vec<u8>>,
    /// The file of the tree that each name in NVRTC's messages stands for, if it is a copy.
    originals: BTreeMap<String, FileId>,
    /// The names under which NVRTC has a stand-in.
    stand_ins: BTreeSet<&'static str>,
}

impl Headers {
    pub fn new(input: &Input, own: &OwnNames) -> Self {
        let Input { source, tree, implicit, .. } = input;
        let mut headers = Self::default();
        headers.add_stand_ins(input, own);
        headers.add_toolkit_patches(tree, own);
        headers.add_users_files(input);
        headers.by_name.insert(PRELUDE.into(), standard::prelude(source, implicit, own).into());
        headers
    }

    /// The file on disk that NVRTC has read, itself or as a copy, if it has read this name.
    pub fn path_of(&self, name: &str, tree: &Tree) -> Option<PathBuf> {
        match self.originals.get(name) {
            Some(&file) if file != Tree::MAIN => tree.files[file].path().map(Path::to_owned),
            _ => (!self.by_name.contains_key(name)).then(|| name.into()),
        }
    }

    /// The text of the user's file that a message names.
    pub fn original_text<'a>(&self, name: &str, tree: &'a Tree) -> Option<&'a [u8]> {
        let on_disk = || tree.files.iter().position(|file| file.path() == Some(name.as_ref()));
        Some(&tree.files[self.originals.get(name).copied().or_else(on_disk)?].text)
    }

    /// Adds the stand-ins that the source may reach. One goes without its standard name where that
    /// would hide a file from an include that cannot be redirected: one in a system header, or one
    /// through a macro.
    fn add_stand_ins(&mut self, input: &Input, own: &OwnNames) {
        let Input { source, tree, .. } = input;
        let mut reached = BTreeSet::new();
        let mut hiding = BTreeSet::new();
        // The folders in which a name from a macro is looked for.
        let mut dirs = Vec::new();
        for (id, file) in tree.files.iter().enumerate() {
            if let Place::StandIn(name) = &file.place {
                reached.insert(name.trim_start_matches(standard::PREFIX));
            }
            if !file.is_users() {
                let on_disk = tree.includes(id).filter(|(_, lookup)| lookup.path.is_some());
                hiding.extend(on_disk.map(|(include, _)| &*include.name));
            } else if file.directives.has_computed_include {
                dirs.extend(tree.folder_of(id).into_iter().chain(source.include_dirs()));
            }
        }
        for name in standard::STAND_INS.keys().map(String::as_str) {
            let is_reached = reached.contains(name.trim_start_matches(standard::PREFIX));
            let is_hiding =
                || hiding.contains(name) || dirs.iter().any(|dir| dir.join(name).is_file());
            if (is_reached || !dirs.is_empty()) && !is_hiding() {
                self.by_name.insert(name.into(), standard::header(name, own).into());
                self.stand_ins.insert(name);
            }
        }
    }

    /// Adds the toolkit's headers that need changes. Each name that always means one forwards to it.
    fn add_toolkit_patches(&mut self, tree: &Tree, own: &OwnNames) {
        let mut patched = BTreeMap::new();
        for (id, file) in tree.files.iter().enumerate() {
            let Place::System(path) = &file.place else { continue };
            let Some(text) = standard::toolkit::patched(path, own) else { continue };
            self.add_copy(name_of(tree, id, path), id, text);
            patched.insert(id, name_of(tree, id, path));
        }
        let mut meanings = BTreeMap::<&str, BTreeSet<FileId>>::new();
        for (include, lookup) in (0..tree.files.len()).flat_map(|file| tree.includes(file)) {
            let on_disk = lookup.file.filter(|_| lookup.path.is_some());
            meanings.entry(&include.name).or_default().extend(on_disk);
        }
        for (name, files) in meanings.into_iter().filter(|(_, files)| files.len() == 1) {
            if let Some(copy) = files.iter().find_map(|file| patched.get(file)) {
                let forward = || format!("#include \"{copy}\"\n").into();
                self.by_name.entry(name.into()).or_insert_with(forward);
            }
        }
    }

    fn add_users_files(&mut self, input: &Input) {
        let Input { source, tree, edits, .. } = input;
        let mut edits = edits.by_file.clone();
        let is_copied = tree.copies(|file| {
            let mut includes = tree.includes(file);
            edits.contains_key(&file)
                || includes.any(|(include, lookup)| self.would_mislead(input, include, lookup))
        });

        for (id, file) in tree.users_files().filter(|(id, _)| is_copied[*id]) {
            let is_in_place = is_in_place(input, id);
            let redirect = |include: &Include, lookup: &Lookup| {
                let is_copy = lookup.file.is_some_and(|target| is_copied[target]);
                let is_right =
                    is_in_place && !is_copy && !self.would_mislead(input, include, lookup);
                if is_right { None } else { redirect(input, include, lookup, &is_copied) }
            };
            let text = tree.copy(id, edits.remove(&id).unwrap_or_default(), redirect);
            match &file.place {
                Place::Main => {
                    self.main = text;
                    self.originals.entry(source.label()).or_insert(id);
                }
                Place::Memory(name) => self.add_copy(name.clone(), id, text),
                Place::User(path) => self.add_copy(name_of(tree, id, path), id, text),
                _ => self.add_copy(OPTIONS.into(), id, text),
            }
        }
    }

    /// Whether NVRTC would find another file than C does, or give `__has_include` another answer.
    fn would_mislead(&self, input: &Input, include: &Include, lookup: &Lookup) -> bool {
        let name = &*include.name;
        let is_taken = || {
            let mut in_memory = input.source.cpp.headers.iter();
            self.by_name.contains_key(name) || in_memory.any(|(own, _)| own == name)
        };
        match lookup.file.map(|file| &input.tree.files[file].place) {
            _ if include.is_next => true,
            Some(Place::StandIn(_)) => {
                include.usage != Use::Directive || !self.stand_ins.contains(name)
            }
            Some(Place::User(_) | Place::System(_)) => is_taken(),
            Some(_) => true,
            None => is_taken() || input.host_headers.contains(name),
        }
    }

    fn add_copy(&mut self, name: String, file: FileId, text: Vec<u8>) {
        self.originals.insert(name.clone(), file);
        self.by_name.insert(name, text);
    }
}

/// Whether the name under which NVRTC has a copy leads it to the folder of the original.
fn is_in_place(input: &Input, file: FileId) -> bool {
    let Input { source, tree, .. } = input;
    let name = match &tree.files[file].place {
        Place::Main => Path::new(".").join(source.label()),
        Place::User(path) => name_of(tree, file, path).into(),
        _ => return false,
    };
    name.parent() == tree.folder_of(file).as_deref()
}

/// How a copy names the file that C finds.
fn redirect(
    input: &Input,
    include: &Include,
    lookup: &Lookup,
    is_copied: &[bool],
) -> Option<Redirect> {
    let Some(target) = lookup.file else {
        let is_hosts = input.host_headers.contains(&include.name);
        return Some(if is_hosts { Redirect::Poison(standard::POISON) } else { Redirect::Absent });
    };
    let name = match &input.tree.files[target].place {
        Place::Memory(name) => name.clone(),
        Place::StandIn(name) => format!("{}{name}", standard::PREFIX),
        Place::User(path) if is_copied[target] => name_of(&input.tree, target, path),
        // NVRTC would look for a relative path from the includer's folder.
        Place::User(path) | Place::System(path) => {
            name_of(&input.tree, target, &std::path::absolute(path).ok()?)
        }
        Place::Options | Place::Main => return None,
    };
    Some(Redirect::To(format!("\"{name}\"")))
}

/// A file's path as an `#include` can have it. Each version of one file is spelled in its own way.
fn name_of(tree: &Tree, file: FileId, path: &Path) -> String {
    let version = tree.versions_of(file).iter().position(|&other| other == file);
    let mut name = OsString::from("./".repeat(version.unwrap_or(0)));
    name.push(path.file_name().unwrap_or_default());
    path.with_file_name(name).to_string_lossy().replace(['"', '\n', '\r'], "_")
}
