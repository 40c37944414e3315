//! `cvt`.

use super::float::FloatModifiers;
use super::{Decoded, Decoder, UNSUPPORTED, require, unsupported};
use crate::float::{Format, Rounding};
use crate::types::{Int, Type};

impl Decoder<'_, '_, '_> {
    pub(super) fn convert(&mut self) -> Decoded {
        if self.flag("pack") {
            return self.convert_and_pack();
        }
        let is_number = |ty: Type| ty.is_integer() || ty.format().is_some();
        let (to, from) = (self.ty(is_number)?, self.ty(is_number)?);
        let (target, source) = (to.int(), from.int());
        let is_scalar = |ty: Type| ty.is_arithmetic_float() && !ty.packed;
        match (to.format(), from.format()) {
            (None, None) if self.flag("sat") => {
                self.map(to, [from], move |[a]| target.saturate(source.value(a)))
            }
            (None, None) => self.map(to, [from], move |[a]| target.extend(source.extend(a))),
            (Some(format), None) if is_scalar(to) => self.integer_to_float(to, from, format),
            (None, Some(format)) if is_scalar(from) => self.float_to_integer(to, from, format),
            (Some(target), Some(source)) => self.float_to_float((to, target), (from, source)),
            _ => unsupported(),
        }
    }

    fn integer_rounding(&mut self) -> Option<Rounding> {
        use Rounding::{Down, Nearest, Up, Zero};
        self.choice(&[("rni", Nearest), ("rzi", Zero), ("rmi", Down), ("rpi", Up)])
    }

    fn integer_to_float(&mut self, to: Type, from: Type, format: Format) -> Decoded {
        let rounding = self.rounding().ok_or(UNSUPPORTED)?;
        let ftz = to == Type::F32 && self.flag("ftz");
        let output = FloatModifiers { sat: self.flag("sat"), ..FloatModifiers::new(format, ftz) };
        let int = from.int();
        if from.bits <= 32 {
            return self.map(to, [from], move |[a]| {
                output.write(format.encode(int.extend(a) as i64 as f64, rounding))
            });
        }
        self.map(to, [from], move |[a]| {
            let value = int.value(a);
            output.write(format.round(value < 0, value.unsigned_abs(), 0, rounding))
        })
    }

    fn float_to_integer(&mut self, to: Type, from: Type, format: Format) -> Decoded {
        let rounding = self.integer_rounding().ok_or(UNSUPPORTED)?;
        let input = FloatModifiers::new(format, from == Type::F32 && self.flag("ftz"));
        // The result saturates with or without the modifier.
        self.flag("sat");
        let (int, is_wide) = (to.int(), from == Type::F64 || to.bits == 64);
        let for_nan = if is_wide { int.extend(1 << (to.bits - 1)) } else { 0 };
        self.map(to, [from], move |[a]| match input.read(a) {
            x if x.is_nan() => for_nan,
            x => int.saturate(rounding.to_integer(x) as i128),
        })
    }

    fn float_to_float(
        &mut self,
        (to, target): (Type, Format),
        (from, source): (Type, Format),
    ) -> Decoded {
        require(source != Format::TF32 && !(to.packed && to.bits > 32))?;
        let to_integer = if to == from { self.integer_rounding() } else { None };
        let away = (target == Format::TF32 && self.flag("rna")).then_some(Rounding::NearestAway);
        let rounding = away.or_else(|| self.rounding());
        require(rounding.is_some() || to.element().bits >= from.element().bits)?;
        let rounding = rounding.unwrap_or(Rounding::Nearest);
        let ftz = (to == Type::F32 || from == Type::F32) && self.flag("ftz");
        // The hardware does not flush on the way to `f16`.
        let input = FloatModifiers::new(source, ftz && from == Type::F32 && target != Format::F16);
        let (sat, relu) = (self.flag("sat"), self.flag("relu"));
        let output = FloatModifiers { format: target, ftz: ftz && to == Type::F32, sat, relu };
        let finite = self.flag("satfinite");
        require(finite || to.element().bits > 8)?;
        let limit = if finite { target.largest() } else { f64::INFINITY };
        // A tf32 lies in the upper bits of its register, like the f32 that it stands for.
        let shift = if target == Format::TF32 { 13 } else { 0 };

        if (to, from) == (Type::F64, Type::F32) && !(ftz || sat || relu || finite) {
            return self.map(to, [from], |[a]| Format::F32.decode(a).to_bits());
        }
        let keeps_payload = (to, from) == (Type::F32, Type::F64) && !sat;
        let element = move |a: u64| match input.read(a) {
            x if x.is_nan() && keeps_payload => a >> 63 << 31 | 0x7fc0_0000 | a >> 29 & 0x3f_ffff,
            x => {
                let x = to_integer.map_or(x, |mode| mode.to_integer(x));
                output.write(target.encode(x.clamp(-limit, limit), rounding)) << shift
            }
        };
        let (to_half, from_half) = (to.bits / 2, from.bits / 2);
        match (to.packed, from.packed) {
            (false, false) => self.map(to, [from], move |[a]| element(a)),
            (true, true) => {
                self.map(to, [from], move |[a]| element(a >> from_half) << to_half | element(a))
            }
            (true, false) if from == Type::F32 => {
                self.map(to, [from; 2], move |[high, low]| element(high) << to_half | element(low))
            }
            _ => unsupported(),
        }
    }

    fn convert_and_pack(&mut self) -> Decoded {
        let part = self.consume(|name| match name.split_at_checked(1)? {
            (sign @ ("u" | "s"), bits @ ("2" | "4" | "8" | "16")) => {
                Some((sign == "s", bits.parse::<u32>().ok()?))
            }
            _ => None,
        });
        let (signed, bits) = part.ok_or(UNSUPPORTED)?;
        require(self.flag("sat"))?;
        let (from, part) = (self.ty_among(&["s32"])?, Int::new(bits, signed));
        let narrow = move |x| part.saturate(from.int().value(x)) % (1u64 << bits);
        let pair = move |a, b| narrow(a) << bits | narrow(b);
        if bits == 16 {
            return self.map(Type::U32, [from; 2], move |[a, b]| pair(a, b));
        }
        let rest = self.ty_among(&["b32"])?;
        self.map(Type::U32, [from, from, rest], move |[a, b, c]| c << (2 * bits) | pair(a, b))
    }
}
