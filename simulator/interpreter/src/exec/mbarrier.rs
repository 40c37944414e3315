//! Barriers in shared memory. The state of one, which is also its token, is a 64-bit word.

use super::memory::Place;
use super::time_slice::TimeSlice;
use super::{Outcome, lane_fault};
use crate::FaultKind;
use crate::ir::{Access, LANES, Mbarrier, Op, lanes};

/// The expected count lies in the low bits, and the pending count just above it.
const COUNT_BITS: u32 = 20;
const COUNT: u64 = (1 << COUNT_BITS) - 1;
/// Above those lie the bytes that the phase still waits for, which can be negative for a while.
const BYTES_SHIFT: u32 = 2 * COUNT_BITS;
const BYTES: u64 = (1 << 22) - 1;
/// Marks an initialised barrier. The poison lacks it.
const VALID: u64 = 1 << 62;
const PHASE: u64 = 1 << 63;

pub fn pending_count(state: u64) -> u64 {
    state >> COUNT_BITS & COUNT
}

/// A phase is complete once no arrival and no byte is pending.
fn pack(phase: u64, expected: u64, pending: u64, bytes: u64) -> u64 {
    let (phase, pending) = match (pending, bytes & BYTES) {
        (0, 0) => (phase ^ PHASE, expected),
        _ => (phase, pending),
    };
    phase | VALID | (bytes & BYTES) << BYTES_SHIFT | pending << COUNT_BITS | expected
}

/// The new state and the result of an operation, or why it has none.
pub fn apply(kind: Mbarrier, state: u64, operand: u64) -> Result<(u64, u64), &'static str> {
    let (phase, count) = (state & PHASE, u64::from(operand as u32));
    let bytes = state >> BYTES_SHIFT;
    let with_bytes = |bytes| Ok((pack(phase, state & COUNT, pending_count(state), bytes), 0));
    match kind {
        Mbarrier::Init if count > COUNT => Err("the count of an mbarrier is too large"),
        Mbarrier::Init => Ok((pack(0, count, count, 0), 0)),
        Mbarrier::Invalidate => Ok((state & !VALID, 0)),
        _ if state & VALID == 0 => Err("the mbarrier is not initialised"),
        Mbarrier::Test { parity: true } => Ok((state, (phase >> 63 != count & 1).into())),
        Mbarrier::Test { parity: false } => Ok((state, (phase != operand & PHASE).into())),
        Mbarrier::ExpectBytes => with_bytes(bytes + count),
        Mbarrier::CompleteBytes => with_bytes(bytes.wrapping_sub(count)),
        Mbarrier::Arrive { drop, may_complete } => {
            let expected = (state & COUNT).saturating_sub(if drop { count } else { 0 });
            match pending_count(state).checked_sub(count) {
                None => Err("more threads arrive at the mbarrier than it expects"),
                Some(0) if !may_complete => Err("an arrival with `.noComplete` completes a phase"),
                Some(pending) => Ok((pack(phase, expected, pending, bytes), state)),
            }
        }
    }
}

impl TimeSlice<'_, '_> {
    pub(super) fn mbarrier(&mut self, op: &Op, mask: u32, at: Access, kind: Mbarrier) -> Outcome {
        let (bases, mut completes, mut passed) = (*self.registers.row(op.src[0]), false, 0);
        for lane in lanes(mask) {
            let [base, operand] = [0, 1].map(|index| self.registers.row(op.src[index])[lane]);
            let mut place =
                self.memory.place(&mut self.stacks[lane], at.request(lane, base, true))?;
            if !matches!(place, Place::Shared(_)) {
                let message = "an mbarrier outside shared memory";
                return lane_fault(FaultKind::IllegalAddress, lane, message);
            }
            let old = place.load(0, 8);
            let (new, result) = apply(kind, old, operand)
                .or_else(|why| lane_fault(FaultKind::IllegalInstruction, lane, why))?;
            place.store(0, 8, new);
            self.iteration.wrote |= new != old;
            self.iteration.slept |= matches!(kind, Mbarrier::Test { .. }) && result == 0;
            op.dst.iter().for_each(|&dst| self.registers.set(dst, lane, result));
            completes |= (old ^ new) & PHASE != 0;
            passed |= u32::from(result == 1) << lane;
        }
        let warp = self.first_thread / LANES;
        match (&mut self.checks, kind) {
            (Some(checks), Mbarrier::Arrive { .. } | Mbarrier::CompleteBytes) => {
                checks.mbarrier((warp, mask), at, &bases, Some(completes))
            }
            (Some(checks), Mbarrier::Test { .. }) => {
                checks.mbarrier((warp, passed), at, &bases, None)
            }
            _ => {}
        }
        Ok(())
    }
}
