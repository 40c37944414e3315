//! Reads NVRTC's messages.

use std::collections::BTreeSet;

use crate::program::cpp::lexer::{Kind, Text, Token};
use crate::program::standard;
use crate::program::tools::contains_any;
use crate::program::tools::diagnostics::errors;

/// Late CUDA 12 releases give this warning for each GPU that CUDA 13 drops. No option silences it.
const DEPRECATION: &str = "nvrtc: warning: Architectures prior to";
/// The numbers of the warnings for a macro that is redefined, and for an unknown attribute.
const REDEFINITION: &str = "#47-D";
const UNKNOWN_ATTRIBUTE: &str = "#1097-D";
/// What follows a log's first warning.
const REMARK: &str = "Remark: The warnings can be suppressed";

/// The attributes that change a type's layout or what code does, and that NVRTC may ignore.
const MEANINGFUL_ATTRIBUTES: [&str; 5] =
    ["cleanup", "ms_struct", "no_unique_address", "scalar_storage_order", "vector_size"];

/// Whether a log says that the source holds functions or variables for the host.
pub fn found_host_code(log: &str) -> bool {
    log.contains("not allowed in JIT mode")
}

/// The log with the user's own names, and without the warnings that are not about their source.
/// A source for NVRTC has to define `INFINITY` itself, and libcu++ does so too.
pub(super) fn for_user(log: &str) -> String {
    let lines = Vec::from_iter(log.lines().filter(|line| !line.starts_with(DEPRECATION)));
    let log = standard::restore_names(&lines.join("\n"));
    let redefines_ours = |message: &str| {
        let names_ours = message.contains(" of cuda-rs/") || message.contains("\ncuda-rs/");
        message.contains(REDEFINITION) && names_ours
    };
    let mut messages = Vec::from_iter(log.split("\n\n").filter(|text| !redefines_ours(text)));
    if !messages.iter().any(|message| message.contains("): warning")) {
        messages.retain(|message| !message.starts_with(REMARK));
    }
    messages.join("\n\n").trim().into()
}

/// An attribute that NVRTC has ignored, and that has a meaning under nvcc.
pub(super) fn ignored_attribute(log: &str) -> Option<String> {
    let mut warnings = log.lines().filter_map(|line| Some(line.split_once(UNKNOWN_ATTRIBUTE)?.1));
    let meaningful =
        |text: &str| MEANINGFUL_ATTRIBUTES.into_iter().find(|name| text.contains(name));
    warnings.find_map(meaningful).map(|name| format!("the attribute `{name}`"))
}

/// What a failed source needs nvcc for, if NVRTC may have stopped at one of the `poisoned` things.
pub(super) fn needs_nvcc_for<'a>(
    log: &str,
    poisoned: impl Iterator<Item = &'a String>,
) -> Option<String> {
    if log.contains("__as_on_the_host::pow") {
        return Some("`pow` of a float and an int, where `pow` also names something else".into());
    }
    let signs = [
        "division by zero",
        "only_to_the_host",
        "unrecognized token",
        "expected an identifier",
        "preprocessing directive",
    ];
    let has_met_poison = errors(log).any(|error| contains_any(error.text, &signs));
    let things = Vec::from_iter(poisoned.map(|thing| format!("`{thing}`")));
    (has_met_poison && !things.is_empty()).then(|| things.join(", "))
}

/// The names of ours that the errors show the source to declare itself. `text_of` gives the text
/// of a file that the log names.
pub(super) fn redeclared_names<'a>(
    log: &str,
    text_of: impl Fn(&str) -> Option<&'a [u8]>,
) -> Vec<String> {
    let mut names = Vec::new();
    let mut seen = BTreeSet::new();
    for error in errors(log) {
        if error.text.contains("redeclaration") {
            names.extend(error.text.split('"').nth(1).map(String::from));
        }
        if !seen.insert((error.file, error.line)) {
            continue;
        }
        // A macro of ours has replaced the name, so the message cannot have it.
        let mut lines = text_of(error.file).unwrap_or_default().split(|&byte| byte == b'\n');
        let text = Text::new(lines.nth(error.line.saturating_sub(1)).unwrap_or_default());
        for line in text.lines().filter(|line| line.directive().is_none()) {
            let has_enum = line.tokens.iter().any(|token| token.is("enum"));
            for (at, token) in line.tokens.iter().enumerate() {
                if is_declared(&line.tokens, at) || has_enum && is_listed(&line.tokens, at) {
                    names.extend(token.name().map(String::from));
                }
            }
        }
    }
    names.retain(|name| standard::defines(name));
    names
}

/// Whether a token of a line stands where a declaration has its name.
fn is_declared(tokens: &[Token], at: usize) -> bool {
    let next = tokens.get(at + 1);
    let follows_type = tokens[..at].last().is_some_and(|previous| {
        previous.kind == Kind::Identifier && !previous.is_any("case const else return typedef")
    });
    let is_initialised = next.is_some_and(|next| next.is("="))
        && tokens.get(at + 2).is_none_or(|after| !after.is("="));
    // An enumerator may have a line of its own.
    let is_alone = at == 0 && is_listed(tokens, at);
    is_initialised
        || is_alone
        || follows_type && next.is_none_or(|next| next.is_any("; , ( ) [ { >"))
}

/// Whether a token is a whole item of a list in braces.
fn is_listed(tokens: &[Token], at: usize) -> bool {
    tokens[..at].last().is_none_or(|previous| previous.is_any("{ ,"))
        && tokens.get(at + 1).is_none_or(|next| next.is_any(", }"))
}
