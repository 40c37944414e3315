//! Child graph nodes, each of which owns a copy of the graph that the program gave.

use std::collections::BTreeMap;

use super::{Action, Edge, Owner};
use crate::Result;
use crate::state::{Id, State};

impl State {
    /// Copies `original`, and returns the action of a child graph node of `parent` that owns the
    /// copy.
    pub fn embed(&mut self, original: Id, parent: Id) -> Result<Action> {
        self.graph(parent)?;
        let user_objects = self.graph(original)?.user_objects.clone();
        let child = self.create_graph(Owner::ChildNode(parent));
        self.graph(child)?.user_objects = user_objects;
        self.copy_nodes(original, child).inspect_err(|_| self.graphs.remove(child))?;
        Ok(Action::Child(child))
    }

    fn copy_nodes(&mut self, original: Id, child: Id) -> Result {
        let mut copies = BTreeMap::new();
        for id in self.graph(original)?.nodes.clone() {
            let mut action = self.graphs.nodes[&id].action.clone();
            // `add_node` would destroy a refused node's bodies, which are still the original's.
            self.graphs.check_placement(child, &action)?;
            if let Action::Child(inner) = action {
                action = self.embed(inner, child)?;
            }
            copies.insert(id, self.add_node(child, Vec::new(), action)?);
        }
        let copy_edge =
            |(edge, to): (Edge, Id)| (Edge { from: copies[&edge.from], ..edge }, copies[&to]);
        let edges: Vec<_> = self.graphs.edges_of(original).map(copy_edge).collect();
        self.graphs.add_edges(child, &edges)
    }
}
