//! Turns the files that a compiler read into the inputs of its result.
//!
//! The result depends on those files, on the paths at which the search for each found nothing, and
//! on every path that a `__has_include` in one of them tried. No compiler reports the last two, so
//! they come from the [`Tree`].

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::search::{Entry, Lookup};
use super::{FileId, Tree, Use};
use crate::program::inputs::{Inputs, Method, changed};

/// How far a file's times can lag behind the clock.
const CLOCK_LAG: Duration = Duration::from_millis(10);

/// What a compiler reports of one run.
pub(crate) struct Read {
    /// The paths of the files on disk that it read, or of their copies.
    pub paths: BTreeSet<PathBuf>,
    /// The time before which none of them was read.
    pub start: SystemTime,
}

impl Read {
    /// Waits until any later change to a file gives it a time after `start`. A compiler that reads
    /// files which the tree has not read yet must start after this.
    pub fn wait_for_file_times(start: SystemTime) {
        std::thread::sleep(CLOCK_LAG.saturating_sub(start.elapsed().unwrap_or_default()));
    }
}

impl Tree {
    /// Whether the user's files include one through a macro, which the tree then lacks.
    pub fn has_computed_include(&self) -> bool {
        self.users_files().any(|(_, file)| file.directives.has_computed_include)
    }

    /// The files that these may include, and they themselves.
    pub fn reached_from(&self, roots: &[FileId]) -> BTreeSet<FileId> {
        let mut reached = BTreeSet::from_iter(roots.iter().copied());
        let mut pending = roots.to_vec();
        while let Some(file) = pending.pop() {
            let included =
                self.includes(file).filter(|(include, _)| include.usage == Use::Directive);
            let targets = included.filter_map(|(_, lookup)| lookup.file);
            pending.extend(targets.filter(|&target| reached.insert(target)));
        }
        reached
    }

    /// The inputs of a compile that may have read any file of the tree.
    pub fn possible_inputs(&self) -> Inputs {
        let mut inputs = self.inputs_of(&BTreeSet::from_iter(0..self.files.len()), |_| true);
        inputs.is_incomplete |= self.has_computed_include();
        inputs
    }

    /// The inputs of a compile that read these files. `known` is how many files the tree had when
    /// the compiler started. It also returns the user's files that no include of the tree led to.
    pub fn inputs(&mut self, read: &Read, known: usize) -> (Inputs, Vec<FileId>) {
        let is_in_memory = |&file: &FileId| self.files[file].path().is_none();
        let mut files = BTreeSet::from_iter((0..self.files.len()).filter(is_in_memory));
        for path in &read.paths {
            let real = path.canonicalize().unwrap_or_else(|_| path.clone());
            if self.files_at(&real).is_empty() {
                self.add_unforeseen(path);
            }
            files.extend(self.files_at(&real));
        }
        self.add_equal_files(&mut files);

        let was_followed = |lookup: &Lookup| lookup.file.is_some_and(|file| files.contains(&file));
        let mut inputs = self.inputs_of(&files, was_followed);
        let computing = self.folders_that_compute(&files);
        if !computing.is_empty() {
            for path in &read.paths {
                self.add_any_search(&mut inputs, path, &computing);
            }
        }
        let lookups = files.iter().flat_map(|&file| self.includes(file));
        let foreseen = BTreeSet::from_iter(lookups.filter_map(|(_, lookup)| lookup.file));
        let mut unforeseen = Vec::new();
        for &file in &files {
            let Some(path) = self.files[file].path() else { continue };
            if !foreseen.contains(&file) {
                self.add_any_search(&mut inputs, path, &computing);
                unforeseen.extend(self.files[file].is_users().then_some(file));
            }
            // The compiler may have read an earlier text than the tree did.
            inputs.is_incomplete |= file >= known && has_changed_since(path, read.start);
        }
        (inputs, unforeseen)
    }

    /// Adds the files that gcc skips for `#pragma once` because they equal one that it has read.
    fn add_equal_files(&self, files: &mut BTreeSet<FileId>) {
        let contents = |file: FileId| {
            let identity = self.files[file].identity.as_ref();
            identity
                .filter(|_| self.files[file].directives.has_pragma_once)
                .map(|(.., digest)| digest)
        };
        let read = BTreeSet::from_iter(files.iter().filter_map(|&file| contents(file)));
        let is_equal = |file: &FileId| contents(*file).is_some_and(|digest| read.contains(digest));
        files.extend((0..self.files.len()).filter(is_equal));
    }

    fn inputs_of(
        &self,
        files: &BTreeSet<FileId>,
        was_followed: impl Fn(&Lookup) -> bool,
    ) -> Inputs {
        let mut inputs = Inputs::default();
        let mut added = BTreeSet::new();
        for &id in files {
            let file = &self.files[id];
            if let Some(path) = file.path() {
                self.add_file(&mut inputs, id, path);
            }
            inputs.is_incomplete |= file.directives.has_unknown_input && !file.is_installed();

            for ((include, lookup), &index) in self.includes(id).zip(&file.lookups) {
                let is_test = include.usage != Use::Directive;
                if !(is_test || was_followed(lookup)) || !added.insert((index, is_test)) {
                    continue;
                }
                // Another file of the same name would leave a test true.
                let is_true_test = is_test && lookup.file.is_some();
                for path in lookup.absent.iter().filter(|_| !is_true_test) {
                    inputs.add_as(Method::Presence, path, vec![false.into()]);
                }
                let Some((target, path)) = lookup.file.zip(lookup.path.as_ref()) else { continue };
                if is_test {
                    inputs.add_as(Method::Presence, path, vec![true.into()]);
                } else {
                    self.add_file(&mut inputs, target, path);
                }
            }
        }
        inputs
    }

    /// Adds a file under one of the paths that lead to it.
    fn add_file(&self, inputs: &mut Inputs, file: FileId, path: &Path) {
        if let Some((_, method, fingerprint)) = &self.files[file].identity {
            inputs.add_as(*method, path, fingerprint.clone());
        }
    }

    /// The folders of the files, apart from installed ones, that include through a macro.
    fn folders_that_compute(&self, files: &BTreeSet<FileId>) -> Vec<PathBuf> {
        let computes = |&id: &FileId| {
            self.files[id].directives.has_computed_include && !self.files[id].is_installed()
        };
        files.iter().copied().filter(computes).filter_map(|file| self.folder_of(file)).collect()
    }

    /// Adds the search for a file whose name in the include is unknown. That is each name which
    /// leads to it from a folder that is searched, in each folder up to that one.
    fn add_any_search(&self, inputs: &mut Inputs, path: &Path, beside: &[PathBuf]) {
        let searched = self.search_path.iter().filter_map(|entry| match entry {
            Entry::Dir(dir) => Some(dir),
            Entry::Memory(_) | Entry::StandIns(_) => None,
        });
        let dirs = Vec::from_iter(beside.iter().chain(searched));
        let absolute = |path: &Path| std::path::absolute(path).unwrap_or_else(|_| path.into());
        let path = absolute(path);
        for (index, dir) in dirs.iter().enumerate() {
            let Ok(name) = path.strip_prefix(absolute(dir)) else { continue };
            for other in dirs[..index].iter().copied().chain(beside) {
                inputs.add(Method::Presence, other.join(name));
            }
            // In another working directory, the same folder's name leads to another file.
            if dir.is_relative() {
                inputs.add(Method::Contents, dir.join(name));
            }
        }
    }
}

fn has_changed_since(path: &Path, time: SystemTime) -> bool {
    let last = fs::metadata(path).ok().and_then(|metadata| changed(&metadata));
    last.is_none_or(|last| last > time)
}
