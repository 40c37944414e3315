//! Finds the directives that open a C++ source, before any of its code.

use super::lexer::Text;

/// The opening directives of a source, one on each line, up to the last that includes a file. Every
/// `#if` among them is closed. It stops at code, and at a directive that cannot be precompiled.
pub(crate) fn preamble(source: &[u8]) -> Vec<u8> {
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
        text.extend_from_slice(&source.bytes()[line.range()]);
        text.push(b'\n');
        if depth == 0 && has_include {
            complete_length = text.len();
            has_include = false;
        }
    }
    text.truncate(complete_length);
    text
}

#[cfg(test)]
mod tests {
    use super::preamble;

    #[test]
    fn it_ends_at_the_last_include_before_code_with_every_condition_closed() {
        let opening = "#define A \"/*\"\n#include <a>\n#if A\n#include <b>\n#endif\n";
        let commented = opening.replace("<a>", "<a> // \\\n #include <x>");
        for rest in ["", "#define B", "#if C\n#include <c>\nint x;\n#endif", "int x;\n#include <c>"]
        {
            let source = format!("/* one\n#include <two> */\n{commented}{rest}");
            assert_eq!(preamble(source.as_bytes()), opening.as_bytes(), "{rest}");
        }
        for source in ["", "/* #include <a>", "#endif\n#include <a>", "#line 5\n#include <a>"] {
            assert_eq!(preamble(source.as_bytes()), b"", "{source}");
        }
    }
}
