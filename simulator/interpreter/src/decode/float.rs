//! Floating-point arithmetic.

use std::num::FpCategory;

use super::{Decoded, Decoder, UNSUPPORTED, require, unsupported};
use crate::float::{self, Format, Rounding};
use crate::types::Type;

/// The modifiers that flush or clamp an operation's operands and result.
#[derive(Clone, Copy)]
pub struct FloatModifiers {
    pub format: Format,
    pub ftz: bool,
    /// Clamps to 0..=1, and makes a NaN 0.
    pub sat: bool,
    pub relu: bool,
}

impl FloatModifiers {
    pub const fn new(format: Format, ftz: bool) -> Self {
        Self { format, ftz, sat: false, relu: false }
    }

    #[inline]
    pub fn read(self, bits: u64) -> f64 {
        self.format.decode(self.format.flush(bits, self.ftz))
    }

    #[inline]
    pub fn write(self, bits: u64) -> u64 {
        let bits = self.format.flush(bits, self.ftz);
        if !self.sat && !self.relu {
            return bits;
        }
        match self.format.decode(bits) {
            x if x <= 0.0 || (self.sat && x.is_nan()) => 0,
            x if self.sat && x > 1.0 => self.format.encode(1.0, Rounding::Nearest),
            _ => bits,
        }
    }
}

/// The lesser or greater of two numbers, where -0 is less than +0 and a NaN is passed over.
pub fn extreme(a: f64, b: f64, is_min: bool) -> f64 {
    if a.is_nan() || (!b.is_nan() && b.total_cmp(&a).is_lt() == is_min) { b } else { a }
}

impl Decoder<'_, '_, '_> {
    /// Consumes the type and `.ftz`.
    fn float_type(&mut self) -> Decoded<(Type, FloatModifiers)> {
        let ty = self.ty(Type::is_arithmetic_float)?;
        let format = ty.format().ok_or(UNSUPPORTED)?;
        let may_flush = format != Format::F64 || matches!(self.opcode, "rcp" | "rsqrt");
        Ok((ty, FloatModifiers::new(format, may_flush && self.flag("ftz"))))
    }

    /// Decodes an operation that rounds. Plain `f32` and `f64` get closures of their own, in which
    /// the format is a constant, for speed.
    fn rounded<const N: usize>(
        &mut self,
        (ty, modifiers, rounding): (Type, FloatModifiers, Rounding),
        f: impl Fn(Format, Rounding, [f64; N]) -> u64 + Send + Sync + 'static,
    ) -> Decoded {
        let FloatModifiers { format, ftz, sat, relu } = modifiers;
        let is_plain = rounding == Rounding::Nearest && !(ftz || sat || relu);
        let scales = matches!(self.opcode, "mul" | "div" | "fma" | "mad");
        match ty {
            Type::F32 if is_plain => self.map(ty, [ty; N], move |x| {
                f(Format::F32, Rounding::Nearest, x.map(|x| Format::F32.decode(x)))
            }),
            Type::F64 if is_plain => self.map(ty, [ty; N], move |x| {
                f(Format::F64, Rounding::Nearest, x.map(f64::from_bits))
            }),
            _ => self.map_elements(ty, move |x: [u64; N]| {
                let mut x = x.map(|x| modifiers.read(x));
                let result = f(format, rounding, x);
                if scales && ftz && format.is_least_normal(result) {
                    // A result that reached the smallest normal number only through the coarser
                    // rounding of subnormals must be flushed. Computing twice the result shows
                    // that, since it has full precision.
                    x.iter_mut().step_by(2).for_each(|x| *x *= 2.0);
                    let twice = format.decode(f(format, rounding, x));
                    if twice.abs() < 2.0 * format.decode(result).abs() {
                        return modifiers.write(result & format.sign());
                    }
                }
                modifiers.write(result)
            }),
        }
    }

    pub(super) fn float_arithmetic(&mut self) -> Decoded {
        let (ty, mut modifiers) = self.float_type()?;
        let (opcode, is_half) = (self.opcode, ty.element().bits == 16);
        let divides = matches!(opcode, "div" | "rcp" | "sqrt");
        let rounding = self.rounding();
        let approximation = match (opcode, ty, rounding) {
            ("div", Type::F32, None) => self.one_of(&["approx", "full"]),
            ("rcp", _, None) | ("sqrt", Type::F32, None) => self.one_of(&["approx"]),
            _ => None,
        };
        let may_omit_rounding = matches!(opcode, "add" | "sub" | "mul") || approximation.is_some();
        require(rounding.is_some() || may_omit_rounding)?;
        require(!divides || matches!(ty, Type::F32 | Type::F64))?;
        require(!is_half || matches!(rounding, None | Some(Rounding::Nearest)))?;
        modifiers.sat = !divides && ty != Type::F64 && self.flag("sat");
        modifiers.relu = is_half && opcode == "fma" && self.flag("relu");

        let how = (ty, modifiers, rounding.unwrap_or(Rounding::Nearest));
        match (opcode, approximation) {
            ("add", _) => self.rounded(how, |to, mode, [a, b]| float::add(to, mode, a, b)),
            ("sub", _) => self.rounded(how, |to, mode, [a, b]| {
                float::add(to, mode, a, if b.is_nan() { b } else { -b })
            }),
            ("mul", _) => self.rounded(how, |to, mode, [a, b]| float::mul(to, mode, a, b)),
            // It multiplies by a reciprocal, which vanishes for the largest divisors.
            ("div", Some("approx")) => self.rounded(how, |to, mode, [a, b]| {
                let vanishes = b.abs() * f64::from(f32::MIN_POSITIVE) > 1.0;
                float::div(to, mode, a, if vanishes { f64::INFINITY.copysign(b) } else { b })
            }),
            ("div", _) => self.rounded(how, |to, mode, [a, b]| float::div(to, mode, a, b)),
            ("rcp", Some(_)) if ty == Type::F64 => {
                require(modifiers.ftz)?;
                self.upper_word(|x| 1.0 / x)
            }
            ("rcp", _) => self.rounded(how, |to, mode, [a]| float::div(to, mode, 1.0, a)),
            ("sqrt", _) => self.rounded(how, |to, mode, [a]| float::sqrt(to, mode, a)),
            _ => self.rounded(how, |to, mode, [a, b, c]| float::fma(to, mode, a, b, c)),
        }
    }

    /// The approximate `f64` functions, which read and write only the upper 32 bits.
    fn upper_word(&mut self, f: fn(f64) -> f64) -> Decoded {
        const UPPER: u64 = u64::MAX << 32;
        let flushing = FloatModifiers::new(Format::F64, true);
        self.map(Type::F64, [Type::F64], move |[a]| match f(flushing.read(a & UPPER)) {
            x if x.is_nan() => 0x7fff_ffff << 32,
            x => flushing.write(x.to_bits()) & UPPER,
        })
    }

    pub(super) fn approximation(&mut self) -> Decoded {
        let (ty, modifiers) = self.float_type()?;
        require(self.flag("approx"))?;
        let f: fn(f64) -> f64 = match (self.opcode, ty) {
            ("rsqrt", Type::F64) if modifiers.ftz => return self.upper_word(|x| 1.0 / x.sqrt()),
            ("rsqrt", Type::F32 | Type::F64) => |x| 1.0 / x.sqrt(),
            ("sin", Type::F32) => libm::sin,
            ("cos", Type::F32) => libm::cos,
            ("lg2", Type::F32) => libm::log2,
            ("ex2", _) if ty.bits <= 32 => libm::exp2,
            ("tanh", _) if ty.bits <= 32 => libm::tanh,
            _ => return unsupported(),
        };
        self.map_elements(ty, move |[a]: [u64; 1]| {
            modifiers.write(modifiers.format.encode(f(modifiers.read(a)), Rounding::Nearest))
        })
    }

    pub(super) fn float_sign(&mut self) -> Decoded {
        let (ty, FloatModifiers { format, ftz, .. }) = self.float_type()?;
        let negates = self.opcode == "neg";
        self.map_elements(ty, move |[a]: [u64; 1]| match format.flush(a, ftz) {
            a if format == Format::F64 && format.decode(a).is_nan() => a | 1 << 51,
            a if format.decode(a).is_nan() => format.nan(),
            a if negates => a ^ format.sign(),
            a => a & !format.sign(),
        })
    }

    pub(super) fn float_extreme(&mut self) -> Decoded {
        let (ty, modifiers) = self.float_type()?;
        let (format, is_min) = (modifiers.format, self.opcode == "min");
        let [keeps_nan, xors_sign, magnitudes] =
            ["NaN", "xorsign", "abs"].map(|name| ty != Type::F64 && self.flag(name));
        let pick = move |a: u64, b: u64| {
            let read = |x| modifiers.read(if magnitudes { x & !format.sign() } else { x });
            let (x, y) = (read(a), read(b));
            let is_nan = keeps_nan && (x.is_nan() || y.is_nan());
            let result = if is_nan { f64::NAN } else { extreme(x, y, is_min) };
            let sign = if xors_sign && !result.is_nan() { (a ^ b) & format.sign() } else { 0 };
            format.encode(result, Rounding::Nearest) | sign
        };
        if ty == Type::F32 && self.operands.len() == 4 && !xors_sign {
            return self.map(ty, [ty; 3], move |[a, b, c]| pick(pick(a, b), c));
        }
        require(xors_sign == magnitudes)?;
        self.map_elements(ty, move |[a, b]: [u64; 2]| pick(a, b))
    }

    pub(super) fn copysign(&mut self) -> Decoded {
        let ty = self.ty_among(&["f32", "f64"])?;
        let sign = 1u64 << (ty.bits - 1);
        self.map(ty, [ty; 2], move |[a, b]| a & sign | b & !sign)
    }

    pub(super) fn testp(&mut self) -> Decoded {
        use FpCategory::{Infinite, Nan, Normal, Subnormal, Zero};
        let ty = self.ty_among(&["f32", "f64"])?;
        let tests: [(_, &[_]); 6] = [
            ("finite", &[Zero, Subnormal, Normal]),
            ("infinite", &[Infinite]),
            ("number", &[Zero, Subnormal, Normal, Infinite]),
            ("notanumber", &[Nan]),
            ("normal", &[Zero, Normal]),
            ("subnormal", &[Subnormal]),
        ];
        let accepted = self.choice(&tests).ok_or(UNSUPPORTED)?;
        self.map(Type::PRED, [ty], move |[a]| {
            let category = match ty {
                Type::F32 => f32::from_bits(a as u32).classify(),
                _ => f64::from_bits(a).classify(),
            };
            accepted.contains(&category).into()
        })
    }
}
