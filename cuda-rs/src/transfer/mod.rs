//! Work that moves or sets the contents of memory: copies and fills, and the buffers that are
//! created by one.

mod bounce;
mod copy;
mod download;
mod fill;
mod fill_ops;
mod pitched;
mod staging;
mod upload;

use bytemuck::Pod;
pub use copy::{CopyDestination, CopySource};
pub use download::Download;
pub(crate) use fill_ops::{Fill, FillOp, with_kernel_params};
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
