//! One lane of the release queue: its entries, and the thread that polls their fences.
//!
//! Fences are polled, because the driver's two ways of notifying do not serve. A host function is
//! never called after a fault, and a blocking wait would need a thread for each stream.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use once_cell::sync::OnceCell;

use super::{Cost, MUST_NOT_BLOCK, WAKERS, catch_panic, exit};
use crate::driver::{Rank, RankedMutex, is_forked, lock};
use crate::error::{Error, Result};

/// The longest sleep between polls, unless there are very many streams to poll.
const LONGEST_SLEEP: Duration = Duration::from_millis(1);

/// The shortest sleep for each stream that is polled: a few times what the query costs.
const SLEEP_PER_STREAM: Duration = Duration::from_micros(3);

/// For this long after its last activity, a thread's sleeps are too short to need interrupting.
const LINGER: Duration = Duration::from_millis(3);

/// A point in a stream's work.
pub(crate) trait Fence: Send + Sync + 'static {
    /// The stream's id, and a number that rises with the stream's work.
    fn position(&self) -> (u64, u64);

    /// `None` while work before the point may still be running. It never blocks.
    fn poll(&self) -> Option<Result<()>>;
}

/// The fence of an entry that waits for no work.
impl Fence for () {
    fn position(&self) -> (u64, u64) {
        (0, 0)
    }

    fn poll(&self) -> Option<Result<()>> {
        Some(Ok(()))
    }
}

type Entry = (Arc<dyn Fence>, Box<dyn FnOnce(Result<()>) + Send>);

pub(crate) struct Lane {
    name: &'static str,
    cost: Cost,
    /// How long after its last activity the thread polls without sleeping.
    spin: Duration,
    state: Mutex<State>,
    entry_added: Condvar,
    /// Held while one entry is polled and, in the quick lane, run.
    step: RankedMutex<()>,
    thread: OnceCell<()>,
}

struct State {
    /// By position and then by arrival, so that only each stream's first entry has to be polled.
    entries: BTreeMap<((u64, u64), u64), Entry>,
    arrivals: u64,
    needs_waking: bool,
}

impl Lane {
    pub(super) const fn new(name: &'static str, cost: Cost, spin: Duration) -> Self {
        let state = State { entries: BTreeMap::new(), arrivals: 0, needs_waking: false };
        Self {
            name,
            cost,
            spin,
            state: Mutex::new(state),
            entry_added: Condvar::new(),
            step: RankedMutex::new(Rank::ReleaseStep, ()),
            thread: OnceCell::new(),
        }
    }

    /// Starts the lane's thread, unless it is running.
    pub fn start(&'static self) -> Result<()> {
        let spawn = || {
            exit::install_handler();
            let thread = thread::Builder::new().name(self.name.into()).spawn(|| self.serve());
            thread.map(drop).map_err(|error| Error::NoThread { error })
        };
        self.thread.get_or_try_init(spawn).copied()
    }

    /// Calls `action` with the outcome of the work before `fence`, once that is known. If the
    /// thread cannot be started, the entry stays until a later call starts it.
    pub fn push(
        &'static self,
        fence: impl Fence,
        action: impl FnOnce(Result<()>) + Send + 'static,
    ) {
        if is_forked() {
            return std::mem::forget(action);
        }
        // An exit does not wait for a future, nor for a thread that does not exist.
        let is_awaited = self.start().is_ok() && !std::ptr::eq(self, &WAKERS);
        let unfinished = is_awaited.then(|| exit::UNFINISHED.clone());
        let action = move |outcome| {
            action(outcome);
            drop(unfinished);
        };
        let mut state = lock(&self.state);
        state.arrivals += 1;
        let key = (fence.position(), state.arrivals);
        state.entries.insert(key, (Arc::new(fence), Box::new(action)));
        if std::mem::take(&mut state.needs_waking) {
            drop(state);
            self.entry_added.notify_one();
        }
    }

    /// Runs every entry whose fence has been passed, and returns whether there was one, and how
    /// many streams still have entries.
    pub(super) fn run_ready(&self) -> (bool, u32) {
        let mut from = ((0, 0), 0);
        let mut ran_any = false;
        let mut busy_streams = 0;
        loop {
            let step = self.step.lock();
            let state = lock(&self.state);
            let Some((&key, (fence, _))) = state.entries.range(from..).next() else {
                return (ran_any, busy_streams);
            };
            let (stream, _) = key.0;
            let fence = fence.clone();
            drop(state);
            let Some(outcome) = fence.poll() else {
                from = ((stream + 1, 0), 0);
                busy_streams += 1;
                continue;
            };
            let entry = lock(&self.state).entries.remove(&key);
            // Other actions run user code, which must not run under a lock.
            let _step = (self.cost == Cost::Quick).then_some(step);
            let outer = MUST_NOT_BLOCK.replace(self.cost == Cost::Quick);
            if let Some((_fence, action)) = entry {
                catch_panic(|| action(outcome));
            }
            MUST_NOT_BLOCK.set(outer);
            from = key;
            ran_any = true;
        }
    }

    /// Waits for the poll that the thread may be in.
    pub(super) fn wait_for_poll(&self) {
        drop(self.step.lock());
    }

    /// The thread's loop. Each sleep is a small fraction of the time since anything happened, which
    /// bounds both how late an entry runs and how much the polling costs.
    fn serve(&self) {
        // In the default mode, our queries would spoil a stream capture on any other thread.
        let mut mode = cuda_sys::CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: the call only swaps this thread's mode with the value.
        let relax = || unsafe { call!(cuThreadExchangeStreamCaptureMode(&mut mode)) };
        let _ = exit::unless_exiting(relax);
        let mut last_activity = Instant::now();
        let mut arrivals = 0;
        loop {
            let (ran_any, busy_streams) = exit::unless_exiting(|| self.run_ready());
            let mut state = lock(&self.state);
            let now = Instant::now();
            if state.arrivals != arrivals || ran_any {
                last_activity = now;
            }
            arrivals = state.arrivals;
            let idle = now - last_activity;
            if idle <= self.spin {
                drop(state);
                thread::yield_now();
                continue;
            }
            let sleep = if state.entries.is_empty() && idle > LINGER {
                Duration::MAX
            } else {
                (idle / 64).min(LONGEST_SLEEP).max(SLEEP_PER_STREAM * busy_streams)
            };
            // Waking the thread costs its waker a system call, which only a future is worth.
            state.needs_waking = !self.spin.is_zero() || idle > LINGER;
            let woken = self.entry_added.wait_timeout(state, sleep);
            woken.unwrap_or_else(PoisonError::into_inner).0.needs_waking = false;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
    use std::sync::mpsc::channel;

    use super::*;

    /// A point on one of two streams, which have each finished the work up to some number.
    struct Point(&'static [AtomicU64; 2], usize, u64);

    impl Fence for Point {
        fn position(&self) -> (u64, u64) {
            (self.1 as u64 + 1, self.2)
        }

        fn poll(&self) -> Option<Result<()>> {
            (self.0[self.1].load(SeqCst) >= self.2).then_some(Ok(()))
        }
    }

    #[test]
    fn an_entry_runs_when_its_own_work_has_ended() {
        static LANE: Lane = Lane::new("test", Cost::Blocking, Duration::ZERO);
        static FINISHED: [AtomicU64; 2] = [AtomicU64::new(0), AtomicU64::new(0)];
        let (sender, ran) = channel();
        LANE.push((), |_| std::panic::resume_unwind(Box::new(())));
        for (stream, work) in [(0, 2), (0, 1), (1, 1)] {
            let sender = sender.clone();
            LANE.push(Point(&FINISHED, stream, work), move |_| {
                sender.send((stream, work)).unwrap()
            });
        }
        for (stream, work) in [(1, 1), (0, 1), (0, 2)] {
            FINISHED[stream].store(work, SeqCst);
            assert_eq!(ran.recv_timeout(Duration::from_secs(20)), Ok((stream, work)));
        }
    }
}
