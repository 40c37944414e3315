//! The grammar of constant expressions, which are evaluated as they are read.

use std::cmp::Ordering::{Equal, Greater, Less};

use super::lexer::{Lexer, Token};
use crate::constant::{Binary, Constant, Evaluated, OVERFLOW, Unary, WARP_SIZE};
use crate::{Literal, Result, limits};

/// Each operator with its spelling and its precedence. A spelling comes before its own prefixes.
const OPERATORS: [(&str, u8, Binary); 18] = [
    ("*", 10, Binary::Multiply),
    ("/", 10, Binary::Divide),
    ("%", 10, Binary::Remainder),
    ("+", 9, Binary::Add),
    ("-", 9, Binary::Subtract),
    ("<<", 8, Binary::ShiftLeft),
    (">>", 8, Binary::ShiftRight),
    ("<=", 7, Binary::Compare(&[Some(Less), Some(Equal)])),
    (">=", 7, Binary::Compare(&[Some(Greater), Some(Equal)])),
    ("<", 7, Binary::Compare(&[Some(Less)])),
    (">", 7, Binary::Compare(&[Some(Greater)])),
    ("==", 6, Binary::Compare(&[Some(Equal)])),
    ("!=", 6, Binary::Compare(&[Some(Less), Some(Greater), None])),
    ("&&", 2, Binary::And),
    ("||", 1, Binary::Or),
    ("&", 5, Binary::BitAnd),
    ("^", 4, Binary::BitXor),
    ("|", 3, Binary::BitOr),
];

/// The line of the first division that overflows. Every expression that can be read is evaluated,
/// whatever statement it is in.
pub fn overflowing_division(text: &[u8]) -> Option<usize> {
    let mut lexer = Lexer::new(text).ok()?;
    while lexer.token != Token::End {
        let start = lexer.start;
        if matches!(lexer.token, Token::Number(_) | Token::Name(WARP_SIZE) | Token::Mark(_)) {
            match lexer.literal() {
                Err(error) if error.message == OVERFLOW => return Some(error.line),
                _ => {}
            }
        }
        if lexer.start == start {
            lexer.advance().ok()?;
        }
    }
    None
}

impl Lexer<'_> {
    /// A constant expression.
    pub fn literal(&mut self) -> Result<Literal> {
        self.conditional(0).map(Literal::from)
    }

    /// A constant expression whose value is an integer.
    pub fn integer(&mut self) -> Result<u64> {
        let value = self.conditional(0)?;
        value.integer().map_err(|_| self.error("expected an integer"))
    }

    /// A constant with no binary operator outside parentheses.
    pub fn term(&mut self) -> Result<Literal> {
        self.unary(0).map(Literal::from)
    }

    fn conditional(&mut self, depth: usize) -> Result<Constant> {
        let condition = self.binary(0, depth)?;
        if !self.eat('?')? {
            return Ok(condition);
        }
        let first = self.conditional(depth + 1)?;
        self.expect(':')?;
        let second = self.conditional(depth + 1)?;
        self.evaluated(condition.choose(first, second))
    }

    /// An expression whose operators have a precedence above `floor`.
    fn binary(&mut self, floor: u8, depth: usize) -> Result<Constant> {
        let mut left = self.unary(depth)?;
        while let Some((spelling, precedence, operator)) = self.operator() {
            if precedence <= floor {
                break;
            }
            // Each character is a token.
            for _ in 0..spelling.len() {
                self.advance()?;
            }
            let right = self.binary(precedence, depth + 1)?;
            left = self.evaluated(operator.apply(left, right))?;
        }
        Ok(left)
    }

    /// The binary operator that is next. A `%` with a letter or a digit after it begins a name.
    fn operator(&self) -> Option<(&'static str, u8, Binary)> {
        match self.token {
            // This ends most constants, and a table can have millions of them.
            Token::Mark(',') => None,
            Token::Mark(_) | Token::Name("%") => {
                let rest = &self.text[self.start..];
                OPERATORS.into_iter().find(|(spelling, ..)| rest.starts_with(spelling))
            }
            _ => None,
        }
    }

    fn unary(&mut self, depth: usize) -> Result<Constant> {
        if depth > limits::NESTING {
            return Err(self.error("an expression is nested too deeply"));
        }
        let operator = match self.token {
            Token::Number(text) | Token::Name(text @ WARP_SIZE) => {
                let value = Constant::parse(text).ok_or_else(|| self.expected("a number"))?;
                self.advance()?;
                return Ok(value);
            }
            Token::Mark('(') => return self.parenthesised(depth),
            Token::Mark('+') => Unary::Plus,
            Token::Mark('-') => Unary::Minus,
            Token::Mark('!') => Unary::Not,
            Token::Mark('~') => Unary::Complement,
            _ => return Err(self.expected("an operand")),
        };
        self.advance()?;
        let operand = self.unary(depth + 1)?;
        self.evaluated(operator.apply(operand))
    }

    /// An expression in parentheses, or a cast with its operand.
    fn parenthesised(&mut self, depth: usize) -> Result<Constant> {
        self.expect('(')?;
        let cast = match self.token {
            Token::Dot("s64") => Unary::ToSigned,
            Token::Dot("u64") => Unary::ToUnsigned,
            Token::Dot(_) => return Err(self.expected("a cast to `.s64` or `.u64`")),
            _ => {
                let inner = self.conditional(depth + 1)?;
                self.expect(')')?;
                return Ok(inner);
            }
        };
        self.advance()?;
        self.expect(')')?;
        let operand = self.unary(depth + 1)?;
        self.evaluated(cast.apply(operand))
    }

    fn evaluated(&self, value: Evaluated) -> Result<Constant> {
        value.map_err(|reason| self.error(reason))
    }
}
