//! Epochs: how the library knows that some of a stream's work has ended, without asking the driver.
//!
//! Work reads the stream's current epoch *after* it has been queued. A synchronisation, query or
//! event advances the epoch *before* it calls the driver. The driver serialises the calls on one
//! stream, so such a call covers all work that read that epoch or an earlier one.
//!
//! Numbering each piece of work would be simpler, but would put an atomic read-modify-write after
//! every launch.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use super::AtomicU64;

/// A span of one stream's work. They count from 1.
pub(crate) type Epoch = u64;

/// The counters of one stream.
pub(crate) struct Epochs {
    /// Identifies the stream. It is never 0, and unlike a driver handle it is never reused.
    pub id: u64,
    current: AtomicU64,
    /// The epoch of the latest work. Threads may race on it, so it only guides heuristics.
    latest_work: AtomicU64,
    finished: AtomicU64,
}

impl Epochs {
    pub fn new(id: u64) -> Self {
        let current = AtomicU64::new(1);
        Self { id, current, latest_work: AtomicU64::new(0), finished: AtomicU64::new(0) }
    }

    /// An epoch that covers all the work queued so far.
    #[inline]
    pub fn current_epoch(&self) -> Epoch {
        self.current.load(Acquire)
    }

    /// The epoch of work that the caller has just queued.
    #[inline]
    pub fn work_queued(&self) -> Epoch {
        let epoch = self.current_epoch();
        self.latest_work.store(epoch, Relaxed);
        epoch
    }

    /// Ends the current epoch, and returns it.
    pub fn advance(&self) -> Epoch {
        self.current.fetch_add(1, AcqRel)
    }

    /// The epoch of the latest work, as far as that is known.
    pub fn latest_epoch(&self) -> Epoch {
        self.latest_work.load(Relaxed)
    }

    /// Notes that the driver has reported the end of this epoch's work.
    pub fn mark_finished(&self, epoch: Epoch) {
        self.finished.fetch_max(epoch, AcqRel);
    }

    /// Whether this epoch's work is already known to have ended.
    pub fn has_finished(&self, epoch: Epoch) -> bool {
        self.finished.load(Acquire) >= epoch
    }
}
