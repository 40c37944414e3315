//! The memory of the buffers that are made in a recording.
//!
//! Each is an ordinary allocation, which the graph holds. Once its handle has been dropped, a later
//! buffer can have the same allocation. That has the same tracker, so the plan orders their nodes.

use std::collections::{BTreeMap, VecDeque};

use crate::memory::SharedAllocation;

/// Only this many of the newest live buffers are looked at, to see whether they have been dropped.
const WATCHED: usize = 256;

/// How many free allocations are tried for one request.
const TRIED: usize = 16;

/// A buffer takes an allocation of up to this many times its size. A small buffer that lives long
/// would otherwise keep a large one from being reused.
const LARGEST_RATIO: usize = 4;

/// The handles of an allocation that no user has: the one here, and the graph's.
const OUR_HANDLES: usize = 2;

/// The address of a pool, or 0 for the default one, and a size in bytes.
pub(super) type Class = (usize, usize);

#[derive(Default)]
pub(super) struct Temporaries {
    live: VecDeque<(Class, SharedAllocation)>,
    /// By class, and then by the order in which they came here, which makes a recording repeatable.
    free: BTreeMap<(Class, usize), SharedAllocation>,
    freed: usize,
}

impl Temporaries {
    /// The smallest free allocation that is large enough, and `is_ready` to be written.
    pub fn reuse(
        &mut self,
        (pool, bytes): Class,
        is_ready: impl Fn(&SharedAllocation) -> bool,
    ) -> Option<SharedAllocation> {
        for (class, allocation) in std::mem::take(&mut self.live) {
            if SharedAllocation::count(&allocation) == OUR_HANDLES {
                self.freed += 1;
                self.free.insert((class, self.freed), allocation);
            } else {
                self.live.push_back((class, allocation));
            }
        }
        let largest = bytes.saturating_mul(LARGEST_RATIO);
        let suitable = self.free.range(((pool, bytes), 0)..=((pool, largest), usize::MAX));
        let (&key, _) = suitable.take(TRIED).find(|(_, allocation)| is_ready(allocation))?;
        let allocation = self.free.remove(&key)?;
        self.add(key.0, &allocation);
        Some(allocation)
    }

    /// Watches an allocation that the graph holds, and that a user is about to get.
    pub fn add(&mut self, class: Class, allocation: &SharedAllocation) {
        if self.live.len() == WATCHED {
            self.live.pop_front();
        }
        self.live.push_back((class, allocation.clone()));
    }
}
