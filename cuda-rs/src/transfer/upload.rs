//! Copies from a slice that do not wait for the stream's earlier work.

use bytemuck::Pod;

use super::CopySource;
use super::copy::{Endpoint, SLICE};
use super::staging::{self, Direction, Transfer};
use crate::error::{Error, Result};
use crate::memory::{
    AsSliceMut, DeviceBuffer, HasRegion, Purpose, Region, UninitBuffer, bytes_for,
};
use crate::stream::Stream;

impl Stream {
    /// A device buffer with a copy of `from`, which may be on the host or on the device.
    ///
    /// It does not wait for the stream's earlier work. A slice of less than 2 MiB is copied to
    /// pinned memory and queued; for a larger one, it blocks for as long as the bytes take to move.
    ///
    /// # Errors
    ///
    /// As for [`alloc`](Self::alloc) and [`copy`](Self::copy).
    #[doc(alias = "cuMemcpyHtoD")]
    pub fn upload<T: Pod>(&self, from: &(impl CopySource<T> + ?Sized)) -> Result<DeviceBuffer<T>> {
        // SAFETY: the source is borrowed, and holds `T`s.
        unsafe { self.upload_new(from.source()) }
    }

    /// # Safety
    ///
    /// `source` is borrowed, and holds `T`s.
    unsafe fn upload_new<T: Pod>(&self, source: Endpoint<'_>) -> Result<DeviceBuffer<T>> {
        if source.region.is_some() || bytes_for::<T>(source.len)? < staging::SMALLEST {
            let buffer = self.alloc(source.len)?;
            // SAFETY: the caller vouches for the source, and the buffer is ours.
            unsafe { self.upload_between::<T>(source, buffer.region()) }?;
            return Ok(buffer.0);
        }
        self.refuse_recording(SLICE)?;
        // Nothing uses a new buffer yet, so any idle stream can fill it.
        let stream = if self.is_idle()? { self.clone() } else { self.context().stream()? };
        let buffer = stream.alloc(source.len)?;
        // SAFETY: as above.
        unsafe { stream.copy_between::<T>(source, Endpoint::of(buffer.region())) }?;
        Ok(buffer.0)
    }

    /// Queues a copy of all of `from`, as it is now, to `to`, which has the same length.
    ///
    /// Unlike [`copy`](Self::copy), it does not wait for the stream's earlier work when `from` is a
    /// slice: it blocks as [`upload`](Self::upload) does. On a busy stream, a slice of 2 MiB or
    /// more goes through a temporary device buffer of its size. If there is no room for that, or
    /// `to` is pageable memory, it waits as `copy` does.
    ///
    /// ```
    /// # let stream = cuda_rs::Device::fastest()?.context()?.stream()?;
    /// let mut tokens = stream.zeros::<u32>(3)?;
    /// stream.upload_into(&[7, 8], &mut tokens.slice_mut(1..)?)?;
    /// assert_eq!(stream.download(&tokens)?, [0, 7, 8]);
    /// # Ok::<(), cuda_rs::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`copy`](Self::copy).
    pub fn upload_into<T: Pod>(
        &self,
        from: &(impl CopySource<T> + ?Sized),
        to: &mut impl AsSliceMut<Item = T>,
    ) -> Result<()> {
        // SAFETY: both ends are borrowed as they must be, and hold `T`s.
        unsafe { self.upload_between::<T>(from.source(), to.as_slice_mut().0) }
    }

    /// # Safety
    ///
    /// As for `copy_between`.
    unsafe fn upload_between<T: Pod>(
        &self,
        source: Endpoint<'_>,
        target: Region<'_>,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the ends, and a temporary has the same elements.
        let copy =
            |from: Endpoint<'_>| unsafe { self.copy_between::<T>(from, Endpoint::of(target)) };
        let bytes = bytes_for::<T>(source.len)?;
        let write = target.overwritten();
        if source.region.is_some() || source.len != target.len || bytes == 0 {
            return copy(source);
        }
        self.refuse_recording(SLICE)?;
        // The driver blocks in a copy from pinned memory to other host memory.
        if bytes < staging::SMALLEST && !target.allocation.kind.is_host_memory() {
            let Ok(block) = self.context().pinned_block(bytes, Purpose::Copy) else {
                return copy(source);
            };
            let (host, device) = (block.address, target.address);
            let transfer = Transfer { host, device, bytes, direction: Direction::ToDevice };
            // SAFETY: the slice and the buffer are borrowed, and they and the block have the bytes.
            return unsafe {
                std::ptr::copy_nonoverlapping(source.address as *const u8, host as *mut u8, bytes);
                self.submit_with_block(block, write, |raw| transfer.queue(raw)).map(drop)
            };
        }
        if self.is_idle()? && self.can_start_at_once(&[write]) {
            return copy(source);
        }
        // SAFETY: the caller vouches for the source.
        match unsafe { self.upload_new::<T>(source) } {
            Err(Error::OutOfMemory { .. }) => copy(source),
            temporary => copy(Endpoint::of(temporary?.region())),
        }
    }
}

impl<T: Pod> UninitBuffer<T> {
    /// Copies all of `from`, which has the same length. It blocks when [`Stream::upload_into`]
    /// does.
    ///
    /// # Errors
    ///
    /// As for [`Stream::copy`].
    pub fn copy_from(
        mut self,
        stream: &Stream,
        from: &(impl CopySource<T> + ?Sized),
    ) -> Result<DeviceBuffer<T>> {
        stream.upload_into(from, &mut self.0).and_then(|()| self.written_on(stream))
    }
}
