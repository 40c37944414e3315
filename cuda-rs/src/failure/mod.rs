//! Failures, and how they follow the data.
//!
//! A *failure* is an error of queued work that the context survives: a checked kernel's violation,
//! a callback's panic, or an aborted operation of another library. It belongs to the operation that
//! failed, to the buffers which that wrote, and to all that is copied or computed from those.
//!
//! # Known failures
//!
//! One table for the whole process gives the failure of each damaged buffer, by the buffer's
//! [`Key`]. Every submission updates the table by the rule in `flow`. So the table is always right
//! about the failures that the host knows of, also for work that has not run yet.
//!
//! # Failures that are found later
//!
//! The host learns of a failure long after it has queued the work that depends on it. So while any
//! operation that can fail is *pending*, each submission is also added to a log. When a failure is
//! found, the same rule carries it through the rest of the log and into the table. The log is read
//! for nothing else, and is dropped as the pending operations end. Every wait and every read by the
//! host looks for new failures first.
//!
//! The log's order agrees with the device's wherever two uses of a buffer conflict, because a
//! submission is logged before its borrow ends, or under its submission lock.
//!
//! # What a wait reports
//!
//! Each stream also lists the failures that its work has had, its own or those of its inputs. A
//! wait takes an [`Outcome`] of that list before it blocks, reports it afterwards, and then removes
//! what it has covered. Each context lists the failures that nothing has reported yet. None of this
//! changes the table.
//!
//! # Data that leaves in a stream's order
//!
//! A collective sends its input with no read by the host. So a [`FailureSource`] can have a
//! listener, which the log calls when a failure reaches the input of a pending operation.
//!
//! # The cost
//!
//! With no pending operation and no failure, a submission loads one flag. Otherwise it takes one
//! lock, unless none of its buffers has ever depended on an operation that can fail. A launch takes
//! it before the driver's call, as a locked instruction right after that call costs over 100 ns.
//!
//! # The files
//!
//! `flow`, `log`, `pending` and `reports` are the rules, and make no driver call. `global` has the
//! process's log, and polls streams to keep it short. `outcome` has the waits, and `damage` the
//! calls that check and clear a buffer. `source` is the interface for other crates, and `inputs`
//! has their listeners called in time.

mod damage;
mod flow;
mod global;
mod inputs;
mod key;
mod log;
mod outcome;
mod pending;
mod reports;
mod source;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

pub use flow::Effect;
pub(crate) use flow::Flow;
pub(crate) use global::{ContextFailures, forget_stream, inherit, is_active, update_log};
pub(crate) use inputs::{InputCheck, capture_input_check};
pub(crate) use key::Key;
pub(crate) use outcome::Outcome;
pub(crate) use reports::StreamId;
pub use source::FailureSource;
pub(crate) use source::SourceOperation;

use crate::error::Error;
use crate::stream::{Epoch, Stream};

/// Makes the error of a failure, which is given out any number of times.
pub(crate) type Cause = Box<dyn Fn() -> Error + Send + Sync>;

/// Tells whether operations have failed. It is dropped only after they have ended, so it can own
/// the memory that they report to.
pub(crate) trait Check: Send + Sync {
    /// The failures of one of its operations that have not been taken yet, each with the index of
    /// its step. Only a replay has more than one step.
    ///
    /// This is called under the log's lock, at any time. It must know of every failure once the
    /// operation has ended.
    fn take_failures(&self, operation: usize) -> Vec<(usize, Cause)>;

    /// The epoch of one of its operations. It is `None` until that operation has been queued, which
    /// can be after it has been logged.
    fn queued_epoch(&self, operation: usize) -> Option<Epoch>;

    /// Whether it can damage a buffer by a failure that is not one of `source`'s own.
    fn can_damage_input_of(&self, _source: &FailureSource) -> bool {
        true
    }

    /// Whether the log is to call `notify_damaged_input`.
    fn has_listener(&self) -> bool {
        false
    }

    /// Called under the log's lock when a failure reaches an input of one of its steps.
    fn notify_damaged_input(&self, _step: usize) {}
}

/// Where the epoch of an operation that has been logged is stored once it has been queued.
#[derive(Default)]
pub(crate) struct QueuedEpoch(AtomicU64);

impl QueuedEpoch {
    /// Notes that the operation has just been queued on `stream`.
    #[inline(always)]
    pub fn set(&self, stream: &Stream) {
        self.0.store(stream.timeline().current_epoch(), Release);
    }

    #[inline]
    pub fn get(&self) -> Option<Epoch> {
        Some(self.0.load(Acquire)).filter(|&epoch| epoch != 0)
    }
}

/// Failures are ordered as their operations were queued, so the least of several is the first
/// cause.
#[derive(Clone)]
struct Failure {
    /// The number of its entry in the log, and its step in that.
    position: (u64, usize),
    stream: StreamId,
    cause: Arc<Cause>,
}

impl PartialEq for Failure {
    fn eq(&self, other: &Self) -> bool {
        self.position == other.position
    }
}

impl Eq for Failure {}

impl PartialOrd for Failure {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Failure {
    fn cmp(&self, other: &Self) -> Ordering {
        self.position.cmp(&other.position)
    }
}
