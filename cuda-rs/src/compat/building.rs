//! Building a graph with what CUDA 12.3 added: edges with data, captures into an existing graph,
//! and conditional nodes. Drivers have these functions whichever header we were built with.

use std::ptr::{null, null_mut};

use cuda_sys::*;
use once_cell::sync::Lazy;

use super::{EdgeData, look_up};
use crate::driver::{check, permit};
use crate::error::{Error, Result};

type Nodes = *const CUgraphNode;
type Edges = *const EdgeData;

/// Each field has the signature that every header gives the function.
struct Functions {
    add_dependencies: unsafe extern "C" fn(CUgraph, Nodes, Nodes, Edges, usize) -> CUresult,
    begin_capture: unsafe extern "C" fn(
        CUstream,
        CUgraph,
        Nodes,
        Edges,
        usize,
        CUstreamCaptureMode,
    ) -> CUresult,
    capture_info: unsafe extern "C" fn(
        CUstream,
        *mut CUstreamCaptureStatus,
        *mut u64,
        *mut CUgraph,
        *mut Nodes,
        *mut Edges,
        *mut usize,
    ) -> CUresult,
    create_condition: unsafe extern "C" fn(*mut u64, CUgraph, CUcontext, u32, u32) -> CUresult,
    add_node: unsafe extern "C" fn(
        *mut CUgraphNode,
        CUgraph,
        Nodes,
        Edges,
        usize,
        *mut ConditionalParams,
    ) -> CUresult,
}

// SAFETY: each field has its function's signature.
static FUNCTIONS: Lazy<Option<Functions>> = Lazy::new(|| unsafe {
    Some(Functions {
        add_dependencies: look_up("cuGraphAddDependencies_v2")?,
        begin_capture: look_up("cuStreamBeginCaptureToGraph")?,
        capture_info: look_up("cuStreamGetCaptureInfo_v3")?,
        create_condition: look_up("cuGraphConditionalHandleCreate")?,
        add_node: look_up("cuGraphAddNode_v2")?,
    })
});

/// A `CUgraphNodeParams` for a conditional node.
#[repr(C)]
struct ConditionalParams {
    node_type: u32,
    reserved: [u32; 3],
    handle: u64,
    conditional_type: u32,
    bodies_len: u32,
    /// An output, which belongs to the node.
    bodies: *const CUgraph,
    context: CUcontext,
    /// The rest of the union, and a reserved word.
    zeros: [u64; 26],
}

const _: () = assert!(size_of::<ConditionalParams>() == 256);

pub(super) const CONDITIONAL_NODE: u32 = 13;

/// A `CUgraphConditionalNodeType`.
#[derive(Clone, Copy, PartialEq)]
pub enum ConditionalType {
    If = 0,
    While = 1,
}

#[derive(Clone, Copy)]
pub enum Edge {
    /// The later node starts when the earlier one has ended.
    Full,
    /// Both are kernels. The later one may start when all blocks of the earlier one have triggered
    /// it or ended, and waits for the rest by itself.
    Programmatic,
}

/// Whether the driver has what this file wraps.
pub fn has_edge_data() -> bool {
    FUNCTIONS.is_some()
}

fn functions(call: &'static str) -> Result<&'static Functions> {
    permit(call)?;
    FUNCTIONS.as_ref().ok_or_else(|| Error::outdated(call, "a driver", 12, 3))
}

pub fn require_conditionals() -> Result<()> {
    let what = "recording a loop or a condition";
    require!(has_edge_data(), Error::outdated(what, "a driver", 12, 3));
    Ok(())
}

/// A full edge works with any driver.
///
/// # Safety
///
/// The nodes are of this graph, which no other thread uses.
pub unsafe fn add_edge(
    graph: CUgraph,
    from: CUgraphNode,
    to: CUgraphNode,
    edge: Edge,
) -> Result<()> {
    const NAME: &str = "cuGraphAddDependencies";
    #[cfg(not(cuda_13))]
    if matches!(edge, Edge::Full) && !has_edge_data() {
        // SAFETY: the caller vouches for the nodes, and each list has one.
        return unsafe { call!(cuGraphAddDependencies(graph, &from, &to, 1)) };
    }
    // The bytes are the port of `from`, the port of `to`, and the type.
    let data: EdgeData = match edge {
        Edge::Full => [0; 8],
        Edge::Programmatic => [1, 0, 1, 0, 0, 0, 0, 0],
    };
    // SAFETY: the caller vouches for the nodes, and each list has one element.
    check(NAME, unsafe { (functions(NAME)?.add_dependencies)(graph, &from, &to, &data, 1) })
}

/// Begins a capture that adds its nodes to a graph, in the mode that forbids nothing on other
/// streams. If the capture ends in an error, the driver destroys the graph.
///
/// # Safety
///
/// The stream is alive, and the nodes are of the graph, which nothing else uses until the capture
/// has ended.
pub unsafe fn begin_capture_to(
    stream: CUstream,
    graph: CUgraph,
    after: &[CUgraphNode],
) -> Result<()> {
    const NAME: &str = "cuStreamBeginCaptureToGraph";
    let begin = functions(NAME)?.begin_capture;
    let mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    // SAFETY: the caller vouches for all of it, and null stands for full edges.
    check(NAME, unsafe { begin(stream, graph, after.as_ptr(), null(), after.len(), mode) })
}

/// The nodes that a captured stream's next work would follow.
///
/// # Safety
///
/// The stream is alive, and no other thread uses it.
pub unsafe fn capture_ends(stream: CUstream) -> Result<Vec<CUgraphNode>> {
    const NAME: &str = "cuStreamGetCaptureInfo";
    let get = functions(NAME)?.capture_info;
    let mut status = CU_STREAM_CAPTURE_STATUS_NONE;
    let mut nodes = null();
    let mut edges = null();
    let mut count = 0;
    // SAFETY: the caller vouches for the stream, and the rest are outputs or null.
    let result = unsafe {
        get(stream, &mut status, null_mut(), null_mut(), &mut nodes, &mut edges, &mut count)
    };
    check(NAME, result)?;
    if status != CU_STREAM_CAPTURE_STATUS_ACTIVE || count == 0 {
        return Ok(Vec::new());
    }
    // SAFETY: the driver's list is valid until the next call on the stream.
    Ok(unsafe { std::slice::from_raw_parts(nodes, count) }.to_vec())
}

/// A handle for a conditional node that the graph is about to get.
///
/// # Safety
///
/// The graph and the context are alive, and no other thread uses the graph.
pub unsafe fn create_condition(graph: CUgraph, context: CUcontext) -> Result<u64> {
    const NAME: &str = "cuGraphConditionalHandleCreate";
    let mut handle = 0;
    // SAFETY: the caller vouches for both, and the call only writes its output.
    check(NAME, unsafe { (functions(NAME)?.create_condition)(&mut handle, graph, context, 0, 0) })?;
    Ok(handle)
}

/// Adds a conditional node, and returns it with its body, which lives as long as the node.
///
/// # Safety
///
/// The node and the handle are of this graph and context, and no other thread uses the graph.
pub unsafe fn add_conditional(
    graph: CUgraph,
    context: CUcontext,
    after: CUgraphNode,
    (kind, handle): (ConditionalType, u64),
) -> Result<(CUgraphNode, CUgraph)> {
    const NAME: &str = "cuGraphAddNode";
    let add = functions(NAME)?.add_node;
    let mut params = ConditionalParams {
        node_type: CONDITIONAL_NODE,
        reserved: [0; 3],
        handle,
        conditional_type: kind as u32,
        bodies_len: 1,
        bodies: null(),
        context,
        zeros: [0; 26],
    };
    let mut node = null_mut();
    // SAFETY: the caller vouches for the handles, and the parameters have the driver's layout.
    check(NAME, unsafe { add(&mut node, graph, &after, null(), 1, &mut params) })?;
    // SAFETY: the driver has pointed it to a list of one graph.
    Ok((node, unsafe { *params.bodies }))
}
