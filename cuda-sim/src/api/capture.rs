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
const UNSAFE_CALLS: &str = "cuCtxSetLimit cuEventQuery cuEventSynchronize cuMemAlloc cuMemAllocAsync \
    cuMemAllocFromPoolAsync cuMemAllocHost cuMemAllocManaged cuMemFree cuMemFreeAsync cuMemFreeHost \
    cuMemHostAlloc cuMemHostUnregister cuModuleUnload cuStreamQuery cuStreamSynchronize";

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
    graph: Graph,
    mode: CUstreamCaptureMode,
    thread: ThreadId,
    is_invalid: bool,
}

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
        let (id, graph, thread) = (state.new_id(), Graph::default(), thread::current().id());
        state.captures.open.insert(id, Capture { origin: stream, context, graph, mode, thread, is_invalid: false });
        state.captures.streams.insert(stream, Point { capture: id, nodes: Vec::new() });
        OPEN.fetch_add(1, Relaxed);
        Ok(())
    }

    fn cuStreamEndCapture(stream: Id, graph: Out<Id>) {
        let LockedStream { mut state, stream, .. } = LockedStream::capturable(stream)?;
        let ended = state.captures.end(stream).map(|graph| state.insert_graph(graph));
        graph.set_if_wanted(ended.unwrap_or_default());
        ended.map(drop)
    }

    fn cuStreamIsCapturing(stream: Id, status: Out<CUstreamCaptureStatus>) {
        let LockedStream { state, stream, .. } = LockedStream::capturable(stream)?;
        status.set(match state.captures.point(stream) {
            None => CU_STREAM_CAPTURE_STATUS_NONE,
            Some(point) if state.captures.open[&point.capture].is_invalid => CU_STREAM_CAPTURE_STATUS_INVALIDATED,
            Some(_) => CU_STREAM_CAPTURE_STATUS_ACTIVE,
        })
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
    let (mode, thread) = (MODE.get(), thread::current().id());
    state::lock().captures.forbid(name, |capture| match capture.thread == thread {
        true => ![mode, capture.mode].contains(&CU_STREAM_CAPTURE_MODE_RELAXED),
        false => [mode, capture.mode] == [CU_STREAM_CAPTURE_MODE_GLOBAL; 2],
    })
}

impl Captures {
    pub fn point(&self, stream: Id) -> Option<&Point> {
        self.streams.get(&stream)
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

    /// Ends the capture that a stream began.
    pub fn end(&mut self, stream: Id) -> Result<Graph> {
        let Point { capture: id, nodes } =
            self.point(stream).ok_or(CUDA_ERROR_ILLEGAL_STATE)?.clone();
        let capture = &self.open[&id];
        if capture.origin != stream {
            return Err(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
        }
        if capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED
            && capture.thread != thread::current().id()
        {
            return Err(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
        }
        self.streams.retain(|_, point| point.capture != id);
        OPEN.fetch_sub(1, Relaxed);
        match self.open.remove(&id) {
            Some(Capture { is_invalid: false, graph, .. }) if graph.all_precede(&nodes) => {
                Ok(graph)
            }
            Some(Capture { is_invalid: false, .. }) => Err(CUDA_ERROR_STREAM_CAPTURE_UNJOINED),
            _ => Err(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED),
        }
    }
}

impl State {
    /// Adds a node to the capture of a stream that is in one.
    pub fn capture_node(&mut self, stream: Id, action: Action) -> Result {
        let (id, Captures { open, streams }) = (self.new_id(), &mut self.captures);
        let point = streams.get_mut(&stream).ok_or(CUDA_ERROR_ILLEGAL_STATE)?;
        let capture = open.get_mut(&point.capture).filter(|capture| !capture.is_invalid);
        let graph = &mut capture.ok_or(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED)?.graph;
        point.nodes = vec![graph.push(id, std::mem::take(&mut point.nodes), action)];
        Ok(())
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
