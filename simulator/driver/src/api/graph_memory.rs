//! The allocation and free nodes that a capture makes of stream-ordered allocations, and the
//! program's frees of what a graph has left allocated.

use super::stream::LockedStream;
use crate::Result;
use crate::graph::Action;
use crate::state::{self, Id, State};

impl LockedStream {
    /// Adds an allocation node, and returns its address. The pool gives only the device.
    pub fn capture_allocation(&mut self, pool: Id, bytes: usize) -> Result<u64> {
        let graph = self.state.captures.graph_of(self.stream)?;
        let ordinal = self.state.pool(pool)?.ordinal;
        let address = self.state.reserve_graph_allocation(graph, self.context, ordinal, bytes)?;
        self.state.capture_node(self.stream, Action::Allocate(address))?;
        Ok(address)
    }

    pub fn capture_free(&mut self, address: u64) -> Result {
        let graph = self.state.captures.graph_of(self.stream)?;
        self.state.space.note_free_node(address, graph)?;
        self.state.capture_node(self.stream, Action::Free(address))
    }

    pub fn queue_free_of_graph_allocation(&mut self, address: u64) -> Result {
        self.state.note_free_of_graph_allocation(address)?;
        self.push(Some(Box::new(move |_| {
            state::lock().space.unback_graph_allocation(address);
            Ok(())
        })));
        Ok(())
    }
}

impl State {
    pub fn note_free_of_graph_allocation(&mut self, address: u64) -> Result {
        let usage = self.space.graph_use(address);
        let was_unfreed = usage.is_some_and(|usage| std::mem::take(&mut usage.is_unfreed));
        self.require(
            was_unfreed,
            format_args!("{address:#x} is freed, but no launch has left it allocated"),
        )
    }
}
