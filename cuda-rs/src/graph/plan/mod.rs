//! The dependencies between the nodes of one graph, worked out from the buffers that they use. This
//! makes no driver call.
//!
//! A node follows the earlier nodes that it conflicts with. A *barrier* is a node whose work has
//! effects that its uses do not show. It also follows all that precedes it in a run, and all that
//! follows it in a run follows it.
//!
//! The nodes are divided into *chains*, in each of which a node follows the one before it. So a set
//! of nodes with their ancestors is a [`Clock`]. The number of chains is limited, which can add
//! edges.

#[cfg(test)]
mod tests;
mod users;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

pub(super) use users::NodeUses;
use users::Users;

use super::clock::{Clock, MOST_CHAINS};
use crate::error::{Error, Result};

/// With this many chains, only a fork gets another. On an H100, more do not run small kernels any
/// sooner, and each costs a replay's caller about 1 µs.
const USUAL_CHAINS: usize = 8;

/// What a node must follow.
#[derive(Clone, Default)]
pub(super) struct Needs {
    pub uses: NodeUses,
    pub is_barrier: bool,
    /// Nodes that it follows whatever its uses.
    pub after: Clock,
}

/// The place that a plan has chosen for its next node.
pub(super) struct Place {
    /// The nodes that it needs an edge from, none of which follows another.
    pub dependencies: Vec<usize>,
    node: Node,
}

/// What a branch's next node would have to wait for in order to follow some nodes, from the least
/// delay to the most. The number is the latest of those nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Delay {
    /// Nothing that the branch's last node has not waited for.
    None,
    /// Work that precedes it in a run.
    EarlierWork(usize),
    OtherBranch(usize),
}

struct Node {
    branch: usize,
    chain: usize,
    /// The nodes that it follows in the graph.
    ancestors: Clock,
    /// The nodes that it follows in a run: by its stream's order, by events, and by conflicts.
    stream_order: Clock,
    uses: NodeUses,
}

struct Chain {
    last: usize,
    barriers: BTreeSet<usize>,
}

/// How far a branch has come.
#[derive(Clone, Copy, Default)]
pub(super) struct Tail {
    /// The nodes that its next node follows in a run.
    stream_order: Clock,
    last: Option<usize>,
}

#[derive(Default)]
pub(super) struct Plan {
    nodes: Vec<Node>,
    chains: Vec<Chain>,
    users: Users,
    tails: BTreeMap<usize, Tail>,
    /// The nodes that the next node of every branch follows in a run.
    joined: Clock,
    /// Whether `make_barrier` has left edges for `missing_edges` to find.
    lacks_edges: bool,
}

impl Needs {
    /// Adds the needs of work that becomes a part of the same node.
    pub fn include(&mut self, other: Self) {
        self.uses.extend(other.uses);
        self.is_barrier |= other.is_barrier;
        self.after.merge(&other.after);
    }
}

impl Plan {
    pub fn tail(&self, branch: usize) -> Tail {
        let mut tail = self.tails.get(&branch).copied().unwrap_or_default();
        tail.stream_order.merge(&self.joined);
        tail
    }

    /// Puts a branch's later work after another branch's tail, in the order of a run.
    pub fn wait_for(&mut self, branch: usize, other: &Tail) {
        let tail = self.tails.entry(branch).or_default();
        tail.stream_order.merge(&other.stream_order);
        tail.last = tail.last.max(other.last);
    }

    /// Puts all later work after all work so far, in the order of a run.
    pub fn join_branches(&mut self) {
        for (index, chain) in self.chains.iter().enumerate() {
            self.joined.insert(index, chain.last);
        }
    }

    /// Chooses the place of a branch's next node.
    pub fn place(&self, branch: usize, needs: &Needs) -> Place {
        let mut stream_order = self.tail(branch).stream_order;
        let mut after = needs.after;
        for node in self.users.conflicts(self.nodes.len(), &needs.uses) {
            // Mutant: skip.
            after.insert(self.nodes[node].chain, node);
            stream_order.insert(self.nodes[node].chain, node);
            // Mutant: skip.
            stream_order.merge(&self.nodes[node].stream_order);
        }
        for (buffer, _) in &needs.uses {
            // Mutant: skip.
            after.merge(&self.users.of_memory_before(*buffer));
        }
        if needs.is_barrier {
            // Mutant: skip.
            after.merge(&stream_order);
        }
        // Mutant: skip.
        after.merge(&self.barriers_in(&stream_order));

        let chain = self.choose_chain(branch, &self.with_ancestors(&after).0);
        if let Some(extended) = self.chains.get(chain) {
            after.insert(chain, extended.last);
        }
        let (ancestors, dependencies) = self.with_ancestors(&after);
        Place {
            dependencies,
            node: Node { branch, chain, ancestors, stream_order, uses: Vec::new() },
        }
    }

    /// Adds a node at the place that has just been chosen for it, and returns its index.
    pub fn add(&mut self, place: Place, needs: Needs) -> usize {
        let index = self.nodes.len();
        let Node { branch, chain, mut stream_order, .. } = place.node;
        stream_order.insert(chain, index);
        self.tails.insert(branch, Tail { stream_order, last: Some(index) });
        if chain == self.chains.len() {
            self.chains.push(Chain { last: index, barriers: BTreeSet::new() });
        }
        self.chains[chain].last = index;
        if needs.is_barrier {
            self.chains[chain].barriers.insert(index);
        }
        self.users.insert(index, &needs.uses);
        self.nodes.push(Node { uses: needs.uses, ..place.node });
        index
    }

    /// Some nodes with all their ancestors, and those of them that are no other's ancestor.
    fn with_ancestors(&self, nodes: &Clock) -> (Clock, Vec<usize>) {
        let mut latest = Vec::from_iter(nodes.last_nodes().map(|(_, node)| node));
        latest.sort_unstable_by_key(|&node| Reverse(node));
        let mut all = Clock::default();
        latest.retain(|&index| {
            let node = &self.nodes[index];
            let is_implied = all.contains(node.chain, index);
            all.insert(node.chain, index);
            all.merge(&node.ancestors);
            !is_implied
        });
        (all, latest)
    }

    fn barriers_in(&self, nodes: &Clock) -> Clock {
        let mut barriers = Clock::default();
        for (chain, last) in nodes.last_nodes() {
            if let Some(&barrier) = self.chains[chain].barriers.range(..=last).next_back() {
                barriers.insert(chain, barrier);
            }
        }
        barriers
    }

    /// The chain for a node with these ancestors: one that ends in an ancestor, or a new one, or
    /// else the one that was extended longest ago.
    fn choose_chain(&self, branch: usize, ancestors: &Clock) -> usize {
        let ends = || self.chains.iter().map(|chain| chain.last).enumerate();
        let followed = ends().filter(|&(chain, last)| ancestors.contains(chain, last));
        if let Some((chain, _)) = followed.max_by_key(|&(_, last)| last) {
            return chain;
        }
        let new = self.chains.len();
        let of_branch = ends().filter(|&(_, last)| self.nodes[last].branch == branch);
        let oldest = match of_branch.min_by_key(|&(_, last)| last) {
            _ if new < USUAL_CHAINS => None,
            None if new == MOST_CHAINS => ends().min_by_key(|&(_, last)| last),
            oldest => oldest,
        };
        oldest.map_or(new, |(chain, _)| chain)
    }

    /// The nodes that follow no other.
    pub fn roots(&self) -> Vec<usize> {
        let is_root = |&node: &usize| self.nodes[node].ancestors == Clock::default();
        Vec::from_iter((0..self.nodes.len()).filter(is_root))
    }

    /// The set of just this node.
    pub fn only(&self, node: usize) -> Clock {
        let mut clock = Clock::default();
        clock.insert(self.nodes[node].chain, node);
        clock
    }

    /// The nodes that a later use of a buffer's memory must follow.
    pub fn users_of(&self, buffer: usize) -> Clock {
        // Mutant: `Clock::default()`.
        let mut users = self.users.of_memory_before(buffer);
        for node in self.users.last_of(buffer) {
            users.insert(self.nodes[node].chain, node);
        }
        users
    }

    /// Says that these nodes have used a new buffer's memory, so that its own nodes follow them.
    pub fn reuse_memory(&mut self, buffer: usize, users: &Clock) {
        self.users.reuse_memory(buffer, users);
    }

    pub fn delay(&self, tail: &Tail, nodes: &Clock) -> Delay {
        if let Some(node) = nodes.latest_outside(&tail.stream_order) {
            return Delay::OtherBranch(node);
        }
        let mut followed = self.barriers_in(&tail.stream_order);
        if let Some(last) = tail.last {
            followed.merge(&self.nodes[last].ancestors);
        }
        nodes.latest_outside(&followed).map_or(Delay::None, Delay::EarlierWork)
    }

    /// Makes a barrier of a node that has been added. `missing_edges` gives the edges for that.
    pub fn make_barrier(&mut self, node: usize) {
        self.lacks_edges |= self.chains[self.nodes[node].chain].barriers.insert(node);
    }

    /// The edges that `make_barrier` has made necessary, as each node with its new dependencies.
    /// The plan has them from now on.
    pub fn missing_edges(&mut self) -> Vec<(usize, Vec<usize>)> {
        let mut edges = Vec::new();
        if !std::mem::take(&mut self.lacks_edges) {
            return edges;
        }
        for index in 0..self.nodes.len() {
            let Node { chain, ancestors: connected, stream_order, .. } = self.nodes[index];
            let mut after = connected;
            // Mutant: skip.
            after.merge(&self.barriers_in(&stream_order));
            if self.chains[chain].barriers.contains(&index) {
                // Mutant: skip.
                after.merge(&stream_order);
            }
            let (ancestors, mut new) = self.with_ancestors(&after);
            self.nodes[index].ancestors = ancestors;
            new.retain(|&node| !connected.contains(self.nodes[node].chain, node));
            if !new.is_empty() {
                edges.push((index, new));
            }
        }
        edges
    }

    fn precedes(&self, earlier: usize, later: usize) -> bool {
        self.nodes[later].ancestors.contains(self.nodes[earlier].chain, earlier)
    }

    pub fn has_uses(&self, index: usize, uses: &NodeUses) -> bool {
        self.nodes[index].uses == *uses
    }

    /// Fails if these uses would make a node race with another, or touch a buffer while its memory
    /// still belongs to an earlier one.
    pub fn check_change(&self, index: usize, uses: &NodeUses) -> Result<()> {
        let node = &self.nodes[index];
        let new = uses.iter().filter(|used| !node.uses.contains(used));
        let mut followed = node.ancestors;
        followed.insert(node.chain, index);
        for (buffer, _) in new.clone() {
            if self.users.of_memory_before(*buffer).latest_outside(&followed).is_some() {
                let reason = "it was made later in the recording, and its memory is another's then";
                return Err(Error::in_use(reason));
            }
        }
        // A single chain orders all its nodes.
        if self.chains.len() == 1 {
            return Ok(());
        }
        for other in self.users.conflicts(index, new) {
            if other != index && !self.precedes(other.min(index), other.max(index)) {
                return Err(Error::in_use("another branch of the graph uses it at the same time"));
            }
        }
        Ok(())
    }

    /// Replaces a node's uses, and returns the old ones.
    pub fn change(&mut self, index: usize, uses: NodeUses) -> NodeUses {
        let old = std::mem::replace(&mut self.nodes[index].uses, uses);
        let new = &self.nodes[index].uses;
        self.users.remove(index, old.iter().filter(|used| !new.contains(used)));
        self.users.insert(index, new.iter().filter(|used| !old.contains(used)));
        old
    }
}
