//! Random data, and its comparison. Both use every core, as there may be gigabytes.

use std::hash::{BuildHasher, RandomState};
use std::thread;

use crate::Result;

pub fn seed() -> u64 {
    RandomState::new().hash_one(0)
}

/// The pseudo-random word at an index. The kernel `noise` computes the same function.
fn word(seed: u64, index: usize) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let x = seed.wrapping_add(index as u64).wrapping_mul(ODD);
    (x ^ x >> 32).wrapping_mul(ODD)
}

pub fn words(len: usize) -> Vec<u32> {
    let seed = seed();
    (0..len).map(|index| (word(seed, index) >> 32) as u32).collect()
}

/// Pageable memory filled with random bytes, so that all its pages are resident.
pub fn random(bytes: usize, seed: u64) -> Vec<u8> {
    let mut data = vec![0; bytes.next_multiple_of(8)];
    let share = share(bytes);
    thread::scope(|scope| {
        for (part, data) in data.chunks_mut(share).enumerate() {
            scope.spawn(move || {
                for (index, to) in (part * share / 8..).zip(data.chunks_exact_mut(8)) {
                    to.copy_from_slice(&word(seed, index).to_le_bytes());
                }
            });
        }
    });
    data.truncate(bytes);
    data
}

pub fn compare(found: &[u8], expected: &[u8]) -> Result<()> {
    let share = share(expected.len());
    let mut parts = found.chunks(share).zip(expected.chunks(share));
    let same = thread::scope(|scope| {
        let mine = parts.next();
        let others: Vec<_> = parts.map(|(x, y)| scope.spawn(move || x == y)).collect();
        mine.is_some_and(|(x, y)| x == y)
            && others.into_iter().all(|other| other.join().is_ok_and(|same| same))
    });
    ensure!(same, "a copy of {} bytes differs from its source", expected.len());
    Ok(())
}

/// How many of the bytes each thread handles.
fn share(bytes: usize) -> usize {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    bytes.div_ceil(cores).next_multiple_of(16 << 20)
}
