//! The dependencies between the nodes of one graph, worked out from the buffers that they use.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

use cuda_sys::{CUgraphNode, CUgraphNode_st};

use crate::driver::Handle;
use crate::error::{Error, Result};
use crate::tracking::Access;

/// The buffers that a node uses, by their trackers' keys.
pub(super) type Uses = Vec<(usize, Access)>;

struct Node {
    raw: Handle<CUgraphNode_st>,
    branch: usize,
    /// A vector clock: `clock[b]` is 1 + the index of branch `b`'s latest node among this node and
    /// its ancestors.
    clock: Vec<usize>,
    uses: Uses,
}

/// The nodes that last used one buffer.
#[derive(Default)]
struct Users {
    writer: Option<usize>,
    readers: Vec<usize>,
}

pub(super) struct Plan {
    pub id: u64,
    nodes: Vec<Node>,
    pub branches: usize,
    /// By buffer. It is kept up to date only during the capture.
    users: HashMap<usize, Users>,
}

impl Plan {
    pub fn new() -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Self { id, nodes: Vec::new(), branches: 1, users: HashMap::new() }
    }

    fn precedes(&self, earlier: usize, later: usize) -> bool {
        self.nodes[later].clock.get(self.nodes[earlier].branch).is_some_and(|&end| end > earlier)
    }

    /// Adds a node after `tail` and after those that its uses conflict with. `create` gets the ones
    /// among them that no other implies.
    pub fn add(
        &mut self,
        branch: usize,
        tail: &[usize],
        uses: Uses,
        create: impl FnOnce(&[CUgraphNode]) -> Result<CUgraphNode>,
    ) -> Result<usize> {
        let mut before = tail.to_vec();
        for (users, access) in
            uses.iter().filter_map(|(key, access)| Some((self.users.get(key)?, *access)))
        {
            before.extend(users.writer);
            before.extend(users.readers.iter().filter(|_| access == Access::Write));
        }
        before.sort_unstable();
        let (index, mut clock, mut direct) = (self.nodes.len(), vec![0; self.branches], Vec::new());
        for (at, node) in before.into_iter().rev().map(|at| (at, &self.nodes[at])) {
            if clock[node.branch] <= at {
                direct.push(node.raw.0);
                clock.iter_mut().zip(&node.clock).for_each(|(ours, its)| *ours = *its.max(ours));
            }
        }
        let raw = Handle(create(&direct)?);

        clock[branch] = index + 1;
        for &(key, access) in &uses {
            let users = self.users.entry(key).or_default();
            match access {
                Access::Read => users.readers.push(index),
                _ => *users = Users { writer: Some(index), readers: Vec::new() },
            }
        }
        self.nodes.push(Node { raw, branch, clock, uses });
        Ok(index)
    }

    /// Returns a node's handle, unless these uses would make it race with another node.
    pub fn check_change(&self, index: usize, uses: &Uses) -> Result<CUgraphNode> {
        let conflicts = |&(key, access): &(usize, Access)| {
            uses.iter().any(|ours| ours.0 == key && [ours.1, access].contains(&Access::Write))
        };
        let races = |(other, node): (usize, &Node)| {
            !self.precedes(other.min(index), other.max(index)) && node.uses.iter().any(conflicts)
        };
        if self.branches > 1
            && self.nodes[index].uses != *uses
            && self.nodes.iter().enumerate().any(races)
        {
            return Err(Error::in_use("another branch of the graph uses it at the same time"));
        }
        Ok(self.nodes[index].raw.0)
    }

    /// Replaces a node's uses, and returns the old ones.
    pub fn change(&mut self, index: usize, uses: Uses) -> Uses {
        std::mem::replace(&mut self.nodes[index].uses, uses)
    }
}
