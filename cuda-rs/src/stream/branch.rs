//! The streams of a recording, whose work becomes the nodes of a graph.
//!
//! Each is a *branch*. Its order is plain data: the nodes that its next one must follow. Forks,
//! events and waits only copy those lists. The later layers add the nodes.

use std::any::Any;
use std::sync::{Arc, Mutex, Weak};

use super::{Origin, RawStream, RecordingThread, Stream, Timeline};
use crate::context::Context;
use crate::driver::lock;
use crate::error::{Error, Result};

pub(crate) const OTHER_STREAM: &str = "a call on a stream that is not the recording's";

/// What the branches of one recording share.
struct Recording {
    /// By branch. It is empty once the recording has ended.
    tails: Mutex<Vec<Tail>>,
    /// Only a later layer can name its type.
    recorder: Box<dyn Any + Send + Sync>,
}

#[derive(Default)]
pub(crate) struct Tail {
    /// The nodes that the branch's next one depends on.
    pub nodes: Vec<usize>,
    /// Whether a loan is open, whose node is not among those yet.
    pub is_lent: bool,
}

pub(crate) struct Branch {
    recording: Arc<Recording>,
    pub index: usize,
}

/// The point of an event in a recording.
pub(super) struct Mark {
    recording: Weak<Recording>,
    nodes: Vec<usize>,
}

impl Branch {
    pub fn recorder(&self) -> &dyn Any {
        &*self.recording.recorder
    }

    /// Runs `change` on its tail, under a leaf lock. Fails if the recording has ended.
    pub fn with_tail<T>(&self, change: impl FnOnce(&mut Tail) -> Result<T>) -> Result<T> {
        change(lock(&self.recording.tails).get_mut(self.index).ok_or_else(Self::has_ended)?)
    }

    pub fn has_ended() -> Error {
        Error::invalid("the stream belongs to a recording that has ended")
    }

    /// Makes every later use of the recording's streams fail.
    pub fn end_recording(&self) {
        lock(&self.recording.tails).clear();
    }

    pub(super) fn mark(&self) -> Result<Mark> {
        let nodes = self.with_tail(|tail| tail.outside_loan().map(|nodes| nodes.clone()))?;
        Ok(Mark { recording: Arc::downgrade(&self.recording), nodes })
    }

    pub(super) fn wait_for(&self, mark: Option<&Mark>) -> Result<()> {
        let mark = mark.filter(|mark| mark.recording.as_ptr() == Arc::as_ptr(&self.recording));
        let mark = mark.ok_or_else(|| Error::not_recordable("a wait for an outside event"))?;
        self.with_tail(|tail| {
            let nodes = tail.outside_loan()?;
            nodes.extend(&mark.nodes);
            nodes.sort_unstable();
            nodes.dedup();
            Ok(())
        })
    }

    /// A new branch, which starts after this one's work so far.
    pub(super) fn fork(&self) -> Result<Self> {
        let (nodes, mut tails) = (self.mark()?.nodes, lock(&self.recording.tails));
        let index = Some(tails.len()).filter(|&len| len > 0).ok_or_else(Self::has_ended)?;
        tails.push(Tail { nodes, is_lent: false });
        Ok(Self { recording: self.recording.clone(), index })
    }
}

impl Tail {
    fn outside_loan(&mut self) -> Result<&mut Vec<usize>> {
        let (what, remedy) = ("an event or a fork inside a loan", "Move it out of the loan");
        if self.is_lent { Err(Error::NotRecordable { what, remedy }) } else { Ok(&mut self.nodes) }
    }
}

impl Stream {
    /// The first branch of a new recording.
    pub(crate) fn for_recording(
        context: &Context,
        recorder: impl Any + Send + Sync,
    ) -> Result<Self> {
        let raw = Arc::new(RawStream::for_recording(context.raw())?);
        let (tails, recorder) = (Mutex::new(vec![Tail::default()]), Box::new(recorder));
        let branch = Branch { recording: Arc::new(Recording { tails, recorder }), index: 0 };
        Ok(Self::of_branch(context, raw, branch))
    }

    /// The branches share a driver stream, as only one of them is captured at a time.
    pub(super) fn of_branch(context: &Context, raw: Arc<RawStream>, branch: Branch) -> Self {
        let origin = Origin { context: context.clone(), timeline: None };
        Self::of(raw, Timeline::new(None), origin, Some(branch))
    }

    #[inline]
    pub(crate) fn branch(&self) -> Option<&Branch> {
        self.0.branch.as_ref()
    }

    /// Whether its work goes into a graph instead of running: it belongs to a
    /// [recording](Context::record), or it is borrowed and its owner is capturing it.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] for another thread's per-thread default stream.
    #[doc(alias = "cuStreamIsCapturing")]
    #[inline]
    pub fn is_recording(&self) -> Result<bool> {
        Ok(self.branch().is_some() || self.is_captured_by_owner()?)
    }

    /// Whether it is borrowed and its owner is capturing it. The replays of such a graph are not
    /// tracked, so no [failure](crate#failures) passes through them.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] for another thread's per-thread default stream.
    #[inline]
    pub fn is_captured_by_owner(&self) -> Result<bool> {
        Ok(self.raw().is_borrowed && self.raw().is_capturing()?)
    }

    /// Fails if the stream or this thread is recording, or if the stream is another thread's.
    #[inline]
    pub(crate) fn refuse_recording(&self, what: &'static str) -> Result<()> {
        if self.is_recording()? {
            return Err(Error::not_recordable(what));
        }
        RecordingThread::refuse(OTHER_STREAM)
    }
}
