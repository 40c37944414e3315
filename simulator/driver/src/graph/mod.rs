//! Graphs as the program builds them: their nodes, and the graphs that those nodes hold.
//!
//! Instantiation copies a graph into a [`Plan`], which [`replay`] runs.

mod action;
mod child;
mod conditional;
mod dot;
mod edge;
mod order;
mod plan;
mod replay;

use std::collections::{BTreeMap, BTreeSet};

use cuda_sys::*;

pub use self::action::Action;
pub use self::conditional::{Condition, Conditional, ConditionalKind};
pub use self::edge::{Edge, EdgeData, LOSSY_QUERY};
pub use self::plan::{Executable, Plan};
pub use self::replay::Replay;
use crate::api::{Kernel, References};
use crate::state::{Id, State};
use crate::{Result, ensure};

#[derive(Default)]
pub struct Graphs {
    /// Child graphs and conditional bodies too.
    templates: BTreeMap<Id, Graph>,
    nodes: BTreeMap<Id, Node>,
    /// Each edge, as the earlier node and the later node.
    edges: BTreeSet<(Id, Id)>,
    conditions: BTreeMap<Id, Condition>,
    pub executables: BTreeMap<Id, Executable>,
}

#[derive(Default)]
pub struct Graph {
    /// Oldest first.
    pub nodes: Vec<Id>,
    pub owner: Owner,
    pub user_objects: References,
    /// The conditional handles that were created for it.
    conditions: Vec<Id>,
    has_memory_nodes: bool,
    /// The executable graph that was last made of it, which may have been destroyed.
    pub instance: Option<Id>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Owner {
    #[default]
    Program,
    /// A child graph node of this graph.
    ChildNode(Id),
    /// A conditional node of this graph.
    ConditionalNode(Id),
}

pub struct Node {
    pub graph: Id,
    pub after: Vec<Edge>,
    pub action: Action,
}

impl Graphs {
    /// The graphs and executable graphs that the program has to destroy.
    pub fn owned_by_program(&self) -> impl Iterator<Item = Id> {
        let roots = self.templates.iter().filter(|(_, graph)| graph.owner == Owner::Program);
        roots.map(|(id, _)| id).chain(self.executables.keys()).copied()
    }

    pub fn node(&self, id: Id) -> Result<&Node> {
        self.nodes.get(&id).ok_or(CUDA_ERROR_INVALID_VALUE)
    }

    pub fn kernel_mut(&mut self, id: Id) -> Result<&mut Kernel> {
        match self.nodes.get_mut(&id) {
            Some(Node { action: Action::Kernel(kernel), .. }) => Ok(kernel),
            _ => Err(CUDA_ERROR_INVALID_VALUE),
        }
    }

    /// A graph, the graph whose node owns it, and so on outwards.
    pub fn lineage(&self, graph: Id) -> impl Iterator<Item = Id> {
        std::iter::successors(Some(graph), |id| match self.templates.get(id)?.owner {
            Owner::Program => None,
            Owner::ChildNode(outer) | Owner::ConditionalNode(outer) => Some(outer),
        })
    }

    fn nodes_of(&self, graph: Id) -> impl Iterator<Item = (Id, &Node)> {
        self.templates[&graph].nodes.iter().map(|id| (*id, &self.nodes[id]))
    }

    /// Whether a graph is alive, with all the graphs inside it.
    pub fn is_whole(&self, graph: Id) -> bool {
        let is_intact = |(_, node): (Id, &Node)| {
            node.action.inner_graphs().iter().all(|&inner| self.is_whole(inner))
        };
        self.templates.contains_key(&graph) && self.nodes_of(graph).all(is_intact)
    }

    /// Destroys a graph, with all that it owns.
    pub fn remove(&mut self, id: Id) {
        let Some(graph) = self.templates.remove(&id) else { return };
        for condition in graph.conditions {
            self.conditions.remove(&condition);
        }
        for node in graph.nodes {
            self.forget_node(node);
        }
    }

    /// Destroys a node, with its edges and all that it owns.
    pub fn remove_node(&mut self, id: Id) -> Result {
        let owner = self.node(id)?.graph;
        let graph = self.templates.get_mut(&owner).expect("a node dies with its graph");
        ensure(!graph.has_memory_nodes)?;
        graph.nodes.retain(|&node| node != id);
        self.remove_edges_from(id);
        self.forget_node(id);
        Ok(())
    }

    fn forget_node(&mut self, id: Id) {
        let Some(node) = self.nodes.remove(&id) else { return };
        for edge in node.after {
            self.edges.remove(&(edge.from, id));
        }
        for &inner in node.action.inner_graphs() {
            self.remove(inner);
        }
    }

    /// Fails if the graph is a child graph, and cannot hold such a node.
    fn check_placement(&self, graph: Id, action: &Action) -> Result {
        if matches!(self.templates[&graph].owner, Owner::ChildNode(_)) && action.forbids_copies() {
            report!("a child graph cannot hold an allocation, a free or a conditional node");
            return Err(CUDA_ERROR_NOT_SUPPORTED);
        }
        Ok(())
    }
}

impl State {
    /// Fails unless the program owns the graph, and every body in it is alive. A failed capture
    /// destroys a body, and a real driver then crashes on the graph around it.
    pub fn check_whole_graph(&mut self, id: Id) -> Result {
        let is_root = self.graph(id)?.owner == Owner::Program;
        self.require(is_root, "a graph that belongs to a node was used as a whole graph")?;
        let is_whole = self.graphs.is_whole(id);
        self.require(is_whole, "a graph was used after a failed capture had destroyed a part of it")
    }

    pub fn create_graph(&mut self, owner: Owner) -> Id {
        let id = self.new_id();
        self.graphs.templates.insert(id, Graph { owner, ..Graph::default() });
        id
    }

    pub fn graph(&mut self, id: Id) -> Result<&mut Graph> {
        let is_live = self.graphs.templates.contains_key(&id);
        self.require(is_live, format_args!("{:#x} is not a live graph", id.0))?;
        self.graphs.templates.get_mut(&id).ok_or(CUDA_ERROR_INVALID_VALUE)
    }

    /// Adds a node. If it is refused, the graphs that the action owns are destroyed.
    pub fn add_node(&mut self, graph: Id, after: Vec<Edge>, action: Action) -> Result<Id> {
        if let Err(code) = self.check_node(graph, &after, &action) {
            for &inner in action.inner_graphs() {
                self.graphs.remove(inner);
            }
            return Err(code);
        }
        let id = self.new_id();
        let holder = self.graph(graph)?;
        holder.nodes.push(id);
        holder.has_memory_nodes |= action.is_memory_node();
        self.graphs.edges.extend(after.iter().map(|edge| (edge.from, id)));
        self.graphs.nodes.insert(id, Node { graph, after, action });
        Ok(id)
    }

    fn check_node(&mut self, graph: Id, after: &[Edge], action: &Action) -> Result {
        self.graph(graph)?;
        self.graphs.check_placement(graph, action)?;
        self.graphs.check_dependencies(graph, after)?;
        after.iter().try_for_each(|edge| edge.data.check_target(action))
    }

    pub fn executable(&mut self, id: Id) -> Result<&mut Executable> {
        if !self.graphs.executables.contains_key(&id) {
            return Err(self.dead_handle("executable graph", id));
        }
        self.graphs.executables.get_mut(&id).ok_or(CUDA_ERROR_INVALID_VALUE)
    }
}
