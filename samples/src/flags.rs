//! The command line, read as the originals' helpers read it.

use std::collections::BTreeMap;
use std::env;

/// Flags with any number of leading dashes, in any letter case, and values after `=`.
#[derive(Debug)]
pub struct Flags(BTreeMap<String, String>);

impl Flags {
    /// The program's arguments. Any that is not among `known` is ignored, with a warning.
    pub fn read(known: &[&str]) -> Self {
        Self::parse(env::args_os().skip(1).map(|arg| arg.to_string_lossy().into()), known)
    }

    fn parse(arguments: impl Iterator<Item = String>, known: &[&str]) -> Self {
        let mut flags = BTreeMap::new();
        for argument in arguments {
            let mut parts = argument.trim_start_matches('-').splitn(2, '=');
            let name = parts.next().unwrap_or("").to_ascii_lowercase();
            if !known.contains(&name.as_str()) {
                eprintln!("warning: {name:?} is ignored; the flags are -{}", known.join(", -"));
            }
            let last_value = flags.entry(name).or_default();
            if let Some(value) = parts.next() {
                *last_value = value.to_owned();
            }
        }
        Self(flags)
    }

    /// Whether the flag is there, with or without a value.
    pub fn has(&self, flag: &str) -> bool {
        self.0.contains_key(flag)
    }

    /// The last value that the flag was given. It is empty if the flag is there without one.
    pub fn value(&self, flag: &str) -> Option<&str> {
        self.0.get(flag).map(String::as_str)
    }

    /// The flag's value as a number.
    pub fn number(&self, flag: &str) -> Option<i32> {
        let value = self.value(flag)?;
        if value.parse::<i32>().is_err() {
            eprintln!("warning: -{flag}={value} is read as -{flag}={}", atoi(value));
        }
        Some(atoi(value))
    }
}

/// The number that `text` starts with, or 0. One that is too large becomes the largest.
pub fn atoi(text: &str) -> i32 {
    let text = text.trim_start_matches([' ', '\t', '\n', '\x0b', '\x0c', '\r']);
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let append = |number: i32, digit| number.saturating_mul(10).saturating_add(sign * digit as i32);
    unsigned.chars().map_while(|c| c.to_digit(10)).fold(0, append)
}

/// The program's name as it was typed.
pub fn program() -> String {
    env::args_os().next().unwrap_or_default().to_string_lossy().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_read_as_atoi_reads_them() {
        let texts = ["7", " +12x", "-3", "abc", "", "--1", "1.9", "99999999999", "-99999999999"];
        assert_eq!(texts.map(atoi), [7, 12, -3, 0, 0, 0, 1, i32::MAX, i32::MIN]);
    }

    #[test]
    fn dashes_and_case_are_free_and_the_last_value_wins() {
        let line = "device=1 ---DeViCe=2 -device -devices=3 --Quiet -fatbin=A=b";
        let flags = Flags::parse(line.split(' ').map(String::from), &["device", "quiet", "fatbin"]);
        assert_eq!(flags.number("device"), Some(2));
        assert_eq!((flags.value("quiet"), flags.value("fatbin")), (Some(""), Some("A=b")));
        assert!(!flags.has("min") && !flags.has("dev"));
    }
}
