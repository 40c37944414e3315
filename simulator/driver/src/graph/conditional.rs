//! Conditional nodes, and the handles that hold their conditions.

use std::sync::Arc;

use cuda_sys::*;

use super::{Action, Edge, Owner};
use crate::state::{Id, State};
use crate::{Result, ensure};

/// What a conditional handle stands for.
pub struct Condition {
    pub graph: Id,
    pub context: Id,
    /// Its value at the start of each launch. With none, a kernel must set it before it is read.
    pub default: Option<u32>,
    /// The one node that may read it, which may have been destroyed.
    pub node: Option<Id>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ConditionalKind {
    /// A second body runs if the condition is 0.
    If,
    While,
    Switch,
}

#[derive(Clone)]
pub struct Conditional {
    pub handle: Id,
    pub kind: ConditionalKind,
    pub context: Id,
    /// The program may read this array for as long as the node lives.
    pub bodies: Arc<[Id]>,
}

impl Conditional {
    /// `CU_GRAPH_NODE_TYPE_CONDITIONAL`, which older headers lack.
    pub const NODE_TYPE: CUgraphNodeType = CUgraphNodeType(13);

    /// The body that runs when the condition has this value.
    pub(super) fn body_for(&self, value: u32) -> Option<Id> {
        let index = match self.kind {
            ConditionalKind::If | ConditionalKind::While => usize::from(value == 0),
            ConditionalKind::Switch => value as usize,
        };
        self.bodies.get(index).copied()
    }
}

impl State {
    pub fn create_condition(&mut self, condition: Condition) -> Result<Id> {
        let id = self.new_id();
        self.graph(condition.graph)?.conditions.push(id);
        self.graphs.conditions.insert(id, condition);
        Ok(id)
    }

    /// Adds a conditional node, whose `bodies` are replaced with `size` empty graphs.
    pub fn add_conditional(
        &mut self,
        graph: Id,
        after: Vec<Edge>,
        mut conditional: Conditional,
        size: u32,
    ) -> Result<Id> {
        let handle = conditional.handle;
        let condition = self.graphs.conditions.get(&handle).ok_or(CUDA_ERROR_INVALID_VALUE)?;
        ensure(condition.context == conditional.context)?;
        ensure(condition.node.is_none_or(|node| self.graphs.node(node).is_err()))?;
        ensure(self.graphs.lineage(graph).any(|outer| outer == condition.graph))?;

        let owner = Owner::ConditionalNode(graph);
        conditional.bodies = (0..size).map(|_| self.create_graph(owner)).collect();
        let node = self.add_node(graph, after, Action::Conditional(conditional))?;
        self.graphs.conditions.get_mut(&handle).expect("it was found above").node = Some(node);
        Ok(node)
    }
}
