//! The accesses of a graph's replays, at a cost that does not depend on how many buffers it has.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cuda_sys::CUstream;

use super::submit::Submission;
use super::tracker::ReplayLog;
use super::{Access, BufferUse, Tracker, Work};
use crate::context::Context;
use crate::driver::Rank;
use crate::error::Result;
use crate::stream::Stream;

/// The buffers that a graph holds, each of which `U` keeps alive.
#[derive(Debug)]
pub(crate) struct GraphAccesses<U: BufferUse> {
    /// By their trackers' keys.
    buffers: BTreeMap<usize, GraphBuffer<U>>,
    log: Arc<ReplayLog>,
}

#[derive(Debug)]
struct GraphBuffer<U> {
    buffer: U,
    /// How many of the graph's nodes use it, and how many of those write it.
    uses: usize,
    writes: usize,
}

impl<U: BufferUse> BufferUse for GraphBuffer<U> {
    fn tracker(&self) -> &Tracker {
        self.buffer.tracker()
    }

    fn access(&self) -> Access {
        if self.writes > 0 { Access::Write } else { Access::Read }
    }

    fn check_reach(&self, context: &Context) -> Result<()> {
        self.buffer.check_reach(context)
    }
}

impl<U: BufferUse> GraphAccesses<U> {
    pub fn new() -> Self {
        Self { buffers: BTreeMap::new(), log: Arc::default() }
    }

    /// Counts one node's read or write of a buffer, which the caller borrows for that access.
    pub fn add(&mut self, buffer: U) {
        let (key, access) = (buffer.tracker().key(), buffer.access());
        buffer.tracker().add_graph(access);
        let entry = self.buffers.entry(key).or_insert(GraphBuffer { buffer, uses: 0, writes: 0 });
        (entry.uses, entry.writes) =
            (entry.uses + 1, entry.writes + usize::from(access == Access::Write));
        if entry.uses == 1 || (access, entry.writes) == (Access::Write, 1) {
            entry.tracker().unlink(&self.log);
            Rank::ReplayLog.acquire(|| self.log.0.lock()).stale.insert(key);
        }
    }

    /// Undoes one `add`. If no node uses the buffer any more, it is returned for the caller to
    /// drop, which can run user code. Its own history then knows of the replays that are queued.
    pub fn remove(&mut self, key: usize, access: Access) -> Option<U> {
        let entry = self.buffers.get_mut(&key)?;
        (entry.uses, entry.writes) =
            (entry.uses - 1, entry.writes - usize::from(access == Access::Write));
        if entry.uses == 0 || (access, entry.writes) == (Access::Write, 0) {
            entry.tracker().unlink(&self.log);
        }
        entry.tracker().remove_graph();
        (entry.uses == 0).then(|| {
            Rank::ReplayLog.acquire(|| self.log.0.lock()).stale.remove(&key);
            self.buffers.remove(&key).map(|entry| entry.buffer)
        })?
    }

    /// Orders `stream` after all that conflicts with the graph's buffers, and runs `launch`.
    pub fn replay(
        &mut self,
        stream: &Stream,
        launch: impl FnOnce(CUstream) -> Result<()>,
    ) -> Result<()> {
        let (_current, mut stale) = (stream.context().enter()?, BTreeSet::new());
        loop {
            let uses = stale.iter().map(|key| &self.buffers[key]);
            let submission = Submission::begin(stream, Work::Replay, uses.clone())?;
            let mut replays = Rank::ReplayLog.acquire(|| self.log.0.lock());
            // Graph locks come before the log's, so start again for any stale buffer that is not
            // locked yet. The set only grows, so this ends.
            if !replays.stale.is_subset(&stale) {
                drop(submission);
                stale.extend(&replays.stale);
                continue;
            }
            stream.raw().call_exclusive(launch)?;
            let last = submission.end();
            replays.last = Some(last.point.clone());
            drop(replays);
            for used in uses {
                submission.record(used, &last);
                used.tracker().link(&self.log, used.access());
            }
            return Ok(());
        }
    }
}

impl<U: BufferUse> Drop for GraphAccesses<U> {
    fn drop(&mut self) {
        for entry in self.buffers.values() {
            entry.tracker().unlink(&self.log);
            (0..entry.uses).for_each(|_| entry.tracker().remove_graph());
        }
    }
}
