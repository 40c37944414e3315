//! Streams, and the scheduler that runs their operations on worker threads.
//!
//! An operation is a launch, copy, fill, free, callback or wait. By default each runs as soon as
//! its dependencies have finished.
//!
//! With a seed (`CUDA_SIM_SEED`), scheduling is adversarial, so that a missing wait gives a wrong
//! result every time. An operation then runs only once something waits for it, and operations run
//! one at a time. Of two that are not ordered, the one that was queued later runs first. Three
//! timeouts relax these rules, so that a program that spins on memory still makes progress.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, OnceLock, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use cuda_sys::*;

use crate::Result;
use crate::memory::MemoryView;
use crate::state::{self, Guard, Id, State};

/// A point in the order of execution, as a vector clock: for each stream, how many of its
/// operations come before that point.
pub type Clock = BTreeMap<Id, u64>;

/// The result of an operation. A fault has a status code and a description.
pub type Outcome = std::result::Result<(), (CUresult, String)>;
pub type Work = Box<dyn FnOnce(&MemoryView) -> Outcome + Send>;
/// Work that a graph can run again.
pub type Task = Arc<dyn Fn(&MemoryView) -> Outcome + Send + Sync>;

/// With a seed, how long an operation may run before others are started beside it. It may be
/// spinning until one of them has run.
const EXCLUSIVE_RUN_TIMEOUT: Duration = Duration::from_millis(250);
/// With a seed, all queued work runs once the program has made no driver call for this long. The
/// program may be spinning on memory that the work writes.
const NO_CALL_TIMEOUT: Duration = Duration::from_secs(1);
/// With a seed, all queued work runs once any of it has waited this long. One thread may be
/// spinning while another keeps making driver calls.
const PENDING_TIMEOUT: Duration = Duration::from_secs(5);

static WORK_TO_DO: Condvar = Condvar::new();
static WORK_DONE: Condvar = Condvar::new();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StreamKind {
    Legacy,
    PerThread(ThreadId),
    Created { blocking: bool, priority: i32 },
    Destroyed { blocking: bool },
}

pub struct Stream {
    pub context: Id,
    pub kind: StreamKind,
    pending: VecDeque<Operation>,
    /// What the stream's next operation must wait for, including the stream's own earlier
    /// operations.
    clock: Clock,
    /// How many of its operations have finished.
    finished: u64,
    /// How many of its operations something has waited for. With a seed, only those may run.
    awaited: u64,
    running: bool,
}

struct Operation {
    /// Its position in the order of submission, across all streams.
    order: u64,
    /// Its dependencies.
    after: Clock,
    /// `None` for an operation that only waits.
    work: Option<Work>,
    /// Whether it runs even after its context has faulted, as a `cuStreamAddCallback` does.
    survives_fault: bool,
    queued: Instant,
}

pub struct Event {
    pub context: Id,
    pub timed: bool,
    /// The work that its last record captured, and the time at which that work finished.
    pub record: Option<(Clock, Arc<OnceLock<Instant>>)>,
}

#[derive(Default)]
pub struct Schedule {
    pub streams: BTreeMap<Id, Stream>,
    /// The streams with unfinished work.
    busy: BTreeSet<Id>,
    /// The source of random choices if there is a seed, in which case scheduling is adversarial.
    pub adversarial: Option<fastrand::Rng>,
    submitted: u64,
    idle_workers: usize,
    /// When the running operation of each stream started.
    started: BTreeMap<Id, Instant>,
}

impl StreamKind {
    pub fn is_blocking(self) -> bool {
        !matches!(self, Self::Created { blocking: false, .. } | Self::Destroyed { blocking: false })
    }
}

impl Schedule {
    pub fn add(&mut self, id: Id, context: Id, kind: StreamKind) {
        let (pending, clock) = Default::default();
        let stream =
            Stream { context, kind, pending, clock, finished: 0, awaited: 0, running: false };
        self.streams.insert(id, stream);
    }

    /// The streams that the program has to destroy, with their contexts.
    pub fn created(&self) -> impl Iterator<Item = (Id, Id)> {
        let created =
            self.streams.iter().filter(|(_, s)| matches!(s.kind, StreamKind::Created { .. }));
        created.map(|(&id, stream)| (id, stream.context))
    }

    pub fn destroy(&mut self, id: Id) {
        match self.streams.get_mut(&id).filter(|_| self.busy.contains(&id)) {
            Some(stream) => {
                stream.kind = StreamKind::Destroyed { blocking: stream.kind.is_blocking() }
            }
            None => _ = self.streams.remove(&id),
        }
    }

    /// The point after everything that has been queued on a stream. This includes the implicit
    /// synchronization between the legacy stream and the blocking streams of its context.
    pub fn tail(&self, id: Id) -> Clock {
        let stream = &self.streams[&id];
        self.join(|other_id, other| {
            let kinds = [stream.kind, other.kind];
            let implied =
                kinds.contains(&StreamKind::Legacy) && kinds.iter().all(|r| r.is_blocking());
            other_id == id || (implied && other.context == stream.context)
        })
        .into_iter()
        .chain(stream.clock.get(&id).map(|&own| (id, own)))
        .collect()
    }

    pub fn tail_of_context(&self, context: Id) -> Clock {
        self.join(|_, stream| stream.context == context)
    }

    /// The point after all work on the streams that are `included`.
    fn join(&self, included: impl Fn(Id, &Stream) -> bool) -> Clock {
        let mut clock = Clock::new();
        for id in self.busy.iter().filter(|id| included(**id, &self.streams[id])) {
            merge(&mut clock, &self.streams[id].clock);
        }
        // A busy stream's clock may name an idle stream, which has since run more operations.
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
        stream.pending.push_back(Operation {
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

    /// Queues a host callback. The program may be waiting for it without a driver call, so it
    /// counts as a wait for all the work before it.
    pub fn push_callback(&mut self, id: Id, work: Work, survives_fault: bool) {
        let tail = self.push(id, &Clock::new(), Some(work));
        let queued = self.streams.get_mut(&id).and_then(|stream| stream.pending.back_mut());
        queued.into_iter().for_each(|operation| operation.survives_fault = survives_fault);
        self.mark_awaited(&tail);
    }

    pub fn has_run(&self, id: Id, count: u64) -> bool {
        self.streams.get(&id).is_none_or(|stream| stream.finished >= count)
    }

    fn has_passed(&self, clock: &Clock) -> bool {
        clock.iter().all(|(&id, &count)| self.has_run(id, count))
    }

    /// Marks the work before `clock` as awaited, which allows it to run under a seed.
    fn mark_awaited(&mut self, clock: &Clock) {
        for (id, &count) in clock {
            if let Some(stream) = self.streams.get_mut(id) {
                stream.awaited = stream.awaited.max(count);
            }
        }
        self.wake();
    }

    fn wake(&mut self) {
        if self.idle_workers > 0 {
            WORK_TO_DO.notify_one();
        } else if thread::Builder::new().name("cuda-sim".into()).spawn(run_worker).is_ok() {
            self.idle_workers += 1;
        }
    }

    /// Picks the stream whose first pending operation should run now.
    fn choose(&mut self) -> Option<Id> {
        if self.adversarial.is_some() {
            let is_stale = |id| self.streams[id].pending[0].queued.elapsed() > PENDING_TIMEOUT;
            if crate::entry::calls().latest.elapsed() > NO_CALL_TIMEOUT
                || self.busy.iter().any(is_stale)
            {
                self.streams
                    .values_mut()
                    .for_each(|s| s.awaited = s.finished + s.pending.len() as u64);
            }
            if self.started.values().any(|start| start.elapsed() < EXCLUSIVE_RUN_TIMEOUT) {
                return None;
            }
        }
        let can_start = |id: &Id| {
            let stream = &self.streams[id];
            let allowed = self.adversarial.is_none() || stream.awaited > stream.finished;
            allowed && !stream.running && self.has_passed(&stream.pending[0].after)
        };
        let ready: Vec<Id> = self.busy.iter().copied().filter(can_start).collect();
        let Some(random) = &mut self.adversarial else { return ready.first().copied() };
        // Prefer the stream whose work was queued later. Where the submissions of two streams
        // interleave, the seed decides which of them counts as later.
        ready.into_iter().max_by_key(|id| {
            let stream = &self.streams[id];
            stream.pending[random.usize(..(stream.awaited - stream.finished) as usize)].order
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
        state.schedule.mark_awaited(clock);
        let waiting = |state: &mut State| !state.schedule.has_passed(clock);
        state = WORK_DONE.wait_while(state, waiting).unwrap_or_else(PoisonError::into_inner);
    }
    state.note_synchronized(clock);
    state
}

/// Blocks as [`wait`] does, and then fails if `context` has faulted.
pub fn synchronize(state: Guard, context: Id, clock: &Clock) -> Result {
    wait(state, clock).check(context)
}

/// Fails with `CUDA_ERROR_NOT_READY` unless the work before `clock` has run. With a seed, one query
/// in eight counts as a wait, so that a polling loop ends.
pub fn query(state: &mut State, clock: &Clock) -> Result {
    if state.schedule.has_passed(clock) {
        state.note_synchronized(clock);
        return Ok(());
    }
    if state.schedule.adversarial.as_mut().is_some_and(|random| random.u8(..8) == 0) {
        state.schedule.mark_awaited(clock);
    }
    Err(CUDA_ERROR_NOT_READY)
}

/// The main loop of a worker thread. One worker is always kept idle, so that an operation that
/// spins cannot prevent another from starting.
fn run_worker() {
    let mut state = state::lock();
    loop {
        let Some(id) = state.schedule.choose() else {
            if state.schedule.idle_workers > 2 {
                state.schedule.idle_workers -= 1;
                return;
            }
            let ticking = state.schedule.adversarial.is_some() && !state.schedule.busy.is_empty();
            let pause = if ticking { EXCLUSIVE_RUN_TIMEOUT / 4 } else { Duration::from_secs(3600) };
            state = WORK_TO_DO.wait_timeout(state, pause).unwrap_or_else(PoisonError::into_inner).0;
            continue;
        };
        state = run_first(state, id);
        WORK_DONE.notify_all();
    }
}

/// Runs a stream's first pending operation, with the state unlocked meanwhile.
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

        let outcome =
            catch_unwind(AssertUnwindSafe(|| work(&MemoryView::new(context, id, position))));
        state = state::lock();
        state.schedule.idle_workers += 1;
        state.schedule.started.remove(&id);
        let outcome =
            outcome.unwrap_or(Err((CUDA_ERROR_UNKNOWN, "the simulator has a bug".into())));
        if let Err((code, description)) = outcome {
            let code = state.misuse(code, description);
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
        if matches!(stream.kind, StreamKind::Destroyed { .. }) {
            schedule.streams.remove(&id);
        }
    }
    state
}
