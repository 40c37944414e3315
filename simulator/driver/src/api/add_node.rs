//! `cuGraphAddNode`, which takes any type of node, and the handles of conditional nodes.

use cuda_sys::*;

use super::copy::{copy_node, fill_node};
use super::edges::{ordinary_edges, read_edges};
use super::graph::{add, add_child};
use super::kernel_node;
use super::lookup::not_simulated;
use crate::ffi::Out;
use crate::graph::{Action, Condition, Conditional, ConditionalKind, Edge, EdgeData};
use crate::script::driver_version;
use crate::state::{Id, started};
use crate::{Result, ensure};

/// `CU_GRAPH_COND_ASSIGN_DEFAULT`.
const ASSIGN_DEFAULT: u32 = 1;

/// `CUgraphNodeParams`.
#[repr(C)]
struct NodeParams {
    node_type: CUgraphNodeType,
    reserved: [u32; 3],
    of: ParamsByType,
    reserved_end: u64,
}

#[repr(C)]
union ParamsByType {
    padding: [u64; 29],
    kernel: kernel_node::Params,
    copy: CopyParams,
    fill: CUDA_MEMSET_NODE_PARAMS,
    child: ChildParams,
    conditional: ConditionalParams,
}

/// `CUDA_MEMCPY_NODE_PARAMS`.
#[derive(Clone, Copy)]
#[repr(C)]
struct CopyParams {
    flags: [u32; 2],
    context: Id,
    copy: CUDA_MEMCPY3D,
}

/// `CUDA_CHILD_GRAPH_NODE_PARAMS`.
#[derive(Clone, Copy)]
#[repr(C)]
struct ChildParams {
    graph: Id,
    /// 0 if the graph is copied.
    ownership: u32,
}

/// `CUDA_CONDITIONAL_NODE_PARAMS`.
#[derive(Clone, Copy)]
#[repr(C)]
struct ConditionalParams {
    handle: Id,
    kind: u32,
    size: u32,
    /// An output.
    bodies: *const Id,
    context: Id,
}

exports! {
    fn cuGraphAddNode(node: Out<Id>, graph: Id, after: *const Id, count: usize, params: *mut NodeParams) {
        // SAFETY: the list and the parameters are the caller's.
        unsafe { add_any(node, graph, ordinary_edges(after, count)?, params) }
    }

    fn cuGraphAddNode_v2(
        node: Out<Id>, graph: Id, after: *const Id, data: *const EdgeData, count: usize, params: *mut NodeParams,
    ) {
        // SAFETY: the lists and the parameters are the caller's.
        unsafe { add_any(node, graph, read_edges(after, data, count)?, params) }
    }

    fn cuGraphConditionalHandleCreate(handle: Out<Id>, graph: Id, context: Id, default: u32, flags: u32) {
        let handle = handle.checked()?;
        let mut state = started()?;
        ensure(flags <= ASSIGN_DEFAULT && context.0 != 0)?;
        state.check(context)?;
        let default = (flags == ASSIGN_DEFAULT).then_some(default);
        handle.set(state.create_condition(Condition { graph, context, default, node: None })?)
    }
}

/// # Safety
///
/// `params` is null, or as `cuGraphAddNode` asks.
unsafe fn add_any(node: Out<Id>, graph: Id, after: Vec<Edge>, params: *mut NodeParams) -> Result {
    // SAFETY: the caller gave the structure, which is an output too.
    let params = unsafe { params.as_mut() }.ok_or(CUDA_ERROR_INVALID_VALUE)?;
    ensure(params.reserved == [0; 3] && params.reserved_end == 0)?;
    let of = &mut params.of;
    // SAFETY: the type says which member is set, and the caller vouches for a kernel's arguments.
    unsafe {
        match params.node_type {
            CU_GRAPH_NODE_TYPE_KERNEL => of.kernel.add(node, graph, after),
            CU_GRAPH_NODE_TYPE_MEMCPY => {
                add(node, graph, after, Action::Copy(copy_node(of.copy.copy)?))
            }
            CU_GRAPH_NODE_TYPE_MEMSET => add(node, graph, after, Action::Fill(fill_node(of.fill)?)),
            CU_GRAPH_NODE_TYPE_EMPTY => add(node, graph, after, Action::Empty),
            CU_GRAPH_NODE_TYPE_GRAPH if of.child.ownership == 0 => {
                add_child(node, graph, after, of.child.graph)
            }
            CU_GRAPH_NODE_TYPE_GRAPH => not_simulated("moving a graph into a child graph node"),
            Conditional::NODE_TYPE => of.conditional.add(node, graph, after),
            other => not_simulated(&format!("`cuGraphAddNode` for the node type {}", other.0)),
        }
    }
}

impl ConditionalParams {
    fn add(&mut self, node: Out<Id>, graph: Id, after: Vec<Edge>) -> Result {
        let node = node.checked()?;
        let kind = self.checked_kind()?;
        let Self { handle, context, size, .. } = *self;
        let mut state = started()?;
        let conditional = Conditional { handle, kind, context, bodies: [].into() };
        let id = state.add_conditional(graph, after, conditional, size)?;
        self.bodies = state.graphs.node(id)?.action.inner_graphs().as_ptr();
        node.set(id)
    }

    /// Fails unless this version of the driver has the kind, with this number of bodies.
    fn checked_kind(&self) -> Result<ConditionalKind> {
        let (kind, since) = match (self.kind, self.size) {
            (0, 1) => (ConditionalKind::If, 12_030),
            (0, 2) => (ConditionalKind::If, 12_080),
            (1, 1) => (ConditionalKind::While, 12_030),
            (2, 1..) => (ConditionalKind::Switch, 12_080),
            _ => return Err(CUDA_ERROR_INVALID_VALUE),
        };
        ensure(driver_version() >= since)?;
        Ok(kind)
    }
}
