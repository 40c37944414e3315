//! Draws a graph in Graphviz's language. Each conditional body is a cluster.

use std::fmt::{self, Write};

use super::{Action, Graphs};
use crate::state::Id;

impl Graphs {
    pub fn to_dot(&self, graph: Id) -> String {
        let mut text = String::from("digraph dot {\n");
        self.draw(graph, "node", &mut text).expect("a string takes any text");
        text + "}\n"
    }

    /// A node's name is `prefix` and its position in the graph.
    fn draw(&self, graph: Id, prefix: &str, text: &mut String) -> fmt::Result {
        let ids = &self.templates[&graph].nodes;
        for (index, (_, node)) in self.nodes_of(graph).enumerate() {
            let name = format!("{prefix}_{index}");
            writeln!(text, "{name} [label={:?}];", label(&node.action))?;
            for edge in &node.after {
                let from = ids.binary_search(&edge.from).expect("an edge stays in its graph");
                let mark =
                    if edge.data.is_programmatic() { " [label=\"programmatic\"]" } else { "" };
                writeln!(text, "{prefix}_{from} -> {name}{mark};")?;
            }
            let Action::Conditional(conditional) = &node.action else { continue };
            for (number, &body) in conditional.bodies.iter().enumerate() {
                writeln!(text, "subgraph cluster_{name}_body_{number} {{")?;
                writeln!(text, "label=\"body {number} of {name}\";")?;
                self.draw(body, &format!("{name}_body_{number}"), text)?;
                writeln!(text, "}}")?;
            }
        }
        Ok(())
    }
}

fn label(action: &Action) -> String {
    let name = match action {
        Action::Kernel(kernel) => kernel.name(),
        Action::Copy(_) => "MEMCPY",
        Action::Fill(_) => "MEMSET",
        Action::Host(_) => "HOST",
        Action::Empty => "EMPTY",
        Action::Child(_) => "GRAPH",
        Action::Conditional(conditional) => {
            return format!("CONDITIONAL {:?}", conditional.kind).to_uppercase();
        }
        Action::Allocate(_) => "MEM_ALLOC",
        Action::Free(_) => "MEM_FREE",
    };
    name.into()
}
