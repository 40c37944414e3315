//! The video instructions on bytes and half-words, behind intrinsics such as `__vsadu4`.

use super::{Decoded, Decoder, unsupported};
use crate::types::{Int, Type};

impl Decoder<'_, '_, '_> {
    pub(super) fn video(&mut self) -> Decoded {
        let (name, bits) = match self.opcode.split_at(self.opcode.len() - 1) {
            (name, "2") => (name, 16),
            (name, "4") => (name, 8),
            _ => return unsupported(),
        };
        let combine: fn(i128, i128) -> i128 = match name {
            "vadd" => |a, b| a + b,
            "vsub" => |a, b| a - b,
            "vavrg" => |a, b| (a + b + i128::from(a + b >= 0)) >> 1,
            "vabsdiff" => |a, b| (a - b).abs(),
            "vmin" => i128::min,
            "vmax" => i128::max,
            "vset" => match self.one_of(&["eq", "ne", "lt", "le", "gt", "ge"]) {
                Some("eq") => |a, b| (a == b).into(),
                Some("ne") => |a, b| (a != b).into(),
                Some("lt") => |a, b| (a < b).into(),
                Some("le") => |a, b| (a <= b).into(),
                Some("gt") => |a, b| (a > b).into(),
                Some("ge") => |a, b| (a >= b).into(),
                _ => return unsupported(),
            },
            _ => return unsupported(),
        };
        let mut part = || self.ty_among(&["u32", "s32"]).map(|ty| Int::new(bits, ty.is_signed()));
        let to = if name == "vset" { Int::new(bits, false) } else { part()? };
        let (a_part, b_part) = (part()?, part()?);
        let accumulates = self.flag("add");
        let saturates = !accumulates && self.flag("sat");
        self.map(Type::U32, [Type::U32; 3], move |[a, b, c]| {
            let shifts = (0..32u32).step_by(bits as usize);
            shifts.fold(if accumulates { c } else { 0 }, |all, shift| {
                let value = combine(a_part.value(a >> shift), b_part.value(b >> shift));
                let value = if saturates { to.saturate(value) } else { value as u64 };
                all.wrapping_add(if accumulates { value } else { (value % (1 << bits)) << shift })
            })
        })
    }
}
