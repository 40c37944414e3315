//! Gives a graph's executable the work of a new draft: in place where that is known to be right,
//! and otherwise by instantiating the draft.
//!
//! `cuGraphExecUpdate` can report success and keep a kernel node's old cluster shape. So the driver
//! is asked only when the two drafts differ in nothing but their nodes' parameters. Another kernel
//! counts as a difference, because a kernel can have a cluster shape compiled in. Driver 580 shows
//! that shape as the node's attribute, but no driver promises to.

use std::collections::BTreeMap;

use cuda_sys::*;

use super::Graph;
use super::draft::Draft;
use super::raw::{Executable, nodes_of};
use crate::compat::{self, EdgeData, KernelNode};
use crate::error::Result;

const LOST: &str = "the graph lost its work when `record_again` failed. Record it again";

/// All of a node that an update in place must leave as it is.
#[derive(PartialEq)]
struct NodeOutline {
    /// The positions of the nodes that it follows. The driver pairs two graphs' nodes by their
    /// edges, so only with equal edges are the nodes that we compare the nodes that it pairs.
    after: Vec<(Option<usize>, EdgeData)>,
    kind: NodeKind,
}

#[derive(PartialEq)]
enum NodeKind {
    Kernel(KernelNode),
    Child(Vec<NodeOutline>),
    /// A node that has nothing but its parameters.
    Plain(CUgraphNodeType),
}

impl Graph {
    /// Makes the replays that are queued from now on run `draft`.
    ///
    /// After an error the graph has its old work, or no work if the driver may have changed it.
    pub(super) fn load(&mut self, draft: &mut Draft) -> Result<()> {
        let context = draft.context.clone();
        let _current = context.enter()?;
        if !self.can_update_to(draft) {
            self.executable = draft.instantiate()?;
            return Ok(());
        }
        // SAFETY: both graphs are alive, and ours alone.
        if unsafe { compat::update_graph(self.raw(), draft.root().handle()) }.is_err() {
            // The driver does not promise that a refused update has changed no node. A changed node
            // would use the draft's buffers, which our caller drops after an error.
            self.executable = draft.instantiate().inspect_err(|_| self.discard_executable())?;
        }
        Ok(())
    }

    fn can_update_to(&mut self, draft: &mut Draft) -> bool {
        // `Graph::update` takes only nodes of the graph that the executable was instantiated from.
        if self.draft.refusal.is_some() || draft.has_given_nodes {
            return false;
        }
        // SAFETY: both graphs are alive, and borrowed exclusively.
        let outlines =
            unsafe { [&mut self.draft, draft].map(|draft| outline(draft.root().handle())) };
        matches!(outlines, [Ok(Some(old)), Ok(Some(new))] if old == new)
    }

    fn discard_executable(&mut self) {
        self.executable = Executable::Lost;
        self.draft.refusal = Some(LOST);
    }
}

/// A graph's nodes, or `None` if one is of a type that we cannot compare.
///
/// # Safety
///
/// The graph is alive, and no other thread uses it.
unsafe fn outline(graph: CUgraph) -> Result<Option<Vec<NodeOutline>>> {
    // SAFETY: the caller vouches for the graph.
    let nodes = unsafe { nodes_of(graph) }?;
    let positions: BTreeMap<CUgraphNode, usize> = nodes.iter().copied().zip(0..).collect();
    let by_position = |(earlier, edge)| (positions.get(&earlier).copied(), edge);

    let mut outlines = Vec::with_capacity(nodes.len());
    for node in nodes {
        // SAFETY: the node is of the caller's graph.
        let Some(kind) = unsafe { kind_of(node) }? else { return Ok(None) };
        // SAFETY: as above.
        let after = unsafe { compat::dependencies(node) }?.into_iter().map(by_position).collect();
        outlines.push(NodeOutline { after, kind });
    }
    Ok(Some(outlines))
}

/// # Safety
///
/// The node is alive, and no other thread uses its graph.
unsafe fn kind_of(node: CUgraphNode) -> Result<Option<NodeKind>> {
    // SAFETY: the caller vouches for the node, which is asked only what its type has. A child graph
    // belongs to its node.
    unsafe {
        Ok(match get!(cuGraphNodeGetType(node, _))? {
            CU_GRAPH_NODE_TYPE_KERNEL => Some(NodeKind::Kernel(compat::kernel_node(node)?)),
            CU_GRAPH_NODE_TYPE_GRAPH => {
                let child = get!(cuGraphChildGraphNodeGetGraph(node, _))?;
                outline(child)?.map(NodeKind::Child)
            }
            plain @ (CU_GRAPH_NODE_TYPE_MEMCPY
            | CU_GRAPH_NODE_TYPE_MEMSET
            | CU_GRAPH_NODE_TYPE_HOST
            | CU_GRAPH_NODE_TYPE_EMPTY
            | CU_GRAPH_NODE_TYPE_WAIT_EVENT
            | CU_GRAPH_NODE_TYPE_EVENT_RECORD) => Some(NodeKind::Plain(plain)),
            _ => None,
        })
    }
}
