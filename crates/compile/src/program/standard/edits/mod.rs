//! Changes the user's files where the prelude alone cannot give a name its meaning.
//!
//! Each rule sees every token of those files, and then gives its edits. An edit keeps the numbers
//! of the lines.

mod host_only;
mod overloads;
mod unqualified;

use std::collections::{BTreeMap, BTreeSet};

use self::host_only::HostOnly;
use self::overloads::Overloads;
use self::unqualified::Unqualified;
use super::implicit::Mentions;
use crate::program::Source;
use crate::program::cpp::lexer::{Edit, Kind, Line, Text, Token};
use crate::program::cpp::{FileId, PreprocessorOption, Tree};

/// How the user's files of one source are changed for NVRTC.
#[derive(Default)]
pub(crate) struct Edits {
    pub by_file: BTreeMap<FileId, Vec<Edit>>,
    /// The files that would have another meaning without their edits, and give no error.
    pub required_in: BTreeSet<FileId>,
    /// What has been made an error because only nvcc knows its meaning, as the user wrote it.
    pub poisoned: BTreeSet<String>,
}

/// Reads the tokens of the user's files once, for their edits and for the names that they use.
pub(crate) fn scan(source: &Source, tree: &Tree) -> (Edits, Mentions) {
    let mut host_only = HostOnly::new(source);
    let mut overloads = Overloads::new(source);
    let mut unqualified = Unqualified::default();
    let mut edits = Edits::default();
    let mut mentions = Mentions::default();
    for (file, contents) in tree.users_files() {
        let text = Text::new(&contents.text);
        // gcc continues a line whose backslash is followed by blanks, and NVRTC does not.
        for range in &text.blanks {
            edits.require((file, Edit { range: range.clone(), text: String::new() }));
        }
        for line in text.lines() {
            mentions.add_line(&line);
            let first = match line.directive() {
                None => 0,
                Some("include" | "include_next" | "error" | "warning") => continue,
                Some(_) => 2,
            };
            for index in first..line.tokens.len() {
                let at = Position { file, text: &text, line: &line, index };
                host_only.add(&at, &mut edits);
                overloads.add(&at);
                unqualified.add(&at);
            }
        }
    }
    for define in source.raw_values(PreprocessorOption::Define) {
        for line in Text::new(define.as_bytes()).lines() {
            mentions.add_line(&line);
        }
    }
    host_only.finish(&mut edits);
    for (file, edit) in overloads.finish().chain(unqualified.finish()) {
        edits.by_file.entry(file).or_default().push(edit);
    }
    (edits, mentions)
}

impl Edits {
    fn require(&mut self, (file, edit): (FileId, Edit)) {
        self.required_in.insert(file);
        self.by_file.entry(file).or_default().push(edit);
    }
}

/// One token of a user's file.
struct Position<'a> {
    file: FileId,
    text: &'a Text<'a>,
    line: &'a Line<'a>,
    index: usize,
}

impl Position<'_> {
    fn token(&self) -> &Token<'_> {
        &self.line.tokens[self.index]
    }

    /// Whether the token at a distance on this line is one of some words, which spaces separate.
    fn has(&self, distance: isize, words: &str) -> bool {
        let token = self.index.checked_add_signed(distance).and_then(|at| self.line.tokens.get(at));
        token.is_some_and(|token| token.is_any(words))
    }

    /// Whether this is the name that a `#define` defines.
    fn is_defined_here(&self) -> bool {
        self.index == 2 && self.line.directive() == Some("define")
    }

    /// Whether the token follows a word that could be the type in a declaration of it.
    fn follows_type(&self) -> bool {
        let starts_body = self.index == 3 && self.line.directive() == Some("define");
        let previous = self.line.tokens[..self.index].last();
        previous.is_some_and(|previous| previous.kind == Kind::Identifier)
            && !starts_body
            && !self.has(-1, "case defined elif else if ifdef ifndef new return undef")
    }

    fn replace(&self, text: String) -> (FileId, Edit) {
        (self.file, self.text.replace(self.token(), text))
    }
}
