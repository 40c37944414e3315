//! Splits C++ text into the preprocessor's tokens, and edits it without moving its lines.

use std::borrow::Cow;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Identifier,
    Number,
    /// A string or a character, with its prefix.
    Literal,
    /// `::`, `%:` or any other single byte.
    Punctuation,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a [u8],
    /// Its offset in the text with continued lines joined.
    pub start: usize,
}

impl Token<'_> {
    pub fn is(&self, text: &str) -> bool {
        self.text == text.as_bytes()
    }

    /// Whether it is one of some words, which spaces separate.
    pub fn is_any(&self, words: &str) -> bool {
        words.split(' ').any(|word| self.is(word))
    }

    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// Its text, if it is an identifier.
    pub fn name(&self) -> Option<&str> {
        if self.kind == Kind::Identifier { std::str::from_utf8(self.text).ok() } else { None }
    }
}

/// The tokens of one line. A comment or a raw string that spans lines does not end it.
pub(crate) struct Line<'a> {
    pub tokens: Vec<Token<'a>>,
}

impl<'a> Line<'a> {
    /// The word after `#`, such as `include`, if the line is a directive.
    pub fn directive(&self) -> Option<&str> {
        let is_directive = self.tokens[0].is("#") || self.tokens[0].is("%:");
        is_directive.then(|| self.tokens.get(1).and_then(Token::name).unwrap_or(""))
    }

    /// From its first token to its last, in the joined text.
    pub fn range(&self) -> Range<usize> {
        self.tokens[0].start..self.tokens[self.tokens.len() - 1].end()
    }

    /// The name before the `::` that precedes a token, as `std` is for `sqrt` in `std::sqrt`.
    pub fn qualifier(&self, index: usize) -> Option<&'a [u8]> {
        let [.., name, colons] = &self.tokens[..index] else { return None };
        (colons.is("::") && name.kind == Kind::Identifier && !name.is_any("return typename using"))
            .then_some(name.text)
    }
}

/// A replacement for a range of the original text.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Edit {
    pub range: Range<usize>,
    pub text: String,
}

/// A text whose continued lines are joined.
pub(crate) struct Text<'a> {
    joined: Cow<'a, [u8]>,
    /// For each join, its offset in `joined` and the bytes removed up to and including it.
    joins: Vec<(usize, usize)>,
    /// In the original, the blanks between a backslash and the end of its line.
    pub blanks: Vec<Range<usize>>,
}

impl<'a> Text<'a> {
    pub fn new(original: &'a [u8]) -> Self {
        let mut joined = Vec::new();
        let mut joins = Vec::new();
        let mut blanks = Vec::new();
        let mut copied = 0;
        let mut at = 0;
        while at < original.len() {
            at += 1;
            if original[at - 1] != b'\\' {
                continue;
            }
            let count = original[at..].iter().take_while(|byte| b" \t".contains(byte)).count();
            let length = match original[at + count..] {
                [b'\n', ..] => 1,
                [b'\r', b'\n', ..] => 2,
                _ => continue,
            };
            if count > 0 {
                blanks.push(at..at + count);
            }
            joined.extend_from_slice(&original[copied..at - 1]);
            at += count + length;
            copied = at;
            joins.push((joined.len(), copied - joined.len()));
        }
        if joins.is_empty() {
            return Self { joined: original.into(), joins, blanks };
        }
        joined.extend_from_slice(&original[copied..]);
        Self { joined: joined.into(), joins, blanks }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.joined
    }

    /// Where a range of the joined text lies in the original.
    pub fn original(&self, range: Range<usize>) -> Range<usize> {
        let removed_before = |offset: usize| {
            let count = self.joins.partition_point(|join| join.0 < offset);
            count.checked_sub(1).map_or(0, |last| self.joins[last].1)
        };
        range.start + removed_before(range.start + 1)..range.end + removed_before(range.end)
    }

    /// An edit that replaces one token.
    pub fn replace(&self, token: &Token, text: String) -> Edit {
        Edit { range: self.original(token.start..token.end()), text }
    }

    /// The lines that have tokens.
    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        let mut lexer = Lexer { text: &self.joined, at: 0 };
        std::iter::from_fn(move || lexer.next_line())
    }
}

/// Applies edits. Of two that overlap, the one that starts first is applied.
pub(crate) fn apply(original: &[u8], mut edits: Vec<Edit>) -> Vec<u8> {
    edits.sort_by_key(|edit| edit.range.start);
    let mut edited = Vec::with_capacity(original.len());
    let mut copied = 0;
    for Edit { range, text } in edits {
        if range.start < copied {
            continue;
        }
        edited.extend_from_slice(&original[copied..range.start]);
        edited.extend_from_slice(text.as_bytes());
        copied = range.end;
        // Later lines keep their numbers.
        let lines = original[range].iter().filter(|&&byte| byte == b'\n').count();
        edited.extend(b"\\\n".repeat(lines));
    }
    edited.extend_from_slice(&original[copied..]);
    edited
}

struct Lexer<'a> {
    text: &'a [u8],
    at: usize,
}

impl<'a> Lexer<'a> {
    fn next_line(&mut self) -> Option<Line<'a>> {
        let mut tokens = Vec::new();
        while self.at < self.text.len() {
            match self.text[self.at..] {
                [b'\n', ..] if !tokens.is_empty() => break,
                [b' ' | b'\t'..=b'\r', ..] => self.at += 1,
                [b'/', b'/', ..] => self.skip_while(|byte| byte != b'\n'),
                [b'/', b'*', ..] => {
                    self.at += 2;
                    self.skip_past(b"*/");
                }
                _ => {
                    let start = self.at;
                    let kind = self.skip_token();
                    tokens.push(Token { kind, text: &self.text[start..self.at], start });
                }
            }
        }
        (!tokens.is_empty()).then_some(Line { tokens })
    }

    fn skip_token(&mut self) -> Kind {
        match self.text[self.at..] {
            [b'"' | b'\'', ..] => self.skip_literal(),
            [b'0'..=b'9', ..] => self.skip_number(),
            [byte, ..] if is_in_name(byte) => self.skip_name(),
            [b':' | b'%', b':', ..] => {
                self.at += 2;
                Kind::Punctuation
            }
            _ => {
                self.at += 1;
                Kind::Punctuation
            }
        }
    }

    /// Skips an identifier, or a literal that has a prefix.
    fn skip_name(&mut self) -> Kind {
        let start = self.at;
        self.skip_while(is_in_name);
        match (self.text.get(self.at), &self.text[start..self.at]) {
            (Some(b'"'), b"R" | b"LR" | b"uR" | b"UR" | b"u8R") => self.skip_raw_string(),
            (Some(b'"' | b'\''), b"L" | b"u" | b"U" | b"u8") => self.skip_literal(),
            _ => Kind::Identifier,
        }
    }

    fn skip_number(&mut self) -> Kind {
        loop {
            self.skip_while(|byte| is_in_name(byte) || byte == b'.');
            match self.text[self.at..] {
                [b'\'', digit, ..] if is_in_name(digit) => self.at += 1,
                _ => return Kind::Number,
            }
        }
    }

    /// An unclosed literal ends with its line, as an apostrophe does in a group that `#if` skips.
    fn skip_literal(&mut self) -> Kind {
        let quote = self.text[self.at];
        self.at += 1;
        loop {
            match self.text[self.at..] {
                [] | [b'\n', ..] => return Kind::Literal,
                [b'\\', next, ..] if next != b'\n' => self.at += 2,
                [byte, ..] => {
                    self.at += 1;
                    if byte == quote {
                        return Kind::Literal;
                    }
                }
            }
        }
    }

    fn skip_raw_string(&mut self) -> Kind {
        const MAX_DELIMITER: usize = 16;
        let rest = &self.text[self.at + 1..];
        let Some(length) = rest.iter().take(MAX_DELIMITER + 1).position(|&byte| byte == b'(')
        else {
            return self.skip_literal();
        };
        self.at += length + 2;
        self.skip_past(&[b")", &rest[..length], b"\""].concat());
        Kind::Literal
    }

    fn skip_while(&mut self, holds: impl Fn(u8) -> bool) {
        while self.at < self.text.len() && holds(self.text[self.at]) {
            self.at += 1;
        }
    }

    fn skip_past(&mut self, end: &[u8]) {
        let rest = &self.text[self.at..];
        let found = rest.windows(end.len()).position(|window| window[0] == end[0] && window == end);
        self.at += found.map_or(rest.len(), |start| start + end.len());
    }
}

fn is_in_name(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | 0x80..)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(text: &str) -> Vec<String> {
        let show = |line: Line| {
            let tokens = line.tokens.iter().map(|token| String::from_utf8_lossy(token.text));
            Vec::from_iter(tokens).join(" ")
        };
        Text::new(text.as_bytes()).lines().map(show).collect()
    }

    #[test]
    fn comments_and_literals_hide_what_is_in_them() {
        let text =
            "a /* b\n */ c // d \\\n e\n\n\"/*\\\"\" '\"' 1'000 u8R\"x(\n)\")x\" f::g\nit's\nh";
        assert_eq!(
            lines(text),
            ["a c", "\"/*\\\"\" '\"' 1'000 u8R\"x(\n)\")x\" f :: g", "it 's", "h"]
        );
    }

    #[test]
    fn an_edit_of_a_continued_token_keeps_the_later_lines_in_place() {
        let original = b"a \\\nb\\\r\nc\\\n d\ne";
        let text = Text::new(original);
        let token = text.lines().next().unwrap().tokens[1];
        let edited = apply(original, vec![text.replace(&token, "x".into())]);
        assert_eq!((token.text, &*edited), (&b"bc"[..], &b"a \\\nx\\\n\\\n d\ne"[..]));
    }

    #[test]
    fn any_bytes_give_tokens_in_order_and_within_the_text() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let pick = |_| random.choice(*b"\\\n\r\"'/*R(u8) #:1\xe9").unwrap();
            let original = Vec::from_iter((0..12).map(pick));
            let text = Text::new(&original);
            let mut end = 0;
            for token in text.lines().flat_map(|line| line.tokens) {
                let range = text.original(token.start..token.end());
                assert!(end <= range.start && range.end <= original.len(), "{original:?}");
                assert_eq!(original[range.start], token.text[0], "{original:?}");
                end = range.end;
            }
        }
    }
}
