//! What is known of an integer: an interval, the bits that can be set, and a region that it is an
//! offset into.

use crate::check::opcode::{Comparison, Sign};
use crate::check::region::RegionId;

/// The address that an offset is added to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Base {
    pub region: RegionId,
    pub is_generic: bool,
    /// A power of two that the address is a multiple of.
    pub align: u64,
}

/// The values of `base + n` modulo 2 to the `bits`, for each whole number `n` from `low` to `high`
/// whose low bits are among `ones`. So sums and products need no care for wrapping.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub base: Option<Base>,
    bits: u32,
    low: i128,
    high: i128,
    ones: u64,
}

pub fn mask(bits: u32) -> u64 {
    u64::MAX >> (64 - bits.min(64))
}

/// All bits but so many low ones.
fn above(zeros: u32) -> u64 {
    u64::MAX.checked_shl(zeros).unwrap_or(0)
}

impl Range {
    pub fn new(bits: u32, low: i128, high: i128, ones: u64) -> Self {
        let bits = bits.min(64);
        let modulus = 1i128 << bits;
        let (low, length) = match high.checked_sub(low) {
            Some(length) if length < modulus - 1 => (low.rem_euclid(modulus), length),
            _ => (0, modulus - 1),
        };
        let mut range = Self { base: None, bits, low, high: low + length, ones: ones & mask(bits) };
        if length == 0 {
            range.ones = low as u64;
        } else if range.high < modulus {
            range.high = range.high.min(range.ones.into()).max(low);
            range.ones &= !above(64 - (range.high as u64).leading_zeros());
        }
        if low >= modulus / 2 {
            range.low -= modulus;
            range.high -= modulus;
        }
        range
    }

    pub fn any(bits: u32) -> Self {
        Self::with_ones(bits, u64::MAX)
    }

    pub fn with_ones(bits: u32, ones: u64) -> Self {
        Self::new(bits, 0, mask(bits).into(), ones)
    }

    pub fn exactly(bits: u32, value: i128) -> Self {
        Self::new(bits, value, value, u64::MAX)
    }

    pub fn with_base(self, base: Option<Base>) -> Self {
        Self { base, ..self }
    }

    /// The same values, with no base.
    pub fn as_number(self) -> Self {
        let Some(base) = self.base else { return self };
        Self::with_ones(self.bits, above((self.ones | base.align).trailing_zeros()))
    }

    /// How many low bits of the offset are zero.
    pub fn zeros(self) -> u32 {
        self.ones.trailing_zeros()
    }

    pub fn constant(self) -> Option<u64> {
        (self.base.is_none() && self.low == self.high).then_some(self.ones)
    }

    /// The least and the greatest value of the offset, read with a sign or without.
    pub fn bounds(self, sign: Sign) -> (i128, i128) {
        let modulus = 1i128 << self.bits;
        let least = if sign == Sign::Signed { -modulus / 2 } else { 0 };
        let low = (self.low - least).rem_euclid(modulus) + least;
        // Mutant: `(low + self.high - self.low).min(least + modulus - 1)`.
        let high = low + (self.high - self.low);
        if high < least + modulus {
            (low, high)
        } else if i128::from(self.ones) < least + modulus {
            (0, self.ones.into())
        } else {
            (least, least + modulus - 1)
        }
    }

    /// Whether no bit can be set in both, so that their `or` and their `xor` are their sum.
    pub fn is_disjoint(self, other: Self) -> bool {
        // Mutant: `self.as_number().ones & other.as_number().ones <= 1`.
        self.as_number().ones & other.as_number().ones == 0
    }

    /// The values of either.
    pub fn join(self, other: Self) -> Self {
        if self.base != other.base {
            return self.as_number().join(other.as_number());
        }
        // Mutant: `self.low`.
        let low = self.low.min(other.low);
        let high = self.high.max(other.high);
        Self::new(self.bits, low, high, self.ones | other.ones).with_base(self.base)
    }

    /// Keeps only its base and its alignment.
    pub fn widened(self) -> Self {
        Self::with_ones(self.bits, above(self.zeros())).with_base(self.base)
    }

    pub fn plus(self, other: Self) -> Self {
        if self.base.is_some() && other.base.is_some() {
            return self.as_number().plus(other.as_number());
        }
        let either = self.ones | other.ones;
        // Mutant: `false`.
        let can_carry = self.ones & other.ones != 0;
        let ones = if can_carry { above(either.trailing_zeros()) } else { either };
        let sum = Self::new(self.bits, self.low + other.low, self.high + other.high, ones);
        sum.with_base(self.base.or(other.base))
    }

    pub fn negated(self) -> Self {
        let Self { bits, low, high, ones, .. } = self.as_number();
        // Mutant: `Self::new(bits, -high, -low, ones)`.
        Self::new(bits, -high, -low, above(ones.trailing_zeros()))
    }

    pub fn times(self, other: Self) -> Self {
        let [a, b] = [self, other].map(Self::as_number);
        let ones = match b.constant() {
            Some(factor) if factor.is_power_of_two() => a.ones << factor.ilog2(),
            _ => above(a.zeros() + b.zeros()),
        };
        // Mutant: `[(a.low, b.low), (a.low, b.low), (a.high, b.high), (a.high, b.high)]`.
        let corners = [(a.low, b.low), (a.low, b.high), (a.high, b.low), (a.high, b.high)];
        let products = corners.map(|(x, y)| x.checked_mul(y));
        // `None` is the least.
        match (products.into_iter().min().flatten(), products.into_iter().max().flatten()) {
            (Some(low), Some(high)) => Self::new(a.bits, low, high, ones),
            _ => Self::with_ones(a.bits, ones),
        }
    }

    /// The low `from` bits, extended or truncated to `to` bits.
    pub fn converted(self, from: u32, sign: Sign, to: u32) -> Self {
        let number = self.as_number();
        let part = Self::new(from, number.low, number.high, number.ones);
        // Mutant: `part.bounds(Sign::Signed)`.
        let (low, high) = part.bounds(sign);
        Self::new(to, low, high, if low < 0 { part.ones | above(from) } else { part.ones })
    }

    pub fn shifted_left(self, count: Self) -> Self {
        match count.as_number().bounds(Sign::Unsigned) {
            (least, most) if most < self.bits.into() => {
                // Mutant: `self.times(Self::exactly(self.bits, 1 << least))`.
                self.times(Self::new(self.bits, 1 << least, 1 << most, above(least as u32)))
            }
            _ => Self::with_ones(self.bits, above(self.as_number().zeros())),
        }
    }

    pub fn shifted_right(self, count: Self, sign: Sign) -> Self {
        let number = self.as_number();
        let (low, high) = number.bounds(sign);
        // A longer shift counts as one by all the bits.
        let (least, most) = count.as_number().bounds(Sign::Unsigned);
        let [least, most] = [least, most].map(|count| count.min(self.bits.into()) as u32);
        let is_exact = least == most && low >= 0;
        let ones = if is_exact { number.ones.checked_shr(least).unwrap_or(0) } else { u64::MAX };
        let low = (low >> least).min(low >> most);
        // Mutant: `high >> most`.
        let high = (high >> least).max(high >> most);
        Self::new(self.bits, low, high, ones)
    }

    pub fn and(self, other: Self) -> Self {
        let [a, b] = [self, other].map(Self::as_number);
        let high = a.bounds(Sign::Unsigned).1.min(b.bounds(Sign::Unsigned).1);
        // Mutant: `Self::new(a.bits, 0, (high - 1).max(0), a.ones & b.ones)`.
        Self::new(a.bits, 0, high, a.ones & b.ones)
    }

    /// The values of their `or`, and of their `xor`.
    pub fn or(self, other: Self) -> Self {
        if self.is_disjoint(other) {
            return self.plus(other);
        }
        // Mutant: `Self::with_ones(self.bits, self.as_number().ones)`.
        Self::with_ones(self.bits, self.as_number().ones | other.as_number().ones)
    }

    /// The values of their minimum or their maximum, as `pick` chooses.
    pub fn extreme(self, other: Self, sign: Sign, pick: fn(i128, i128) -> i128) -> Self {
        let [a, b] = [self, other].map(Self::as_number);
        let (a_low, a_high) = a.bounds(sign);
        let (b_low, b_high) = b.bounds(sign);
        // Mutant: `Self::new(a.bits, pick(a_low, b_low), pick(a_high, b_low), a.ones | b.ones)`.
        Self::new(a.bits, pick(a_low, b_low), pick(a_high, b_high), a.ones | b.ones)
    }

    /// The values of their quotient, and those of their remainder.
    pub fn divided(self, divisor: Self, sign: Sign) -> [Self; 2] {
        let (low, high) = self.as_number().bounds(sign);
        let (least, most) = divisor.as_number().bounds(sign);
        if low < 0 || least < 1 {
            return [Self::any(self.bits); 2];
        }
        let quotient = Self::new(self.bits, low / most, high / least, u64::MAX);
        // Mutant: `[quotient, Self::new(self.bits, 0, high.min(most - 2).max(0), u64::MAX)]`.
        [quotient, Self::new(self.bits, 0, high.min(most - 1), u64::MAX)]
    }

    /// Those of its values for which a comparison with one of `limit`'s can hold.
    pub fn refined(self, comparison: Comparison, limit: Self, sign: Sign) -> Self {
        let (low, high) = self.bounds(sign);
        // Mutant: `(limit.bounds(sign).0 + 1, limit.bounds(sign).1 - 1)`.
        let (least, most) = limit.as_number().bounds(sign);
        let (low, high) = match comparison {
            Comparison::Less => (low, high.min(most - 1)),
            Comparison::LessOrEqual => (low, high.min(most)),
            Comparison::Greater => (low.max(least + 1), high),
            Comparison::GreaterOrEqual => (low.max(least), high),
            Comparison::NotEqual if least == most && high == most => (low, high - 1),
            Comparison::Equal | Comparison::NotEqual => (low, high),
        };
        if self.base.is_some() || low > high {
            self
        } else {
            Self::new(self.bits, low, high, self.ones)
        }
    }
}
