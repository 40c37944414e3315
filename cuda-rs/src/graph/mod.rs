//! Work that is recorded once and replayed many times.
//!
//! `Context::record` gives a closure a stream whose work becomes nodes. Our own launches, fills and
//! copies are added directly, and only a loan goes through the driver's stream capture. So between
//! loans nothing is forbidden: the closure can fail, panic, allocate or drop freely.
//!
//! | file | its job |
//! | --- | --- |
//! | `record`, `recording` | start and end a recording, and hold its state |
//! | `branch` | turns a stream's work into nodes, or refuses it |
//! | `loan` | captures another library's work |
//! | `control`, `conditional`, `fingerprint` | loops and conditions |
//! | `thread` | refuses what the recording thread would do once and not in each replay |
//! | `draft` | the nodes so far, and all that they keep alive |
//! | `scopes`, `scope`, `raw` | the driver's graphs: the root, and the bodies of conditional nodes |
//! | `plan`, `clock` | the edges between the nodes of one scope |
//! | `temporaries` | the memory of the buffers that are made in a recording |
//! | `lengths` | refuses a replay after a growable buffer has changed its length |
//! | `failures` | what each replay adds to the log of failures |
//! | `node`, `replace` | changing one launch, or all the work |
//!
//! `tracking/replay.rs` orders the replays among their buffers' other accesses.

mod branch;
mod clock;
mod conditional;
mod control;
mod draft;
mod failures;
mod fingerprint;
mod lengths;
mod loan;
mod node;
mod plan;
mod raw;
mod record;
mod recording;
mod replace;
mod scope;
mod scopes;
mod temporaries;
mod thread;

use std::path::Path;

pub(crate) use branch::{Branch, RecordedEvent};
use cuda_sys::*;
use draft::Draft;
pub use node::Node;
use raw::Executable;
pub(crate) use scope::NodePosition;
pub use temporaries::GraphMemory;
pub(crate) use thread::RecordingThread;

use crate::driver::c_string;
use crate::error::{Error, Result};
use crate::stream::Stream;

/// Work that a stream replays as one, for far less than launching each part. It comes from
/// [`Context::record`](crate::Context::record), which has an example.
///
/// It keeps its buffers and kernels alive, but borrows nothing: its buffers can be used in other
/// ways between replays, and each use waits for the others as usual. Dropping it blocks only if it
/// is the last to hold a module, a library's handle or a buffer whose drop blocks, or if it has
/// both a collective and a loop or a condition.
#[doc(alias("CUgraph", "CUgraphExec"))]
pub struct Graph {
    executable: Executable,
    draft: Draft,
}

impl Stream {
    /// Queues a graph, after all work on any stream that conflicts with its buffers, and after its
    /// own earlier replays.
    ///
    /// # Errors
    ///
    /// [`Error::InUse`] while a host view or a loan conflicts with it, and [`Error::Unreachable`]
    /// for a graph of another context. [`Error::InvalidArgument`] if a [growable
    /// buffer](crate::GrowableBuffer) has changed a length that its work has built in. If the
    /// driver refuses a graph that has checked kernels or fallible loans, the error is also a
    /// [failure](crate#failures) of all that the graph writes, and the next wait gives it again.
    ///
    /// # Safety
    ///
    /// The caller vouches for each launch in the graph as it now stands, as for
    /// [`launch`](Self::launch). For each recorded loan that is not
    /// [`Replayable`](crate::Replayable), whatever else its calls use, such as a library's handle,
    /// stays alive until the replay has ended.
    #[doc(alias = "cuGraphLaunch")]
    pub unsafe fn replay(&self, graph: &mut Graph) -> Result<()> {
        let stream = self.running("a replay")?;
        graph.check_context(self)?;
        graph.draft.lengths.check()?;
        let executable = graph.raw();
        // SAFETY: both are alive and of the current context, and the caller vouches for the
        // kernels.
        let launch = |raw| unsafe { call!(cuGraphLaunch(executable, raw)) };
        let Draft { buffers, failures, .. } = &mut graph.draft;
        let records = failures.prepare_replay(self.context())?;
        let replayed = buffers.replay(self, |last| {
            failures.replay(self, records, last, || stream.call_exclusive(launch))
        });
        replayed.map_err(|error| graph.draft.explain_replay(error))
    }

    /// Like [`replay`](Self::replay), for a graph of fills, copies, [checked
    /// kernels](crate::CheckedKernel) and [`Replayable`](crate::Replayable) loans, such as those of
    /// `cuda-blas` and `cuda-nccl`. A violation damages what it would if the same
    /// work were [run](Self::run), and belongs to that one replay. It also stops that replay's
    /// long [loops](Self::repeat_while).
    ///
    /// # Errors
    ///
    /// As for `replay`, and [`Error::InvalidArgument`] if the graph has another kernel or loan.
    pub fn run_graph(&self, graph: &mut Graph) -> Result<()> {
        if let Some(what) = graph.draft.unchecked {
            let reason = format!("the graph has {what}, so only `replay` can run it");
            return Err(Error::invalid(reason));
        }
        // SAFETY: each launch is confined to buffers that the graph holds, or is a part of a
        // replayable loan, whose caller has vouched for every replay.
        unsafe { self.replay(graph) }
    }

    /// Uploads a graph to the device in the stream's order, so that its first replay starts sooner.
    /// None of its work runs.
    ///
    /// # Errors
    ///
    /// [`Error::Unreachable`] for a graph of another context, and [`Error::NotRecordable`] in a
    /// recording.
    #[doc(alias = "cuGraphUpload")]
    pub fn upload_graph(&self, graph: &mut Graph) -> Result<()> {
        let stream = self.running("uploading a graph")?;
        graph.check_context(self)?;
        let _current = self.context().enter()?;
        let executable = graph.raw();
        // SAFETY: both are alive and of the current context. Like a replay, an upload makes the
        // stream wait for the graph's earlier replays.
        let upload = |raw| unsafe { call!(cuGraphUpload(executable, raw), since(11, 1)) };
        stream.call_exclusive(upload)?;
        self.timeline().work_queued();
        Ok(())
    }
}

impl Graph {
    pub(crate) fn raw(&self) -> CUgraphExec {
        self.executable.handle()
    }

    /// Fails unless it has work that a stream of this context can take.
    #[inline]
    fn check_context(&self, stream: &Stream) -> Result<()> {
        if self.draft.context != *stream.context() {
            return Err(self.draft.context.out_of_reach("a graph", stream.context()));
        }
        self.draft.check()
    }

    /// The device's memory that it holds for the buffers that were made in its recording. For a
    /// graph of a [`GraphMemory`], this is the part of that memory which it uses.
    pub fn temporary_bytes(&self) -> usize {
        self.draft.temporary_bytes
    }

    /// Drops it without blocking, also if it is the last to hold a module or a buffer whose drop
    /// would: those are released on a thread of the library. In a borrowed context, this is an
    /// ordinary drop.
    pub fn drop_later(self) {
        self.draft.context.clone().drop_later(self);
    }

    /// Writes the graph, as it was recorded, to a file in Graphviz's DOT language.
    ///
    /// # Errors
    ///
    /// [`Error::File`] if it cannot be created, and [`Error::InvalidArgument`] if its path is not
    /// UTF-8.
    #[doc(alias = "cuGraphDebugDotPrint")]
    pub fn write_dot(&mut self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let name = c_string(path.to_str().ok_or_else(|| Error::invalid("the path is not UTF-8"))?)?;
        // The driver would not say why it cannot write there.
        std::fs::File::create(path).map_err(|error| Error::File { path: path.into(), error })?;
        let graph = self.draft.root().handle();
        let _current = self.draft.context.enter()?;
        let flags = CU_GRAPH_DEBUG_DOT_FLAGS_KERNEL_NODE_PARAMS.0 as _;
        // SAFETY: the graph is alive and ours alone, and the name is NUL-terminated.
        unsafe { call!(cuGraphDebugDotPrint(graph, name.as_ptr(), flags), since(11, 3)) }
    }
}

impl_debug!(Graph, |graph| id: graph.draft.id, context: graph.draft.context);
