//! The types of PTX.

use cuda_ptx::Literal;

use crate::float::{Format, Rounding};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Predicate,
    Bits,
    Unsigned,
    Signed,
    Float(Format),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub class: Class,
    /// The width of the whole value.
    pub bits: u32,
    /// Whether it holds two elements, as `f16x2` does.
    pub packed: bool,
}

impl Type {
    pub const PRED: Self = Self::new(Class::Predicate, 1);
    pub const U32: Self = Self::new(Class::Unsigned, 32);
    pub const S32: Self = Self::new(Class::Signed, 32);
    pub const U64: Self = Self::new(Class::Unsigned, 64);
    pub const F32: Self = Self::new(Class::Float(Format::F32), 32);
    pub const F64: Self = Self::new(Class::Float(Format::F64), 64);

    pub const fn new(class: Class, bits: u32) -> Self {
        Self { class, bits, packed: false }
    }

    /// The type that a modifier names, if a register can have it.
    pub fn named(name: &str) -> Option<Self> {
        cuda_ptx::Type::named(name).map(Self::of)
    }

    pub fn of(cuda_ptx::Type { name, bits }: cuda_ptx::Type<'_>) -> Self {
        let class = match name.trim_end_matches("x2") {
            "pred" => Class::Predicate,
            "e4m3" => Class::Float(Format::E4M3),
            "e5m2" => Class::Float(Format::E5M2),
            "f16" => Class::Float(Format::F16),
            "bf16" => Class::Float(Format::BF16),
            "tf32" => Class::Float(Format::TF32),
            "f32" => Class::Float(Format::F32),
            "f64" => Class::Float(Format::F64),
            "u8" | "u16" | "u32" | "u64" => Class::Unsigned,
            "s8" | "s16" | "s32" | "s64" => Class::Signed,
            _ => Class::Bits,
        };
        Self { class, bits, packed: name.ends_with("x2") }
    }

    pub fn bytes(self) -> usize {
        self.bits.div_ceil(8) as usize
    }

    /// The bits of a literal as a value of this type, if it can be one.
    pub fn bits_of(self, literal: Literal) -> Option<u64> {
        let rounded = |format: Format, x| Some(format.encode(x, Rounding::Nearest));
        match (literal, self.class, self.bits) {
            (_, Class::Float(_), _) if self.packed => None,
            (Literal::Integer(n), Class::Float(format), _) => rounded(format, n as i64 as f64),
            (Literal::Integer(n), Class::Predicate, _) => Some((n != 0).into()),
            (Literal::Integer(n), ..) => Some(n),
            (Literal::Single(bits), Class::Bits | Class::Float(_), 32) => Some(bits.into()),
            (Literal::Single(bits), Class::Float(to), _) => {
                rounded(to, f32::from_bits(bits).into())
            }
            (Literal::Double(x), Class::Float(format), _) => rounded(format, x),
            (Literal::Double(x), Class::Bits, 64) => Some(x.to_bits()),
            (Literal::Double(x), Class::Bits, 32) => rounded(Format::F32, x),
            _ => None,
        }
    }

    pub fn element(self) -> Self {
        Self::new(self.class, self.bits >> u32::from(self.packed))
    }

    pub fn format(self) -> Option<Format> {
        match self.class {
            Class::Float(format) => Some(format),
            _ => None,
        }
    }

    pub fn is_signed(self) -> bool {
        self.class == Class::Signed
    }

    /// Whether it is one signed or unsigned integer.
    pub fn is_integer(self) -> bool {
        matches!(self.class, Class::Signed | Class::Unsigned) && !self.packed
    }

    /// Whether it is a float in which arithmetic can be done.
    pub fn is_arithmetic_float(self) -> bool {
        matches!(self.format(), Some(Format::F16 | Format::BF16 | Format::F32 | Format::F64))
    }

    /// Whether it is one value of 16 to 64 bits, which any instruction can move or select.
    pub fn is_word(self) -> bool {
        let plain = matches!(self.format(), None | Some(Format::F32 | Format::F64));
        plain && !self.packed && (16..=64).contains(&self.bits)
    }

    pub fn int(self) -> Int {
        Int::new(self.bits.min(64), self.is_signed())
    }
}

/// Reads an integer from the low bits of a register, whose other bits may hold anything.
#[derive(Clone, Copy, Debug)]
pub struct Int {
    mask: u64,
    sign: u64,
}

impl Int {
    pub fn new(bits: u32, signed: bool) -> Self {
        Self { mask: u64::MAX >> (64 - bits), sign: u64::from(signed) << (bits - 1) }
    }

    /// The value, extended to 64 bits.
    #[inline]
    pub fn extend(self, raw: u64) -> u64 {
        self.key(raw).wrapping_sub(self.sign)
    }

    /// An unsigned number that sorts as the value does.
    #[inline]
    pub fn key(self, raw: u64) -> u64 {
        (raw & self.mask) ^ self.sign
    }

    #[inline]
    pub fn value(self, raw: u64) -> i128 {
        i128::from(self.key(raw)) - i128::from(self.sign)
    }

    /// The nearest value that the type can hold.
    #[inline]
    pub fn saturate(self, value: i128) -> u64 {
        value.clamp(-i128::from(self.sign), i128::from(self.mask - self.sign)) as u64
    }

    #[inline]
    pub fn min(self, a: u64, b: u64) -> u64 {
        if self.key(a) < self.key(b) { a } else { b }
    }

    #[inline]
    pub fn max(self, a: u64, b: u64) -> u64 {
        if self.key(a) > self.key(b) { a } else { b }
    }
}
