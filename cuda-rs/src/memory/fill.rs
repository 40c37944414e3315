use cuda_sys::CUstream;

use super::{Access, MemoryMut};
use crate::{Result, Stream};

impl Stream {
    /// Queues setting every element of `memory` to `value`.
    #[doc(alias("cuMemsetD8", "cuMemsetD16", "cuMemsetD32"))]
    #[doc(alias("cuMemsetD8Async", "cuMemsetD16Async", "cuMemsetD32Async"))]
    pub fn fill<M: MemoryMut>(&self, memory: &mut M, value: M::Element) -> Result<()> {
        let (region, pattern) = (memory.region(), bytemuck::bytes_of(&value));
        if region.len == 0 {
            return Ok(());
        }
        self.0.submit(&[region.used(Access::Write)], || {
            // SAFETY: the region has room for that many elements, and is borrowed exclusively.
            unsafe { repeat(self.0.raw(), region.address, pattern, region.len) }
        })
    }
}

/// Queues writing `pattern` `count` times. The driver repeats only 1, 2 or 4 aligned bytes, so
/// anything else is written once, piece by piece, and then doubled by copies.
///
/// # Safety
///
/// `stream` is alive and current, and may write that many bytes at `address`.
unsafe fn repeat(stream: CUstream, address: u64, pattern: &[u8], count: usize) -> Result<()> {
    let fits = |width: &usize| address % *width as u64 == 0 && pattern.len() % width == 0;
    let mut widths = [1, 2, 4].into_iter().filter(fits);
    let repeats = |width: &usize| pattern.chunks(*width).all(|piece| piece == &pattern[..*width]);
    let set = |at: u64, piece: &[u8], times: usize| {
        // SAFETY: each call below stays within the caller's bytes, aligned to the piece's size.
        unsafe {
            match *piece {
                [a, b, c, d] => {
                    call!(cuMemsetD32Async(at, u32::from_ne_bytes([a, b, c, d]), times, stream))
                }
                [a, b] => call!(cuMemsetD16Async(at, u16::from_ne_bytes([a, b]), times, stream)),
                _ => call!(cuMemsetD8Async(at, piece[0], times, stream)),
            }
        }
    };

    let total = pattern.len() * count;
    if let Some(width) = widths.clone().find(repeats) {
        return set(address, &pattern[..width], total / width);
    }
    let width = widths.next_back().unwrap_or(1);
    for (at, piece) in (address..).step_by(width).zip(pattern.chunks(width)) {
        set(at, piece, 1)?;
    }
    let mut done = pattern.len();
    while done < total {
        let bytes = done.min(total - done);
        // SAFETY: both ranges lie within the caller's bytes, and do not overlap.
        unsafe { call!(cuMemcpyAsync(address + done as u64, address, bytes, stream)) }?;
        done += bytes;
    }
    Ok(())
}
