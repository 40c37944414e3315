//! Streams, and when their work runs.
//!
//! Normally work runs as soon as it can. With a seed it runs only once something waits for it, one
//! piece at a time, and of two pieces that are not ordered the later first.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, OnceLock, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use cuda_sys::*;

use crate::Result;
use crate::memory::Reach;
use crate::state::{self, Guard, Id, State};

/// For each stream, how many of its pieces of work come before some point.
pub type Clock = BTreeMap<Id, u64>;

/// The code and the account of a fault.
pub type Outcome = std::result::Result<(), (CUresult, String)>;
pub type Work = Box<dyn FnOnce(&Reach) -> Outcome + Send>;
/// Work that a graph can run again.
pub type Task = Arc<dyn Fn(&Reach) -> Outcome + Send + Sync>;

/// With a seed, how long one piece runs alone: it may be spinning until another has run.
const ALONE: Duration = Duration::from_millis(250);
/// With a seed, how long the program may make no call before all work runs: it may be spinning too.
const SILENCE: Duration = Duration::from_secs(1);
/// With a seed, how long work may lie before all runs: one thread may spin while another makes
/// calls.
const PATIENCE: Duration = Duration::from_secs(5);

static WORK_TO_DO: Condvar = Condvar::new();
static WORK_DONE: Condvar = Condvar::new();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Legacy,
    PerThread(ThreadId),
    Created { blocking: bool, priority: i32 },
    Destroyed { blocking: bool },
}

pub struct Stream {
    pub context: Id,
    pub role: Role,
    pending: VecDeque<Piece>,
    /// What its next piece comes after, its own pieces included.
    clock: Clock,
    finished: u64,
    /// With a seed, how many of its pieces may run.
    wanted: u64,
    running: bool,
}

struct Piece {
    /// Its place among the pieces of all streams.
    order: u64,
    after: Clock,
    /// `None` for one that only waits.
    work: Option<Work>,
    survives_fault: bool,
    queued: Instant,
}

pub struct Event {
    pub context: Id,
    pub timed: bool,
    /// What it last captured, and when that ended.
    pub record: Option<(Clock, Arc<OnceLock<Instant>>)>,
}

#[derive(Default)]
pub struct Schedule {
    pub streams: BTreeMap<Id, Stream>,
    /// The streams with unfinished work.
    busy: BTreeSet<Id>,
    pub unkind: Option<fastrand::Rng>,
    submitted: u64,
    idle_workers: usize,
    /// The start of each piece that is running.
    started: BTreeMap<Id, Instant>,
}

impl Role {
    pub fn is_blocking(self) -> bool {
        !matches!(self, Self::Created { blocking: false, .. } | Self::Destroyed { blocking: false })
    }
}

impl Schedule {
    pub fn add(&mut self, id: Id, context: Id, role: Role) {
        let (pending, clock) = Default::default();
        let stream =
            Stream { context, role, pending, clock, finished: 0, wanted: 0, running: false };
        self.streams.insert(id, stream);
    }

    /// The streams that the program has to destroy, with their contexts.
    pub fn created(&self) -> impl Iterator<Item = (Id, Id)> {
        let created = self.streams.iter().filter(|(_, s)| matches!(s.role, Role::Created { .. }));
        created.map(|(&id, stream)| (id, stream.context))
    }

    pub fn destroy(&mut self, id: Id) {
        match self.streams.get_mut(&id).filter(|_| self.busy.contains(&id)) {
            Some(stream) => stream.role = Role::Destroyed { blocking: stream.role.is_blocking() },
            None => _ = self.streams.remove(&id),
        }
    }

    /// The end of what has been queued on a stream. The legacy stream and the blocking streams of
    /// its context each come after the other's work.
    pub fn tail(&self, id: Id) -> Clock {
        let stream = &self.streams[&id];
        self.join(|other_id, other| {
            let roles = [stream.role, other.role];
            let implied = roles.contains(&Role::Legacy) && roles.iter().all(|r| r.is_blocking());
            other_id == id || (implied && other.context == stream.context)
        })
        .into_iter()
        .chain(stream.clock.get(&id).map(|&own| (id, own)))
        .collect()
    }

    pub fn tail_of_context(&self, context: Id) -> Clock {
        self.join(|_, stream| stream.context == context)
    }

    fn join(&self, included: impl Fn(Id, &Stream) -> bool) -> Clock {
        let mut clock = Clock::new();
        for id in self.busy.iter().filter(|id| included(**id, &self.streams[id])) {
            merge(&mut clock, &self.streams[id].clock);
        }
        // What a busy stream once waited for may since have had more work, and finished it.
        for (id, count) in &mut clock {
            let idle = self.streams.get(id).filter(|s| s.pending.is_empty() && included(*id, s));
            *count = idle.map_or(*count, |stream| stream.finished);
        }
        clock
    }

    /// Queues work after the stream's tail and after `also`, and gives the new tail.
    pub fn push(&mut self, id: Id, also: &Clock, work: Option<Work>) -> Clock {
        let mut clock = self.tail(id);
        merge(&mut clock, also);
        clock.retain(|&other, &mut count| other == id || !self.has_run(other, count));
        let after = clock.clone();
        *clock.entry(id).or_default() += 1;

        self.submitted += 1;
        let stream = self.streams.get_mut(&id).expect("the caller has looked the stream up");
        stream.pending.push_back(Piece {
            order: self.submitted,
            after,
            work,
            survives_fault: false,
            queued: Instant::now(),
        });
        stream.clock = clock.clone();
        self.busy.insert(id);
        self.wake();
        clock
    }

    /// Queues a call of the program's, which counts as waiting for the work before it.
    pub fn push_callback(&mut self, id: Id, work: Work, survives_fault: bool) {
        let tail = self.push(id, &Clock::new(), Some(work));
        let queued = self.streams.get_mut(&id).and_then(|stream| stream.pending.back_mut());
        queued.into_iter().for_each(|piece| piece.survives_fault = survives_fault);
        self.want(&tail);
    }

    pub fn has_run(&self, id: Id, count: u64) -> bool {
        self.streams.get(&id).is_none_or(|stream| stream.finished >= count)
    }

    fn has_passed(&self, clock: &Clock) -> bool {
        clock.iter().all(|(&id, &count)| self.has_run(id, count))
    }

    fn want(&mut self, clock: &Clock) {
        for (id, &count) in clock {
            if let Some(stream) = self.streams.get_mut(id) {
                stream.wanted = stream.wanted.max(count);
            }
        }
        self.wake();
    }

    fn wake(&mut self) {
        if self.idle_workers > 0 {
            WORK_TO_DO.notify_one();
        } else if thread::Builder::new().name("cuda-sim".into()).spawn(work).is_ok() {
            self.idle_workers += 1;
        }
    }

    /// The stream whose first piece should run now.
    fn choose(&mut self) -> Option<Id> {
        if self.unkind.is_some() {
            let is_stale = |id| self.streams[id].pending[0].queued.elapsed() > PATIENCE;
            if crate::entry::calls().latest.elapsed() > SILENCE || self.busy.iter().any(is_stale) {
                self.streams
                    .values_mut()
                    .for_each(|s| s.wanted = s.finished + s.pending.len() as u64);
            }
            if self.started.values().any(|start| start.elapsed() < ALONE) {
                return None;
            }
        }
        let can_start = |id: &Id| {
            let stream = &self.streams[id];
            let allowed = self.unkind.is_none() || stream.wanted > stream.finished;
            allowed && !stream.running && self.has_passed(&stream.pending[0].after)
        };
        let ready: Vec<Id> = self.busy.iter().copied().filter(can_start).collect();
        let Some(random) = &mut self.unkind else { return ready.first().copied() };
        // Where two streams' pieces were queued in turns, the seed decides which counts as later.
        ready.into_iter().max_by_key(|id| {
            let stream = &self.streams[id];
            stream.pending[random.usize(..(stream.wanted - stream.finished) as usize)].order
        })
    }
}

pub fn merge(clock: &mut Clock, other: &Clock) {
    for (&id, &count) in other {
        clock.entry(id).and_modify(|known| *known = count.max(*known)).or_insert(count);
    }
}

/// Blocks until the work before `clock` has run.
pub fn wait(mut state: Guard, clock: &Clock) -> Guard {
    if !state.schedule.has_passed(clock) {
        state.schedule.want(clock);
        let waiting = |state: &mut State| !state.schedule.has_passed(clock);
        state = WORK_DONE.wait_while(state, waiting).unwrap_or_else(PoisonError::into_inner);
    }
    state.note_seen(clock);
    state
}

/// The same, and then gives the fault of `context` if it has one.
pub fn synchronize(state: Guard, context: Id, clock: &Clock) -> Result {
    wait(state, clock).check(context)
}

/// With a seed, a program that polls is kept waiting for a while, but not for ever.
pub fn query(state: &mut State, clock: &Clock) -> Result {
    if state.schedule.has_passed(clock) {
        state.note_seen(clock);
        return Ok(());
    }
    if state.schedule.unkind.as_mut().is_some_and(|random| random.u8(..8) == 0) {
        state.schedule.want(clock);
    }
    Err(CUDA_ERROR_NOT_READY)
}

/// A worker's life. There is always one idle, so that no piece waits for one that spins.
fn work() {
    let mut state = state::lock();
    loop {
        let Some(id) = state.schedule.choose() else {
            if state.schedule.idle_workers > 2 {
                state.schedule.idle_workers -= 1;
                return;
            }
            let ticking = state.schedule.unkind.is_some() && !state.schedule.busy.is_empty();
            let pause = if ticking { ALONE / 4 } else { Duration::from_secs(3600) };
            state = WORK_TO_DO.wait_timeout(state, pause).unwrap_or_else(PoisonError::into_inner).0;
            continue;
        };
        state = run_first(state, id);
        WORK_DONE.notify_all();
    }
}

fn run_first(mut state: Guard, id: Id) -> Guard {
    let stream = state.schedule.streams.get_mut(&id).expect("a busy stream is kept");
    let (context, position, work) =
        (stream.context, stream.finished + 1, stream.pending[0].work.take());
    let survives_fault = stream.pending[0].survives_fault;
    // After a fault, the rest of the context's work is skipped.
    if let Some(work) = work.filter(|_| survives_fault || state.contexts[&context].fault.is_none())
    {
        let schedule = &mut state.schedule;
        schedule.streams.entry(id).and_modify(|stream| stream.running = true);
        schedule.started.insert(id, Instant::now());
        schedule.idle_workers -= 1;
        schedule.wake();
        drop(state);

        let outcome = catch_unwind(AssertUnwindSafe(|| work(&Reach::new(context, id, position))));
        state = state::lock();
        state.schedule.idle_workers += 1;
        state.schedule.started.remove(&id);
        let outcome =
            outcome.unwrap_or(Err((CUDA_ERROR_UNKNOWN, "the simulator has a bug".into())));
        if let Err((code, account)) = outcome {
            let code = state.misuse(code, account);
            state
                .contexts
                .entry(context)
                .and_modify(|context| _ = context.fault.get_or_insert(code));
        }
    }

    let schedule = &mut state.schedule;
    let stream = schedule.streams.get_mut(&id).expect("a busy stream is kept");
    (stream.running, stream.finished) = (false, position);
    stream.pending.pop_front();
    if stream.pending.is_empty() {
        schedule.busy.remove(&id);
        if matches!(stream.role, Role::Destroyed { .. }) {
            schedule.streams.remove(&id);
        }
    }
    state
}
