//! Work that moves or sets the contents of memory: copies and fills, and the buffers that are
//! created by one.

mod copy;
mod download;
mod fill;
mod pitched;
mod staging;

use bytemuck::Pod;
pub use copy::{CopyDestination, CopySource};
pub use download::Download;
pub(crate) use fill::FillOp;
pub use pitched::Pitch;

use crate::error::Result;
use crate::memory::{DeviceBuffer, GrowableBuffer, UninitBuffer};
use crate::stream::Stream;

impl Stream {
    /// A device buffer of `len` zeros.
    ///
    /// # Errors
    ///
    /// As for [`alloc`](Self::alloc).
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<DeviceBuffer<T>> {
        self.alloc(len)?.fill(self, T::zeroed())
    }

    /// A device buffer with a copy of `from`, which may be on the host or on the device. It blocks
    /// when [`copy`](Self::copy) does.
    ///
    /// # Errors
    ///
    /// As for [`alloc`](Self::alloc) and [`copy`](Self::copy).
    #[doc(alias = "cuMemcpyHtoD")]
    pub fn upload<T: Pod>(&self, from: &(impl CopySource<T> + ?Sized)) -> Result<DeviceBuffer<T>> {
        self.alloc(from.source().len)?.copy_from(self, from)
    }
}

impl<T: Pod> UninitBuffer<T> {
    /// Queues setting every element to `value`.
    ///
    /// # Errors
    ///
    /// As for [`Stream::fill`].
    pub fn fill(mut self, stream: &Stream, value: T) -> Result<DeviceBuffer<T>> {
        stream.fill(&mut self.0, value).map(|()| self.0)
    }

    /// Copies all of `from`, which has the same length. It blocks when [`Stream::copy`] does.
    ///
    /// # Errors
    ///
    /// As for [`Stream::copy`].
    pub fn copy_from(
        mut self,
        stream: &Stream,
        from: &(impl CopySource<T> + ?Sized),
    ) -> Result<DeviceBuffer<T>> {
        stream.copy(from, &mut self.0).map(|()| self.0)
    }
}

impl<T: Pod> GrowableBuffer<T> {
    /// Makes it `len` elements long, and queues setting any new ones to `value`. Shrinking keeps
    /// the memory. It blocks when [`Stream::alloc`] does.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfRange`](crate::Error::OutOfRange) past [`max_len`](Self::max_len),
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory), and as for [`Stream::fill`].
    #[doc(alias("cuMemCreate", "cuMemMap", "cuMemSetAccess"))]
    pub fn resize(&mut self, stream: &Stream, len: usize, value: T) -> Result<()> {
        self.resize_with(len, |new| stream.fill(new, value))
    }
}
