//! The host's waits for queued work, and its queries.

use std::sync::{Condvar, PoisonError};
use std::time::Duration;

use cuda_sys::*;

use super::Clock;
use crate::Result;
use crate::state::{Guard, Id, State};

/// How long a call may block on held work before every hold is released.
const HOLD_TIMEOUT: Duration = Duration::from_secs(20);

pub(super) static WORK_DONE: Condvar = Condvar::new();

/// Blocks until the work before `clock` has run. If a hold prevents that for [`HOLD_TIMEOUT`], it
/// reports a misuse and releases every hold.
pub fn wait(mut state: Guard, clock: &Clock) -> Guard {
    if !state.schedule.has_passed(clock) {
        state.schedule.mark_awaited(clock);
        let mut unfinished = clock.clone();
        let mut waiting = |state: &mut State| {
            state.schedule.skip_finished(&mut unfinished);
            !unfinished.is_empty()
        };
        while waiting(&mut state) {
            let woken = WORK_DONE.wait_timeout_while(state, HOLD_TIMEOUT, &mut waiting);
            state = woken.unwrap_or_else(PoisonError::into_inner).0;
            if state.schedule.is_held(clock) {
                let what = format!(
                    "a call has waited {HOLD_TIMEOUT:?} for held work, so all holds are released"
                );
                _ = state.misuse(CUDA_ERROR_LAUNCH_TIMEOUT, what);
                let handles: Vec<Id> = state.schedule.holds.keys().copied().collect();
                for handle in handles {
                    state.schedule.release(handle);
                }
            }
        }
    }
    state.note_synchronized(clock);
    state
}

/// Blocks as [`wait`] does, and then fails if `context` has faulted.
pub fn synchronize(state: Guard, context: Id, clock: &Clock) -> Result {
    wait(state, clock).check_for_fault(context)
}

/// Fails if `context` has faulted, and with `CUDA_ERROR_NOT_READY` unless the work before `clock`
/// has run. With a seed, one query in eight counts as a wait, so that a polling loop ends.
pub fn query(state: &mut State, context: Id, clock: &Clock) -> Result {
    state.check_for_fault(context)?;
    if state.schedule.has_passed(clock) {
        state.note_synchronized(clock);
        return Ok(());
    }
    if state.schedule.adversarial.as_mut().is_some_and(|random| random.u8(..8) == 0) {
        state.schedule.mark_awaited(clock);
    }
    Err(CUDA_ERROR_NOT_READY)
}
