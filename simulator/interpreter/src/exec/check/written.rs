//! Which bytes of some memory have been written.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

/// An array that takes memory only for the parts that are used.
#[derive(Debug)]
pub struct Sparse<T, const CHUNK: usize> {
    len: usize,
    chunks: Box<[OnceLock<Box<[T]>>]>,
}

impl<T: Default, const CHUNK: usize> Sparse<T, CHUNK> {
    pub fn new(len: usize) -> Self {
        Self { len, chunks: (0..len.div_ceil(CHUNK)).map(|_| OnceLock::new()).collect() }
    }

    #[inline]
    pub fn at(&self, index: usize) -> &T {
        let create = || (0..CHUNK.min(self.len)).map(|_| T::default()).collect();
        &self.chunks[index / CHUNK].get_or_init(create)[index % CHUNK]
    }
}

/// A bit for each byte of an allocation, which says whether anything has written it.
#[derive(Debug)]
pub struct Written {
    len: usize,
    bits: Sparse<AtomicU64, 1024>,
    /// Set by one write of all bytes, after which the bits are not used.
    is_whole: AtomicBool,
}

/// The bits for `len` bytes at `at`, which do not cross a multiple of 64.
#[inline]
fn bits(at: usize, len: usize) -> u64 {
    u64::MAX >> (64 - len) << (at % 64)
}

impl Written {
    /// For `len` bytes, none of which is written.
    pub fn new(len: usize) -> Self {
        Self { len, bits: Sparse::new(len.div_ceil(64)), is_whole: AtomicBool::new(false) }
    }

    /// Notes a write of `len` bytes.
    #[inline]
    pub fn mark(&self, mut at: usize, len: usize) {
        if len == self.len {
            self.is_whole.store(true, Relaxed);
        }
        let end = at + len;
        while at < end && !self.is_whole() {
            let len = (end - at).min(64 - at % 64);
            let (word, bits) = (self.bits.at(at / 64), bits(at, len));
            if len == 64 {
                word.store(bits, Relaxed);
            } else if word.load(Relaxed) & bits != bits {
                word.fetch_or(bits, Relaxed);
            }
            at += len;
        }
    }

    #[inline]
    pub(super) fn is_whole(&self) -> bool {
        self.is_whole.load(Relaxed)
    }

    /// Whether any byte of an aligned element is written. The others may be a struct's padding.
    #[inline]
    pub(super) fn has_any(&self, at: usize, len: usize) -> bool {
        self.is_whole() || self.bits.at(at / 64).load(Relaxed) & bits(at, len) != 0
    }
}
