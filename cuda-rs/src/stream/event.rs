use std::sync::Arc;
use std::time::Duration;

use cuda_sys::{CU_EVENT_DEFAULT, CU_EVENT_DISABLE_TIMING, CUevent_st, CUstream};

use super::{Queue, Source, Ticket, dropped_after_callbacks};
use crate::context::Context;
use crate::driver::{Handle, insist, lock};
use crate::error::{Error, Result};

/// A point in a stream's work, from [`Stream::record`](crate::Stream::record).
///
/// ```
/// # let stream = cuda_rs::Device::fastest()?.context()?.stream()?;
/// let start = stream.record()?;
/// let zeros = stream.zeros::<f32>(1 << 20)?;
/// println!("{:?}", stream.record()?.elapsed_since(&start)?);
/// # Ok::<(), cuda_rs::Error>(())
/// ```
#[derive(Debug)]
#[doc(alias = "CUevent")]
pub struct Event(pub(crate) Arc<Marker>);

dropped_after_callbacks!(impl for Event, |event| event.0);

impl Event {
    pub(super) fn context(&self) -> &Context {
        &self.0.queue.context
    }

    /// Blocks until the event has happened.
    #[doc(alias = "cuEventSynchronize")]
    pub fn synchronize(&self) -> Result<()> {
        self.0.synchronize()
    }

    /// Whether the event has happened.
    #[doc(alias = "cuEventQuery")]
    pub fn is_done(&self) -> Result<bool> {
        self.0.is_done()
    }

    /// Waits for both events, and gives the device's time between them, to about half a
    /// microsecond. It is zero if `start` came later.
    #[doc(alias = "cuEventElapsedTime")]
    pub fn elapsed_since(&self, start: &Self) -> Result<Duration> {
        if self.context() != start.context() {
            return Err(Error::invalid("events of two contexts have no common clock"));
        }
        start.synchronize()?;
        self.synchronize()?;
        let _current = self.context().enter()?;
        // SAFETY: both events are alive.
        let milliseconds = self
            .0
            .queue
            .call(false, |_| unsafe { get!(cuEventElapsedTime(_, start.0.raw.0, self.0.raw.0)) })?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}

/// A driver's event that has been recorded.
#[derive(Debug)]
pub(crate) struct Marker {
    pub raw: Handle<CUevent_st>,
    queue: Arc<Queue>,
    ticket: Ticket,
    /// Ours, which only order work, take no time stamp and are used again.
    timed: bool,
}

impl Marker {
    pub(crate) fn record(queue: &Arc<Queue>, timed: bool) -> Result<Self> {
        let _current = queue.context.enter()?;
        let spare = if timed { None } else { lock(&queue.spare_events).pop() };
        let flags = if timed { CU_EVENT_DEFAULT } else { CU_EVENT_DISABLE_TIMING };
        let raw = match spare {
            Some(raw) => raw,
            None => {
                // SAFETY: the call only writes its output.
                let create = || unsafe { get!(cuEventCreate(_, flags.0 as _)) };
                Handle(match &queue.source {
                    Source::Partition(partition) => partition.inside(create),
                    _ => create(),
                }?)
            }
        };
        let event = Self { raw, queue: queue.clone(), ticket: queue.end_stretch(), timed };
        // SAFETY: both are alive and of this context. Earlier waits for a spare event keep to the
        // state that it had then.
        queue.call(false, |raw| unsafe { call!(cuEventRecord(event.raw.0, raw)) })?;
        Ok(event)
    }

    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: `self` keeps the event alive.
        self.queue.wait(self.ticket, |_, blocking| unsafe {
            if blocking {
                call!(cuEventSynchronize(self.raw.0))
            } else {
                call!(cuEventQuery(self.raw.0))
            }
        })
    }

    pub fn is_done(&self) -> Result<bool> {
        // SAFETY: `self` keeps the event alive.
        self.queue.observe(self.ticket, |_| unsafe { call!(cuEventQuery(self.raw.0)) })
    }

    /// Makes the later work of `stream` wait for this event.
    ///
    /// # Safety
    ///
    /// `stream` is alive, and its context is current.
    pub(crate) unsafe fn hold_up(&self, stream: CUstream) -> Result<()> {
        // SAFETY: `self` keeps the event alive, and the caller the stream.
        unsafe { call!(cuStreamWaitEvent(stream, self.raw.0, 0)) }
    }
}

impl Drop for Marker {
    fn drop(&mut self) {
        if !self.timed {
            lock(&self.queue.spare_events).push(Handle(self.raw.0));
        } else if let Ok(_current) = insist(|| self.queue.context.enter()) {
            // SAFETY: nothing else holds the event, and the driver keeps it until it has happened.
            let _ = self.queue.call(false, |_| unsafe { call!(cuEventDestroy(self.raw.0)) });
        }
    }
}
