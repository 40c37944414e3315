//! Makes the toolkit's headers use our integer types and limits.
//!
//! Under NVRTC a few of them define those names themselves, and not as the host does: `int64_t` is
//! `long long`, and `int_fast16_t` is `short`. NVRTC is given a copy of each with ours instead.

use std::path::Path;

use super::{DEFINITIONS, OwnNames};
use crate::program::cpp::lexer::{Edit, Line, Text, apply};

/// The names of those headers' files, in any release.
const FILES: [&str; 9] = [
    "cfloat",
    "climits",
    "climits_prelude.h",
    "cmath",
    "cstdint",
    "cstdint_prelude.h",
    "ctime",
    "cuda_awbarrier_helpers.h",
    "cuda_pipeline_helpers.h",
];

/// The macro by which releases before 13.0 declare the fast and the least types.
const DECLARES_TYPES: &str = "_LIBCUDACXX_ADDITIONAL_INTS";

/// The text to give NVRTC for a header of the toolkit, if not the file's own.
pub(crate) fn patched(path: &Path, own: &OwnNames) -> Option<Vec<u8>> {
    let name = path.file_name()?.to_str()?;
    if !FILES.contains(&name) {
        return None;
    }
    let original = std::fs::read(path).ok()?;
    let text = Text::new(&original);
    let mut edits = Vec::new();
    for line in text.lines() {
        let Some(replacement) = replacement(&line, own) else { continue };
        edits.push(Edit { range: text.original(line.range()), text: replacement.into() });
    }
    (!edits.is_empty()).then(|| apply(&original, edits))
}

fn replacement(line: &Line, own: &OwnNames) -> Option<&'static str> {
    let name = match &line.tokens[..] {
        [_, _, name, ..] if line.directive() == Some("define") => name,
        [keyword, .., name, _] if keyword.is("typedef") => name,
        [keyword, name, equals, ..] if keyword.is("using") && equals.is("=") => name,
        [first, ..] if first.is(DECLARES_TYPES) => return Some(""),
        _ => return None,
    };
    let name = name.name().filter(|name| !own.contains(*name))?;
    DEFINITIONS.get(name).map(|(definition, _)| *definition)
}
