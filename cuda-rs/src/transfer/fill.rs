//! Setting every element of a buffer to one value.

use super::fill_ops::{Fill, FillOp};
use crate::driver::relaxed;
use crate::error::{Error, Result};
use crate::memory::{AsSliceMut, HasRegion, Kind, Purpose, Region};
use crate::stream::Stream;
use crate::tracking::{Access, Work};

/// The host writes about this many bytes of a pattern, which cost no more to copy than one element.
const HOST_BYTES: usize = 4096;

/// Host memory is filled from a device buffer of about this many bytes.
const TEMPORARY_BYTES: usize = 16 << 20;

impl Stream {
    /// Queues setting every element of `memory` to `value`.
    ///
    /// A value that does not repeat every 4 bytes takes a kernel of the library's. That is loaded,
    /// in a few milliseconds, by the first such fill of 64 KiB or more that finds the context idle.
    /// Until then these fills are slower. Such a fill of pageable memory blocks.
    ///
    /// # Errors
    ///
    /// [`Error::Unreachable`] for memory that this stream cannot reach.
    #[doc(alias("cuMemsetD8", "cuMemsetD16", "cuMemsetD32"))]
    #[doc(alias("cuMemsetD8Async", "cuMemsetD16Async", "cuMemsetD32Async"))]
    pub fn fill<M: AsSliceMut>(&self, memory: &mut M, value: M::Item) -> Result<()> {
        let (region, pattern) = (memory.as_slice_mut().0, bytemuck::bytes_of(&value));
        let fill = Fill { address: region.address, pattern, bytes: region.len * pattern.len() };
        if region.len == 0 {
            return Ok(());
        }
        // SAFETY: the fill covers the region, which is borrowed exclusively.
        unsafe {
            match (fill.as_memset(), &region.allocation.kind) {
                (Some(memset), _) => self.submit_fill(region, &[memset]),
                (None, Kind::Pageable) => self.fill_blocking(region, fill),
                (None, _) if self.is_recording()? => {
                    self.submit_fill(region, &relaxed(|| fill.operations(self.context())))
                }
                (None, Kind::Pinned | Kind::Registered) => self.fill_through_device(region, fill),
                (None, _) => self.fill_from_host(region, fill),
            }
        }
    }

    /// # Safety
    ///
    /// The operations lie in the region, which is borrowed exclusively.
    unsafe fn submit_fill(&self, region: Region<'_>, operations: &[FillOp]) -> Result<()> {
        // SAFETY: the caller vouches for the memory.
        let queue = |raw| operations.iter().try_for_each(|op| unsafe { op.queue(raw) });
        let uses = [region.overwritten()];
        self.check_recordable(&uses).and_then(|()| self.submit(Work::Plain, &uses, queue))
    }

    /// Fills host memory by copies within it, in which the driver blocks.
    ///
    /// # Safety
    ///
    /// As for `fill_from_host`.
    unsafe fn fill_blocking(&self, region: Region<'_>, fill: Fill<'_>) -> Result<()> {
        let operations = fill.operations(self.context());
        self.submit_blocking(Work::Plain, &[region.overwritten()], None, |_, raw| {
            // SAFETY: the caller vouches for the memory.
            operations.iter().try_for_each(|op| unsafe { op.queue(raw) })
        })
    }

    /// Copies the first patterns from a pinned block, and spreads them on the device.
    ///
    /// # Safety
    ///
    /// The fill lies in the region, which is borrowed exclusively.
    unsafe fn fill_from_host(&self, region: Region<'_>, fill: Fill<'_>) -> Result<()> {
        let bytes = fill.bytes.min(HOST_BYTES.next_multiple_of(fill.pattern.len()));
        let Ok(block) = self.context().pinned_block(bytes, Purpose::Copy) else {
            // SAFETY: the caller vouches for the memory.
            return unsafe { self.submit_fill(region, &fill.operations(self.context())) };
        };
        let first = FillOp::Copy { to: fill.address, from: block.address, bytes };
        let operations = [vec![first], fill.spread(self.context(), bytes)].concat();
        let patterns = fill.pattern.repeat(bytes / fill.pattern.len());
        // SAFETY: the block is ours and has the bytes, and the caller vouches for the region.
        unsafe {
            patterns.as_ptr().copy_to_nonoverlapping(block.address as *mut u8, bytes);
            let queue = |raw| operations.iter().try_for_each(|op| op.queue(raw));
            self.submit_with_block(block, region.overwritten(), queue).map(drop)
        }
    }

    /// Fills a temporary device buffer and copies that, because the driver blocks in a copy from
    /// host memory to host memory.
    ///
    /// # Safety
    ///
    /// As for `fill_from_host`.
    unsafe fn fill_through_device(&self, region: Region<'_>, fill: Fill<'_>) -> Result<()> {
        let step = fill.bytes.min(TEMPORARY_BYTES.next_multiple_of(fill.pattern.len()));
        let temporary = match self.alloc::<u8>(step) {
            // SAFETY: the caller vouches for the memory.
            Err(Error::OutOfMemory { .. }) => return unsafe { self.fill_blocking(region, fill) },
            temporary => temporary?,
        };
        let source = temporary.region();
        let uses = [source.used(Access::Read), region.overwritten()];
        let copy = |done: usize| FillOp::Copy {
            to: fill.address + done as u64,
            from: source.address,
            bytes: step.min(fill.bytes - done),
        };
        // SAFETY: the temporary is ours, and is filled before it is read. The copies lie in the
        // region, for which the caller vouches.
        unsafe {
            self.fill_from_host(source, Fill { address: source.address, bytes: step, ..fill })?;
            let queue = |raw| (0..fill.bytes).step_by(step).try_for_each(|at| copy(at).queue(raw));
            self.submit(Work::Plain, &uses, queue)
        }
    }
}
