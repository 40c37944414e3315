//! Escapes control characters in paths, variables and other programs' messages, so that a terminal
//! shows them instead of interpreting them.

use std::ffi::OsStr;

/// Whether a terminal would interpret the character: a control code, a line separator, or a mark
/// that changes the direction of text.
pub fn is_control(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Escapes a value so that it prints as one line. Escaping the result again changes nothing.
pub fn line(value: impl AsRef<OsStr>) -> String {
    let mut line = String::new();
    for c in value.as_ref().to_string_lossy().chars() {
        if is_control(c) { line.extend(c.escape_default()) } else { line.push(c) }
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_control_characters_are_escaped() {
        assert_eq!(line("a\x1b[2J\r\n\u{9b}\u{202e}"), r"a\u{1b}[2J\r\n\u{9b}\u{202e}");
        assert_eq!(line(r#"C:\Données\"显卡""#), r#"C:\Données\"显卡""#);
    }
}
