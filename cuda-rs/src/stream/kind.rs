//! The kinds of stream, and which of them run their work.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::thread::{self, ThreadId};

use cuda_sys::{CU_STREAM_LEGACY, CU_STREAM_PER_THREAD, CUstream};

use super::{RawPartition, RawStream, Stream};
use crate::compat;
use crate::error::{Error, Result};
use crate::graph::{Branch, RecordingThread};

pub(crate) enum StreamKind {
    /// We destroy it. Only this kind takes the fast path.
    Owned,
    /// Another library owns it, may capture it, and may destroy it once the `Stream` is dropped.
    Borrowed(Borrowed),
    /// We destroy it, and every call on it takes the partition's lock.
    Partition(Arc<RawPartition>),
    /// Its work becomes nodes of a graph. Its handle is the one stream on which the recording
    /// captures its loans.
    Recording(Branch),
}

pub(crate) struct Borrowed {
    /// The same for each adoption of the stream. No timeline has it as its id.
    pub(super) id: u64,
    /// For a per-thread default stream: the one thread on which its handle names it.
    thread: Option<ThreadId>,
    /// Tells it from the destroyed streams that had its handle, as the driver reuses handles.
    generation: OnceLock<u64>,
}

/// Whether this is one of the fixed handles, which name streams that nobody creates or destroys.
pub(crate) fn is_default_stream(raw: CUstream) -> bool {
    raw.is_null() || [CU_STREAM_LEGACY, CU_STREAM_PER_THREAD].contains(&raw)
}

impl Borrowed {
    /// The state of a stream that this thread is adopting.
    pub fn new(raw: CUstream) -> Self {
        static NEXT_THREAD: AtomicU64 = AtomicU64::new(1 << 62);
        thread_local!(static THIS_THREAD: u64 = NEXT_THREAD.fetch_add(1, Relaxed));
        let (number, thread) = if raw == CU_STREAM_PER_THREAD {
            (THIS_THREAD.with(|number| *number), Some(thread::current().id()))
        } else if raw.is_null() {
            (CU_STREAM_LEGACY as u64, None)
        } else {
            (raw as u64, None)
        };
        let generation = if is_default_stream(raw) { OnceLock::from(0) } else { OnceLock::new() };
        Self { id: 1 << 63 | number, thread, generation }
    }
}

impl RawStream {
    #[inline]
    pub fn is_borrowed(&self) -> bool {
        matches!(self.kind(), StreamKind::Borrowed(_))
    }

    /// Fails for a per-thread default stream that another thread has adopted.
    pub fn check_thread(&self) -> Result<()> {
        match self.kind() {
            StreamKind::Borrowed(Borrowed { thread: Some(owner), .. })
                if *owner != thread::current().id() =>
            {
                let reason = "a per-thread default stream works only on the thread that adopted it";
                Err(Error::invalid(reason))
            }
            _ => Ok(()),
        }
    }

    /// A borrowed stream's generation, for which the driver is asked once. Other streams have 0.
    #[inline]
    pub fn generation(&self) -> Result<u64> {
        let StreamKind::Borrowed(borrowed) = self.kind() else { return Ok(0) };
        if let Some(&known) = borrowed.generation.get() {
            return Ok(known);
        }
        // The query would invalidate a capture. Captured work has no failures, so it can wait.
        if self.is_capturing()? {
            return Ok(0);
        }
        let _current = self.context().enter()?;
        // SAFETY: the stream is alive.
        let id = unsafe { compat::stream_id(self.handle()) }?;
        Ok(*borrowed.generation.get_or_init(|| id))
    }
}

impl Stream {
    #[inline(always)]
    pub(crate) fn kind(&self) -> &StreamKind {
        self.raw().kind()
    }

    /// Whether its work goes into a graph instead of running: it belongs to a
    /// [recording](crate::Context::record), or it is borrowed and its owner is capturing it.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] for another thread's per-thread default stream.
    #[doc(alias = "cuStreamIsCapturing")]
    #[inline]
    pub fn is_recording(&self) -> Result<bool> {
        match self.kind() {
            StreamKind::Owned | StreamKind::Partition(_) => Ok(false),
            StreamKind::Borrowed(_) => self.raw().is_capturing(),
            StreamKind::Recording(_) => Ok(true),
        }
    }

    /// Whether it is borrowed and its owner is capturing it. The replays of such a graph are not
    /// tracked, so no [failure](crate#failures) passes through them.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] for another thread's per-thread default stream.
    #[inline]
    pub fn is_captured_by_owner(&self) -> Result<bool> {
        Ok(self.raw().is_borrowed() && self.raw().is_capturing()?)
    }

    /// The driver's stream, for a call that submits no work but needs the stream to run, such as a
    /// wait by the host. In a recording there is none, and `what` names the call in the error.
    #[inline]
    pub(crate) fn running(&self, what: &'static str) -> Result<&RawStream> {
        require!(!self.is_recording()?, Error::not_recordable(what));
        RecordingThread::refuse_other_stream()?;
        Ok(self.raw())
    }
}
