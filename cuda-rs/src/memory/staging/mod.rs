//! Large copies of ordinary memory. The driver moves those on one thread, at a fraction of the
//! link's rate. Here several threads move them through a ring of pinned memory, while the device
//! empties or fills that.

mod crew;
mod job;
mod ring;

use std::sync::{Arc, Mutex, TryLockError};

use cuda_sys::CUstream;
use once_cell::sync::Lazy;
use ring::Ring;

use crate::context::Context;
use crate::driver::lock;
use crate::error::Result;
use crate::stream::Queue;

/// Below this, waking the threads costs what they save.
pub(super) const SMALLEST: usize = 2 << 20;

/// Over this many bytes, a ring saves more than the time that pinning it takes.
const PAYS_AT: usize = 512 << 20;

/// Where memory is far from a core, each thread moves only 3 GB/s.
const MOST_THREADS: usize = 16;

static CORES: Lazy<usize> =
    Lazy::new(|| std::thread::available_parallelism().map_or(1, usize::from));

#[derive(Debug, Default)]
pub(crate) struct Staging {
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    /// What the user has asked for.
    threads: Option<usize>,
    ring: Option<Ring>,
    /// The bytes that a ring would have carried, since there was none.
    wanted_for: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Transfer {
    pub host: u64,
    pub device: u64,
    pub bytes: usize,
    pub upward: bool,
}

impl Context {
    /// Sets how many threads, the caller's among them, share a large copy from or to ordinary
    /// memory. With 0 or 1 there are no other threads and no pinned memory, and the driver copies
    /// by itself. Each thread takes 4 MiB of pinned memory, and the most is 16.
    ///
    /// By default there is one for each core, and they start only once 512 MiB have been copied,
    /// which pays for that. After this call, they start with the next large copy. If some have
    /// started, it waits for the context's work.
    ///
    /// ```
    /// # let gpu = cuda_rs::Device::fastest()?.context()?;
    /// gpu.set_copy_threads(4)?;
    /// # Ok::<(), cuda_rs::Error>(())
    /// ```
    pub fn set_copy_threads(&self, threads: usize) -> Result<()> {
        let _current = self.enter()?;
        *lock(&self.staging().state) = State {
            threads: Some(threads.clamp(1, MOST_THREADS)),
            ring: None,
            wanted_for: usize::MAX,
        };
        Ok(())
    }
}

impl Staging {
    /// Does all of a copy, or gives `None` if it is for the driver to do.
    ///
    /// # Safety
    ///
    /// Both ends have the bytes, and are borrowed as a copy needs them. The queue is of this
    /// context, which is current, and comes after all that conflicts.
    pub(super) unsafe fn copy(&self, queue: &Arc<Queue>, transfer: Transfer) -> Option<Result<()>> {
        let mut state = match self.state.try_lock() {
            Ok(state) => state,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => return None,
        };
        if state.ring.is_none() {
            state.wanted_for = state.wanted_for.saturating_add(transfer.bytes);
            // Before all else, as even counting the cores would show in a first copy.
            if state.wanted_for < PAYS_AT {
                return None;
            }
        }
        let threads = state.threads.unwrap_or_else(|| CORES.min(MOST_THREADS));
        // SAFETY: the address is borrowed, and so not freed.
        let known = || unsafe { queue.context.pointer_info_at(transfer.host) };
        // Memory that the driver knows is pinned or managed, and needs no help.
        if !transfer.gains_from(threads) || !matches!(known(), Ok(None)) {
            return None;
        }
        if state.ring.is_none() {
            (state.ring, state.wanted_for) = (Ring::new(threads), 0);
        }
        // SAFETY: the caller vouches for the ends.
        let result = unsafe { state.ring.as_mut()?.carry(queue, transfer) };
        if result.is_err() {
            // The device may not have done with it.
            state.ring = None;
        }
        Some(result)
    }

    /// Frees the ring, with its context current.
    pub(crate) fn close(&self) {
        lock(&self.state).ring = None;
    }
}

impl Transfer {
    /// Leaves it to the driver. To say which end is on the device saves that a search.
    ///
    /// # Safety
    ///
    /// `stream` is alive and current, and may use both ends until the copy has ended.
    #[inline]
    pub unsafe fn queue(self, stream: CUstream) -> Result<()> {
        let Self { host, device, bytes, upward } = self;
        // SAFETY: the caller vouches for it.
        unsafe {
            match upward {
                true => call!(cuMemcpyHtoDAsync(device, host as *const _, bytes, stream)),
                false => call!(cuMemcpyDtoHAsync(host as *mut _, device, bytes, stream)),
            }
        }
    }

    /// While its source fits the cache, the driver uploads as fast as a few threads do.
    fn gains_from(self, threads: usize) -> bool {
        match threads {
            ..2 => false,
            2..4 => !self.upward || self.bytes >= 32 << 20,
            _ => !self.upward || self.bytes >= 2 * SMALLEST,
        }
    }
}
