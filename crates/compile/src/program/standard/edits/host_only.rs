//! Poisons what only nvcc can evaluate, so that NVRTC fails there unless an `#if` skips it, and
//! renames the macros that the toolkit's headers must not see.

use std::collections::BTreeSet;

use super::{Edits, Position};
use crate::program::Source;
use crate::program::cpp::FileId;
use crate::program::cpp::lexer::{Edit, Kind};
use crate::program::standard::platform::{self, POISON, POISONED_VALUE};

/// The first gcc with C++17. A comparison with an earlier version is the same on every host.
const OLDEST_GCC: u32 = 7;

pub(super) struct HostOnly {
    /// The macros that options define.
    given: BTreeSet<String>,
    /// The macros that the user's files define.
    defined: BTreeSet<String>,
    /// The uses of the values of the host's macros, which stay if the source defines the macro.
    values: Vec<(String, (FileId, Edit))>,
    edits: Vec<(FileId, Edit)>,
    poisoned: BTreeSet<String>,
}

impl HostOnly {
    pub fn new(source: &Source) -> Self {
        Self {
            given: source.macro_names().map(String::from).collect(),
            defined: BTreeSet::new(),
            values: Vec::new(),
            edits: Vec::new(),
            poisoned: BTreeSet::new(),
        }
    }

    pub fn add(&mut self, at: &Position) {
        let token = at.token();
        if token.kind == Kind::Literal {
            // NVRTC takes each byte of UTF-8 for a character, when it converts a literal.
            let is_misread = matches!(token.text[0], b'L' | b'u' | b'U') && !token.text.is_ascii();
            if is_misread || (at.has(-2, "_Pragma") && token.text.starts_with(b"\"pop_macro")) {
                self.poison(at, at.index);
            }
        }
        let Some(name) = token.name() else { return };
        if platform::renamed(name) != name {
            return self.rename(at, name);
        }
        match at.line.directive() {
            // NVRTC ignores a pragma that it does not know, but not a directive.
            Some("pragma") if name == "pop_macro" => self.poison(at, 1),
            None | Some("pragma" | "undef") => {}
            _ if !platform::is_host_macro(name) || self.given.contains(name) => {}
            _ if at.is_defined_here() => _ = self.defined.insert(name.into()),
            _ if is_tested(at) => self.poison(at, at.index),
            _ => self.values.push((name.into(), at.replace(POISONED_VALUE.into()))),
        }
    }

    pub fn finish(mut self, edits: &mut Edits) {
        for (name, edit) in self.values {
            if !self.defined.contains(&name) {
                self.poisoned.insert(name);
                self.edits.push(edit);
            }
        }
        edits.poisoned = self.poisoned;
        for (file, edit) in self.edits {
            edits.require(file, edit);
        }
    }

    fn rename(&mut self, at: &Position, name: &str) {
        let is_hosts = platform::has_host_value(name) && !self.given.contains(name);
        if is_hosts && name == "__GNUC__" && is_compared_with_old_version(at) {
            return self.edits.push(at.replace(OLDEST_GCC.to_string()));
        }
        if is_hosts && !is_tested(at) {
            self.poisoned.insert(name.into());
        }
        self.edits.push(at.replace(platform::renamed(name).into()));
    }

    /// Poisons the token at `at`, by making the one at `index` of its line an error.
    fn poison(&mut self, at: &Position, index: usize) {
        self.poisoned.insert(String::from_utf8_lossy(at.token().text).into());
        let target = &at.line.tokens[index];
        let start = at.text.original(target.start..target.end()).start;
        self.edits.push((at.file, Edit { range: start..start, text: POISON.into() }));
    }
}

/// Whether a directive asks only if this macro is defined.
fn is_tested(at: &Position) -> bool {
    at.has(-1, "defined ifdef ifndef") || (at.has(-1, "(") && at.has(-2, "defined"))
}

/// Whether this is the whole left side of a comparison such as `>= 4` in a condition.
fn is_compared_with_old_version(at: &Position) -> bool {
    let length = if at.has(2, "=") { 2 } else { 1 };
    let end = at.index + length as usize + 1;
    let version = at.line.tokens.get(end).and_then(|it| std::str::from_utf8(it.text).ok());
    let is_old = version.and_then(|text| text.parse().ok()).is_some_and(|it: u32| it < OLDEST_GCC);
    let ends = end + 1 == at.line.tokens.len() || at.has(length + 2, ") & |");
    at.line.directive().is_some()
        && at.has(-1, "if elif ( & |")
        && at.has(1, "< > = !")
        && is_old
        && ends
}
