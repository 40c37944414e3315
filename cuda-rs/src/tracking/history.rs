//! The ordering rules: given a buffer's last accesses and a new one, what must be waited for, and
//! what is remembered? They work on plain data, and make no driver call.

use std::sync::Arc;

use super::{SyncPoint, Timeline};

/// How many streams can be shared readers of one buffer.
pub(super) const SLOTS: usize = 16;

/// The limits of an event window, in accesses.
const SHORTEST_EVENT_WINDOW: u32 = 8;
const LONGEST_EVENT_WINDOW: u32 = 4096;

/// What some work does to a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// Through a view of atomics, which has waited for all earlier accesses. Such accesses do not
    /// wait for each other, and all later ones wait for them.
    Atomic,
}

/// Whether a stream's later accesses may skip the lock, as far as the caller can tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FastPath {
    Off,
    Allowed,
}

/// The last access on one stream.
#[derive(Clone)]
pub(super) struct LastAccess {
    pub point: SyncPoint,
    /// Whether an event for it has been recorded, or is about to be.
    pub has_event: bool,
}

#[derive(Default)]
pub(super) struct AccessHistory {
    /// At most one, except after atomic accesses or a merge. Sorted by stream.
    writers: Vec<LastAccess>,
    /// The reads since the last write, each of which has waited for all the writers. Sorted by
    /// stream.
    readers: Vec<LastAccess>,
    /// The home stream: that of the last write, and the only one that can be the exclusive stream.
    /// Only a write replaces it, because until then a read on its fast path may still be under way.
    pub home: Option<Arc<Timeline>>,
    /// Whether the home stream is the exclusive stream.
    is_exclusive: bool,
    /// Streams whose reads are not noted. No two have the same slot.
    pub shared_readers: Vec<Arc<Timeline>>,
    /// How many more accesses record an event.
    events_left: u32,
    event_window: u32,
}

/// Where a shared reader's id is kept.
pub(super) fn slot_of(stream: u64) -> usize {
    stream as usize % SLOTS
}

impl AccessHistory {
    /// The id of the exclusive stream, or 0.
    pub fn exclusive_stream(&self) -> u64 {
        match &self.home {
            Some(home) if self.is_exclusive => home.id,
            _ => 0,
        }
    }

    /// Whether the next access should be followed by an event.
    pub fn wants_event(&self) -> bool {
        self.events_left > 0
    }

    /// What an access on `stream` must wait for.
    pub fn waits_for_stream(&mut self, stream: u64, access: Access) -> Vec<SyncPoint> {
        if access == Access::Read && find(&self.readers, stream).is_ok() {
            return Vec::new();
        }
        let is_elsewhere = |point: &SyncPoint| point.timeline.id != stream;
        self.hand_over(access, is_elsewhere);
        self.pending(access).into_iter().filter(is_elsewhere).collect()
    }

    /// What an access by the host must wait for.
    pub fn waits_for_host(&mut self, access: Access) -> Vec<SyncPoint> {
        // An event helps only if the stream has later work, which the host could then skip.
        self.hand_over(access, |point| point.timeline.latest_epoch() > point.epoch);
        self.pending(access)
    }

    /// The accesses that a new one conflicts with, but for those that are known to have ended.
    pub fn pending(&mut self, access: Access) -> Vec<SyncPoint> {
        let conflicts = self.conflicts(access).iter().map(|last| &last.point);
        conflicts.filter(|point| !point.has_finished()).cloned().collect()
    }

    /// The accesses that a new one conflicts with.
    ///
    /// A write first ends all shared reading. Its caller sees to it that no read is under way.
    fn conflicts(&mut self, access: Access) -> &mut [LastAccess] {
        match access {
            Access::Atomic => &mut [],
            Access::Read => &mut self.writers,
            Access::Write => {
                for timeline in std::mem::take(&mut self.shared_readers) {
                    let point = SyncPoint { epoch: timeline.current_epoch(), timeline };
                    // Mutant: skip.
                    insert(&mut self.readers, LastAccess { point, has_event: false });
                }
                // Mutant: `&mut self.writers`.
                if self.readers.is_empty() { &mut self.writers } else { &mut self.readers }
            }
        }
    }

    /// Opens or renews the event window, if any conflicting access is being handed over.
    fn hand_over(&mut self, access: Access, is_handed_over: impl Fn(&SyncPoint) -> bool) {
        let mut is_any_handed_over = false;
        let mut all_had_events = true;
        for last in self.conflicts(access) {
            if !last.point.has_finished() && is_handed_over(&last.point) {
                is_any_handed_over = true;
                all_had_events &= last.has_event;
                last.has_event = true;
            }
        }
        if is_any_handed_over {
            let window = if all_had_events { self.event_window } else { 2 * self.event_window };
            self.event_window = window.clamp(SHORTEST_EVENT_WINDOW, LONGEST_EVENT_WINDOW);
            self.events_left = self.event_window;
            self.is_exclusive = false;
        }
    }

    /// Notes an access that has waited as it had to, and has been queued.
    pub fn note(&mut self, last: LastAccess, access: Access, fast_path: FastPath) {
        let stream = last.point.timeline.clone();
        let has_read_before = access == Access::Read && find(&self.readers, stream.id).is_ok();
        self.events_left = self.events_left.saturating_sub(1);
        self.remember(last, access);

        let is_home = self.home.get_or_insert_with(|| stream.clone()).id == stream.id;
        let is_alone = is_home && self.readers.len() <= 1 && self.shared_readers.is_empty();
        let may_skip_lock =
            fast_path == FastPath::Allowed && access != Access::Atomic && !self.wants_event();
        self.is_exclusive = may_skip_lock && is_alone;
        if may_skip_lock && !is_alone && has_read_before {
            // This removes the readers whose stream has been dropped and has finished its work.
            self.shared_readers.retain(|known| !known.has_finished(u64::MAX));
            if self.shared_readers.iter().all(|known| slot_of(known.id) != slot_of(stream.id)) {
                self.shared_readers.push(stream);
            }
        }
    }

    /// Remembers an access, and leaves the fast path and the event window as they are.
    pub fn remember(&mut self, last: LastAccess, access: Access) {
        if access == Access::Read {
            return insert(&mut self.readers, last);
        }
        debug_assert!(self.shared_readers.is_empty(), "a write has passed a shared reader");
        self.readers.clear();
        if access == Access::Write {
            self.writers.clear();
            self.home = Some(last.point.timeline.clone());
        }
        insert(&mut self.writers, last);
    }

    /// Replaces the history: every later access waits for all of `points`. The caller sees to it
    /// that no access is under way.
    pub fn reset(&mut self, points: Vec<SyncPoint>) {
        debug_assert!(self.shared_readers.is_empty(), "shared reads would be forgotten");
        self.readers = Vec::new();
        self.writers = Vec::new();
        self.is_exclusive = false;
        for point in points {
            insert(&mut self.writers, LastAccess { point, has_event: false });
        }
    }

    /// The history of memory that becomes ready on `stream`.
    pub fn starting_on(stream: Option<Arc<Timeline>>, fast_path: FastPath) -> Self {
        Self { home: stream, is_exclusive: fast_path == FastPath::Allowed, ..Self::default() }
    }

    pub fn check_invariants(&self) {
        let is_sorted = |all: &[LastAccess]| all.is_sorted_by(|a, b| a.stream() < b.stream());
        debug_assert!(is_sorted(&self.readers) && is_sorted(&self.writers));
        debug_assert!(self.shared_readers.len() <= SLOTS && self.events_left <= self.event_window);
        debug_assert!(!self.is_exclusive || self.shared_readers.is_empty() && !self.wants_event());
        let exclusive = self.exclusive_stream();
        debug_assert!(exclusive == 0 || self.readers.iter().all(|last| last.stream() == exclusive));
    }
}

impl LastAccess {
    fn stream(&self) -> u64 {
        self.point.timeline.id
    }
}

fn find(accesses: &[LastAccess], stream: u64) -> Result<usize, usize> {
    accesses.binary_search_by_key(&stream, LastAccess::stream)
}

/// Keeps the later of `new` and the same stream's entry.
fn insert(accesses: &mut Vec<LastAccess>, new: LastAccess) {
    // Memory that is only ever read would otherwise remember every stream that has read it.
    if accesses.len() >= accesses.capacity().max(8) && find(accesses, new.stream()).is_err() {
        accesses.retain(|known| !known.point.has_finished());
        accesses.reserve(accesses.len());
    }
    match find(accesses, new.stream()) {
        Ok(at) if accesses[at].point.epoch > new.point.epoch => {}
        Ok(at) => accesses[at] = new,
        Err(at) => accesses.insert(at, new),
    }
}
