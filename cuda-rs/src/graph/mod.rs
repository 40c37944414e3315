//! Work that is recorded once and replayed many times.
//!
//! A graph is built node by node, in one of two ways. `capture` adds each node directly. `record`
//! takes the work of a stream, and captures each call on it as a child graph. Either can fail,
//! panic, allocate or drop freely. `plan` orders the nodes within a graph, `tracking` orders
//! replays against all else, and `failures` has what each replay adds to the log of failures.

mod capture;
mod clock;
mod draft;
mod failures;
mod plan;
mod record;
mod replace;
mod temporaries;

use std::cell::RefCell;
use std::path::Path;

pub use capture::Capture;
use cuda_sys::*;
use draft::{Draft, Executable};

use crate::context::Context;
use crate::driver::c_string;
use crate::error::{Error, Result};
use crate::launch::{Args, Kernel, LaunchConfig};
use crate::memory::RecordPlace;
use crate::stream::{RecordingThread, Stream};

/// Work that a stream replays as one, for far less than launching each part. It comes from
/// [`Context::record`] or [`Context::capture`].
///
/// It keeps its buffers and kernels alive, but borrows nothing: its buffers can be used in other
/// ways between replays, and each use waits for the others as usual. Dropping it blocks only if it
/// is the last to hold a module, or a buffer whose drop blocks.
///
/// ```
/// # use cuda_rs::{InOut, Kernel, LaunchConfig, Source};
/// # let gpu = cuda_rs::Device::fastest()?.context()?;
/// # let stream = gpu.stream()?;
/// # let module = gpu.compile(Source::cuda(
/// #     r#"extern "C" __global__ void add(int *x, int n) { *x += n; }"#))?;
/// let add: Kernel<(InOut<i32>, i32)> = module.kernel("add")?;
/// let (mut x, one) = (stream.zeros(1)?, LaunchConfig::new(1, 1));
/// let (mut graph, node) = gpu.capture(|capture| capture.launch(&add, one, (&mut x, 1)))?;
///
/// // SAFETY: the kernel adds to the one element of `x`.
/// unsafe { stream.replay(&mut graph) }?;
/// graph.update(&node, one, (&mut x, 10))?;
/// // SAFETY: as before.
/// unsafe { stream.replay(&mut graph) }?;
/// assert_eq!(stream.download(&x)?, [11]);
/// # Ok::<(), cuda_rs::Error>(())
/// ```
#[doc(alias("CUgraph", "CUgraphExec"))]
pub struct Graph {
    executable: Executable,
    draft: Draft,
}

/// A launch in a [`Graph`], by which its shape and arguments can be changed.
#[derive(Debug)]
#[doc(alias = "CUgraphNode")]
pub struct Node<P> {
    graph: u64,
    index: usize,
    /// Its step in the flow of failures, and its record if it is checked.
    step: usize,
    record: Option<RecordPlace>,
    kernel: Kernel<P>,
    config: LaunchConfig,
}

impl Context {
    /// Records what `record` asks of a [`Capture`], and returns it as a graph, with the
    /// closure's result. Unlike [`record`](Self::record), it gives a [`Node`] for each launch.
    ///
    /// # Errors
    ///
    /// The closure's own, and [`Error::InvalidArgument`] if it went on after the driver had refused
    /// a node. [`Error::Outdated`] for a driver before CUDA 11.4.
    #[doc(alias("cuGraphCreate", "cuGraphInstantiate"))]
    pub fn capture<R>(
        &self,
        record: impl FnOnce(&mut Capture<'_>) -> Result<R>,
    ) -> Result<(Graph, R)> {
        let draft = RefCell::new(Draft::new(self)?);
        let result = record(&mut Capture::first(&draft))?;
        let mut draft = draft.into_inner();
        draft.failures.finish(self)?;
        Ok((Graph { executable: draft.instantiate()?, draft }, result))
    }
}

impl Stream {
    /// Queues a graph, after all work on any stream that conflicts with its buffers, and after its
    /// own earlier replays.
    ///
    /// # Errors
    ///
    /// [`Error::InUse`] while a host view or a loan conflicts with it, and [`Error::Unreachable`]
    /// for a graph of another context. If the driver refuses a graph that has checked kernels or
    /// fallible loans, the error is also a [failure](crate#failures) of all that the graph writes,
    /// and the next wait gives it again.
    ///
    /// # Safety
    ///
    /// The caller vouches for each launch in the graph as it now stands, as for
    /// [`launch`](Self::launch). For each recorded loan, whatever else its calls use, such as a
    /// library's handle, stays alive until the replay has ended.
    #[doc(alias = "cuGraphLaunch")]
    pub unsafe fn replay(&self, graph: &mut Graph) -> Result<()> {
        self.refuse_recording("a replay")?;
        if graph.draft.context != *self.context() {
            return Err(graph.draft.context.out_of_reach("a graph", self.context()));
        }
        graph.draft.check()?;
        let executable = graph.raw();
        // SAFETY: both are alive and of the current context, and the caller vouches for the
        // kernels.
        let launch = |raw| unsafe { call!(cuGraphLaunch(executable, raw)) };
        let Draft { buffers, failures, .. } = &mut graph.draft;
        let records = failures.prepare_replay(self.context())?;
        buffers.replay(self, |last| {
            failures.replay(self, records, last, || self.raw().call_exclusive(launch))
        })
    }

    /// As [`replay`](Self::replay), for a graph of fills, copies and [checked
    /// kernels](crate::CheckedKernel). A violation damages what it would if the same
    /// work were [run](Self::run), and belongs to that one replay.
    ///
    /// # Errors
    ///
    /// As for `replay`, and [`Error::InvalidArgument`] if the graph has another kernel or a loan.
    pub fn run_graph(&self, graph: &mut Graph) -> Result<()> {
        if let Some(what) = graph.draft.unchecked {
            return Err(Error::invalid(format!(
                "the graph has {what}, so only `replay` can run it"
            )));
        }
        // SAFETY: it has no loan, and each launch is confined to buffers that the graph holds.
        unsafe { self.replay(graph) }
    }
}

impl Graph {
    pub(crate) fn raw(&self) -> CUgraphExec {
        self.executable.0
    }

    /// Gives a launch another shape and other arguments, for the replays that are queued from now
    /// on.
    ///
    /// If the graph was the last to hold one of the old buffers, that buffer is dropped here, which
    /// blocks if dropping such a buffer does.
    ///
    /// # Errors
    ///
    /// As for [`Capture::launch`]. The graph's order stays as it was captured, so a buffer that
    /// would conflict with work on another branch gives [`Error::InUse`]. Another graph's node, or
    /// a change of clusters or cooperation, gives [`Error::InvalidArgument`].
    #[doc(alias = "cuGraphExecKernelNodeSetParams")]
    pub fn update<P>(
        &mut self,
        node: &Node<P>,
        config: LaunchConfig,
        args: impl Args<P>,
    ) -> Result<()> {
        RecordingThread::refuse("an update of another graph")?;
        self.draft.check()?;
        let Draft { plan, buffers, context, failures, .. } = &mut self.draft;
        if node.graph != plan.id {
            return Err(Error::invalid("the node belongs to another graph"));
        }
        if !node.config.has_the_options_of(&config) {
            let reason = "an update cannot change a node's clusters, or whether it is cooperative";
            return Err(Error::invalid(reason));
        }
        node.kernel.describe(context, (config, node.record), args, |uses, params| {
            let keys = draft::check_uses(context, uses)?;
            let raw = plan.check_change(node.index, &keys)?;
            // SAFETY: the node is of this graph, and the driver copies the values before it
            // returns.
            unsafe { call!(cuGraphExecKernelNodeSetParams(self.executable.0, raw, params)) }?;
            if plan.has_uses(node.index, &keys) {
                return Ok(());
            }
            draft::hold(buffers, uses);
            failures.change(node.step, uses);
            let old = plan.change(node.index, keys).into_iter();
            // Dropping a buffer can run user code and unwind, so all are collected first.
            drop(Vec::from_iter(old.filter_map(|(key, access)| buffers.remove(key, access))));
            Ok(())
        })
    }

    /// Drops it without blocking, also if it is the last to hold a module or a buffer whose drop
    /// would: those are released on a thread of the library. In a borrowed context, this is an
    /// ordinary drop.
    pub fn drop_later(self) {
        self.draft.context.clone().drop_later(self);
    }

    /// Writes the graph, as it was captured, to a file in Graphviz's DOT language.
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
        let (_current, graph) = (self.draft.context.enter()?, self.draft.raw.0);
        let flags = CU_GRAPH_DEBUG_DOT_FLAGS_KERNEL_NODE_PARAMS.0 as _;
        // SAFETY: the graph is alive and ours alone, and the name is NUL-terminated.
        unsafe { call!(cuGraphDebugDotPrint(graph, name.as_ptr(), flags), since(11, 3)) }
    }
}

impl_debug!(Graph, |graph| id: graph.draft.plan.id, context: graph.draft.context);
