//! The events that users record, which carry a time stamp.

use std::sync::Arc;
use std::time::Duration;

use cuda_sys::CU_EVENT_DEFAULT;

use super::raw::Waitable;
use super::{Checkpoint, Done, RawEvent, Stream, StreamKind, SyncPoint, Timeline};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::failure::Outcome;
use crate::graph::RecordedEvent;
use crate::release::WAKERS;

/// A point in a stream's work, from [`Stream::record`].
///
/// ```
/// # let stream = cuda_rs::Device::fastest()?.context()?.stream()?;
/// let start = stream.record()?;
/// let zeros = stream.zeros::<f32>(1 << 20)?;
/// println!("{:?}", stream.record()?.elapsed_since(&start)?);
/// # Ok::<(), cuda_rs::Error>(())
/// ```
#[doc(alias = "CUevent")]
pub struct Event {
    pub(crate) raw: Arc<RawEvent>,
    point: SyncPoint,
    /// That of the work before it.
    outcome: Arc<Outcome>,
    context: Context,
    /// `Some` for an event of a recording, which never happens by itself.
    recorded: Option<RecordedEvent>,
}

impl Stream {
    /// An event that happens when the work queued so far has finished.
    #[doc(alias("cuEventCreate", "cuEventRecord"))]
    pub fn record(&self) -> Result<Event> {
        let _current = self.context().enter()?;
        let raw = Arc::new(self.raw().create_event(CU_EVENT_DEFAULT)?);
        let outcome = Arc::new(Outcome::of_work(self));
        let point = self.timeline().at(self.timeline().advance());
        let mut recorded = None;
        match self.kind() {
            StreamKind::Recording(branch) => recorded = Some(branch.event()?),
            _ => self.running("an event")?.record_event(&raw)?,
        }
        Ok(Event { raw, point, outcome, context: self.context().clone(), recorded })
    }

    /// Makes all later work on this stream wait for an event, of any stream or context. The host
    /// does not block. This stream's next wait reports any failure that the event has.
    ///
    /// # Errors
    ///
    /// [`Error::NotRecordable`] if one of the two belongs to a recording and the other does not.
    #[doc(alias = "cuStreamWaitEvent")]
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        if let StreamKind::Recording(branch) = self.kind() {
            return branch.wait_for(event.recorded.as_ref());
        }
        event.refuse_recorded()?;
        let stream = self.running("a wait for an event")?;
        let _current = self.context().enter()?;
        stream.wait_on(&event.raw)?;
        self.timeline().work_queued();
        event.outcome.pass_to(self);
        Ok(())
    }
}

impl Event {
    fn refuse_recorded(&self) -> Result<()> {
        let what = "a wait for a recording's event, by the host or by an outside stream,";
        let remedy = "`Stream::fork` gives the recording more streams";
        if self.recorded.is_some() { Err(Error::NotRecordable { what, remedy }) } else { Ok(()) }
    }

    /// Blocks until the event has happened.
    ///
    /// # Errors
    ///
    /// The [fault](crate::Code::is_fault) of any kernel that has run in the context.
    ///
    /// The first [failure](crate#failures) of the work before the event, unless that had been
    /// reported for its stream when the event was recorded. The event gives it at each call, and
    /// later waits for the stream then leave it out.
    #[doc(alias = "cuEventSynchronize")]
    pub fn synchronize(&self) -> Result<()> {
        self.wait()?;
        self.outcome.report()
    }

    fn wait(&self) -> Result<()> {
        self.refuse_recorded()?;
        self.raw.synchronize()?;
        self.point.timeline.mark_finished(self.point.epoch);
        Ok(())
    }

    /// Whether the event has happened.
    ///
    /// # Errors
    ///
    /// The fault or the failure that [`synchronize`](Self::synchronize) would give. A query leaves
    /// a failure for the stream's next wait too.
    #[doc(alias = "cuEventQuery")]
    pub fn is_done(&self) -> Result<bool> {
        if !self.has_happened()? {
            return Ok(false);
        }
        self.outcome.peek()?;
        Ok(true)
    }

    fn has_happened(&self) -> Result<bool> {
        self.refuse_recorded()?;
        self.point.timeline.mark_finished_if(self.raw.is_done(), self.point.epoch)
    }

    /// A future for this event. It does not wait for work that was queued after the event.
    pub fn done(&self) -> Done {
        if let Err(error) = self.refuse_recorded() {
            return Done::new(Err(error));
        }
        // On a timeline of its own, which lets go of the event as soon as that has happened.
        let timeline = Timeline::new(None);
        timeline.insert(Checkpoint { epoch: 1, event: self.raw.clone() });
        // This entry comes first, so that host views need not wait once the future is ready.
        let point = self.point.clone();
        timeline.at(1).watch(&WAKERS, move |outcome| {
            if outcome.is_ok() {
                point.timeline.mark_finished(point.epoch);
            }
        });
        let done = Done::new(self.has_happened().map(|_| timeline.at(1)));
        timeline.close();
        done.reporting(Some(self.outcome.clone()))
    }

    /// Blocks until both events have happened, and returns the device's time between them, to about
    /// half a microsecond. It is zero if `start` came later.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] if the events belong to different contexts, and the errors of
    /// [`synchronize`](Self::synchronize) for this event.
    #[doc(alias = "cuEventElapsedTime")]
    pub fn elapsed_since(&self, start: &Self) -> Result<Duration> {
        if self.context != start.context {
            return Err(Error::invalid("events of two contexts have no common clock"));
        }
        start.wait()?;
        self.synchronize()?;
        let _current = self.context.enter()?;
        // SAFETY: both events are alive.
        let ask = || unsafe { get!(cuEventElapsedTime(_, start.raw.handle(), self.raw.handle())) };
        let milliseconds = self.raw.locked(ask)?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}

impl_debug!(Event, |event| context: event.context);
