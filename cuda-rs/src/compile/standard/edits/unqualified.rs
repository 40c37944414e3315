//! Qualifies the names in `std` that we declare in place of libcu++'s.
//!
//! Ours hide libcu++'s in a qualified lookup. After `using namespace std`, a plain name finds both.

use std::collections::{BTreeMap, BTreeSet};

use super::Position;
use crate::compile::cpp::FileId;
use crate::compile::cpp::lexer::Edit;

/// Those names, by their namespace.
const NAMES: [(&str, &str); 2] = [
    (
        "std",
        "aligned_storage aligned_storage_t atomic bitset chrono complex numeric_limits reverse_iterator tuple",
    ),
    ("std::chrono", "microseconds milliseconds nanoseconds seconds"),
];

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
        if name == "using" && at.has(1, "namespace") {
            let is_std = at.has(2, "std");
            self.used.extend((is_std && at.has(3, ";")).then_some(NAMES[0].0));
            let is_chrono = at.has(2, "chrono") || (is_std && at.has(4, "chrono"));
            self.used.extend(is_chrono.then_some(NAMES[1].0));
        }
        if self.used.is_empty() && !at.follows_type() {
            return;
        }
        let Some((namespace, _)) = NAMES.iter().find(|(_, names)| at.has(0, names)) else { return };
        let is_in_type = at.has(-1, "const constexpr namespace static typedef typename volatile")
            || at.has(1, "<") && !at.has(-1, "class struct");
        if at.follows_type() && !is_in_type {
            self.declared.insert(name.into());
        } else if !at.has(-1, ":: .")
            && (at.has(1, "< ::") || *namespace != "std" || name == "chrono")
        {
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
