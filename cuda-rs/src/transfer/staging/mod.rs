//! Large copies of ordinary memory. The driver moves those on one thread, at a fraction of the
//! link's rate. Here several threads move them through a ring of pinned memory, while the device
//! empties or fills that ring.

mod file;
mod job;
mod ring;
mod workers;

use std::sync::Arc;

use cuda_sys::CUstream;
pub(super) use file::FileEnd;
use once_cell::sync::Lazy;
use ring::Ring;

use super::endpoint::LinearCopy;
use super::route::LARGE;
use crate::context::Context;
use crate::driver::{lock, permit};
use crate::error::Result;
use crate::stream::Stream;

/// Over this many bytes, a ring saves more than the time that pinning it takes.
const BREAK_EVEN_BYTES: usize = 512 << 20;

/// From remote NUMA memory, each thread moves only 3 GB/s.
const MOST_THREADS: usize = 16;

static CORES: Lazy<usize> =
    Lazy::new(|| std::thread::available_parallelism().map_or(1, usize::from));

/// A context's staging state.
#[derive(Default)]
pub(crate) struct Staging {
    /// What the user has asked for.
    threads: Option<usize>,
    /// A copy takes the ring out while it runs.
    ring: Option<Ring>,
    is_busy: bool,
    /// The bytes that the driver has copied for want of a ring.
    unstaged_bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Direction {
    ToDevice,
    ToHost,
}

/// A copy between host memory and device memory.
#[derive(Clone, Copy, Debug)]
pub(super) struct Transfer {
    pub host: u64,
    pub device: u64,
    pub bytes: usize,
    pub direction: Direction,
}

impl Context {
    /// Sets how many threads, the caller's among them, share a large copy from or to ordinary
    /// memory. With 0 or 1 there are no other threads and no pinned memory, and the driver copies
    /// by itself. Each thread takes 4 MiB of pinned memory, and there are at most 16 threads.
    ///
    /// By default there is one for each core, and they start only once 512 MiB have been copied,
    /// which repays the time for pinning. After this call, they start with the next large copy. If
    /// some have started, it blocks for the context's work.
    ///
    /// ```
    /// # let gpu = cuda_rs::Device::fastest()?.context()?;
    /// gpu.set_copy_threads(4)?;
    /// # Ok::<(), cuda_rs::Error>(())
    /// ```
    pub fn set_copy_threads(&self, threads: usize) -> Result<()> {
        permit("set_copy_threads")?;
        let mut staging = lock(&self.resources().staging);
        staging.threads = Some(threads.clamp(1, MOST_THREADS));
        staging.unstaged_bytes = usize::MAX;
        let old_ring = staging.ring.take();
        drop(staging);
        drop(old_ring);
        Ok(())
    }
}

/// Does all of a copy, or returns `None` if the driver should. With a `file`, the transfer's
/// `host` is an offset in that, and the file keeps any error of its own.
///
/// # Safety
///
/// Both ends have the bytes, and are borrowed as a copy needs them. The stream's context is
/// current, and the stream comes after all that conflicts.
pub(super) unsafe fn copy(
    stream: &Stream,
    transfer: Transfer,
    file: Option<&Arc<FileEnd>>,
) -> Option<Result<()>> {
    let context = stream.context();
    let staging = &context.resources().staging;
    let mut state = lock(staging);
    state.unstaged_bytes = state.unstaged_bytes.saturating_add(transfer.bytes);
    // This comes first, as even counting the cores would show in a first copy.
    if state.is_busy || (state.ring.is_none() && state.unstaged_bytes < BREAK_EVEN_BYTES) {
        return None;
    }
    let asked = state.threads;
    let threads = asked.unwrap_or_else(|| CORES.min(MOST_THREADS));
    // Memory that the driver knows is pinned or managed, and needs no help.
    // SAFETY: the address is borrowed, and so not freed.
    let is_ordinary = || matches!(unsafe { context.pointer_info_at(transfer.host) }, Ok(None));
    let gains =
        if file.is_some() { threads > 1 } else { transfer.gains_from(threads) && is_ordinary() };
    if !gains {
        return None;
    }
    let ring = state.ring.take();
    state.is_busy = true;
    state.unstaged_bytes = 0;
    drop(state);

    let mut ring = ring.or_else(|| Ring::new(context, threads));
    // SAFETY: the caller vouches for the ends.
    let result = ring.as_mut().map(|ring| unsafe { ring.copy(stream, transfer, file) });
    let mut state = lock(staging);
    state.is_busy = false;
    // After an error the device may still be using the ring, so it is not used again.
    if matches!(result, Some(Ok(()))) && state.threads == asked {
        state.ring = ring.take();
    }
    result
}

impl Transfer {
    /// One end is a slice, and the other is a buffer.
    pub fn of(LinearCopy { from, to, bytes }: LinearCopy<'_>) -> Self {
        let (host, device, direction) = match from.region {
            None => (from, to, Direction::ToDevice),
            Some(_) => (to, from, Direction::ToHost),
        };
        Self { host: host.address, device: device.address, bytes, direction }
    }

    /// Queues it as one driver copy. Naming the direction saves the driver a look-up.
    ///
    /// # Safety
    ///
    /// `stream` is alive and current, and may use both ends until the copy has ended.
    #[inline]
    pub unsafe fn queue(self, stream: CUstream) -> Result<()> {
        let Self { host, device, bytes, direction } = self;
        // SAFETY: the caller vouches for it.
        unsafe {
            match direction {
                Direction::ToDevice => call!(cuMemcpyHtoDAsync(device, host as _, bytes, stream)),
                Direction::ToHost => call!(cuMemcpyDtoHAsync(host as _, device, bytes, stream)),
            }
        }
    }

    /// While its source fits the cache, the driver uploads as fast as a few threads do.
    fn gains_from(self, threads: usize) -> bool {
        let is_download = self.direction == Direction::ToHost;
        match threads {
            ..2 => false,
            2..4 => is_download || self.bytes >= 32 << 20,
            _ => is_download || self.bytes >= 2 * LARGE,
        }
    }
}
