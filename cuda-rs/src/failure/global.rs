//! The process's one log: adding work to it, and polling streams so that it stays short.
//!
//! There is one for all contexts, because a copy carries a failure from one to another.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard};

use super::flow::Id;
use super::log::{Log, Spent};
use super::pending::Operation;
use super::{Check, Effect, FailureSource, Flow, InputCheck, Key, SourceOperation, StreamId};
use crate::driver::{is_forked, lock, relaxed};
use crate::release;
use crate::stream::Stream;

static LOG: Mutex<Log> = Mutex::new(Log::new());

/// A copy of `Log::is_active`. Whatever orders two uses of a buffer also orders their accesses to
/// this flag, so those can be relaxed.
static IS_ACTIVE: AtomicBool = AtomicBool::new(false);

/// Whether anything has a failure, or may turn out to have one.
#[inline(always)]
pub(crate) fn is_active() -> bool {
    IS_ACTIVE.load(Relaxed)
}

/// Runs `change` under the log's lock, which is a leaf.
#[inline(always)]
pub(super) fn with_log<T>(change: impl FnOnce(&mut Log) -> T) -> T {
    let mut log = lock(&LOG);
    let result = change(&mut log);
    unlock(log);
    result
}

/// Releases the log's lock, after updating the flag.
#[inline(always)]
fn unlock(log: MutexGuard<'_, Log>) {
    if is_active() != log.is_active() {
        IS_ACTIVE.store(log.is_active(), Relaxed);
    }
}

/// Looks for new failures.
pub(crate) fn update_log() {
    with_updated_log(|_| {});
}

/// Like `with_log`, after looking for new failures.
pub(super) fn with_updated_log<T>(change: impl FnOnce(&mut Log) -> T) -> T {
    with_log_after(Log::update, change)
}

/// Like `with_log`, after `update`. Freeing what has ended does not block.
pub(super) fn with_log_after<T>(
    update: impl FnOnce(&mut Log) -> Spent,
    change: impl FnOnce(&mut Log) -> T,
) -> T {
    let (spent, result) = with_log(|log| (update(log), change(log)));
    release::without_blocking(|| drop(spent));
    result
}

/// Asks the driver about every stream that has a pending operation, and shortens the log. It queues
/// nothing, as another stream's queue may be full.
#[cold]
pub(super) fn poll_all() {
    let timelines = with_log(|log| log.pending_timelines());
    relaxed(|| {
        for (_, timeline) in &timelines {
            timeline.poll();
        }
    });
    with_updated_log(|log| {
        if log.needs_compacting() {
            log.compact();
        }
    });
}

/// The ids of a step's buffers. One that has none and is only read is sound, and is left out.
#[inline(always)]
fn ids<'a>(uses: impl Iterator<Item = (&'a Key, Effect)>) -> impl Iterator<Item = (Id, Effect)> {
    uses.filter_map(|(key, effect)| match effect {
        Effect::Read => key.id().map(|id| (id, effect)),
        _ => Some((key.assign(), effect)),
    })
}

impl Stream {
    /// Logs work that has just been queued, or a launch that is about to be. For a checked launch,
    /// `launch` is its check and its index there. The caller borrows the buffers, or holds their
    /// submission locks, and holds no lock of a stream.
    #[inline(always)]
    pub(crate) fn log_work<'a>(
        &self,
        uses: impl Iterator<Item = (&'a Key, Effect)> + Clone,
        launch: Option<(Arc<dyn Check>, usize)>,
    ) {
        let operation = launch.map(|(check, index)| Operation { check, index });
        if operation.is_some() || uses.clone().any(|(key, _)| key.id().is_some()) {
            self.log(
                operation,
                1,
                #[inline(always)]
                |log, id| log.add_step(Some(id), ids(uses)),
            );
        }
    }

    /// Logs a callback that has just been queued.
    pub(crate) fn log_callback(&self, check: Arc<dyn Check>) {
        self.log_check(check, 1, |log, id| log.add_step(Some(id), std::iter::empty()));
    }

    /// Logs a source's next operation, which is about to be queued, and queues the check of its
    /// inputs. The caller sets the result's epoch afterwards.
    pub(crate) fn log_fallible_loan<'a>(
        &self,
        uses: impl Iterator<Item = (&'a Key, Effect)>,
        source: &FailureSource,
    ) -> Arc<SourceOperation> {
        let operation = Arc::new(source.next_operation());
        self.log_check(operation.clone(), 1, |log, id| log.add_step(Some(id), ids(uses)));
        let check = InputCheck::of(std::iter::once(source));
        // Mutant: skip.
        if check.is_some_and(|check| check.queue(self).is_err()) {
            operation.notify();
        }
        operation
    }

    /// Logs a replay that cannot fail by itself, and has just been queued.
    pub(crate) fn log_replay(&self, flow: Arc<Flow>) {
        self.log(None, 1, |log, id| log.add_replay(id, flow));
    }

    /// Logs a replay that can fail, and is about to be queued. `work` is how many entries it counts
    /// as, towards the next poll of the stream.
    pub(crate) fn log_fallible_replay(&self, flow: Arc<Flow>, check: Arc<dyn Check>, work: usize) {
        self.log_check(check, work, |log, id| log.add_replay(id, flow));
    }

    /// Logs a check's only operation, whose entry `add` adds.
    fn log_check(&self, check: Arc<dyn Check>, work: usize, add: impl FnOnce(&mut Log, StreamId)) {
        let listener = check.has_listener().then(|| check.clone());
        self.log(Some(Operation { check, index: 0 }), work, |log, id| {
            if let Some(listener) = listener {
                log.listen(listener);
            }
            add(log, id);
        });
    }

    #[inline(always)]
    fn log(&self, operation: Option<Operation>, work: usize, add: impl FnOnce(&mut Log, StreamId)) {
        let id = self.id();
        let timeline = self.timeline();
        let mut log = lock(&LOG);
        let queue = match operation {
            Some(operation) => Some(log.expect(id, timeline, operation)),
            None => log.queue_of(timeline),
        };
        let needs_poll = queue.is_some_and(|queue| queue.count_towards_poll(work));
        add(&mut log, id);
        let needs_compacting = log.needs_compacting();
        unlock(log);
        if needs_poll {
            self.poll_pending();
        }
        if needs_compacting {
            poll_all();
        }
    }

    /// Forgets the operations that have ended, and records an event that tells of the others later.
    #[cold]
    fn poll_pending(&self) {
        relaxed(|| {
            let _ = self.timeline().add_checkpoint(self.raw());
            self.timeline().poll();
        });
        // Checking every queued operation at each poll would cost the square of the backlog.
        with_log_after(Log::update_started, |_| {});
    }
}

/// Gives the new buffer `to` the failures of `from`, also those that are found later.
pub(crate) fn inherit(from: &Key, to: &Key) {
    let Some(source) = from.id() else { return };
    if is_active() && !is_forked() {
        let uses = [(source, Effect::Read), (to.assign(), Effect::Update)];
        with_log(|log| log.add_step(None, uses.into_iter()));
    }
}

pub(super) fn clear(id: Id) {
    // After a fork, the lock may be held by a thread that the child does not have.
    if is_active() && !is_forked() {
        with_log(|log| log.add_step(None, [(id, Effect::Overwrite)].into_iter()));
    }
}

/// Drops what the waits for a stream would have reported, as there will be none.
pub(crate) fn forget_stream(stream: StreamId) {
    if is_active() {
        with_log(|log| log.add_stream_end(stream));
    }
}

/// A context's id in the log. It is dropped after the context's last wait, and
/// then ends all that the log has of the context.
pub(crate) struct ContextFailures {
    pub id: u64,
}

impl Default for ContextFailures {
    fn default() -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self { id: NEXT_ID.fetch_add(1, Relaxed) }
    }
}

impl Drop for ContextFailures {
    fn drop(&mut self) {
        // The records are freed on this thread, before the context is released.
        let _spent = with_log(|log| log.end_context(self.id));
    }
}
