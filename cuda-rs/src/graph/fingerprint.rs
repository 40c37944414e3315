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
    /// The number of each buffer that this call has made, by its tracker's id. The other call's
    /// buffers have the same numbers.
    numbers: BTreeMap<usize, usize>,
    /// The end and the number of each of those whose memory has not been reused, by its address.
    addresses: BTreeMap<u64, (u64, usize)>,
}

impl Fingerprint {
    pub fn new(call: Call) -> Self {
        Self {
            call,
            hasher: DefaultHasher::new(),
            numbers: BTreeMap::new(),
            addresses: BTreeMap::new(),
        }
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
        let number = self.numbers.len();
        self.numbers.insert(buffer, number);
        while let Some((&start, &(end, _))) = self.addresses.range(..addresses.end).next_back() {
            if end <= addresses.start {
                break;
            }
            self.addresses.remove(&start);
        }
        self.addresses.insert(addresses.start, (addresses.end, number));
    }

    pub fn note_uses(&mut self, uses: &Uses<'_>) {
        for used in uses.iter().flatten() {
            let allocation = used.region.allocation;
            let id = allocation.tracker.id();
            let buffer = match self.numbers.get(&id) {
                Some(number) => Ok(*number),
                // Each empty buffer is another allocation.
                None if used.region.len == 0 => Err(0),
                None => Err(id),
            };
            let offset = used.region.address - allocation.address;
            self.note((buffer, offset, used.region.len, used.access as u8));
        }
    }

    /// Notes a kernel's argument. An address in one of this call's buffers counts as an offset.
    pub fn note_argument(&mut self, value: &[u8]) {
        for piece in value.chunks(size_of::<u64>()) {
            let word = piece.try_into().map_or(0, u64::from_ne_bytes);
            match self.addresses.range(..=word).next_back() {
                Some((&start, &(end, number))) if word < end => self.note((number, word - start)),
                _ => self.note(piece),
            }
        }
    }
}
