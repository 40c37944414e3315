//! Gives a source under NVRTC the meaning that it has under nvcc.
//!
//! nvcc takes macros, integer types, overloads and the standard headers from the host's compiler,
//! and NVRTC has none of them. A preprocessor test or an overload that misses one gives no error,
//! only another result. So every source gets them from the start, in the [`prelude`], and each
//! standard header that device code uses has a stand-in. Their texts are in `include/`.
//!
//! `platform` lists the macros that cannot simply be defined, `edits` changes the user's text for
//! those, and `toolkit` makes the toolkit's headers use our definitions. What takes long to compile
//! is left out of the prelude if the source cannot name it: see `implicit` and `maths`.

mod edits;
mod implicit;
mod maths;
mod platform;
pub(super) mod toolkit;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

pub(super) use self::edits::{Edits, scan};
pub(super) use self::implicit::Scope;
use self::platform::{GNU_DIALECT, STRICT_DIALECT};
pub(super) use self::platform::{POISON, rename_define, restore_names};
use super::Source;
use super::cpp::{Directives, PreprocessorOption, StandIns};

/// What every source starts with, in order.
const IMPLICIT_FILES: [&str; 3] = [
    include_str!("include/base.h"),
    include_str!("include/macros.h"),
    include_str!("include/functions.h"),
];
const TYPES: &str = include_str!("include/types.h");

/// Adds its text to the name of each file of `include/`.
macro_rules! files {
    ($($file:literal: $names:literal,)*) => { &[$(($file, include_str!(concat!("include/", $file)), $names)),*] };
}

/// The files that stand-ins include, as `cuda-rs/FILE`, each with the standard headers that it
/// stands in for.
const FILES: &[(&str, &str, &str)] = files![
    "algorithm.h": "algorithm",
    "assert.h": "assert.h cassert",
    "atomic.h": "atomic",
    "bitset.h": "bitset",
    "chrono.h": "chrono",
    "complex.h": "complex",
    "float.h": "float.h cfloat",
    "inttypes.h": "inttypes.h cinttypes",
    "libcudacxx.h": "",
    "numeric_limits.h": "limits",
    "stdbool.h": "stdbool.h",
    "stdint.h": "stdint.h cstdint",
];

/// The standard headers whose device-side contents are all in the prelude.
const EMPTY_HEADERS: &str = "climits cmath cstddef cstdio cstdlib cstring ctime initializer_list \
    iso646.h limits.h math.h memory.h new stdalign.h stddef.h stdio.h stdlib.h string.h \
    sys/types.h time.h";

/// The standard headers that are libcu++'s, with its names made visible in `std`.
const LIBCUDACXX_HEADERS: &str = "array bit concepts functional iterator numbers \
    numeric optional ratio span tuple type_traits utility variant";

/// A stand-in also has this prefix before its name, where no header of the user's can hide it.
pub(super) const PREFIX: &str = "cuda-rs/standard/";

/// The names that a source declares itself, and that we then leave to it.
pub(super) type OwnNames = BTreeSet<String>;

/// The text of each stand-in, by each of its names.
static TEXTS: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| {
    let mut texts = BTreeMap::new();
    let mut add = |names: &str, text: String| {
        for name in names.split_whitespace() {
            texts.insert(format!("{PREFIX}{name}"), text.clone());
            texts.insert(name.into(), text.clone());
        }
    };
    add(EMPTY_HEADERS, String::new());
    for name in LIBCUDACXX_HEADERS.split_whitespace() {
        add(name, format!("#include <cuda/std/{name}>\n#include <cuda-rs/libcudacxx.h>\n"));
    }
    for (file, _, names) in FILES {
        add(names, format!("#include <cuda-rs/{file}>\n"));
    }
    texts.extend(FILES.iter().map(|(file, text, _)| (format!("cuda-rs/{file}"), join_lines(text))));
    texts
});

pub(super) static STAND_INS: LazyLock<StandIns> = LazyLock::new(|| {
    let scan = |text: &String| Arc::new(Directives::of(text.as_bytes()));
    TEXTS.iter().map(|(name, text)| (name.clone(), scan(text))).collect()
});

/// The prelude, without what depends on the source.
static IMPLICIT: LazyLock<String> = LazyLock::new(|| {
    let types = format!("{TYPES}namespace std {{\n{TYPES}}}\n");
    join_lines(&[platform::definitions(), IMPLICIT_FILES.concat(), types].concat())
});

/// The line that defines each macro and type of ours, and whether it is in the prelude.
static DEFINITIONS: LazyLock<BTreeMap<&str, (&str, bool)>> = LazyLock::new(|| {
    let in_headers = TEXTS.values().flat_map(|text| text.lines()).map(|line| (line, false));
    let lines = in_headers.chain(IMPLICIT.lines().map(|line| (line, true)));
    lines.filter_map(|definition| Some((defined_name(definition.0)?, definition))).collect()
});

/// The text to compile ahead of a source. `implicit` is the part for this source alone.
pub(super) fn prelude(source: &Source, implicit: &str, own: &OwnNames) -> String {
    let dialect = if source.has_default_standard() { GNU_DIALECT } else { STRICT_DIALECT };
    let mut text = guarded(&[&IMPLICIT, dialect, implicit].concat(), own);
    for name in source.raw_values(PreprocessorOption::Undefine) {
        if DEFINITIONS.contains_key(&*platform::renamed(name)) {
            text += &format!("#undef {}\n", platform::renamed(name));
        }
    }
    text
}

/// The text of a stand-in.
pub(super) fn header(name: &str, own: &OwnNames) -> String {
    guarded(&TEXTS[name], own)
}

/// Whether we define a macro or a type of this name.
pub(super) fn defines(name: &str) -> bool {
    let in_dialect = || GNU_DIALECT.lines().any(|line| defined_name(line) == Some(name));
    DEFINITIONS.contains_key(name) || in_dialect()
}

/// The macro or the type that a line of ours defines.
fn defined_name(line: &str) -> Option<&str> {
    match line.split_once(' ')? {
        ("#define", rest) => rest.split([' ', '(']).next(),
        ("typedef", rest) => rest.strip_suffix(';')?.rsplit(' ').next(),
        _ => None,
    }
}

/// Leaves out the definitions of the source's own names, and makes each other `#define` apply only
/// if its macro is undefined.
fn guarded(text: &str, own: &OwnNames) -> String {
    let mut guarded = String::new();
    for line in text.lines() {
        match defined_name(line) {
            Some(name) if own.contains(name) => {}
            Some(name) if line.starts_with('#') => {
                guarded.extend(["#ifndef ", name, "\n", line, "\n#endif\n"]);
            }
            _ => guarded.extend([line, "\n"]),
        }
    }
    guarded
}

/// Joins continued lines. A checkout on Windows may end them in CRLF.
fn join_lines(text: &str) -> String {
    text.replace('\r', "").replace("\\\n", "")
}
