//! Renames the calls of functions for which NVRTC has an overload with another result than the
//! host's. No overload of ours could outrank it.
//!
//! The source's own overloads are renamed along with the calls. Where that is not safe, nothing is
//! renamed, and `math.h` makes a call of `pow` that would differ ambiguous.

use super::Position;
use crate::program::Source;
use crate::program::cpp::FileId;
use crate::program::cpp::lexer::Edit;
use crate::program::standard::platform::{RENAMED_FUNCTIONS as FUNCTIONS, RENAMED_PREFIX};

/// The words that end the type of a variable which cannot be called.
const NUMBER_TYPES: &str = "bool char double float int long short signed unsigned";

/// How a source uses one name.
#[derive(Default)]
struct Uses {
    /// The unqualified calls, those of members, and the declarations.
    calls: Vec<(FileId, Edit)>,
    /// The calls of other namespaces' functions, which may be the source's own.
    qualified_calls: Vec<(FileId, Edit)>,
    /// Whether the source may declare something of this name that can be called.
    is_declared: bool,
    /// Whether the name also stands without a call, where it cannot be renamed.
    is_named: bool,
    /// Whether a kernel or an option has the name.
    must_stay: bool,
}

pub(super) struct Overloads {
    uses: [Uses; FUNCTIONS.len()],
    /// Whether this is in a declaration that has had `void` or `__global__`, before its parameters.
    may_be_kernel: bool,
    /// How many parentheses are open.
    depth: usize,
}

impl Overloads {
    pub fn new(source: &Source) -> Self {
        let is_given = |name| source.macro_names().any(|given| given == name);
        let uses = FUNCTIONS.map(|name| Uses { must_stay: is_given(name), ..Uses::default() });
        Self { uses, may_be_kernel: false, depth: 0 }
    }

    pub fn add(&mut self, at: &Position) {
        match at.token().text {
            b"(" => self.depth += 1,
            b")" => self.depth = self.depth.saturating_sub(1),
            b"void" | b"__global__" if self.depth == 0 => self.may_be_kernel = true,
            b"{" | b"}" | b";" => {
                self.may_be_kernel = false;
                self.depth = 0;
            }
            _ => {}
        }
        let Some(index) = FUNCTIONS.iter().position(|name| at.token().is(name)) else { return };
        let qualifier = at.line.qualifier(at.index);
        if matches!(qualifier, Some(b"std" | b"thrust")) {
            return;
        }
        let uses = &mut self.uses[index];
        // A test must follow the renaming of a macro that has the function's name.
        let is_tested = at.line.directive().is_some_and(|directive| directive != "define");
        if !at.has(1, "(") && !is_tested {
            uses.is_named = true;
            let is_object = at.follows_type() && !at.has(-1, NUMBER_TYPES);
            let is_pointer = at.has(-1, "* & >") && at.has(1, "= , ) ;");
            let is_template = at.has(1, "<");
            uses.is_declared |= is_object || is_pointer || is_template;
            return;
        }
        uses.must_stay |= self.may_be_kernel && self.depth == 0;
        // Only a class of the source's own has such a member. Its declaration can follow `>`.
        let is_member = at.has(-1, ".") || (at.has(-1, ">") && at.has(-2, "-"));
        uses.is_declared |= is_member || at.follows_type() || at.has(-1, ">");
        let edit = at.replace(format!("{RENAMED_PREFIX}{}", FUNCTIONS[index]));
        if qualifier.is_some() {
            uses.qualified_calls.push(edit);
        } else {
            uses.calls.push(edit);
        }
    }

    pub fn finish(self) -> impl Iterator<Item = (FileId, Edit)> {
        let is_safe = |uses: &Uses| !(uses.must_stay || (uses.is_declared && uses.is_named));
        self.uses.into_iter().filter(is_safe).flat_map(|mut uses| {
            if uses.is_declared {
                uses.calls.append(&mut uses.qualified_calls);
            }
            uses.calls
        })
    }
}
