//! Submits work that touches memory to a stream, after the waits that its trackers ask for.

use std::collections::BTreeMap;
use std::sync::{PoisonError, RwLockReadGuard, RwLockWriteGuard};

use cuda_sys::{CU_MEM_ATTACH_GLOBAL, CUstream};

use super::history::{FastPath, LastAccess};
use super::{Access, Accessor, ClaimGuard, Placement, Tracker};
use crate::context::Context;
use crate::driver::{Rank, Ranked};
use crate::error::{Error, Result};
use crate::failure::{Effect, Fallible, Key};
use crate::stream::{OTHER_STREAM, RecordingThread, Stream, SyncPoint};

/// A buffer that some work touches, and how. Whoever makes one for a write holds the buffer by
/// `&mut`, or is a graph.
pub(crate) trait BufferUse: Sized {
    fn tracked(&self) -> (&Tracker, Access);

    /// What the work does to the buffer's contents, which is how a failure passes on.
    fn effect(&self) -> (&Key, Effect);

    /// Fails unless work in `context` may use it.
    fn check_reach(&self, context: &Context) -> Result<()>;

    /// Whether it is a borrowed part, so that the buffer's other parts may be in use meanwhile.
    fn has_siblings(&self) -> bool;

    /// Takes the place of a submission to a stream that is being recorded.
    fn record(
        stream: &Stream,
        kind: Work,
        uses: &[Option<Self>],
        fallible: Fallible<'_>,
        work: impl FnOnce(CUstream) -> Result<()>,
    ) -> Result<()>;
}

/// What the closure of a submission does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Work {
    /// It queues work on the stream, which is locked for it as needed.
    Plain,
    /// As `Plain`, for a kernel. It overwrites no buffer, so it can be logged before it is queued.
    Launch,
    /// As `Plain`, but it neither reads nor changes any contents, so no failure passes through it.
    OrderOnly,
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
        self.submit_fallible(kind, uses, Fallible::No, work)
    }

    /// As `submit`, for work that may turn out to have failed.
    #[inline(always)]
    pub(crate) fn submit_fallible<U: BufferUse>(
        &self,
        kind: Work,
        uses: &[Option<U>],
        fallible: Fallible<'_>,
        work: impl FnOnce(CUstream) -> Result<()>,
    ) -> Result<()> {
        let _current = self.context().enter()?;
        let is_fast = self.is_on_fast_path(uses) && RecordingThread::graph().is_none();
        // A loan needs no claim here: no graph holds these buffers, and while they are borrowed, a
        // new graph can only share their reads.
        if !is_fast
            || !matches!(kind, Work::Plain | Work::Launch | Work::Loan)
            || !self.raw().is_ordinary()
        {
            self.submit_slow(kind, uses, fallible, work)?;
            return Ok(());
        }
        let logging = self.begin_logging(kind, uses, fallible);
        // Written so that a success moves no `Result`, which is large.
        if let Err(error) = work(self.raw().handle()) {
            self.record_fast(uses);
            self.finish_logging(logging, uses, Effect::in_part);
            return Err(error);
        }
        self.record_fast(uses);
        self.finish_logging(logging, uses, |effect| effect);
        Ok(())
    }

    #[inline(always)]
    fn record_fast<U: BufferUse>(&self, uses: &[Option<U>]) {
        let timeline = self.timeline();
        let epoch = timeline.work_queued();
        for used in uses.iter().flatten() {
            let (tracker, access) = used.tracked();
            tracker.record_fast(timeline.id, access, epoch);
        }
    }

    #[inline(always)]
    fn is_on_fast_path<U: BufferUse>(&self, uses: &[Option<U>]) -> bool {
        uses.iter().flatten().all(|used| {
            let (tracker, access) = used.tracked();
            !used.has_siblings() && tracker.is_on_fast_path(self.timeline().id, access)
        })
    }

    /// Whether work with these uses is known to have nothing to wait for, and to need no lock.
    pub(crate) fn can_start_at_once<U: BufferUse>(&self, uses: &[Option<U>]) -> bool {
        self.timeline().has_finished(self.timeline().latest_epoch())
            && self.raw().is_ordinary()
            && self.is_on_fast_path(uses)
    }

    #[inline(never)]
    fn submit_slow<U: BufferUse>(
        &self,
        kind: Work,
        listed: &[Option<U>],
        fallible: Fallible<'_>,
        work: impl FnOnce(CUstream) -> Result<()>,
    ) -> Result<()> {
        if self.branch().is_none() {
            RecordingThread::refuse(OTHER_STREAM)?;
        }
        if self.is_recording()? {
            return U::record(self, kind, listed, fallible, work);
        }
        let context = self.context();
        let uses = listed.iter().flatten();
        if kind != Work::PeerCopy {
            uses.clone().try_for_each(|used| used.check_reach(context))?;
        }
        let accessor = if kind == Work::Loan { Accessor::Loan } else { Accessor::Borrow };
        let (accesses, has_parts) =
            (uses.clone().map(U::tracked), uses.clone().any(U::has_siblings));
        let submission = Submission::begin(self, accessor, accesses.clone(), has_parts)?;
        let is_local = accesses.clone().all(|(tracker, _)| tracker.origin.context == *context);
        let logging = self.begin_logging(kind, listed, fallible);
        let result = match kind {
            Work::SelfLocking | Work::Loan => work(self.raw().handle()),
            _ if is_local => self.raw().call(work),
            // The driver adds waits of its own to work on another context's memory.
            _ => self.raw().call_exclusive(work),
        };
        // This comes first, so that the event which `end` may record covers the logged epoch.
        match result {
            Ok(()) => self.finish_logging(logging, listed, |effect| effect),
            Err(_) => self.finish_logging(logging, listed, Effect::in_part),
        }
        let last = submission.end();
        for (used, (tracker, access)) in uses.zip(accesses) {
            match (used.has_siblings(), kind) {
                (false, _) => submission.record(tracker, access, &last, FastPath::Allowed),
                // A loan holds no lock, so other parts may have had work that it did not wait for.
                (true, Work::Loan) => tracker.merge_under_lock(vec![last.point.clone()]),
                (true, _) => submission.record(tracker, access, &last, FastPath::Off),
            }
        }
        result
    }
}

/// The buffers of a submission, and what it does to each.
pub(super) trait Accesses<'a>: Iterator<Item = (&'a Tracker, Access)> + Clone {}

impl<'a, I: Iterator<Item = (&'a Tracker, Access)> + Clone> Accesses<'a> for I {}

impl<'a> Submission<'a> {
    /// Takes the locks and claims that the accesses need, and queues their waits. The stream's
    /// context must be current. `has_parts` says that some access is to a borrowed part.
    pub fn begin(
        stream: &'a Stream,
        accessor: Accessor,
        accesses: impl Accesses<'a>,
        has_parts: bool,
    ) -> Result<Self> {
        let (id, locks) = (stream.timeline().id, lock_graphs(accesses.clone(), has_parts));
        let (mut _claims, mut wants_event) = (Vec::new(), stream.raw().is_borrowed);
        // A replay may touch host memory that is linked, and so not among the accesses.
        let mut touches_host = matches!(accessor, Accessor::Replay(_));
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

    pub fn record(&self, tracker: &Tracker, access: Access, last: &LastAccess, wanted: FastPath) {
        let needs_slow_path = tracker.placement != Placement::Device
            || tracker.origin.context != *self.stream.context()
            || self.stream.raw().is_borrowed;
        let fast_path = if needs_slow_path { FastPath::Off } else { wanted };
        tracker.record(last.clone(), access, fast_path);
    }
}

/// Takes each graph lock that is needed, or with `all` each one, once. They are taken by address,
/// so that no two submissions wait for each other.
pub(super) fn lock_graphs<'a>(accesses: impl Accesses<'a>, all: bool) -> Option<GraphLocks<'a>> {
    let mut sorted = BTreeMap::new();
    for (tracker, access) in accesses.filter(|(tracker, _)| all || tracker.needs_graph_lock()) {
        let known = sorted.entry(tracker.key()).or_insert((tracker, access));
        if access != Access::Read {
            known.1 = access;
        }
    }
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
        let tracker = Self::new(stream.origin().clone(), Placement::Device);
        // Work that another library captures does not run now, and that library orders its replays.
        if !stream.is_recording().unwrap_or(false) {
            let ready = stream.timeline().at(stream.timeline().work_queued());
            // A borrowed stream may be gone by the next access, which then needs this event.
            let _ = stream.timeline().record(stream.raw());
            tracker.merge(vec![ready]);
        }
        tracker
    }

    /// As `merge`, for memory all of whose accesses take the graph lock, and may be under way.
    pub fn merge_under_lock(&self, points: Vec<SyncPoint>) {
        let _lock = lock_graphs(std::iter::once((self, Access::Write)), true);
        self.merge(points);
    }

    /// Makes every later access wait for those of `other`, which will have no more of its own.
    pub fn inherit(&self, other: &Self) {
        let points = other.pending_accesses();
        // Events are recorded now, or each part of a buffer would wait for its siblings' work too.
        points.iter().for_each(|point| _ = point.event());
        self.merge(points);
    }
}
