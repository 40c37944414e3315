//! Keeps paths, variables and other programs' messages from acting on a terminal.

use std::ffi::OsStr;

/// Whether a terminal would obey it rather than show it: controls, line separators, and the marks
/// that reorder text.
pub fn is_active(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Any value as one harmless line. A second pass changes nothing.
pub fn line(value: impl AsRef<OsStr>) -> String {
    let mut line = String::new();
    for c in value.as_ref().to_string_lossy().chars() {
        if is_active(c) { line.extend(c.escape_default()) } else { line.push(c) }
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_terminal_obeys_is_escaped() {
        assert_eq!(line("a\x1b[2J\r\n\u{9b}\u{202e}"), r"a\u{1b}[2J\r\n\u{9b}\u{202e}");
        assert_eq!(line(r#"C:\Données\"显卡""#), r#"C:\Données\"显卡""#);
    }
}
