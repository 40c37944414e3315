//! Work that moves or sets the contents of memory: copies and fills, and the buffers that are
//! created by one.

mod bounce;
mod copy;
mod damage;
mod download;
mod file;
mod fill;
mod fill_ops;
mod pitched;
mod staging;
mod upload;
mod within;

use bytemuck::Pod;
pub use copy::{CopyDestination, CopySource};
pub use download::Download;
pub(crate) use fill_ops::{Fill, FillOp, with_kernel_params};
pub use pitched::Pitch;

use crate::context::Context;
use crate::error::Result;
use crate::memory::{DeviceBuffer, GrowableBuffer, HasRegion, Region, UninitBuffer, Use};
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

    /// Fails if this stream is recording, and a fill or copy in its graph cannot have these uses.
    #[inline]
    fn check_recordable(&self, uses: &[Option<Use<'_>>]) -> Result<()> {
        let mut uses = uses.iter().flatten().filter(|_| self.branch().is_some());
        uses.try_for_each(|used| check_for_graph(used.region, self.context()))
    }
}

/// On driver 580, a fill or copy of another context's memory sometimes ignores the dependencies of
/// its graph.
pub(crate) fn check_for_graph(region: Region<'_>, context: &Context) -> Result<()> {
    match region.allocation.context() {
        owner if owner == context => Ok(()),
        owner => Err(owner.out_of_reach("by a graph's fill or copy the memory", context)),
    }
}

impl<T: Pod> UninitBuffer<T> {
    /// Queues setting every element to `value`.
    ///
    /// # Errors
    ///
    /// As for [`Stream::fill`].
    pub fn fill(mut self, stream: &Stream, value: T) -> Result<DeviceBuffer<T>> {
        stream.fill(&mut self.0, value).and_then(|()| self.written_on(stream))
    }

    /// The buffer, after work that writes all of it has been queued or recorded on `stream`.
    fn written_on(self, stream: &Stream) -> Result<DeviceBuffer<T>> {
        if let Some((recorder, _)) = stream.recorder().filter(|_| !self.is_empty()) {
            recorder.initialise(self.region().allocation)?;
        }
        Ok(self.0)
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
        self.resize_with(len, |new| {
            stream.refuse_recording("growing a buffer").and_then(|()| stream.fill(new, value))
        })
    }
}
