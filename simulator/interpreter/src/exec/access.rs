//! Executes loads, stores and atomics.

use std::sync::{Mutex, PoisonError};

use super::memory::{Place, Request};
use super::time_slice::TimeSlice;
use super::{Outcome, lane_fault};
use crate::FaultKind;
use crate::ir::{Access, Op, Space, Src, Update, lanes};
use crate::types::Int;

/// Stable Rust has no 128-bit atomics, so one lock serialises those of all kernels.
static WIDE_ATOMICS: Mutex<()> = Mutex::new(());

impl Access {
    #[inline]
    pub(super) fn request(self, lane: usize, base: u64, writes: bool) -> Request {
        let address = base.wrapping_add(self.offset);
        Request { lane, space: self.space, address, bytes: self.bytes, align: self.align, writes }
    }
}

/// Evaluates `$body` with constants in `$at` for the commonest accesses, so that the compiler takes
/// their tests out of the loop over the lanes.
macro_rules! specialised {
    ($at:ident, $body:expr) => {
        match ($at.space, $at.size) {
            (Space::Global, 4) => {
                let $at = Access { space: Space::Global, size: 4, ..$at };
                $body
            }
            (Space::Shared, 4) => {
                let $at = Access { space: Space::Shared, size: 4, ..$at };
                $body
            }
            _ => $body,
        }
    };
}

impl TimeSlice<'_, '_> {
    #[inline(never)]
    pub(super) fn load(&mut self, op: &Op, mask: u32, at: Access, signed: bool) -> Outcome {
        specialised!(at, self.load_lanes(op, mask, at, signed))
    }

    #[inline(never)]
    pub(super) fn store(&mut self, op: &Op, mask: u32, at: Access) -> Outcome {
        specialised!(at, self.store_lanes(op, mask, at))
    }

    #[inline(always)]
    fn load_lanes(&mut self, op: &Op, mask: u32, at: Access, signed: bool) -> Outcome {
        let (int, bases) = (Int::new(8 * at.size as u32, signed), *self.registers.row(op.src[0]));
        // Every lane reads the same kernel parameter.
        if let (Src::Constant(_), &[dst]) = (op.src[0], &op.dst[..]) {
            let request = at.request(mask.trailing_zeros() as usize, bases[0], false);
            if let place @ Place::Param(_) =
                self.memory.place(&mut self.stacks[request.lane], request)?
            {
                self.registers.fill(dst, mask, int.extend(place.load(0, at.size)));
                return Ok(());
            }
        }
        for lane in lanes(mask) {
            let place =
                self.memory.place(&mut self.stacks[lane], at.request(lane, bases[lane], false))?;
            for (index, &dst) in op.dst.iter().enumerate() {
                self.registers.set(dst, lane, int.extend(place.load(index * at.size, at.size)));
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn store_lanes(&mut self, op: &Op, mask: u32, at: Access) -> Outcome {
        let bases = self.registers.row(op.src[0]);
        for lane in lanes(mask) {
            let mut place =
                self.memory.place(&mut self.stacks[lane], at.request(lane, bases[lane], true))?;
            for (index, &src) in op.src[1..].iter().enumerate() {
                place.store(index * at.size, at.size, self.registers.row(src)[lane]);
            }
            self.iteration.wrote |= !matches!(place, Place::Local(_));
        }
        Ok(())
    }

    pub(super) fn atomic(&mut self, op: &Op, mask: u32, at: Access, update: &Update) -> Outcome {
        let int = Int::new(8 * at.size as u32, false);
        for lane in lanes(mask) {
            let [base, b, c] = [0, 1, 2].map(|index| self.registers.row(op.src[index])[lane]);
            let mut place =
                self.memory.place(&mut self.stacks[lane], at.request(lane, base, true))?;
            if let Place::Local(_) = place {
                return lane_fault(FaultKind::IllegalAddress, lane, "an atomic on local memory");
            }
            let (is_global, mut new) = (matches!(place, Place::Global(_)), 0);
            let old = place.update(at.size, |old| {
                new = update(old, b, c, is_global);
                new
            });
            self.iteration.wrote |= old != int.extend(new);
            if let [dst] = op.dst[..] {
                self.registers.set(dst, lane, old);
                self.iteration.polled = true;
            }
        }
        Ok(())
    }

    pub(super) fn exchange128(&mut self, op: &Op, mask: u32, at: Access) -> Outcome {
        let _wide_atomics_lock = WIDE_ATOMICS.lock().unwrap_or_else(PoisonError::into_inner);
        for lane in lanes(mask) {
            let value = |index: usize| self.registers.row(op.src[index])[lane];
            let mut place =
                self.memory.place(&mut self.stacks[lane], at.request(lane, value(0), true))?;
            let (old, new) = ([place.load(0, 8), place.load(8, 8)], [value(1), value(2)]);
            if old != new && (op.src.len() == 3 || old == [value(3), value(4)]) {
                place.store(0, 8, new[0]);
                place.store(8, 8, new[1]);
                self.iteration.wrote = true;
            }
            op.dst.iter().zip(old).for_each(|(&dst, half)| self.registers.set(dst, lane, half));
        }
        self.iteration.polled = true;
        Ok(())
    }

    pub(super) fn copy_async(&mut self, op: &Op, mask: u32, to: Access, from: Access) -> Outcome {
        for lane in lanes(mask) {
            let [target, source, length] =
                [0, 1, 2].map(|index| self.registers.row(op.src[index])[lane]);
            let (length, source) = (length as u32 as usize, from.request(lane, source, false));
            if length > from.bytes {
                let message = format!("a copy of {} bytes reads {length}", from.bytes);
                return lane_fault(FaultKind::IllegalInstruction, lane, message);
            }
            if length > 0 && source.address % from.bytes as u64 != 0 {
                let message = format!("a copy of {} bytes from {:#x}", from.bytes, source.address);
                return lane_fault(FaultKind::Misaligned, lane, message);
            }
            // What lies beyond `length` need not exist, so it cannot be one access.
            let mut staged = [0; 16];
            for (offset, byte) in (0..).zip(&mut staged[..length]) {
                let request =
                    Request { address: source.address + offset, bytes: 1, align: 1, ..source };
                *byte = self.memory.place(&mut [], request)?.load(0, 1);
            }
            let mut place = self.memory.place(&mut [], to.request(lane, target, true))?;
            (0..to.bytes).for_each(|offset| place.store(offset, 1, staged[offset]));
            self.check_copy(op, lane, [to, from], length, staged);
        }
        self.iteration.wrote = true;
        Ok(())
    }
}
