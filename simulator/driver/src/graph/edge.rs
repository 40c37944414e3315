//! Edges, and the data that annotates them. A replay runs every edge as an ordinary one.

use std::collections::BTreeSet;

use cuda_sys::*;

use super::{Action, Graphs};
use crate::state::Id;
use crate::{Result, ensure};

/// `CUDA_ERROR_LOSSY_QUERY`, which older headers lack.
pub const LOSSY_QUERY: CUresult = CUresult(402);

/// An edge, as the later of its nodes keeps it.
#[derive(Clone, Copy)]
pub struct Edge {
    pub from: Id,
    pub data: EdgeData,
}

/// `CUgraphEdgeData`. Zeros describe an ordinary edge.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub struct EdgeData {
    from_port: u8,
    to_port: u8,
    kind: u8,
    reserved: [u8; 5],
}

impl EdgeData {
    pub const PROGRAMMATIC: Self = Self { from_port: 1, to_port: 0, kind: 1, reserved: [0; 5] };
    const LAUNCH_ORDER_PORT: u8 = 2;

    pub fn is_ordinary(self) -> bool {
        self == Self::default()
    }

    pub fn is_programmatic(self) -> bool {
        self.kind == Self::PROGRAMMATIC.kind
    }

    /// Fails unless the data is well formed, and suits an edge from such a node.
    fn check_source(self, source: &Action) -> Result {
        if self.is_ordinary() {
            return Ok(());
        }
        let port_suits_kind = match self.from_port {
            Self::LAUNCH_ORDER_PORT => self.kind <= Self::PROGRAMMATIC.kind,
            port => port == Self::PROGRAMMATIC.from_port && self.is_programmatic(),
        };
        ensure(port_suits_kind && self.to_port == 0 && self.reserved == [0; 5])?;
        ensure(source.is_kernel())
    }

    pub(super) fn check_target(self, target: &Action) -> Result {
        ensure(target.is_kernel() || !self.is_programmatic())
    }
}

impl Graphs {
    /// Each edge of a live graph, with the node that it leads to.
    pub fn edges_of(&self, graph: Id) -> impl Iterator<Item = (Edge, Id)> {
        self.nodes_of(graph).flat_map(|(id, node)| node.after.iter().map(move |&edge| (edge, id)))
    }

    /// Fails unless the edges come from different nodes of the graph, which suit their data.
    pub fn check_dependencies(&self, graph: Id, after: &[Edge]) -> Result {
        let mut seen = BTreeSet::new();
        for edge in after {
            let source = self.node(edge.from)?;
            ensure(source.graph == graph && seen.insert(edge.from))?;
            edge.data.check_source(&source.action)?;
        }
        Ok(())
    }

    /// Adds all the edges or none. A longer cycle than one edge is found by instantiation.
    pub fn add_edges(&mut self, graph: Id, edges: &[(Edge, Id)]) -> Result {
        let mut added = BTreeSet::new();
        for &(edge, to) in edges {
            self.check_dependencies(graph, &[edge])?;
            let target = self.node(to)?;
            ensure(target.graph == graph && edge.from != to)?;
            edge.data.check_target(&target.action)?;
            ensure(!self.edges.contains(&(edge.from, to)) && added.insert((edge.from, to)))?;
        }
        self.edges.extend(added);
        for &(edge, to) in edges {
            self.nodes.get_mut(&to).expect("it was found above").after.push(edge);
        }
        Ok(())
    }

    pub(super) fn remove_edges_from(&mut self, from: Id) {
        let outgoing = (from, Id(0))..=(from, Id(usize::MAX));
        let edges: Vec<_> = self.edges.range(outgoing).copied().collect();
        for (_, to) in edges {
            self.edges.remove(&(from, to));
            let target = self.nodes.get_mut(&to).expect("an edge dies with its nodes");
            target.after.retain(|edge| edge.from != from);
        }
    }
}
