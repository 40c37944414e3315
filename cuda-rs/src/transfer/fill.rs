//! Setting every element of a buffer to one value.

use cuda_sys::CUstream;

use crate::error::Result;
use crate::memory::MemoryMut;
use crate::stream::Stream;
use crate::tracking::{Access, Work};

impl Stream {
    /// Queues setting every element of `memory` to `value`.
    ///
    /// # Errors
    ///
    /// [`Error::Unreachable`](crate::Error::Unreachable) for memory that this stream cannot reach.
    #[doc(alias("cuMemsetD8", "cuMemsetD16", "cuMemsetD32"))]
    #[doc(alias("cuMemsetD8Async", "cuMemsetD16Async", "cuMemsetD32Async"))]
    pub fn fill<M: MemoryMut>(&self, memory: &mut M, value: M::Element) -> Result<()> {
        let (region, pattern) = (memory.region(), bytemuck::bytes_of(&value));
        if region.len == 0 {
            return Ok(());
        }
        self.submit(Work::Plain, &[region.used(Access::Write)], |raw| {
            // SAFETY: the operations lie in the region, which is borrowed exclusively.
            FillOp::plan(region.address, pattern, region.len)
                .try_for_each(|op| unsafe { op.queue(raw) })
        })
    }
}

/// One of the driver's operations that make up a fill.
#[derive(Clone, Copy, Debug)]
pub(crate) enum FillOp {
    /// Repeats the first `width` bytes of `value`, which are 1, 2 or 4.
    Set {
        to: u64,
        value: u32,
        width: usize,
        count: usize,
    },
    Copy {
        to: u64,
        from: u64,
        bytes: usize,
    },
}

impl FillOp {
    /// The operations that write `pattern` `count` times. The driver repeats only 1, 2 or 4 aligned
    /// bytes, so anything else is written once, piece by piece, and then doubled by copies.
    pub fn plan(address: u64, pattern: &[u8], count: usize) -> impl Iterator<Item = Self> {
        let fits = |width: &usize| address % *width as u64 == 0 && pattern.len() % width == 0;
        let widths = || [4, 2, 1].into_iter().filter(fits);
        let repeats =
            |width: &usize| pattern.chunks(*width).all(|piece| piece == &pattern[..*width]);
        let total = pattern.len() * count;
        // The bytes that are set, the width of their pieces, and how often each is repeated.
        let (set, width, times) = match widths().find(repeats) {
            Some(width) => (width, width, total / width),
            None => (pattern.len(), widths().next().unwrap_or(1), 1),
        };
        let pieces = pattern[..set.min(total)].chunks(width).zip((address..).step_by(width));
        let sets = pieces.map(move |(piece, to)| {
            let value = piece.iter().rev().fold(0, |value, &byte| value << 8 | u32::from(byte));
            Self::Set { to, value, width, count: times }
        });
        let done = std::iter::successors(Some(set * times), |done| done.checked_mul(2));
        let copy = move |done: usize| Self::Copy {
            to: address + done as u64,
            from: address,
            bytes: done.min(total - done),
        };
        sets.chain(done.take_while(move |&done| done < total).map(copy))
    }

    /// # Safety
    ///
    /// `stream` is alive and current, and may write all that the operation touches.
    unsafe fn queue(self, stream: CUstream) -> Result<()> {
        // SAFETY: the caller vouches for the memory, which `plan` has kept aligned.
        unsafe {
            match self {
                Self::Set { to, value, width, count } => match width {
                    4 => call!(cuMemsetD32Async(to, value, count, stream)),
                    2 => call!(cuMemsetD16Async(to, value as u16, count, stream)),
                    _ => call!(cuMemsetD8Async(to, value as u8, count, stream)),
                },
                Self::Copy { to, from, bytes } => call!(cuMemcpyAsync(to, from, bytes, stream)),
            }
        }
    }
}
