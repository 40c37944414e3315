//! The streams of a recording, whose work becomes the nodes of a graph.
//!
//! Each stream is a *branch*. Its order is plain data: its *tail*, which lists the nodes that its
//! next node must follow. Forks, events and waits only copy tails.
//!
//! Recording does not tell a buffer's tracker of any access, as nothing runs yet. It only makes the
//! graph [hold](crate::tracking::GraphBuffers::hold) the buffer.

use std::collections::BTreeMap;
use std::sync::Arc;

use cuda_sys::{CUgraphNode, CUstream};
use once_cell::sync::OnceCell;

use super::RecordingThread;
use super::draft::{Draft, NodePosition, PARTLY_REFUSED};
use super::loan::OpenCapture;
use super::node::LaunchNode;
use super::plan::NodeUses;
use super::temporaries::Temporaries;
use crate::context::Context;
use crate::driver::{Rank, RankedMutex};
use crate::error::{Error, Result};
use crate::launch::{Launch, ViolationRecords};
use crate::memory::{PoolChoice, Region, SharedAllocation};
use crate::stream::{RawStream, Stream, StreamKind};
use crate::tracking::{Uses, Work};
use crate::transfer::Operation;

/// What the branches of one recording share.
pub(super) struct Recording {
    pub state: RankedMutex<State>,
    /// The graph's id.
    pub graph: u64,
    /// The handle of every branch. Loans are captured on it, one at a time, and nothing runs on it.
    pub capture_stream: RawStream,
    /// Allocates the temporaries.
    allocator: OnceCell<Stream>,
    pub context: Context,
}

#[derive(Default)]
pub(super) struct State {
    /// `None` once the recording has ended.
    pub draft: Option<Draft>,

    pub capture: Option<OpenCapture>,
    temporaries: Temporaries,
    /// By branch and by the kernel's address. A launch inside a loan has no node of its own.
    pub last_launches: BTreeMap<(usize, usize), Option<LaunchNode>>,
}

pub(crate) struct Branch {
    pub(super) recording: Arc<Recording>,
    pub(super) index: usize,
}

/// An event of a recording: the tail that its branch had.
pub(crate) struct RecordedEvent {
    graph: u64,
    tail: Vec<usize>,
}

fn has_ended() -> Error {
    Error::invalid("the stream belongs to a recording that has ended")
}

impl Recording {
    pub fn new(context: &Context) -> Result<Arc<Self>> {
        let draft = Draft::new(context)?;
        let graph = draft.plan.id;
        let state = State { draft: Some(draft), ..State::default() };
        Ok(Arc::new(Self {
            graph,
            state: RankedMutex::new(Rank::Recording, state),
            capture_stream: RawStream::create(context.raw(), 0)?,
            allocator: OnceCell::new(),
            context: context.clone(),
        }))
    }

    /// The stream of a new branch, which starts after the nodes in `tail`.
    pub fn add_branch(self: &Arc<Self>, tail: Vec<usize>) -> Result<Stream> {
        let mut state = self.state.lock();
        let draft = state.draft()?;
        let branch = Branch { recording: self.clone(), index: draft.tails.len() };
        draft.tails.push(tail);
        drop(state);
        let kind = StreamKind::Recording(branch);
        // SAFETY: the branch keeps the recording alive, and so its stream.
        let raw = unsafe { RawStream::new(self.context.raw(), self.capture_stream.handle(), kind) };
        Ok(Stream::new(&self.context, raw))
    }

    /// Takes the draft, after which every use of the recording's streams fails.
    pub fn end(&self) -> Result<Draft> {
        let mut state = self.state.lock();
        let mut draft = state.draft.take().ok_or_else(has_ended)?;
        state.temporaries = Temporaries::default();
        if state.capture.is_some() {
            let reason = "the recording ended while another thread was in one of its loans";
            draft.refusal.get_or_insert(reason);
        }
        Ok(draft)
    }
}

impl State {
    pub fn draft(&mut self) -> Result<&mut Draft> {
        self.draft.as_mut().ok_or_else(has_ended)
    }

    /// Has the graph keep some work's buffers alive, and returns the uses of its node. Work that
    /// the branch cannot take is refused. This comes before the work is added, so that no error
    /// leaves a node without its buffers.
    pub fn hold(&mut self, branch: usize, uses: &Uses<'_>) -> Result<NodeUses> {
        let draft = self.draft.as_mut().ok_or_else(has_ended)?;
        if self.capture.as_ref().is_some_and(|capture| capture.branch != branch) {
            let what = "work on one stream during a loan on another";
            return Err(Error::NotRecordable { what, remedy: "Move it out of the loan" });
        }
        let node_uses = draft.node_uses(uses)?;
        draft.buffers.hold(uses);
        // Mutant: `Ok(NodeUses::new())`.
        Ok(node_uses)
    }

    /// A branch's tail. Inside a loan that is not known yet, as the loan's node comes at its end.
    fn tail(&mut self, branch: usize) -> Result<&mut Vec<usize>> {
        let draft = self.draft.as_mut().ok_or_else(has_ended)?;
        if self.capture.as_ref().is_some_and(|capture| capture.branch == branch) {
            let what = "an event or a fork inside a loan";
            return Err(Error::NotRecordable { what, remedy: "Move it out of the loan" });
        }
        Ok(&mut draft.tails[branch])
    }
}

impl Branch {
    /// Adds work to the graph, or refuses it.
    ///
    /// # Safety
    ///
    /// That of `Stream::submit`, for each replay. The context is current.
    pub unsafe fn record(&self, work: Work<'_>, uses: &Uses<'_>) -> Result<()> {
        if RecordingThread::graph() != Some(self.recording.graph) {
            RecordingThread::refuse_other_stream()?;
        }
        match work {
            // SAFETY: the caller vouches for the kernel.
            Work::Launch(launch) => unsafe { self.record_launch(&launch, uses) },
            // SAFETY: the caller vouches for the operations.
            Work::Operations(operations) => unsafe { self.record_operations(operations, uses) },
            Work::Loan { source, queue } => self.record_loan(source, queue, uses),
            Work::Prefetch { .. } => Ok(()),
            Work::Unrecordable { what, .. } | Work::OrderOnly { what } => {
                Err(Error::not_recordable(what))
            }
        }
    }

    /// # Safety
    ///
    /// That of `record`.
    unsafe fn record_launch(&self, launch: &Launch<'_>, uses: &Uses<'_>) -> Result<()> {
        let pointer = if launch.is_checked() { Some(self.records_pointer()?) } else { None };
        let mut state = self.recording.state.lock();
        let node_uses = state.hold(self.index, uses)?;
        let draft = state.draft()?;
        let kernel = Arc::as_ptr(launch.entry) as usize;
        draft.kernels.entry(kernel).or_insert_with(|| launch.entry.clone());
        let step = draft.failures.add(uses);
        let mut record_place = None;
        if let (Some(describe), Some(pointer)) = (launch.describe_violation(), &pointer) {
            let place = draft.failures.mark_checked_launch(step, describe, pointer);
            launch.set_record_place(place);
            record_place = Some(place);
        } else {
            draft.unchecked.get_or_insert("a kernel that is not checked");
        }

        // SAFETY: the caller vouches for the kernel, which is of the graph's context.
        let index = unsafe {
            self.add(&mut state, node_uses, |at| launch.add_node(at), |raw| launch.queue(raw))
        }?;
        let node =
            index.map(|index| LaunchNode { index, step, record_place, config: launch.config() });
        state.last_launches.insert((self.index, kernel), node);
        Ok(())
    }

    /// The word that points the graph's checked launches to their records, or a new one.
    fn records_pointer(&self) -> Result<Arc<ViolationRecords>> {
        let known = self.recording.state.lock().draft()?.failures.pointer.clone();
        match known {
            Some(pointer) => Ok(pointer),
            // Pinning waits for the context if the host is full, so it is done with no lock held.
            None => Ok(Arc::new(ViolationRecords::new(&self.recording.context, 0)?)),
        }
    }

    /// # Safety
    ///
    /// That of `record`.
    unsafe fn record_operations(&self, operations: &[Operation], uses: &Uses<'_>) -> Result<()> {
        let context = &self.recording.context;
        for used in uses.iter().flatten() {
            // On driver 580, such an operation sometimes ignores the dependencies of its graph.
            if used.region.allocation.context() != context && !operations.is_empty() {
                let what = "memory of another context: a graph can fill or copy only memory of its \
                            own context";
                return Err(Error::Unreachable { what: what.into() });
            }
        }
        let mut state = self.recording.state.lock();
        let node_uses = state.hold(self.index, uses)?;
        for (index, operation) in operations.iter().enumerate() {
            // SAFETY: the caller vouches for the operation.
            let added = unsafe {
                let create = |at: NodePosition<'_>| operation.add_node(at);
                self.add(&mut state, node_uses.clone(), create, |raw| operation.queue(raw))
            };
            if added.is_err() && index > 0 {
                // Each replay would do a part of the work, through which no failure would pass.
                state.draft()?.refusal.get_or_insert(PARTLY_REFUSED);
            }
            added?;
        }
        state.draft()?.failures.add(uses);
        Ok(())
    }

    /// Adds a node by `create`, and returns its index. Inside a loan, the work must keep its place
    /// among the other library's calls, so `queue` puts it into that loan's capture instead.
    fn add(
        &self,
        state: &mut State,
        node_uses: NodeUses,
        create: impl FnOnce(NodePosition<'_>) -> Result<CUgraphNode>,
        queue: impl FnOnce(CUstream) -> Result<()>,
    ) -> Result<Option<usize>> {
        let draft = state.draft.as_mut().ok_or_else(has_ended)?;
        let Some(capture) = &mut state.capture else {
            return draft.add_node(self.index, node_uses, create).map(Some);
        };
        capture.uses.extend(node_uses);
        queue(self.recording.capture_stream.handle())?;
        Ok(None)
    }

    /// Memory of at least this size for a temporary buffer, which no other user's handle has.
    pub fn allocate(&self, pool: PoolChoice<'_>, bytes: usize) -> Result<SharedAllocation> {
        let Recording { state, allocator, context, .. } = &*self.recording;
        let class = (pool.map_or(0, |pool| Arc::as_ptr(pool) as usize), bytes);
        let allocation = match self.reuse_temporary(class)? {
            Some(reused) => reused,
            None => {
                let stream = allocator.get_or_try_init(|| context.stream())?;
                let new = stream.allocate::<u8>(pool, bytes)?.0.into_allocation();
                self.initialise(&new)?;
                state.lock().temporaries.add(class, &new);
                new
            }
        };
        // Each replay starts with a new buffer, whatever an earlier one left in its memory.
        // Mutant: skip.
        state.lock().draft()?.failures.add(&[Region::whole(&allocation, bytes).overwritten()]);
        Ok(allocation)
    }

    fn reuse_temporary(&self, class: (usize, usize)) -> Result<Option<SharedAllocation>> {
        let State { draft, temporaries, .. } = &mut *self.recording.state.lock();
        let Draft { plan, tails, .. } = draft.as_ref().ok_or_else(has_ended)?;
        // Memory that another branch may still be using would make this branch wait for that one.
        let tail = &tails[self.index];
        Ok(temporaries.reuse(class, |memory| plan.is_idle_after(tail, memory.tracker.id())))
    }

    /// Refuses every other use of the memory until the first replay, which initialises it.
    pub fn initialise(&self, allocation: &SharedAllocation) -> Result<()> {
        self.recording.state.lock().draft()?.buffers.initialise(allocation)
    }

    pub fn event(&self) -> Result<RecordedEvent> {
        let tail = self.recording.state.lock().tail(self.index)?.clone();
        Ok(RecordedEvent { graph: self.recording.graph, tail })
    }

    /// Makes the branch's later work follow an event.
    pub fn wait_for(&self, event: &RecordedEvent) -> Result<()> {
        if event.graph != self.recording.graph {
            return Err(Error::not_recordable("a wait for another recording's event"));
        }
        let mut state = self.recording.state.lock();
        let tail = state.tail(self.index)?;
        tail.extend(&event.tail);
        tail.sort_unstable();
        tail.dedup();
        Ok(())
    }

    /// The stream of a new branch, which starts after this one's work so far.
    pub fn fork(&self) -> Result<Stream> {
        self.recording.add_branch(self.event()?.tail)
    }
}
