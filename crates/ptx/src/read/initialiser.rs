//! A variable's initial value.

use super::lexer::{Lexer, Token};
use crate::{Literal, Result, limits};

/// What follows a variable's `=`. It can be very long, so it stays text, whose syntax is known to
/// be right.
#[derive(Clone, Copy, Debug)]
pub struct Initialiser<'t>(&'t str);

/// A part of an [`Initialiser`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Piece<'t> {
    /// `{`
    Open,
    /// `}`
    Close,
    /// A number.
    Value(Literal),
    /// An address.
    Address(Reference<'t>),
}

/// The address of a variable or a function, as in `0xFF00(generic(table)+4)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference<'t> {
    /// The variable or the function.
    pub name: &'t str,
    /// What is added to its address.
    pub offset: u64,
    /// Whether it is a generic address, and not one in the variable's own state space.
    pub is_generic: bool,
    /// The one byte that is taken of it.
    pub mask: Option<u64>,
}

/// The bits of a value that a mask selects, shifted down.
pub fn masked(value: u64, mask: u64) -> u64 {
    (value & mask).wrapping_shr(mask.trailing_zeros())
}

impl<'t> Initialiser<'t> {
    /// Its parts, in order. The braces are balanced.
    pub fn pieces(&self) -> impl Iterator<Item = Piece<'t>> + use<'t> {
        let mut lexer = Lexer::over(self.0).ok();
        std::iter::from_fn(move || {
            let lexer = lexer.as_mut()?;
            lexer.eat(',').and_then(|_| lexer.piece()).ok()
        })
    }
}

impl<'t> Lexer<'t> {
    pub fn initialiser(&mut self) -> Result<Initialiser<'t>> {
        let (start, mut depth) = (self.start, 0);
        loop {
            match self.piece()? {
                Piece::Open if depth > limits::NESTING => {
                    return Err(self.error("an initialiser is nested too deeply"));
                }
                Piece::Open => {
                    depth += 1;
                    continue;
                }
                Piece::Close if depth == 0 => return Err(self.expected("a value")),
                Piece::Close => depth -= 1,
                _ => {}
            }
            if depth == 0 {
                return Ok(Initialiser(&self.text[start..self.start]));
            } else if self.token != Token::Mark('}') {
                self.expect(',')?;
            }
        }
    }

    fn piece(&mut self) -> Result<Piece<'t>> {
        let literal = match self.token {
            Token::Mark('{') => return self.advance().map(|_| Piece::Open),
            Token::Mark('}') => return self.advance().map(|_| Piece::Close),
            token if token.is_identifier() => return self.reference(None),
            _ => self.literal()?,
        };
        match literal {
            Literal::Integer(mask) if self.eat('(')? => {
                let piece = match self.token {
                    token if token.is_identifier() => self.reference(Some(mask))?,
                    _ => Piece::Value(Literal::Integer(masked(self.integer()?, mask))),
                };
                self.expect(')').map(|()| piece)
            }
            _ => Ok(Piece::Value(literal)),
        }
    }

    fn reference(&mut self, mask: Option<u64>) -> Result<Piece<'t>> {
        let mut name = self.name()?;
        let is_generic = name == "generic" && self.eat('(')?;
        if is_generic {
            name = self.name()?;
            self.expect(')')?;
        }
        Ok(Piece::Address(Reference { name, offset: self.offset()?, is_generic, mask }))
    }
}
