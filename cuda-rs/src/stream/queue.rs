//! A driver's stream, with a count of what went into it and of what is known to have come out.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use cuda_sys::{CUevent_st, CUstream, CUstream_st};

use crate::driver::{Handle, lock};
use crate::{Code, Context, Result};

/// The place of some work in its queue, from 1 up. It is drawn after the work is submitted, so a
/// wait that begins when the ticket exists covers that work.
pub(crate) type Ticket = u64;

#[derive(Debug)]
pub struct Queue {
    /// Never 0, and never used again, as the driver's handle may be.
    pub(crate) id: u64,
    raw: Handle<CUstream_st>,
    pub(crate) context: Context,
    submitted: AtomicU64,
    finished: AtomicU64,
    pub(super) spare_events: Mutex<Vec<Handle<CUevent_st>>>,
}

impl Queue {
    pub(super) fn new(context: &Context) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        Ok(Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            raw: context.create_raw_stream()?,
            context: context.clone(),
            submitted: AtomicU64::new(0),
            finished: AtomicU64::new(0),
            spare_events: Mutex::default(),
        })
    }

    #[inline]
    pub(crate) fn raw(&self) -> CUstream {
        self.raw.0
    }

    #[inline]
    pub(crate) fn draw_ticket(&self) -> Ticket {
        self.submitted.fetch_add(1, AcqRel) + 1
    }

    pub(crate) fn last_ticket(&self) -> Ticket {
        self.submitted.load(Acquire)
    }

    /// Whether some wait or query has already seen this work end.
    pub(crate) fn has_finished(&self, ticket: Ticket) -> bool {
        self.finished.load(Acquire) >= ticket
    }

    /// Runs a driver's wait or query, whose success shows that the work up to `ticket` has ended.
    pub(super) fn observe(&self, ticket: Ticket, ask: impl FnOnce() -> Result<()>) -> Result<bool> {
        let _current = self.context.enter()?;
        match ask() {
            Ok(()) => self.finished.fetch_max(ticket, AcqRel),
            Err(error) if error.is(Code::NOT_READY) => return Ok(false),
            Err(error) => return Err(error),
        };
        Ok(true)
    }

    pub(crate) fn synchronize(&self) -> Result<()> {
        // SAFETY: `self` keeps the stream alive.
        self.wait(self.last_ticket(), || unsafe { call!(cuStreamSynchronize(self.raw())) })
    }

    pub(super) fn wait(&self, ticket: Ticket, wait: impl Fn() -> Result<()>) -> Result<()> {
        while !self.observe(ticket, &wait)? {}
        Ok(())
    }

    pub(crate) fn is_done(&self) -> Result<bool> {
        // SAFETY: `self` keeps the stream alive.
        self.observe(self.last_ticket(), || unsafe { call!(cuStreamQuery(self.raw())) })
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        let Ok(_current) = self.context.enter() else { return };
        // SAFETY: nothing else holds these, and the driver keeps each until its work has ended.
        unsafe {
            for event in lock(&self.spare_events).drain(..) {
                let _ = call!(cuEventDestroy(event.0));
            }
            let _ = call!(cuStreamDestroy(self.raw()));
        }
    }
}
