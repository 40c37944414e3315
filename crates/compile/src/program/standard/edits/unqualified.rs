//! Qualifies the names in `std` that we declare in place of libcu++'s.
//!
//! Ours hide libcu++'s in a qualified lookup. After `using namespace std`, a plain name finds both.

use std::collections::{BTreeMap, BTreeSet};

use super::Position;
use crate::program::cpp::FileId;
use crate::program::cpp::lexer::Edit;

/// Those names, by their namespace.
const NAMES: [(&str, &str); 2] = [
    (
        STD,
        "aligned_storage aligned_storage_t atomic bitset chrono complex numeric_limits \
         reverse_iterator tuple",
    ),
    (CHRONO, "microseconds milliseconds nanoseconds seconds"),
];
const STD: &str = "std";
const CHRONO: &str = "std::chrono";

#[derive(Default)]
pub(super) struct Unqualified {
    /// The namespaces of [`NAMES`] that a `using namespace` names.
    used: BTreeSet<&'static str>,
    /// The edits for each namespace and name.
    edits: BTreeMap<(&'static str, String), Vec<(FileId, Edit)>>,
    /// The names that the source may declare itself.
    declared: BTreeSet<String>,
}

impl Unqualified {
    pub fn add(&mut self, at: &Position) {
        let Some(name) = at.token().name() else { return };
        let is_used = at.has(-2, "using") && at.has(-1, "namespace");
        if is_used && name == STD && at.has(1, ";") {
            self.used.insert(STD);
        }
        let is_chrono = name == "chrono" && self.used.contains(STD);
        if is_used && (is_chrono || name == STD && at.has(2, "chrono")) {
            self.used.insert(CHRONO);
        }

        let Some((namespace, _)) = NAMES.iter().find(|(_, names)| at.has(0, names)) else { return };
        let is_template = at.has(1, "<") && !at.has(-1, "class struct");
        let follows_keyword = at.has(-1, "const constexpr static typedef typename volatile");
        let is_qualified = at.has(-1, ":: .");
        if at.follows_type() && !(is_template || follows_keyword || is_used) {
            self.declared.insert(name.into());
        } else if !is_qualified && (is_template || *namespace == CHRONO || name == "chrono") {
            let edits = self.edits.entry((namespace, name.into())).or_default();
            edits.push(at.replace(format!("{namespace}::{name}")));
        }
    }

    pub fn finish(self) -> impl Iterator<Item = (FileId, Edit)> {
        let Self { used, edits, declared } = self;
        let applies = move |(namespace, name): &(&str, String)| {
            used.contains(namespace) && !declared.contains(name)
        };
        edits.into_iter().filter(move |(key, _)| applies(key)).flat_map(|(_, edits)| edits)
    }
}
