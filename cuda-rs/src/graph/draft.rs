//! A graph without its executable form: its nodes, and all that they need kept alive.

use std::collections::BTreeMap;
use std::ptr::null_mut;
use std::sync::Arc;

use cuda_sys::{CUcontext, CUgraph, CUgraph_st, CUgraphExec_st, CUgraphNode};

use super::failures::GraphFailures;
use super::plan::{NodeUses, Plan};
use crate::context::{Context, Owned};
use crate::driver::Handle;
use crate::error::{Error, Result};
use crate::launch::Entry;
use crate::release::Cost;
use crate::tracking::{Access, GraphBuffers, Uses};

pub(super) type RawGraph = Owned<Handle<CUgraph_st>>;
pub(super) type Executable = Owned<Handle<CUgraphExec_st>>;

pub(super) const PARTLY_REFUSED: &str =
    "the recording went on after the driver had refused a part of it";

/// The driver does not lock a graph, so every call on it takes `&mut`.
pub(super) struct Draft {
    pub raw: RawGraph,
    pub plan: Plan,
    /// By branch: the nodes that its next node must follow.
    pub tails: Vec<Vec<usize>>,
    pub buffers: GraphBuffers,
    /// Its kernels, by their addresses. They keep their modules loaded.
    pub kernels: BTreeMap<usize, Arc<Entry>>,
    /// What it has that only an unsafe replay may run.
    pub unchecked: Option<&'static str>,
    pub failures: GraphFailures,
    pub context: Context,
    /// Why it must not be run.
    pub refusal: Option<&'static str>,
    /// Whether the user has a `Node` of it.
    pub has_given_nodes: bool,
}

/// Where a new node goes: in a graph that no other thread uses, after some of its nodes. The
/// graph's context is current.
#[derive(Clone, Copy)]
pub(crate) struct NodePosition<'a> {
    pub graph: CUgraph,
    pub after: &'a [CUgraphNode],
    pub context: CUcontext,
}

impl Draft {
    pub fn new(context: &Context) -> Result<Self> {
        let _current = context.enter()?;
        // SAFETY: creating only writes its output, which nothing else destroys.
        let raw = unsafe { own_graph(context, get!(cuGraphCreate(_, 0))?) };
        let plan = Plan::new();
        Ok(Self {
            raw,
            buffers: GraphBuffers::new(plan.id),
            plan,
            tails: Vec::new(),
            kernels: BTreeMap::new(),
            unchecked: None,
            failures: GraphFailures::default(),
            context: context.clone(),
            refusal: None,
            has_given_nodes: false,
        })
    }

    /// The tracker's id and the access of each buffer of a node, if the graph can use them.
    pub fn node_uses(&self, uses: &Uses<'_>) -> Result<NodeUses> {
        let mut node_uses = Vec::new();
        for used in uses.iter().flatten() {
            require!(
                used.access != Access::Atomic,
                "a view of atomics cannot be recorded in a graph"
            );
            used.region.allocation.check_reach(&self.context, used.access)?;
            node_uses.push((used.region.allocation.tracker.id(), used.access));
        }
        Ok(node_uses)
    }

    /// Has `create` add a node after a branch's tail, and after the nodes that its uses conflict
    /// with. The new node becomes the tail. The context must be current.
    pub fn add_node(
        &mut self,
        branch: usize,
        uses: NodeUses,
        create: impl FnOnce(NodePosition<'_>) -> Result<CUgraphNode>,
    ) -> Result<usize> {
        let graph = self.raw.0;
        let context = self.context.handle();
        let create_after = |after: &[_]| create(NodePosition { graph, after, context });
        let added = self.plan.add(branch, &self.tails[branch], uses, create_after);
        match added {
            Ok(node) => self.tails[branch] = vec![node],
            Err(_) => {
                // The driver may have kept a node that it has refused, which no other follows.
                // SAFETY: the graph is alive, and borrowed exclusively.
                let nodes = unsafe { nodes_of(graph) };
                if !nodes.is_ok_and(|nodes| nodes.len() == self.plan.len()) {
                    self.refusal.get_or_insert(PARTLY_REFUSED);
                }
            }
        }
        added
    }

    /// Fails if it must not be run.
    pub fn check(&self) -> Result<()> {
        match self.refusal {
            Some(reason) => Err(Error::invalid(reason)),
            None => Ok(()),
        }
    }

    pub fn instantiate(&mut self) -> Result<Executable> {
        self.check()?;
        let _current = self.context.enter()?;
        // SAFETY: the graph is alive, and ours alone. The driver keeps a destroyed executable until
        // its replays have ended.
        unsafe {
            let raw = Handle(get!(cuGraphInstantiateWithFlags(_, self.raw.0, 0), since(11, 4))?);
            Ok(self.context.own(raw, Cost::Quick, |raw| call!(cuGraphExecDestroy(raw.0))))
        }
    }
}

/// # Safety
///
/// The graph is alive, and nothing else destroys it.
pub(super) unsafe fn own_graph(context: &Context, graph: CUgraph) -> RawGraph {
    // SAFETY: the caller vouches for it.
    context.own(Handle(graph), Cost::Quick, |graph| unsafe { call!(cuGraphDestroy(graph.0)) })
}

/// # Safety
///
/// The graph is alive, and no other thread uses it.
pub(super) unsafe fn nodes_of(graph: CUgraph) -> Result<Vec<CUgraphNode>> {
    let mut count = 0;
    // SAFETY: the caller vouches for the graph. With no list, the call only counts.
    unsafe { call!(cuGraphGetNodes(graph, null_mut(), &mut count)) }?;
    let mut nodes = vec![null_mut(); count];
    if count > 0 {
        // SAFETY: as above, and the list has `count` places.
        unsafe { call!(cuGraphGetNodes(graph, nodes.as_mut_ptr(), &mut count)) }?;
    }
    Ok(nodes)
}
