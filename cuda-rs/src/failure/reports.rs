//! The failures that the next wait for a stream, or for a context, has to report.

use std::collections::BTreeMap;

use super::Failure;

/// A list tells this many failures apart. Any more count as one, which only a wait removes.
const MOST_FAILURES: usize = 1024;

/// Identifies a stream. Every adoption of one borrowed stream has the same id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct StreamId {
    pub context: u64,
    pub stream: u64,
    /// Higher for each new borrowed stream to which the driver gives the same handle.
    pub generation: u64,
}

/// Failures, each with the number of the last entry in the log whose work had it.
#[derive(Default)]
struct List {
    failures: BTreeMap<Failure, u64>,
    overflow: Option<(Failure, u64)>,
}

/// It keeps no empty list.
type Lists = BTreeMap<StreamId, List>;

pub(super) struct Reports {
    streams: Lists,
    /// The failures that nothing has reported, which a wait for their context does. They are listed
    /// by the stream on which they occurred, and once that has been dropped under `of_dropped`.
    unreported: Lists,
}

impl StreamId {
    /// Stands for all the dropped streams of its context.
    fn of_dropped(self) -> Self {
        Self { stream: 0, generation: 0, ..self }
    }
}

impl List {
    fn add(&mut self, failure: &Failure, number: u64) {
        let has_room = self.failures.len() < MOST_FAILURES;
        let last = if has_room || self.failures.contains_key(failure) {
            self.failures.entry(failure.clone()).or_default()
        } else {
            &mut self.overflow.get_or_insert_with(|| (failure.clone(), 0)).1
        };
        *last = number.max(*last);
    }

    fn first(&self) -> Option<&Failure> {
        let overflow = self.overflow.as_ref().map(|(failure, _)| failure);
        self.failures.keys().next().into_iter().chain(overflow).min()
    }

    /// Removes the failures that no entry from `end` on has had.
    fn take_before(&mut self, end: u64) -> Vec<Failure> {
        let mut taken = Vec::new();
        self.failures.retain(|failure, last| {
            if *last < end {
                taken.push(failure.clone());
            }
            *last >= end
        });
        if let Some((failure, _)) = self.overflow.take_if(|(_, last)| *last < end) {
            taken.push(failure);
        }
        taken
    }
}

/// Changes a list if there is one, and removes it if it is then empty.
fn change<T>(lists: &mut Lists, key: StreamId, change: impl FnOnce(&mut List) -> T) -> Option<T> {
    let list = lists.get_mut(&key)?;
    let result = change(list);
    if list.first().is_none() {
        lists.remove(&key);
    }
    Some(result)
}

impl Reports {
    pub const fn new() -> Self {
        Self { streams: BTreeMap::new(), unreported: BTreeMap::new() }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.streams.is_empty() && self.unreported.is_empty()
    }

    /// Adds a failure that has just been found.
    pub fn add_new(&mut self, failure: &Failure) {
        let number = failure.position.0;
        self.unreported.entry(failure.stream).or_default().add(failure, number);
        self.add(failure.stream, failure, number);
    }

    /// Notes that the work of the entry with this number has a failure.
    pub fn add(&mut self, stream: StreamId, failure: &Failure, number: u64) {
        // Nothing tells us when a borrowed stream is destroyed, until another has its handle.
        let destroyed = StreamId { generation: 0, ..stream }..stream;
        while let Some((&old, _)) = self.streams.range(destroyed.clone()).next() {
            self.forget_stream(old);
        }
        self.streams.entry(stream).or_default().add(failure, number);
    }

    pub fn first(&self, stream: StreamId) -> Option<&Failure> {
        self.streams.get(&stream)?.first()
    }

    /// Notes that a read of damaged data on this stream has reported its failure.
    pub fn remove(&mut self, stream: StreamId, failure: &Failure) {
        change(&mut self.streams, stream, |list| list.failures.remove(failure));
        self.mark_reported(failure);
    }

    /// Notes that a wait for a stream's entries before `end` has reported a failure.
    pub fn remove_before(&mut self, stream: StreamId, end: u64) {
        let removed = change(&mut self.streams, stream, |list| list.take_before(end));
        for failure in removed.iter().flatten() {
            self.mark_reported(failure);
        }
        change(&mut self.unreported, stream, |list| list.take_before(end));
    }

    fn mark_reported(&mut self, failure: &Failure) {
        for stream in [failure.stream, failure.stream.of_dropped()] {
            change(&mut self.unreported, stream, |list| list.failures.remove(failure));
        }
    }

    /// Removes a context's unreported failures from before the entry `end`, and returns the first.
    pub fn take_for_context(&mut self, context: u64, end: u64) -> Option<Failure> {
        let mut firsts = Vec::new();
        self.unreported.retain(|stream, list| {
            if stream.context == context {
                firsts.extend(list.first().filter(|first| first.position.0 < end).cloned());
                list.take_before(end);
            }
            list.first().is_some()
        });
        firsts.into_iter().min()
    }

    pub fn forget_stream(&mut self, stream: StreamId) {
        self.streams.remove(&stream);
        if let Some(List { failures, overflow }) = self.unreported.remove(&stream) {
            let of_dropped = self.unreported.entry(stream.of_dropped()).or_default();
            for (failure, number) in failures.into_iter().chain(overflow) {
                of_dropped.add(&failure, number);
            }
        }
    }

    pub fn forget_context(&mut self, context: u64) {
        self.streams.retain(|stream, _| stream.context != context);
        self.unreported.retain(|stream, _| stream.context != context);
    }
}
