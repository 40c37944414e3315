//! Stream capture: while it lasts, a stream's work becomes the nodes of a graph.
//!
//! A call that a real driver forbids during a capture fails here too, and invalidates it.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::{self, ThreadId};

use cuda_sys::*;

use super::graph::{Action, Graph};
use super::stream::LockedStream;
use crate::ffi::{In, Out};
use crate::schedule::StreamKind;
use crate::state::{self, Id, State};
use crate::{Result, ensure};

/// The calls that a thread may not make during a capture, unless its mode or the capture's allows.
/// `cuEventQuery` and `cuEventSynchronize` are such calls too, but check for themselves, because a
/// captured event has an error of its own.
const UNSAFE_CALLS: &str = "cuCtxSetLimit cuMemAlloc cuMemAllocAsync cuMemAllocFromPoolAsync \
    cuMemAllocHost cuMemAllocManaged cuMemFree cuMemFreeAsync cuMemFreeHost cuMemHostAlloc \
    cuMemHostUnregister cuModuleUnload cuStreamQuery cuStreamSynchronize";

/// How many captures are open, so that other calls need not lock the state to find none.
static OPEN: AtomicUsize = AtomicUsize::new(0);

thread_local!(static MODE: Cell<CUstreamCaptureMode> = const { Cell::new(CU_STREAM_CAPTURE_MODE_GLOBAL) });

#[derive(Default)]
pub struct Captures {
    open: BTreeMap<Id, Capture>,
    /// The point that each captured stream has reached.
    streams: BTreeMap<Id, Point>,
}

struct Capture {
    /// The stream that began it.
    origin: Id,
    context: Id,
    /// The indices of the nodes that it has added. Its graph has the capture's own id, and the
    /// program may add nodes to that too.
    nodes: Vec<usize>,
    /// What `cuStreamGetCaptureInfo` last listed for each stream, which the program may still read.
    listed: BTreeMap<Id, Dependencies>,
    mode: CUstreamCaptureMode,
    thread: ThreadId,
    is_invalid: bool,
}

/// Nodes, and a `CUgraphEdgeData` for each. Zeros describe an ordinary dependency.
type Dependencies = (Vec<Id>, Vec<[u8; 8]>);

/// A capture, and the nodes that later work depends on.
#[derive(Clone)]
pub struct Point {
    capture: Id,
    nodes: Vec<usize>,
}

exports! {
    fn cuStreamBeginCapture_v2(stream: Id, mode: CUstreamCaptureMode) {
        let LockedStream { mut state, context, stream } = LockedStream::capturable(stream)?;
        ensure(mode.0 <= CU_STREAM_CAPTURE_MODE_RELAXED.0)?;
        if state.schedule.streams[&stream].kind == StreamKind::Legacy {
            return Err(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
        }
        if state.captures.point(stream).is_some() {
            return Err(CUDA_ERROR_ILLEGAL_STATE);
        }
        let (id, thread) = (state.insert_graph(Graph::default()), thread::current().id());
        let (nodes, listed, is_invalid) = Default::default();
        let capture = Capture { origin: stream, context, nodes, listed, mode, thread, is_invalid };
        state.captures.open.insert(id, capture);
        state.captures.streams.insert(stream, Point { capture: id, nodes: Vec::new() });
        OPEN.fetch_add(1, Relaxed);
        Ok(())
    }

    fn cuStreamEndCapture(stream: Id, graph: Out<Id>) {
        let LockedStream { mut state, stream, .. } = LockedStream::capturable(stream)?;
        let ended = state.end_capture(stream);
        graph.set_if_wanted(ended.unwrap_or_default());
        ended.map(drop)
    }

    fn cuStreamIsCapturing(stream: Id, status: Out<CUstreamCaptureStatus>) {
        let LockedStream { state, stream, .. } = LockedStream::capturable(stream)?;
        status.set(state.captures.status(stream))
    }

    fn cuThreadExchangeStreamCaptureMode(mode: In<CUstreamCaptureMode>) {
        let new = mode.get()?;
        ensure(new.0 <= CU_STREAM_CAPTURE_MODE_RELAXED.0)?;
        // SAFETY: the parameter is an output too.
        unsafe { std::mem::transmute::<In<CUstreamCaptureMode>, Out<CUstreamCaptureMode>>(mode) }.set(MODE.replace(new))
    }
}

/// Fails, and invalidates the captures concerned, if this thread may not make this call now.
pub fn check_call(name: &str) -> Result {
    if OPEN.load(Relaxed) == 0 || !UNSAFE_CALLS.split(' ').any(|call| call == name) {
        return Ok(());
    }
    state::lock().captures.forbid_unsafe_call(name)
}

impl Captures {
    /// Invalidates the captures whose modes forbid this thread an unsafe call, and fails if any do.
    pub fn forbid_unsafe_call(&mut self, name: &str) -> Result {
        if self.open.is_empty() {
            return Ok(());
        }
        let (mode, thread) = (MODE.get(), thread::current().id());
        self.forbid(name, |capture| match capture.thread == thread {
            true => ![mode, capture.mode].contains(&CU_STREAM_CAPTURE_MODE_RELAXED),
            false => [mode, capture.mode] == [CU_STREAM_CAPTURE_MODE_GLOBAL; 2],
        })
    }

    pub fn point(&self, stream: Id) -> Option<&Point> {
        self.streams.get(&stream)
    }

    pub fn status(&self, stream: Id) -> CUstreamCaptureStatus {
        match self.point(stream).map(|point| self.open[&point.capture].is_invalid) {
            None => CU_STREAM_CAPTURE_STATUS_NONE,
            Some(true) => CU_STREAM_CAPTURE_STATUS_INVALIDATED,
            Some(false) => CU_STREAM_CAPTURE_STATUS_ACTIVE,
        }
    }

    /// Whether an open capture is building this graph.
    pub fn is_building(&self, graph: Id) -> bool {
        self.open.contains_key(&graph)
    }

    /// Invalidates the captures that are `concerned`, and fails if there are any.
    fn forbid(&mut self, what: &str, concerned: impl Fn(&Capture) -> bool) -> Result {
        let captures = self.open.values_mut().filter(|capture| concerned(capture));
        if captures.map(|capture| capture.is_invalid = true).count() == 0 {
            return Ok(());
        }
        report!("{what} is not allowed during a stream capture, and has invalidated it");
        Err(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)
    }

    pub fn forbid_in_context(&mut self, context: Id) -> Result {
        self.forbid("a wait for the context", |capture| capture.context == context)
    }

    pub fn forbid_on_stream(&mut self, stream: Id) -> Result {
        let point = self.point(stream).cloned();
        point.map_or(Ok(()), |point| self.forbid_at(&point, "this use of the stream"))
    }

    pub fn forbid_at(&mut self, point: &Point, what: &str) -> Result {
        let origin = self.open.get(&point.capture).map(|capture| capture.origin);
        self.forbid(what, |capture| Some(capture.origin) == origin)
    }

    /// Makes a stream wait for a captured event, which brings the stream into that capture.
    pub fn join(&mut self, stream: Id, event: &Point) -> Result {
        ensure(self.open.contains_key(&event.capture))?;
        let new = || Point { capture: event.capture, nodes: Vec::new() };
        let point = self.streams.entry(stream).or_insert_with(new);
        if point.capture != event.capture {
            return self.forbid_on_stream(stream).or(Err(CUDA_ERROR_STREAM_CAPTURE_MERGE));
        }
        point.nodes.extend(&event.nodes);
        point.nodes.sort_unstable();
        point.nodes.dedup();
        Ok(())
    }
}

impl State {
    /// Ends the capture that a stream began, and returns its graph.
    pub fn end_capture(&mut self, stream: Id) -> Result<Id> {
        let Captures { open, streams } = &mut self.captures;
        let Point { capture: id, nodes: last } =
            streams.get(&stream).ok_or(CUDA_ERROR_ILLEGAL_STATE)?.clone();
        let capture = &open[&id];
        if capture.origin != stream {
            return Err(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
        }
        if capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED
            && capture.thread != thread::current().id()
        {
            return Err(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
        }
        let ended = if capture.is_invalid {
            Err(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED)
        } else if self.graphs[&id].all_precede(&capture.nodes, &last) {
            Ok(id)
        } else {
            Err(CUDA_ERROR_STREAM_CAPTURE_UNJOINED)
        };
        streams.retain(|_, point| point.capture != id);
        open.remove(&id);
        OPEN.fetch_sub(1, Relaxed);
        ended.inspect_err(|_| _ = self.graphs.remove(&id))
    }

    /// Adds a node to the capture of a stream that is in one.
    pub fn capture_node(&mut self, stream: Id, action: Action) -> Result {
        let (id, Captures { open, streams }) = (self.new_id(), &mut self.captures);
        let point = streams.get_mut(&stream).ok_or(CUDA_ERROR_ILLEGAL_STATE)?;
        let capture = open.get_mut(&point.capture).filter(|capture| !capture.is_invalid);
        let capture = capture.ok_or(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED)?;
        let graph = self.graphs.get_mut(&point.capture).expect("a capture keeps its graph");
        point.nodes = vec![graph.push(id, std::mem::take(&mut point.nodes), action)];
        capture.nodes.extend(&point.nodes);
        Ok(())
    }

    /// The graph that a stream is being captured into, and what its next node will depend on.
    pub fn capture_dependencies(&mut self, stream: Id) -> Option<(Id, &Dependencies)> {
        let Captures { open, streams } = &mut self.captures;
        let Point { capture: id, nodes } = streams.get(&stream)?;
        let listed =
            open.get_mut(id).filter(|it| !it.is_invalid)?.listed.entry(stream).or_default();
        let ids = nodes.iter().map(|&index| self.graphs[id].node_id(index));
        *listed = (ids.collect(), vec![[0; 8]; nodes.len()]);
        Some((*id, listed))
    }
}

impl LockedStream {
    pub fn is_captured(&self) -> bool {
        self.state.captures.point(self.stream).is_some()
    }

    /// Passes a result on. An error invalidates the stream's capture, as on a real driver.
    pub fn checked<T>(&mut self, result: Result<T>) -> Result<T> {
        let Captures { open, streams } = &mut self.state.captures;
        let capture = streams.get(&self.stream).and_then(|point| open.get_mut(&point.capture));
        capture.into_iter().for_each(|capture| capture.is_invalid |= result.is_err());
        result
    }
}
