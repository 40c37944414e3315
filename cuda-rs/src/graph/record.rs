//! Records the work of a stream as a graph.
//!
//! The stream is in the driver's capture only for the length of one call or one loan. What that
//! queues becomes a child graph, which the driver flattens when it instantiates the whole. So every
//! kind of work is recorded by the code that runs it, and between calls nothing is forbidden.

use std::sync::{Arc, Mutex, MutexGuard};

use cuda_sys::{CU_STREAM_CAPTURE_MODE_RELAXED, CUstream};
use once_cell::sync::OnceCell;

use super::Graph;
use super::draft::{Draft, HeldBuffer, check_uses, hold, own_graph};
use super::failures::effects;
use super::plan::Uses;
use super::temporaries::Temporaries;
use crate::context::{Context, RawPool};
use crate::driver::{Rank, Ranked};
use crate::error::{Code, Error, Result};
use crate::failure::{Effect, Fallible, capture_input_check};
use crate::memory::{Describe, RecordPlace, Recorder, Records, SharedAllocation, Use};
use crate::stream::{Branch, OTHER_STREAM, RecordingThread, Stream};
use crate::tracking::Work;

const EMPTY_LOAN: &str = "a loan queued nothing on the recording's stream. Bind the library to \
    that stream's `as_raw()` inside the loan: on any other stream, its calls run at once";
const FAILED_LOAN: &str = "the recording went on after the driver had refused a part of it";
const OPEN_LOAN: &str = "the recording ended while another thread was in one of its loans";

struct GraphRecorder {
    state: Mutex<State>,
    /// Allocates the temporaries. Unlike the recording's streams, it runs.
    allocator: OnceCell<Stream>,
    context: Context,
    graph: u64,
}

#[derive(Default)]
struct State {
    /// `None` once the recording has ended.
    draft: Option<Draft>,
    temporaries: Temporaries,
    capture: Option<OpenCapture>,
}

/// A capture of the driver's. Work that is queued inside a loan joins the loan's.
struct OpenCapture {
    branch: usize,
    /// How many calls are in it. The last to leave ends it.
    calls: usize,
    uses: Uses,
}

impl Context {
    /// Records all that `step` does to a stream as a graph, and returns that with the closure's
    /// result. Nothing runs until a [replay](Stream::replay).
    ///
    /// `step` can be the very function that is run on an ordinary stream:
    ///
    /// - Launches, fills, copies between buffers, and [forks](Stream::fork) with their events are
    ///   recorded. A launch's values are those of now.
    /// - A [loan](Stream::lend) records what another library queues in it. Bind the library to the
    ///   stream inside the loan, and give it any workspace that it would otherwise allocate.
    /// - New buffers belong to the graph, and share memory where their lives do not overlap. One
    ///   that outlives the recording gives [`Error::InUse`] until the first replay, and each replay
    ///   writes it anew.
    /// - Anything else, such as a wait or a copy of a borrowed slice, gives
    ///   [`Error::NotRecordable`] at that call, and leaves the recording as it was.
    /// - So does all that would be done once and not in each replay, on this thread: work on any
    ///   other stream, a host view, a new host buffer, and [`Global::get`](crate::Global::get) and
    ///   `set`. Put set-up work in [`Stream::outside_recording`].
    ///
    /// Other threads' work runs as usual meanwhile. Each recorded call blocks while another thread
    /// is waiting for the whole context.
    ///
    /// ```
    /// use cuda_rs::{DeviceBuffer, Result, Stream};
    ///
    /// /// Appends a 9 to the last two elements.
    /// fn step(stream: &Stream, input: &DeviceBuffer<u32>) -> Result<DeviceBuffer<u32>> {
    ///     let mut output = stream.alloc(3)?.fill(stream, 9)?;
    ///     stream.copy(&input.slice(1..)?, &mut output.slice_mut(..2)?)?;
    ///     Ok(output)
    /// }
    ///
    /// # let gpu = cuda_rs::Device::fastest()?.context()?;
    /// # let stream = gpu.stream()?;
    /// let mut input = stream.upload(&[1, 2, 3])?;
    /// assert_eq!(stream.download(&step(&stream, &input)?)?, [2, 3, 9]);
    ///
    /// let (mut graph, output) = gpu.record(|stream| step(stream, &input))?;
    /// stream.copy(&[4, 5, 6], &mut input)?;
    /// // SAFETY: the graph has no launch and no loan.
    /// unsafe { stream.replay(&mut graph) }?;
    /// assert_eq!(stream.download(&output)?, [5, 6, 9]);
    /// # Ok::<(), cuda_rs::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The closure's own. [`Error::InvalidArgument`] if a loan of any memory queued nothing, or if
    /// the closure went on after a loan had failed. [`Error::Outdated`] before CUDA 11.4.
    #[doc(alias("cuStreamBeginCapture", "cuStreamEndCapture", "cuGraphAddChildGraphNode"))]
    pub fn record<R, E: From<Error>>(
        &self,
        step: impl FnOnce(&Stream) -> Result<R, E>,
    ) -> Result<(Graph, R), E> {
        let (mut draft, result) = record(self, step)?;
        Ok((Graph { executable: draft.instantiate()?, draft }, result))
    }
}

impl Graph {
    /// Replaces its work with a new [recording](Context::record), for the replays that are queued
    /// from now on. If only grids, blocks, values and buffers differ, the driver updates the graph
    /// in place. With other kernels or other clusters, a new graph is made.
    ///
    /// The old work's buffers and modules are dropped as they are with a graph. Its [`Node`]s no
    /// longer belong to it.
    ///
    /// # Errors
    ///
    /// As for [`Context::record`]. The graph then stays as it was, unless the driver has refused
    /// both to update it and to make a new one. Its replays then fail until this call succeeds.
    ///
    /// [`Node`]: crate::Node
    #[doc(alias = "cuGraphExecUpdate")]
    pub fn record_again<R, E: From<Error>>(
        &mut self,
        step: impl FnOnce(&Stream) -> Result<R, E>,
    ) -> Result<R, E> {
        RecordingThread::refuse("an update of another graph")?;
        let context = self.draft.context.clone();
        let (mut draft, result) = record(&context, step)?;
        self.load(&mut draft)?;
        draft.buffers.follow(&self.draft.buffers);
        self.draft = draft;
        Ok(result)
    }
}

fn record<R, E: From<Error>>(
    context: &Context,
    step: impl FnOnce(&Stream) -> Result<R, E>,
) -> Result<(Draft, R), E> {
    /// Ends the recording also if `step` panics, as clones of its stream may live on.
    struct Ending<'a>(&'a Stream, &'a GraphRecorder);

    impl Ending<'_> {
        fn take_draft(&self) -> Option<Draft> {
            let mut state = self.1.lock();
            self.0.branch().into_iter().for_each(Branch::end_recording);
            state.temporaries = Temporaries::default();
            let refusal = state.capture.as_ref().map(|_| OPEN_LOAN);
            state.draft.take().map(|draft| Draft { refusal: draft.refusal.or(refusal), ..draft })
        }
    }

    impl Drop for Ending<'_> {
        fn drop(&mut self) {
            self.take_draft();
        }
    }

    let draft = Draft::new(context)?;
    let graph = draft.plan.id;
    let state = Mutex::new(State { draft: Some(draft), ..State::default() });
    let allocator = OnceCell::new();
    let recorder = Arc::new(GraphRecorder { state, allocator, context: context.clone(), graph });
    let stream = Stream::for_recording(&recorder.context, recorder.clone() as Arc<dyn Recorder>)?;
    let ending = Ending(&stream, &recorder);
    let recording_thread = RecordingThread::enter(Some(graph));
    let result = step(&stream)?;
    drop(recording_thread);
    let mut draft = ending.take_draft().ok_or_else(Branch::has_ended)?;
    draft.failures.finish(context)?;
    Ok((draft, result))
}

impl GraphRecorder {
    fn lock(&self) -> Ranked<MutexGuard<'_, State>> {
        Rank::Recording.acquire(|| self.state.lock())
    }
}

impl State {
    fn draft(&mut self) -> Result<&mut Draft> {
        self.draft.as_mut().ok_or_else(Branch::has_ended)
    }

    /// Begins a capture, or joins the one that is open.
    fn enter(&mut self, raw: CUstream, branch: &Branch, uses: &[Option<Use<'_>>]) -> Result<()> {
        let keys = check_uses(&self.draft()?.context, uses)?;
        match &mut self.capture {
            Some(open) if open.branch != branch.index => {
                let what = "work on one stream during a loan on another";
                return Err(Error::NotRecordable { what, remedy: "Move it out of the loan" });
            }
            Some(open) => {
                open.calls += 1;
                open.uses.extend(keys);
            }
            None => {
                // SAFETY: the stream is ours. This mode forbids nothing on other streams.
                unsafe { call!(cuStreamBeginCapture(raw, CU_STREAM_CAPTURE_MODE_RELAXED)) }?;
                self.capture = Some(OpenCapture { branch: branch.index, calls: 1, uses: keys });
            }
        }
        self.draft().map(|draft| hold(&mut draft.buffers, uses))
    }

    /// Leaves the capture. The last call to do so adds it as a node, unless its work has failed.
    /// Returns whether the capture has ended with nothing in it.
    fn leave(&mut self, stream: &Stream, branch: &Branch, has_failed: bool) -> Result<bool> {
        self.capture.iter_mut().for_each(|open| open.calls -= 1);
        let Some(open) = self.capture.take_if(|open| open.calls == 0) else { return Ok(false) };
        let (mut child, mut nodes) = (std::ptr::null_mut(), 0);
        // SAFETY: the stream is ours and in a capture, whose graph is ours too.
        let child = unsafe {
            let ended = call!(cuStreamEndCapture(stream.raw().handle(), &mut child));
            ended.map(|()| own_graph(stream.context(), child))
        };
        let Draft { raw, plan, refusal, .. } = self.draft()?;
        branch.with_tail(|tail| {
            tail.is_lent = false;
            let child = child.as_ref().map_err(explain_capture)?.0;
            // SAFETY: the graph is alive. With no list, the call only counts.
            unsafe { call!(cuGraphGetNodes(child, std::ptr::null_mut(), &mut nodes)) }?;
            if nodes > 0 && !has_failed {
                // SAFETY: both graphs and the nodes are alive, and the driver copies the child.
                let added = plan.add(branch.index, &tail.nodes, open.uses, |before| unsafe {
                    get!(cuGraphAddChildGraphNode(_, raw.0, before.as_ptr(), before.len(), child))
                });
                let added = added.inspect_err(|_| *refusal = Some(FAILED_LOAN));
                tail.nodes = vec![added.map_err(explain_child)?];
            }
            Ok(nodes == 0)
        })
    }
}

fn explain_capture(error: &Error) -> Error {
    let what = "a call that was made meanwhile, on this or another thread,";
    let remedy = "A loan must not wait for its stream, and no other library for the whole context";
    match error.code() {
        Some(Code::STREAM_CAPTURE_INVALIDATED) => Error::NotRecordable { what, remedy },
        code => Error::Driver { call: "cuStreamEndCapture", code: code.unwrap_or(Code::UNKNOWN) },
    }
}

fn explain_child(error: Error) -> Error {
    let what = "a library's own allocation";
    let remedy = "Lend it a workspace, as by `cublasSetWorkspace` after `cublasSetStream`";
    error.when(Code::NOT_SUPPORTED, || Error::NotRecordable { what, remedy })
}

impl Recorder for GraphRecorder {
    fn add(
        &self,
        (stream, branch): (&Stream, &Branch),
        kind: Work,
        uses: &[Option<Use<'_>>],
        fallible: Fallible<'_>,
        work: Box<dyn FnOnce(CUstream) -> Result<()> + '_>,
    ) -> Result<()> {
        if RecordingThread::graph() != Some(self.graph) {
            RecordingThread::refuse(OTHER_STREAM)?;
        }
        if let Fallible::Source(source) = fallible {
            let needs_check = self.lock().draft()?.failures.needs_input_check(source);
            if needs_check {
                // SAFETY: `add` runs work in a capture of the stream, whose context is current.
                let check = Box::new(|raw| unsafe { capture_input_check(raw) });
                self.add((stream, branch), Work::OrderOnly, uses, Fallible::No, check)?;
            }
        }
        let (_no_waits, raw) = (self.context.raw().captures.begin(), stream.raw().handle());
        let mut state = self.lock();
        let is_nested = state.capture.is_some();
        state.enter(raw, branch, uses)?;
        // As in a run, a fallible loan gets its number before the loans inside it.
        if let Fallible::Source(source) = fallible {
            state.draft()?.failures.add(effects(uses), Fallible::Source(source));
        }
        let needs_step = kind != Work::OrderOnly && !matches!(fallible, Fallible::Source(_));
        let result = if kind == Work::Loan {
            state.draft.iter_mut().for_each(|draft| draft.unchecked = Some("a loan"));
            let _ = branch.with_tail(|tail| Ok(std::mem::replace(&mut tail.is_lent, true)));
            drop(state);
            let result = work(raw);
            state = self.lock();
            result
        } else {
            work(raw)
        };
        let left = state.leave(stream, branch, result.is_err());
        // Calls inside a loan have reported success, so without their work the graph is wrong.
        let refusal = match &left {
            Err(_) if kind == Work::Loan => Some(FAILED_LOAN),
            Ok(true) if kind == Work::Loan && !is_nested => {
                uses.iter().flatten().any(|used| used.region.len > 0).then_some(EMPTY_LOAN)
            }
            _ => None,
        };
        if let Some(draft) = &mut state.draft {
            draft.refusal = draft.refusal.or(refusal);
            if needs_step && result.is_ok() && left.is_ok() {
                draft.failures.add(effects(uses), fallible);
            }
        }
        result.and(left.map(drop))
    }

    fn allocate(
        &self,
        branch: &Branch,
        pool: Option<&Arc<RawPool>>,
        bytes: usize,
    ) -> Result<SharedAllocation> {
        let class = (pool.map_or(0, |pool| Arc::as_ptr(pool) as usize), bytes);
        let (tail, mut state) = (branch.with_tail(|tail| Ok(tail.nodes.clone()))?, self.lock());
        let State { draft, temporaries, .. } = &mut *state;
        let plan = &draft.as_ref().ok_or_else(Branch::has_ended)?.plan;
        // Memory that another branch may still be using would make this one wait for that.
        let reused = temporaries.reuse(class, |it| plan.is_idle_after(&tail, it.tracker.key()));
        drop(state);
        let allocation = match reused {
            Some(reused) => reused,
            None => {
                let stream = self.allocator.get_or_try_init(|| self.context.stream())?;
                let new = stream.allocate::<u8>(pool, bytes)?.0.into_allocation();
                self.initialise(&new)?;
                self.lock().temporaries.add(class, &new);
                new
            }
        };
        // Each replay starts with a new buffer, whatever an earlier one left in its memory.
        let renewed = [(&allocation.key, Effect::Overwrite)];
        self.lock().draft()?.failures.add(renewed.into_iter(), Fallible::No);
        Ok(allocation)
    }

    fn initialise(&self, allocation: &SharedAllocation) -> Result<()> {
        let hold = || HeldBuffer::of(allocation);
        self.lock().draft()?.buffers.initialise(&allocation.tracker, hold)
    }

    fn keep(&self, module: Box<dyn Send + Sync>, is_checked: bool) -> Result<()> {
        self.lock().draft().map(|draft| draft.keep(module, is_checked))
    }

    fn reserve_record(&self, kernel: &Arc<Describe>) -> Result<(RecordPlace, usize)> {
        // Pinning waits for the context if the host is full, so it is done with no lock held.
        let known = self.lock().draft()?.failures.pointer.clone();
        let pointer = match known {
            Some(pointer) => pointer,
            None => Arc::new(Records::new(&self.context, 0)?),
        };
        let reserved = self.lock().draft()?.failures.reserve(kernel, &pointer);
        Ok(reserved)
    }
}
