//! What the host does about a buffer's accesses: it waits for them, before a view or a release.

use std::mem::ManuallyDrop;

use cuda_sys::{CU_MEM_ATTACH_HOST, CUmemAttach_flags};

use super::submit::lock_graphs;
use super::{Access, Accessor, ClaimGuard, Placement, Tracker};
use crate::driver::{Rank, permit, relaxed, retry_once};
use crate::error::{Error, Result};
use crate::release::{self, Cost};
use crate::stream::{RawStream, SyncPoint};

impl Tracker {
    /// Blocks until the host may make this access, and keeps graphs from conflicting with it while
    /// the result lives. For any access but a read, the caller holds the buffer by `&mut`.
    pub fn open_view(&self, access: Access) -> Result<ClaimGuard<'_>> {
        // A forked child has none of the driver's memory, and a callback must not wait.
        permit("a host view")?;
        let access = if access == Access::Read { Access::Read } else { Access::Write };
        // Attached memory moves to the host as a whole, so even a read excludes the device's reads.
        let is_attached = matches!(self.placement, Placement::Attached(_));
        let excludes = if is_attached { Access::Write } else { access };
        let locks = lock_graphs(std::iter::once((self, excludes)), false);
        let plan = self.plan(Accessor::View, None, access).map_err(Error::in_use)?;
        let waits = if is_attached { self.pending_accesses() } else { plan.waits };
        drop(locks);

        wait_for_all(&waits)?;
        if access == Access::Write {
            self.clear();
        }
        self.attach(CU_MEM_ATTACH_HOST)?;
        Ok(plan.claim.expect("a view is a claim"))
    }

    /// Without concurrent managed access, the host faults on managed memory while any kernel runs,
    /// unless that memory is attached to the host, and then the device may not touch it. This moves
    /// such memory. The caller sees to it that the other side has done with it.
    pub(super) fn attach(&self, side: CUmemAttach_flags) -> Result<()> {
        let Placement::Attached(address) = self.placement else { return Ok(()) };
        let mut attachment = Rank::Attachment.acquire(|| self.slow_path().attachment.lock());
        if attachment.take() != Some(side.0 as _) {
            // The stream is new, so waiting for it under the lock waits for no other work.
            let context = &self.origin.context;
            let (_current, stream) = (context.enter()?, RawStream::create(context.raw(), 0)?);
            // SAFETY: the memory is managed, and a length of 0 means all of it.
            unsafe { call!(cuStreamAttachMemAsync(stream.handle(), address, 0, side.0 as _)) }?;
            stream.synchronize()?;
        }
        *attachment = Some(side.0 as _);
        Ok(())
    }

    /// Drops `resource`, which has this cost, once all accesses have ended. This blocks if the
    /// thread may, and otherwise leaves it to the release queue. If their end cannot be confirmed,
    /// the resource leaks.
    pub fn drop_after_accesses(&self, resource: impl Send + 'static, cost: Cost) {
        let (points, resource) = (self.pending_accesses(), ManuallyDrop::new(resource));
        // It is dropped last, so that the memory is freed before the context ends.
        let context = self.origin.context.clone();
        release::run(Cost::Quick, move || {
            if !release::may_block() {
                let context = context.for_release_queue();
                let end = move || {
                    drop(ManuallyDrop::into_inner(resource));
                    release::without_blocking(|| drop(context));
                };
                when_finished(points, move || release::run(cost, end));
            } else if points.is_empty() || relaxed(|| retry_once(|| wait_for_all(&points)).is_ok())
            {
                drop(ManuallyDrop::into_inner(resource));
            }
        });
    }
}

/// Blocks until the work before every point has ended. A fault ends only its own context's work,
/// so the other points are waited for all the same.
fn wait_for_all(points: &[SyncPoint]) -> Result<()> {
    points.iter().map(SyncPoint::wait).fold(Ok(()), Result::and)
}

/// Has the release queue call `action` once the work before every point has ended. If that cannot
/// be confirmed, `action` is dropped without being called.
pub(crate) fn when_finished(points: Vec<SyncPoint>, action: impl FnOnce() + Send + 'static) {
    fn follow(mut points: std::vec::IntoIter<SyncPoint>, action: Box<dyn FnOnce() + Send>) {
        let Some(next) = points.next() else { return action() };
        next.watch(&release::QUICK, |outcome| _ = outcome.map(|()| follow(points, action)));
    }
    // All events are recorded now, so that none comes after work that is queued later.
    points.iter().for_each(|point| _ = point.event());
    follow(points.into_iter(), Box::new(action));
}

impl_debug!(ClaimGuard<'_>, |_|);
