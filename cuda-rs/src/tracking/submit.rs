//! Submits work that touches memory to a stream, after the waits that its trackers ask for.

use std::collections::BTreeMap;
use std::sync::{PoisonError, RwLockReadGuard, RwLockWriteGuard};

use cuda_sys::{CU_MEM_ATTACH_GLOBAL, CUstream};

use super::history::{FastPath, LastAccess};
use super::{Access, Accessor, ClaimGuard, Placement, Tracker};
use crate::context::Context;
use crate::driver::{Rank, Ranked};
use crate::error::{Error, Result};
use crate::stream::Stream;

/// A buffer that some work touches, and how. Whoever makes one for a write holds the buffer by
/// `&mut`, or is a graph.
pub(crate) trait BufferUse {
    fn tracked(&self) -> (&Tracker, Access);

    /// Fails unless work in `context` may use it.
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
    SelfLocking,
    /// It is user code, so it runs under no lock.
    Loan,
}

/// The graph locks of a submission's buffers, each shared or exclusive.
type GraphLocks<'a> = Ranked<(Vec<RwLockReadGuard<'a, ()>>, Vec<RwLockWriteGuard<'a, ()>>)>;

/// Work off the fast path, between its waits and the recording of its accesses.
pub(super) struct Submission<'a> {
    stream: &'a Stream,
    wants_event: bool,
    touches_host: bool,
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
        let accesses = || uses.iter().flatten().map(U::tracked);
        let is_fast = accesses().all(|(it, access)| it.is_on_fast_path(timeline.id, access));
        if !is_fast || kind != Work::Plain || !self.raw().is_ordinary() {
            self.submit_slow(kind, uses, work)?;
            return Ok(());
        }
        let record = || {
            let epoch = timeline.work_queued();
            accesses().for_each(|(it, access)| it.record_fast(timeline.id, access, epoch));
        };
        // Written so that a success moves no `Result`, which is large.
        if let Err(error) = work(self.raw().handle()) {
            record();
            return Err(error);
        }
        record();
        Ok(())
    }

    /// Whether work with these uses is known to have nothing to wait for, and to need no lock.
    pub(crate) fn can_start_at_once<U: BufferUse>(&self, uses: &[Option<U>]) -> bool {
        let (timeline, mut accesses) = (self.timeline(), uses.iter().flatten().map(U::tracked));
        timeline.has_finished(timeline.latest_epoch())
            && self.raw().is_ordinary()
            && accesses.all(|(it, access)| it.is_on_fast_path(timeline.id, access))
    }

    #[inline(never)]
    fn submit_slow<U: BufferUse>(
        &self,
        kind: Work,
        uses: &[Option<U>],
        work: impl FnOnce(CUstream) -> Result<()>,
    ) -> Result<()> {
        let (context, uses) = (self.context(), uses.iter().flatten());
        if kind != Work::PeerCopy {
            uses.clone().try_for_each(|used| used.check_reach(context))?;
        }
        let accessor = if kind == Work::Loan { Accessor::Loan } else { Accessor::Borrow };
        let accesses = uses.map(U::tracked);
        let submission = Submission::begin(self, accessor, accesses.clone())?;
        let is_local = accesses.clone().all(|(tracker, _)| tracker.origin.context == *context);
        let result = match kind {
            Work::SelfLocking | Work::Loan => work(self.raw().handle()),
            _ if is_local => self.raw().call(work),
            // The driver adds waits of its own to work on another context's memory.
            _ => self.raw().call_exclusive(work),
        };
        let last = submission.end();
        accesses.for_each(|(tracker, access)| submission.record(tracker, access, &last));
        result
    }
}

/// The buffers of a submission, and what it does to each.
pub(super) trait Accesses<'a>: Iterator<Item = (&'a Tracker, Access)> + Clone {}

impl<'a, I: Iterator<Item = (&'a Tracker, Access)> + Clone> Accesses<'a> for I {}

impl<'a> Submission<'a> {
    /// Takes the locks and claims that the accesses need, and queues their waits. The stream's
    /// context must be current.
    pub fn begin(
        stream: &'a Stream,
        accessor: Accessor,
        accesses: impl Accesses<'a>,
    ) -> Result<Self> {
        let (id, locks) = (stream.timeline().id, lock_graphs(accesses.clone()));
        let (mut _claims, mut wants_event) = (Vec::new(), stream.raw().is_borrowed);
        // A replay may touch host memory that is linked, and so not among the accesses.
        let mut touches_host = accessor == Accessor::Replay;
        for (tracker, access) in accesses {
            let plan = tracker.plan(accessor, Some(id), access).map_err(Error::in_use)?;
            _claims.extend(plan.claim);
            wants_event |= plan.wants_event;
            touches_host |= tracker.placement != Placement::Device;
            tracker.attach(CU_MEM_ATTACH_GLOBAL)?;
            for point in plan.waits {
                point.event()?.map(|event| stream.raw().wait_on(&event)).transpose()?;
            }
        }
        let _locks = locks.filter(|_| accessor != Accessor::Loan);
        Ok(Self { stream, wants_event, touches_host, _claims, _locks })
    }

    /// The point after the work, which has now been queued.
    pub fn end(&self) -> LastAccess {
        let timeline = self.stream.timeline();
        let point = timeline.at(timeline.work_queued());
        // If this fails, a wait for the point records an event then, or reports the failure.
        let has_event = self.wants_event && timeline.record(self.stream.raw()).is_ok();
        if self.touches_host && !has_event {
            // So that a host view can tell whether the stream has had more work since.
            timeline.advance();
        }
        LastAccess { point, has_event }
    }

    pub fn record(&self, tracker: &Tracker, access: Access, last: &LastAccess) {
        let needs_slow_path = tracker.placement != Placement::Device
            || tracker.origin.context != *self.stream.context()
            || self.stream.raw().is_borrowed;
        let fast_path = if needs_slow_path { FastPath::Off } else { FastPath::Allowed };
        tracker.record(last.clone(), access, fast_path);
    }
}

/// Takes each graph lock that is needed, once. They are taken by address, so that no two
/// submissions wait for each other.
pub(super) fn lock_graphs<'a>(accesses: impl Accesses<'a>) -> Option<GraphLocks<'a>> {
    let needed = accesses.filter(|(tracker, _)| tracker.needs_graph_lock());
    // Only reads, or only atomic accesses, can name a buffer twice.
    let sorted = BTreeMap::from_iter(needed.map(|(it, access)| (it.key(), (it, access))));
    let lock_all = || {
        let (mut reads, mut writes) = (Vec::new(), Vec::new());
        for &(tracker, access) in sorted.values() {
            let lock = &tracker.slow_path().graph_lock;
            match access {
                Access::Read => reads.push(lock.read().unwrap_or_else(PoisonError::into_inner)),
                _ => writes.push(lock.write().unwrap_or_else(PoisonError::into_inner)),
            }
        }
        Ok((reads, writes))
    };
    (!sorted.is_empty()).then(|| Rank::GraphLock.acquire(lock_all))
}

impl Tracker {
    /// The tracker of device memory that is ready after the work that `stream` has queued so far.
    #[inline(always)]
    pub fn starting_on(stream: &Stream) -> Self {
        if !stream.raw().is_borrowed {
            return Self::exclusive(stream.origin().clone());
        }
        let ready = stream.timeline().at(stream.timeline().work_queued());
        // A borrowed stream may be gone by the next access, which then needs this event.
        let _ = stream.checkpoint();
        let tracker = Self::new(stream.origin().clone(), Placement::Device);
        tracker.merge(vec![ready]);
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
