//! Work that is recorded once and replayed many times.
//!
//! The driver's own capture of streams is not used: it forbids many calls on every thread while it
//! lasts. Nodes are added one by one instead, so a capture can fail, panic, allocate or drop
//! freely.

mod capture;
mod plan;

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;

pub use capture::Capture;
use cuda_sys::{
    CU_GRAPH_DEBUG_DOT_FLAGS_KERNEL_NODE_PARAMS, CUgraph_st, CUgraphExec, CUgraphExec_st,
};
use plan::Plan;

use crate::context::Context;
use crate::driver::{Handle, c_string, insist};
use crate::error::{Error, Result};
use crate::launch::{Args, Kernel, LaunchConfig};
use crate::memory::{Captured, Work};
use crate::stream::{Stream, put_off};

/// Launches, fills and copies that a stream replays as one, for far less than launching each.
///
/// It keeps its buffers and kernels alive, but borrows nothing: its buffers can be used in other
/// ways between replays, and each use waits for the others as usual.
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
    executable: Arc<Owned<CUgraphExec_st>>,
    draft: Draft,
}

/// A launch in a [`Graph`], by which its shape and arguments can be changed.
#[derive(Debug)]
#[doc(alias = "CUgraphNode")]
pub struct Node<P> {
    graph: u64,
    index: usize,
    kernel: Kernel<P>,
    config: LaunchConfig,
}

/// The driver's graph, and ours. The driver does not lock a graph, so each call takes `&mut`.
#[derive(Debug)]
struct Draft {
    graph: Arc<Owned<CUgraph_st>>,
    plan: Plan,
    context: Context,
    /// The driver has refused a node, and may have kept a part of it that the plan lacks.
    spoilt: bool,
}

impl Context {
    /// Records what `record` asks of a [`Capture`], and gives that as a graph, with its result.
    #[doc(alias(
        "cuStreamBeginCapture",
        "cuStreamEndCapture",
        "cuGraphCreate",
        "cuGraphInstantiate"
    ))]
    pub fn capture<R>(
        &self,
        record: impl FnOnce(&mut Capture<'_>) -> Result<R>,
    ) -> Result<(Graph, R)> {
        let raw = {
            let _current = self.enter()?;
            // SAFETY: the call only writes its output.
            Handle(unsafe { get!(cuGraphCreate(_, 0)) }?)
        };
        // SAFETY: `Owned` vouches for the call.
        let destroy = |raw| unsafe { call!(cuGraphDestroy(raw)) };
        let graph = Arc::new(Owned { raw, context: self.clone(), destroy });
        let draft =
            RefCell::new(Draft { graph, plan: Plan::new(), context: self.clone(), spoilt: false });
        let result = record(&mut Capture::first(&draft))?;

        let (draft, _current) = (draft.into_inner(), self.enter()?);
        if draft.spoilt {
            return Err(Error::invalid(
                "the capture went on after the driver had refused a part of it",
            ));
        }
        // SAFETY: the graph is alive, and ours alone.
        let raw = Handle(unsafe {
            get!(cuGraphInstantiateWithFlags(_, draft.graph.raw.0, 0), since(11, 4))
        }?);
        // SAFETY: `Owned` vouches for the call.
        let destroy = |raw| unsafe { call!(cuGraphExecDestroy(raw)) };
        let executable = Arc::new(Owned { raw, context: self.clone(), destroy });
        Ok((Graph { executable, draft }, result))
    }
}

impl Stream {
    /// Queues a graph, after all work on any stream that conflicts with its buffers, and after its
    /// own earlier replays. While a host view conflicts with it, this gives [`Error::InUse`].
    ///
    /// # Safety
    ///
    /// The caller vouches for each launch in the graph as it now stands, as for
    /// [`launch`](Self::launch).
    #[doc(alias = "cuGraphLaunch")]
    pub unsafe fn replay(&self, graph: &mut Graph) -> Result<()> {
        if graph.draft.context != *self.context() {
            return Err(graph.draft.context.out_of_reach("a graph", self.context()));
        }
        let uses: Vec<_> = graph.draft.plan.uses().map(Captured::used).collect();
        // SAFETY: both are alive and of the current context, and the caller vouches for the
        // kernels.
        self.0.submit(Work::Replay, &uses, |raw| unsafe {
            call!(cuGraphLaunch(graph.executable.raw.0, raw))
        })
    }
}

impl Graph {
    pub(crate) fn raw(&self) -> CUgraphExec {
        self.executable.raw.0
    }

    /// Gives a launch another shape and other arguments, for the replays that are queued from now
    /// on.
    ///
    /// The graph's order stays as it was captured, so this refuses buffers that would make the
    /// launch conflict with work on another branch.
    #[doc(alias = "cuGraphExecKernelNodeSetParams")]
    pub fn update<P>(
        &mut self,
        node: &Node<P>,
        config: LaunchConfig,
        args: impl Args<P>,
    ) -> Result<()> {
        let Draft { plan, context, .. } = &mut self.draft;
        if node.graph != plan.id {
            return Err(Error::invalid("the node belongs to another graph"));
        }
        if !node.config.has_the_options_of(&config) {
            return Err(Error::invalid(
                "an update cannot change a node's clusters, or whether it is cooperative",
            ));
        }
        node.kernel.describe(context, config, args, |uses, params| {
            let uses = capture::keep(context, uses)?;
            let raw = plan.check_change(node.index, &uses)?;
            // SAFETY: the node is of this graph, and the driver copies the values before it
            // returns.
            unsafe { call!(cuGraphExecKernelNodeSetParams(self.executable.raw.0, raw, params)) }?;
            plan.change(node.index, uses);
            Ok(())
        })
    }

    /// Writes the graph, as it was captured, to a file in Graphviz's DOT language.
    #[doc(alias = "cuGraphDebugDotPrint")]
    pub fn write_dot(&mut self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let name = c_string(path.to_str().ok_or_else(|| Error::invalid("the path is not UTF-8"))?)?;
        // The driver would not say why it cannot write there.
        std::fs::File::create(path).map_err(|error| Error::File { path: path.into(), error })?;
        let (_current, flags) =
            (self.draft.context.enter()?, CU_GRAPH_DEBUG_DOT_FLAGS_KERNEL_NODE_PARAMS);
        // SAFETY: the graph is alive and ours alone, and the name is NUL-terminated.
        unsafe {
            call!(
                cuGraphDebugDotPrint(self.draft.graph.raw.0, name.as_ptr(), flags.0 as _),
                since(11, 3)
            )
        }
    }
}

/// One of the driver's two objects for a graph.
#[derive(Debug)]
struct Owned<T> {
    raw: Handle<T>,
    context: Context,
    destroy: unsafe fn(*mut T) -> Result<()>,
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        if let Ok(_current) = insist(|| self.context.enter()) {
            // SAFETY: nothing else holds it, and the driver keeps it until its replays have ended.
            let _ = unsafe { (self.destroy)(self.raw.0) };
        }
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        put_off(&self.executable);
        put_off(&self.draft.graph);
    }
}

impl std::fmt::Debug for Graph {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Graph")
            .field("id", &self.draft.plan.id)
            .field("context", &self.draft.context)
            .finish_non_exhaustive()
    }
}
