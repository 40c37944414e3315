//! A block: its warps, its shared memory and its numbered barriers.

use super::check::BlockChecks;
use super::global::Global;
use super::grid::Grid;
use super::memory::Memory;
use super::order::generator;
use super::warp::{Frame, LaneGroup, Registers, State, Warp};
use super::{POISON, POISON_BYTE, stuck, time_slice};
use crate::ir::{Barrier, FRAME, Kind, LANES, RESERVED_SHARED, Row};
use crate::{Checks, Fault, FaultKind};

/// A round gives each warp one time slice. After this many, a block yields to other blocks.
const ROUNDS: u32 = 64;
/// After this many rounds without progress, a block is checked for a deadlock.
const DEADLOCK_CHECK_ROUNDS: u64 = 32;

/// The arrivals at one numbered barrier, and their predicates for `bar.red`.
#[derive(Clone, Copy, Default)]
struct BarrierState {
    warps: usize,
    /// How many warps the barrier waits for, or 0 for all.
    expected: usize,
    true_votes: u32,
    false_votes: u32,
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
    barriers: [BarrierState; 16],
    /// The number of consecutive rounds without progress.
    idle_rounds: u64,
    /// The contents of the grid's workspace during those rounds.
    idle_workspace: u64,
    /// Whether it is proven that no thread can make progress until the workspace changes.
    is_stuck: bool,
    order: Vec<usize>,
    random: Option<fastrand::Rng>,
    checks: Option<BlockChecks>,
}

impl Block {
    pub fn new(grid: &Grid<'_>, number: u64) -> Self {
        let function = grid.function();
        let frame = function.frame.place(0);
        let stack = frame + function.frame.local_bytes;
        let warp = |threads: &[_]| {
            let mut rows = vec![[POISON; LANES]; function.registers];
            rows[FRAME as usize] = [frame as u64; LANES];
            let group = LaneGroup {
                mask: u32::MAX >> (LANES - threads.len()),
                state: State::Ready,
                frame: Frame { function: grid.kernel.function, pc: 0, base: 0 },
                callers: Vec::new(),
            };
            let stacks = std::array::from_fn(|_| vec![POISON_BYTE; stack]);
            Warp {
                rows,
                stacks,
                stack_charged: stack,
                groups: vec![group],
                waiting_at: None,
                consecutive_slices: 0,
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
            idle_rounds: 0,
            idle_workspace: 0,
            is_stuck: false,
            random: grid.launch.seed.map(|seed| generator(seed, number)),
            checks: (grid.launch.checks != Checks::Off)
                .then(|| BlockChecks::new(grid, number))
                .flatten(),
        }
    }

    /// What the launch's budget is charged for a block as it starts.
    pub fn initial_bytes(grid: &Grid<'_>) -> usize {
        let function = grid.function();
        let stack = function.frame.place(0) + function.frame.local_bytes;
        grid.shared_bytes
            + grid.threads.len().div_ceil(LANES) * warp_bytes(function.registers, stack)
    }

    /// What the launch's budget has been charged for this block by now.
    pub fn charged_bytes(&self) -> usize {
        let warps = self.warps.iter().map(|warp| warp_bytes(warp.rows.len(), warp.stack_charged));
        self.shared.len() + warps.sum::<usize>()
    }

    /// Whether the block cannot make progress as long as the grid's workspace holds `workspace`.
    pub fn is_stuck_at(&self, workspace: u64) -> bool {
        self.is_stuck && self.idle_workspace == workspace
    }

    /// Runs the block until it finishes, has to wait, or should yield to other blocks.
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
            let can_run = self.warps.iter().flat_map(|warp| &warp.groups).any(LaneGroup::can_run);
            if !can_run && !self.release_if_others_exited(grid) {
                return Err(self.deadlock(grid));
            }
            let is_idle = !round.progressed && self.idle_workspace == workspace;
            self.idle_rounds = if is_idle { self.idle_rounds + 1 } else { 0 };
            self.idle_workspace = workspace;
            if self.idle_rounds >= DEADLOCK_CHECK_ROUNDS && self.idle_rounds.is_power_of_two() {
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

    /// Gives a time slice to each warp that can run.
    fn round<'a>(
        &mut self,
        grid: &'a Grid<'a>,
        global: &mut Global<'a>,
    ) -> Result<time_slice::Report, Fault> {
        if let Some(random) = &mut self.random {
            random.shuffle(&mut self.order);
        }
        let mut round = time_slice::Report::default();
        for position in 0..self.order.len() {
            let index = self.order[position];
            let (warp, first) = (&mut self.warps[index], index * LANES);
            if !warp.groups.iter().any(LaneGroup::can_run) {
                continue;
            }
            let memory = Memory { grid, global, shared: &mut self.shared };
            let report = time_slice::run(warp, memory, self.checks.as_mut(), (self.number, first))
                .map_err(|fault| {
                    let thread = (self.number, first + fault.lane);
                    grid.fault(fault.kind, thread, fault.line, fault.message)
                })?;
            round.progressed |= report.progressed;
            round.busy |= report.busy;
            if warp.groups.is_empty() {
                (0..self.barriers.len()).for_each(|number| self.release_if_full(grid, number));
            } else if warp.groups.iter().all(|group| group.state == State::AtBarrier) {
                self.arrive(grid, index)?;
                round.progressed = true;
            }
        }
        Ok(round)
    }

    fn live_warps(&self) -> usize {
        self.warps.iter().filter(|warp| !warp.groups.is_empty()).count()
    }

    /// Records the arrival of a warp whose lanes are all at barriers. They must all be at the same
    /// one.
    fn arrive(&mut self, grid: &Grid<'_>, index: usize) -> Result<(), Fault> {
        let Warp { rows, groups, waiting_at, .. } = &mut self.warps[index];
        let mut registers = Registers { rows, constants: &grid.module.constants, base: 0 };
        let (mut barrier, mut true_votes, mut false_votes, mut waits) = (None, 0, 0, false);
        for group in groups.iter() {
            let (op, lane) = (group.frame.op(grid.module), group.first_lane());
            registers.base = group.frame.base;
            let [number, threads] =
                [0, 1].map(|index| registers.row(op.src[index])[lane] as u32 as usize);
            let fault = |kind, message| {
                Err(grid.fault(kind, (self.number, index * LANES + lane), op.line, message))
            };
            if number >= self.barriers.len() || threads % LANES != 0 {
                let message = format!("there is no barrier {number} of {threads} threads");
                return fault(FaultKind::IllegalInstruction, message);
            }
            if barrier.replace((number, threads)).is_some_and(|(other, _)| other != number) {
                let message = "the lanes of a warp wait at different barriers".into();
                return fault(FaultKind::Deadlock, message);
            }
            let truth = registers.truth(op.src[2]);
            true_votes += (group.mask & truth).count_ones();
            false_votes += (group.mask & !truth).count_ones();
            waits |= !matches!(op.kind, Kind::Barrier { kind: Barrier::Arrive, .. });
        }
        let Some((number, threads)) = barrier else { return Ok(()) };
        let count = &mut self.barriers[number];
        *count = BarrierState {
            warps: count.warps + 1,
            expected: threads / LANES,
            true_votes: count.true_votes.saturating_add(true_votes),
            false_votes: count.false_votes.saturating_add(false_votes),
        };
        if let Some(checks) = self.checks.as_mut().filter(|_| threads != 0) {
            checks.order.arrive(number, index);
        }
        if waits {
            *waiting_at = Some(number);
        } else {
            groups.iter_mut().for_each(LaneGroup::resume);
        }
        self.release_if_full(grid, number);
        Ok(())
    }

    fn release_if_full(&mut self, grid: &Grid<'_>, number: usize) {
        let BarrierState { warps, expected, .. } = self.barriers[number];
        if warps > 0 && warps >= if expected == 0 { self.live_warps() } else { expected } {
            self.release(grid, number);
        }
    }

    /// Releases a barrier with a thread count if every live warp waits at it, and the missing warps
    /// have exited. Returns whether there was one.
    fn release_if_others_exited(&mut self, grid: &Grid<'_>) -> bool {
        let live = self.live_warps();
        let is_full = |it: &BarrierState| it.warps >= live && it.expected <= self.warps.len();
        let full = self.barriers.iter().position(is_full);
        full.inspect(|&number| self.release(grid, number)).is_some()
    }

    fn release(&mut self, grid: &Grid<'_>, number: usize) {
        let BarrierState { true_votes, false_votes, expected, .. } =
            std::mem::take(&mut self.barriers[number]);
        let waiting = (0..self.warps.len()).filter(|&at| self.warps[at].waiting_at == Some(number));
        match &mut self.checks {
            Some(checks) if expected == 0 => checks.sync_block(grid, number, &self.warps),
            Some(checks) => checks.order.complete(number, waiting),
            None => {}
        }
        for warp in self.warps.iter_mut().filter(|warp| warp.waiting_at == Some(number)) {
            warp.waiting_at = None;
            for group in &mut warp.groups {
                let op = group.frame.op(grid.module);
                let value = match op.kind {
                    Kind::Barrier { kind: Barrier::All, .. } => (false_votes == 0).into(),
                    Kind::Barrier { kind: Barrier::Any, .. } => (true_votes != 0).into(),
                    _ => true_votes.into(),
                };
                let mut registers =
                    Registers { rows: &mut warp.rows, constants: &[], base: group.frame.base };
                op.dst.iter().for_each(|&dst| registers.fill(dst, group.mask, value));
                group.resume();
            }
        }
    }

    /// Describes a deadlock. It names a spinning thread if there is one, or else preferably a
    /// thread that waits for its own warp.
    pub fn deadlock(&self, grid: &Grid<'_>) -> Fault {
        let warps = self.warps.iter().enumerate();
        let groups = warps.flat_map(|(at, warp)| warp.groups.iter().map(move |group| (at, group)));
        let blamed =
            groups.min_by_key(|(_, group)| (!group.can_run(), group.state == State::AtBarrier));
        let (index, group) = blamed.expect("a block that has not finished has a lane group");
        let message = match group.state {
            State::AtBarrier => "the thread waits at a barrier that others never reach",
            State::AtCollective => "the thread waits for lanes of its warp that never come",
            _ => "the thread spins on something that no thread can change",
        };
        let thread = (self.number, index * LANES + group.first_lane());
        grid.fault(FaultKind::Deadlock, thread, group.frame.op(grid.module).line, message.into())
    }
}

fn warp_bytes(registers: usize, stack: usize) -> usize {
    size_of::<Warp>() + registers * size_of::<Row>() + stack * LANES
}
