//! The state that the streams of one recording share.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread::{self, ThreadId};

use once_cell::sync::OnceCell;

use super::GraphMemory;
use super::branch::Branch;
use super::draft::{Draft, PARTLY_REFUSED};
use super::loan::OpenCapture;
use super::node::LaunchNode;
use super::plan::Needs;
use super::temporaries::Temporaries;
use crate::context::Context;
use crate::driver::{Rank, RankedMutex};
use crate::error::{Error, Result};
use crate::stream::{RawStream, Stream, StreamKind};
use crate::tracking::{Access, Use, Uses};

pub(super) struct Recording {
    pub state: RankedMutex<State>,
    /// The graph's id.
    pub graph: u64,
    /// The handle of every branch. Loans are captured on it, one at a time, and nothing runs on it.
    pub capture_stream: RawStream,
    /// Allocates the temporaries' blocks.
    pub allocator: OnceCell<Stream>,
    pub context: Context,
}

#[derive(Default)]
pub(super) struct State {
    /// `None` once the recording has ended.
    pub draft: Option<Draft>,
    pub capture: Option<OpenCapture>,
    pub temporaries: Temporaries,
    /// The thread that is in the closure of a loop or a condition.
    pub body_thread: Option<ThreadId>,
    /// By branch and by the kernel's address. Only a launch in the root has a node of its own.
    pub last_launches: BTreeMap<(usize, usize), Option<LaunchNode>>,
    branches: usize,
}

/// The draft of a recording that can still take work.
pub(super) fn open(draft: &mut Option<Draft>) -> Result<&mut Draft> {
    let has_ended = || Error::invalid("the stream belongs to a recording that has ended");
    let draft = draft.as_mut().ok_or_else(has_ended)?;
    require!(!draft.is_abandoned(), "{PARTLY_REFUSED}");
    Ok(draft)
}

impl Recording {
    pub fn new(context: &Context, memory: Option<&GraphMemory>) -> Result<Arc<Self>> {
        let draft = Draft::new(context, memory)?;
        let graph = draft.id;
        let state = State { draft: Some(draft), ..State::default() };
        Ok(Arc::new(Self {
            graph,
            state: RankedMutex::new(Rank::Recording, state),
            capture_stream: RawStream::create(context.raw(), 0)?,
            allocator: OnceCell::new(),
            context: context.clone(),
        }))
    }

    /// The stream of a new branch.
    pub fn add_branch(self: &Arc<Self>) -> Stream {
        let mut state = self.state.lock();
        let branch = Branch { recording: self.clone(), index: state.branches };
        state.branches += 1;
        drop(state);
        let kind = StreamKind::Recording(branch);
        // SAFETY: the branch keeps the recording alive, and so its stream.
        let raw = unsafe { RawStream::new(self.context.raw(), self.capture_stream.handle(), kind) };
        Stream::new(&self.context, raw)
    }

    /// Takes the draft, after which every use of the recording's streams fails.
    pub fn end(&self) -> Option<Draft> {
        let mut state = self.state.lock();
        let mut draft = state.draft.take()?;
        let temporaries = std::mem::take(&mut state.temporaries);
        if let Some(capture) = &state.capture {
            let reason = "the recording ended while another thread was in one of its loans";
            draft.refusal.get_or_insert(reason);
            if capture.is_in_place() {
                draft.abandon();
            }
        }
        drop(state);
        if draft.scopes.is_in_body() {
            draft.refusal.get_or_insert("the recording ended inside a loop or a condition");
        }
        temporaries.finish(&mut draft);
        Some(draft)
    }
}

impl State {
    pub fn draft(&mut self) -> Result<&mut Draft> {
        open(&mut self.draft)
    }

    /// Fails if this thread's work would go into the body of another thread's loop or condition.
    pub fn check_thread(&self) -> Result<()> {
        if self.body_thread.is_some_and(|thread| thread != thread::current().id()) {
            let what = "work from one thread while another is in a loop or a condition";
            return Err(Error::NotRecordable { what, remedy: "Queue it from that thread" });
        }
        Ok(())
    }

    /// Has the graph keep some work's buffers alive, and returns what its node needs. Work that the
    /// branch cannot take is refused. This comes before the work is added, so that no error leaves
    /// a node without its buffers.
    pub fn hold(&mut self, branch: usize, uses: &Uses<'_>) -> Result<Needs> {
        self.check_thread()?;
        let draft = open(&mut self.draft)?;
        if self.capture.as_ref().is_some_and(|capture| capture.branch != branch) {
            let what = "work on one stream during a loan on another";
            return Err(Error::NotRecordable { what, remedy: "Move it out of the loan" });
        }
        let node_uses = draft.node_uses(uses)?;
        draft.buffers.hold(uses);
        for fingerprint in draft.scopes.fingerprints() {
            fingerprint.note_uses(uses);
        }
        let has_unseen_users = |used: &Use<'_>| {
            used.access != Access::Read && used.region.allocation.has_untracked_names()
        };
        // Mutant: `false`.
        let is_barrier = uses.iter().flatten().any(has_unseen_users);
        Ok(Needs { uses: node_uses, is_barrier, ..Needs::default() })
    }

    /// Whether this thread's work is now a part of a loan for which its caller has vouched.
    pub fn is_in_replayable_loan(&self) -> bool {
        let threads = self.capture.iter().flat_map(|capture| &capture.vouching_threads);
        threads.into_iter().any(|&thread| thread == thread::current().id())
    }
}
