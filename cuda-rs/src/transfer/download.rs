//! A copy to the host as a future.

use std::future::Future;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{self, Poll, ready};

use bytemuck::Pod;

use super::copy::vec_for;
use super::pinned_block::BlockInUse;
use crate::context::Context;
use crate::driver::permit;
use crate::error::{Error, Result};
use crate::memory::{Memory, Purpose, Slice};
use crate::stream::{Done, Stream};

/// A future for a buffer's elements, from [`Stream::download_async`]. Dropping it blocks only if it
/// is the last handle of a borrowed context.
#[derive(Debug)]
#[must_use = "a future does nothing unless it is awaited"]
pub struct Download<T: Send + 'static> {
    done: Done,
    /// `None` if there are no elements, or the copy could not be queued.
    block: Option<BlockInUse>,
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
    pub fn download_async<T: Pod + Send>(&self, from: &impl Memory<Element = T>) -> Download<T> {
        let from = from.as_slice();
        let (done, block) = match self.queue_download(from) {
            Ok(block) => (Done::new(self.checkpoint(), None), block),
            Err(error) => (Done::new(Err(error), None), None),
        };
        let context = Some(self.context().clone());
        Download { done, block, len: from.len(), context, _elements: PhantomData }
    }

    fn queue_download<T: Pod>(&self, from: Slice<'_, T>) -> Result<Option<BlockInUse>> {
        let bytes = from.len() * size_of::<T>();
        if bytes == 0 {
            return Ok(None);
        }
        // A recording would take the copy to the temporary, before it refused the rest.
        self.running("a download")?;
        let block = self.context().pinned_block(bytes, Purpose::Copy)?;
        let mut temporary = None;
        // The driver would block in a copy from host memory to the block.
        if from.0.allocation.kind.is_host_memory() {
            match self.upload(&from) {
                Err(Error::OutOfMemory { .. }) => {}
                copy => temporary = Some(copy?),
            }
        }
        let source = temporary.as_ref().map_or(from.0, |temporary| temporary.region());
        // SAFETY: the source and the block have the bytes.
        unsafe { self.download_to_block(source, bytes, block) }.map(Some)
    }
}

impl<T: Send> Unpin for Download<T> {}

impl<T: Pod + Send> Future for Download<T> {
    type Output = Result<Vec<T>>;

    fn poll(mut self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<Self::Output> {
        ready!(Pin::new(&mut self.done).poll(task))?;
        let Some(block) = self.block.take() else { return Poll::Ready(Ok(Vec::new())) };
        // A forked child has none of the driver's memory.
        permit("a download")?;
        // Mutant: skip.
        block.contents.report()?;
        let mut elements = vec_for(self.len)?;
        // SAFETY: the copy has ended, and has written `len` elements to the block, which is aligned
        // to 256 bytes.
        let copied = unsafe { std::slice::from_raw_parts(block.address as *const T, self.len) };
        elements.extend_from_slice(copied);
        Poll::Ready(Ok(elements))
    }
}

impl<T: Send> Drop for Download<T> {
    fn drop(&mut self) {
        self.block = None;
        if let Some(context) = self.context.take() {
            context.drop_later(());
        }
    }
}
