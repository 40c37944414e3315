//! The part of the prelude that depends on which names a source has.

use std::collections::{BTreeMap, BTreeSet};

use super::platform::{RENAMED_FUNCTIONS, RENAMED_PREFIX};
use super::{DEFINITIONS, PREFIX, maths};
use crate::program::cpp::Tree;
use crate::program::cpp::lexer::Line;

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

/// The names that a source uses without the header that has them.
#[derive(Default)]
pub(crate) struct Mentions {
    headers: BTreeSet<&'static str>,
    identifiers: BTreeSet<String>,
    /// Whether a macro makes identifiers by `##`.
    pastes: bool,
    /// Whether the source adds to `std` itself, as one written for NVRTC may.
    opens_std: bool,
    /// The macros of stand-ins, and whether any directive tests or defines each.
    macros: BTreeMap<&'static str, bool>,
}

/// Which of the declarations that are quick to compile a source gets.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    NamesUsed,
    AnyName,
}

impl Mentions {
    pub(super) fn add_line(&mut self, line: &Line) {
        let tokens = &line.tokens;
        let directive = line.directive();
        self.pastes |= tokens.windows(2).any(|pair| pair[0].is("#") && pair[1].is("#"));
        for (index, token) in tokens.iter().enumerate() {
            let Some(name) = token.name() else { continue };
            if !self.identifiers.contains(name) {
                self.identifiers.insert(name.into());
            }
            self.opens_std |=
                name == "std" && tokens.get(index + 1).is_some_and(|next| next.is("{"));
            if let Some((name, (_, false))) = DEFINITIONS.get_key_value(name) {
                let is_use = directive.is_none() || (directive == Some("define") && index > 2);
                *self.macros.entry(name).or_default() |= !is_use;
            }
            if line.qualifier(index) == Some(b"std") && line.qualifier(index - 2).is_none() {
                let has_name =
                    |starts: &str| starts.split(' ').any(|start| name.starts_with(start));
                let header = IMPLICIT_HEADERS.iter().find(|(_, starts)| has_name(starts));
                self.headers.extend(header.map(|(header, _)| *header));
            }
        }
    }

    /// What the prelude has for this source alone.
    pub fn prelude(mut self, tree: &Tree, scope: Scope) -> String {
        // A header that the source includes itself must come after its macros.
        for (file, _) in tree.users_files() {
            self.headers
                .retain(|header| tree.includes(file).all(|(include, _)| include.name != *header));
        }
        if scope == Scope::AnyName {
            self.headers.extend(["algorithm", "limits"]);
        }
        let has_all_names = !self.pastes && scope == Scope::NamesUsed;
        let mut text = String::from("#if __cplusplus >= 201103L\n");
        text += &maths::declarations(has_all_names.then_some(&self.identifiers));
        for header in self.headers.into_iter().filter(|_| !self.opens_std) {
            text += &format!("#include <{PREFIX}{header}>\n");
        }
        // C++03 has none of those overloads, so a renamed call is of NVRTC's own function.
        text += "#else\n";
        for name in RENAMED_FUNCTIONS {
            text += &format!("#define {RENAMED_PREFIX}{name} {name}\n");
        }
        text += "#endif\n";
        // Which of these nvcc has with no include depends on the host. No test can tell that it
        // is defined early.
        for (name, _) in self.macros.into_iter().filter(|(_, is_in_directive)| !is_in_directive) {
            text.extend([DEFINITIONS[name].0, "\n"]);
        }
        text
    }
}
