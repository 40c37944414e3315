//! The elements of one byte that Rust has no `Pod` type for: booleans and 8-bit floats.

use bytemuck::{Pod, Zeroable};

/// A boolean element: C++'s `bool`, but with any byte allowed. All but 0 are true.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Bool(pub u8);

impl From<bool> for Bool {
    fn from(value: bool) -> Self {
        Self(value.into())
    }
}

impl From<Bool> for bool {
    fn from(value: Bool) -> Self {
        value.0 != 0
    }
}

/// The bits of an 8-bit float with 4 bits of exponent and no infinity: `__nv_fp8_e4m3`. Its largest
/// value is 448.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct F8E4M3(pub u8);

/// The bits of an 8-bit float with 5 bits of exponent: `__nv_fp8_e5m2`. Its largest finite value is
/// 57,344.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct F8E5M2(pub u8);

/// An 8-bit float's format. The magnitudes after `largest` are infinity, if it has that, and NaNs.
struct Format {
    mantissa_bits: u32,
    bias: i32,
    largest: u8,
}

const SIGN: u8 = 0x80;
const NAN: u8 = 0x7f;

impl Format {
    fn decode(&self, bits: u8) -> f32 {
        let magnitude = bits & !SIGN;
        let one = 1 << self.mantissa_bits;
        let exponent = i32::from(magnitude / one);
        let mantissa = magnitude % one;
        let value = match magnitude {
            _ if magnitude > self.largest && mantissa == 0 => f32::INFINITY,
            _ if magnitude > self.largest => f32::NAN,
            _ => {
                let scale = exponent.max(1) - self.bias - self.mantissa_bits as i32;
                f32::from(mantissa + if exponent == 0 { 0 } else { one }) * 2f32.powi(scale)
            }
        };
        if bits & SIGN == 0 { value } else { -value }
    }

    fn encode(&self, value: f32) -> u8 {
        if value.is_nan() {
            return NAN;
        }
        let magnitude = value.abs().min(self.decode(self.largest));
        let exponent = ((magnitude.to_bits() >> 23) as i32 - 127).max(1 - self.bias);
        let steps = (magnitude * 2f32.powi(self.mantissa_bits as i32 - exponent)).round_ties_even();
        // The leading one of `steps`, and any carry from rounding, add to the exponent's field.
        let bits = (((exponent + self.bias - 1) as u8) << self.mantissa_bits) + steps as u8;
        if value.is_sign_negative() { bits | SIGN } else { bits }
    }
}

macro_rules! floats {
    ($($name:ident: $format:expr;)*) => {$(impl $name {
        /// The nearest value, with ties to even. One that is too large becomes the largest finite
        /// one, as in CUDA's conversions.
        pub fn from_f32(value: f32) -> Self {
            Self($format.encode(value))
        }

        /// Its exact value.
        pub fn to_f32(self) -> f32 {
            $format.decode(self.0)
        }
    })*};
}
floats! {
    F8E4M3: Format { mantissa_bits: 3, bias: 7, largest: 0x7e };
    F8E5M2: Format { mantissa_bits: 2, bias: 15, largest: 0x7b };
}

macro_rules! bytes {
    ($($name:ident),*) => {$(
        // SAFETY: it is a transparent `u8`.
        unsafe impl Zeroable for $name {}
        // SAFETY: as above.
        unsafe impl Pod for $name {}
    )*};
}
bytes!(Bool, F8E4M3, F8E5M2);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_finite_value_converts_back_and_ties_go_to_even() {
        let check = |decode: fn(u8) -> f32, encode: fn(f32) -> u8, largest: u8| {
            for bits in 0..largest {
                let low = decode(bits);
                let high = decode(bits + 1);
                assert!(low < high && encode(low) == bits && encode(-low) == bits | SIGN);
                assert_eq!(encode((low + high) / 2.0), (bits + 1) & !1);
                assert_eq!(encode(low + 0.51 * (high - low)), bits + 1);
            }
            assert!(encode(f32::INFINITY) == largest && decode(encode(f32::NAN)).is_nan());
        };
        check(|bits| F8E4M3(bits).to_f32(), |value| F8E4M3::from_f32(value).0, 0x7e);
        check(|bits| F8E5M2(bits).to_f32(), |value| F8E5M2::from_f32(value).0, 0x7b);
        assert_eq!([0x01, 0x38, 0x7e].map(|bits| F8E4M3(bits).to_f32()), [1.0 / 512.0, 1.0, 448.0]);
        assert_eq!(
            [0x3c, 0x7b, 0x7c].map(|bits| F8E5M2(bits).to_f32()),
            [1.0, 57344.0, f32::INFINITY]
        );
    }
}
