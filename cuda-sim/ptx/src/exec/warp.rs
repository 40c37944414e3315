//! A warp's state, and the choice of which of its diverged lanes run next.

use super::POISON;
use crate::ir::{LANES, Module, Op, Row, Src, lanes};

/// One call's place in the code and in the register file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Frame {
    pub function: usize,
    pub pc: usize,
    pub base: usize,
}

impl Frame {
    pub fn op(self, module: &Module) -> &Op {
        &module.functions[self.function].ops()[self.pc]
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Ready,
    /// It seems to wait for someone, so the rest of the warp goes first.
    Deferred,
    /// It waits for other lanes, at its operation.
    AtCollective,
    /// It waits for other threads, at its operation.
    AtBarrier,
}

/// Lanes that are at the same operation, by way of the same calls.
#[derive(Clone)]
pub struct Strand {
    pub mask: u32,
    pub state: State,
    pub frame: Frame,
    /// The outer frames, each at its call.
    pub callers: Vec<Frame>,
}

impl Strand {
    pub fn can_run(&self) -> bool {
        matches!(self.state, State::Ready | State::Deferred)
    }

    pub fn first_lane(&self) -> usize {
        self.mask.trailing_zeros() as usize
    }

    /// Moves past the operation at which it waited.
    pub fn resume(&mut self) {
        self.frame.pc += 1;
        self.state = State::Ready;
    }

    /// How far it has come, as a sequence that compares in the order of execution.
    fn progress(&self, module: &Module) -> impl Iterator<Item = (usize, u32)> {
        self.callers
            .iter()
            .chain([&self.frame])
            .map(|frame| (frame.function, frame.op(module).rank))
    }
}

/// Removes the ready strand that lags most, merged with any that it has caught up with.
pub fn take_next(strands: &mut Vec<Strand>, module: &Module) -> Option<Strand> {
    loop {
        let ready = strands.iter().enumerate().filter(|(_, strand)| strand.state == State::Ready);
        let (index, _) =
            ready.min_by(|(_, a), (_, b)| a.progress(module).cmp(b.progress(module)))?;
        let mut next = strands.swap_remove(index);
        strands.retain(|other| {
            let meets =
                other.can_run() && other.frame == next.frame && other.callers == next.callers;
            if meets {
                next.mask |= other.mask;
                // Otherwise two spinning strands could revive each other, and starve a third.
                if other.state == State::Deferred {
                    next.state = State::Deferred;
                }
            }
            !meets
        });
        if next.state == State::Ready {
            return Some(next);
        }
        strands.push(next);
    }
}

pub struct Warp {
    /// The registers of all frames. Lanes in different calls use different columns of a row.
    pub rows: Vec<Row>,
    /// Each lane's local memory, which ends at the top of its stack.
    pub stacks: [Vec<u8>; LANES],
    /// The height of the stacks that the launch's budget has been charged for.
    pub stack_paid: usize,
    pub strands: Vec<Strand>,
    /// The barrier that has counted this warp, and holds it.
    pub held_by: Option<usize>,
    /// For how many turns in a row one strand has kept others waiting.
    pub hogged: u32,
}

/// The registers as one frame sees them.
pub struct Registers<'r> {
    pub rows: &'r mut Vec<Row>,
    pub constants: &'r [Row],
    pub base: usize,
}

impl Registers<'_> {
    #[inline]
    pub fn row(&self, src: Src) -> &Row {
        match src {
            Src::Register(register) => &self.rows[self.base + register as usize],
            Src::Constant(index) => &self.constants[index as usize],
        }
    }

    #[inline]
    pub fn set(&mut self, dst: u32, lane: usize, value: u64) {
        self.rows[self.base + dst as usize][lane] = value;
    }

    #[inline]
    pub fn write(&mut self, dst: u32, mask: u32, values: &Row) {
        let row = &mut self.rows[self.base + dst as usize];
        if mask == u32::MAX {
            *row = *values;
        } else {
            lanes(mask).for_each(|lane| row[lane] = values[lane]);
        }
    }

    #[inline]
    pub fn fill(&mut self, dst: u32, mask: u32, value: u64) {
        self.write(dst, mask, &[value; LANES]);
    }

    /// The lanes in which a predicate holds.
    #[inline]
    pub fn truth(&self, src: Src) -> u32 {
        let row = self.row(src);
        (0..LANES).fold(0, |mask, lane| mask | (row[lane] as u32 & 1) << lane)
    }

    /// Poisons the first `count` registers of the lanes in `mask`.
    pub fn poison(&mut self, count: usize, mask: u32) {
        (0..count as u32).for_each(|register| self.fill(register, mask, POISON));
    }
}
