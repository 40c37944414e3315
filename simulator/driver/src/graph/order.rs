//! The orders in which a graph's nodes can run one at a time.
//!
//! No one order reverses every pair of unordered nodes, so a seed uses several.

use std::collections::BinaryHeap;

use super::plan::Step;

/// The order of the nodes' creation, as far as the edges allow.
pub fn oldest_first(steps: &[Step]) -> Vec<usize> {
    dependencies_first(steps, (0..steps.len()).rev().collect())
}

/// The newest node runs as early as it can, then the newest of the rest, and so on.
pub fn newest_first(steps: &[Step]) -> Vec<usize> {
    dependencies_first(steps, (0..steps.len()).collect())
}

/// A random node runs as early as it can, then another, and so on.
pub fn shuffled(steps: &[Step], random: &mut fastrand::Rng) -> Vec<usize> {
    let mut wanted: Vec<usize> = (0..steps.len()).collect();
    random.shuffle(&mut wanted);
    dependencies_first(steps, wanted)
}

/// A node runs only when no newer node can. Nodes in or after a cycle are left out.
pub fn oldest_last(steps: &[Step]) -> Vec<usize> {
    let mut dependents = vec![Vec::new(); steps.len()];
    for (index, step) in steps.iter().enumerate() {
        for &(earlier, _) in &step.after {
            dependents[earlier].push(index);
        }
    }
    let mut missing: Vec<usize> = steps.iter().map(|step| step.after.len()).collect();
    let mut ready: BinaryHeap<usize> = (0..steps.len()).filter(|&at| missing[at] == 0).collect();
    let mut order = Vec::with_capacity(steps.len());
    while let Some(index) = ready.pop() {
        order.push(index);
        for &later in &dependents[index] {
            missing[later] -= 1;
            if missing[later] == 0 {
                ready.push(later);
            }
        }
    }
    order
}

/// Places the nodes of `stack` from its top, each just after what it still lacks. The graph has no
/// cycle.
fn dependencies_first(steps: &[Step], mut stack: Vec<usize>) -> Vec<usize> {
    let mut order = Vec::with_capacity(steps.len());
    let mut is_placed = vec![false; steps.len()];
    while let Some(&index) = stack.last() {
        if is_placed[index] {
            stack.pop();
            continue;
        }
        let height = stack.len();
        let dependencies = steps[index].after.iter().map(|&(earlier, _)| earlier);
        stack.extend(dependencies.filter(|&earlier| !is_placed[earlier]));
        stack[height..].sort_unstable();
        if stack.len() == height {
            is_placed[index] = true;
            order.push(index);
        }
    }
    order
}
