//! Comparison and selection.

use super::float::FloatModifiers;
use super::{Decoded, Decoder, UNSUPPORTED, require};
use crate::float::{Format, Rounding};
use crate::ir::Src;
use crate::types::{Class, Type};

// A comparison is the set of outcomes for which it holds.
const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;

fn outcomes(name: &str, class: Class) -> Option<u8> {
    let ordered = |name| match name {
        "eq" => Some(EQUAL),
        "ne" => Some(LESS | GREATER),
        "lt" => Some(LESS),
        "le" => Some(LESS | EQUAL),
        "gt" => Some(GREATER),
        "ge" => Some(GREATER | EQUAL),
        _ => None,
    };
    match (name, class) {
        ("eq" | "ne", _) => ordered(name),
        (_, Class::Bits) => None,
        ("lo", Class::Unsigned) => ordered("lt"),
        ("ls", Class::Unsigned) => ordered("le"),
        ("hi", Class::Unsigned) => ordered("gt"),
        ("hs", Class::Unsigned) => ordered("ge"),
        ("num", Class::Float(_)) => Some(LESS | EQUAL | GREATER),
        ("nan", Class::Float(_)) => Some(UNORDERED),
        (_, Class::Float(_)) if name.ends_with('u') => {
            Some(ordered(name.strip_suffix('u')?)? | UNORDERED)
        }
        _ => ordered(name),
    }
}

#[inline]
fn holds<T: PartialOrd>(outcomes: u8, a: T, b: T) -> u64 {
    let ordered = u8::from(a < b) * LESS + u8::from(a == b) * EQUAL + u8::from(a > b) * GREATER;
    (outcomes & if ordered == 0 { UNORDERED } else { ordered } != 0).into()
}

impl Decoder<'_, '_, '_> {
    pub(super) fn compare(&mut self) -> Decoded {
        let comparable = |ty: Type| ty.is_word() || (ty.is_arithmetic_float() && ty.bits <= 32);
        let to = match self.opcode {
            "set" => self.ty(|ty| comparable(ty) && ty.bits <= 32)?,
            _ => Type::PRED,
        };
        let ty = self.ty(comparable)?;
        require(ty.packed || !to.packed)?;
        let outcomes = self.consume(|name| outcomes(name, ty.class)).ok_or(UNSUPPORTED)?;
        let ftz = self.flag("ftz") && ty != Type::F64;
        let join = self.one_of(&["and", "or", "xor"]);
        self.arity(3 + usize::from(join.is_some()))?;
        let src = [self.source(1, ty)?, self.source(2, ty)?];
        let (dst, second) = self.destination_pair(to)?;
        if to == Type::PRED && join.is_none() && second.is_none() {
            self.test(dst, src, ty, (outcomes, ftz), 0);
            return Ok(());
        }

        // The second result is that of the upper elements, or else the opposite of the first.
        let results = [self.temporary(), self.temporary()];
        self.test(results[0], src, ty, (outcomes, ftz), 0);
        if ty.packed {
            self.test(results[1], src, ty, (outcomes, ftz), 16);
        } else {
            self.compute(results[1], [Src::Register(results[0])], |[p]| !p);
        }
        if let Some(join) = join {
            let other = self.source(3, Type::PRED)?;
            for result in results {
                let src = [Src::Register(result), other];
                match join {
                    "and" => self.compute(result, src, |[p, q]| p & q),
                    "or" => self.compute(result, src, |[p, q]| p | q),
                    _ => self.compute(result, src, |[p, q]| p ^ q),
                }
            }
        }
        let results = results.map(Src::Register);
        if to == Type::PRED {
            [dst].into_iter().chain(second).zip(results).for_each(|(dst, src)| self.copy(dst, src));
            return Ok(());
        }
        require(second.is_none())?;
        let truth = to.format().map_or(u64::MAX, |format| format.encode(1.0, Rounding::Nearest));
        self.compute(dst, results, move |[p, q]| match ty.packed {
            true => (truth & 0xffff) * (p & 1 | (q & 1) << 16),
            false => truth * (p & 1),
        });
        Ok(())
    }

    /// Compares the elements of `src` that start at bit `shift`.
    fn test(&mut self, dst: u32, src: [Src; 2], ty: Type, (outcomes, ftz): (u8, bool), shift: u32) {
        match ty.format() {
            None => {
                let int = ty.int();
                self.compute(dst, src, move |[a, b]| holds(outcomes, int.key(a), int.key(b)));
            }
            Some(Format::F32) if !ftz => self.compute(dst, src, move |[a, b]| {
                holds(outcomes, f32::from_bits(a as u32), f32::from_bits(b as u32))
            }),
            Some(format) => {
                let modifiers = FloatModifiers::new(format, ftz);
                self.compute(dst, src, move |[a, b]| {
                    holds(outcomes, modifiers.read(a >> shift), modifiers.read(b >> shift))
                });
            }
        }
    }

    pub(super) fn select(&mut self) -> Decoded {
        let ty = self.ty(Type::is_word)?;
        if self.opcode == "selp" {
            return self.map(ty, [ty, ty, Type::PRED], |[a, b, p]| if p & 1 == 1 { a } else { b });
        }
        let by = self.ty_among(&["s32", "f32"])?;
        let single = FloatModifiers::new(Format::F32, by == Type::F32 && self.flag("ftz"));
        self.map(ty, [ty, ty, by], move |[a, b, c]| {
            let first = if by == Type::F32 { single.read(c) >= 0.0 } else { c as i32 >= 0 };
            if first { a } else { b }
        })
    }
}
