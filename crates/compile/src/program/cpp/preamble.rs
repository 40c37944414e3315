//! Finds the directives that open a C++ source, before any of its code.

use super::lexer::Text;

/// The opening directives of a source, up to the last that includes a file.
pub(crate) struct Preamble {
    /// The directives, one on each line. Every `#if` among them is closed.
    pub text: Vec<u8>,
}

impl Preamble {
    /// Reads up to the first code, or the first directive that cannot be precompiled.
    pub fn of(source: &[u8]) -> Self {
        let source = Text::new(source);
        let mut text = Vec::new();
        let mut complete_length = 0;
        let mut depth = 0u32;
        let mut has_include = false;
        for line in source.lines() {
            match line.directive() {
                Some("if" | "ifdef" | "ifndef") => depth += 1,
                Some("endif") if depth > 0 => depth -= 1,
                Some("include") => has_include = true,
                Some("define" | "undef" | "else" | "elif") => {}
                _ => break,
            }
            let last = line.tokens[line.tokens.len() - 1];
            text.extend_from_slice(&source.bytes()[line.tokens[0].start..last.end()]);
            text.push(b'\n');
            if depth == 0 && has_include {
                complete_length = text.len();
                has_include = false;
            }
        }
        text.truncate(complete_length);
        Self { text }
    }
}

#[cfg(test)]
mod tests {
    use super::Preamble;

    #[test]
    fn it_ends_at_the_last_include_before_code_with_every_condition_closed() {
        let opening = "#define A \"/*\"\n#include <a>\n#if A\n#include <b>\n#endif\n";
        let commented = opening.replace("<a>", "<a> // \\\n #include <x>");
        for rest in ["", "#define B", "#if C\n#include <c>\nint x;\n#endif", "int x;\n#include <c>"]
        {
            let source = format!("/* one\n#include <two> */\n{commented}{rest}");
            assert_eq!(Preamble::of(source.as_bytes()).text, opening.as_bytes(), "{rest}");
        }
        for source in ["", "/* #include <a>", "#endif\n#include <a>", "#line 5\n#include <a>"] {
            assert_eq!(Preamble::of(source.as_bytes()).text, b"", "{source}");
        }
    }
}
