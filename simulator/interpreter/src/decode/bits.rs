//! Logic, shifts and bit fields.

use super::{Decoded, Decoder, UNSUPPORTED, require, unsupported};
use crate::ir::Src;
use crate::types::{Class, Int, Type};

const U32: Type = Type::U32;
const NOT_FOUND: u64 = u32::MAX as u64;

/// A mask of the lowest `count` bits.
fn ones(count: u64) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

fn joined(low: u64, high: u64) -> u64 {
    high << 32 | low & ones(32)
}

fn extract(ty: Type, value: u64, start: u64, length: u64) -> u64 {
    let (start, length, top) = (start & 0xff, length & 0xff, u64::from(ty.bits) - 1);
    if length == 0 {
        return 0;
    }
    let kept = ones(length.min((top + 1).saturating_sub(start)));
    let negative = ty.is_signed() && value >> (start + length - 1).min(top) & 1 == 1;
    (value >> start.min(63)) & kept | if negative { !kept } else { 0 }
}

fn nth_set(mask: u64, base: u64, offset: i32) -> u64 {
    let is_set = |bit: &u64| mask >> bit & 1 == 1;
    let skipped = (offset.unsigned_abs() as usize).saturating_sub(1);
    let found = match offset {
        _ if base > 31 => None,
        0 => Some(base).filter(is_set),
        1.. => (base..32).filter(is_set).nth(skipped),
        _ => (0..=base).rev().filter(is_set).nth(skipped),
    };
    found.unwrap_or(NOT_FOUND)
}

/// Four of the eight `bytes`, each chosen by a nibble whose top bit asks for the byte's sign.
fn permute(bytes: u64, selectors: u64) -> u64 {
    (0..4).fold(0, |result, index| {
        let selector = selectors >> (4 * index);
        let byte = bytes >> (8 * (selector & 7)) & 0xff;
        result | if selector & 8 == 0 { byte } else { (byte >> 7) * 0xff } << (8 * index)
    })
}

impl Decoder<'_, '_, '_> {
    pub(super) fn logic(&mut self) -> Decoded {
        let ty = self.ty_among(&["pred", "b16", "b32", "b64"])?;
        let int = ty.int();
        match self.opcode {
            "and" => self.map(ty, [ty; 2], |[a, b]| a & b),
            "or" => self.map(ty, [ty; 2], |[a, b]| a | b),
            "xor" => self.map(ty, [ty; 2], |[a, b]| a ^ b),
            "not" => self.map(ty, [ty], |[a]| !a),
            _ => self.map(ty, [ty], move |[a]| (int.extend(a) == 0).into()),
        }
    }

    pub(super) fn lop3(&mut self) -> Decoded {
        let ty = self.ty_among(&["b32"])?;
        let join = self.one_of(&["and", "or"]);
        self.arity(5 + usize::from(join.is_some()))?;
        let table = self.immediate(4)?;
        let src = [self.source(1, ty)?, self.source(2, ty)?, self.source(3, ty)?];
        let (dst, predicate) = self.destination_pair(ty)?;
        require(join.is_some() == predicate.is_some())?;
        self.compute(dst, src, move |[a, b, c]| {
            let pick = |x: u64, wanted| if wanted == 0 { !x } else { x };
            let rows = (0..8u32).filter(|row| table >> row & 1 == 1);
            rows.fold(0, |sum, row| sum | pick(a, row & 4) & pick(b, row & 2) & pick(c, row & 1))
        });
        if let Some(predicate) = predicate {
            let src = [Src::Register(dst), self.source(5, Type::PRED)?];
            let is_and = join == Some("and");
            self.compute(predicate, src, move |[d, q]| {
                let any = u64::from(d as u32 != 0);
                if is_and { any & q } else { any | q }
            });
        }
        Ok(())
    }

    pub(super) fn shift(&mut self) -> Decoded {
        let ty = self.ty(|ty| ty.is_word() && ty.format().is_none())?;
        let int = ty.int();
        match (self.opcode, ty.class) {
            ("shl", Class::Bits) => {
                self.map(ty, [ty, U32], |[a, b]| a.checked_shl(b as u32).unwrap_or(0))
            }
            ("shr", Class::Signed) => self.map(ty, [ty, U32], move |[a, b]| {
                (int.extend(a) as i64 >> (b as u32).min(63)) as u64
            }),
            ("shr", _) => self
                .map(ty, [ty, U32], move |[a, b]| int.extend(a).checked_shr(b as u32).unwrap_or(0)),
            _ => unsupported(),
        }
    }

    pub(super) fn bit_field(&mut self) -> Decoded {
        let ty = match self.opcode {
            "bfind" | "bfe" => self.ty_among(&["u32", "s32", "u64", "s64"])?,
            _ => self.ty_among(&["b32", "b64"])?,
        };
        let (int, unused) = (ty.int(), 64 - ty.bits);
        match self.opcode {
            "popc" => self.map(U32, [ty], move |[a]| int.extend(a).count_ones().into()),
            "clz" => {
                self.map(U32, [ty], move |[a]| (int.extend(a).leading_zeros() - unused).into())
            }
            "brev" => self.map(ty, [ty], move |[a]| a.reverse_bits() >> unused),
            "bfind" => {
                let as_shift = self.flag("shiftamt");
                self.map(U32, [ty], move |[a]| {
                    let value = if int.value(a) < 0 { !int.extend(a) } else { int.extend(a) };
                    let place = |bit| if as_shift { ty.bits - 1 - bit } else { bit };
                    value.checked_ilog2().map(place).map_or(NOT_FOUND, u64::from)
                })
            }
            "bfe" => self.map(ty, [ty, U32, U32], move |[a, b, c]| extract(ty, a, b, c)),
            _ => self.map(ty, [ty, ty, U32, U32], |[field, base, start, length]| {
                let place = |x: u64| x.checked_shl(start as u32 & 0xff).unwrap_or(0);
                let mask = place(ones(length & 0xff));
                base & !mask | place(field) & mask
            }),
        }
    }

    pub(super) fn clamped_or_wrapped(&mut self) -> Decoded {
        let clamps = self.choice(&[("clamp", true), ("wrap", false)]).ok_or(UNSUPPORTED)?;
        let amount = move |x: u64| if clamps { (x & ones(32)).min(32) } else { x % 32 };
        if self.opcode == "szext" {
            let ty = self.ty_among(&["u32", "s32"])?;
            return self.map(ty, [ty, U32], move |[a, b]| match amount(b) {
                0 => 0,
                bits => Int::new(bits as u32, ty.is_signed()).extend(a),
            });
        }
        let ty = self.ty_among(&["b32"])?;
        match (self.opcode, self.one_of(&["l", "r"])) {
            ("bmsk", None) => self.map(ty, [ty; 2], move |[a, b]| ones(amount(b)) << amount(a)),
            ("shf", Some("l")) => {
                self.map(ty, [ty; 3], move |[a, b, c]| joined(a, b) << amount(c) >> 32)
            }
            ("shf", Some(_)) => self.map(ty, [ty; 3], move |[a, b, c]| joined(a, b) >> amount(c)),
            _ => unsupported(),
        }
    }

    pub(super) fn find_nth_set(&mut self) -> Decoded {
        let ty = self.ty_among(&["b32"])?;
        self.map(ty, [ty; 3], |[mask, base, offset]| nth_set(mask, base & ones(32), offset as i32))
    }

    pub(super) fn permute(&mut self) -> Decoded {
        let ty = self.ty_among(&["b32"])?;
        let mode = self.choice(&[
            ("f4e", [0x3210, 0x4321, 0x5432, 0x6543]),
            ("b4e", [0x5670, 0x6701, 0x7012, 0x0123]),
            ("rc8", [0x0000, 0x1111, 0x2222, 0x3333]),
            ("ecl", [0x3210, 0x3211, 0x3222, 0x3333]),
            ("ecr", [0x0000, 0x1110, 0x2210, 0x3210]),
            ("rc16", [0x1010, 0x3232, 0x1010, 0x3232]),
        ]);
        self.map(ty, [ty; 3], move |[a, b, c]| {
            permute(joined(a, b), mode.map_or(c, |selectors| selectors[c as usize % 4]))
        })
    }
}
