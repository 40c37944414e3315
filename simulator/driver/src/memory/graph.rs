//! The allocations of graphs. Each has a fixed address, and has memory only from the run of its
//! allocation node to the run of its free.

use std::collections::BTreeSet;
use std::sync::Arc;

use cuda_sys::*;

use super::{Allocation, Backing, Kind, Space};
use crate::graph::Plan;
use crate::schedule::Outcome;
use crate::state::{Id, State};
use crate::{Result, ensure};

/// What the driver knows of a graph's allocation from the calls so far, whether or not their work
/// has run.
#[derive(Debug, Default)]
pub struct GraphUse {
    /// The graph that has its allocation node.
    owner: Id,
    /// The graphs that have a free node for it.
    freed_by: BTreeSet<Id>,
    /// Whether a launch has left it for the program to free.
    pub is_unfreed: bool,
}

impl Space {
    pub fn graph_use(&mut self, address: u64) -> Option<&mut GraphUse> {
        self.starting_at(address)?.graph_use.as_mut()
    }

    /// Notes a new free node. An allocation is freed once in its own graph, or only outside it.
    pub fn note_free_node(&mut self, address: u64, graph: Id) -> Result {
        let Some(usage) = self.graph_use(address) else {
            report!("a captured free of {address:#x}, which no graph has allocated");
            return Err(CUDA_ERROR_INVALID_VALUE);
        };
        let is_free_to_take = if graph == usage.owner {
            usage.freed_by.is_empty()
        } else {
            !usage.freed_by.contains(&usage.owner)
        };
        ensure(is_free_to_take && usage.freed_by.insert(graph))
    }

    /// Notes a launch. Fails if it would allocate what is still allocated, or free what is not.
    pub fn note_graph_launch(&mut self, plan: &Plan, frees_on_launch: bool) -> Result {
        for &address in plan.allocations.union(&plan.frees) {
            let is_unfreed = self.graph_use(address).ok_or(CUDA_ERROR_INVALID_VALUE)?.is_unfreed;
            let allocates = plan.allocations.contains(&address);
            if allocates && is_unfreed && !frees_on_launch {
                report!("a graph was launched again before its allocation {address:#x} was freed");
                return Err(CUDA_ERROR_INVALID_VALUE);
            }
            if !allocates && !is_unfreed {
                report!("a graph was launched that frees {address:#x}, which is not allocated");
                return Err(CUDA_ERROR_INVALID_VALUE);
            }
        }
        for &address in plan.allocations.union(&plan.frees) {
            let usage = self.graph_use(address).expect("it was found above");
            usage.is_unfreed = !plan.frees.contains(&address);
        }
        Ok(())
    }

    pub fn unback_graph_allocation(&mut self, address: u64) {
        let Some(allocation) = self.allocations.get_mut(&address) else { return };
        if allocation.backing.take().is_some() {
            *self.used.entry(allocation.ordinal).or_default() -= allocation.len;
        }
    }
}

impl State {
    /// Reserves the addresses of an allocation node of `owner`.
    pub fn reserve_graph_allocation(
        &mut self,
        owner: Id,
        context: Id,
        ordinal: usize,
        len: usize,
    ) -> Result<u64> {
        if len > self.devices[ordinal].memory {
            return Err(CUDA_ERROR_OUT_OF_MEMORY);
        }
        let start = self.space.take_device_addresses(len);
        let graph_use = Some(GraphUse { owner, ..GraphUse::default() });
        let kind = Kind::Graph;
        let allocation =
            Allocation { start, len, kind, context, ordinal, graph_use, ..Default::default() };
        self.space.allocations.insert(start, allocation);
        Ok(start)
    }

    /// Runs an allocation node. The memory is new each time, so nothing is left from a launch.
    pub fn back_graph_allocation(&mut self, address: u64) -> Outcome {
        self.space.unback_graph_allocation(address);
        let failure =
            || (CUDA_ERROR_OUT_OF_MEMORY, format!("a graph cannot allocate {address:#x}"));
        let &Allocation { len, ordinal, .. } = self.space.live(address).ok_or_else(failure)?;
        if len > self.free_memory(ordinal) {
            return Err(failure());
        }
        let backing = Backing::device_only(len).ok_or_else(failure)?;
        *self.space.used.entry(ordinal).or_default() += len;
        self.space.starting_at(address).ok_or_else(failure)?.backing = Some(Arc::new(backing));
        Ok(())
    }
}
