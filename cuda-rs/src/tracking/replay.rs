//! The accesses of a graph's replays, at a cost that does not depend on how many buffers it has.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::history::FastPath;
use super::submit::Submission;
use super::tracker::ReplayLog;
use super::{Access, Accessor, Tracker};
use crate::driver::Rank;
use crate::error::{Error, Result};
use crate::release::{self, Cost};
use crate::stream::{Stream, SyncPoint};

/// Keeps a buffer alive.
pub(crate) trait Buffer: Send + 'static {
    fn tracker(&self) -> &Tracker;
}

/// The buffers that a graph uses.
pub(crate) struct GraphAccesses<B: Buffer> {
    /// By their trackers' keys.
    buffers: BTreeMap<usize, GraphBuffer<B>>,
    log: Arc<ReplayLog>,
    id: u64,
    /// The keys of the buffers that hold nothing until the first replay.
    unwritten: Vec<usize>,
    /// The last replay of the graph that this one has replaced.
    predecessor: Option<SyncPoint>,
}

/// A graph's hold on one buffer. Dropping it can free the buffer, and so run user code.
pub(crate) struct GraphBuffer<B: Buffer> {
    buffer: B,
    log: Arc<ReplayLog>,
    /// How many of the graph's nodes read it, and how many write it.
    reads: usize,
    writes: usize,
}

impl<B: Buffer> GraphBuffer<B> {
    fn tracked(&self) -> (&Tracker, Access) {
        (self.buffer.tracker(), if self.writes > 0 { Access::Write } else { Access::Read })
    }

    /// Changes the count for an access, and returns it. A link is for one kind of access, so it
    /// ends if that does.
    fn count(&mut self, access: Access, change: isize) -> usize {
        let before = self.tracked().1;
        let count = if access == Access::Read { &mut self.reads } else { &mut self.writes };
        *count = count.wrapping_add_signed(change);
        let count = *count;
        if self.tracked().1 != before {
            self.buffer.tracker().unlink(&self.log);
        }
        count
    }
}

impl<B: Buffer> GraphAccesses<B> {
    pub fn new() -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (buffers, log, unwritten, predecessor) = Default::default();
        Self { buffers, log, id: NEXT_ID.fetch_add(1, Relaxed), unwritten, predecessor }
    }

    /// Refuses every other use of a buffer until the first replay. The graph holds it for good.
    pub fn initialise(&mut self, tracker: &Tracker, hold: impl FnOnce() -> B) -> Result<()> {
        self.add(tracker, Access::Write, hold);
        tracker.await_graph(self.id).map_err(Error::in_use)?;
        self.unwritten.push(tracker.key());
        Ok(())
    }

    /// Makes the first replay come after those of `old`.
    pub fn follow(&mut self, old: &Self) {
        let last = Rank::ReplayLog.acquire(|| old.log.lock()).last.clone();
        self.predecessor = last.or_else(|| old.predecessor.clone());
    }

    /// Counts one node's read or write of a buffer, which the caller borrows for that access.
    /// `hold` is called if the graph does not hold the buffer yet.
    pub fn add(&mut self, tracker: &Tracker, access: Access, hold: impl FnOnce() -> B) {
        let entry = self.buffers.entry(tracker.key()).or_insert_with(|| {
            tracker.add_graph(&self.log);
            GraphBuffer { buffer: hold(), log: self.log.clone(), reads: 0, writes: 0 }
        });
        if entry.count(access, 1) == 1 {
            tracker.clear_forgotten_views(access);
        }
    }

    /// Undoes one `add`. If no node uses the buffer any more, it is returned for the caller to
    /// drop.
    pub fn remove(&mut self, key: usize, access: Access) -> Option<GraphBuffer<B>> {
        let entry = self.buffers.get_mut(&key)?;
        entry.count(access, -1);
        (entry.reads + entry.writes == 0).then(|| self.buffers.remove(&key))?
    }

    /// Orders `stream` after all that conflicts with the graph's buffers, and runs `launch`, which
    /// gets the end of the last replay. No conflicting work is submitted meanwhile.
    pub fn replay(
        &mut self,
        stream: &Stream,
        launch: impl FnOnce(Option<&SyncPoint>) -> Result<()>,
    ) -> Result<()> {
        let (_current, mut unlinked) = (stream.context().enter()?, BTreeSet::new());
        if let Some(event) = self.predecessor.as_ref().map_or(Ok(None), SyncPoint::event)? {
            stream.raw().wait_on(&event)?;
        }
        loop {
            let accesses = unlinked.iter().map(|key| self.buffers[key].tracked());
            let submission =
                Submission::begin(stream, Accessor::Replay(self.id), accesses.clone(), false)?;
            let mut replays = Rank::ReplayLog.acquire(|| self.log.lock());
            // Graph locks come before the log's, so start again for any unlinked buffer that is not
            // locked yet. The set only grows, so this ends.
            if !replays.unlinked.is_subset(&unlinked) {
                unlinked.extend(&replays.unlinked);
                continue;
            }
            let launched = launch(replays.last.as_ref());
            if let (Err(_), Some(last)) = (&launched, &replays.last) {
                // A failed launch may have queued work, so it is recorded too. It must then come
                // after the last replay, whose place it takes.
                last.event()?.map(|event| stream.raw().wait_on(&event)).transpose()?;
            }
            let last = submission.end();
            replays.last = Some(last.point.clone());
            drop(replays);
            for (tracker, access) in accesses {
                submission.record(tracker, access, &last, FastPath::Allowed);
                tracker.link(&self.log, access);
            }
            self.predecessor = None;
            if launched.is_ok() {
                let written = self.unwritten.drain(..).map(|key| self.buffers[&key].tracked().0);
                written.for_each(Tracker::stop_awaiting_graph);
            }
            return launched;
        }
    }
}

impl<B: Buffer> Drop for GraphAccesses<B> {
    /// Unlinking can wait for a replay that a stream callback holds up, so no callback does it.
    fn drop(&mut self) {
        let buffers = std::mem::take(&mut self.buffers);
        release::run(Cost::Quick, || drop(buffers));
    }
}

impl<B: Buffer> Drop for GraphBuffer<B> {
    fn drop(&mut self) {
        self.buffer.tracker().remove_graph(&self.log);
    }
}
