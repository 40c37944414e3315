//! Splits text into tokens.

use std::fmt;

use super::Parsed;
use crate::{LoadError, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'t> {
    Name(&'t str),
    /// A directive or a modifier, without its dot.
    Dot(&'t str),
    Number(&'t str),
    String,
    Mark(char),
    End,
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(text) | Self::Number(text) => write!(f, "`{text}`"),
            Self::Dot(text) => write!(f, "`.{text}`"),
            Self::String => f.write_str("a string"),
            Self::Mark(mark) => write!(f, "`{}`", mark.escape_default()),
            Self::End => f.write_str("the end of the text"),
        }
    }
}

pub struct Lexer<'t> {
    rest: &'t str,
    /// The next token, which has not been consumed.
    pub token: Token<'t>,
    /// The line of `token`.
    pub line: usize,
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

fn count_lines(text: &[u8]) -> usize {
    text.iter().filter(|&&byte| byte == b'\n').count()
}

impl<'t> Lexer<'t> {
    pub fn new(text: &'t [u8]) -> Parsed<Self> {
        let text = text.split(|&byte| byte == 0).next().unwrap_or_default();
        if text.len() > limits::TEXT_BYTES {
            return Err(LoadError { line: 1, message: "the text is too long".into() });
        }
        let Some(rest) = std::str::from_utf8(text).ok().filter(|text| text.is_ascii()) else {
            let before = text.split(|byte| !byte.is_ascii()).next().unwrap_or_default();
            let message = "a byte is not ASCII".into();
            return Err(LoadError { line: 1 + count_lines(before), message });
        };
        let mut lexer = Self { rest, token: Token::End, line: 1 };
        lexer.advance()?;
        Ok(lexer)
    }

    pub fn error(&self, message: impl Into<String>) -> LoadError {
        LoadError { line: self.line, message: message.into() }
    }

    pub fn expected(&self, what: &str) -> LoadError {
        self.error(format!("expected {what}, found {}", self.token))
    }

    fn cut(&mut self, length: usize) -> &'t str {
        let (head, rest) = self.rest.split_at(length);
        self.rest = rest;
        head
    }

    fn skip_blanks(&mut self) -> Parsed<()> {
        loop {
            let length = match self.rest.as_bytes() {
                [b'/', b'/', ..] => self.rest.find('\n').unwrap_or(self.rest.len()),
                [b'/', b'*', ..] => {
                    self.rest[2..].find("*/").ok_or_else(|| self.error("a comment never ends"))? + 4
                }
                [byte, ..] if byte.is_ascii_whitespace() => 1,
                _ => return Ok(()),
            };
            self.line += count_lines(self.cut(length).as_bytes());
        }
    }

    /// The length of the token at the start, given how far each of its later parts reaches.
    fn measure(&self, step: impl Fn(&[u8], usize) -> usize) -> usize {
        let (bytes, mut end) = (self.rest.as_bytes(), 1);
        while end < bytes.len() {
            match step(bytes, end) {
                0 => break,
                length => end += length,
            }
        }
        end.min(bytes.len())
    }

    /// Consumes the next token.
    pub fn advance(&mut self) -> Parsed<Token<'t>> {
        self.skip_blanks()?;
        let next = match self.rest.as_bytes().first() {
            None => Token::End,
            Some(b'.') => {
                let length = self.measure(|bytes, at| match bytes[at..] {
                    [b':', b':', ..] => 2,
                    _ => is_word(bytes[at]).into(),
                });
                Token::Dot(&self.cut(length)[1..])
            }
            Some(b'0'..=b'9') => {
                let length = self.measure(|bytes, at| {
                    let decimal = !matches!(bytes[1] | 0x20, b'x' | b'f' | b'd');
                    let exponent = decimal && bytes[at - 1] | 0x20 == b'e';
                    let signed = exponent && matches!(bytes[at], b'+' | b'-');
                    (is_word(bytes[at]) || bytes[at] == b'.' || signed).into()
                });
                Token::Number(self.cut(length))
            }
            Some(b'"') => {
                let length = self.measure(|bytes, at| match bytes[at] {
                    b'"' | b'\n' => 0,
                    b'\\' => 2,
                    _ => 1,
                });
                self.cut(length);
                let rest = self.rest.strip_prefix('"');
                self.rest = rest.ok_or_else(|| self.error("a string never ends"))?;
                Token::String
            }
            Some(&byte) if is_word(byte) || byte == b'%' => {
                Token::Name(self.cut(self.measure(|bytes, at| is_word(bytes[at]).into())))
            }
            Some(&byte) => {
                self.cut(1);
                Token::Mark(byte.into())
            }
        };
        Ok(std::mem::replace(&mut self.token, next))
    }

    /// Consumes `token` if it is next.
    pub fn accept(&mut self, token: Token<'_>) -> Parsed<bool> {
        let found = self.token == token;
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    pub fn eat(&mut self, mark: char) -> Parsed<bool> {
        self.accept(Token::Mark(mark))
    }

    pub fn expect(&mut self, mark: char) -> Parsed<()> {
        if self.eat(mark)? { Ok(()) } else { Err(self.expected(&format!("`{mark}`"))) }
    }

    pub fn name(&mut self) -> Parsed<&'t str> {
        let Token::Name(name) = self.token else { return Err(self.expected("a name")) };
        self.advance().map(|_| name)
    }

    /// Consumes a directive or a modifier, if one is next.
    pub fn dot(&mut self) -> Parsed<Option<&'t str>> {
        let Token::Dot(word) = self.token else { return Ok(None) };
        self.advance().map(|_| Some(word))
    }

    /// Items with commas between them, up to and including `end`.
    pub fn list<T>(
        &mut self,
        end: char,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(end)? {
            if !items.is_empty() && !self.eat(',')? {
                return Err(self.expected(&format!("`,` or `{end}`")));
            }
            if items.len() == limits::LIST_ITEMS {
                return Err(self.error("a list is too long"));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Skips tokens up to and including `end`.
    pub fn skip_past(&mut self, end: char) -> Parsed<()> {
        while self.token != Token::Mark(end) && self.token != Token::End {
            self.advance()?;
        }
        self.expect(end)
    }

    /// Skips `.pragma`, `.file` or `.loc`, which do not affect execution, if one is next.
    pub fn skip_annotation(&mut self) -> Parsed<bool> {
        if self.accept(Token::Dot("pragma"))? {
            self.list(';', Self::string)?;
        } else if self.accept(Token::Dot("file"))? {
            self.integer()?;
            self.string()?;
            while self.eat(',')? {
                self.integer()?;
            }
        } else if self.accept(Token::Dot("loc"))? {
            self.position()?;
            while self.eat(',')? {
                match self.name()? {
                    "inlined_at" => self.position()?,
                    _ => drop(self.operand()?),
                }
            }
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn position(&mut self) -> Parsed<()> {
        (0..3).try_for_each(|_| self.integer().map(drop))
    }

    fn string(&mut self) -> Parsed<()> {
        if self.accept(Token::String)? { Ok(()) } else { Err(self.expected("a string")) }
    }
}
