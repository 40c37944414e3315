//! Finds the headers that one file names, whatever `#if` surrounds them.

use std::ops::Range;

use super::lexer::{Line, Text, Token};

/// How a file names a header.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Use {
    /// By `#include`.
    Directive,
    /// By `__has_include`.
    Test,
    /// By a macro whose name says that it may wrap `__has_include`.
    WrappedTest,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Include {
    pub name: String,
    /// Whether the name is in quotes, and not in angle brackets.
    pub is_quoted: bool,
    /// Whether this is `#include_next` or `__has_include_next`.
    pub is_next: bool,
    pub usage: Use,
    /// Whether it lies in a group that `#if !defined(__CUDACC_RTC__)` or the like opens.
    pub is_not_for_nvrtc: bool,
    /// From the keyword to the end of the name, or of a test's closing parenthesis.
    pub range: Range<usize>,
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Directives {
    pub includes: Vec<Include>,
    /// Whether an `#include` takes its name from a macro.
    pub has_computed_include: bool,
    /// Whether the file depends on what no compiler reports: the time, an `#embed`, or a
    /// `__has_include` of a macro.
    pub has_unknown_input: bool,
    pub has_pragma_once: bool,
}

impl Directives {
    pub fn of(original: &[u8]) -> Self {
        let text = Text::new(original);
        let mut found = Self::default();
        // For each open `#if`, whether NVRTC is certain to skip its current group.
        let mut skipped = Vec::<bool>::new();
        for line in text.lines() {
            let is_skipped = skipped.last().copied().unwrap_or(false);
            let known = found.includes.len();
            let is_time =
                |token: &Token| matches!(token.text, b"__DATE__" | b"__TIME__" | b"__TIMESTAMP__");
            found.has_unknown_input |= line.tokens.iter().any(is_time);
            match line.directive() {
                Some("include" | "include_next" | "import") => found.add_directive(&text, &line),
                Some("if" | "elif" | "define") => found.add_tests(&text, &line),
                Some("embed") => found.has_unknown_input = true,
                Some("pragma") => {
                    found.has_pragma_once |= line.tokens.get(2).is_some_and(|word| word.is("once"));
                }
                _ => {}
            }
            match line.directive() {
                Some("if" | "ifdef" | "ifndef") => {
                    skipped.push(is_skipped || excludes_nvrtc(&line));
                }
                Some("endif") => _ = skipped.pop(),
                Some("else" | "elif") => {
                    skipped.pop();
                    skipped.push(skipped.last().copied().unwrap_or(false));
                }
                _ => {
                    for include in &mut found.includes[known..] {
                        include.is_not_for_nvrtc = is_skipped;
                    }
                }
            }
        }
        found
    }

    fn add_directive(&mut self, text: &Text, line: &Line) {
        match parse(text, &line.tokens[1], &line.tokens[2..], Use::Directive) {
            Some(include) => self.includes.push(include),
            None => self.has_computed_include = true,
        }
    }

    fn add_tests(&mut self, text: &Text, line: &Line) {
        let tokens = &line.tokens;
        // A wrapper such as `#define HAS_INCLUDE(x) __has_include(x)` is read where it is used.
        let parameter = match &tokens[1..] {
            [define, name, open, parameter, ..] if define.is("define") && is_test(name) => {
                Some(parameter.text).filter(|_| open.is("(") && open.start == name.end())
            }
            _ => None,
        };
        for (index, keyword) in tokens.iter().enumerate().filter(|(_, token)| is_test(token)) {
            let [open, operand @ ..] = &tokens[index + 1..] else { continue };
            if !open.is("(") || operand.first().is_some_and(|first| Some(first.text) == parameter) {
                continue;
            }
            let is_direct = keyword.text.starts_with(b"__has_include");
            let usage = if is_direct { Use::Test } else { Use::WrappedTest };
            match parse(text, keyword, operand, usage) {
                Some(include) => self.includes.push(include),
                None => self.has_unknown_input = true,
            }
        }
    }
}

/// Whether a directive's condition has `!defined(__CUDACC_RTC__)` as an operand of its outermost
/// `&&`, or is that alone.
fn excludes_nvrtc(line: &Line) -> bool {
    let condition = line.tokens.iter().skip(2).map(|token| String::from_utf8_lossy(token.text));
    let condition = String::from_iter(condition);
    if line.directive() == Some("ifndef") {
        return condition == "__CUDACC_RTC__";
    }
    let mut depth = 0;
    let excludes = |operand: &str| {
        let is_outermost = depth == 0;
        depth += operand.matches('(').count() as isize - operand.matches(')').count() as isize;
        is_outermost && operand == "!defined(__CUDACC_RTC__)"
    };
    !condition.contains(['|', '?', ',']) && condition.split("&&").any(excludes)
}

fn is_test(token: &Token) -> bool {
    let name = token.text.strip_suffix(b"_next").unwrap_or(token.text);
    name.ends_with(b"__has_include") || name.ends_with(b"HAS_INCLUDE")
}

/// Reads the header's name at the start of `operand`. `None` if there is no such name in UTF-8.
fn parse(text: &Text, keyword: &Token, operand: &[Token], usage: Use) -> Option<Include> {
    let start = operand.first()?.start;
    let (&open, rest) = text.bytes()[start..].split_first()?;
    let close = match open {
        b'"' => b'"',
        b'<' => b'>',
        _ => return None,
    };
    // Stopping at another opening character keeps a line of many unclosed names linear.
    let length = rest.iter().position(|byte| [open, close, b'\n'].contains(byte))?;
    if rest[length] != close {
        return None;
    }
    let mut end = start + length + 2;
    if usage != Use::Directive {
        end = operand.iter().find(|token| token.start >= end).filter(|next| next.is(")"))?.end();
    }
    Some(Include {
        name: std::str::from_utf8(&rest[..length]).ok()?.into(),
        is_quoted: open == b'"',
        is_next: keyword.text.ends_with(b"_next"),
        usage,
        is_not_for_nvrtc: false,
        range: text.original(keyword.start..end),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(text: &str) -> Vec<String> {
        let includes = Directives::of(text.as_bytes()).includes;
        includes.into_iter().map(|include| include.name).collect()
    }

    #[test]
    fn every_way_of_naming_a_file_is_seen() {
        let text = "#include <a>\n # include\t\"b c\"\n#inc\\\nlude<d>\n#if __has_include(<e>)\n\
            #include_next <f//g>\n/**/ %: /**/ include /**/ \"h>i\"\n#elif _X_HAS_INCLUDE( <j> )\n\
            #define CONFIG_HAS_INCLUDE __has_include(<k>)";
        assert_eq!(names(text), ["a", "b c", "d", "e", "f//g", "h>i", "j", "k"]);
    }

    #[test]
    fn what_is_no_directive_names_nothing() {
        for text in [
            "// Do not #include this file, or use __TIME__.",
            "/*\n#include NAME\n*/ void f(float * /* rows */ embedding);",
            "const char *text = R\"(\n#include <a>\n)\", *time = \"__TIME__\";",
            "#if defined(__has_include)\n#define X_HAS_INCLUDE(x) __has_include(x)",
        ] {
            assert_eq!(Directives::of(text.as_bytes()), Directives::default(), "{text}");
        }
    }

    #[test]
    fn a_name_that_a_macro_gives_is_noted() {
        assert!(Directives::of(b"#\x0cinclude NAME").has_computed_include);
        for text in ["#if __has_include(NAME)", "auto t = __TIME__;", "#embed <a>"] {
            assert!(Directives::of(text.as_bytes()).has_unknown_input, "{text}");
        }
    }

    #[test]
    fn an_include_is_not_for_nvrtc_only_if_that_is_certain() {
        for (opening, expected) in [
            ("#ifndef __CUDACC_RTC__", true),
            ("#if (A > 1) && !defined(__CUDACC_RTC__)\n#if B\n#else", true),
            ("#if !defined(__CUDACC_RTC__)\n#else", false),
            ("#if !defined(__CUDACC_RTC__)\n#endif", false),
            ("#if A && !defined(__CUDACC_RTC__) || B", false),
            ("#if !(A && !defined(__CUDACC_RTC__) && B)", false),
            ("#ifdef __CUDACC_RTC__", false),
        ] {
            let found = Directives::of(format!("{opening}\n#include <a>").as_bytes());
            assert_eq!(found.includes[0].is_not_for_nvrtc, expected, "{opening}");
        }
    }

    #[test]
    fn very_many_unclosed_names_on_one_line_are_read_once() {
        let text = format!("#if {} __has_include(<a>)", "__has_include(<".repeat(100_000));
        assert_eq!(names(&text), ["a"]);
    }
}
