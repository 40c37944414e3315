//! Taking locks, and checking their order in debug builds.
//!
//! Poisoning is ignored: no user code runs under these locks, and a `Drop` must not panic.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::sync::{LockResult, Mutex, MutexGuard, PoisonError};

/// Takes a leaf lock: one under which no other lock is taken and no blocking call is made.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Every lock that is not a leaf, in the order in which a thread may take them. The documentation
/// of `tracking` says what each one guards.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Rank {
    Recording,
    Freeing,
    ReleaseStep,
    GraphLock,
    Attachment,
    History,
    ReplayLog,
    StreamHandle,
    Launch,
}

thread_local! {
    /// One bit for each rank that this thread holds.
    static HELD: Cell<u16> = const { Cell::new(0) };
}

/// A lock's guard, which also marks its rank as held.
pub(crate) struct Ranked<G>(G, Rank);

impl Rank {
    /// Takes the lock, or the sorted set of locks, that has this rank.
    #[inline]
    pub fn acquire<G>(self, lock: impl FnOnce() -> LockResult<G>) -> Ranked<G> {
        if cfg!(debug_assertions) {
            let held = HELD.replace(HELD.get() | 1 << self as u16);
            assert!(held >> self as u16 == 0, "{self:?} was taken under the ranks {held:#b}");
        }
        Ranked(lock().unwrap_or_else(PoisonError::into_inner), self)
    }
}

impl<G: Deref> Deref for Ranked<G> {
    type Target = G::Target;

    fn deref(&self) -> &G::Target {
        &self.0
    }
}

impl<G: DerefMut> DerefMut for Ranked<G> {
    fn deref_mut(&mut self) -> &mut G::Target {
        &mut self.0
    }
}

impl<G> Drop for Ranked<G> {
    fn drop(&mut self) {
        if cfg!(debug_assertions) {
            HELD.set(HELD.get() & !(1 << self.1 as u16));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(debug_assertions)]
    #[should_panic(expected = "History was taken under")]
    fn taking_locks_out_of_order_panics() {
        let (first, second) = (Mutex::new(()), Mutex::new(()));
        drop((Rank::History.acquire(|| first.lock()), Rank::Launch.acquire(|| second.lock())));
        let _later = Rank::Launch.acquire(|| second.lock());
        Rank::History.acquire(|| first.lock());
    }
}
