//! Moves between registers, and conversions between address spaces.

use super::{Decoded, Decoder, require, unsupported};
use crate::Operand;
use crate::ir::{KERNEL_PARAMS, Kind, Space, Src, window};
use crate::types::{Class, Type};

impl Decoder<'_, '_, '_> {
    pub(super) fn mov(&mut self) -> Decoded {
        let ty = self.ty(|ty| ty.is_word() || ty == Type::PRED || ty.bits == 128)?;
        self.arity(2)?;
        let length = |operand: &Operand<'_>| match operand {
            Operand::Vector(elements) => elements.len(),
            _ => 1,
        };
        let (targets, sources) = (length(self.operand(0)?), length(self.operand(1)?));
        let count = targets * sources;
        require(count == 1 || (ty.class == Class::Bits && targets.min(sources) == 1))?;
        require(count == 1 || (matches!(count, 2 | 4) && ty.bytes() >= count))?;
        let part = |count: usize| Type { bits: ty.bits / count as u32, ..ty };
        let dst = self.destinations(0, targets, part(targets))?;
        let src = self.sources(1, sources, part(sources))?;

        if dst.len() == src.len() {
            dst.into_iter().zip(src).for_each(|(dst, src)| self.move_into(dst, src));
        } else if dst.len() > src.len() {
            let bits = part(targets).bits;
            for (parts, &whole) in dst.chunks(dst.len() / src.len()).zip(&src) {
                for (&dst, index) in parts.iter().zip(0u32..) {
                    self.compute(dst, [whole], move |[a]| a >> (bits * index));
                }
            }
        } else {
            let bits = part(sources).bits;
            let join = move |low: u64, high: u64| low & ((1 << bits) - 1) | high << bits;
            for (&dst, parts) in dst.iter().zip(src.chunks(src.len() / dst.len())) {
                match *parts {
                    [a, b] => self.compute(dst, [a, b], move |[a, b]| join(a, b)),
                    [a, b, c, d] => self.compute(dst, [a, b, c, d], move |[a, b, c, d]| {
                        join(a, join(b, join(c, d)))
                    }),
                    _ => return unsupported(),
                }
            }
        }
        Ok(())
    }

    /// Copies `src`, unless the operation that just made it can write `dst` instead.
    fn move_into(&mut self, dst: u32, src: Src) {
        match self.ops.last_mut().map(|op| &mut op.dst[..]) {
            Some([temporary]) if src == Src::Register(*temporary) => *temporary = dst,
            _ => self.copy(dst, src),
        }
    }

    pub(super) fn convert_address(&mut self) -> Decoded {
        let (from_generic, space) = (self.flag("to"), self.space());
        let ty = self.ty_among(&["u64"])?;
        let base = match space {
            Space::Generic => return unsupported(),
            Space::Global | Space::Constant => 0,
            Space::Shared => window::SHARED,
            Space::Local => window::LOCAL,
            Space::Param => window::PARAM,
        };
        match (space, from_generic) {
            (Space::Param, true) => self.map(ty, [ty], |[a]| a & !window::MASK),
            (Space::Param, false) => self.map(ty, [ty], |[a]| {
                a.wrapping_add(if a < KERNEL_PARAMS { window::LOCAL } else { window::PARAM })
            }),
            (_, true) => self.map(ty, [ty], move |[a]| a.wrapping_sub(base)),
            (_, false) => self.map(ty, [ty], move |[a]| a.wrapping_add(base)),
        }
    }

    pub(super) fn test_space(&mut self) -> Decoded {
        let space = self.space();
        let (dst, src) = self.signature(Type::PRED, [Type::U64])?;
        let within = |base| move |[a]: [u64; 1]| u64::from(a & window::MASK == base);
        match space {
            Space::Generic => return unsupported(),
            Space::Shared => self.compute(dst, src, within(window::SHARED)),
            Space::Local => self.compute(dst, src, within(window::LOCAL)),
            Space::Param => self.compute(dst, src, within(window::PARAM)),
            Space::Constant => self.emit(Kind::IsConstant, &[dst], &src),
            // Constants and kernel parameters lie within the global window.
            Space::Global => self.compute(dst, src, |[a]| {
                (!matches!(a & window::MASK, window::SHARED | window::LOCAL)).into()
            }),
        }
        Ok(())
    }
}
