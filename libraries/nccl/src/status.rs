//! What the host and the kernels of `agreement.ptx` tell each other about a communicator.
//!
//! A communicator's operations run in order, and none succeeds after one has failed. So the count
//! of sound operations, and the first failure, give the outcome of each.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use cuda_rs::{Context, FailureSource, HostBuffer};

use crate::{Error, Result};

/// The status's pinned memory. The kernels know this layout and the constants below.
#[repr(C)]
struct Words {
    /// Each operation sets it to `RUNNING` at its start, and to 0 at its end. The watchdog turns
    /// `RUNNING` into `SEEN`.
    progress: AtomicU64,
    /// How many operations have ended well. Until one fails, that is the number of the running
    /// operation. Only kernels write it.
    sound: AtomicU64,
    /// Why the first failed operation failed, or 0. Only kernels write it.
    error: AtomicU64,
    /// Whether the host has given up. NCCL is told to abort only once this or `error` is set.
    stop: AtomicU64,
    /// The number of the first operation with a damaged input, or `u64::MAX`. Only the host writes
    /// it.
    first_damaged: AtomicU64,
    /// The address of the device's count of failures, to which the first failed operation adds.
    failures_address: AtomicU64,
}

const RUNNING: u64 = 1;
const SEEN: u64 = 2;

/// The error codes that the host cannot know by itself.
const PEER_FAILED: u64 = 1;
const DAMAGED_INPUT: u64 = 2;

pub(crate) struct Status {
    outcomes: Arc<Outcomes>,
    memory: HostBuffer<u64>,
}

/// The part that a [`FailureSource`] keeps. It outlives the pinned memory, which would keep the
/// context alive.
pub(crate) struct Outcomes {
    place: Mutex<Place>,
    /// Why the communicator has failed.
    cause: OnceLock<Error>,
}

enum Place {
    /// The words are at this address.
    Pinned(u64),
    /// The status has been dropped, with these values.
    Final { sound: u64, error: u64 },
}

impl Status {
    /// Whoever launches kernels with it keeps the word at `failures_address` until they have ended.
    pub fn new(context: &Context, failures_address: u64) -> Result<Self> {
        let memory = context.pinned(size_of::<Words>() / size_of::<u64>())?;
        let place = Mutex::new(Place::Pinned(memory.address()));
        let outcomes = Arc::new(Outcomes { place, cause: OnceLock::new() });
        let status = Self { outcomes, memory };
        status.words().first_damaged.store(u64::MAX, SeqCst);
        status.words().failures_address.store(failures_address, SeqCst);
        Ok(status)
    }

    /// The address for the kernels, all of which must have ended before the status is dropped.
    pub fn address(&self) -> u64 {
        self.memory.address()
    }

    fn words(&self) -> &Words {
        // SAFETY: the memory has the size and alignment of `Words`, and the host has no other view.
        unsafe { &*(self.address() as *const Words) }
    }

    /// Whether the operation that was running at the last call still is.
    pub fn is_in_same_operation(&self) -> bool {
        self.words().progress.compare_exchange(RUNNING, SEEN, SeqCst, SeqCst) == Err(SEEN)
    }

    /// Fails with the communicator's first failure.
    pub fn check(&self) -> Result<()> {
        match self.outcomes.cause(self.words().error.load(SeqCst)) {
            Some(cause) => Err(copy_of(cause)),
            None => Ok(()),
        }
    }

    /// Makes every operation that has not ended yet fail.
    pub fn stop(&self, error: &Error) {
        if self.check().is_ok() {
            self.outcomes.cause.get_or_init(|| copy_of(error));
        }
        self.words().stop.store(1, SeqCst);
    }

    pub fn outcomes(&self) -> Arc<Outcomes> {
        self.outcomes.clone()
    }

    /// A source whose operations are those that the kernels count.
    pub fn failure_source(&self) -> FailureSource {
        let asked = self.outcomes();
        let told = self.outcomes();
        FailureSource::with_listener(
            move |operation| Some(Arc::new(asked.failure_of(operation)?)),
            move |operation| told.mark_damaged_input(operation),
        )
    }
}

impl Drop for Status {
    fn drop(&mut self) {
        let sound = self.words().sound.load(SeqCst);
        let error = self.words().error.load(SeqCst);
        let mut place = self.outcomes.place.lock().unwrap_or_else(PoisonError::into_inner);
        *place = Place::Final { sound, error };
    }
}

impl Outcomes {
    pub fn has_failed(&self) -> bool {
        self.failure_of(u64::MAX).is_some()
    }

    /// Makes an operation that has not started yet fail, on the ranks that it sends to as well.
    pub fn mark_damaged_input(&self, operation: u64) {
        let place = self.place.lock().unwrap_or_else(PoisonError::into_inner);
        if let Place::Pinned(address) = *place {
            // SAFETY: the status takes the lock to change the place before it frees the words.
            let words = unsafe { &*(address as *const Words) };
            words.first_damaged.fetch_min(operation, SeqCst);
        }
    }

    /// The first cause that was noticed, given the kernels' error code.
    fn cause(&self, error: u64) -> Option<&Error> {
        match error {
            PEER_FAILED => Some(self.cause.get_or_init(|| Error::PeerFailed)),
            DAMAGED_INPUT => Some(self.cause.get_or_init(|| Error::DamagedInput)),
            _ => self.cause.get(),
        }
    }

    fn failure_of(&self, operation: u64) -> Option<Error> {
        let place = self.place.lock().unwrap_or_else(PoisonError::into_inner);
        let (cause, sound) = match *place {
            Place::Final { sound, error } => (self.cause(error)?, sound),
            Place::Pinned(address) => {
                // SAFETY: the status takes the lock to change the place before it frees the words.
                let words = unsafe { &*(address as *const Words) };
                // The count is read last, so that it has every operation before the failure.
                let cause = self.cause(words.error.load(SeqCst))?;
                (cause, words.sound.load(SeqCst))
            }
        };
        if operation >= sound { Some(copy_of(cause)) } else { None }
    }
}

/// Every call after a failure gives the same error, but not every [`Error`] can be cloned. One that
/// cannot keeps its message.
fn copy_of(error: &Error) -> Error {
    match error {
        Error::Timeout { timeout } => Error::Timeout { timeout: *timeout },
        Error::Library { call, message } => Error::Library { call, message: message.clone() },
        Error::PeerFailed => Error::PeerFailed,
        Error::DamagedInput => Error::DamagedInput,
        other => Error::Library { call: "queuing an operation", message: other.to_string() },
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn operations_before_a_failure_stay_sound_also_after_the_drop() -> Result<()> {
        let status = Status::new(&cuda_rs::Device::get(0)?.context()?, 0)?;
        let outcomes = status.outcomes.clone();
        status.words().sound.store(2, SeqCst);
        assert!(outcomes.failure_of(2).is_none());

        status.words().error.store(PEER_FAILED, SeqCst);
        status.stop(&Error::Timeout { timeout: Duration::ZERO });
        let check = || {
            assert!(outcomes.failure_of(1).is_none());
            assert!(matches!(outcomes.failure_of(2), Some(Error::PeerFailed)));
            assert!(matches!(outcomes.failure_of(9), Some(Error::PeerFailed)));
        };
        check();
        drop(status);
        check();
        Ok(())
    }
}
