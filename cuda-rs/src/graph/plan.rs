//! The dependencies between the nodes of one graph, worked out from the buffers that they use.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU64, Ordering};

use cuda_sys::{CUgraphNode, CUgraphNode_st};

use super::clock::Clock;
use crate::driver::Handle;
use crate::error::{Error, Result};
use crate::tracking::Access;

/// The buffers that a node uses, by their trackers' ids.
pub(super) type NodeUses = Vec<(usize, Access)>;

struct Node {
    raw: Handle<CUgraphNode_st>,
    branch: usize,
    chain: usize,
    /// A vector clock: its number for `c` is 1 + the index of chain `c`'s latest node among this
    /// node and its ancestors.
    clock: Clock,
    uses: NodeUses,
}

/// The nodes that use one buffer. Any two of them that conflict are ordered.
#[derive(Default)]
struct Users {
    writers: BTreeSet<usize>,
    readers: BTreeSet<usize>,
}

pub(super) struct Plan {
    pub id: u64,
    nodes: Vec<Node>,
    /// The last node of each *chain*: a list of nodes in which each follows the one before it.
    /// There are no more chains than branches, and far fewer if short forks follow each other.
    chain_ends: Vec<usize>,
    /// By buffer.
    users: BTreeMap<usize, Users>,
}

impl Plan {
    pub fn new() -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Self { id, nodes: Vec::new(), chain_ends: Vec::new(), users: BTreeMap::new() }
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    fn precedes(&self, earlier: usize, later: usize) -> bool {
        self.nodes[later].clock.get(self.nodes[earlier].chain) > earlier
    }

    /// Whether a node after `tail` could write this buffer without waiting for any other node.
    pub fn is_idle_after(&self, tail: &[usize], buffer: usize) -> bool {
        let users = self.neighbours(self.nodes.len(), &[(buffer, Access::Write)]);
        users.into_iter().all(|user| tail.iter().any(|&last| self.precedes(user, last)))
    }

    /// Adds a node after `tail` and after those that its uses conflict with. `create` gets the ones
    /// among them that no other implies.
    pub fn add(
        &mut self,
        branch: usize,
        tail: &[usize],
        uses: NodeUses,
        create: impl FnOnce(&[CUgraphNode]) -> Result<CUgraphNode>,
    ) -> Result<usize> {
        let index = self.nodes.len();
        let mut before = self.neighbours(index, &uses);
        before.extend(tail);
        before.sort_unstable();
        let mut clock = Clock::default();
        let mut direct = Vec::new();
        for &at in before.iter().rev() {
            let node = &self.nodes[at];
            if clock.get(node.chain) <= at {
                direct.push(node.raw.0);
                clock = clock.merged(&node.clock);
            }
        }
        let raw = Handle(create(&direct)?);
        let chain = self.extend_chain(branch, &before);
        clock.set(chain, index + 1);
        self.nodes.push(Node { raw, branch, chain, clock, uses: Vec::new() });
        self.change(index, uses);
        Ok(index)
    }

    /// Appends the next node to a chain, and returns that chain. It is a chain that ends in one of
    /// the nodes `before` the new node, if possible on the same branch, or else a new chain.
    fn extend_chain(&mut self, branch: usize, before: &[usize]) -> usize {
        let ends = before.iter().filter(|&&at| self.chain_ends[self.nodes[at].chain] == at);
        let best = ends.map(|&at| &self.nodes[at]).max_by_key(|end| end.branch == branch);
        let Some(&Node { chain, .. }) = best else {
            self.chain_ends.push(self.nodes.len());
            return self.chain_ends.len() - 1;
        };
        self.chain_ends[chain] = self.nodes.len();
        chain
    }

    /// The nodes that a node at `index` with these uses must be ordered with. For each buffer, they
    /// are the nearest writer on either side and, for a write, the readers between those. All other
    /// conflicts follow from these.
    fn neighbours<'a>(
        &self,
        index: usize,
        uses: impl IntoIterator<Item = &'a (usize, Access)>,
    ) -> Vec<usize> {
        let mut neighbours = Vec::new();
        for (buffer, access) in uses {
            let Some(Users { writers, readers }) = self.users.get(buffer) else { continue };
            let previous = writers.range(..index).next_back().copied();
            let next = writers.range(index + 1..).next().copied();
            neighbours.extend(previous.into_iter().chain(next));
            if *access == Access::Write {
                neighbours.extend(readers.range(previous.unwrap_or(0)..next.unwrap_or(usize::MAX)));
            }
        }
        neighbours
    }

    pub fn has_uses(&self, index: usize, uses: &NodeUses) -> bool {
        self.nodes[index].uses == *uses
    }

    /// Returns a node's handle, unless these uses would make it race with another node.
    pub fn check_change(&self, index: usize, uses: &NodeUses) -> Result<CUgraphNode> {
        let node = &self.nodes[index];
        // A single chain orders all its nodes.
        let new = uses.iter().filter(|used| self.chain_ends.len() > 1 && !node.uses.contains(used));
        for other in self.neighbours(index, new) {
            if !self.precedes(other.min(index), other.max(index)) {
                return Err(Error::in_use("another branch of the graph uses it at the same time"));
            }
        }
        Ok(node.raw.0)
    }

    /// Replaces a node's uses, and returns the old ones.
    pub fn change(&mut self, index: usize, uses: NodeUses) -> NodeUses {
        let old = std::mem::replace(&mut self.nodes[index].uses, uses);
        let new = &self.nodes[index].uses;
        for &(key, access) in old.iter().filter(|used| !new.contains(used)) {
            let users = self.users.entry(key).or_default();
            users.of(access).remove(&index);
            if users.readers.is_empty() && users.writers.is_empty() {
                self.users.remove(&key);
            }
        }
        for &(key, access) in new.iter().filter(|used| !old.contains(used)) {
            self.users.entry(key).or_default().of(access).insert(index);
        }
        old
    }
}

impl Users {
    fn of(&mut self, access: Access) -> &mut BTreeSet<usize> {
        if access == Access::Read { &mut self.readers } else { &mut self.writers }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forks_that_follow_each_other_share_a_chain() {
        let mut plan = Plan::new();
        let mut tail = Vec::new();
        for fork in 1..100 {
            let mut add = |branch| plan.add(branch, &tail, Vec::new(), |_| Ok(fork as CUgraphNode));
            tail = vec![add(0).unwrap(), add(fork).unwrap()];
        }
        assert_eq!(plan.chain_ends.len(), 2);
        assert!(plan.precedes(1, 196) && !plan.precedes(196, 197));
    }

    /// Builds random graphs, whose nodes' handles are their indices, and follows their edges.
    #[test]
    fn conflicting_nodes_are_ordered_and_an_update_is_refused_only_if_it_would_race() {
        for seed in 0..200 {
            let (mut random, mut plan) = (fastrand::Rng::with_seed(seed), Plan::new());
            let (mut tails, mut ancestors) =
                ([const { Vec::new() }; 6], Vec::<BTreeSet<usize>>::new());
            let random_uses = |random: &mut fastrand::Rng| {
                let key = random.usize(..12);
                vec![(key, Access::Read), ((key + random.usize(1..12)) % 12, Access::Write)]
            };
            for index in 0..30 {
                let branch = random.usize(..tails.len());
                let create = |direct: &[CUgraphNode]| {
                    let direct = direct.iter().map(|&raw| raw as usize);
                    let all = direct.flat_map(|at| ancestors[at].iter().copied().chain([at]));
                    ancestors.push(all.collect());
                    Ok(index as CUgraphNode)
                };
                let added = plan.add(branch, &tails[branch], random_uses(&mut random), create);
                tails[branch] = vec![added.unwrap()];
            }
            assert!(plan.chain_ends.len() <= tails.len(), "seed {seed}");
            let races = |plan: &Plan, index: usize, uses: &NodeUses| {
                let conflicts = |its: &(usize, Access)| {
                    uses.iter()
                        .any(|ours| ours.0 == its.0 && [ours.1, its.1].contains(&Access::Write))
                };
                let is_ordered =
                    |at: usize| at == index || ancestors[at.max(index)].contains(&at.min(index));
                (0..30).any(|at| !is_ordered(at) && plan.nodes[at].uses.iter().any(conflicts))
            };
            assert!((0..30).all(|at| !races(&plan, at, &plan.nodes[at].uses)), "seed {seed}");
            for _ in 0..100 {
                let (index, uses) = (random.usize(..30), random_uses(&mut random));
                let is_allowed = plan.check_change(index, &uses).is_ok();
                assert_eq!(is_allowed, !races(&plan, index, &uses), "seed {seed}");
                is_allowed.then(|| plan.change(index, uses));
            }
        }
    }
}
