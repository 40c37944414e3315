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
    /// The group appears to be spinning, so the rest of the warp runs first.
    Deferred,
    /// The group waits for other lanes of its warp, at a shuffle, vote or similar operation.
    AtCollective,
    /// The group waits for other threads of its block, at a barrier.
    AtBarrier,
}

/// The lanes of a warp that are at the same operation, with the same call stack.
#[derive(Clone)]
pub struct LaneGroup {
    pub mask: u32,
    pub state: State,
    pub frame: Frame,
    /// The outer frames, each at its call.
    pub callers: Vec<Frame>,
}

impl LaneGroup {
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

    /// The group's position, as a sequence that sorts in the order of execution.
    fn progress(&self, module: &Module) -> impl Iterator<Item = (usize, u32)> {
        let frames = self.callers.iter().chain([&self.frame]);
        frames.map(|frame| (frame.function, frame.op(module).rank))
    }
}

/// Removes and returns the ready group that is furthest behind. Groups at the same position are
/// merged into it, which is how a warp reconverges.
pub fn take_next(groups: &mut Vec<LaneGroup>, module: &Module) -> Option<LaneGroup> {
    loop {
        let ready = groups.iter().enumerate().filter(|(_, group)| group.state == State::Ready);
        let (index, _) =
            ready.min_by(|(_, a), (_, b)| a.progress(module).cmp(b.progress(module)))?;
        let mut next = groups.swap_remove(index);
        groups.retain(|other| {
            let meets =
                other.can_run() && other.frame == next.frame && other.callers == next.callers;
            if meets {
                next.mask |= other.mask;
                // Otherwise two spinning groups could keep making each other ready, and starve a
                // third.
                if other.state == State::Deferred {
                    next.state = State::Deferred;
                }
            }
            !meets
        });
        if next.state == State::Ready {
            return Some(next);
        }
        groups.push(next);
    }
}

pub struct Warp {
    /// The registers of all frames. Lanes in different calls use different columns of a row.
    pub rows: Vec<Row>,
    /// Each lane's local memory, which ends at the top of its stack.
    pub stacks: [Vec<u8>; LANES],
    /// The height of the stacks that the launch's budget has been charged for.
    pub stack_charged: usize,
    pub groups: Vec<LaneGroup>,
    /// The barrier at which this warp has arrived and is waiting.
    pub waiting_at: Option<usize>,
    /// For how many consecutive time slices one lane group has run while others were ready.
    pub consecutive_slices: u32,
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
