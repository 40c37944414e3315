//! The device's half of a staged copy. Only the caller's thread calls the driver, because several
//! threads would contend for the driver's lock.

use std::collections::VecDeque;
use std::sync::Arc;

use super::job::{Job, Progress, pause};
use super::workers::WorkerPool;
use super::{Direction, FileEnd, Transfer};
use crate::context::{Captures, Context, Owned};
use crate::driver::retry_once;
use crate::error::Result;
use crate::release::{Cost, Fence};
use crate::stream::{Stream, SyncPoint};

/// Pinned memory, and the threads that copy into and out of it.
pub(super) struct Ring {
    memory: Owned<(u64, Arc<Captures>)>,
    bytes: usize,
    workers: WorkerPool,
}

impl Ring {
    /// The context must be current.
    pub fn new(context: &Context, threads: usize) -> Option<Self> {
        // The device is slow on lines that are in a core's own cache, so each thread's share must
        // outgrow that.
        let bytes = threads * (4 << 20);
        // SAFETY: the call only writes its output.
        let address = unsafe { get!(cuMemHostAlloc(_, bytes, 0)) }.ok()? as u64;
        // SAFETY: the memory is ours, and nothing has used it yet.
        unsafe { std::ptr::write_bytes(address as *mut u8, 0, bytes) };
        let free = |(address, captures): &(u64, Arc<Captures>)| {
            retry_once(|| captures.synchronize())?;
            // SAFETY: no job outlives the ring, and the wait has ended the device's use of it.
            unsafe { call!(cuMemFreeHost(*address as *mut _)) }
        };
        let memory =
            context.own((address, context.raw().captures.clone()), Cost::ContextWait, free);
        Some(Self { memory, bytes, workers: WorkerPool::new(threads - 1) })
    }

    /// # Safety
    ///
    /// As for `staging::copy`. After an error, the ring is not used again.
    pub unsafe fn copy(
        &mut self,
        stream: &Stream,
        transfer: Transfer,
        file: Option<&Arc<FileEnd>>,
    ) -> Result<()> {
        let Transfer { device, bytes, direction, .. } = transfer;
        let is_upload = direction == Direction::ToDevice;
        // Short chunks fill the pipeline sooner, and long ones keep the link busier.
        let chunk = (bytes / 32).next_power_of_two().clamp(512 << 10, 2 << 20);
        // More than this of an upload would not stay in the shared cache.
        let used = if is_upload { self.bytes.min(32 << 20) } else { self.bytes };
        let chunks = bytes.div_ceil(chunk);
        let slots = used / chunk;
        // SAFETY: the caller vouches for the slice, and the loop opens only chunks that the device
        // is not using.
        let job = unsafe { Job::new(transfer, file.cloned(), (self.memory.0, used), chunk) };
        if is_upload {
            job.open(slots);
        }
        let _job_guard = self.workers.start(&job);

        // A chunk is copied by the host and then by the device, or the other way round.
        let mut in_flight = VecDeque::<SyncPoint>::new();
        let mut queued = 0;
        let mut finished = 0;
        while finished < chunks || !job.is_done() {
            let is_ready = || {
                if is_upload {
                    job.has_copied(queued)
                } else {
                    queued < slots || job.has_copied(queued - slots)
                }
            };
            if queued < chunks && is_ready() {
                if file.is_some_and(|file| file.has_failed()) {
                    // The ring is used again, so the device has to be done with it.
                    return in_flight.back().map_or(Ok(()), SyncPoint::wait);
                }
                let piece = Transfer {
                    host: self.memory.0 + (queued % slots * chunk) as u64,
                    device: device + (queued * chunk) as u64,
                    bytes: chunk.min(bytes - queued * chunk),
                    direction,
                };
                // SAFETY: the chunk lies in the buffer and in the ring, where the threads have
                // finished with it.
                stream.raw().call_exclusive(|raw| unsafe { piece.queue(raw) })?;
                in_flight.push_back(stream.checkpoint()?);
                queued += 1;
            } else if let Some(outcome) = in_flight.front().and_then(Fence::poll) {
                outcome?;
                in_flight.pop_front();
                finished += 1;
                job.open(if is_upload { finished + slots } else { finished });
                self.workers.wake_sleepers(&job);
            } else if job.copy_piece() != Progress::Copied {
                pause();
            }
        }
        Ok(())
    }
}
