//! Locks, and the check of their order in debug builds.
//!
//! Poisoning is ignored, because a `Drop` must not panic. The only user code that runs under these
//! locks is a `FailureSource`'s.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::sync::{
    LockResult, Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard,
    TryLockError, TryLockResult,
};

/// Takes a leaf lock: one under which no other lock is taken and no blocking call is made.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Every lock that is not a leaf, in the order in which a thread may take them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rank {
    /// One for each recording. It guards the graph that is being built.
    Recording,
    /// One for each context. It is held during the frees that stall the context, so that a trim
    /// can wait for them.
    Freeing,
    /// One for each lane of the release queue. It is held while one entry is polled and run.
    ReleaseStep,
    /// One for each buffer. It is held from a submission's waits until its access is noted. This is
    /// the only rank of which a thread may hold several, which it takes in address order.
    Submission,
    /// One for each managed buffer. It is held while the buffer moves to the host or the device.
    Attachment,
    /// One for each buffer. It guards the buffer's history, claims and links.
    History,
    /// One for each graph. It guards the graph's last replay and its unlinked buffers, and is held
    /// while a replay is queued and logged.
    ReplayLog,
    /// One for each stream. It keeps the driver's stream from being destroyed.
    StreamHandle,
    /// One for each stream, which keeps a graph launch and a wait from overlapping. A partition has
    /// one for all its streams, which every call on them takes.
    Launch,
}

const RANKS: usize = Rank::Launch as usize + 1;

thread_local! {
    /// How many locks of each rank this thread holds.
    static HELD: Cell<[u32; RANKS]> = const { Cell::new([0; RANKS]) };
}

/// A mutex with a [`Rank`].
pub(crate) struct RankedMutex<T> {
    mutex: Mutex<T>,
    rank: Rank,
}

/// A reader-writer lock with a [`Rank`].
pub(crate) struct RankedRwLock<T> {
    lock: RwLock<T>,
    rank: Rank,
}

/// A lock's guard, which also counts its rank as held.
pub(crate) struct Ranked<G> {
    guard: G,
    rank: Rank,
}

impl<T> RankedMutex<T> {
    pub const fn new(rank: Rank, value: T) -> Self {
        Self { mutex: Mutex::new(value), rank }
    }

    #[inline]
    pub fn lock(&self) -> Ranked<MutexGuard<'_, T>> {
        self.rank.check_order();
        self.rank.hold(self.mutex.lock())
    }

    /// It never blocks, so it may be called under any other lock.
    pub fn try_lock(&self) -> Option<Ranked<MutexGuard<'_, T>>> {
        self.rank.hold_if_taken(self.mutex.try_lock())
    }
}

impl<T> RankedRwLock<T> {
    pub fn new(rank: Rank, value: T) -> Self {
        Self { lock: RwLock::new(value), rank }
    }

    #[inline]
    pub fn read(&self) -> Ranked<RwLockReadGuard<'_, T>> {
        self.rank.check_order();
        self.rank.hold(self.lock.read())
    }

    /// It never blocks, so it may be called under any other lock.
    pub fn try_read(&self) -> Option<Ranked<RwLockReadGuard<'_, T>>> {
        self.rank.hold_if_taken(self.lock.try_read())
    }

    pub fn write(&self) -> Ranked<RwLockWriteGuard<'_, T>> {
        self.rank.check_order();
        self.rank.hold(self.lock.write())
    }
}

impl Rank {
    #[inline]
    fn check_order(self) {
        if cfg!(debug_assertions) {
            let held = HELD.get();
            let first_forbidden = self as usize + usize::from(self == Self::Submission);
            let is_in_order = held[first_forbidden..].iter().all(|&count| count == 0);
            assert!(is_in_order, "{self:?} was taken under these counts of each rank: {held:?}");
        }
    }

    #[inline]
    fn hold<G>(self, taken: LockResult<G>) -> Ranked<G> {
        self.count(1);
        Ranked { guard: taken.unwrap_or_else(PoisonError::into_inner), rank: self }
    }

    fn hold_if_taken<G>(self, attempt: TryLockResult<G>) -> Option<Ranked<G>> {
        match attempt {
            Ok(guard) => Some(self.hold(Ok(guard))),
            Err(TryLockError::Poisoned(error)) => Some(self.hold(Err(error))),
            Err(TryLockError::WouldBlock) => None,
        }
    }

    #[inline]
    fn count(self, change: i32) {
        if cfg!(debug_assertions) {
            let mut held = HELD.get();
            held[self as usize] = held[self as usize].wrapping_add_signed(change);
            HELD.set(held);
        }
    }
}

impl<G: Deref> Deref for Ranked<G> {
    type Target = G::Target;

    fn deref(&self) -> &G::Target {
        &self.guard
    }
}

impl<G: DerefMut> DerefMut for Ranked<G> {
    fn deref_mut(&mut self) -> &mut G::Target {
        &mut self.guard
    }
}

impl<G> Drop for Ranked<G> {
    fn drop(&mut self) {
        self.rank.count(-1);
    }
}

#[cfg(all(test, debug_assertions))]
mod tests {
    use super::*;

    #[test]
    #[should_panic(expected = "History was taken under")]
    fn taking_locks_out_of_order_panics() {
        let history = RankedMutex::new(Rank::History, ());
        let launch = RankedMutex::new(Rank::Launch, ());
        drop((history.lock(), launch.lock()));
        let _later = launch.lock();
        history.lock();
    }

    #[test]
    #[should_panic(expected = "History was taken under")]
    fn only_submission_locks_can_be_held_together() {
        let submissions = [(); 2].map(|()| RankedRwLock::new(Rank::Submission, ()));
        let histories = [(); 2].map(|()| RankedMutex::new(Rank::History, ()));
        let _held = (submissions[0].read(), submissions[1].write(), histories[0].lock());
        histories[1].lock();
    }
}
