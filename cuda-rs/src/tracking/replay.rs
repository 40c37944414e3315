//! The accesses of a graph's replays, at a cost that does not depend on how many buffers it has.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::submit::Submission;
use super::tracker::ReplayLog;
use super::{Access, Holder, Tracker};
use crate::driver::Rank;
use crate::error::Result;
use crate::stream::Stream;

/// The buffers that a graph uses, each of which a `B` keeps alive.
pub(crate) struct GraphAccesses<B: AsRef<Tracker>> {
    /// By their trackers' keys.
    buffers: BTreeMap<usize, GraphBuffer<B>>,
    log: Arc<ReplayLog>,
}

/// A graph's hold on one buffer. Dropping it can free the buffer, and so run user code.
pub(crate) struct GraphBuffer<B: AsRef<Tracker>> {
    buffer: B,
    log: Arc<ReplayLog>,
    /// How many of the graph's nodes read it, and how many write it.
    reads: usize,
    writes: usize,
}

impl<B: AsRef<Tracker>> GraphBuffer<B> {
    fn tracked(&self) -> (&Tracker, Access) {
        (self.buffer.as_ref(), if self.writes > 0 { Access::Write } else { Access::Read })
    }

    /// Changes the count for an access. A link is for one kind of access, so it ends if that does.
    fn count(&mut self, access: Access, change: isize) {
        let before = self.tracked().1;
        let count = if access == Access::Read { &mut self.reads } else { &mut self.writes };
        *count = count.wrapping_add_signed(change);
        if self.tracked().1 != before {
            self.buffer.as_ref().unlink(&self.log);
        }
    }
}

impl<B: AsRef<Tracker>> GraphAccesses<B> {
    pub fn new() -> Self {
        Self { buffers: BTreeMap::new(), log: Arc::default() }
    }

    /// Counts one node's read or write of a buffer, which the caller borrows for that access.
    pub fn add(&mut self, buffer: B, access: Access) {
        buffer.as_ref().clear_forgotten_views(access);
        let entry = self.buffers.entry(buffer.as_ref().key()).or_insert_with(|| {
            buffer.as_ref().add_graph(&self.log);
            GraphBuffer { buffer, log: self.log.clone(), reads: 0, writes: 0 }
        });
        entry.count(access, 1);
    }

    /// Undoes one `add`. If no node uses the buffer any more, it is returned for the caller to drop.
    pub fn remove(&mut self, key: usize, access: Access) -> Option<GraphBuffer<B>> {
        let entry = self.buffers.get_mut(&key)?;
        entry.count(access, -1);
        (entry.reads + entry.writes == 0).then(|| self.buffers.remove(&key))?
    }

    /// Orders `stream` after all that conflicts with the graph's buffers, and runs `launch` under
    /// its launch lock. A launch that fails has queued nothing.
    pub fn replay(&mut self, stream: &Stream, launch: impl Fn() -> Result<()>) -> Result<()> {
        let (_current, mut stale) = (stream.context().enter()?, BTreeSet::new());
        loop {
            let accesses = stale.iter().map(|key| self.buffers[key].tracked());
            let submission = Submission::begin(stream, Holder::Replay, accesses.clone())?;
            let mut replays = Rank::ReplayLog.acquire(|| self.log.lock());
            // Graph locks come before the log's, so start again for any stale buffer that is not
            // locked yet. The set only grows, so this ends.
            if !replays.stale.is_subset(&stale) {
                stale.extend(&replays.stale);
                continue;
            }
            stream.raw().call_exclusive(|_| launch())?;
            let last = submission.end();
            replays.last = Some(last.point.clone());
            drop(replays);
            for (tracker, access) in accesses {
                submission.record(tracker, access, &last);
                tracker.link(&self.log, access);
            }
            return Ok(());
        }
    }
}

impl<B: AsRef<Tracker>> Drop for GraphBuffer<B> {
    fn drop(&mut self) {
        self.buffer.as_ref().remove_graph(&self.log);
    }
}
