//! Executable graphs: the copy that instantiation makes of a graph, and what it refuses.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Action, EdgeData, Graphs, Node, order};
use crate::api::{Kernel, References};
use crate::schedule::Clock;
use crate::state::Id;

pub struct Executable {
    /// Queued launches share it, so a change makes a copy.
    pub plan: Arc<Plan>,
    /// Where each node of the instantiated graph is in the plan: its part, and its step there. An
    /// update keeps the topology, so these stay right.
    places: BTreeMap<Id, (usize, usize)>,
    /// The point after its last launch or upload.
    pub last_use: Clock,
    pub launches: u64,
    /// Whether a launch first frees what the last launch left allocated.
    pub frees_on_launch: bool,
}

#[derive(Clone, Default)]
pub struct Plan {
    /// The graph, and then its child graphs and bodies, depth first.
    pub(super) parts: Vec<Vec<Step>>,
    /// The index in `parts` of each graph.
    pub(super) part_of: BTreeMap<Id, usize>,
    /// Each conditional handle, with its default value.
    pub(super) conditions: BTreeMap<u64, Option<u32>>,
    pub allocations: BTreeSet<u64>,
    pub frees: BTreeSet<u64>,
    pub has_kernel: bool,
    /// The context of its conditional nodes, if it has any.
    pub conditional_context: Option<Id>,
    /// Whether its graph may have only one executable graph at a time.
    pub is_exclusive: bool,
    user_objects: Vec<References>,
}

/// A node of a plan.
#[derive(Clone)]
pub(super) struct Step {
    node: Id,
    /// The indices of the steps that it depends on.
    pub after: Vec<(usize, EdgeData)>,
    pub action: Action,
}

/// Why a graph cannot be instantiated.
#[derive(Clone, Copy)]
pub enum Refusal {
    Cycle,
    UnfitNodeInBody,
    ForeignKernelInBody,
    UnusedCondition,
}

impl Refusal {
    pub fn description(self) -> &'static str {
        match self {
            Self::Cycle => "its edges form a cycle",
            Self::UnfitNodeInBody => "a conditional body has a host node, an allocation or a free",
            Self::ForeignKernelInBody => "a conditional body has a kernel of another context",
            Self::UnusedCondition => "a conditional handle has no node",
        }
    }

    /// Its `CUgraphInstantiateResult`.
    pub fn result(self) -> u32 {
        match self {
            Self::Cycle => 2,
            Self::UnfitNodeInBody => 3,
            Self::ForeignKernelInBody => 4,
            Self::UnusedCondition => 5,
        }
    }
}

impl Executable {
    pub fn new(plan: Plan, frees_on_launch: bool) -> Self {
        let mut places = BTreeMap::new();
        for (part, steps) in plan.parts.iter().enumerate() {
            places.extend(steps.iter().enumerate().map(|(index, step)| (step.node, (part, index))));
        }
        Self { plan: Arc::new(plan), places, last_use: Clock::new(), launches: 0, frees_on_launch }
    }

    pub fn kernel_mut(&mut self, node: Id) -> Option<&mut Kernel> {
        let &(part, index) = self.places.get(&node)?;
        match &mut Arc::make_mut(&mut self.plan).parts[part][index].action {
            Action::Kernel(kernel) => Some(kernel),
            _ => None,
        }
    }
}

impl Plan {
    /// The graph is whole.
    pub fn of(graphs: &Graphs, graph: Id) -> Result<Self, Refusal> {
        let mut plan = Self::default();
        plan.add_part(graphs, graph, None)?;
        Ok(plan)
    }

    /// `body_context` is the context of the conditional node that the graph is inside, if any.
    fn add_part(
        &mut self,
        graphs: &Graphs,
        id: Id,
        body_context: Option<Id>,
    ) -> Result<(), Refusal> {
        let graph = &graphs.templates[&id];
        let steps: Vec<Step> =
            graphs.nodes_of(id).map(|(id, node)| Step::new(id, node, &graph.nodes)).collect();
        if order::oldest_last(&steps).len() < steps.len() {
            return Err(Refusal::Cycle);
        }
        self.part_of.insert(id, self.parts.len());
        self.parts.push(steps);
        self.user_objects.push(graph.user_objects.clone());
        for handle in &graph.conditions {
            let condition = &graphs.conditions[handle];
            if condition.node.is_none_or(|node| graphs.node(node).is_err()) {
                return Err(Refusal::UnusedCondition);
            }
            self.conditions.insert(handle.0 as u64, condition.default);
        }
        for (_, node) in graphs.nodes_of(id) {
            self.note_action(graphs, &node.action, body_context)?;
        }
        Ok(())
    }

    fn note_action(
        &mut self,
        graphs: &Graphs,
        action: &Action,
        body_context: Option<Id>,
    ) -> Result<(), Refusal> {
        self.is_exclusive |= action.forbids_copies();
        match action {
            Action::Kernel(kernel) if body_context.is_some_and(|own| own != kernel.context()) => {
                return Err(Refusal::ForeignKernelInBody);
            }
            Action::Kernel(_) => self.has_kernel = true,
            Action::Host(_) | Action::Allocate(_) | Action::Free(_) if body_context.is_some() => {
                return Err(Refusal::UnfitNodeInBody);
            }
            Action::Child(child) => self.add_part(graphs, *child, body_context)?,
            Action::Conditional(conditional) => {
                let context = body_context.unwrap_or(conditional.context);
                self.conditional_context = Some(context);
                for &body in conditional.bodies.iter() {
                    self.add_part(graphs, body, Some(context))?;
                }
            }
            Action::Allocate(address) => _ = self.allocations.insert(*address),
            Action::Free(address) => _ = self.frees.insert(*address),
            Action::Copy(_) | Action::Fill(_) | Action::Host(_) | Action::Empty => {}
        }
        Ok(())
    }

    /// Whether the two differ only in what an update may change.
    pub fn has_the_topology_of(&self, other: &Self) -> bool {
        let sizes = self.parts.iter().map(Vec::len);
        let mut pairs = self.parts.iter().flatten().zip(other.parts.iter().flatten());
        sizes.eq(other.parts.iter().map(Vec::len)) && pairs.all(|(old, new)| old.can_become(new))
    }
}

impl Step {
    /// `siblings` are the nodes of the node's graph, in the order of their ids.
    fn new(id: Id, node: &Node, siblings: &[Id]) -> Self {
        let index = |id| siblings.binary_search(&id).expect("an edge stays in its graph");
        let after = node.after.iter().map(|edge| (index(edge.from), edge.data)).collect();
        Self { node: id, after, action: node.action.clone() }
    }

    fn can_become(&self, new: &Self) -> bool {
        let is_alike = match (&self.action, &new.action) {
            (Action::Kernel(old), Action::Kernel(new)) => {
                old.shape().cooperative == new.shape().cooperative
            }
            (Action::Conditional(old), Action::Conditional(new)) => {
                old.kind == new.kind && old.bodies.len() == new.bodies.len()
            }
            (old, new) => old.node_type() == new.node_type(),
        };
        is_alike && self.after == new.after
    }
}
