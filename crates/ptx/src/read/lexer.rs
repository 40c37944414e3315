//! Classifies tokens, with one token of look-ahead and its line.

use std::collections::HashMap;
use std::fmt;

use crate::constant::WARP_SIZE;
use crate::tokens::{Tokens, is_fraction, is_word};
use crate::{Error, Result, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'t> {
    Name(&'t str),
    /// A directive or a modifier, without its dot.
    Dot(&'t str),
    Number(&'t str),
    /// Without its quotes.
    String(&'t str),
    Mark(char),
    End,
}

impl Token<'_> {
    /// Whether it names a register, a variable, a function or a label, and not a constant.
    pub fn is_identifier(self) -> bool {
        matches!(self, Self::Name(name) if name != WARP_SIZE)
    }
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(text) | Self::Number(text) => write!(f, "`{text}`"),
            Self::Dot(text) => write!(f, "`.{text}`"),
            Self::String(_) => f.write_str("a string"),
            Self::Mark(mark) => write!(f, "`{}`", mark.escape_default()),
            Self::End => f.write_str("the end of the text"),
        }
    }
}

pub struct Lexer<'t> {
    pub text: &'t str,
    tokens: Tokens<'t>,
    /// The next token, which has not been consumed.
    pub token: Token<'t>,
    /// Where `token` starts in the text, and its line.
    pub start: usize,
    pub line: usize,
    /// For each position of inlined code in this function, that of its outermost caller.
    pub callers: HashMap<[u64; 3], [u64; 3]>,
    statements: usize,
}

fn count_lines(text: &[u8]) -> usize {
    text.iter().filter(|&&byte| byte == b'\n').count()
}

impl<'t> Lexer<'t> {
    pub fn new(text: &'t [u8]) -> Result<Self> {
        let text = text.split(|&byte| byte == 0).next().unwrap_or_default();
        if text.len() > limits::TEXT_BYTES {
            return Err(Error { line: 1, message: "the text is too long".into() });
        }
        let Some(text) = std::str::from_utf8(text).ok().filter(|text| text.is_ascii()) else {
            let before = text.split(|byte| !byte.is_ascii()).next().unwrap_or_default();
            let message = "a byte is not ASCII".into();
            return Err(Error { line: 1 + count_lines(before), message });
        };
        Self::over(text)
    }

    /// The text is ASCII.
    pub fn over(text: &'t str) -> Result<Self> {
        let (tokens, token, callers) = (Tokens(text.as_bytes()), Token::End, HashMap::new());
        let mut lexer = Self { text, tokens, token, start: 0, line: 1, callers, statements: 0 };
        lexer.advance().map(|_| lexer)
    }

    pub fn count_statement(&mut self) -> Result<()> {
        self.statements += 1;
        let is_within = self.statements <= limits::STATEMENTS;
        if is_within { Ok(()) } else { Err(self.error("the module has too many instructions")) }
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        Error { line: self.line, message: message.into() }
    }

    pub fn expected(&self, what: &str) -> Error {
        self.error(format!("expected {what}, found {}", self.token))
    }

    /// Consumes the next token.
    pub fn advance(&mut self) -> Result<Token<'t>> {
        let length = self.tokens.next().map_or(0, <[u8]>::len);
        let start = self.text.len() - self.tokens.0.len() - length;
        self.line += count_lines(&self.text.as_bytes()[self.start..start]);
        self.start = start;
        let next = self.classify(&self.text[start..start + length])?;
        Ok(std::mem::replace(&mut self.token, next))
    }

    /// The token after the next one.
    pub fn peek(&self) -> Result<Token<'t>> {
        let mut tokens = self.tokens.clone();
        let length = tokens.next().map_or(0, <[u8]>::len);
        let end = self.text.len() - tokens.0.len();
        self.classify(&self.text[end - length..end])
    }

    fn classify(&self, text: &'t str) -> Result<Token<'t>> {
        Ok(match *text.as_bytes() {
            [] => Token::End,
            [b'.', ..] if is_fraction(text.as_bytes()) => Token::Number(text),
            [b'.', ..] => Token::Dot(&text[1..]),
            [b'0'..=b'9', ..] => Token::Number(text),
            [b'"', .., b'"'] => Token::String(&text[1..text.len() - 1]),
            [b'"', ..] => return Err(self.error("a string never ends")),
            [b'/', b'*', ..] => return Err(self.error("a comment never ends")),
            [first, ..] if is_word(first) || first == b'%' => Token::Name(text),
            [first, ..] => Token::Mark(first.into()),
        })
    }

    /// Consumes `token` if it is next.
    pub fn accept(&mut self, token: Token<'_>) -> Result<bool> {
        let found = self.token == token;
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    pub fn eat(&mut self, mark: char) -> Result<bool> {
        self.accept(Token::Mark(mark))
    }

    pub fn expect(&mut self, mark: char) -> Result<()> {
        if self.eat(mark)? { Ok(()) } else { Err(self.expected(&format!("`{mark}`"))) }
    }

    pub fn name(&mut self) -> Result<&'t str> {
        let Token::Name(name) = self.token else { return Err(self.expected("a name")) };
        self.advance().map(|_| name)
    }

    /// Consumes a directive or a modifier, if one is next.
    pub fn dot(&mut self) -> Result<Option<&'t str>> {
        let Token::Dot(word) = self.token else { return Ok(None) };
        self.advance().map(|_| Some(word))
    }

    /// Items with commas between them, up to and including `end`.
    pub fn list<T>(
        &mut self,
        end: char,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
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

    /// Skips tokens up to and including `end`, and returns the position after that.
    pub fn skip_past(&mut self, end: char) -> Result<usize> {
        while self.token != Token::Mark(end) && self.token != Token::End {
            self.advance()?;
        }
        let after = self.start + 1;
        self.expect(end).map(|()| after)
    }

    pub fn string(&mut self) -> Result<&'t str> {
        let Token::String(text) = self.token else { return Err(self.expected("a string")) };
        self.advance().map(|_| text)
    }
}
