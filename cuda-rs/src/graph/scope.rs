//! One of the driver's graphs that is being built, with its plan: a recording's root, or the body
//! of a loop or a condition.
//!
//! Each function that calls the driver needs the graph's context to be current.

use cuda_sys::*;

use super::clock::Clock;
use super::fingerprint::Fingerprint;
use super::plan::{Needs, Place, Plan};
use super::raw::{Captured, Contents, nodes_of};
use crate::compat::{self, Edge, NodeType};
use crate::context::Context;
use crate::driver::Handle;
use crate::error::Result;
use crate::launch::{KernelCall, LaunchConfig};

pub(super) struct Scope {
    /// No other scope or loan of the recording has it.
    pub id: usize,
    /// The draft keeps it alive.
    pub graph: Handle<CUgraph_st>,
    pub plan: Plan,
    /// By the index of the plan's node.
    nodes: Vec<DriverNodes>,
    /// Of the graph itself, without its bodies and children.
    pub contents: Contents,
    /// The last node from `add_alone`, which comes after all the bodies so far.
    pub last_alone: Clock,
    /// `None` for the root.
    pub body: Option<Body>,
}

/// What is gathered of a body's work.
pub(super) struct Body {
    /// Those of all its nodes.
    pub needs: Needs,
    pub fingerprint: Fingerprint,
}

/// The driver's nodes that make up one node of the plan. A loan or a conditional has several.
pub(super) struct DriverNodes {
    /// Those that get its edges from earlier nodes.
    pub first: Vec<Handle<CUgraphNode_st>>,
    /// The one that ends after all the others.
    pub last: Handle<CUgraphNode_st>,
    pub ends_in_kernel: bool,
}

/// Where a new node goes: in a graph that no other thread uses, after some of its nodes. The
/// graph's context is current.
#[derive(Clone, Copy)]
pub(crate) struct NodePosition<'a> {
    pub graph: CUgraph,
    pub after: &'a [CUgraphNode],
    pub context: CUcontext,
}

/// The kind of a new node, as far as programmatic edges go.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum NodeKind {
    Kernel,
    /// A kernel that waits for the kernel before it by itself, and so may start early.
    EarlyKernel,
    Other,
}

impl Scope {
    pub fn new(id: usize, graph: CUgraph, body: Option<Body>) -> Self {
        let contents = Contents::default();
        Self {
            id,
            graph: Handle(graph),
            plan: Plan::default(),
            nodes: Vec::new(),
            contents,
            last_alone: Clock::default(),
            body,
        }
    }

    /// The handle of a launch's node.
    pub fn kernel_node(&self, node: usize) -> CUgraphNode {
        self.nodes[node].last.0
    }

    /// The driver's nodes after which these nodes of the plan have ended.
    pub fn ends(&self, nodes: &[usize]) -> Vec<CUgraphNode> {
        Vec::from_iter(nodes.iter().map(|&node| self.nodes[node].last.0))
    }

    /// Has `create` add a node after those that it needs to follow, and returns its index.
    pub fn add_node(
        &mut self,
        (branch, context): (usize, CUcontext),
        needs: Needs,
        kind: NodeKind,
        create: impl FnOnce(NodePosition<'_>) -> Result<CUgraphNode>,
    ) -> Result<usize> {
        let place = self.plan.place(branch, &needs);
        let ends = self.ends(&place.dependencies);
        let follows_one_kernel =
            matches!(place.dependencies[..], [only] if self.nodes[only].ends_in_kernel);
        let starts_early =
            kind == NodeKind::EarlyKernel && follows_one_kernel && compat::has_edge_data();
        let after = if starts_early { &[] } else { &ends[..] };
        let node = create(NodePosition { graph: self.graph.0, after, context })?;
        if starts_early {
            // SAFETY: both are kernel nodes of this graph, and the second waits for the first.
            unsafe { compat::add_edge(self.graph.0, ends[0], node, Edge::Programmatic) }?;
        }
        self.contents.nodes += 1;
        let ends_in_kernel = kind != NodeKind::Other;
        let nodes = DriverNodes { first: vec![Handle(node)], last: Handle(node), ends_in_kernel };
        Ok(self.push(place, needs, nodes))
    }

    /// Makes one node of the plan of nodes that are in the graph already, and returns its index.
    /// `connected` are the nodes that they follow so far.
    pub fn add_existing(
        &mut self,
        branch: usize,
        needs: Needs,
        nodes: DriverNodes,
        connected: &[CUgraphNode],
    ) -> Result<usize> {
        let place = self.plan.place(branch, &needs);
        let mut missing = self.ends(&place.dependencies);
        missing.retain(|node| !connected.contains(node));
        // Mutant: skip.
        self.connect(missing, &nodes)?;
        Ok(self.push(place, needs, nodes))
    }

    /// Like `add_existing`, for nodes that follow all earlier ones, and that all later ones follow.
    /// That is how a conditional node is added: with several side by side, a replay can hang on
    /// driver 580.
    pub fn add_alone(
        &mut self,
        branch: usize,
        needs: Needs,
        nodes: DriverNodes,
        connected: &[CUgraphNode],
    ) -> Result<usize> {
        // Mutant: skip.
        self.plan.join_branches();
        // Mutant: `needs`.
        let needs = Needs { is_barrier: true, ..needs };
        let node = self.add_existing(branch, needs, nodes, connected)?;
        // Mutant: skip.
        self.plan.join_branches();
        self.last_alone = self.plan.only(node);
        Ok(node)
    }

    fn push(&mut self, place: Place, needs: Needs, nodes: DriverNodes) -> usize {
        if let Some(body) = &mut self.body {
            body.needs.include(needs.clone());
        }
        self.nodes.push(nodes);
        self.plan.add(place, needs)
    }

    fn connect(&self, mut ends: Vec<CUgraphNode>, nodes: &DriverNodes) -> Result<()> {
        // After `nest_in`, several nodes of the plan have the same end.
        ends.dedup();
        for end in ends {
            for first in &nodes.first {
                // SAFETY: both are nodes of this graph, which our caller has to itself.
                unsafe { compat::add_edge(self.graph.0, end, first.0, Edge::Full) }?;
            }
        }
        Ok(())
    }

    /// Counts the nodes that a capture has put in the graph, of which there is at least one, and
    /// gives them a single end.
    pub fn adopt(&mut self, captured: Captured) -> Result<DriverNodes> {
        self.contents.add(captured.contents);
        let last = match &captured.last[..] {
            &[only] => only,
            several => {
                self.contents.nodes += 1;
                let count = several.len();
                // SAFETY: the graph and its nodes are alive, and ours alone.
                unsafe { get!(cuGraphAddEmptyNode(_, self.graph.0, several.as_ptr(), count)) }?
            }
        };
        // SAFETY: as above.
        let ends_in_kernel = unsafe { compat::node_type(last) }? == NodeType::Kernel;
        let first = Vec::from_iter(captured.first.into_iter().map(Handle));
        Ok(DriverNodes { first, last: Handle(last), ends_in_kernel })
    }

    /// Goes on in another graph, which gets a copy of the graph so far as a child.
    ///
    /// # Safety
    ///
    /// `graph` is alive and ours alone, and the draft keeps it from now on. The next node is
    /// added by `add_alone`.
    pub unsafe fn nest_in(&mut self, graph: CUgraph) -> Result<()> {
        let mut contents = Contents::default();
        if !self.nodes.is_empty() {
            // SAFETY: both graphs are alive and ours alone, and the driver copies the child.
            let child = unsafe {
                get!(cuGraphAddChildGraphNode(_, graph, std::ptr::null(), 0, self.graph.0))
            }?;
            for nodes in &mut self.nodes {
                *nodes =
                    DriverNodes { first: Vec::new(), last: Handle(child), ends_in_kernel: false };
            }
            contents.nodes = 1;
        }
        self.graph = Handle(graph);
        self.contents = contents;
        Ok(())
    }

    /// Adds the edges of the nodes that have become barriers after they were added.
    pub fn add_missing_edges(&mut self) -> Result<()> {
        for (node, dependencies) in self.plan.missing_edges() {
            self.connect(self.ends(&dependencies), &self.nodes[node])?;
        }
        Ok(())
    }

    /// Puts an empty kernel in front of the graph, if that has several roots. With driver 580, each
    /// root costs a replay's caller about 1 µs, and a branch after a kernel costs it nothing. No
    /// node may be added afterwards.
    pub fn join_roots(&mut self, context: &Context) -> Result<()> {
        const PTX: &str = ".version 6.0\n.target sm_50\n.address_size 64\n\
                           .visible .entry start() { ret; }\0";
        let mut roots = self.plan.roots();
        roots.retain(|&root| !self.nodes[root].first.is_empty());
        if roots.len() < 3 {
            return Ok(());
        }
        let loaded = context.resources().start_kernel.load_if_idle(context, PTX, c"start");
        let Some(kernel) = loaded else { return Ok(()) };
        let at = NodePosition { graph: self.graph.0, after: &[], context: context.handle() };
        // SAFETY: the kernel is of this context, and has no parameters.
        let start = unsafe { KernelCall::new(kernel, &LaunchConfig::new(1, 1), &[]).add_node(at) }?;
        for root in roots {
            self.connect(vec![start], &self.nodes[root])?;
        }
        Ok(())
    }

    /// Whether the graph is known to have no node that the plan lacks. The driver may keep a node
    /// that it has refused.
    pub fn is_intact(&self) -> bool {
        // SAFETY: the graph is alive, and our caller has it to itself.
        let nodes = unsafe { nodes_of(self.graph.0) };
        nodes.is_ok_and(|nodes| nodes.len() == self.contents.nodes)
    }
}
