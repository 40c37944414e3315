//! The device's half of a staged copy. Only the caller's thread calls the driver, as threads that
//! all did would queue for its lock.

use std::collections::VecDeque;
use std::sync::Arc;

use super::Transfer;
use super::crew::Crew;
use super::job::{Job, Progress, pause};
use crate::driver::insist;
use crate::error::Result;
use crate::stream::{Marker, Queue};

/// Pinned memory and threads. It is made and dropped with its context current.
#[derive(Debug)]
pub(super) struct Ring {
    address: u64,
    bytes: usize,
    crew: Crew,
}

impl Ring {
    pub fn new(threads: usize) -> Option<Self> {
        // The device is slow on lines that are in a core's own cache, so each thread's share must
        // outgrow that.
        let bytes = threads * (4 << 20);
        // SAFETY: the call only writes its output.
        let address = unsafe { get!(cuMemHostAlloc(_, bytes, 0)) }.ok()? as u64;
        Some(Self { address, bytes, crew: Crew::new(threads - 1) })
    }

    /// # Safety
    ///
    /// As for `Staging::copy`. After an error, the ring is not used again.
    pub unsafe fn carry(&mut self, queue: &Arc<Queue>, transfer: Transfer) -> Result<()> {
        let Transfer { device, bytes, upward, .. } = transfer;
        // Short chunks fill the pipeline sooner, and long ones keep the link busier.
        let chunk = (bytes / 32).next_power_of_two().clamp(512 << 10, 2 << 20);
        // More than this of an upload would not stay in the shared cache.
        let used = if upward { self.bytes.min(32 << 20) } else { self.bytes };
        let (chunks, slots) = (bytes.div_ceil(chunk), used / chunk);
        // SAFETY: the caller vouches for the slice, and the loop opens only chunks that the device
        // is not using.
        let job = unsafe { Job::new(transfer, (self.address, used), chunk) };
        if upward {
            job.open(slots);
        }
        let _ended = self.crew.start(&job);

        // A chunk is copied by the host and then by the device, or the other way round.
        let (mut in_flight, mut queued, mut landed) = (VecDeque::<Marker>::new(), 0, 0);
        while landed < chunks || !job.is_done() {
            let is_ready = || {
                if upward {
                    job.has_copied(queued)
                } else {
                    queued < slots || job.has_copied(queued - slots)
                }
            };
            if queued < chunks && is_ready() {
                let piece = Transfer {
                    host: self.address + (queued % slots * chunk) as u64,
                    device: device + (queued * chunk) as u64,
                    bytes: chunk.min(bytes - queued * chunk),
                    upward,
                };
                // SAFETY: the chunk lies in the buffer and in the ring, where the threads have done
                // with it.
                queue.call(true, |raw| unsafe { piece.queue(raw) })?;
                in_flight.push_back(Marker::record(queue, false)?);
                queued += 1;
            } else if in_flight.front().map_or(Ok(false), Marker::is_done)? {
                in_flight.pop_front();
                landed += 1;
                job.open(if upward { landed + slots } else { landed });
            } else if job.help() != Progress::Copied {
                pause();
            }
        }
        Ok(())
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        // SAFETY: the memory is ours, no job has it, and the wait ends the device's use of it.
        let _ = unsafe {
            insist(|| call!(cuCtxSynchronize()))
                .and_then(|()| call!(cuMemFreeHost(self.address as *mut _)))
        };
    }
}
