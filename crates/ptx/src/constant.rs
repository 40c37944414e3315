//! The values of constant expressions, and PTX's rules for their operators.
//!
//! Where the ISA is silent, or `ptxas` departs from it, the rule is that of `ptxas`: a checked or a
//! simulated kernel must compute what the plain kernel computes on a GPU.

use std::cmp::Ordering;

use crate::Literal;

/// The name of the one predefined constant.
pub const WARP_SIZE: &str = "WARP_SZ";

/// A value with its type. Only operators tell signed from unsigned, so a [`Literal`] does not.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant {
    Signed(i64),
    Unsigned(u64),
    /// The bits of an `f32`, which no operator takes.
    Single(u32),
    Double(f64),
}

/// A value, or why an operator does not take its operands.
pub type Evaluated<T = Constant> = Result<T, &'static str>;

/// Only the most negative integer divided by -1 does.
pub const OVERFLOW: &str = "a constant division overflows";
const DIVISION_BY_ZERO: &str = "a constant expression divides by zero";
const NEEDS_INTEGER: &str = "an operator that needs an integer has a floating-point operand";
const MIXED: &str = "an operator has an integer and a floating-point operand";
const SINGLE: &str = "a `0f` constant cannot be part of an expression: write it in decimal";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Plus,
    Minus,
    Not,
    Complement,
    /// `(.s64)`
    ToSigned,
    /// `(.u64)`
    ToUnsigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Multiply,
    Divide,
    Remainder,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    /// Holds if the order of its operands is among these. The order is `None` if one is a NaN.
    Compare(&'static [Option<Ordering>]),
    BitAnd,
    BitXor,
    BitOr,
    And,
    Or,
}

impl Constant {
    /// The value of one token: a number, or [`WARP_SIZE`].
    pub fn parse(token: &str) -> Option<Self> {
        let (prefix, digits) = token.split_at_checked(2).unwrap_or_default();
        match prefix {
            _ if token == WARP_SIZE => Some(Self::Signed(32)),
            "0x" | "0X" => Self::parse_integer(digits, 16),
            "0b" | "0B" => Self::parse_integer(digits, 2),
            "0f" | "0F" if digits.len() == 8 => {
                u32::from_str_radix(digits, 16).ok().map(Self::Single)
            }
            "0d" | "0D" if digits.len() == 16 => {
                let bits = u64::from_str_radix(digits, 16).ok()?;
                Some(Self::Double(f64::from_bits(bits)))
            }
            _ if token.contains(['.', 'e', 'E']) => {
                let value: f64 = token.parse().ok()?;
                value.is_finite().then_some(Self::Double(value))
            }
            _ if token.starts_with('0') => Self::parse_integer(token, 8),
            _ => Self::parse_integer(token, 10),
        }
    }

    /// A literal is signed, unless it has the suffix or is too large for that.
    fn parse_integer(text: &str, radix: u32) -> Option<Self> {
        let unsuffixed = text.strip_suffix(['U', 'u']);
        let value = u64::from_str_radix(unsuffixed.unwrap_or(text), radix).ok()?;
        match i64::try_from(value) {
            Ok(signed) if unsuffixed.is_none() => Some(Self::Signed(signed)),
            _ => Some(Self::Unsigned(value)),
        }
    }

    /// The bits of an integer.
    pub fn integer(self) -> Evaluated<u64> {
        match self {
            Self::Signed(value) => Ok(value as u64),
            Self::Unsigned(value) => Ok(value),
            Self::Single(_) => Err(SINGLE),
            Self::Double(_) => Err(NEEDS_INTEGER),
        }
    }

    /// `self ? first : second`. The ISA converts the two to one type, but `ptxas` keeps the type of
    /// the chosen value.
    pub fn choose(self, first: Self, second: Self) -> Evaluated {
        match (first, second) {
            (Self::Single(_), _) | (_, Self::Single(_)) => return Err(SINGLE),
            (Self::Double(_), Self::Double(_)) => {}
            (Self::Double(_), _) | (_, Self::Double(_)) => return Err(MIXED),
            _ => {}
        }
        Ok(if self.integer()? != 0 { first } else { second })
    }

    fn truth(holds: bool) -> Self {
        Self::Signed(holds.into())
    }
}

impl From<Constant> for Literal {
    fn from(constant: Constant) -> Self {
        match constant {
            Constant::Signed(value) => Self::Integer(value as u64),
            Constant::Unsigned(value) => Self::Integer(value),
            Constant::Single(bits) => Self::Single(bits),
            Constant::Double(value) => Self::Double(value),
        }
    }
}

impl Unary {
    pub fn apply(self, operand: Constant) -> Evaluated {
        use Constant::*;
        Ok(match (self, operand) {
            (_, Single(_)) => return Err(SINGLE),
            (Self::Plus, _) => operand,
            (Self::Minus, Signed(value)) => Signed(value.wrapping_neg()),
            (Self::Minus, Unsigned(value)) => Unsigned(value.wrapping_neg()),
            (Self::Minus, Double(value)) => Double(-value),
            (Self::Not, _) => Constant::truth(operand.integer()? == 0),
            (Self::Complement, _) => Unsigned(!operand.integer()?),
            (Self::ToSigned, _) => Signed(operand.integer()? as i64),
            (Self::ToUnsigned, _) => Unsigned(operand.integer()?),
        })
    }
}

fn compare<T: PartialOrd>(left: T, right: T, orders: &[Option<Ordering>]) -> Constant {
    Constant::truth(orders.contains(&left.partial_cmp(&right)))
}

impl Binary {
    pub fn apply(self, left: Constant, right: Constant) -> Evaluated {
        use Constant::*;
        match (left, right) {
            (Single(_), _) | (_, Single(_)) => Err(SINGLE),
            (Double(left), Double(right)) => self.of_doubles(left, right),
            (Double(_), _) | (_, Double(_)) => Err(MIXED),
            (Signed(left), Signed(right)) => self.of_signed(left, right),
            // A shift has the type of its left operand. Other operators become unsigned.
            (Signed(left), Unsigned(count)) if self.is_shift() => {
                self.of_signed(left, count as i64)
            }
            _ => self.of_unsigned(left.integer()?, right.integer()?),
        }
    }

    fn is_shift(self) -> bool {
        matches!(self, Self::ShiftLeft | Self::ShiftRight)
    }

    fn of_doubles(self, left: f64, right: f64) -> Evaluated {
        let value = match self {
            Self::Multiply => left * right,
            Self::Divide if right == 0.0 => return Err(DIVISION_BY_ZERO),
            Self::Divide => left / right,
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Compare(orders) => return Ok(compare(left, right, orders)),
            _ => return Err(NEEDS_INTEGER),
        };
        Ok(Constant::Double(value))
    }

    fn of_signed(self, left: i64, right: i64) -> Evaluated {
        let value = match self {
            Self::Compare(orders) => return Ok(compare(left, right, orders)),
            Self::Divide if right == 0 => return Err(DIVISION_BY_ZERO),
            Self::Divide => left.checked_div(right).ok_or(OVERFLOW)?,
            Self::ShiftRight => left.wrapping_shr(right as u32),
            // The remainder is unsigned, whatever its operands are.
            Self::Remainder => return self.of_unsigned(left as u64, right as u64),
            // The other operators give the same bits for both types.
            _ => self.of_unsigned(left as u64, right as u64)?.integer()? as i64,
        };
        Ok(Constant::Signed(value))
    }

    fn of_unsigned(self, left: u64, right: u64) -> Evaluated {
        let value = match self {
            Self::Multiply => left.wrapping_mul(right),
            Self::Divide => left.checked_div(right).ok_or(DIVISION_BY_ZERO)?,
            Self::Remainder => left.checked_rem(right).ok_or(DIVISION_BY_ZERO)?,
            Self::Add => left.wrapping_add(right),
            Self::Subtract => left.wrapping_sub(right),
            // `ptxas` takes the count modulo 64.
            Self::ShiftLeft => left.wrapping_shl(right as u32),
            Self::ShiftRight => left.wrapping_shr(right as u32),
            Self::BitAnd => left & right,
            Self::BitXor => left ^ right,
            Self::BitOr => left | right,
            Self::And => return Ok(Constant::truth(left != 0 && right != 0)),
            Self::Or => return Ok(Constant::truth(left != 0 || right != 0)),
            Self::Compare(orders) => return Ok(compare(left, right, orders)),
        };
        Ok(Constant::Unsigned(value))
    }
}
