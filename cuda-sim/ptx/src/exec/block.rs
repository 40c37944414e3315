//! A block: its warps, its shared memory and its numbered barriers.

use super::global::Global;
use super::grid::Grid;
use super::memory::Memory;
use super::order::Random;
use super::warp::{Frame, Registers, State, Strand, Warp};
use super::{POISON, POISON_BYTE, stuck, turn};
use crate::ir::{Barrier, FRAME, Kind, LANES, RESERVED_SHARED, Row};
use crate::{Fault, FaultKind};

/// The rounds after which a block lets others run even though it could go on.
const ROUNDS: u32 = 64;
/// The rounds without progress after which it is worth asking whether any can come.
const SUSPICIOUS: u64 = 32;

#[derive(Clone, Copy, Default)]
struct Count {
    warps: usize,
    /// The warps that it waits for, or 0 for all.
    expected: usize,
    ayes: u32,
    noes: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Finished,
    Busy,
    Waiting,
}

pub struct Block {
    /// Its index in the grid, counted in one dimension.
    number: u64,
    warps: Vec<Warp>,
    shared: Vec<u8>,
    barriers: [Count; 16],
    /// The rounds since anything happened, and what the grid's workspace has held throughout.
    quiet: (u64, u64),
    /// Whether it has been shown to go nowhere while the workspace stays the same.
    is_stuck: bool,
    order: Vec<usize>,
    random: Option<Random>,
}

impl Block {
    pub fn new(grid: &Grid<'_>, number: u64) -> Self {
        let function = grid.function();
        let frame = function.frame.place(0);
        let stack = frame + function.frame.local_bytes;
        let warp = |threads: &[_]| {
            let mut rows = vec![[POISON; LANES]; function.registers];
            rows[FRAME as usize] = [frame as u64; LANES];
            let strand = Strand {
                mask: u32::MAX >> (LANES - threads.len()),
                state: State::Ready,
                frame: Frame { function: grid.kernel.function, pc: 0, base: 0 },
                callers: Vec::new(),
            };
            let stacks = std::array::from_fn(|_| vec![POISON_BYTE; stack]);
            Warp {
                rows,
                stacks,
                stack_paid: stack,
                strands: vec![strand],
                held_by: None,
                hogged: 0,
            }
        };
        let warps: Vec<_> = grid.threads.chunks(LANES).map(warp).collect();
        let mut shared = vec![POISON_BYTE; grid.shared_bytes];
        shared[..RESERVED_SHARED].fill(0);
        Self {
            number,
            order: (0..warps.len()).collect(),
            warps,
            shared,
            barriers: Default::default(),
            quiet: (0, 0),
            is_stuck: false,
            random: grid.launch.seed.map(|seed| Random::new(seed, number)),
        }
    }

    /// What the launch's budget is charged for a block as it starts.
    pub fn first_cost(grid: &Grid<'_>) -> usize {
        let function = grid.function();
        let stack = function.frame.place(0) + function.frame.local_bytes;
        grid.shared_bytes
            + grid.threads.len().div_ceil(LANES) * warp_cost(function.registers, stack)
    }

    /// What the launch's budget has been charged for this block by now.
    pub fn cost(&self) -> usize {
        let warps = self.warps.iter().map(|warp| warp_cost(warp.rows.len(), warp.stack_paid));
        self.shared.len() + warps.sum::<usize>()
    }

    /// Whether it can never go on, as long as the grid's workspace holds `workspace`.
    pub fn is_stuck_at(&self, workspace: u64) -> bool {
        self.is_stuck && self.quiet.1 == workspace
    }

    /// Gives the warps some turns.
    pub fn run<'a>(
        &mut self,
        grid: &'a Grid<'a>,
        global: &mut Global<'a>,
    ) -> Result<Status, Fault> {
        for _ in 0..ROUNDS {
            let workspace = grid.workspace.contents();
            if self.is_stuck_at(workspace) {
                return Ok(Status::Waiting);
            }
            self.is_stuck = false;
            let round = self.round(grid, global)?;
            if self.live_warps() == 0 {
                return Ok(Status::Finished);
            }
            let can_run = self.warps.iter().flat_map(|warp| &warp.strands).any(Strand::can_run);
            if !can_run && !self.count_exited_warps(grid) {
                return Err(self.deadlock(grid));
            }
            let is_quiet = !round.progressed && self.quiet.1 == workspace;
            self.quiet = (if is_quiet { self.quiet.0 + 1 } else { 0 }, workspace);
            if self.quiet.0 >= SUSPICIOUS && self.quiet.0.is_power_of_two() {
                let mut memory = Memory { grid, global, shared: &mut self.shared };
                self.is_stuck =
                    self.warps.iter_mut().all(|warp| stuck::is_stuck(warp, &mut memory, workspace));
                if self.is_stuck && !grid.launch.cooperative {
                    return Err(self.deadlock(grid));
                }
            }
            if round.busy {
                break;
            }
            if can_run && !round.progressed {
                return Ok(Status::Waiting);
            }
        }
        Ok(Status::Busy)
    }

    /// Gives a turn to each warp that can use one.
    fn round<'a>(
        &mut self,
        grid: &'a Grid<'a>,
        global: &mut Global<'a>,
    ) -> Result<turn::Report, Fault> {
        if let Some(random) = &mut self.random {
            random.shuffle(&mut self.order);
        }
        let mut round = turn::Report::default();
        for position in 0..self.order.len() {
            let index = self.order[position];
            let (warp, first) = (&mut self.warps[index], index * LANES);
            if !warp.strands.iter().any(Strand::can_run) {
                continue;
            }
            let memory = Memory { grid, global, shared: &mut self.shared };
            let report = turn::run(warp, memory, self.number, first).map_err(|trouble| {
                grid.fault(
                    trouble.kind,
                    (self.number, first + trouble.lane),
                    trouble.line,
                    trouble.message,
                )
            })?;
            round.progressed |= report.progressed;
            round.busy |= report.busy;
            if warp.strands.is_empty() {
                (0..self.barriers.len()).for_each(|number| self.release_if_full(grid, number));
            } else if warp.strands.iter().all(|strand| strand.state == State::AtBarrier) {
                self.arrive(grid, index)?;
                round.progressed = true;
            }
        }
        Ok(round)
    }

    fn live_warps(&self) -> usize {
        self.warps.iter().filter(|warp| !warp.strands.is_empty()).count()
    }

    /// Counts a warp whose lanes are all at barriers, provided that they are at the same one.
    fn arrive(&mut self, grid: &Grid<'_>, index: usize) -> Result<(), Fault> {
        let Warp { rows, strands, held_by, .. } = &mut self.warps[index];
        let mut registers = Registers { rows, constants: &grid.module.constants, base: 0 };
        let (mut barrier, mut ayes, mut noes, mut waits) = (None, 0, 0, false);
        for strand in strands.iter() {
            let (op, lane) = (strand.frame.op(grid.module), strand.first_lane());
            registers.base = strand.frame.base;
            let [number, threads] =
                [0, 1].map(|index| registers.row(op.src[index])[lane] as u32 as usize);
            let fault = |kind, message| {
                Err(grid.fault(kind, (self.number, index * LANES + lane), op.line, message))
            };
            if number >= self.barriers.len() || threads % LANES != 0 {
                return fault(
                    FaultKind::IllegalInstruction,
                    format!("there is no barrier {number} of {threads} threads"),
                );
            }
            if barrier.replace((number, threads)).is_some_and(|(other, _)| other != number) {
                return fault(
                    FaultKind::Deadlock,
                    "the lanes of a warp wait at different barriers".into(),
                );
            }
            let truth = registers.truth(op.src[2]);
            ayes += (strand.mask & truth).count_ones();
            noes += (strand.mask & !truth).count_ones();
            waits |= !matches!(op.kind, Kind::Barrier(Barrier::Arrive));
        }
        let Some((number, threads)) = barrier else { return Ok(()) };
        let count = &mut self.barriers[number];
        *count = Count {
            warps: count.warps + 1,
            expected: threads / LANES,
            ayes: count.ayes.saturating_add(ayes),
            noes: count.noes.saturating_add(noes),
        };
        if waits {
            *held_by = Some(number);
        } else {
            strands.iter_mut().for_each(Strand::resume);
        }
        self.release_if_full(grid, number);
        Ok(())
    }

    fn release_if_full(&mut self, grid: &Grid<'_>, number: usize) {
        let Count { warps, expected, .. } = self.barriers[number];
        if warps > 0 && warps >= if expected == 0 { self.live_warps() } else { expected } {
            self.release(grid, number);
        }
    }

    /// Releases a counted barrier that all live warps wait at, and that lacks only exited ones.
    fn count_exited_warps(&mut self, grid: &Grid<'_>) -> bool {
        let live = self.live_warps();
        let full = self
            .barriers
            .iter()
            .position(|count| count.warps >= live && count.expected <= self.warps.len());
        full.inspect(|&number| self.release(grid, number)).is_some()
    }

    fn release(&mut self, grid: &Grid<'_>, number: usize) {
        let Count { ayes, noes, .. } = std::mem::take(&mut self.barriers[number]);
        for warp in self.warps.iter_mut().filter(|warp| warp.held_by == Some(number)) {
            warp.held_by = None;
            for strand in &mut warp.strands {
                let op = strand.frame.op(grid.module);
                let value = match op.kind {
                    Kind::Barrier(Barrier::All) => (noes == 0).into(),
                    Kind::Barrier(Barrier::Any) => (ayes != 0).into(),
                    _ => ayes.into(),
                };
                let mut registers =
                    Registers { rows: &mut warp.rows, constants: &[], base: strand.frame.base };
                op.dst.iter().for_each(|&dst| registers.fill(dst, strand.mask, value));
                strand.resume();
            }
        }
    }

    /// Blames a thread that spins if there is one, and else one that waits for its own warp.
    pub fn deadlock(&self, grid: &Grid<'_>) -> Fault {
        let strands = self
            .warps
            .iter()
            .enumerate()
            .flat_map(|(index, warp)| warp.strands.iter().map(move |strand| (index, strand)));
        let blamed =
            strands.min_by_key(|(_, strand)| (!strand.can_run(), strand.state == State::AtBarrier));
        let (index, strand) = blamed.expect("a block that has not finished has a strand");
        let message = match strand.state {
            State::AtBarrier => "the thread waits at a barrier that others never reach",
            State::AtCollective => "the thread waits for lanes of its warp that never come",
            _ => "the thread spins on something that no thread can change",
        };
        let thread = (self.number, index * LANES + strand.first_lane());
        grid.fault(FaultKind::Deadlock, thread, strand.frame.op(grid.module).line, message.into())
    }
}

fn warp_cost(registers: usize, stack: usize) -> usize {
    size_of::<Warp>() + registers * size_of::<Row>() + stack * LANES
}
