//! Makes what a loan's capture has recorded one node of the graph, or says why that cannot be.

use cuda_sys::CUgraphNode;

use crate::compat;
use crate::error::{Error, Result};
use crate::graph::branch::Branch;
use crate::graph::draft::Draft;
use crate::graph::plan::Needs;
use crate::graph::raw::{Captured, Contents, RawGraph, nodes_of};
use crate::graph::recording::{State, open};
use crate::graph::scope::{NodeKind, NodePosition, Scope};

impl Branch {
    /// Adds a capture in place to the plan. Returns its node, and the number of the driver's.
    pub(super) fn add_in_place(
        &self,
        draft: &mut Draft,
        needs: Needs,
        ends: &[CUgraphNode],
        before: &[CUgraphNode],
    ) -> Result<(Option<usize>, usize)> {
        // SAFETY: the capture has ended, so the graph is ours alone again.
        let captured = unsafe { Captured::read(ends, before) }?;
        let count = captured.contents.nodes;
        if count == 0 {
            return Ok((None, 0));
        }
        let scope = draft.scopes.building();
        check_body(scope, captured.contents)?;
        let add =
            if captured.contents.has_conditionals { Scope::add_alone } else { Scope::add_existing };
        let nodes = scope.adopt(captured)?;
        Ok((Some(add(scope, self.index, needs, nodes, before)?), count))
    }

    /// Adds a captured graph as a child, or makes it the root. Returns as `add_in_place` does.
    pub(super) fn add_graph(
        &self,
        state: &mut State,
        needs: Needs,
        graph: RawGraph,
    ) -> Result<(Option<usize>, usize)> {
        // SAFETY: the graph is alive, and ours alone.
        let captured = unsafe { Captured::read(&nodes_of(graph.handle())?, &[]) }?;
        let count = captured.contents.nodes;
        if count == 0 {
            return Ok((None, 0));
        }
        let draft = open(&mut state.draft)?;
        check_body(draft.scopes.building(), captured.contents)?;
        if captured.contents.can_be_child() {
            // SAFETY: both graphs and the nodes are alive, and the driver copies the child.
            let create = |NodePosition { graph: parent, after, .. }: NodePosition<'_>| unsafe {
                let child = graph.handle();
                get!(cuGraphAddChildGraphNode(_, parent, after.as_ptr(), after.len(), child))
            };
            return Ok((Some(draft.add_node(self.index, needs, NodeKind::Other, create)?), count));
        }

        check_new_root(draft)?;
        let scope = draft.scopes.root();
        // SAFETY: the draft gets the graph below, and the loan is added alone.
        unsafe { scope.nest_in(graph.handle()) }?;
        draft.graphs[0] = graph;
        for node in state.last_launches.values_mut() {
            *node = None;
        }
        let nodes = scope.adopt(captured)?;
        let node = scope.add_alone(self.index, needs, nodes, &[])?;
        Ok((Some(node), count))
    }
}

/// Fails if the scope is a body, and a loan has nodes that the driver does not allow there.
fn check_body(scope: &Scope, loan: Contents) -> Result<()> {
    if scope.body.is_none() {
        return Ok(());
    }
    if loan.has_memory_nodes() {
        let what = "inside a loop or a condition, a library's own allocation or free";
        let remedy = "Lend it a workspace, as by `cublasSetWorkspace` after `cublasSetStream`";
        return Err(Error::NotRecordable { what, remedy });
    }
    let what = "inside a loop or a condition, a library's host function or external event";
    let remedy = "Only kernels, fills, copies and conditional nodes can be there";
    require!(!loan.has_host_work, Error::NotRecordable { what, remedy });
    Ok(())
}

/// Fails unless the graph so far can become the child of a loan's graph.
fn check_new_root(draft: &mut Draft) -> Result<()> {
    if draft.has_given_nodes {
        let what = "after `last_node`, the first loan that allocates or adds a conditional node";
        let remedy = "Use `record_again` in place of `update`";
        return Err(Error::NotRecordable { what, remedy });
    }
    if !draft.scopes.is_in_body() && draft.scopes.root().contents.can_be_child() {
        return Ok(());
    }
    if !compat::has_edge_data() {
        return Err(Error::outdated("a second loan that allocates", "a driver", 12, 3));
    }
    let what = "an allocation or a conditional node in a fallible loan, or in a `Replayable` one \
                after 4,096 nodes,";
    Err(Error::NotRecordable { what, remedy: "Make that call in a plain loan" })
}
