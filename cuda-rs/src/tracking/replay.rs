//! A graph's hold on its buffers, and the order of its replays among their other accesses. A replay
//! costs no more for having more buffers, because it skips those that are linked.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::submit::{BufferAccess, Submission};
use super::tracker::{ReplayLog, Replays};
use super::{Access, Accessor, Tracker, Uses};
use crate::error::{Error, Result};
use crate::memory::{Kind, SharedAllocation};
use crate::module::Module;
use crate::release::{self, Cost};
use crate::stream::{Stream, SyncPoint};

/// The buffers that a graph uses.
pub(crate) struct GraphBuffers {
    /// By their trackers' ids.
    buffers: BTreeMap<usize, HeldBuffer>,
    log: Arc<ReplayLog>,
    graph: u64,
    /// The ids of the buffers that hold nothing until the first replay.
    unwritten: BTreeSet<usize>,
    /// The last replay of the graph that this one has replaced.
    predecessor: Option<SyncPoint>,
}

/// Keeps one buffer's memory alive for a graph, also after the user has dropped the buffer.
/// Dropping this can free the memory, and so run user code.
pub(crate) struct HeldBuffer {
    allocation: SharedAllocation,
    /// A global's memory lives only as long as its module.
    _module: Option<Module>,
    log: Arc<ReplayLog>,
    /// How many of the graph's nodes read it, and how many write it.
    reads: usize,
    writes: usize,
}

impl HeldBuffer {
    fn new(allocation: &SharedAllocation, log: &Arc<ReplayLog>) -> Self {
        let module = match &allocation.kind {
            Kind::Global(module) => module.upgrade(),
            _ => None,
        };
        allocation.tracker.add_graph(log);
        let allocation = allocation.clone();
        Self { allocation, _module: module, log: log.clone(), reads: 0, writes: 0 }
    }

    fn tracker(&self) -> &Tracker {
        &self.allocation.tracker
    }

    /// What a whole replay does to the buffer.
    fn access(&self) -> Access {
        if self.writes > 0 { Access::Write } else { Access::Read }
    }

    /// Changes the count of the nodes that make an access, and returns the new count.
    fn count(&mut self, access: Access, change: isize) -> usize {
        let access_before = self.access();
        let counter = if access == Access::Read { &mut self.reads } else { &mut self.writes };
        let count = counter.wrapping_add_signed(change);
        *counter = count;
        // A link is for one kind of access.
        if self.access() != access_before {
            self.tracker().unlink(&self.log);
        }
        count
    }
}

impl GraphBuffers {
    /// `graph` is the graph's id.
    pub fn new(graph: u64) -> Self {
        let buffers = BTreeMap::new();
        Self {
            buffers,
            log: Replays::new_log(),
            graph,
            unwritten: BTreeSet::new(),
            predecessor: None,
        }
    }

    /// Holds the buffers of one node, which the caller borrows for their accesses.
    pub fn hold(&mut self, uses: &Uses<'_>) {
        for used in uses.iter().flatten() {
            self.hold_one(used.region.allocation, used.access);
        }
    }

    pub fn hold_one(&mut self, allocation: &SharedAllocation, access: Access) {
        let entry = self.buffers.entry(allocation.tracker.id());
        let buffer = entry.or_insert_with(|| HeldBuffer::new(allocation, &self.log));
        if buffer.count(access, 1) == 1 {
            allocation.tracker.clear_forgotten_views(access);
        }
    }

    /// Undoes `hold` for one use of the buffer with this tracker id. If no node uses the buffer any
    /// more, it is returned for the caller to drop.
    pub fn remove_use(&mut self, id: usize, access: Access) -> Option<HeldBuffer> {
        let buffer = self.buffers.get_mut(&id)?;
        buffer.count(access, -1);
        if buffer.reads + buffer.writes > 0 {
            return None;
        }
        self.buffers.remove(&id)
    }

    /// Holds a buffer for good, and refuses every other use of it until the first replay.
    pub fn initialise(&mut self, allocation: &SharedAllocation) -> Result<()> {
        if self.unwritten.contains(&allocation.tracker.id()) {
            return Ok(());
        }
        self.hold_one(allocation, Access::Write);
        allocation.tracker.await_graph(self.graph).map_err(Error::in_use)?;
        self.unwritten.insert(allocation.tracker.id());
        Ok(())
    }

    /// Makes the first replay come after those of `old`.
    pub fn follow(&mut self, old: &Self) {
        let last = old.log.lock().last.clone();
        self.predecessor = last.or_else(|| old.predecessor.clone());
    }

    /// Orders `stream` after all that conflicts with the graph's buffers, and runs `launch`, which
    /// gets the end of the last replay. No conflicting work is submitted meanwhile.
    pub fn replay(
        &mut self,
        stream: &Stream,
        launch: impl FnOnce(Option<&SyncPoint>) -> Result<()>,
    ) -> Result<()> {
        let _current = stream.context().enter()?;
        // Mutant: skip.
        if let Some(predecessor) = &self.predecessor {
            stream.wait_for_point(predecessor)?;
        }
        // The log lists the unlinked buffers, but their submission locks must be taken before the
        // log's lock. So the first pass locks no buffer, and reads the list. Each later pass locks
        // the known buffers, and checks that the list has no others. The set only grows, so this
        // ends.
        let mut unlinked = BTreeSet::new();
        let (submission, mut replays) = loop {
            let accesses = self.accesses(&unlinked);
            let submission = Submission::begin(stream, Accessor::Replay(self.graph), accesses)?;
            let replays = self.log.lock();
            if replays.unlinked.is_subset(&unlinked) {
                break (submission, replays);
            }
            unlinked.extend(&replays.unlinked);
        };

        let launched = launch(replays.last.as_ref());
        if let (Err(_), Some(last)) = (&launched, &replays.last) {
            // A failed launch may have queued work, so it is noted too. It must then come after
            // the last replay, whose place it takes.
            stream.wait_for_point(last)?;
        }
        let last = submission.end();
        replays.last = Some(last.point.clone());
        drop(replays);
        for buffer in self.accesses(&unlinked) {
            submission.note(buffer, &last);
            buffer.tracker.link(&self.log, buffer.access);
        }
        if launched.is_ok() {
            for id in &self.unwritten {
                self.buffers[id].tracker().stop_awaiting_graph();
            }
        }
        drop(submission);

        self.predecessor = None;
        launched?;
        self.unwritten.clear();
        Ok(())
    }

    /// What a replay does to the buffers with these tracker ids.
    fn accesses<'a>(
        &'a self,
        ids: &BTreeSet<usize>,
    ) -> impl Iterator<Item = BufferAccess<'a>> + Clone {
        ids.iter().map(|id| {
            let buffer = &self.buffers[id];
            BufferAccess { tracker: buffer.tracker(), access: buffer.access(), is_aliased: false }
        })
    }
}

impl Drop for GraphBuffers {
    /// Unlinking takes the replay log's lock. Another thread may hold that while its launch waits
    /// for a stream callback, so inside a callback this is left to the release queue.
    fn drop(&mut self) {
        let buffers = std::mem::take(&mut self.buffers);
        release::run(Cost::Quick, || drop(buffers));
    }
}

impl Drop for HeldBuffer {
    /// Leaves the queued replays in the buffer's history, so that its free comes after them.
    fn drop(&mut self) {
        self.tracker().remove_graph(&self.log);
    }
}
