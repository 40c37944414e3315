//! How a kernel tells the host of a violation.

use std::mem::offset_of;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicU32, AtomicU64};

/// What comes before some [`Record`]s, in the same memory.
#[derive(Debug)]
#[repr(C, align(64))]
pub struct Header {
    /// The address of the header whose records a launch uses, if it is given this one.
    pub current: AtomicU64,
    /// Its record `n`, counted from 1, has this number plus `n`. No other record ever has that
    /// number, so by noting it in device memory, one thread spares the others a trip to the host.
    pub serial: AtomicU64,
    /// Set by a launch that writes any of the records after this header.
    pub has_violation: AtomicU32,
}

/// The first violation of one launch. It lies in pinned memory, and starts as zeros.
///
/// Atomics of the host and of a device need not exclude each other, so each field has only one
/// side that writes it.
#[derive(Debug)]
#[repr(C, align(64))]
pub struct Record {
    /// Set by the host once it has read the violation.
    taken: AtomicU32,
    /// Set by the thread that wins the right to write one.
    claimed: AtomicU32,
    /// Set once that thread has written all of it.
    published: AtomicU32,
    check: AtomicU32,
    block: [AtomicU32; 3],
    thread: [AtomicU32; 3],
    value: AtomicU64,
    start: AtomicU64,
    size: AtomicU64,
}

/// Where device code finds the fields.
pub(super) mod offsets {
    use super::*;

    pub const CURRENT: usize = offset_of!(Header, current);
    pub const SERIAL: usize = offset_of!(Header, serial);
    pub const HAS_VIOLATION: usize = offset_of!(Header, has_violation);
    pub const CLAIMED: usize = offset_of!(Record, claimed);
    pub const PUBLISHED: usize = offset_of!(Record, published);
    pub const CHECK: usize = offset_of!(Record, check);
    pub const BLOCK: usize = offset_of!(Record, block);
    pub const THREAD: usize = offset_of!(Record, thread);
    pub const VALUE: usize = offset_of!(Record, value);
    pub const START: usize = offset_of!(Record, start);
    pub const SIZE: usize = offset_of!(Record, size);
}

/// What a [`Record`] holds. [`Check::locate`](super::Check::locate) makes sense of it.
#[derive(Clone, Copy, Debug)]
pub struct Violation {
    /// The position of the check that failed in [`Checked::checks`](super::Checked::checks).
    pub check: u32,
    /// The `blockIdx` of the thread.
    pub block: [u32; 3],
    /// Its `threadIdx`.
    pub thread: [u32; 3],
    /// The address, offset or index that was checked.
    pub(super) value: u64,
    /// The buffer that it was checked against, as [`Extent::words`](super::Extent::words) has it.
    /// Without a buffer, the size is that of the dynamic shared memory.
    pub(super) start: u64,
    pub(super) size: i64,
}

impl Record {
    /// The offset of the word that device code sets to 1 once the rest can be read.
    pub const PUBLISHED_OFFSET: usize = offsets::PUBLISHED;

    /// Its violation, the first time that it is asked for.
    #[inline]
    pub fn take(&self) -> Option<Violation> {
        if self.published.load(Acquire) == 0 || self.taken.swap(1, Relaxed) != 0 {
            return None;
        }
        Some(Violation {
            check: self.check.load(Relaxed),
            block: self.block.each_ref().map(|axis| axis.load(Relaxed)),
            thread: self.thread.each_ref().map(|axis| axis.load(Relaxed)),
            value: self.value.load(Relaxed),
            start: self.start.load(Relaxed),
            size: self.size.load(Relaxed) as i64,
        })
    }
}
