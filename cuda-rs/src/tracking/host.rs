//! Opens host views: the host waits for a buffer's accesses, and managed memory moves to it.

use cuda_sys::{CU_MEM_ATTACH_HOST, CUmemAttach_flags};

use super::submit::{BufferAccess, SubmissionLocks};
use super::{Access, Accessor, ClaimGuard, Placement, Tracker};
use crate::driver::permit;
use crate::error::{Error, Result};
use crate::stream::{RawStream, wait_for_all};

impl Tracker {
    /// Blocks until the host may make this access, and keeps graphs from conflicting with it while
    /// the result lives. For any access but a read, the caller holds the buffer by `&mut`.
    pub fn open_view(&self, access: Access) -> Result<ClaimGuard<'_>> {
        // A forked child has none of the driver's memory, and a callback must not wait.
        permit("a host view")?;
        let access = if access == Access::Read { Access::Read } else { Access::Write };
        // Attached memory moves to the host as a whole, so even a read excludes the device's reads.
        let excluded = if self.is_attached() { Access::Write } else { access };
        let locked = BufferAccess { tracker: self, access: excluded, is_aliased: false };
        let submission_lock = SubmissionLocks::take(std::iter::once(locked));
        let plan = self.plan(Accessor::View, None, access).map_err(Error::in_use)?;
        let waits = if self.is_attached() { self.pending_accesses() } else { plan.waits };
        drop(submission_lock);

        // Mutant: skip.
        wait_for_all(&waits)?;
        if access == Access::Write {
            self.clear();
        }
        self.attach(CU_MEM_ATTACH_HOST)?;
        Ok(plan.claim.expect("a view is a claim"))
    }

    /// Moves [attached](Placement::Attached) memory to the host or to the device. The caller sees
    /// to it that the other side no longer uses it.
    pub(super) fn attach(&self, side: CUmemAttach_flags) -> Result<()> {
        let Placement::Attached(address) = self.placement else { return Ok(()) };
        let mut attachment = self.slow_path().attachment.lock();
        if attachment.take() != Some(side.0 as _) {
            let context = &self.origin.context;
            let _current = context.enter()?;
            // The stream is new, so waiting for it under the lock waits for no other work.
            let stream = RawStream::create(context.raw(), 0)?;
            // SAFETY: the memory is managed, and a length of 0 means all of it.
            unsafe { call!(cuStreamAttachMemAsync(stream.handle(), address, 0, side.0 as _)) }?;
            stream.synchronize()?;
        }
        *attachment = Some(side.0 as _);
        Ok(())
    }
}

impl_debug!(ClaimGuard<'a>, |_|);
