//! The standard headers and the implicit names that nvcc has and NVRTC lacks.
//!
//! Nothing is supplied until a source is known to need it, which NVRTC's errors tell. So a source
//! that NVRTC takes as it is never sees any of this, and one that defines `uint` or `INFINITY`
//! itself keeps its own definition.
//!
//! The headers are in `include/`. Each `#define` there applies only if its macro is undefined. A
//! `#define`, `typedef` or `static` function that starts a line is also an implicit name, so it
//! must need nothing but `base.h`.

use std::collections::{BTreeMap, BTreeSet};

/// Lists each file of `include/` with its text and the standard names that it stands for.
macro_rules! headers {
    ($($file:literal: $names:literal,)*) => {
        &[$(($file, include_str!(concat!("include/", $file)), $names)),*]
    };
}

const HEADERS: &[(&str, &str, &str)] = headers! {
    "algorithm.h": "algorithm",
    "assert.h": "assert.h cassert",
    "base.h": "initializer_list iso646.h new stdalign.h stdbool.h",
    "float.h": "float.h cfloat",
    "inttypes.h": "inttypes.h cinttypes",
    "limits.h": "limits.h climits",
    "math.h": "math.h cmath",
    "runtime.h": "",
    "stddef.h": "stddef.h cstddef",
    "stdint.h": "stdint.h cstdint",
    "stdio.h": "stdio.h cstdio",
    "stdlib.h": "stdlib.h cstdlib",
    "string.h": "string.h cstring memory.h",
    "time.h": "time.h ctime",
    "types.h": "sys/types.h",
};

/// The headers that are libcu++'s, with its names made visible in `std`.
const FROM_LIBCUDACXX: &str = "array atomic bit bitset chrono complex concepts functional iterator \
    limits numbers numeric optional ratio span tuple type_traits utility variant";

/// The headers that nvcc's own bring into every file, and with them their part of `std`.
const IMPLICIT_HEADERS: [&str; 6] =
    ["cmath", "cstdlib", "cstddef", "limits", "type_traits", "utility"];

/// A hash of this module and its headers, for the cache's key. It is FNV-1a, computed when the
/// crate is built, so that a cache hit does not pay for it.
pub(super) const REVISION: u64 = {
    const fn add(mut hash: u64, text: &str) -> u64 {
        let (bytes, mut at) = (text.as_bytes(), 0);
        while at < bytes.len() {
            hash = (hash ^ bytes[at] as u64).wrapping_mul(0x100_0000_01b3);
            at += 1;
        }
        hash
    }
    let (mut hash, mut index) = (add(0xcbf2_9ce4_8422_2325, include_str!("mod.rs")), 0);
    while index < HEADERS.len() {
        hash = add(hash, HEADERS[index].1);
        index += 1;
    }
    hash
};

/// What one source is given beyond its own text.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Additions {
    /// Whether the standard headers can be included.
    pub has_headers: bool,
    /// The headers that are included ahead of the source.
    included: BTreeSet<&'static str>,
    /// The definitions of implicit names.
    definitions: BTreeSet<String>,
}

impl Additions {
    /// Adds what the errors in NVRTC's log ask for, and returns whether any of it is new.
    pub fn add_missing(&mut self, log: &str) -> bool {
        let before = self.clone();
        let quoted_after = |lead| log.split(lead).skip(1).filter_map(|it| it.split('"').next());
        self.has_headers |= is_missing_in(log);
        self.definitions.extend(quoted_after("error: identifier \"").filter_map(definition));
        if quoted_after("overloaded function \"").any(is_maths_function) {
            self.included.insert("cmath");
        }
        if log.contains("namespace \"std\" has no member") {
            self.included.extend(IMPLICIT_HEADERS);
        }
        self.has_headers |= !self.included.is_empty();
        *self != before
    }

    /// The text to compile ahead of the source.
    pub fn prelude(&self) -> String {
        let base = (!self.definitions.is_empty()).then(|| guard_macros(text_of("base.h")));
        let includes = self.included.iter().map(|name| format!("#include <{name}>\n"));
        let base = base.map(|text| text.replace("#pragma once\n", ""));
        includes.chain(base).chain(self.definitions.iter().cloned()).collect()
    }

    /// The headers by name. A standard name only forwards to ours under `cuda-rs/`, so that ours
    /// can include each other even where the user has a header of the standard name.
    pub fn headers(&self) -> BTreeMap<String, Vec<u8>> {
        let mut headers = BTreeMap::new();
        if !self.has_headers {
            return headers;
        }
        for (file, text, names) in HEADERS {
            headers.insert(format!("cuda-rs/{file}"), guard_macros(text).into());
            for name in names.split_whitespace() {
                headers.insert(name.into(), format!("#include <cuda-rs/{file}>\n").into());
            }
        }
        for name in FROM_LIBCUDACXX.split_whitespace() {
            let using = "namespace std { using namespace ::cuda::std; }";
            headers.insert(name.into(), format!("#include <cuda/std/{name}>\n{using}\n").into());
        }
        headers
    }
}

/// Whether this is the name of a standard header that can be supplied.
pub(super) fn is_header(name: &str) -> bool {
    let lists = HEADERS.iter().map(|header| header.2).chain([FROM_LIBCUDACXX]);
    lists.flat_map(str::split_whitespace).any(|known| known == name)
}

/// Whether NVRTC's log says that such a header is missing.
pub(super) fn is_missing_in(log: &str) -> bool {
    log.split("open source file \"").skip(1).filter_map(|it| it.split('"').next()).any(is_header)
}

fn text_of(file: &str) -> &'static str {
    HEADERS.iter().find(|header| header.0 == file).map_or("", |header| header.1)
}

fn is_maths_function(name: &str) -> bool {
    text_of("math.h").contains(&format!("({name})"))
}

/// The text that defines an implicit name.
fn definition(name: &str) -> Option<String> {
    let declares = |line: &&str| match line.split_once(' ') {
        Some(("#define", _)) => macro_name(line) == Some(name),
        Some(("typedef", _)) => line.ends_with(&format!(" {name};")),
        Some(("static", _)) => line.contains(&format!(" {name}(")),
        _ => false,
    };
    HEADERS
        .iter()
        .find_map(|(_, text, _)| joined_lines(text).lines().find(declares).map(guard_macros))
}

fn macro_name(line: &str) -> Option<&str> {
    line.strip_prefix("#define ")?.split([' ', '(']).next()
}

/// Puts `#ifndef` around each `#define`.
fn guard_macros(text: &str) -> String {
    let guard = |line: &str| match macro_name(line) {
        Some(name) => format!("#ifndef {name}\n{line}\n#endif\n"),
        None => format!("{line}\n"),
    };
    joined_lines(text).lines().map(guard).collect()
}

/// Joins continued lines. A checkout on Windows may end them in CRLF.
fn joined_lines(text: &str) -> String {
    text.replace('\r', "").replace("\\\n", "")
}
