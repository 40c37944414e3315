//! Integer arithmetic.

use super::{Decoded, Decoder, UNSUPPORTED, require, unsupported};
use crate::ir::Src;
use crate::types::{Int, Type};

fn is_integer(ty: Type) -> bool {
    ty.is_integer() && ty.bits >= 16
}

fn is_integer_or_pair(ty: Type) -> bool {
    is_integer(ty.element())
}

impl Decoder<'_, '_, '_> {
    pub(super) fn add(&mut self) -> Decoded {
        let ty = self.ty(is_integer_or_pair)?;
        let (subtract, int) = (self.opcode.starts_with("sub"), ty.int());
        let carries = (self.opcode.ends_with('c'), self.flag("cc"));
        if carries != (false, false) {
            require(!ty.packed && ty.bits >= 32)?;
            let (dst, terms) = self.signature(ty, [ty; 2])?;
            return self.carry(ty, dst, terms, subtract, carries);
        }
        match (ty == Type::S32 && self.flag("sat"), subtract) {
            (true, true) => {
                self.map(ty, [ty; 2], move |[a, b]| int.saturate(int.value(a) - int.value(b)))
            }
            (true, false) => {
                self.map(ty, [ty; 2], move |[a, b]| int.saturate(int.value(a) + int.value(b)))
            }
            (false, true) => self.map_elements(ty, |[a, b]: [u64; 2]| a.wrapping_sub(b)),
            (false, false) => self.map_elements(ty, |[a, b]: [u64; 2]| a.wrapping_add(b)),
        }
    }

    /// One link in a chain of additions or subtractions.
    ///
    /// As on the hardware, a subtraction adds the complement, so its flag is set when it does not
    /// borrow. The compilers' 128-bit division reads that flag with `addc`.
    fn carry(
        &mut self,
        ty: Type,
        dst: u32,
        [a, b]: [Src; 2],
        subtract: bool,
        (carry_in, carry_out): (bool, bool),
    ) -> Decoded {
        let (unsigned, flag) = (Int::new(ty.bits, false), self.body.carry);
        let exact = move |[a, b, carry]: [u64; 3]| {
            unsigned.value(a)
                + unsigned.value(if subtract { !b } else { b })
                + i128::from(carry & 1)
        };
        let terms =
            [a, b, if carry_in { Src::Register(flag) } else { self.constant(subtract.into())? }];
        let sum = self.derive(terms, move |terms| exact(terms) as u64);
        if carry_out {
            self.compute(flag, terms, move |terms| (exact(terms) >> ty.bits) as u64);
        }
        self.copy(dst, sum);
        Ok(())
    }

    pub(super) fn multiply(&mut self) -> Decoded {
        let ty = self.ty(is_integer)?;
        let int = ty.int();
        let part = self.one_of(&["lo", "hi", "wide"]);
        let to = match part {
            Some("wide") if ty.bits < 64 => Type::new(ty.class, 2 * ty.bits),
            Some("lo" | "hi") => ty,
            _ => return unsupported(),
        };
        let low = move |a, b| int.extend(a).wrapping_mul(int.extend(b));
        let high = move |a, b| (int.value(a).wrapping_mul(int.value(b)) >> ty.bits) as u64;
        let is_high = part == Some("hi");
        if self.opcode == "mul" {
            return match is_high {
                true => self.map(to, [ty; 2], move |[a, b]| high(a, b)),
                false => self.map(to, [ty; 2], move |[a, b]| low(a, b)),
            };
        }
        let carries = (self.opcode == "madc", self.flag("cc"));
        if carries != (false, false) {
            require(to == ty && ty.bits >= 32)?;
            let (dst, [a, b, c]) = self.signature(ty, [ty; 3])?;
            let product =
                self.derive([a, b], move |[a, b]| if is_high { high(a, b) } else { low(a, b) });
            self.carry(ty, dst, [product, c], false, carries)
        } else if !is_high {
            self.map(to, [ty, ty, to], move |[a, b, c]| low(a, b).wrapping_add(c))
        } else if ty == Type::S32 && self.flag("sat") {
            self.map(ty, [ty; 3], move |[a, b, c]| {
                int.saturate(int.value(high(a, b)) + int.value(c))
            })
        } else {
            self.map(ty, [ty; 3], move |[a, b, c]| high(a, b).wrapping_add(c))
        }
    }

    pub(super) fn multiply24(&mut self) -> Decoded {
        let ty = self.ty_among(&["u32", "s32"])?;
        let shift = self.choice(&[("lo", 0u32), ("hi", 16)]).ok_or(UNSUPPORTED)?;
        let (narrow, int) = (Int::new(24, ty.is_signed()), ty.int());
        let product = move |a, b| narrow.extend(a).wrapping_mul(narrow.extend(b)) >> shift;
        if self.opcode == "mul24" {
            return self.map(ty, [ty; 2], move |[a, b]| product(a, b));
        }
        let saturates = ty.is_signed() && shift != 0 && self.flag("sat");
        self.map(ty, [ty; 3], move |[a, b, c]| {
            let sum = int.value(product(a, b)) + int.value(c);
            if saturates { int.saturate(sum) } else { sum as u64 }
        })
    }

    pub(super) fn integer(&mut self) -> Decoded {
        let ty = self.ty(is_integer)?;
        let int = ty.int();
        let signed = move |x| int.extend(x) as i64;
        // PTX leaves division by zero to the machine. Here it sets every bit.
        match (self.opcode, ty.is_signed()) {
            ("div", false) => self.map(ty, [ty; 2], move |[a, b]| {
                int.extend(a).checked_div(int.extend(b)).unwrap_or(u64::MAX)
            }),
            ("rem", false) => self.map(ty, [ty; 2], move |[a, b]| {
                int.extend(a).checked_rem(int.extend(b)).unwrap_or(u64::MAX)
            }),
            ("div", true) => self.map(ty, [ty; 2], move |[a, b]| match signed(b) {
                0 => u64::MAX,
                b => signed(a).wrapping_div(b) as u64,
            }),
            ("rem", true) => self.map(ty, [ty; 2], move |[a, b]| match signed(b) {
                0 => u64::MAX,
                b => signed(a).wrapping_rem(b) as u64,
            }),
            ("sad", _) => self
                .map(ty, [ty; 3], move |[a, b, c]| int.key(a).abs_diff(int.key(b)).wrapping_add(c)),
            ("abs", true) => self.map(ty, [ty], move |[a]| signed(a).unsigned_abs()),
            ("neg", true) => self.map(ty, [ty], |[a]| a.wrapping_neg()),
            _ => unsupported(),
        }
    }

    pub(super) fn extreme(&mut self) -> Decoded {
        let ty = self.ty(is_integer_or_pair)?;
        let (int, is_min) = (ty.element().int(), self.opcode == "min");
        let relu = ty.is_signed() && ty.bits == 32 && self.flag("relu");
        self.map_elements(ty, move |[a, b]: [u64; 2]| {
            let extreme = if is_min { int.min(a, b) } else { int.max(a, b) };
            if relu { int.max(extreme, 0) } else { extreme }
        })
    }

    pub(super) fn dot_product(&mut self) -> Decoded {
        let (a_type, b_type) = (self.ty_among(&["u32", "s32"])?, self.ty_among(&["u32", "s32"])?);
        let (a_bits, first_byte) = match (self.opcode, self.choice(&[("lo", 0), ("hi", 2)])) {
            ("dp4a", None) => (8, 0),
            ("dp2a", Some(first_byte)) => (16, first_byte),
            _ => return unsupported(),
        };
        let (a_part, b_part) =
            (Int::new(a_bits, a_type.is_signed()), Int::new(8, b_type.is_signed()));
        self.map(Type::U32, [Type::U32; 3], move |[a, b, c]| {
            (0..32 / a_bits).fold(c, |sum, index| {
                let a = a_part.extend(a >> (a_bits * index));
                sum.wrapping_add(a.wrapping_mul(b_part.extend(b >> (8 * (first_byte + index)))))
            })
        })
    }
}
