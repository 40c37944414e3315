//! Setting every element of a buffer to one value.

mod pattern;

use pattern::Fill;

use super::Operation;
use super::endpoint::Endpoint;
use super::operation::Place;
use crate::driver::relaxed;
use crate::error::{Error, Result};
use crate::memory::{Kind, MemoryMut, Purpose, Region};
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
    #[doc(alias("cuMemsetD8", "cuMemsetD16", "cuMemsetD32", "cuGraphAddMemsetNode"))]
    #[doc(alias("cuMemsetD8Async", "cuMemsetD16Async", "cuMemsetD32Async"))]
    pub fn fill<M: MemoryMut>(&self, memory: &mut M, value: M::Element) -> Result<()> {
        let region = memory.as_slice_mut().0;
        if region.len == 0 {
            return Ok(());
        }
        let pattern = bytemuck::bytes_of(&value);
        let start = Endpoint::of(region).place();
        let fill = Fill { start, pattern, bytes: region.len * pattern.len() };
        // SAFETY: the fill covers the region, which is borrowed exclusively.
        unsafe {
            match (fill.as_memset(), &region.allocation.kind) {
                (Some(memset), _) => {
                    self.submit(Work::Operations(&[memset]), &[region.overwritten()])
                }
                (None, Kind::Pageable) => self.fill_blocking(region, fill),
                // A graph cannot hold the pinned block that the other two ways use.
                (None, _) if self.is_recording()? => self.fill_on_device(region, fill),
                (None, Kind::Pinned | Kind::Registered) => self.fill_through_device(region, fill),
                (None, _) => self.fill_from_host(region, fill),
            }
        }
    }

    /// Sets the first pattern piece by piece, and spreads it.
    ///
    /// # Safety
    ///
    /// The fill lies in the region, which is borrowed exclusively.
    unsafe fn fill_on_device(&self, region: Region<'_>, fill: Fill<'_>) -> Result<()> {
        // This may query streams, which would spoil another library's capture.
        let operations = relaxed(|| fill.operations(self.context()));
        // SAFETY: the caller vouches for the memory.
        unsafe { self.submit(Work::Operations(&operations), &[region.overwritten()]) }
    }

    /// Fills host memory by copies within it, in which the driver blocks.
    ///
    /// # Safety
    ///
    /// That of `fill_on_device`.
    unsafe fn fill_blocking(&self, region: Region<'_>, fill: Fill<'_>) -> Result<()> {
        let operations = fill.operations(self.context());
        let uses = [region.overwritten()];
        // SAFETY: the caller vouches for the memory.
        unsafe {
            let queue = |raw| Operation::queue_all(&operations, raw);
            self.submit_blocking(&uses, None, |stream| stream.call_for(&uses, queue))
        }
    }

    /// Copies the first patterns from a pinned block, and spreads them on the device.
    ///
    /// # Safety
    ///
    /// That of `fill_on_device`.
    unsafe fn fill_from_host(&self, region: Region<'_>, fill: Fill<'_>) -> Result<()> {
        let bytes = fill.bytes.min(HOST_BYTES.next_multiple_of(fill.pattern.len()));
        let Ok(block) = self.context().pinned_block(bytes, Purpose::Copy) else {
            // SAFETY: the caller vouches for the memory.
            return unsafe { self.fill_on_device(region, fill) };
        };
        let from = Place { address: block.address, is_host: true };
        let mut operations = vec![Operation::Copy { to: fill.start, from, bytes }];
        operations.extend(fill.spread(self.context(), bytes));
        let patterns = fill.pattern.repeat(bytes / fill.pattern.len());
        // SAFETY: the block is ours and has the bytes, and the caller vouches for the region.
        unsafe {
            patterns.as_ptr().copy_to_nonoverlapping(block.address as *mut u8, bytes);
            let queue = |raw| Operation::queue_all(&operations, raw);
            self.submit_with_block(block, region.overwritten(), queue)?;
        }
        Ok(())
    }

    /// Fills a temporary device buffer and copies that, because the driver blocks in a copy from
    /// host memory to host memory.
    ///
    /// # Safety
    ///
    /// That of `fill_on_device`.
    unsafe fn fill_through_device(&self, region: Region<'_>, fill: Fill<'_>) -> Result<()> {
        let step = fill.bytes.min(TEMPORARY_BYTES.next_multiple_of(fill.pattern.len()));
        let temporary = match self.alloc::<u8>(step) {
            // SAFETY: the caller vouches for the memory.
            Err(Error::OutOfMemory { .. }) => return unsafe { self.fill_blocking(region, fill) },
            temporary => temporary?,
        };
        let source = temporary.region();
        let from = Endpoint::of(source).place();
        let mut copies = Vec::new();
        for done in (0..fill.bytes).step_by(step) {
            let bytes = step.min(fill.bytes - done);
            copies.push(Operation::Copy { to: fill.start.offset(done), from, bytes });
        }
        // SAFETY: the temporary is ours, and is filled before it is read. The copies lie in the
        // region, for which the caller vouches.
        unsafe {
            self.fill_from_host(source, Fill { start: from, bytes: step, ..fill })?;
            let uses = [source.used(Access::Read), region.overwritten()];
            self.submit(Work::Operations(&copies), &uses)
        }
    }
}
