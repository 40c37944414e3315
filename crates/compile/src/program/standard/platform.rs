//! The platform's macros: those that we define, those that we define under another name, and those
//! that only the host's compiler and libraries know.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::LazyLock;

/// No C++ token has this character, so a compiler reports it wherever it is not skipped.
pub(crate) const POISON: &str = "@";
/// A value that is an error in code, and in a condition unless `&&` or `||` passes over it.
pub(super) const POISONED_VALUE: &str = "(1 / 0 + __known_only_to_the_host)";
/// What a renamed macro or function has before its name.
pub(super) const RENAMED_PREFIX: &str = "__cuda_rs_";

/// The functions for which NVRTC has an overload with another result than the host's.
pub(super) const RENAMED_FUNCTIONS: [&str; 5] = ["isfinite", "isinf", "isnan", "pow", "signbit"];

/// The macros by which the toolkit's headers tell that a host's compiler and libraries are there.
/// They must not see these, so our definitions and the user's text have them renamed.
const RENAMED: [&str; 11] = [
    "_MSC_VER",
    "_WIN32",
    "_WIN64",
    "__CHAR_UNSIGNED__",
    "__ELF__",
    "__GNUC__",
    "__GNUG__",
    "__NVCC__",
    "__aarch64__",
    "__linux__",
    "__x86_64__",
];

/// In these definitions, [`POISON`] stands for a value that only the host knows.
const COMMON: &str = "#define __NVCC__ 1\n#if '\\xff' > 0\n#define __CHAR_UNSIGNED__ 1\n#endif\n";
const GCC: &str = "#define __GNUC__ @\n#define __GNUG__ @\n";
const WINDOWS: &str = "#define _MSC_VER @\n#define _WIN32 1\n#define _WIN64 1\n#define _M_X64 100\n\
    #define RAND_MAX 32767\n";
const X86_64: &str = "#define __x86_64__ 1\n#define __x86_64 1\n#define __amd64__ 1\n\
    #define __amd64 1\n#define __MMX__ 1\n#define __SSE__ 1\n#define __SSE2__ 1\n";
const AARCH64: &str = "#define __aarch64__ 1\n#define __ARM_NEON 1\n";

/// What gcc defines with no `-std` option, and with one.
pub(super) const GNU_DIALECT: &str =
    if cfg!(windows) { "" } else { "#define linux 1\n#define unix 1\n" };
pub(super) const STRICT_DIALECT: &str =
    if cfg!(windows) { "" } else { "#define __STRICT_ANSI__ 1\n" };

/// The names of the macros that only the host knows. A final `*` stands for any ending.
static HOST_MACROS: LazyLock<(BTreeSet<&str>, Vec<&str>)> = LazyLock::new(|| {
    let lines = include_str!("host_macros.txt").lines().filter(|line| !line.starts_with('#'));
    let words = lines.flat_map(str::split_whitespace);
    (words.clone().collect(), words.filter_map(|word| word.strip_suffix('*')).collect())
});

/// The definitions for the platform that this code runs on, as nvcc's are.
pub(super) fn definitions() -> String {
    let architecture = if cfg!(target_arch = "aarch64") { AARCH64 } else { X86_64 };
    let linux = [COMMON, GCC, architecture, include_str!("include/linux.h")];
    let mut text = if cfg!(windows) { [COMMON, WINDOWS].concat() } else { linux.concat() };
    for name in RENAMED {
        text = text.replace(&format!("#define {name} "), &format!("#define {} ", renamed(name)));
    }
    text.replace(POISON, POISONED_VALUE)
}

/// The name that a macro has in the text that NVRTC is given.
pub(super) fn renamed(name: &str) -> Cow<'_, str> {
    if RENAMED.contains(&name) { format!("{RENAMED_PREFIX}{name}").into() } else { name.into() }
}

/// A raw `-D` option's value, for NVRTC.
pub(crate) fn rename_define(define: &str) -> String {
    let (name, rest) = define.split_at(define.find('=').unwrap_or(define.len()));
    renamed(name).into_owned() + rest
}

/// Gives what was renamed its own name again, in a compiler's log.
pub(crate) fn restore_names(log: &str) -> String {
    log.replace(RENAMED_PREFIX, "")
}

/// Whether a macro is certain to be defined, with a value that only the host knows.
pub(super) fn has_host_value(name: &str) -> bool {
    let definition = super::DEFINITIONS.get(&*renamed(name));
    definition.is_some_and(|(line, _)| line.ends_with(POISONED_VALUE))
}

/// Whether only the host knows if a macro is defined.
pub(super) fn is_host_macro(name: &str) -> bool {
    let (names, prefixes) = &*HOST_MACROS;
    let is_listed = names.contains(name) || prefixes.iter().any(|start| name.starts_with(start));
    is_listed && !super::defines(&renamed(name))
}
