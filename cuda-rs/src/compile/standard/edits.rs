//! Reads the user's files for the names that the prelude alone cannot give their meaning.
//!
//! What only nvcc can evaluate is poisoned, so that NVRTC fails there unless an `#if` skips it.
//! What would disturb the toolkit's headers, or be outranked by NVRTC's own overloads, is renamed.

use std::collections::{BTreeMap, BTreeSet};

use super::platform::{self, POISON, RENAMED_PREFIX};
use super::{DEFINITIONS, PREFIX};
use crate::compile::Source;
use crate::compile::cpp::lexer::{Edit, Kind, Line, Text, Token};
use crate::compile::cpp::{FileId, PreprocessorOption, Tree};

/// The functions for which NVRTC has an overload with another result than the host's.
const RENAMED_FUNCTIONS: [&str; 5] = ["isfinite", "isinf", "isnan", "pow", "signbit"];

/// The headers that nvcc's own bring into every file, with how their names in `std` begin. They
/// take too long to compile for a source that names none of them.
const IMPLICIT_HEADERS: [(&str, &str); 4] = [
    ("algorithm", "max min"),
    ("limits", "numeric_limits"),
    (
        "type_traits",
        "add_ align bool_constant byte common_type conditional conjunction decay disjunction \
         enable_if extent false_type has_ integral_constant invoke_result is_ make_signed \
         make_unsigned negation rank remove_ result_of to_integer true_type underlying_type void_t",
    ),
    (
        "utility",
        "as_const declval exchange index_sequence integer_sequence make_index_sequence \
         make_integer_sequence make_pair pair swap",
    ),
];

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
    /// What the prelude needs for this source alone.
    pub prelude: String,
}

/// The names that a source uses without the header that has them.
#[derive(Default)]
struct Mentions {
    headers: BTreeSet<&'static str>,
    /// Whether the source adds to `std` itself, as one written for NVRTC may.
    opens_std: bool,
    /// The macros of stand-ins, and whether any directive tests or defines each.
    macros: BTreeMap<&'static str, bool>,
}

impl Edits {
    pub fn of(source: &Source, tree: &Tree) -> Self {
        let raw = source.raw_values(PreprocessorOption::Define);
        let raw_names = raw.filter_map(|define| define.split(['=', '(']).next());
        let names = source.cpp.defines.iter().map(|(name, _)| &**name).chain(raw_names);
        let mut edits = Self { given: names.map(String::from).collect(), ..Self::default() };
        let mut mentions = Mentions::default();
        for (id, file) in tree.users_files() {
            let text = Text::new(&file.text);
            for line in text.lines() {
                edits.add_line(id, &text, &line);
                mentions.add_line(&line);
            }
        }
        edits.prelude = mentions.prelude(tree);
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
        if matches!(qualifier(tokens, index), Some(b"std" | b"thrust")) {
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

impl Mentions {
    fn add_line(&mut self, line: &Line) {
        let tokens = &line.tokens;
        let directive = line.directive();
        for (index, token) in tokens.iter().enumerate() {
            let Some(name) = token.name() else { continue };
            self.opens_std |= name == "std" && tokens.get(index + 1).is_some_and(|it| it.is("{"));
            if let Some((name, (_, false))) = DEFINITIONS.get_key_value(name) {
                let is_use = directive.is_none() || (directive == Some("define") && index > 2);
                *self.macros.entry(name).or_default() |= !is_use;
            }
            if qualifier(tokens, index) == Some(b"std") && qualifier(tokens, index - 2).is_none() {
                let has_name = |starts: &str| starts.split(' ').any(|it| name.starts_with(it));
                let header = IMPLICIT_HEADERS.iter().find(|(_, starts)| has_name(starts));
                self.headers.extend(header.map(|(header, _)| *header));
            }
        }
    }

    fn prelude(mut self, tree: &Tree) -> String {
        // A header that the source includes itself must come after its macros.
        for (file, _) in tree.users_files() {
            self.headers.retain(|header| tree.includes(file).all(|it| it.0.name != *header));
        }
        let mut text = String::new();
        for header in self.headers.into_iter().filter(|_| !self.opens_std) {
            text += &format!("#include <{PREFIX}{header}>\n");
        }
        // Which of these nvcc has with no include depends on the host. No test can tell that it
        // is defined early.
        for (name, _) in self.macros.into_iter().filter(|(_, is_in_directive)| !is_in_directive) {
            text.extend([DEFINITIONS[name].0, "\n"]);
        }
        text
    }
}

/// The name before the `::` that precedes a token.
fn qualifier<'a>(tokens: &[Token<'a>], index: usize) -> Option<&'a [u8]> {
    let [.., name, colons] = &tokens[..index] else { return None };
    let is_keyword = || name.is("typename") || name.is("return") || name.is("using");
    (colons.is("::") && name.kind == Kind::Identifier && !is_keyword()).then_some(name.text)
}

/// Gives what was renamed its own name again, in a compiler's log.
pub(in crate::compile) fn restore_names(log: &str) -> String {
    log.replace(RENAMED_PREFIX, "")
}
