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

#[derive(Default)]
pub(super) struct HostOnly {
    /// The macros that options define.
    given: BTreeSet<String>,
    /// The macros that the user's files define.
    defined: BTreeSet<String>,
    /// The uses of the values of the host's macros, which stay if the source defines the macro.
    values: Vec<(String, (FileId, Edit))>,
}

impl HostOnly {
    pub fn new(source: &Source) -> Self {
        Self { given: source.macro_names().map(String::from).collect(), ..Self::default() }
    }

    pub fn add(&mut self, at: &Position, edits: &mut Edits) {
        let token = at.token();
        if token.kind == Kind::Literal {
            // NVRTC takes each byte of UTF-8 for a character, when it converts a literal.
            let is_misread = matches!(token.text[0], b'L' | b'u' | b'U') && !token.text.is_ascii();
            if is_misread || (at.has(-2, "_Pragma") && token.text.starts_with(b"\"pop_macro")) {
                poison(at, at.index, edits);
            }
        }
        let Some(name) = token.name() else { return };
        if platform::renamed(name) != name {
            return self.rename(at, name, edits);
        }
        match at.line.directive() {
            // NVRTC ignores a pragma that it does not know, but not a directive.
            Some("pragma") if name == "pop_macro" => poison(at, 1, edits),
            None | Some("pragma" | "undef") => {}
            _ if !platform::is_host_macro(name) || self.given.contains(name) => {}
            _ if at.is_defined_here() => _ = self.defined.insert(name.into()),
            _ if is_tested(at) => poison(at, at.index, edits),
            _ => self.values.push((name.into(), at.replace(POISONED_VALUE.into()))),
        }
    }

    pub fn finish(self, edits: &mut Edits) {
        for (name, edit) in self.values {
            if !self.defined.contains(&name) {
                edits.poisoned.insert(name);
                edits.require(edit);
            }
        }
    }

    fn rename(&self, at: &Position, name: &str, edits: &mut Edits) {
        let is_hosts = platform::has_host_value(name) && !self.given.contains(name);
        if is_hosts && name == "__GNUC__" && is_compared_with_old_version(at) {
            return edits.require(at.replace(OLDEST_GCC.to_string()));
        }
        if is_hosts && !is_tested(at) {
            edits.poisoned.insert(name.into());
        }
        edits.require(at.replace(platform::renamed(name).into()));
    }
}

/// Poisons the token at `at`, by making the one at `index` of its line an error.
fn poison(at: &Position, index: usize, edits: &mut Edits) {
    edits.poisoned.insert(String::from_utf8_lossy(at.token().text).into());
    let target = &at.line.tokens[index];
    let start = at.text.original(target.start..target.end()).start;
    edits.require((at.file, Edit { range: start..start, text: POISON.into() }));
}

/// Whether a directive asks only if this macro is defined.
fn is_tested(at: &Position) -> bool {
    at.has(-1, "defined ifdef ifndef") || (at.has(-1, "(") && at.has(-2, "defined"))
}

/// Whether this is the whole left side of a comparison such as `>= 4` in a condition.
fn is_compared_with_old_version(at: &Position) -> bool {
    let length = if at.has(2, "=") { 2 } else { 1 };
    let end = at.index + length as usize + 1;
    let Some(version) = at.line.tokens.get(end) else { return false };
    let is_old =
        String::from_utf8_lossy(version.text).parse().is_ok_and(|major: u32| major < OLDEST_GCC);
    let ends = end + 1 == at.line.tokens.len() || at.has(length + 2, ") & |");
    let is_comparison = at.has(-1, "if elif ( & |") && at.has(1, "< > = !");
    at.line.directive().is_some() && is_comparison && is_old && ends
}
