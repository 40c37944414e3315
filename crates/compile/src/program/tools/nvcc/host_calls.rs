//! Finds the calls of host code that nvcc drops without a word.
//!
//! We let device code call the `constexpr` functions of the host's standard library, as it can
//! those of our stand-ins. Some of them call a built-in function that only the host has: `std::gcd`
//! calls `__builtin_ctz`. nvcc turns that into a call of a null pointer, and then optimises away
//! the path that leads to it. In a build for debugging, the call is still there.

use std::collections::BTreeSet;

use crate::program::Source;
use crate::program::cpp::Tree;
use crate::program::cpp::lexer::{Text, Token};

/// What C++17 has of such functions. From C++20 on they are too many to list.
const CPP17_NAMES: &str = "basic_string_view char_traits gcd lcm string_view";

/// How the symbols of the standard library's functions begin.
const STD_PREFIXES: [&str; 4] = ["_ZSt", "_ZNSt", "_ZNKSt", "_ZN9__gnu_cxx"];

/// Whether a source may reach such a function, so that the second compile is worth its time.
pub(super) fn are_possible(source: &Source, tree: &Tree) -> bool {
    let is_raw_cpp20 = source.raw_options.iter().any(|option| option.contains("c++2"));
    let is_cpp20 = source.cpp.standard >= Some(20) || is_raw_cpp20;
    let is_risk = |token: &Token| token.is_any(CPP17_NAMES) || (is_cpp20 && token.is("std"));
    tree.users_files()
        .any(|(_, file)| Text::new(&file.text).lines().any(|line| line.tokens.iter().any(is_risk)))
}

/// A function of the standard library that takes a result from a null pointer, in unoptimised PTX.
/// A call with no result is on a path that throws or aborts.
pub(super) fn find(ptx: &str) -> Option<&str> {
    let is_in_std = |symbol: &str| STD_PREFIXES.iter().any(|prefix| symbol.starts_with(prefix));
    let mut function = "";
    let mut nulls = BTreeSet::new();
    let words = ptx.split(|next: char| next.is_whitespace() || "(),;".contains(next));
    let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
    for (index, word) in words.iter().enumerate() {
        match (*word, &words[index + 1..]) {
            (".func" | ".entry", rest) => {
                let is_symbol = |word: &&str| !word.starts_with(['.', 'f']) && word.len() > 2;
                function = rest.iter().copied().find(is_symbol).unwrap_or_default();
                nulls.clear();
            }
            ("mov.u64" | "mov.b64", [register, "0", ..]) => _ = nulls.insert(*register),
            ("call", ["retval0", callee, ..]) if nulls.contains(callee) && is_in_std(function) => {
                return Some(function);
            }
            _ => {}
        }
    }
    None
}
