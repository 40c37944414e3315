//! Correctly rounded arithmetic.
//!
//! When rounding to nearest, the host's `f64` does the work. A narrower format has less than half
//! its precision, so rounding twice is harmless for every operation but `fma`.

use super::format::{Format, Rounding, split};

/// Encodes the host's `result`, with a NaN that does not depend on the host.
#[inline]
fn native<const N: usize>(format: Format, mode: Rounding, result: f64, from: [f64; N]) -> u64 {
    if result.is_nan() && format == Format::F64 {
        return from.iter().find(|x| x.is_nan()).map_or(format.nan(), |x| x.to_bits() | 1 << 51);
    }
    format.encode(result, mode)
}

fn is_ordinary(x: f64) -> bool {
    x.is_finite() && x != 0.0
}

/// Moves the leading bit of a significand that is not zero up to bit `top`.
fn normalise((significand, exponent): (u128, i32), top: u32) -> (u128, i32) {
    let shift = top - significand.ilog2();
    (significand << shift, exponent - shift as i32)
}

#[inline]
pub fn add(format: Format, mode: Rounding, a: f64, b: f64) -> u64 {
    match mode {
        Rounding::Nearest => native(format, mode, a + b, [a, b]),
        _ => exact_fma(format, mode, a, 1.0, b),
    }
}

#[inline]
pub fn mul(format: Format, mode: Rounding, a: f64, b: f64) -> u64 {
    if mode == Rounding::Nearest || !is_ordinary(a) || !is_ordinary(b) {
        return native(format, mode, a * b, [a, b]);
    }
    exact_fma(format, mode, a, b, 0.0)
}

#[inline]
pub fn fma(format: Format, mode: Rounding, a: f64, b: f64, c: f64) -> u64 {
    match (format, mode) {
        (Format::F32, Rounding::Nearest) => {
            format.encode((a as f32).mul_add(b as f32, c as f32).into(), mode)
        }
        (Format::F64, Rounding::Nearest) => native(format, mode, a.mul_add(b, c), [a, b, c]),
        _ => exact_fma(format, mode, a, b, c),
    }
}

fn exact_fma(format: Format, mode: Rounding, a: f64, b: f64, c: f64) -> u64 {
    if !(a.is_finite() && b.is_finite() && c.is_finite()) {
        return native(format, mode, a.mul_add(b, c), [a, b, c]);
    }
    let negative = a.is_sign_negative() != b.is_sign_negative();
    let cancelled = if mode == Rounding::Down { format.sign() } else { 0 };
    if a == 0.0 || b == 0.0 {
        let cancels = c == 0.0 && negative != c.is_sign_negative();
        return if cancels { cancelled } else { format.encode(c, mode) };
    }
    let ((a_bits, a_exponent), (b_bits, b_exponent)) = (split(a), split(b));
    let (product, exponent) = normalise((a_bits * b_bits, a_exponent + b_exponent), 125);
    if c == 0.0 {
        return format.round(negative, product, exponent, mode);
    }
    let (addend, c_exponent) = normalise(split(c), 125);
    let (p, q) = ((exponent, product, negative), (c_exponent, addend, c < 0.0));
    let ((exponent, large, negative), (small_exponent, small, small_negative)) =
        (p.max(q), p.min(q));
    let shift = (exponent - small_exponent).min(127);
    let small = small >> shift | u128::from(small & ((1 << shift) - 1) != 0);
    match if negative == small_negative { large + small } else { large - small } {
        0 => cancelled,
        sum => format.round(negative, sum, exponent, mode),
    }
}

#[inline]
pub fn div(format: Format, mode: Rounding, a: f64, b: f64) -> u64 {
    if mode == Rounding::Nearest || !is_ordinary(a) || !is_ordinary(b) {
        return native(format, mode, a / b, [a, b]);
    }
    let (dividend, a_exponent) = normalise(split(a), 126);
    let (divisor, b_exponent) = normalise(split(b), 52);
    let quotient = (dividend / divisor) | u128::from(dividend % divisor != 0);
    format.round((a < 0.0) != (b < 0.0), quotient, a_exponent - b_exponent, mode)
}

#[inline]
pub fn sqrt(format: Format, mode: Rounding, a: f64) -> u64 {
    if mode == Rounding::Nearest || !is_ordinary(a) || a < 0.0 {
        return native(format, mode, a.sqrt(), [a]);
    }
    let (square, exponent) = normalise(split(a), 124);
    let square = square << (exponent & 1);
    let root = square.isqrt();
    format.round(false, root | u128::from(root * root != square), exponent >> 1, mode)
}
