//! The binary formats, and rounding to them.

/// A rounding mode. Only this workspace uses it.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    NearestAway,
    Zero,
    Down,
    Up,
}

impl Rounding {
    pub fn to_integer(self, x: f64) -> f64 {
        match self {
            Self::Nearest => x.round_ties_even(),
            Self::NearestAway => x.round(),
            Self::Zero => x.trunc(),
            Self::Down => x.floor(),
            Self::Up => x.ceil(),
        }
    }
}

/// A binary format. Only this workspace uses it.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    exponent: u8,
    fraction: u8,
}

/// The significand and the exponent of a finite `x`: its magnitude is `significand * 2^exponent`.
pub fn split(x: f64) -> (u128, i32) {
    let biased = (x.to_bits() >> 52 & 0x7ff) as i32;
    let fraction = u128::from(x.to_bits() & ((1 << 52) - 1));
    if biased == 0 { (fraction, -1074) } else { (fraction | 1 << 52, biased - 1075) }
}

impl Format {
    pub const E4M3: Self = Self { exponent: 4, fraction: 3 };
    pub const E5M2: Self = Self { exponent: 5, fraction: 2 };
    pub const F16: Self = Self { exponent: 5, fraction: 10 };
    pub const BF16: Self = Self { exponent: 8, fraction: 7 };
    pub const TF32: Self = Self { exponent: 8, fraction: 10 };
    pub const F32: Self = Self { exponent: 8, fraction: 23 };
    pub const F64: Self = Self { exponent: 11, fraction: 52 };

    #[inline]
    pub fn sign(self) -> u64 {
        1 << (self.exponent + self.fraction)
    }

    /// NVIDIA's canonical NaN.
    #[inline]
    pub fn nan(self) -> u64 {
        if self == Self::F64 { 0xfff8 << 48 } else { self.sign() - 1 }
    }

    fn bias(self) -> i32 {
        (1 << (self.exponent - 1)) - 1
    }

    /// The first pattern after the finite ones. E4M3 has no infinity, and has its NaN there.
    fn infinity(self) -> u64 {
        if self == Self::E4M3 { self.nan() } else { self.sign() - (1 << self.fraction) }
    }

    pub fn largest(self) -> f64 {
        self.decode(self.infinity() - 1)
    }

    /// The exponent that `x` has in this format, where subnormal numbers all have the least.
    pub fn exponent_of(self, x: f64) -> i32 {
        ((x.to_bits() >> 52 & 0x7ff) as i32 - 1023).max(1 - self.bias())
    }

    pub fn is_least_normal(self, bits: u64) -> bool {
        bits & (self.sign() - 1) == 1 << self.fraction
    }

    /// Replaces a subnormal number with a zero of its sign, if `ftz`.
    #[inline]
    pub fn flush(self, bits: u64, ftz: bool) -> u64 {
        if ftz && (bits & (self.sign() - 1)) >> self.fraction == 0 {
            bits & self.sign()
        } else {
            bits
        }
    }

    #[inline]
    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Self::F32 => f32::from_bits(bits as u32).into(),
            Self::F64 => f64::from_bits(bits),
            _ => self.decode_narrow(bits),
        }
    }

    fn decode_narrow(self, bits: u64) -> f64 {
        let magnitude = bits & (self.sign() - 1);
        let value = if magnitude == self.nan() || magnitude > self.infinity() {
            f64::NAN
        } else if magnitude == self.infinity() {
            f64::INFINITY
        } else {
            let biased = (magnitude >> self.fraction).max(1);
            let significand = magnitude - ((biased - 1) << self.fraction);
            let exponent = biased as i32 - self.bias() - i32::from(self.fraction);
            significand as f64 * f64::from_bits(((exponent + 1023) as u64) << 52)
        };
        if bits & self.sign() == 0 { value } else { -value }
    }

    /// Rounds `x` to this format. Only `f64` keeps the payload of a NaN.
    #[inline]
    pub fn encode(self, x: f64, rounding: Rounding) -> u64 {
        if self == Self::F64 {
            x.to_bits()
        } else if x.is_nan() {
            self.nan()
        } else if self == Self::F32 && rounding == Rounding::Nearest {
            (x as f32).to_bits().into()
        } else if x.is_infinite() {
            self.infinity() | if x < 0.0 { self.sign() } else { 0 }
        } else {
            let (significand, exponent) = split(x);
            self.round(x.is_sign_negative(), significand, exponent, rounding)
        }
    }

    /// Rounds `significand * 2^exponent`, where the significand is below 2^127.
    ///
    /// An inexact significand must be odd, and at least two bits longer than the format's.
    pub fn round(self, negative: bool, significand: u128, exponent: i32, mode: Rounding) -> u64 {
        let sign = if negative { self.sign() } else { 0 };
        if significand == 0 {
            return sign;
        }
        let leading = (significand.ilog2() as i32 + exponent).max(1 - self.bias());
        let dropped = leading - i32::from(self.fraction) - exponent;
        let (kept, rest, half) = match dropped {
            ..=0 => (significand << -dropped, 0, 1),
            1..128 => {
                (significand >> dropped, significand & ((1 << dropped) - 1), 1 << (dropped - 1))
            }
            _ => (0, 1, 2),
        };
        let outward = mode == if negative { Rounding::Down } else { Rounding::Up };
        let (up, may_overflow) = match mode {
            Rounding::Nearest => (rest > half || (rest == half && kept % 2 == 1), true),
            Rounding::NearestAway => (rest >= half, true),
            _ => (outward && rest != 0, outward),
        };
        // The leading bit of `kept`, and any carry out of it, add to the exponent's field.
        let field = ((leading + self.bias() - 1) as u64) << self.fraction;
        let magnitude = field + kept as u64 + u64::from(up);
        sign | magnitude.min(self.infinity() - u64::from(!may_overflow))
    }
}
