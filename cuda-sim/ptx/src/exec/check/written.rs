//! Which bytes of some memory have been written.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

const CHUNK: usize = 1024;

/// An array that takes memory only for the parts that are used.
#[derive(Debug)]
pub struct Sparse<T> {
    len: usize,
    chunks: Box<[OnceLock<Box<[T]>>]>,
}

impl<T: Default> Sparse<T> {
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
pub struct Written(Sparse<AtomicU64>);

/// The bits for `len` bytes at `at`, which do not cross a multiple of 64.
#[inline]
fn bits(at: usize, len: usize) -> u64 {
    u64::MAX >> (64 - len) << (at % 64)
}

impl Written {
    /// For `len` bytes, none of which is written.
    pub fn new(len: usize) -> Self {
        Self(Sparse::new(len.div_ceil(64)))
    }

    /// Notes a write of `len` bytes.
    #[inline]
    pub fn mark(&self, mut at: usize, len: usize) {
        let end = at + len;
        while at < end {
            let len = (end - at).min(64 - at % 64);
            let (word, bits) = (self.0.at(at / 64), bits(at, len));
            if len == 64 {
                word.store(bits, Relaxed);
            } else if word.load(Relaxed) & bits != bits {
                word.fetch_or(bits, Relaxed);
            }
            at += len;
        }
    }

    /// Whether any byte of an aligned element is written. The others may be a struct's padding.
    #[inline]
    pub(super) fn has_any(&self, at: usize, len: usize) -> bool {
        self.0.at(at / 64).load(Relaxed) & bits(at, len) != 0
    }
}
