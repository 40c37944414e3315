//! The table of damaged buffers, and the log that carries a new failure into it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use super::flow::{Effect, Flow, Id, keep_least, propagate};
use super::pending::{Operation, Queue};
use super::reports::{Reports, StreamId};
use super::{Cause, Check, Failure, FailureSource};
use crate::stream::Timeline;

/// A log with fewer entries is not compacted. It is a few times what a stream can have queued.
const LEAST_TO_COMPACT: usize = 4096;

pub(super) struct Log {
    /// The damaged buffers and outcomes, after all the work that has been submitted.
    pub failed: BTreeMap<Id, Failure>,
    pub reports: Reports,
    /// The entries since the oldest pending operation, in the order of their numbers.
    entries: VecDeque<Entry>,
    /// The uses of all the entries that are steps, in the same order.
    uses: VecDeque<(Id, Effect)>,
    /// The operations that can fail and are not known to have ended. No queue is empty, and they
    /// are sorted by their timelines' ids.
    pending: Vec<Queue>,
    /// The pending operations that are told of damaged inputs, by the numbers of their entries.
    listeners: BTreeMap<u64, Arc<dyn Check>>,
    /// The storage of a queue that has emptied, which spares the next one growing its own.
    spare: VecDeque<(u64, Operation)>,
    /// The number of the next entry.
    pub next: u64,
    compact_at: usize,
}

struct Entry {
    number: u64,
    /// `None` for what the host does by itself, such as splitting or dropping a buffer.
    stream: Option<StreamId>,
    kind: Kind,
}

enum Kind {
    /// One piece of work, with this many uses.
    Step(usize),
    Replay(Arc<Flow>),
    /// An outcome gets the first failure of the stream's work so far.
    Outcome(Id),
    /// The stream has been dropped.
    StreamEnd,
}

/// The checks of ended operations, which are dropped once the log's lock has been released.
pub(super) type Spent = Vec<Arc<dyn Check>>;

impl Kind {
    fn use_count(&self) -> usize {
        if let Self::Step(count) = self { *count } else { 0 }
    }
}

/// Applies an entry to `labels`, and calls `reached` with each step that has a label, and that
/// label. `uses` is the entry's, and `own` gives the label that a step has by itself.
fn apply<'a, L: Clone + Ord + 'a>(
    kind: &Kind,
    uses: impl Iterator<Item = (Id, Effect)> + Clone,
    own: impl Fn(usize) -> Option<&'a L>,
    labels: &mut BTreeMap<Id, L>,
    mut reached: impl FnMut(usize, L),
) {
    match kind {
        Kind::Step(_) => {
            if let Some(label) = propagate(uses, own(0), labels) {
                reached(0, label);
            }
        }
        Kind::Replay(flow) => {
            flow.walk(0..flow.len(), labels, &mut |step, uses, labels| {
                if let Some(label) = propagate(uses.iter().copied(), own(step), labels) {
                    reached(step, label);
                }
            });
        }
        Kind::Outcome(_) | Kind::StreamEnd => {}
    }
}

impl Log {
    pub const fn new() -> Self {
        Self {
            failed: BTreeMap::new(),
            reports: Reports::new(),
            entries: VecDeque::new(),
            uses: VecDeque::new(),
            pending: Vec::new(),
            listeners: BTreeMap::new(),
            spare: VecDeque::new(),
            next: 0,
            compact_at: LEAST_TO_COMPACT,
        }
    }

    /// Whether anything has a failure, or may turn out to have one.
    #[inline]
    pub fn is_active(&self) -> bool {
        !self.pending.is_empty() || !self.failed.is_empty() || !self.reports.is_empty()
    }

    /// Says that the work of the next entry is this operation, and returns its stream's queue.
    #[inline(always)]
    pub fn expect(
        &mut self,
        stream: StreamId,
        timeline: &Arc<Timeline>,
        operation: Operation,
    ) -> &mut Queue {
        let at = match self.find_queue(timeline) {
            Ok(at) => at,
            Err(at) => self.insert_queue(at, stream, timeline),
        };
        let queue = &mut self.pending[at];
        queue.operations.push_back((self.next, operation));
        queue
    }

    /// Has `check`, which is that of the next entry, told when a failure reaches a step's inputs.
    pub fn listen(&mut self, check: Arc<dyn Check>) {
        self.listeners.insert(self.next, check);
    }

    /// Whether a failure of a pending operation, other than the source's own, could reach an input
    /// of the source. It does not follow the data, so it can err towards `true`.
    pub fn can_damage_input_of(&self, source: &FailureSource) -> bool {
        let mut operations = self.pending.iter().flat_map(|queue| &queue.operations);
        operations.any(|(_, operation)| operation.check.can_damage_input_of(source))
    }

    /// The pending operations of a timeline, if it has any.
    pub fn queue_of(&mut self, timeline: &Timeline) -> Option<&mut Queue> {
        let at = self.find_queue(timeline).ok()?;
        Some(&mut self.pending[at])
    }

    #[inline(always)]
    fn find_queue(&self, timeline: &Timeline) -> Result<usize, usize> {
        match &self.pending[..] {
            [only] if only.timeline.id == timeline.id => Ok(0),
            all => all.binary_search_by_key(&timeline.id, |queue| queue.timeline.id),
        }
    }

    #[cold]
    fn insert_queue(&mut self, at: usize, stream: StreamId, timeline: &Arc<Timeline>) -> usize {
        let queue = Queue {
            timeline: timeline.clone(),
            context: stream.context,
            operations: std::mem::take(&mut self.spare),
            since_poll: 0,
            started: 0,
        };
        self.pending.insert(at, queue);
        at
    }

    #[inline(always)]
    pub fn add_step(&mut self, stream: Option<StreamId>, uses: impl Iterator<Item = (Id, Effect)>) {
        let start = self.uses.len();
        #[allow(clippy::disallowed_methods, reason = "it is quicker than a loop over a `flatten`")]
        uses.for_each(|used| self.uses.push_back(used));
        self.add(stream, Kind::Step(self.uses.len() - start));
    }

    pub fn add_replay(&mut self, stream: StreamId, flow: Arc<Flow>) {
        self.add(Some(stream), Kind::Replay(flow));
    }

    /// Gives `id` the first failure that a wait for the stream's work so far has to report.
    pub fn add_outcome(&mut self, stream: StreamId, id: Id) {
        if let Some(failure) = self.reports.first(stream) {
            self.failed.insert(id, failure.clone());
        }
        self.add(Some(stream), Kind::Outcome(id));
    }

    pub fn add_stream_end(&mut self, stream: StreamId) {
        self.reports.forget_stream(stream);
        self.add(Some(stream), Kind::StreamEnd);
    }

    /// Applies a new entry, whose uses are the last ones, to the known failures. It is kept if
    /// more failures may be found.
    #[inline(always)]
    fn add(&mut self, stream: Option<StreamId>, kind: Kind) {
        let entry = Entry { number: self.next, stream, kind };
        self.next += 1;
        // Mutant: skip.
        if !self.failed.is_empty() {
            self.pass_known_failures(&entry);
        }
        if self.pending.is_empty() {
            self.uses.clear();
        } else {
            self.entries.push_back(entry);
        }
    }

    #[cold]
    fn pass_known_failures(&mut self, entry: &Entry) {
        let uses = self.uses.range(self.uses.len() - entry.kind.use_count()..).copied();
        let report = |step, failure| {
            if let Some(stream) = entry.stream {
                self.reports.add(stream, &failure, entry.number);
            }
            // Mutant: skip.
            if let Some(listener) = self.listeners.get(&entry.number) {
                listener.notify_damaged_input(step);
            }
        };
        apply(&entry.kind, uses, |_| None, &mut self.failed, report);
    }

    /// The timelines that have pending operations, each with its context's id.
    pub fn pending_timelines(&self) -> Vec<(u64, Arc<Timeline>)> {
        self.pending.iter().map(|queue| (queue.context, queue.timeline.clone())).collect()
    }

    /// Looks for new failures, and forgets the operations that have ended.
    pub fn update(&mut self) -> Spent {
        self.update_with(Queue::count_ended, |_| u64::MAX)
    }

    /// Like `update`, when a stream is about to start work whose entry comes before entry `end`.
    /// Later operations cannot have written its inputs, so they are not checked.
    pub fn update_at_start(&mut self, timeline: &Timeline, end: u64) -> Spent {
        if let Some(queue) = self.queue_of(timeline) {
            // Mutant: skip.
            queue.started = end.max(queue.started);
        }
        self.update_with(Queue::count_ended, |_| end)
    }

    /// Like `update`, but it checks only the work that `update_at_start` was called for.
    pub fn update_started(&mut self) -> Spent {
        self.update_with(Queue::count_ended, |queue| queue.started)
    }

    /// Ends all that it has of a context whose work has ended for good.
    pub fn end_context(&mut self, context: u64) -> Spent {
        let count_ended =
            |queue: &Queue| if queue.context == context { queue.operations.len() } else { 0 };
        let spent = self.update_with(count_ended, |_| u64::MAX);
        self.reports.forget_context(context);
        spent
    }

    /// Checks each queue's operations that have ended, and those before the entry `end`.
    fn update_with(
        &mut self,
        count_ended: impl Fn(&Queue) -> usize,
        end: impl Fn(&Queue) -> u64,
    ) -> Spent {
        let mut spent = Vec::new();
        let mut found = BTreeMap::new();
        self.pending.retain_mut(|queue| {
            // This comes first: an operation that ends meanwhile could fail after its check.
            let count = count_ended(queue);
            let checked = queue.count_before(end(queue)).max(count);
            for (number, operation) in queue.operations.range(..checked) {
                for (step, cause) in operation.check.take_failures(operation.index) {
                    found.insert((*number, step), cause);
                }
            }
            spent.reserve(count);
            for (number, operation) in queue.operations.drain(..count) {
                self.listeners.remove(&number);
                spent.push(operation.check);
            }
            let is_empty = queue.operations.is_empty();
            if is_empty {
                self.spare = std::mem::take(&mut queue.operations);
            }
            !is_empty
        });
        if !found.is_empty() {
            self.spread(found);
        }
        self.drop_old_entries();
        spent
    }

    /// Carries new failures, each by its entry's number and its step, through the later entries.
    #[cold]
    fn spread(&mut self, mut found: BTreeMap<(u64, usize), Cause>) {
        let mut labels = BTreeMap::new();
        let mut first_by_stream = BTreeMap::<StreamId, Failure>::new();
        for (&Entry { number, stream, ref kind }, uses) in with_uses(&self.entries, &self.uses) {
            let Some(stream) = stream else {
                apply(kind, uses, |_| None, &mut labels, |_, _| {});
                continue;
            };
            let mut own = BTreeMap::new();
            while let Some(next) = found.first_entry().filter(|next| next.key().0 == number) {
                let (position, cause) = next.remove_entry();
                let failure = Failure { position, stream, cause: Arc::new(cause) };
                self.reports.add_new(&failure);
                own.insert(position.1, failure);
            }
            let report = |step, failure: Failure| {
                self.reports.add(stream, &failure, number);
                let is_inherited = failure.position != (number, step);
                // Mutant: skip.
                match self.listeners.get(&number) {
                    Some(listener) if is_inherited => listener.notify_damaged_input(step),
                    _ => {}
                }
                keep_least(&mut first_by_stream, stream, failure);
            };
            apply(kind, uses, |step| own.get(&step), &mut labels, report);
            match (kind, first_by_stream.get(&stream)) {
                (Kind::Outcome(id), Some(first)) => _ = labels.insert(*id, first.clone()),
                (Kind::StreamEnd, Some(_)) => self.reports.forget_stream(stream),
                _ => {}
            }
        }
        for (id, failure) in labels {
            // Mutant: skip.
            keep_least(&mut self.failed, id, failure);
        }
    }

    /// Drops the entries before the oldest pending operation.
    fn drop_old_entries(&mut self) {
        let oldest = self.pending.iter().map(|queue| queue.operations[0].0).min();
        let count = self.entries.partition_point(|entry| entry.number < oldest.unwrap_or(u64::MAX));
        let uses: usize = self.entries.drain(..count).map(|entry| entry.kind.use_count()).sum();
        self.uses.drain(..uses);
        self.compact_at = self.compact_at.min(self.next_compaction());
    }

    #[inline]
    pub fn needs_compacting(&self) -> bool {
        self.entries.len() >= self.compact_at
    }

    /// Drops the entries that no failure of a pending operation could reach. Those that stay wait
    /// for such an operation on the device too. So the driver's queues bound their number, however
    /// long one stream is held up while others go on.
    pub fn compact(&mut self) {
        let operations = self.pending.iter().flat_map(|queue| &queue.operations);
        let pending = BTreeSet::from_iter(operations.map(|(number, _)| *number));
        let mut suspects = BTreeMap::new();
        let mut suspect_streams = BTreeSet::new();
        let mut kept_uses = VecDeque::new();
        let mut is_kept = Vec::new();
        for (entry, uses) in with_uses(&self.entries, &self.uses) {
            let own = pending.contains(&entry.number).then_some(&());
            let is_suspect = |(id, _): (Id, Effect)| suspects.contains_key(&id);
            let is_reached = match &entry.kind {
                Kind::Step(_) => uses.clone().any(is_suspect),
                Kind::Replay(flow) => flow.steps.iter().flatten().copied().any(is_suspect),
                Kind::Outcome(_) | Kind::StreamEnd => suspect_streams.contains(&entry.stream),
            };
            let is_needed = is_reached || own.is_some();
            is_kept.push(is_needed);
            if !is_needed {
                continue;
            }
            kept_uses.extend(uses.clone());
            suspect_streams.insert(entry.stream);
            apply(&entry.kind, uses, |_| own, &mut suspects, |_, _| {});
            if let Kind::Outcome(id) = entry.kind {
                suspects.insert(id, ());
            }
        }
        let mut is_kept = is_kept.into_iter();
        self.entries.retain(|_| is_kept.next() == Some(true));
        self.uses = kept_uses;
        self.compact_at = self.next_compaction();
    }

    fn next_compaction(&self) -> usize {
        LEAST_TO_COMPACT.max(2 * self.entries.len())
    }

    #[cfg(test)]
    pub fn len(&self) -> usize {
        self.entries.len()
    }
}

/// Each entry, with its uses.
fn with_uses<'a>(
    entries: &'a VecDeque<Entry>,
    uses: &'a VecDeque<(Id, Effect)>,
) -> impl Iterator<Item = (&'a Entry, impl Iterator<Item = (Id, Effect)> + Clone)> {
    let mut end = 0;
    entries.iter().map(move |entry| {
        let start = end;
        end += entry.kind.use_count();
        (entry, uses.range(start..end).copied())
    })
}
