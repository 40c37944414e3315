//! The operations that can fail and are not known to have ended, by stream.

use std::collections::VecDeque;
use std::sync::Arc;

use super::Check;
use crate::stream::Timeline;

/// After this many entries, a stream with pending operations is polled.
const POLL_EVERY: usize = 256;

/// An operation that can fail.
pub(super) struct Operation {
    pub check: Arc<dyn Check>,
    /// Which of the check's operations it is.
    pub index: usize,
}

/// The pending operations of one stream.
pub(super) struct Queue {
    pub timeline: Arc<Timeline>,
    pub context: u64,
    /// Each with the number of its entry.
    pub operations: VecDeque<(u64, Operation)>,
    pub since_poll: usize,
    /// A host node checks only the operations whose entries have a lower number than this.
    pub started: u64,
}

impl Queue {
    /// Counts work on its stream, and returns whether it is time to poll that stream.
    #[inline(always)]
    pub fn count_towards_poll(&mut self, work: usize) -> bool {
        self.since_poll += work;
        let is_due = self.since_poll >= POLL_EVERY;
        if is_due {
            self.since_poll = 0;
        }
        is_due
    }

    /// How many of its first operations have ended.
    pub fn count_ended(&self) -> usize {
        let has_ended = |(_, operation): &&(u64, Operation)| {
            let epoch = operation.check.queued_epoch(operation.index);
            epoch.is_some_and(|epoch| self.timeline.has_finished(epoch))
        };
        self.operations.iter().take_while(has_ended).count()
    }

    /// How many of its operations have an entry before the entry `end`.
    pub fn count_before(&self, end: u64) -> usize {
        self.operations.partition_point(|(number, _)| *number < end)
    }
}
