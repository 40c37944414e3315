//! The threads that run operations, and their choice of which to run next.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use cuda_sys::CUDA_ERROR_UNKNOWN;

use super::Schedule;
use super::wait::WORK_DONE;
use crate::memory::MemoryView;
use crate::state::{self, Guard, Id};

/// With a seed, how long an operation may run before others are started beside it. It may be
/// spinning until one of them has run.
const EXCLUSIVE_RUN_TIMEOUT: Duration = Duration::from_millis(250);
/// With a seed, all queued work runs once the program has made no driver call for this long. The
/// program may be spinning on memory that the work writes.
const NO_CALL_TIMEOUT: Duration = Duration::from_secs(1);
/// With a seed, all queued work runs once any of it has waited this long. One thread may be
/// spinning while another keeps making driver calls.
const PENDING_TIMEOUT: Duration = Duration::from_secs(5);
/// With a seed, how often the three timeouts above are checked.
const TICK: Duration = Duration::from_millis(60);
/// With a seed, how many ready streams a choice considers: those whose work was queued last.
const MAX_CANDIDATES: usize = 32;

static WORK_TO_DO: Condvar = Condvar::new();

impl Schedule {
    /// Marks all queued work as awaited if the program seems to be spinning.
    fn check_timeouts(&mut self) {
        if self.last_tick.is_some_and(|tick| tick.elapsed() < TICK) {
            return;
        }
        self.last_tick = Some(Instant::now());
        let is_stale = |id| {
            let stream = &self.streams[id];
            stream.held_from.is_none() && stream.pending[0].queued.elapsed() > PENDING_TIMEOUT
        };
        if crate::entry::calls().latest.elapsed() > NO_CALL_TIMEOUT
            || self.busy.iter().any(is_stale)
        {
            for id in self.busy.clone() {
                self.raise_awaited(id, self.streams[&id].clock[&id]);
            }
        }
    }

    pub(super) fn wake(&mut self) {
        if self.idle_workers > 0 {
            WORK_TO_DO.notify_one();
        } else if thread::Builder::new().name("cuda-sim".into()).spawn(run_worker).is_ok() {
            self.idle_workers += 1;
        }
    }

    /// Picks the stream whose first pending operation should run now.
    fn choose(&mut self) -> Option<Id> {
        if self.adversarial.is_some() {
            self.check_timeouts();
            if self.started.values().any(|start| start.elapsed() < EXCLUSIVE_RUN_TIMEOUT) {
                return None;
            }
        }
        let Some(random) = &mut self.adversarial else {
            return self.ready.values().next().copied();
        };
        let mut ready: Vec<Id> = self.ready.values().rev().take(MAX_CANDIDATES).copied().collect();
        ready.sort_unstable();
        // Prefer the stream whose work was queued later. Where the submissions of two streams
        // interleave, the seed decides which of them counts as later.
        ready.into_iter().max_by_key(|id| {
            let stream = &self.streams[id];
            stream.pending[random.usize(..(stream.awaited - stream.finished) as usize)].order
        })
    }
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
            let pause = if ticking { TICK } else { Duration::from_secs(3600) };
            state = WORK_TO_DO.wait_timeout(state, pause).unwrap_or_else(PoisonError::into_inner).0;
            continue;
        };
        state = run_first(state, id);
        WORK_DONE.notify_all();
    }
}

/// Runs a stream's first pending operation, with the state unlocked meanwhile.
fn run_first(mut state: Guard, id: Id) -> Guard {
    let stream = state.schedule.stream_mut(id);
    let context = stream.context;
    let position = stream.finished + 1;
    let work = stream.pending[0].work.take();
    // After a fault, the rest of the context's work is skipped.
    let survives_fault = stream.pending[0].survives_fault;
    let work = work.filter(|_| survives_fault || state.contexts[&context].fault.is_none());
    if let Some(work) = work {
        let schedule = &mut state.schedule;
        schedule.stream_mut(id).running = true;
        schedule.update_readiness(id);
        schedule.started.insert(id, Instant::now());
        schedule.idle_workers -= 1;
        schedule.wake();
        drop(state);

        let run = AssertUnwindSafe(|| work(&MemoryView::new(context, id, position)));
        let outcome = catch_unwind(run);
        state = state::lock();
        state.schedule.idle_workers += 1;
        state.schedule.started.remove(&id);
        let panicked = Err((CUDA_ERROR_UNKNOWN, "the simulator has a bug".into()));
        if let Err((code, description)) = outcome.unwrap_or(panicked) {
            let code = state.misuse(code, description);
            if let Some(context) = state.contexts.get_mut(&context) {
                context.fault.get_or_insert(code);
            }
        }
    }
    state.schedule.finish_first(id);
    state
}
