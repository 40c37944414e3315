//! One turn of a warp: it runs until all its lanes wait or have ended, or its time is up.

use std::sync::atomic::{Ordering, fence};

use super::memory::Memory;
use super::warp::{Registers, State, Strand, Warp, take_next};
use super::{Outcome, trouble};
use crate::FaultKind;
use crate::ir::{Kind, LANES, Op, Row, Src, lanes};

/// The backward branches and calls in a turn.
const LAPS: u32 = 256;
/// After this many laps that poll and change nothing, a strand is taken to be spinning.
const IDLE_LAPS: u32 = 4;
/// After this many whole turns, even a strand that never polls gives way. Giving way early would
/// let the lanes that have left a loop run on without the rest, which hardware does not do.
const PATIENCE: u32 = 256;

/// What has happened since the last backward branch.
#[derive(Default)]
pub struct Lap {
    /// Something that another thread can see has changed.
    pub wrote: bool,
    /// A clock was read, or memory in a way that expects other threads to change it.
    pub polled: bool,
    /// The strand slept, or found a barrier incomplete.
    pub dozed: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Report {
    /// Something happened that may end another thread's wait.
    pub progressed: bool,
    /// The turn ended only because its time was up.
    pub busy: bool,
}

pub struct Turn<'m, 'a> {
    pub memory: Memory<'m, 'a>,
    pub registers: Registers<'m>,
    pub stacks: &'m mut [Vec<u8>; LANES],
    pub stack_paid: &'m mut usize,
    /// The warp's strands, but for the running one.
    pub strands: &'m mut Vec<Strand>,
    pub block: u64,
    pub first_thread: usize,
    pub lap: Lap,
    pub laps_left: u32,
    idle_laps: u32,
    polled: bool,
    progressed: bool,
    scratch: Row,
}

/// What follows an operation.
pub enum Flow {
    /// The next operation.
    Next,
    /// The operation of this function to which the strand has moved.
    Jumped,
    /// The strand that the warp chooses.
    Choose,
    /// Nothing: the strand has ended.
    Ended,
}

pub fn run<'m>(
    warp: &'m mut Warp,
    memory: Memory<'m, '_>,
    block: u64,
    first_thread: usize,
) -> Outcome<Report> {
    let Warp { rows, stacks, stack_paid, strands, hogged, .. } = warp;
    let module = memory.grid.module;
    if strands.iter().all(|strand| strand.state != State::Ready) {
        strands
            .iter_mut()
            .filter(|strand| strand.can_run())
            .for_each(|strand| strand.state = State::Ready);
    }
    let registers = Registers { rows, constants: &module.constants, base: 0 };
    let mut turn = Turn {
        memory,
        registers,
        stacks,
        stack_paid,
        strands,
        block,
        first_thread,
        lap: Lap::default(),
        laps_left: LAPS,
        idle_laps: 0,
        polled: false,
        progressed: false,
        scratch: [0; LANES],
    };
    while let Some(mut strand) = take_next(turn.strands, module) {
        let has_ended = turn.follow(&mut strand)?;
        if turn.laps_left == 0 && strand.state == State::Ready {
            *hogged = if turn.strands.iter().any(Strand::can_run) { *hogged + 1 } else { 0 };
            if *hogged >= if turn.polled { 2 } else { PATIENCE } {
                (strand.state, *hogged) = (State::Deferred, 0);
            }
        }
        let may_release = has_ended || strand.state == State::AtCollective;
        turn.progressed |= has_ended;
        if !has_ended {
            turn.strands.push(strand);
        }
        if may_release {
            turn.release_collectives();
        }
        if turn.laps_left == 0 {
            break;
        }
    }
    Ok(Report { progressed: turn.progressed || turn.lap.wrote, busy: turn.laps_left == 0 })
}

impl Turn<'_, '_> {
    /// Runs `strand` until the warp has to choose again, and says whether it has ended.
    fn follow(&mut self, strand: &mut Strand) -> Outcome<bool> {
        let ops = self.memory.grid.module.functions[strand.frame.function].ops();
        let is_alone = !self.strands.iter().any(Strand::can_run);
        self.registers.base = strand.frame.base;
        loop {
            let op = &ops[strand.frame.pc];
            match self.step(op, strand) {
                Ok(Flow::Next) => strand.frame.pc += 1,
                Ok(Flow::Jumped) => {}
                Ok(Flow::Choose) => return Ok(false),
                Ok(Flow::Ended) => return Ok(true),
                Err(mut trouble) => {
                    trouble.line = op.line;
                    return Err(trouble);
                }
            }
            if !is_alone && ops[strand.frame.pc].leads {
                return Ok(false);
            }
        }
    }

    #[inline(always)]
    fn step(&mut self, op: &Op, strand: &mut Strand) -> Outcome<Flow> {
        let mut mask = strand.mask;
        if let Some(guard) = op.guard {
            let truth = self.registers.truth(Src::Register(guard.register));
            mask &= if guard.negated { !truth } else { truth };
            if mask == 0 {
                return Ok(Flow::Next);
            }
        }
        match op.kind {
            Kind::Compute(ref compute) => {
                let mut rows = [self.registers.row(op.src[0]); 4];
                for (row, &src) in rows[1..].iter_mut().zip(&op.src[1..]) {
                    *row = self.registers.row(src);
                }
                compute(&rows, mask, &mut self.scratch);
                self.registers.write(op.dst[0], mask, &self.scratch);
            }
            Kind::Special(special) => self.special(op.dst[0], mask, special),
            Kind::IsConstant => {
                for lane in lanes(mask) {
                    let address = self.registers.row(op.src[0])[lane];
                    self.registers.set(
                        op.dst[0],
                        lane,
                        self.memory.grid.is_constant(address).into(),
                    );
                }
            }
            Kind::Load { at, signed, polls } => {
                self.lap.polled |= polls;
                self.load(op, mask, at, signed)?;
            }
            Kind::Store(at) => self.store(op, mask, at)?,
            Kind::Atomic(at, ref update) => self.atomic(op, mask, at, update)?,
            Kind::Exchange128(at) => self.exchange128(op, mask, at)?,
            Kind::CopyAsync { to, from } => self.copy_async(op, mask, to, from)?,
            Kind::Mbarrier(at, kind) => self.mbarrier(op, mask, at, kind)?,
            Kind::Fence => fence(Ordering::SeqCst),
            Kind::Sleep => self.lap.dozed = true,
            Kind::Branch(target) => return Ok(self.branch(strand, mask, target)),
            Kind::BranchIndexed(ref targets) => {
                let (index, mask) = self.alike(strand, op.src[0], u32::MAX.into());
                let Some(&target) = targets.get(index as usize) else {
                    return trouble(
                        FaultKind::IllegalInstruction,
                        strand.first_lane(),
                        format!("a branch to label {index} of {}", targets.len()),
                    );
                };
                self.split(strand, mask, 0);
                self.branch(strand, mask, target);
                return Ok(Flow::Choose);
            }
            Kind::Call { ref params, ref results } => {
                return self.call(op, strand, params, results);
            }
            Kind::Return => return Ok(self.leave(strand)),
            Kind::Exit => return Ok(Flow::Ended),
            Kind::Fail(kind, ref message) => return trouble(kind, strand.first_lane(), &**message),
            Kind::Alloca { align } => self.alloca(op, mask, align)?,
            Kind::StackSave => lanes(mask).for_each(|lane| {
                self.registers.set(op.dst[0], lane, self.stacks[lane].len() as u64)
            }),
            Kind::StackRestore => self.restore_stack(op, strand)?,
            Kind::Collective(kind) => return Ok(self.collective(op, strand, kind)),
            Kind::Barrier(_) => {
                strand.state = State::AtBarrier;
                return Ok(Flow::Choose);
            }
        }
        Ok(Flow::Next)
    }

    /// These `bits` of `src` in the strand's first lane, and the lanes that have the same.
    pub(super) fn alike(&self, strand: &Strand, src: Src, bits: u64) -> (u64, u32) {
        let row = self.registers.row(src);
        let value = row[strand.first_lane()] & bits;
        (
            value,
            lanes(strand.mask)
                .fold(0, |mask, lane| mask | u32::from(row[lane] & bits == value) << lane),
        )
    }

    /// Narrows `strand` to `mask`. Any other lanes become a strand that is `ahead` operations on.
    pub(super) fn split(&mut self, strand: &mut Strand, mask: u32, ahead: usize) -> bool {
        let rest = strand.mask & !mask;
        if rest != 0 {
            let mut other = Strand { mask: rest, ..strand.clone() };
            other.frame.pc += ahead;
            self.strands.push(other);
            strand.mask = mask;
        }
        rest != 0
    }

    fn branch(&mut self, strand: &mut Strand, taken: u32, target: u32) -> Flow {
        let diverged = self.split(strand, taken, 1);
        if std::mem::replace(&mut strand.frame.pc, target as usize) >= target as usize {
            self.end_lap(strand);
        }
        let goes_on = !diverged && self.laps_left > 0 && strand.state == State::Ready;
        if goes_on { Flow::Jumped } else { Flow::Choose }
    }

    fn end_lap(&mut self, strand: &mut Strand) {
        let Lap { wrote, polled, dozed } = std::mem::take(&mut self.lap);
        self.laps_left -= 1;
        self.progressed |= wrote;
        self.polled |= polled;
        self.idle_laps = if wrote { 0 } else { self.idle_laps + u32::from(polled) };
        if dozed || self.idle_laps == IDLE_LAPS {
            (strand.state, self.idle_laps) = (State::Deferred, 0);
        }
    }
}
