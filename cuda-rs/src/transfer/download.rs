//! A copy to the host as a future.

use std::future::Future;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{self, Poll, ready};

use bytemuck::Pod;

use super::bounce::Bounce;
use super::copy::vec_for;
use super::staging::{Direction, Transfer};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::memory::{AsSlice, Cached, HasRegion, Purpose, Region};
use crate::stream::{Done, Stream};
use crate::tracking::Access;

/// A future for a buffer's elements, from [`Stream::download_async`]. Dropping it blocks only if it
/// is the last handle of a borrowed context.
#[derive(Debug)]
#[must_use = "a future does nothing unless it is awaited"]
pub struct Download<T: Send + 'static> {
    done: Done,
    /// `None` if there are no elements, or the copy could not be queued.
    bounce: Option<Bounce>,
    len: usize,
    /// `Some` until the drop.
    context: Option<Context>,
    _elements: PhantomData<T>,
}

impl Stream {
    /// Queues a copy of `from` as it then is, and returns a future for its elements. The future's
    /// errors are those of [`download`](Self::download). It blocks only for pageable memory, and
    /// for other host memory if the device has no room for a temporary copy.
    ///
    /// The copy goes through [pooled](Context::keep_pinned) pinned memory. For a large one, that
    /// costs a second copy on the host, which copying to a [`HostBuffer`](crate::HostBuffer) and
    /// awaiting [`done`](Self::done) avoids.
    pub fn download_async<T: Pod + Send>(&self, from: &impl AsSlice<Item = T>) -> Download<T> {
        let from = &from.as_slice();
        let (region, bytes) = (from.region(), from.len() * size_of::<T>());
        let queue = || {
            self.refuse_recording("a download")?;
            let block = self.context().pinned_block(bytes, Purpose::Copy)?;
            // The driver would block in a copy from host memory to the block.
            match region.allocation.kind.is_host_memory().then(|| self.upload(from)) {
                None | Some(Err(Error::OutOfMemory { .. })) => {
                    self.queue_download(region, bytes, block)
                }
                Some(temporary) => self.queue_download(temporary?.region(), bytes, block),
            }
        };
        let (done, bounce) = match (bytes > 0).then(queue).transpose() {
            Ok(bounce) => (Done::new(self.checkpoint()), bounce),
            Err(error) => (Done::new(Err(error)), None),
        };
        let context = Some(self.context().clone());
        Download { done, bounce, len: region.len, context, _elements: PhantomData }
    }

    /// Queues a copy of all of `from`, which has `bytes`, to a block of at least that size.
    pub(super) fn queue_download(
        &self,
        from: Region<'_>,
        bytes: usize,
        block: Cached,
    ) -> Result<Bounce> {
        let (host, device) = (block.address, from.address);
        let transfer = Transfer { host, device, bytes, direction: Direction::ToHost };
        // SAFETY: the buffer is borrowed, the block is ours, and both have the bytes.
        self.submit_with_block(block, from.used(Access::Read), |raw| unsafe { transfer.queue(raw) })
    }
}

impl<T: Send> Unpin for Download<T> {}

impl<T: Pod + Send> Future for Download<T> {
    type Output = Result<Vec<T>>;

    fn poll(mut self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<Self::Output> {
        ready!(Pin::new(&mut self.done).poll(task))?;
        let Some(bounce) = self.bounce.take() else { return Poll::Ready(Ok(Vec::new())) };
        // A forked child has none of the driver's memory.
        crate::driver::permit("a download")?;
        bounce.contents.report()?;
        let mut elements = vec_for(self.len)?;
        // SAFETY: the copy has ended, and has written `len` elements to the block, which is aligned
        // to 256 bytes.
        let copied = unsafe { std::slice::from_raw_parts(bounce.address() as *const T, self.len) };
        elements.extend_from_slice(copied);
        Poll::Ready(Ok(elements))
    }
}

impl<T: Send> Drop for Download<T> {
    fn drop(&mut self) {
        let (bounce, context) = (self.bounce.take(), self.context.take());
        drop(bounce);
        context.into_iter().for_each(|context| context.drop_later(()));
    }
}
