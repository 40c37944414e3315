//! The events that users record, which carry a time stamp.

use std::sync::Arc;
use std::time::Duration;

use cuda_sys::{CU_EVENT_DEFAULT, CUevent};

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
    kind: EventKind,
    context: Context,
}

enum EventKind {
    Queued(QueuedEvent),
    /// It belongs to a recording, and never happens by itself.
    Recorded(RecordedEvent),
}

struct QueuedEvent {
    raw: Arc<RawEvent>,
    point: SyncPoint,
    /// The outcome of the work before it.
    outcome: Arc<Outcome>,
}

impl Stream {
    /// An event that happens when the work queued so far has finished.
    #[doc(alias("cuEventCreate", "cuEventRecord"))]
    pub fn record(&self) -> Result<Event> {
        let context = self.context().clone();
        if let StreamKind::Recording(branch) = self.kind() {
            return Ok(Event { kind: EventKind::Recorded(branch.event()?), context });
        }
        let stream = self.running("an event")?;
        let _current = self.context().enter()?;
        let raw = Arc::new(stream.create_event(CU_EVENT_DEFAULT)?);
        let outcome = Arc::new(Outcome::of_work(self));
        let point = self.timeline().at(self.timeline().advance());
        stream.record_event(&raw)?;
        Ok(Event { kind: EventKind::Queued(QueuedEvent { raw, point, outcome }), context })
    }

    /// Makes all later work on this stream wait for an event, of any stream or context. The host
    /// does not block. This stream's next wait reports any failure that the event has.
    ///
    /// # Errors
    ///
    /// [`Error::NotRecordable`] if one of the two belongs to a recording and the other does not.
    #[doc(alias = "cuStreamWaitEvent")]
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        if let (StreamKind::Recording(branch), EventKind::Recorded(event)) =
            (self.kind(), &event.kind)
        {
            return branch.wait_for(event);
        }
        let event = event.queued()?;
        let stream = self.running("a wait for an outside event")?;
        let _current = self.context().enter()?;
        stream.wait_on(&event.raw)?;
        self.timeline().work_queued();
        event.outcome.pass_to(self);
        Ok(())
    }
}

impl QueuedEvent {
    fn wait(&self) -> Result<()> {
        self.raw.synchronize()?;
        self.point.timeline.mark_finished(self.point.epoch);
        Ok(())
    }

    fn has_happened(&self) -> Result<bool> {
        self.point.timeline.mark_finished_if(self.raw.is_done(), self.point.epoch)
    }
}

impl Event {
    fn queued(&self) -> Result<&QueuedEvent> {
        let what = "a wait for a recording's event, by the host or by an outside stream,";
        let remedy = "`Stream::fork` gives the recording more streams";
        match &self.kind {
            EventKind::Queued(event) => Ok(event),
            EventKind::Recorded(_) => Err(Error::NotRecordable { what, remedy }),
        }
    }

    /// The driver's event. An event of a recording has none, and gives null.
    pub(crate) fn handle(&self) -> CUevent {
        self.queued().map_or(std::ptr::null_mut(), |event| event.raw.handle())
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
        let event = self.queued()?;
        event.wait()?;
        event.outcome.report()
    }

    /// Whether the event has happened.
    ///
    /// # Errors
    ///
    /// The fault or the failure that [`synchronize`](Self::synchronize) would give. A query leaves
    /// a failure for the stream's next wait too.
    #[doc(alias = "cuEventQuery")]
    pub fn is_done(&self) -> Result<bool> {
        let event = self.queued()?;
        if !event.has_happened()? {
            return Ok(false);
        }
        event.outcome.peek()?;
        Ok(true)
    }

    /// A future for this event. It does not wait for work that was queued after the event.
    pub fn done(&self) -> Done {
        let event = match self.queued() {
            Ok(event) => event,
            Err(error) => return Done::new(Err(error), None),
        };
        // On a timeline of its own, which lets go of the event as soon as that has happened.
        let timeline = Timeline::new(None);
        timeline.insert(Checkpoint { epoch: 1, event: event.raw.clone() });
        // This entry comes first, so that host views need not wait once the future is ready.
        let point = event.point.clone();
        timeline.at(1).watch(&WAKERS, move |outcome| {
            if outcome.is_ok() {
                point.timeline.mark_finished(point.epoch);
            }
        });
        let end = event.has_happened().and(Ok(timeline.at(1)));
        let done = Done::new(end, Some(event.outcome.clone()));
        timeline.close();
        done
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
        require!(self.context == start.context, "events of two contexts have no common clock");
        let start = start.queued()?;
        let end = self.queued()?;
        start.wait()?;
        self.synchronize()?;
        let _current = self.context.enter()?;
        // SAFETY: both events are alive.
        let ask = || unsafe { get!(cuEventElapsedTime(_, start.raw.handle(), end.raw.handle())) };
        let milliseconds = end.raw.locked(ask)?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}

impl_debug!(Event, |event| context: event.context);
