//! The nodes of a graph that use each buffer.

use std::collections::{BTreeMap, BTreeSet};

use crate::graph::clock::Clock;
use crate::tracking::Access;

/// A buffer's tracker's id, and what a node does to the buffer.
type NodeUse = (usize, Access);

pub(in crate::graph) type NodeUses = Vec<NodeUse>;

/// Any two nodes here that conflict are ordered.
#[derive(Default)]
pub(super) struct Users {
    by_buffer: BTreeMap<usize, Nodes>,
    /// For a temporary: the nodes that have used its memory for earlier temporaries.
    of_memory: BTreeMap<usize, Clock>,
}

#[derive(Default)]
struct Nodes {
    writers: BTreeSet<usize>,
    readers: BTreeSet<usize>,
}

impl Users {
    pub fn insert<'a>(&mut self, node: usize, uses: impl IntoIterator<Item = &'a NodeUse>) {
        for &(buffer, access) in uses {
            self.by_buffer.entry(buffer).or_default().with(access).insert(node);
        }
    }

    pub fn remove<'a>(&mut self, node: usize, uses: impl IntoIterator<Item = &'a NodeUse>) {
        for &(buffer, access) in uses {
            let nodes = self.by_buffer.entry(buffer).or_default();
            nodes.with(access).remove(&node);
            if nodes.readers.is_empty() && nodes.writers.is_empty() {
                self.by_buffer.remove(&buffer);
            }
        }
    }

    /// The nodes that a node with this index and these uses must be ordered with. For each buffer,
    /// they are the nearest writer on either side and, for a write, the readers between those. All
    /// other conflicts follow from these.
    pub fn conflicts<'a>(
        &self,
        node: usize,
        uses: impl IntoIterator<Item = &'a NodeUse>,
    ) -> Vec<usize> {
        let mut conflicts = Vec::new();
        for (buffer, access) in uses {
            let Some(Nodes { writers, readers }) = self.by_buffer.get(buffer) else { continue };
            let previous = writers.range(..node).next_back().copied();
            let next = writers.range(node + 1..).next().copied();
            let nearest_writers = previous.into_iter().chain(next);
            if *access == Access::Read {
                // Mutant: skip.
                conflicts.extend(nearest_writers);
                continue;
            }
            // Mutant: skip.
            conflicts.extend(nearest_writers);
            // Mutant: skip.
            conflicts.extend(readers.range(previous.unwrap_or(0)..next.unwrap_or(usize::MAX)));
        }
        conflicts
    }

    /// A buffer's last writer, and its readers since.
    pub fn last_of(&self, buffer: usize) -> Vec<usize> {
        self.conflicts(usize::MAX - 1, &[(buffer, Access::Write)])
    }

    pub fn reuse_memory(&mut self, buffer: usize, users: &Clock) {
        self.of_memory.entry(buffer).or_default().merge(users);
    }

    /// The nodes that have used a buffer's memory before the buffer had it.
    pub fn of_memory_before(&self, buffer: usize) -> Clock {
        self.of_memory.get(&buffer).copied().unwrap_or_default()
    }
}

impl Nodes {
    fn with(&mut self, access: Access) -> &mut BTreeSet<usize> {
        if access == Access::Read { &mut self.readers } else { &mut self.writers }
    }
}
