//! Decides which of the user's files a compiler must be given a copy of, and writes the copies.
//!
//! A file is left on disk wherever the compiler reads it rightly there. So it stays one file to
//! `#pragma once`, even if it is also included through a macro.

use super::lexer::{Edit, apply};
use super::search::Lookup;
use super::{FileId, Include, Place, Tree, Use};

/// What to write in place of an include.
pub(crate) enum Redirect {
    /// Another name, with its quotes or angle brackets. A test becomes true.
    To(String),
    /// A test becomes false.
    Absent,
    /// A test becomes this text, which is an error.
    Poison(&'static str),
}

impl Tree {
    /// Whether each file is copied: those in memory, those for which `needs_copy` holds, and those
    /// that include a copy of a file on disk.
    pub fn copies(&self, needs_copy: impl Fn(FileId) -> bool) -> Vec<bool> {
        let mut is_copied = vec![false; self.files.len()];
        let mut includers = vec![Vec::new(); self.files.len()];
        let mut pending = Vec::new();
        for (id, file) in self.users_files() {
            for target in self.includes(id).filter_map(|(_, lookup)| lookup.file) {
                includers[target].push(id);
            }
            if file.path().is_none() || file.is_decoded || needs_copy(id) {
                pending.push(id);
            }
        }
        while let Some(file) = pending.pop() {
            let is_new = !std::mem::replace(&mut is_copied[file], true);
            if is_new && matches!(self.files[file].place, Place::User(_)) {
                pending.extend(&includers[file]);
            }
        }
        is_copied
    }

    /// A file's text with these edits, and with the includes that `redirect` changes.
    pub fn copy(
        &self,
        file: FileId,
        mut edits: Vec<Edit>,
        redirect: impl Fn(&Include, &Lookup) -> Option<Redirect>,
    ) -> Vec<u8> {
        for (include, lookup) in self.includes(file) {
            let text = match (redirect(include, lookup), include.usage) {
                (Some(Redirect::To(name)), Use::Directive) => format!("include {name}"),
                (Some(Redirect::To(_)), Use::Test) => "1".into(),
                (Some(Redirect::Absent), Use::Test) => "0".into(),
                (Some(Redirect::Poison(text)), Use::Test | Use::WrappedTest) => text.into(),
                _ => continue,
            };
            edits.push(Edit { range: include.range.clone(), text });
        }
        let text = apply(&self.files[file].text, edits);
        match self.versions_of(file) {
            // To the compiler the versions are different files, so they share an include guard.
            [first, _, ..] if self.files[file].directives.has_pragma_once => {
                let guard = format!("__CUDA_RS_ONCE_{first}");
                let opening = format!("#ifndef {guard}\n#define {guard}\n#line 1\n");
                [opening.as_bytes(), &text, b"\n\n#endif\n"].concat()
            }
            _ => text,
        }
    }

    /// The files that are one file on disk with this one, but whose includes may mean others.
    pub fn versions_of(&self, file: FileId) -> &[FileId] {
        self.files[file].identity.as_ref().map_or(&[], |(real, ..)| self.files_at(real))
    }
}
