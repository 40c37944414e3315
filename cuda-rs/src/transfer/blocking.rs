//! Copies in which the driver blocks until the stream reaches them.
//!
//! The thread first waits for the stream while it holds no lock, ours or the driver's. So under the
//! locks it waits only for the copy itself, and for what other threads have queued in between.

use super::endpoint::Endpoint;
use super::route::End;
use super::{Operation, SLICE};
use crate::error::Result;
use crate::failure::Outcome;
use crate::memory::Region;
use crate::stream::Stream;
use crate::tracking::{Uses, Work};

impl Stream {
    /// Makes the operations of a copy, and waits for them.
    ///
    /// # Safety
    ///
    /// The operations read within `from`, which is borrowed, and write within `to`, which is
    /// borrowed exclusively.
    pub(super) unsafe fn copy_blocking(
        &self,
        operations: &[Operation],
        from: Endpoint<'_>,
        to: Endpoint<'_>,
    ) -> Result<()> {
        let uses = from.uses(to);
        let leaving = if to.end() == End::Slice { from.region } else { None };
        // SAFETY: the caller vouches for the ends, and `submit_blocking` waits for the copy.
        unsafe {
            let queue = |raw| Operation::queue_all(operations, raw);
            self.submit_blocking(&uses, leaving, |stream| {
                if from.end() != End::Pageable {
                    return stream.call_for(&uses, queue);
                }
                // The driver may read pageable memory before the stream's earlier work writes it.
                stream.wait()?;
                stream.raw().call_exclusive(queue)
            })
        }
    }

    /// Blocks until this stream's work, and all that conflicts with `uses`, has ended.
    pub(super) fn wait_for_conflicts(&self, uses: &Uses<'_>) -> Result<()> {
        if self.can_start_at_once(uses) {
            return Ok(());
        }
        // SAFETY: it touches nothing.
        unsafe { self.submit(Work::OrderOnly { what: SLICE }, uses) }?;
        self.wait()
    }

    /// Submits `work`, and waits for it. `work` gets the stream to use, which is in no partition,
    /// and takes that stream's locks by itself.
    ///
    /// `leaving` is the memory that it copies to a slice or a file. If that memory is damaged, the
    /// work is not done.
    ///
    /// # Safety
    ///
    /// That of `submit`, but the work may also touch memory that is borrowed for this call.
    pub(super) unsafe fn submit_blocking(
        &self,
        uses: &Uses<'_>,
        leaving: Option<Region<'_>>,
        mut work: impl FnMut(&Self) -> Result<()>,
    ) -> Result<()> {
        self.wait_for_conflicts(uses)?;
        let outcome = || leaving.map_or_else(Outcome::default, |region| self.outcome_of(region));
        outcome().report()?;
        // Other threads may have queued more since, which must not be waited for under the
        // partition's lock.
        let outside_partition;
        let mut stream = self;
        if self.raw().is_in_partition() {
            outside_partition = self.context().stream()?;
            stream = &outside_partition;
        }

        let mut copied = Outcome::default();
        let queue = &mut || {
            copied = outcome();
            if leaving.is_some_and(|region| region.allocation.tracker.is_in_graph()) {
                // A replay on another thread may have written the memory since.
                stream.wait()?;
                copied.report()?;
            }
            work(stream)
        };
        // SAFETY: the caller vouches for the work, which has ended when this function returns.
        let queued = unsafe { stream.submit(Work::Unrecordable { what: SLICE, queue }, uses) };
        // A slice may be pinned, or managed, so the driver may still be using it.
        // Mutant: `Result::<()>::Ok(())`.
        let ended = stream.wait();
        if ended.as_ref().is_err_and(|error| !error.is_fault()) {
            let _ = self.context().raw().synchronize();
        }
        queued?;
        ended?;
        copied.report()
    }
}
