//! Small copies of ordinary memory by way of a pinned block, which never block in the driver.

use std::mem::ManuallyDrop;

use cuda_sys::CUstream;

use super::SLICE;
use super::endpoint::LinearCopy;
use super::staging::{Direction, Transfer};
use crate::error::Result;
use crate::failure::Outcome;
use crate::memory::{Cached, Region};
use crate::release::{self, Cost};
use crate::stream::{Stream, SyncPoint};
use crate::tracking::{Access, Use, Work};

/// A pinned block that queued work uses. Dropping this does not block: the block goes back to its
/// pool once the work has ended.
pub(super) struct BlockInUse {
    /// `Some` until the drop.
    block: Option<Cached>,
    pub address: u64,
    end: Option<SyncPoint>,
    /// The outcome of the data that the work copies to the block, if it copies any.
    pub contents: Outcome,
}

impl Stream {
    /// Queues a copy from a slice, or makes a copy to a slice and waits for it.
    ///
    /// # Safety
    ///
    /// One end is a slice, and the other is a buffer. Both are borrowed as a copy needs them, and
    /// they and the block have the bytes.
    pub(super) unsafe fn copy_through_block(&self, block: Cached, copy: LinearCopy) -> Result<()> {
        let LinearCopy { from, to, bytes } = copy;
        let pinned = block.address as *mut u8;
        let Some(source) = from.region else {
            let transfer = Transfer { host: block.address, ..Transfer::of(copy) };
            let target = to.region.and_then(Region::overwritten);
            // SAFETY: the caller vouches for the ends, and no work uses the block yet.
            unsafe {
                pinned.copy_from_nonoverlapping(from.address as *const u8, bytes);
                self.submit_with_block(block, target, |raw| transfer.queue(raw))?;
            }
            return Ok(());
        };
        // SAFETY: the caller vouches for the sizes.
        let in_use = unsafe { self.download_to_block(source, bytes, block) }?;
        self.wait()?;
        // Mutant: skip.
        in_use.contents.report()?;
        // SAFETY: the caller vouches for the slice, and the copy to the block has ended.
        unsafe { pinned.copy_to_nonoverlapping(to.address as *mut u8, bytes) };
        Ok(())
    }

    /// Queues a copy of `from` to the block.
    ///
    /// # Safety
    ///
    /// Both have the bytes.
    pub(super) unsafe fn download_to_block(
        &self,
        from: Region<'_>,
        bytes: usize,
        block: Cached,
    ) -> Result<BlockInUse> {
        let direction = Direction::ToHost;
        let transfer = Transfer { host: block.address, device: from.address, bytes, direction };
        // SAFETY: the buffer is borrowed, the block is ours, and the caller vouches for the sizes.
        unsafe { self.submit_with_block(block, from.used(Access::Read), |raw| transfer.queue(raw)) }
    }

    /// Submits `work`, which queues work on this stream that uses both the buffer and the block.
    ///
    /// # Safety
    ///
    /// That of `submit`, but the work may also touch the block.
    pub(super) unsafe fn submit_with_block(
        &self,
        block: Cached,
        buffer: Option<Use<'_>>,
        work: impl Fn(CUstream) -> Result<()>,
    ) -> Result<BlockInUse> {
        let address = block.address;
        let mut in_use =
            BlockInUse { block: Some(block), address, end: None, contents: Outcome::default() };
        let queue = &mut || {
            if let Some(source) = buffer.filter(|used| used.access == Access::Read) {
                in_use.contents = self.outcome_of(source.region);
            }
            let queued = self.call_for(&[buffer], &work);
            in_use.end = Some(self.timeline().at(self.timeline().work_queued()));
            queued
        };
        // SAFETY: the caller vouches for the work, and `in_use` keeps the block until it has ended.
        unsafe { self.submit(Work::Unrecordable { what: SLICE, queue }, &[buffer]) }?;
        Ok(in_use)
    }
}

impl Drop for BlockInUse {
    fn drop(&mut self) {
        // Mutant: `None::<SyncPoint>`.
        let unfinished = self.end.take().filter(|end| !end.has_finished());
        let Some(end) = unfinished else {
            return release::without_blocking(|| self.block = None);
        };
        let block = ManuallyDrop::new(self.block.take());
        // Only one stream uses the block, so a fault there ends its work too.
        let give_back = |outcome: Result<()>| {
            if outcome.err().is_none_or(|error| error.is_fault()) {
                drop(ManuallyDrop::into_inner(block));
            }
        };
        release::run(Cost::Quick, move || end.watch(&release::QUICK, give_back));
    }
}

impl_debug!(BlockInUse, |_|);
