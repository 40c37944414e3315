//! Reads the user's files for the names that the prelude alone cannot give their meaning.
//!
//! What only nvcc can evaluate is poisoned, so that NVRTC fails there unless an `#if` skips it.
//! What would disturb the toolkit's headers, or be outranked by NVRTC's own overloads, is renamed.

use std::collections::{BTreeMap, BTreeSet};

use super::platform::{self, POISON, RENAMED_PREFIX};
use crate::compile::Source;
use crate::compile::cpp::lexer::{Edit, Kind, Line, Text, Token};
use crate::compile::cpp::{FileId, PreprocessorOption, Tree};

/// The functions for which NVRTC has an overload with another result than the host's.
const RENAMED_FUNCTIONS: [&str; 5] = ["isfinite", "isinf", "isnan", "pow", "signbit"];

/// How the user's files of one source are changed for NVRTC.
#[derive(Default)]
pub(in crate::compile) struct Edits {
    /// The edits without which a file has another meaning.
    required: BTreeMap<FileId, Vec<Edit>>,
    /// For each function, the edits that rename it.
    calls: BTreeMap<String, Vec<(FileId, Edit)>>,
    /// The functions that are used in some way that renaming would break.
    kept_functions: BTreeSet<String>,
    /// The macros that options define.
    given: BTreeSet<String>,
    /// What has been poisoned, as the user wrote it.
    pub poisoned: BTreeSet<String>,
}

impl Edits {
    pub fn of(source: &Source, tree: &Tree) -> Self {
        let raw = source.raw_values(PreprocessorOption::Define);
        let raw_names = raw.filter_map(|define| define.split(['=', '(']).next());
        let names = source.cpp.defines.iter().map(|(name, _)| &**name).chain(raw_names);
        let mut edits = Self { given: names.map(String::from).collect(), ..Self::default() };
        for (id, file) in tree.users_files() {
            let text = Text::new(&file.text);
            for line in text.lines() {
                edits.add_line(id, &text, &line);
            }
        }
        edits
    }

    /// A raw `-D` option's value, for NVRTC.
    pub fn rename_define(define: &str) -> String {
        let (name, rest) = define.split_at(define.find('=').unwrap_or(define.len()));
        platform::renamed(name).into_owned() + rest
    }

    /// Whether a file has another meaning if it is not edited.
    pub fn are_required_in(&self, file: FileId) -> bool {
        self.required.contains_key(&file)
    }

    /// All the edits, by file.
    pub fn by_file(&self) -> BTreeMap<FileId, Vec<Edit>> {
        let mut all = self.required.clone();
        let renamed = self.calls.iter().filter(|(name, _)| !self.kept_functions.contains(*name));
        for (file, edit) in renamed.flat_map(|(_, calls)| calls) {
            all.entry(*file).or_default().push(edit.clone());
        }
        all
    }

    fn add_line(&mut self, file: FileId, text: &Text, line: &Line) {
        let directive = line.directive();
        let first = match directive {
            None => 0,
            Some("include" | "include_next" | "error" | "warning") => return,
            Some(_) => 2,
        };
        for (index, token) in line.tokens.iter().enumerate().skip(first) {
            let is_macro_name = index == 2 && matches!(directive, Some("define" | "undef"));
            if self.needs_nvcc(token, directive.filter(|_| !is_macro_name)) {
                self.poisoned.insert(String::from_utf8_lossy(token.text).into());
                // NVRTC ignores a pragma that it does not know, but not a directive.
                let target = if directive == Some("pragma") { &line.tokens[1] } else { token };
                let start = text.original(target.start..target.end()).start;
                let edit = Edit { range: start..start, text: POISON.into() };
                self.required.entry(file).or_default().push(edit);
                continue;
            }
            let Some(name) = token.name() else { continue };
            if RENAMED_FUNCTIONS.contains(&name) {
                self.add_function(file, text, line, index);
            } else if platform::renamed(name) != name {
                let edit = text.replace(token, platform::renamed(name).into());
                self.required.entry(file).or_default().push(edit);
                if platform::has_host_value(name) && !self.given.contains(name) {
                    self.poisoned.insert(name.into());
                }
            }
        }
    }

    /// Whether NVRTC would take a token in another way than nvcc, and give no error.
    fn needs_nvcc(&self, token: &Token, directive: Option<&str>) -> bool {
        match (token.name(), directive) {
            (Some(name), Some("pragma")) => name == "pop_macro",
            (Some(name), Some(_)) => platform::is_host_macro(name) && !self.given.contains(name),
            (Some(_), None) => false,
            // NVRTC takes each byte of UTF-8 for a character, when it converts a literal.
            (None, _) => {
                let is_converted = matches!(token.text[0], b'L' | b'u' | b'U');
                token.kind == Kind::Literal && is_converted && !token.text.is_ascii()
            }
        }
    }

    /// Renames a call, or an overload of the user's along with the calls of it.
    fn add_function(&mut self, file: FileId, text: &Text, line: &Line, index: usize) {
        let tokens = &line.tokens;
        let name = String::from_utf8_lossy(tokens[index].text).into_owned();
        if matches!(line.qualifier(index), Some(b"std" | b"thrust")) {
            return;
        }
        let is_call = tokens.get(index + 1).is_some_and(|next| next.is("("));
        // A kernel must keep its symbol.
        let is_kernel = tokens[..index].last().is_some_and(|previous| previous.is("void"));
        // A test must follow the renaming of a macro that has the function's name.
        let is_tested = line.directive().is_some_and(|directive| directive != "define");
        if (is_call || is_tested) && !is_kernel && !self.given.contains(&name) {
            let edit = text.replace(&tokens[index], format!("{RENAMED_PREFIX}{name}"));
            self.calls.entry(name).or_default().push((file, edit));
        } else {
            self.kept_functions.insert(name);
        }
    }
}

/// Gives what was renamed its own name again, in a compiler's log.
pub(in crate::compile) fn restore_names(log: &str) -> String {
    log.replace(RENAMED_PREFIX, "")
}
