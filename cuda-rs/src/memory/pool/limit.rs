//! Counts the live buffers of a pool that has a limit, to tell whether waiting could make room.
//!
//! The driver's own count will not do: it includes dropped buffers whose free is still in the
//! release queue.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use crate::error::Result;

#[derive(Default)]
pub(crate) struct PoolLimit {
    pub bytes: usize,
    live_bytes: AtomicUsize,
    /// How many buffers have been dropped.
    drops: AtomicU64,
    /// How many of those are known to be back in the pool.
    finished_drops: AtomicU64,
}

/// A buffer's bytes, which count as live until this is dropped.
pub(crate) struct LiveBytes {
    limit: Arc<PoolLimit>,
    bytes: usize,
}

impl PoolLimit {
    pub fn new(bytes: usize) -> Arc<Self> {
        Arc::new(Self { bytes, ..Self::default() })
    }

    /// Counts a new buffer. Drop the result once the buffer's free has been queued.
    pub fn count(self: &Arc<Self>, bytes: usize) -> LiveBytes {
        self.live_bytes.fetch_add(bytes, SeqCst);
        LiveBytes { limit: self.clone(), bytes }
    }

    pub fn live_bytes(&self) -> usize {
        self.live_bytes.load(SeqCst)
    }

    /// Whether a dropped buffer's memory may still be on its way back to the pool.
    pub fn has_unfinished_drops(&self) -> bool {
        self.finished_drops.load(SeqCst) < self.drops.load(SeqCst)
    }

    /// Calls `wait`, which blocks until the frees that have been queued so far have been made.
    pub fn finish_drops(&self, wait: impl FnOnce() -> Result<()>) -> Result<()> {
        let drops = self.drops.load(SeqCst);
        wait()?;
        self.finished_drops.fetch_max(drops, SeqCst);
        Ok(())
    }
}

impl Drop for LiveBytes {
    fn drop(&mut self) {
        // In this order, no thread sees the room without the drop that it must wait for.
        self.limit.drops.fetch_add(1, SeqCst);
        self.limit.live_bytes.fetch_sub(self.bytes, SeqCst);
    }
}
