//! Creating, drawing and destroying graphs, and adding the nodes that have a function of their own.

use cuda_sys::*;

use super::copy::{copy_node, fill_node};
use super::edges::ordinary_edges;
use crate::ffi::{In, Out, Text};
use crate::graph::{Action, Edge, Owner};
use crate::state::{Id, started};
use crate::{Result, ensure};

exports! {
    fn cuGraphCreate(graph: Out<Id>, flags: u32) {
        ensure(flags == 0)?;
        graph.checked()?.set(started()?.create_graph(Owner::Program))
    }

    fn cuGraphDestroy(graph: Id) {
        let mut state = started()?;
        state.check_whole_graph(graph)?;
        if state.is_capturing_into(graph) {
            return Err(state.misuse(CUDA_ERROR_ILLEGAL_STATE, "a graph was destroyed in its capture"));
        }
        state.graphs.remove(graph);
        Ok(())
    }

    fn cuGraphAddEmptyNode(node: Out<Id>, graph: Id, after: *const Id, count: usize) {
        // SAFETY: the list is the caller's.
        add(node, graph, unsafe { ordinary_edges(after, count) }?, Action::Empty)
    }

    fn cuGraphAddMemcpyNode(node: Out<Id>, graph: Id, after: *const Id, count: usize, params: In<CUDA_MEMCPY3D>, _: Id) {
        let task = copy_node(params.get()?)?;
        // SAFETY: the list is the caller's.
        add(node, graph, unsafe { ordinary_edges(after, count) }?, Action::Copy(task))
    }

    fn cuGraphAddMemsetNode(
        node: Out<Id>, graph: Id, after: *const Id, count: usize, params: In<CUDA_MEMSET_NODE_PARAMS>, _: Id,
    ) {
        let task = fill_node(params.get()?)?;
        // SAFETY: the list is the caller's.
        add(node, graph, unsafe { ordinary_edges(after, count) }?, Action::Fill(task))
    }

    fn cuGraphAddChildGraphNode(node: Out<Id>, graph: Id, after: *const Id, count: usize, child: Id) {
        // SAFETY: the list is the caller's.
        add_child(node, graph, unsafe { ordinary_edges(after, count) }?, child)
    }

    fn cuGraphDestroyNode(node: Id) {
        let mut state = started()?;
        let graph = state.graphs.node(node)?.graph;
        if state.is_capturing_into(graph) {
            return Err(state.misuse(CUDA_ERROR_ILLEGAL_STATE, "a node was destroyed in its graph's capture"));
        }
        state.graphs.remove_node(node)
    }

    fn cuGraphDebugDotPrint(graph: Id, path: Text, _: u32) {
        let state = started()?;
        ensure(state.graphs.is_whole(graph))?;
        let text = state.graphs.to_dot(graph);
        drop(state);
        std::fs::write(path.path()?, text).map_err(|_| CUDA_ERROR_OPERATING_SYSTEM)
    }
}

pub fn add(node: Out<Id>, graph: Id, after: Vec<Edge>, action: Action) -> Result {
    node.checked()?.set(started()?.add_node(graph, after, action)?)
}

pub fn add_child(node: Out<Id>, graph: Id, after: Vec<Edge>, child: Id) -> Result {
    let node = node.checked()?;
    let mut state = started()?;
    let action = state.embed(child, graph)?;
    node.set(state.add_node(graph, after, action)?)
}
