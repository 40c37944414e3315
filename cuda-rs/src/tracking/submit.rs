//! The one way in which work that touches memory reaches a stream.

use std::sync::{Arc, PoisonError, RwLockReadGuard, RwLockWriteGuard};

use cuda_sys::CUstream;

use super::history::{FastPath, LastAccess};
use super::host::Side;
use super::{Access, ClaimGuard, Holder, Placement, Tracker};
use crate::context::Context;
use crate::driver::{Rank, Ranked};
use crate::error::{Error, Result};
use crate::stream::{Stream, SyncPoint};

/// A buffer that some work touches, and how. Whoever makes one for a write holds the buffer by
/// `&mut`, or is a graph.
pub(crate) trait BufferUse {
    fn tracker(&self) -> &Tracker;

    fn access(&self) -> Access;

    /// Fails unless work in `context`, which is not the buffer's own, may use it.
    fn check_reach(&self, context: &Context) -> Result<()>;
}

/// What the closure of a submission does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Work {
    /// It queues work on the stream, which is locked for it as needed.
    Plain,
    /// As `Plain`, for a copy between devices. The stream need not reach the two ends.
    PeerCopy,
    /// It makes several calls, and takes the stream's locks for each by itself.
    Sequence,
    /// It is user code, so it runs under no lock.
    Loan,
    /// It launches a graph. It takes the stream's lock by itself, and holds no borrows.
    Replay,
}

/// The graph locks of a submission's buffers.
pub(super) type GraphLocks<'a> =
    Ranked<(Vec<RwLockReadGuard<'a, ()>>, Vec<RwLockWriteGuard<'a, ()>>)>;

/// Work off the fast path, between its waits and the recording of its accesses.
pub(super) struct Submission<'a> {
    stream: &'a Stream,
    wants_event: bool,
    touches_host: bool,
    /// The driver adds waits of its own to work on another context's memory.
    touches_other_context: bool,
    _claims: Vec<ClaimGuard<'a>>,
    _locks: Option<GraphLocks<'a>>,
}

impl Stream {
    /// Orders this stream after all that conflicts with `uses`, runs `work` with the context
    /// current, and records the accesses. Work that fails may have been queued in part, so its
    /// accesses are recorded too.
    #[inline(always)]
    pub(crate) fn submit<U: BufferUse>(
        &self,
        kind: Work,
        uses: &[Option<U>],
        work: impl FnOnce(CUstream) -> Result<()>,
    ) -> Result<()> {
        let (_current, timeline) = (self.context().enter()?, self.timeline());
        let is_fast = |used: &U| used.tracker().is_on_fast_path(timeline.id, used.access());
        if kind != Work::Plain
            || self.raw().is_in_partition()
            || !uses.iter().flatten().all(is_fast)
        {
            self.submit_slow(kind, uses, work)?;
            return Ok(());
        }
        let record = || {
            let epoch = timeline.work_queued();
            for used in uses.iter().flatten() {
                used.tracker().record_fast(timeline.id, used.access(), epoch);
            }
        };
        // Written so that a success moves no `Result`, which is large.
        if let Err(error) = work(self.raw().handle()) {
            record();
            return Err(error);
        }
        record();
        Ok(())
    }

    #[inline(never)]
    fn submit_slow<U: BufferUse>(
        &self,
        kind: Work,
        uses: &[Option<U>],
        work: impl FnOnce(CUstream) -> Result<()>,
    ) -> Result<()> {
        let submission = Submission::begin(self, kind, uses.iter().flatten())?;
        let result = match kind {
            Work::Sequence | Work::Loan | Work::Replay => work(self.raw().handle()),
            _ if submission.touches_other_context => self.raw().call_exclusive(work),
            _ => self.raw().call(work),
        };
        let last = submission.end();
        uses.iter().flatten().for_each(|used| submission.record(used, &last));
        result
    }
}

impl<'a> Submission<'a> {
    /// Takes the locks and claims that `uses` need, and queues their waits. The stream's context
    /// must be current.
    pub fn begin<U: BufferUse + 'a>(
        stream: &'a Stream,
        kind: Work,
        uses: impl Iterator<Item = &'a U> + Clone,
    ) -> Result<Self> {
        let holder = match kind {
            Work::Loan => Holder::Loan,
            Work::Replay => Holder::Replay,
            _ => Holder::Borrow,
        };
        let locks = lock_graphs(uses.clone().map(|used| (used.tracker(), used.access())));
        let (mut claims, mut wants_event) = (Vec::new(), stream.raw().is_borrowed);
        // A replay may touch host memory that is linked, and so not among `uses`.
        let (mut touches_host, mut touches_other_context) = (kind == Work::Replay, false);
        for used in uses {
            let tracker = used.tracker();
            touches_host |= tracker.placement != Placement::Device;
            if tracker.origin.context != *stream.context() {
                touches_other_context = true;
                (kind != Work::PeerCopy).then(|| used.check_reach(stream.context())).transpose()?;
            }
            let plan = tracker.plan(holder, Some(stream.timeline().id), used.access());
            let plan = plan.map_err(Error::in_use)?;
            claims.extend(plan.claim);
            wants_event |= plan.wants_event;
            tracker.attach_to(Side::Device)?;
            for point in plan.waits {
                point.event()?.map(|event| stream.raw().wait_on(&event)).transpose()?;
            }
        }
        let (_claims, _locks) = (claims, locks.filter(|_| kind != Work::Loan));
        Ok(Self { stream, wants_event, touches_host, touches_other_context, _claims, _locks })
    }

    /// The point after the work, which has now been queued.
    pub fn end(&self) -> LastAccess {
        let timeline = self.stream.timeline();
        let point = SyncPoint { timeline: timeline.clone(), epoch: timeline.work_queued() };
        // If this fails, a wait for the point records an event then, or reports the failure.
        let has_event = self.wants_event && timeline.record(self.stream.raw()).is_ok();
        if self.touches_host && !has_event {
            // So that a host view can tell whether the stream has had more work since.
            timeline.advance();
        }
        LastAccess { point, has_event }
    }

    pub fn record(&self, used: &impl BufferUse, last: &LastAccess) {
        let tracker = used.tracker();
        let needs_slow_path = tracker.placement != Placement::Device
            || tracker.origin.context != *self.stream.context()
            || self.stream.raw().is_borrowed;
        let fast_path = if needs_slow_path { FastPath::Off } else { FastPath::Allowed };
        tracker.record(last.clone(), used.access(), fast_path);
    }
}

/// Takes each graph lock that is needed, once. They are taken by address, so that no two
/// submissions wait for each other.
pub(super) fn lock_graphs<'a>(
    uses: impl Iterator<Item = (&'a Tracker, Access)>,
) -> Option<GraphLocks<'a>> {
    let mut uses: Vec<_> = uses.filter(|(tracker, _)| tracker.needs_graph_lock()).collect();
    uses.sort_unstable_by_key(|(tracker, _)| tracker.key());
    // Only reads, or only atomic accesses, can name a buffer twice.
    uses.dedup_by_key(|(tracker, _)| tracker.key());
    let lock_all = || {
        let (mut reads, mut writes) = (Vec::new(), Vec::new());
        for (lock, access) in uses.iter().map(|&(it, access)| (&it.slow_path().graph_lock, access))
        {
            match access {
                Access::Read => reads.push(lock.read().unwrap_or_else(PoisonError::into_inner)),
                _ => writes.push(lock.write().unwrap_or_else(PoisonError::into_inner)),
            }
        }
        Ok((reads, writes))
    };
    (!uses.is_empty()).then(|| Rank::GraphLock.acquire(lock_all))
}

impl Tracker {
    /// The tracker of device memory that is ready after the work that `stream` has queued so far.
    #[inline(always)]
    pub fn starting_on(stream: &Stream) -> Self {
        if !stream.raw().is_borrowed {
            return Self::exclusive(stream.origin().clone());
        }
        let (timeline, epoch) = (stream.timeline().clone(), stream.timeline().work_queued());
        // A borrowed stream may be gone by the next access, which then needs this event.
        let _ = stream.checkpoint();
        let tracker = Self::new(Arc::clone(stream.origin()), Placement::Device);
        tracker.merge(vec![SyncPoint { timeline, epoch }]);
        tracker
    }

    /// Makes every later access wait for those of `other`, which will have no more of its own.
    pub fn inherit(&self, other: &Self) {
        let points = other.pending_accesses();
        // Events are recorded now, or each part of a buffer would wait for its siblings' work too.
        points.iter().for_each(|point| _ = point.event());
        self.merge(points);
    }
}
