//! Finds the directives that open a C++ source, before any of its code.

/// The opening directives of a source, up to the last that includes a file.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Preamble {
    /// The directives, one on each line, without comments. Every `#if` among them is closed.
    pub text: String,
    /// The names that are included outside any `#if`.
    pub includes: Vec<String>,
}

impl Preamble {
    /// Reads up to the first code, or the first directive that it does not fully understand.
    pub fn of(source: &[u8]) -> Self {
        let source = String::from_utf8_lossy(source).replace("\\\r\n", "").replace("\\\n", "");
        let (mut found, mut pending, mut rest) = (Self::default(), String::new(), &*source);
        let (mut depth, mut has_include) = (0u32, false);
        while let Some((line, after)) = next_line(rest) {
            rest = after;
            let line = line.trim();
            if line.is_empty() {
                continue;
            }
            let Some(directive) = line.strip_prefix('#').map(str::trim_start) else { break };
            let length = directive.bytes().take_while(u8::is_ascii_lowercase).count();
            match directive.split_at(length) {
                _ if line.contains(char::REPLACEMENT_CHARACTER) => break,
                ("if" | "ifdef" | "ifndef", _) => depth += 1,
                ("endif", _) if depth > 0 => depth -= 1,
                ("include", name) => {
                    has_include = true;
                    let name = name.trim_matches([' ', '\t', '<', '>', '"']);
                    found.includes.extend((depth == 0).then(|| name.to_owned()));
                }
                ("define" | "undef" | "else" | "elif", _) => {}
                _ => break,
            }
            pending.extend([line, "\n"]);
            if depth == 0 && std::mem::take(&mut has_include) {
                found.text += &std::mem::take(&mut pending);
            }
        }
        found
    }
}

/// Splits off a line and removes its comments. `None` at the end, or in an unfinished comment.
fn next_line(text: &str) -> Option<(String, &str)> {
    let (mut line, mut rest, mut quote) = (String::new(), text, None);
    loop {
        if quote.is_none() && rest.starts_with("//") {
            rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
        } else if let Some(comment) = rest.strip_prefix("/*").filter(|_| quote.is_none()) {
            rest = comment.split_once("*/")?.1;
            line.push(' ');
            continue;
        }
        let mut characters = rest.chars();
        let Some(next) = characters.next() else {
            return (!text.is_empty()).then_some((line, ""));
        };
        match next {
            '\n' => return Some((line, characters.as_str())),
            '"' | '\'' if quote.is_none() => quote = Some(next),
            _ if quote == Some(next) => quote = None,
            _ => {}
        }
        line.push(next);
        if next == '\\' {
            line.extend(characters.next());
        }
        rest = characters.as_str();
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
            let expected = Preamble { text: opening.into(), includes: vec!["a".into()] };
            assert_eq!(Preamble::of(source.as_bytes()), expected, "{rest}");
        }
        for source in ["", "/* #include <a>", "#endif\n#include <a>", "#line 5\n#include <a>"] {
            assert_eq!(Preamble::of(source.as_bytes()), Preamble::default(), "{source}");
        }
    }
}
