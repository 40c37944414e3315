//! Streams that keep reading one allocation, as several do with a model's weights.
//!
//! Noting each such read would have their threads queue for one lock. So a regular leaves no note,
//! and the next write waits for all that it has queued.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex};

use once_cell::race::OnceBox;

use crate::driver::lock;
use crate::stream::Queue;

/// This bounds the streams that are kept alive. One whose seat is taken goes on leaving notes.
const SEATS: usize = 16;

/// It is changed only under the lock of the allocation's record.
#[derive(Debug, Default)]
pub(super) struct Regulars(OnceBox<Table>);

#[derive(Debug, Default)]
struct Table {
    ids: [AtomicU64; SEATS],
    queues: Mutex<Vec<Arc<Queue>>>,
}

impl Table {
    #[inline]
    fn seat(&self, queue: &Queue) -> &AtomicU64 {
        &self.ids[queue.id as usize % SEATS]
    }
}

impl Regulars {
    #[inline]
    pub fn has(&self, queue: &Queue) -> bool {
        self.0.get().is_some_and(|table| table.seat(queue).load(Acquire) == queue.id)
    }

    pub fn is_empty(&self) -> bool {
        self.0.get().is_none_or(|table| lock(&table.queues).is_empty())
    }

    /// `queue` has waited for the last write.
    pub fn admit(&self, queue: &Arc<Queue>) {
        let table = self.0.get_or_init(Box::default);
        if table.seat(queue).compare_exchange(0, queue.id, Release, Relaxed).is_ok() {
            lock(&table.queues).push(queue.clone());
        }
    }

    /// Takes them all away, while no read is under way.
    pub fn dismiss(&self) -> Vec<Arc<Queue>> {
        let Some(table) = self.0.get() else { return Vec::new() };
        let queues = std::mem::take(&mut *lock(&table.queues));
        queues.iter().for_each(|queue| table.seat(queue).store(0, Relaxed));
        queues
    }
}
