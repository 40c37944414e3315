//! Small copies of ordinary memory by way of a pinned block, which never block in the driver.
//!
//! Behind queued work, the driver blocks in a copy of ordinary memory, and holds up other threads'
//! copies meanwhile. A copy to or from pinned memory is only queued.

use std::mem::ManuallyDrop;

use cuda_sys::CUstream;

use super::copy::SLICE;
use crate::error::Result;
use crate::failure::Outcome;
use crate::memory::{Cached, Use};
use crate::release::{self, Cost};
use crate::stream::{Stream, SyncPoint};
use crate::tracking::{Access, Work};

/// A pinned block that queued work uses. Dropping this does not block: the block goes back to its
/// pool once the work has ended.
pub(super) struct Bounce {
    block: Option<Cached>,
    end: Option<SyncPoint>,
    /// That of the data which the work copies to the block, if it does.
    pub contents: Outcome,
}

impl Stream {
    /// Submits `work`, which queues work on this stream that uses both the buffer and the block.
    pub(super) fn submit_with_block(
        &self,
        block: Cached,
        buffer: Option<Use<'_>>,
        work: impl FnOnce(CUstream) -> Result<()>,
    ) -> Result<Bounce> {
        self.refuse_recording(SLICE)?;
        let mut bounce = Bounce { block: Some(block), end: None, contents: Outcome::default() };
        let queued = self.submit(Work::Plain, &[buffer], |raw| {
            if let Some(source) = buffer.filter(|used| used.access == Access::Read) {
                bounce.contents = self.outcome_of(source.region);
            }
            let queued = work(raw);
            bounce.end = Some(self.timeline().at(self.timeline().work_queued()));
            queued
        });
        queued.map(|()| bounce)
    }
}

impl Bounce {
    /// The block's address. The host may read it once the work has ended.
    pub fn address(&self) -> u64 {
        self.block.as_ref().map_or(0, |block| block.address)
    }
}

impl Drop for Bounce {
    fn drop(&mut self) {
        let Some(end) = self.end.take().filter(|end| !end.has_finished()) else {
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

impl_debug!(Bounce, |_|);
