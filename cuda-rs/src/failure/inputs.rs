//! Looks for failures in a stream's order, so that a source learns of a damaged input in time.
//!
//! The log calls a source's listener when a failure reaches one of its operations. Nothing else
//! makes the host find that failure before the operation starts, so a host function in front of the
//! operation looks for it. That costs a round trip from the device to the host, and is left out
//! unless a pending operation could damage the input.
//!
//! The host function can run as soon as it has been queued, so the operation is logged first.

use std::ffi::c_void;

use cuda_sys::CUstream;

use super::FailureSource;
use super::global::{with_log, with_log_after};
use crate::error::Result;
use crate::stream::{Stream, run_as_callback};

/// The host function in front of a loan or a replay that has been logged and not yet queued.
pub(crate) struct InputCheck {
    /// The work's entry comes before the entry with this number.
    end: u64,
}

impl InputCheck {
    /// `None` if work with these sources needs no check.
    pub fn of<'a>(sources: impl Iterator<Item = &'a FailureSource>) -> Option<Self> {
        let mut listening = sources.filter(|source| source.has_listener()).peekable();
        // Work with no listener does not take the log's lock.
        listening.peek()?;
        with_log(|log| {
            let is_needed = listening.any(|source| log.can_damage_input_of(source));
            is_needed.then_some(Self { end: log.next })
        })
    }

    /// Queues it on the work's stream, which already waits for all that writes the inputs.
    pub fn queue(self, stream: &Stream) -> Result<()> {
        let timeline = stream.timeline().clone();
        let before = timeline.advance();
        stream.queue_host_function(move || {
            // This lets the log forget the earlier operations, so later checks do not repeat them.
            timeline.mark_finished(before);
            with_log_after(|log| log.update_at_start(&timeline, self.end), |_| {});
        })
    }
}

/// Adds a host node that looks for failures in the replay that runs it. An [`InputCheck`] must be
/// queued in front of each replay.
///
/// # Safety
///
/// The stream is alive and being captured, and its context is current.
pub(crate) unsafe fn capture_input_check(stream: CUstream) -> Result<()> {
    extern "C" fn check(_: *mut c_void) {
        run_as_callback(|| with_log_after(|log| log.update_started(), |_| {}));
    }

    // SAFETY: the caller vouches for the stream, and the function takes no data.
    unsafe { call!(cuLaunchHostFunc(stream, Some(check), std::ptr::null_mut())) }
}
