//! What a capture does to its graph: the nodes that it adds, and the dependencies of the next one.

use cuda_sys::*;

use super::edges::{ordinary_edges, read_edges};
use super::launch::Kernel;
use super::stream::LockedStream;
use crate::graph::{Action, Edge, EdgeData};
use crate::state::{Id, State};
use crate::{Result, ensure};

exports! {
    fn cuStreamUpdateCaptureDependencies(stream: Id, nodes: *const Id, count: usize, flags: u32) {
        // SAFETY: the list is the caller's.
        update_dependencies(stream, unsafe { ordinary_edges(nodes, count) }?, flags)
    }

    fn cuStreamUpdateCaptureDependencies_v2(
        stream: Id, nodes: *const Id, data: *const EdgeData, count: usize, flags: u32,
    ) {
        // SAFETY: the lists are the caller's.
        update_dependencies(stream, unsafe { read_edges(nodes, data, count) }?, flags)
    }
}

fn update_dependencies(stream: Id, edges: Vec<Edge>, flags: u32) -> Result {
    let LockedStream { mut state, stream, .. } = LockedStream::capturable(stream)?;
    ensure(flags <= CU_STREAM_SET_CAPTURE_DEPENDENCIES.0)?;
    let graph = state.captures.graph_of(stream)?;
    for &edge in &edges {
        state.graphs.check_dependencies(graph, &[edge])?;
    }
    let (capture, point) = state.captures.active(stream)?;
    if flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES.0 {
        for node in std::mem::take(&mut point.nodes).keys() {
            capture.unjoined.remove(node);
        }
    }
    point.nodes.extend(edges.iter().map(|edge| (edge.from, edge.data)));
    Ok(())
}

impl State {
    /// Adds a node to the capture of a stream that is in one. A refused node invalidates it.
    pub fn capture_node(&mut self, stream: Id, action: Action) -> Result {
        let (capture, point) = self.captures.active(stream)?;
        let graph = capture.graph;
        let earlier = std::mem::take(&mut point.nodes);
        let after = earlier.iter().map(|(&from, &data)| Edge { from, data }).collect();
        let node = self.add_node(graph, after, action);
        let node = node.inspect_err(|_| self.captures.invalidate(stream))?;

        let (capture, point) = self.captures.active(stream)?;
        for joined in earlier.keys() {
            capture.unjoined.remove(joined);
        }
        capture.unjoined.insert(node);
        point.nodes.insert(node, EdgeData::default());
        Ok(())
    }

    /// Captures a programmatic launch, whose edges from kernels are programmatic.
    pub fn capture_programmatic(&mut self, stream: Id, kernel: Kernel) -> Result {
        let (_, point) = self.captures.active(stream)?;
        for (&node, data) in &mut point.nodes {
            if data.is_ordinary() && self.graphs.node(node)?.action.is_kernel() {
                *data = EdgeData::PROGRAMMATIC;
            }
        }
        self.capture_node(stream, Action::Kernel(kernel))
    }

    /// Whether an open capture adds to this graph, or to a graph inside it.
    pub fn is_capturing_into(&self, graph: Id) -> bool {
        let mut enclosing = self.captures.graphs().flat_map(|open| self.graphs.lineage(open));
        enclosing.any(|outer| outer == graph)
    }
}
