//! Adding edges to a graph, and reading them back.

use std::ptr::{null, null_mut};

use super::node_query::write_list;
use crate::ffi::array;
use crate::graph::{Edge, EdgeData, LOSSY_QUERY};
use crate::state::{Id, started};
use crate::{Result, ensure};

exports! {
    fn cuGraphAddDependencies(graph: Id, from: *const Id, to: *const Id, count: usize) {
        // SAFETY: the lists are the caller's.
        unsafe { add(graph, ordinary_edges(from, count)?, array(to, count)?) }
    }

    fn cuGraphAddDependencies_v2(graph: Id, from: *const Id, to: *const Id, data: *const EdgeData, count: usize) {
        // SAFETY: the lists are the caller's.
        unsafe { add(graph, read_edges(from, data, count)?, array(to, count)?) }
    }

    fn cuGraphGetEdges(graph: Id, from: *mut Id, to: *mut Id, count: *mut usize) {
        // SAFETY: the lists and their length are the caller's.
        unsafe { write_graph_edges(graph, from, to, null_mut(), count) }
    }

    fn cuGraphGetEdges_v2(graph: Id, from: *mut Id, to: *mut Id, data: *mut EdgeData, count: *mut usize) {
        // SAFETY: the lists and their length are the caller's.
        unsafe { write_graph_edges(graph, from, to, data, count) }
    }

    fn cuGraphNodeGetDependencies(node: Id, from: *mut Id, count: *mut usize) {
        // SAFETY: the list and its length are the caller's.
        unsafe { write_edges(&started()?.graphs.node(node)?.after, from, null_mut(), count) }
    }

    fn cuGraphNodeGetDependencies_v2(node: Id, from: *mut Id, data: *mut EdgeData, count: *mut usize) {
        // SAFETY: the lists and their length are the caller's.
        unsafe { write_edges(&started()?.graphs.node(node)?.after, from, data, count) }
    }
}

/// # Safety
///
/// Each list is null, or has `count` elements.
pub unsafe fn read_edges(
    from: *const Id,
    data: *const EdgeData,
    count: usize,
) -> Result<Vec<Edge>> {
    // SAFETY: the caller vouches for the list.
    let from = unsafe { array(from, count) }?;
    // SAFETY: the caller vouches for the list.
    let data = unsafe { array(data, count) }.unwrap_or_default();
    let data = data.iter().copied().chain(std::iter::repeat(EdgeData::default()));
    Ok(from.iter().zip(data).map(|(&from, data)| Edge { from, data }).collect())
}

/// # Safety
///
/// The list is null, or has `count` elements.
pub unsafe fn ordinary_edges(from: *const Id, count: usize) -> Result<Vec<Edge>> {
    // SAFETY: the caller vouches for the list.
    unsafe { read_edges(from, null(), count) }
}

fn add(graph: Id, from: Vec<Edge>, to: &[Id]) -> Result {
    let mut state = started()?;
    state.graph(graph)?;
    let edges: Vec<_> = from.into_iter().zip(to.iter().copied()).collect();
    state.graphs.add_edges(graph, &edges)
}

/// # Safety
///
/// `count` is null or valid. Each list is null, or has `*count` places.
unsafe fn write_graph_edges(
    graph: Id,
    from: *mut Id,
    to: *mut Id,
    data: *mut EdgeData,
    count: *mut usize,
) -> Result {
    ensure(from.is_null() == to.is_null() && !count.is_null())?;
    let mut state = started()?;
    state.graph(graph)?;
    let (edges, targets): (Vec<Edge>, Vec<Id>) = state.graphs.edges_of(graph).unzip();
    // SAFETY: the caller vouches for the lists, which have the length that `count` had at first.
    unsafe {
        let mut places = *count;
        write_edges(&edges, from, data, count)?;
        write_list(&targets, to, &mut places)
    }
}

/// Fails if the caller asks for the nodes alone, and so would miss an edge's data.
///
/// # Safety
///
/// `count` is null or valid. Each list is null, or has `*count` places.
unsafe fn write_edges(
    edges: &[Edge],
    from: *mut Id,
    data: *mut EdgeData,
    count: *mut usize,
) -> Result {
    ensure(!count.is_null() && (data.is_null() || !from.is_null()))?;
    if data.is_null() && !from.is_null() && edges.iter().any(|edge| !edge.data.is_ordinary()) {
        return Err(LOSSY_QUERY);
    }
    let (sources, annotations): (Vec<Id>, Vec<EdgeData>) =
        edges.iter().map(|edge| (edge.from, edge.data)).unzip();
    // SAFETY: the caller vouches for the lists, which have the length that `count` had at first.
    unsafe {
        let mut places = *count;
        write_list(&sources, from, count)?;
        write_list(&annotations, data, &mut places)
    }
}
