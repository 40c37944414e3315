mod elsewhere;
mod event;
mod future;
mod notify;
mod partition;
mod queue;

use std::sync::Arc;

pub use event::Event;
pub(crate) use event::Marker;
pub use future::{Done, Download};
pub(crate) use notify::{dropped_after_callbacks, in_callback, put_off};
pub use partition::Partition;
pub(crate) use queue::{Queue, Source, Ticket};

use crate::context::Context;
use crate::error::Result;

/// A line of work for a device, which runs in the order that it was queued. Clones share it.
///
/// Streams run independently of each other and of the legacy default stream, but for the buffers
/// that they share: work waits for earlier work on any stream that it conflicts with. Dropping a
/// stream neither waits for its work nor cancels it.
#[derive(Clone, Debug)]
#[doc(alias = "CUstream")]
pub struct Stream(pub(crate) Arc<Queue>);

impl Context {
    /// A new stream.
    #[doc(alias = "cuStreamCreate")]
    pub fn stream(&self) -> Result<Stream> {
        self.stream_with_priority(0)
    }

    /// A new stream, whose kernels go before those of streams with a higher number. The usual
    /// priority is 0 and more urgent ones are negative; one that the device lacks becomes the
    /// nearest. It is a hint: running kernels and copies are not affected.
    ///
    /// ```
    /// # let gpu = cuda_rs::Device::fastest()?.context()?;
    /// let (urgent, usual) = (gpu.stream_with_priority(i32::MIN)?, gpu.stream()?);
    /// assert!(urgent.priority()? <= usual.priority()?);
    /// # Ok::<(), cuda_rs::Error>(())
    /// ```
    #[doc(alias = "cuStreamCreateWithPriority")]
    pub fn stream_with_priority(&self, priority: i32) -> Result<Stream> {
        let raw = self.create_raw_stream(priority)?;
        // SAFETY: the stream is new, and of this context.
        Ok(Stream(unsafe { Queue::new(self, raw, Source::Ours) }))
    }
}

dropped_after_callbacks!(impl for Stream, |stream| stream.0);

impl Stream {
    /// The priority that it has been given.
    #[doc(alias = "cuStreamGetPriority")]
    pub fn priority(&self) -> Result<i32> {
        let (_current, mut priority) = (self.context().enter()?, 0);
        // SAFETY: `self` keeps the stream alive.
        self.0.call(false, |raw| unsafe { call!(cuStreamGetPriority(raw, &mut priority)) })?;
        Ok(priority)
    }

    /// Its context.
    #[inline]
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    /// Blocks until the work queued so far has finished. The driver may spin meanwhile, which
    /// [`done`](Self::done) does not.
    #[doc(alias = "cuStreamSynchronize")]
    pub fn synchronize(&self) -> Result<()> {
        self.0.synchronize()
    }

    /// Whether the work queued so far has finished.
    #[doc(alias = "cuStreamQuery")]
    pub fn is_done(&self) -> Result<bool> {
        self.0.is_done()
    }

    /// An event that happens when the work queued so far has finished.
    #[doc(alias("cuEventCreate", "cuEventRecord"))]
    pub fn record(&self) -> Result<Event> {
        Ok(Event(Arc::new(Marker::record(&self.0, true)?)))
    }

    /// Makes all later work on this stream wait for an event, of any stream or context.
    #[doc(alias = "cuStreamWaitEvent")]
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        let _current = self.context().enter()?;
        // SAFETY: `self` keeps the stream alive.
        self.0.call(true, |raw| unsafe { event.0.hold_up(raw) })
    }
}
