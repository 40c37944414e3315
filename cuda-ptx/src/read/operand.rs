//! Operands and constants.

use super::lexer::{Lexer, Token};
use crate::{Literal, Operand, Result, limits};

impl Literal {
    fn parse(text: &str) -> Option<Self> {
        let integer = |digits: &str, radix| {
            u64::from_str_radix(digits.strip_suffix(['U', 'u']).unwrap_or(digits), radix).ok()
        };
        Some(match text.split_at_checked(2).unwrap_or(("", "")) {
            ("0x" | "0X", digits) => Self::Integer(integer(digits, 16)?),
            ("0b" | "0B", digits) => Self::Integer(integer(digits, 2)?),
            ("0f" | "0F", digits) if digits.len() == 8 => Self::Single(integer(digits, 16)? as u32),
            ("0d" | "0D", digits) if digits.len() == 16 => {
                Self::Double(f64::from_bits(integer(digits, 16)?))
            }
            _ if text.contains(['.', 'e', 'E']) => Self::Double(text.parse().ok()?),
            _ => Self::Integer(integer(text, if text.starts_with('0') { 8 } else { 10 })?),
        })
    }
}

type Operator = fn(u64, u64) -> Option<u64>;

impl<'t> Lexer<'t> {
    pub fn operand(&mut self) -> Result<Operand<&'t str>> {
        if self.eat('{')? {
            self.list('}', Self::scalar).map(Operand::Vector)
        } else if self.eat('[')? {
            let address = match self.token {
                Token::Name(_) => Operand::Address(Some(self.name()?), self.offset()?),
                _ => Operand::Address(None, self.integer()?),
            };
            self.expect(']').map(|()| address)
        } else {
            self.scalar()
        }
    }

    /// An operand of `call`, where parentheses enclose a list and not an expression.
    pub fn call_operand(&mut self) -> Result<Operand<&'t str>> {
        if self.eat('(')? { self.list(')', Self::scalar).map(Operand::List) } else { self.scalar() }
    }

    fn scalar(&mut self) -> Result<Operand<&'t str>> {
        if self.eat('!')? {
            return self.name().map(Operand::Not);
        }
        if !matches!(self.token, Token::Name(name) if name != "WARP_SZ") {
            return self.literal().map(Operand::Literal);
        }
        let name = self.name()?;
        Ok(if let Token::Dot(component @ ("x" | "y" | "z" | "w")) = self.token {
            self.advance().map(|_| Operand::Component(name, component.as_bytes()[0].into()))?
        } else if self.eat('|')? {
            Operand::Pair(name, self.name()?)
        } else if self.eat('[')? {
            let index = self.integer()?;
            self.expect(']').map(|()| Operand::Element(name, index))?
        } else if matches!(self.token, Token::Mark('+' | '-')) {
            Operand::Offset(name, self.offset()?)
        } else {
            Operand::Name(name)
        })
    }

    /// What is added to a name, if anything is.
    pub fn offset(&mut self) -> Result<u64> {
        if matches!(self.token, Token::Mark('+' | '-')) { self.integer() } else { Ok(0) }
    }

    pub fn integer(&mut self) -> Result<u64> {
        match self.literal()? {
            Literal::Integer(value) => Ok(value),
            _ => Err(self.error("expected an integer")),
        }
    }

    /// A constant expression.
    pub fn literal(&mut self) -> Result<Literal> {
        self.expression(0, 0)
    }

    /// An expression whose operators bind more tightly than `floor`.
    fn expression(&mut self, floor: u8, depth: usize) -> Result<Literal> {
        let mut left = self.term(depth)?;
        while let Token::Mark(mark) = self.token {
            let (binding, apply): (u8, Operator) = match mark {
                '|' => (1, |a, b| Some(a | b)),
                '^' => (2, |a, b| Some(a ^ b)),
                '&' => (3, |a, b| Some(a & b)),
                '<' => (4, |a, b| a.checked_shl(b as u32)),
                '>' => (4, |a, b| (a as i64).checked_shr(b as u32).map(|n| n as u64)),
                '+' => (5, |a, b| Some(a.wrapping_add(b))),
                '-' => (5, |a, b| Some(a.wrapping_sub(b))),
                '*' => (6, |a, b| Some(a.wrapping_mul(b))),
                '/' => (6, |a, b| (a as i64).checked_div(b as i64).map(|n| n as u64)),
                _ => break,
            };
            if binding <= floor {
                break;
            }
            self.advance()?;
            if matches!(mark, '<' | '>') {
                self.expect(mark)?;
            }
            let value = match (left, self.expression(binding, depth + 1)?) {
                (Literal::Integer(a), Literal::Integer(b)) => apply(a, b),
                _ => None,
            };
            left = Literal::Integer(value.ok_or_else(|| self.error("unsupported expression"))?);
        }
        Ok(left)
    }

    /// A constant with no binary operator outside parentheses.
    pub fn term(&mut self, depth: usize) -> Result<Literal> {
        if depth > limits::NESTING {
            return Err(self.error("an expression is nested too deeply"));
        }
        match self.token {
            Token::Number(text) => {
                let literal = Literal::parse(text).ok_or_else(|| self.expected("a number"))?;
                self.advance().map(|_| literal)
            }
            Token::Name("WARP_SZ") => self.advance().map(|_| Literal::Integer(32)),
            Token::Mark('(') => {
                self.advance()?;
                let inner = self.expression(0, depth + 1)?;
                self.expect(')').map(|()| inner)
            }
            Token::Mark(mark @ ('+' | '-' | '~')) => {
                self.advance()?;
                match (mark, self.term(depth + 1)?) {
                    ('+', literal) => Ok(literal),
                    ('-', Literal::Integer(n)) => Ok(Literal::Integer(n.wrapping_neg())),
                    ('-', Literal::Single(bits)) => Ok(Literal::Single(bits ^ 1 << 31)),
                    ('-', Literal::Double(x)) => Ok(Literal::Double(-x)),
                    (_, Literal::Integer(n)) => Ok(Literal::Integer(!n)),
                    _ => Err(self.error("`~` needs an integer")),
                }
            }
            _ => Err(self.expected("an operand")),
        }
    }
}
