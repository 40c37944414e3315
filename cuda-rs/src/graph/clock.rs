//! A vector clock, which stands for a set of a graph's nodes.

/// The most chains that a graph has, and so the most nodes that can run side by side.
pub(super) const MOST_CHAINS: usize = 32;

/// A prefix of each chain. Its number for a chain is 1 + the index of the prefix's last node, or 0
/// if the prefix is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Clock([u32; MOST_CHAINS]);

impl Clock {
    /// Adds a node, and those before it in its chain.
    pub fn insert(&mut self, chain: usize, node: usize) {
        self.0[chain] = self.0[chain].max(node as u32 + 1);
    }

    pub fn contains(&self, chain: usize, node: usize) -> bool {
        self.0[chain] as usize > node
    }

    /// Adds all of `other`.
    pub fn merge(&mut self, other: &Self) {
        for (ours, theirs) in self.0.iter_mut().zip(other.0) {
            *ours = theirs.max(*ours);
        }
    }

    /// Its last node in each chain, as the chain and the node.
    pub fn last_nodes(&self) -> impl Iterator<Item = (usize, usize)> + '_ {
        let numbers = self.0.iter().enumerate();
        numbers.filter_map(|(chain, &number)| Some((chain, number.checked_sub(1)? as usize)))
    }

    /// Its latest node that `other` lacks.
    pub fn latest_outside(&self, other: &Self) -> Option<usize> {
        let outside = self.last_nodes().filter(|&(chain, node)| !other.contains(chain, node));
        outside.map(|(_, node)| node).max()
    }
}
