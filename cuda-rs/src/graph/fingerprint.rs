//! A hash of the work that the closure of a loop or a condition has queued.
//!
//! The device repeats or skips that work, but not what the closure does on the host, such as
//! swapping two buffers or counting. So the closure is called twice, and refused if the two hashes
//! differ.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use crate::tracking::Uses;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Call {
    First,
    Second,
}

pub(super) struct Fingerprint {
    call: Call,
    hasher: DefaultHasher,
    /// The number and the addresses of each buffer that this call has made, by its tracker's id.
    /// The other call's buffers have the same numbers.
    temporaries: BTreeMap<usize, (usize, Range<u64>)>,
}

impl Fingerprint {
    pub fn new(call: Call) -> Self {
        Self { call, hasher: DefaultHasher::new(), temporaries: BTreeMap::new() }
    }

    pub fn is_of_second_call(&self) -> bool {
        self.call == Call::Second
    }

    pub fn finish(&self) -> u64 {
        self.hasher.finish()
    }

    pub fn note(&mut self, detail: impl Hash) {
        detail.hash(&mut self.hasher);
    }

    pub fn note_temporary(&mut self, buffer: usize, addresses: Range<u64>) {
        self.temporaries.insert(buffer, (self.temporaries.len(), addresses));
    }

    pub fn note_uses(&mut self, uses: &Uses<'_>) {
        for used in uses.iter().flatten() {
            let allocation = used.region.allocation;
            let id = allocation.tracker.id();
            let buffer = match self.temporaries.get(&id) {
                Some((number, _)) => Ok(*number),
                // Each empty buffer is another allocation.
                None if used.region.len == 0 => Err(0),
                None => Err(id),
            };
            let offset = used.region.address - allocation.address;
            self.note((buffer, offset, used.region.len, used.access as u8));
        }
    }

    /// Notes a kernel's argument. An address in one of its temporaries counts as an offset.
    pub fn note_argument(&mut self, value: &[u8], uses: &Uses<'_>) {
        for piece in value.chunks(size_of::<u64>()) {
            let word = piece.try_into().map_or(0, u64::from_ne_bytes);
            let ids = uses.iter().flatten().map(|used| used.region.allocation.tracker.id());
            let mut temporaries = ids.filter_map(|id| self.temporaries.get(&id));
            match temporaries.find(|(_, addresses)| addresses.contains(&word)).cloned() {
                Some((number, addresses)) => self.note((number, word - addresses.start)),
                None => self.note(piece),
            }
        }
    }
}
