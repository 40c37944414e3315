//! Changing one launch of a graph, without recording it again.

use std::sync::Arc;

use super::{Graph, RecordingThread};
use crate::error::{Error, Result};
use crate::launch::{Args, Kernel, LaunchConfig, RecordPlace, Variables};
use crate::stream::{Stream, StreamKind};

/// A launch in a [`Graph`], by which [`Graph::update`] changes its shape and arguments. It comes
/// from [`Stream::last_node`].
///
/// ```
/// use cuda_rs::{InOut, LaunchConfig, Program, Source};
/// # let gpu = cuda_rs::Device::fastest()?.context()?;
/// # let stream = gpu.stream()?;
/// let source = r#"extern "C" __global__ void add(int *x, int n) { *x += n; }"#;
/// let module = gpu.compile(Program::new(Source::cuda(source)).checked())?;
/// let add = module.checked_kernel::<(InOut<i32>, i32)>("add")?;
/// let mut x = stream.zeros(1)?;
/// let one = LaunchConfig::new(1, 1);
///
/// let (mut graph, node) = gpu.record(|stream| {
///     stream.run(&add, one, (&mut x, 1))?;
///     stream.last_node(&add)
/// })?;
/// stream.run_graph(&mut graph)?;
/// graph.update(&node, one, (&mut x, 10))?;
/// stream.run_graph(&mut graph)?;
/// assert_eq!(stream.download(&x)?, [11]);
/// # Ok::<(), cuda_rs::Error>(())
/// ```
#[derive(Debug)]
#[doc(alias = "CUgraphNode")]
pub struct Node<P> {
    graph: u64,
    launch: LaunchNode,
    kernel: Kernel<P>,
}

/// What a graph knows of one of its launches.
#[derive(Clone, Copy, Debug)]
pub(super) struct LaunchNode {
    /// Its node in the plan.
    pub index: usize,
    /// Its step in the flow of failures.
    pub step: usize,
    /// `Some` if the kernel is checked.
    pub record_place: Option<RecordPlace>,
    pub config: LaunchConfig,
}

impl Stream {
    /// The node of the last launch of `kernel`, or of a clone of it, on this stream of a
    /// [recording](crate::Context::record). Other work may have been recorded since, so the code
    /// that launches need not know that it is being recorded. [`Node`] has an example.
    ///
    /// That launch then keeps its place in its stream's order, and does not run beside other work
    /// of the stream.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] if the stream is not a recording's, if it has had no launch of
    /// the kernel, or if that launch was inside a loan, a loop or a condition, or came before the
    /// first loan that allocates or adds a conditional node.
    pub fn last_node<P>(&self, kernel: &Kernel<P>) -> Result<Node<P>> {
        let name = kernel.name();
        let refuse =
            |why| Error::invalid(format!("there is no node for the kernel {name:?}: {why}"));
        let StreamKind::Recording(branch) = self.kind() else {
            return Err(refuse("the stream is not one that `Context::record` has given"));
        };
        let mut state = branch.recording.state.lock();
        let key = (branch.index, Arc::as_ptr(&kernel.entry) as usize);
        let Some(&last) = state.last_launches.get(&key) else {
            return Err(refuse("this handle of it has not been launched on this stream"));
        };
        let why = "a launch has none inside a loan, a loop or a condition, or before the first loan \
                   that allocates or adds a conditional node";
        let launch = last.ok_or_else(|| refuse(why))?;
        let draft = state.draft()?;
        draft.has_given_nodes = true;
        // An update may give it any buffer of its stream's other work.
        draft.scopes.root().plan.make_barrier(launch.index);
        Ok(Node { graph: branch.recording.graph, launch, kernel: kernel.clone() })
    }
}

impl Graph {
    /// Gives a launch another shape and other arguments, for the replays that are queued from now
    /// on. Whether it may [start early](LaunchConfig::early_start) stays as it was recorded.
    ///
    /// If the graph was the last to hold one of the old buffers, that buffer is dropped here, which
    /// blocks if dropping such a buffer does.
    ///
    /// # Errors
    ///
    /// Those of [`Stream::launch`]. The graph's order stays as it was recorded, so a buffer that
    /// would conflict with work on another branch gives [`Error::InUse`]. Another graph's node, a
    /// change of clusters or cooperation, or an [`Atomic`](crate::Atomic) argument gives
    /// [`Error::InvalidArgument`].
    #[doc(alias = "cuGraphExecKernelNodeSetParams")]
    pub fn update<P>(
        &mut self,
        node: &Node<P>,
        config: LaunchConfig,
        args: impl Args<P>,
    ) -> Result<()> {
        RecordingThread::refuse("an update of another graph")?;
        let Self { executable, draft } = self;
        draft.check()?;
        require!(
            node.graph == draft.id,
            "the node belongs to another graph, or to this one before `record_again`"
        );
        let LaunchNode { index, step, record_place, config: recorded } = node.launch;
        require!(
            recorded.has_the_options_of(&config),
            "an update cannot change a node's clusters, or whether it is cooperative"
        );
        // The node has a kernel of the graph's context.
        let context = node.kernel.module().context();
        let _current = context.enter()?;
        node.kernel.with_launch((context, Variables::All), &config, args, |launch, uses| {
            let node_uses = draft.node_uses(uses)?;
            let root = draft.scopes.root();
            root.plan.check_change(index, &node_uses)?;
            if let Some(place) = record_place {
                launch.set_record_place(place);
            }
            // SAFETY: the node is of this graph, which is borrowed exclusively. A draft that has
            // given nodes is always instantiated.
            unsafe { launch.update_node(executable.handle(), root.kernel_node(index)) }?;
            if launch.is_checked() {
                draft.lengths.set(step, uses);
            }
            if root.plan.has_uses(index, &node_uses) {
                return Ok(());
            }
            draft.buffers.hold(uses);
            // Mutant: skip.
            draft.failures.change(step, uses);
            // Dropping a buffer can run user code and unwind, so all are collected first.
            let mut unused = Vec::new();
            for (buffer, access) in root.plan.change(index, node_uses) {
                unused.extend(draft.buffers.remove_use(buffer, access));
            }
            drop(unused);
            Ok(())
        })
    }
}
