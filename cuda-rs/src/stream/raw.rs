//! The bare handles of streams and events, and the locks that calls on them take.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, TryLockError};
use std::thread::{self, ThreadId};

use cuda_sys::*;

use crate::compat::{self, Green};
use crate::context::{Owned, RawContext};
use crate::driver::{Handle, Rank, Ranked, retry_once};
use crate::error::{Code, Error, Result};
use crate::release::Cost;

/// The driver does not synchronise calls on a green context, so every call on it, its streams or
/// its events takes this lock. Another stream's wait for one of those events does not, because that
/// is a call on the other stream; a hardware test checks this under load.
pub(super) type RawPartition = Owned<Mutex<Green>>;

type InPartition = Option<Arc<RawPartition>>;

/// A stream or an event, with the partition that it belongs to.
pub(crate) struct Object<T> {
    handle: Handle<T>,
    partition: InPartition,
}

pub(crate) struct RawStream {
    object: Owned<Object<CUstream_st>>,
    /// Another library owns it, and may destroy it as soon as the `Stream` has been dropped.
    pub is_borrowed: bool,
    /// Whether it is neither borrowed, in a partition, nor used for recording.
    is_ordinary: bool,
    /// For a per-thread default stream: the one thread on which its handle names it.
    pub thread: Option<ThreadId>,
    /// See [`Self::generation`].
    generation: OnceLock<u64>,
    /// Driver 580 can lose a wait that is queued while another thread launches a graph on the same
    /// stream. This lock keeps the two apart.
    launch_lock: Mutex<()>,
}

pub(crate) type RawEvent = Owned<Object<CUevent_st>>;

impl<T> Object<T> {
    #[inline]
    pub fn handle(&self) -> *mut T {
        self.handle.get()
    }

    fn lock_partition(&self) -> Option<Ranked<MutexGuard<'_, Green>>> {
        self.partition.as_ref().map(|green| Rank::Launch.acquire(|| green.lock()))
    }

    /// Makes driver calls on the object, under its partition's lock if it has one.
    pub fn call<R>(&self, calls: impl FnOnce(*mut T) -> R) -> R {
        let _partition = self.lock_partition();
        calls(self.handle.0)
    }
}

/// A driver call that waits for, or asks about, the work before a stream's or an event's point.
type Wait<T> = fn(*mut T) -> Result<()>;

impl<T: 'static> Owned<Object<T>> {
    /// Makes a query, and returns whether the work has ended.
    fn query_with(&self, query: Wait<T>) -> Result<bool> {
        let _current = self.context().enter()?;
        has_ended(self.call(query))
    }

    /// As `query_with`, but answers `false` rather than wait for a partition's lock, which a launch
    /// holds for as long as its stream's queue is full.
    fn poll_with(&self, query: Wait<T>) -> Result<bool> {
        let _current = self.context().enter()?;
        match self.partition.as_ref().map(|green| green.try_lock()) {
            Some(Err(TryLockError::WouldBlock)) => Ok(false),
            _partition => has_ended(query(self.handle())),
        }
    }

    /// Makes a blocking call. In a partition it repeats `query` instead, as blocking under the
    /// partition's lock would stop every other thread that uses the partition.
    fn wait_with(&self, wait: Wait<T>, query: Wait<T>) -> Result<()> {
        while !self.query_with(if self.partition.is_some() { query } else { wait })? {
            thread::yield_now();
        }
        Ok(())
    }
}

/// Whether this is one of the fixed handles, which name streams that nobody creates or destroys.
pub(crate) fn is_default_stream(raw: CUstream) -> bool {
    raw.is_null() || [CU_STREAM_LEGACY, CU_STREAM_PER_THREAD].contains(&raw)
}

fn has_ended(answer: Result<()>) -> Result<bool> {
    match answer {
        Err(error) if error.is(Code::NOT_READY) => Ok(false),
        answer => answer.map(|()| true),
    }
}

// SAFETY: these two are given only the handles of live objects.
const QUERY_STREAM: Wait<CUstream_st> = |raw| unsafe { call!(cuStreamQuery(raw)) };
// SAFETY: as above.
const QUERY_EVENT: Wait<CUevent_st> = |raw| unsafe { call!(cuEventQuery(raw)) };

impl RawStream {
    pub fn create(context: &Arc<RawContext>, priority: i32) -> Result<Self> {
        let (_current, flags) = (context.enter()?, CU_STREAM_NON_BLOCKING.0 as _);
        // SAFETY: the call only writes its output, which is a new stream of this context.
        Ok(unsafe {
            Self::owned(context, get!(cuStreamCreateWithPriority(_, flags, priority))?, None)
        })
    }

    /// A new stream, whose work is to be captured and never run.
    pub fn for_recording(context: &Arc<RawContext>) -> Result<Self> {
        Ok(Self { is_ordinary: false, ..Self::create(context, 0)? })
    }

    /// A new stream in the same context and partition.
    pub fn create_beside(&self, priority: i32) -> Result<Self> {
        let Some(mut green) = self.object.lock_partition() else {
            return Self::create(self.context(), priority);
        };
        let raw = green.create_stream(priority)?;
        // SAFETY: the stream is new, and of this partition.
        Ok(unsafe { Self::owned(self.context(), raw.0, self.object.partition.clone()) })
    }

    /// # Safety
    ///
    /// `raw` is a stream of this context and partition, and nothing else destroys it.
    pub unsafe fn owned(context: &Arc<RawContext>, raw: CUstream, partition: InPartition) -> Self {
        let (is_ordinary, object) =
            (partition.is_none(), Object { handle: Handle(raw), partition });
        // SAFETY: the stream is ours, and the driver keeps it until its work has ended.
        let destroy = |it: &Object<_>| it.call(|raw| unsafe { call!(cuStreamDestroy(raw)) });
        let object = context.own(object, Cost::Quick, destroy);
        Self {
            object,
            is_borrowed: false,
            is_ordinary,
            thread: None,
            generation: OnceLock::from(0),
            launch_lock: Mutex::default(),
        }
    }

    /// # Safety
    ///
    /// `raw` is a stream of this context, and is alive whenever a method of the result is called.
    pub unsafe fn borrowed(context: &Arc<RawContext>, raw: CUstream) -> Self {
        let object = Object { handle: Handle(raw), partition: None };
        let object = context.own(object, Cost::Quick, |_| Ok(()));
        let thread = (raw == CU_STREAM_PER_THREAD).then(|| thread::current().id());
        Self {
            object,
            is_borrowed: true,
            is_ordinary: false,
            thread,
            generation: if is_default_stream(raw) { OnceLock::from(0) } else { OnceLock::new() },
            launch_lock: Mutex::default(),
        }
    }

    #[inline]
    pub fn handle(&self) -> CUstream {
        self.object.handle()
    }

    /// For a borrowed stream that this thread has adopted: a number that is the same for each
    /// adoption, and that no timeline has as its id.
    pub(super) fn borrowed_id(&self) -> Option<u64> {
        static NEXT_THREAD: AtomicU64 = AtomicU64::new(1 << 62);
        thread_local!(static THIS_THREAD: u64 = NEXT_THREAD.fetch_add(1, Relaxed));
        let number = match self.handle() {
            _ if !self.is_borrowed => return None,
            raw if raw == CU_STREAM_PER_THREAD => THIS_THREAD.with(|number| *number),
            raw if raw.is_null() => CU_STREAM_LEGACY as u64,
            raw => raw as u64,
        };
        Some(1 << 63 | number)
    }

    /// Tells a borrowed stream from the destroyed ones that had its handle, as the driver reuses
    /// handles. It is 0 for any other stream.
    #[inline]
    pub fn generation(&self) -> Result<u64> {
        self.generation.get().map_or_else(|| self.query_generation(), |known| Ok(*known))
    }

    #[cold]
    fn query_generation(&self) -> Result<u64> {
        // The query would invalidate a capture. Captured work has no failures, so it can wait.
        if self.is_capturing()? {
            return Ok(0);
        }
        let _current = self.context().enter()?;
        // SAFETY: the stream is alive.
        let id = unsafe { compat::stream_id(self.handle()) }?;
        Ok(*self.generation.get_or_init(|| id))
    }

    pub fn context(&self) -> &Arc<RawContext> {
        self.object.context()
    }

    #[inline]
    pub fn is_in_partition(&self) -> bool {
        self.object.partition.is_some()
    }

    #[inline]
    pub fn is_ordinary(&self) -> bool {
        self.is_ordinary
    }

    fn check_thread(&self) -> Result<()> {
        if self.thread.is_some_and(|owner| owner != thread::current().id()) {
            let reason = "a per-thread default stream works only on the thread that adopted it";
            return Err(Error::invalid(reason));
        }
        Ok(())
    }

    /// Whether it is in a stream capture.
    pub fn is_capturing(&self) -> Result<bool> {
        let (_current, mut status) = (self.context().enter()?, CU_STREAM_CAPTURE_STATUS_NONE);
        // SAFETY: the stream is alive, and the call only writes its output.
        self.call(|raw| unsafe { call!(cuStreamIsCapturing(raw, &mut status)) })?;
        Ok(status != CU_STREAM_CAPTURE_STATUS_NONE)
    }

    /// Makes driver calls that neither launch a graph nor make the stream wait.
    pub fn call<R>(&self, calls: impl FnOnce(CUstream) -> Result<R>) -> Result<R> {
        self.check_thread().and_then(|()| self.object.call(calls))
    }

    /// Makes driver calls that launch a graph or may make the stream wait, under the launch lock.
    /// In a partition, the partition's lock does that job.
    pub fn call_exclusive<R>(&self, calls: impl FnOnce(CUstream) -> Result<R>) -> Result<R> {
        let lock = || Rank::Launch.acquire(|| self.launch_lock.lock());
        let _launch_lock = (!self.is_in_partition()).then(lock);
        self.call(calls)
    }

    /// Makes a call of the stream-ordered allocator. Those take their context from the stream, so
    /// an ordinary stream saves the cost of making it current.
    #[inline(always)]
    pub fn call_allocator<R>(&self, call: impl FnOnce(CUstream) -> Result<R>) -> Result<R> {
        if self.is_ordinary() {
            return call(self.handle());
        }
        self.call_in_context(call)
    }

    #[inline(never)]
    fn call_in_context<R>(&self, call: impl FnOnce(CUstream) -> Result<R>) -> Result<R> {
        let _current = retry_once(|| self.context().enter())?;
        self.call(call)
    }

    /// Makes the stream's later work wait for `event`. The stream's context must be current.
    pub fn wait_on(&self, event: &RawEvent) -> Result<()> {
        // SAFETY: both are alive.
        self.call_exclusive(|raw| unsafe { call!(cuStreamWaitEvent(raw, event.handle(), 0)) })
    }

    pub fn is_done(&self) -> Result<bool> {
        self.object.query_with(QUERY_STREAM)
    }

    /// As `is_done`, but it waits for no lock.
    pub fn poll(&self) -> Result<bool> {
        self.object.poll_with(QUERY_STREAM)
    }

    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: `self` keeps the stream alive.
        self.object.wait_with(|raw| unsafe { call!(cuStreamSynchronize(raw)) }, QUERY_STREAM)
    }

    /// A new event that can be recorded on this stream, whose context must be current.
    pub(super) fn create_event(&self, flags: CUevent_flags) -> Result<RawEvent> {
        // SAFETY: creating only writes its output. An event for a partition's stream must be made
        // with the green context current, and the lock keeps that off every other thread.
        let raw = unsafe {
            match self.object.lock_partition() {
                None => get!(cuEventCreate(_, flags.0 as _)),
                Some(mut green) => {
                    call!(cuCtxPushCurrent(green.as_context()?))?;
                    let created = get!(cuEventCreate(_, flags.0 as _));
                    let _ = get!(cuCtxPopCurrent(_));
                    created
                }
            }
        }?;
        let event = Object { handle: Handle(raw), partition: self.object.partition.clone() };
        // SAFETY: the event is ours, and the driver keeps it until it has happened.
        let destroy = |it: &Object<_>| it.call(|raw| unsafe { call!(cuEventDestroy(raw)) });
        // A partition's lock is held for as long as a launch waits for room in the queue.
        let cost = if self.is_in_partition() { Cost::Blocking } else { Cost::Quick };
        Ok(self.context().own(event, cost, destroy))
    }

    /// Records one of this stream's events. The stream's context must be current.
    pub(super) fn record(&self, event: &RawEvent) -> Result<()> {
        // SAFETY: both are alive. Waits that were queued earlier keep the event's earlier state.
        self.call(|raw| unsafe { call!(cuEventRecord(event.handle(), raw)) })
    }
}

impl RawEvent {
    pub fn is_done(&self) -> Result<bool> {
        self.query_with(QUERY_EVENT)
    }

    /// As `is_done`, but it waits for no lock.
    pub fn poll(&self) -> Result<bool> {
        self.poll_with(QUERY_EVENT)
    }

    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: `self` keeps the event alive.
        self.wait_with(|raw| unsafe { call!(cuEventSynchronize(raw)) }, QUERY_EVENT)
    }
}
