//! Reading the nodes of graphs back, those of child graphs too.

use cuda_sys::*;

use super::graph::{Action, Graph};
use super::launch::Kernel;
use super::lookup::not_simulated;
use crate::Result;
use crate::ffi::Out;
use crate::state::{Id, State, started};

exports! {
    fn cuGraphNodeGetType(node: Id, kind: Out<CUgraphNodeType>) {
        kind.set(match started()?.action(node)? {
            Action::Kernel(_) => CU_GRAPH_NODE_TYPE_KERNEL,
            Action::Child(_) => CU_GRAPH_NODE_TYPE_GRAPH,
            Action::Other("MEMCPY", _) => CU_GRAPH_NODE_TYPE_MEMCPY,
            Action::Other("HOST", _) => CU_GRAPH_NODE_TYPE_HOST,
            Action::Other(..) => CU_GRAPH_NODE_TYPE_MEMSET,
        })
    }

    /// A child graph's handle is its node's. Only `cuGraphGetNodes` takes it.
    fn cuGraphChildGraphNodeGetGraph(node: Id, graph: Out<Id>) {
        started()?.child_graph(node).ok_or(CUDA_ERROR_INVALID_VALUE)?;
        graph.set(node)
    }

    fn cuGraphNodeGetDependencies(node: Id, nodes: *mut Id, count: *mut usize) {
        // SAFETY: the list and its length are the caller's.
        unsafe { write_list(&started()?.dependencies(node)?, nodes, count) }
    }

    /// Every simulated edge is an ordinary one, whose data is zeros.
    fn cuGraphNodeGetDependencies_v2(node: Id, nodes: *mut Id, edges: *mut [u8; 8], count: *mut usize) {
        let ids = started()?.dependencies(node)?;
        // SAFETY: the lists and their length are the caller's. The first call only lowers the length.
        unsafe {
            write_list(&ids, nodes, count)?;
            if !nodes.is_null() && !edges.is_null() {
                edges.write_bytes(0, *count);
            }
        }
        Ok(())
    }

    fn cuGraphKernelNodeGetAttribute(node: Id, attribute: u32, value: Out<[u32; 16]>) {
        let shape = started()?.kernel_of(node)?.shape();
        let mut words = [0; 16];
        match attribute {
            2 => words[0] = shape.cooperative.into(),
            4 => words[..3].copy_from_slice(&shape.cluster.unwrap_or_default()),
            // The scheduling policy, the memory domains and the preferred cluster cannot be set.
            5 | 9 | 10 | 11 => {}
            _ => return not_simulated(&format!("the node attribute {attribute}")),
        }
        value.set(words)
    }
}

/// Gives a list as the driver's queries do: with no place for it, only its length.
///
/// # Safety
///
/// `count` is null or valid. `list` is null, or has `*count` places.
pub unsafe fn write_list(ids: &[Id], list: *mut Id, count: *mut usize) -> Result {
    // SAFETY: the caller vouches for it.
    let count = unsafe { count.as_mut() }.ok_or(CUDA_ERROR_INVALID_VALUE)?;
    if list.is_null() {
        *count = ids.len();
        return Ok(());
    }
    for index in 0..*count {
        // SAFETY: the caller vouches for the places.
        unsafe { list.add(index).write(ids.get(index).copied().unwrap_or_default()) };
    }
    *count = ids.len().min(*count);
    Ok(())
}

impl State {
    /// The graph that holds a node, and the node's index there. Executable graphs are left out.
    fn holder(&self, node: Id) -> Result<(&Graph, usize)> {
        let mut templates = self.graphs.values().filter(|graph| graph.replayed.is_none());
        templates.find_map(|graph| graph.find(node)).ok_or(CUDA_ERROR_INVALID_VALUE)
    }

    fn action(&self, node: Id) -> Result<&Action> {
        self.holder(node).map(|(graph, index)| graph.action(index))
    }

    fn dependencies(&self, node: Id) -> Result<Vec<Id>> {
        self.holder(node).map(|(graph, index)| graph.dependencies(index))
    }

    pub fn child_graph(&self, node: Id) -> Option<&Graph> {
        match self.action(node) {
            Ok(Action::Child(child)) => Some(child),
            _ => None,
        }
    }

    pub fn kernel_of(&self, node: Id) -> Result<&Kernel> {
        match self.action(node)? {
            Action::Kernel(kernel) => Ok(kernel),
            _ => Err(CUDA_ERROR_INVALID_VALUE),
        }
    }
}
