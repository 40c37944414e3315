//! A driver's stream, with a record of how much of its work is known to have ended.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::{Arc, Mutex};

use cuda_sys::{CUevent_st, CUstream, CUstream_st};

use crate::context::Context;
use crate::driver::{Handle, insist, lock};
use crate::error::{Code, Result};
use crate::stream::Partition;

/// The stretch of a queue that some work lies in, from 1 up.
///
/// Work reads the number after it is submitted, and a wait, query or event ends the stretch before
/// it calls the driver. The driver takes a stream's calls one at a time, so such a call covers all
/// work with that ticket or a lower one. Counting each piece of work instead would put a locked
/// instruction after every launch.
pub(crate) type Ticket = u64;

#[derive(Debug)]
pub(crate) enum Source {
    Ours,
    /// Another library's, which may be gone once our handles of it are. Only events stand for its
    /// work.
    Borrowed,
    Partition(Partition),
}

pub struct Queue {
    /// Never 0, and never used again, as the driver's handle may be.
    pub(crate) id: u64,
    raw: Handle<CUstream_st>,
    pub(crate) context: Context,
    pub(crate) source: Source,
    /// Driver 580 can lose a wait that is queued while another thread launches a graph on the
    /// stream.
    turns: Mutex<()>,
    stretch: AtomicU64,
    /// The ticket of the latest work. Threads may race on it, as it only guides a guess.
    latest: AtomicU64,
    pub(super) finished: Arc<AtomicU64>,
    pub(super) spare_events: Mutex<Vec<Handle<CUevent_st>>>,
}

impl Queue {
    /// # Safety
    ///
    /// `raw` is a stream of `context`, and of that source.
    pub(crate) unsafe fn new(
        context: &Context,
        raw: Handle<CUstream_st>,
        source: Source,
    ) -> Arc<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        Arc::new(Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            raw,
            source,
            turns: Mutex::default(),
            context: context.clone(),
            stretch: AtomicU64::new(1),
            latest: AtomicU64::new(0),
            finished: Arc::default(),
            spare_events: Mutex::default(),
        })
    }

    #[inline]
    pub(crate) fn raw(&self) -> CUstream {
        self.raw.0
    }

    /// Whether it takes calls with no turn, and remembers its work by tickets.
    #[inline]
    pub(crate) fn is_ordinary(&self) -> bool {
        matches!(self.source, Source::Ours)
    }

    #[inline]
    pub(crate) fn is_borrowed(&self) -> bool {
        matches!(self.source, Source::Borrowed)
    }

    #[inline]
    pub(crate) fn is_of_partition(&self) -> bool {
        matches!(self.source, Source::Partition(_))
    }

    /// Makes driver calls on the stream. A graph's launch, and any call that may make the stream
    /// wait, must be `alone`.
    #[inline]
    pub(crate) fn call<T>(&self, alone: bool, calls: impl FnOnce(CUstream) -> T) -> T {
        let _turn = match &self.source {
            Source::Partition(partition) => (Some(partition.take_turn()), None),
            _ => (None, alone.then(|| lock(&self.turns))),
        };
        calls(self.raw())
    }

    /// Makes a call that takes its context from the stream, as those of the pools do from any but a
    /// default one.
    #[inline]
    pub(crate) fn call_anywhere<T>(&self, call: impl FnOnce(CUstream) -> Result<T>) -> Result<T> {
        if self.is_ordinary() {
            return call(self.raw());
        }
        let _current = insist(|| self.context.enter())?;
        self.call(false, call)
    }

    #[inline]
    pub(crate) fn draw_ticket(&self) -> Ticket {
        let ticket = self.stretch.load(Acquire);
        self.latest.store(ticket, Relaxed);
        ticket
    }

    /// Gives the ticket that covers all work so far. Later work gets a higher one.
    pub(crate) fn end_stretch(&self) -> Ticket {
        self.stretch.fetch_add(1, AcqRel)
    }

    pub(crate) fn has_work_after(&self, ticket: Ticket) -> bool {
        self.latest.load(Relaxed) > ticket
    }

    /// Whether some wait or query has already seen this work end.
    pub(crate) fn has_finished(&self, ticket: Ticket) -> bool {
        self.finished.load(Acquire) >= ticket
    }

    /// Runs a driver's wait or query, whose success shows that the work up to `ticket` has ended.
    pub(super) fn observe(
        &self,
        ticket: Ticket,
        ask: impl FnOnce(CUstream) -> Result<()>,
    ) -> Result<bool> {
        let _current = self.context.enter()?;
        match self.call(false, ask) {
            Ok(()) => self.finished.fetch_max(ticket, AcqRel),
            Err(error) if error.is(Code::NOT_READY) => return Ok(false),
            Err(error) => return Err(error),
        };
        Ok(true)
    }

    pub(crate) fn synchronize(&self) -> Result<()> {
        // SAFETY: `self` keeps the stream alive.
        self.wait(self.end_stretch(), |raw, blocking| unsafe {
            if blocking { call!(cuStreamSynchronize(raw)) } else { call!(cuStreamQuery(raw)) }
        })
    }

    /// `wait` is told whether it may block, which on a partition would keep other threads from
    /// their turn.
    pub(super) fn wait(
        &self,
        ticket: Ticket,
        wait: impl Fn(CUstream, bool) -> Result<()>,
    ) -> Result<()> {
        let blocking = !self.is_of_partition();
        while !self.observe(ticket, |raw| wait(raw, blocking))? {
            std::thread::yield_now();
        }
        Ok(())
    }

    pub(crate) fn is_done(&self) -> Result<bool> {
        // SAFETY: `self` keeps the stream alive.
        self.observe(self.end_stretch(), |raw| unsafe { call!(cuStreamQuery(raw)) })
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        let Ok(_current) = insist(|| self.context.enter()) else { return };
        // SAFETY: nothing else holds these, and the driver keeps each until its work has ended.
        self.call(false, |raw| unsafe {
            for event in lock(&self.spare_events).drain(..) {
                let _ = call!(cuEventDestroy(event.0));
            }
            if !self.is_borrowed() {
                let _ = call!(cuStreamDestroy(raw));
            }
        });
    }
}

impl std::fmt::Debug for Queue {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Queue")
            .field("id", &self.id)
            .field("context", &self.context)
            .finish_non_exhaustive()
    }
}
