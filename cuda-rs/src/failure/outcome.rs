//! How a failure reaches the host: through a wait, or through a read of damaged data.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::global::{self, is_active, with_log, with_updated_log};
use super::log::Log;
use super::{Effect, Failure, Key, StreamId};
use crate::context::Context;
use crate::driver::is_forked;
use crate::error::{Error, Result};
use crate::stream::Stream;

/// Each look-up checks all pending operations, so this many pay for polling their streams.
const LOOK_UPS_PER_POLL: usize = 256;

/// Whether some work or data has a failure, as of the moment at which this value was made. Later
/// work changes nothing. The answer is complete once the work up to that moment has ended.
#[derive(Debug, Default)]
pub(crate) struct Outcome {
    /// It has no id if the outcome is known to be sound.
    key: Key,
    subject: Subject,
}

#[derive(Clone, Copy, Debug, Default)]
enum Subject {
    /// A stream's work before the entry `end`.
    Work { stream: StreamId, end: u64 },
    /// Data that this stream copies to the host.
    Copy(StreamId),
    /// Data that the host reaches with no stream.
    #[default]
    View,
}

impl Outcome {
    /// The outcome of a stream's work so far, without the failures that have been reported for it.
    #[inline]
    pub fn of_work(stream: &Stream) -> Self {
        let mut outcome = Self::default();
        if is_active() && !is_forked() {
            let id = outcome.key.assign();
            let stream = stream.id();
            let end = with_log(|log| {
                log.add_outcome(stream, id);
                log.next
            });
            outcome.subject = Subject::Work { stream, end };
        }
        outcome
    }

    /// The outcome of a buffer's contents, which `reader` copies to the host if it is given.
    #[inline]
    pub fn of_data(buffer: &Key, reader: Option<&Stream>) -> Self {
        let subject = reader.map_or(Subject::View, |stream| Subject::Copy(stream.id()));
        let outcome = Self { key: Key::default(), subject };
        global::inherit(buffer, &outcome.key);
        outcome
    }

    /// Gives its failure, if one is known. A later wait for its stream or context then leaves that
    /// failure out.
    #[inline]
    pub fn report(&self) -> Result<()> {
        self.key.look_up(|log, failure| match self.subject {
            Subject::Work { stream, end } => log.reports.remove_before(stream, end),
            Subject::Copy(stream) => log.reports.remove(stream, failure),
            Subject::View => log.reports.remove(failure.stream, failure),
        })
    }

    /// Gives its failure, if one is known, and leaves it for a later wait too.
    pub fn peek(&self) -> Result<()> {
        self.key.peek()
    }

    /// Makes it a part of a stream's work, which has just been made to wait for it.
    pub fn pass_to(&self, stream: &Stream) {
        if is_active() {
            stream.log_work([(&self.key, Effect::Read)].into_iter(), None);
        }
    }
}

impl Key {
    /// Gives the failure that it is known to have now.
    pub fn peek(&self) -> Result<()> {
        self.look_up(|_, _| {})
    }

    #[inline]
    fn look_up(&self, found: impl FnOnce(&mut Log, &Failure)) -> Result<()> {
        static LOOK_UPS: AtomicUsize = AtomicUsize::new(0);
        let Some(id) = self.id() else { return Ok(()) };
        require!(!is_forked(), Error::Forked);
        if LOOK_UPS.fetch_add(1, Relaxed) % LOOK_UPS_PER_POLL == LOOK_UPS_PER_POLL - 1 {
            global::poll_all();
        }
        as_result(with_updated_log(|log| {
            let failure = log.failed.get(&id)?.clone();
            found(log, &failure);
            Some(failure)
        }))
    }
}

fn as_result(failure: Option<Failure>) -> Result<()> {
    match failure {
        Some(failure) => Err((failure.cause)()),
        None => Ok(()),
    }
}

impl Context {
    /// Runs `wait`, which waits for all the context's work. It then gives the first failure of that
    /// work that nothing has reported.
    pub(crate) fn wait_and_report(&self, wait: impl FnOnce() -> Result<()>) -> Result<()> {
        if !is_active() || is_forked() {
            return wait();
        }
        let context = self.resources().failures.id;
        let (end, timelines) = with_log(|log| (log.next, log.pending_timelines()));
        let own = timelines.iter().filter(|(owner, _)| *owner == context);
        let points = Vec::from_iter(own.map(|(_, timeline)| timeline.at(timeline.advance())));
        wait()?;
        for point in points {
            point.timeline.mark_finished(point.epoch);
        }
        as_result(with_updated_log(|log| log.reports.take_for_context(context, end)))
    }
}
