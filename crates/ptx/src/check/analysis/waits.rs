//! Finds where a thread may wait for another. If a violation has ended that other one, the wait could
//! last for ever.

use std::collections::BTreeSet;

use super::graph::Graph;
use super::slice::Slice;
use crate::Space;
use crate::check::ir::{Access, Kernel, Reg};
use crate::check::region::RegionId;

/// For each block, whether it may be repeated until another thread has written something.
/// `constant` has regions that do not change during a launch.
pub fn of_blocks(kernel: &Kernel<'_>, graph: &Graph, constant: &BTreeSet<RegionId>) -> Vec<bool> {
    let may_repeat = graph.may_repeat();
    let branches = graph.blocks.iter().filter_map(|block| block.end.input());
    let branches = Slice::of(kernel, branches);
    let exits = Slice::of(kernel, loop_conditions(graph, &may_repeat));
    let may_change = |access: &Access| {
        let is_constant = access.region.is_some_and(|region| constant.contains(&region));
        matches!(access.space, Some(Space::Global | Space::Shared)) && !is_constant
    };
    let waits_at = |at: usize| {
        let Some(inst) = kernel.ops[at].inst() else { return false };
        let synchronises = branches.ops[at] && inst.effects().can_poll;
        synchronises || (exits.ops[at] && inst.accesses.iter().any(may_change))
    };
    let blocks = graph.blocks.iter().zip(&may_repeat);
    blocks.map(|(block, &may_repeat)| may_repeat && block.ops.clone().any(waits_at)).collect()
}

/// The registers of the branches that may leave a loop.
fn loop_conditions(graph: &Graph, may_repeat: &[bool]) -> Vec<Reg> {
    let mut conditions = Vec::new();
    for (block, &may_repeat) in graph.blocks.iter().zip(may_repeat) {
        let leaves = |&to: &usize| block.header.is_none_or(|header| !graph.is_in_loop(to, header));
        if may_repeat && block.end.successors().iter().any(leaves) {
            conditions.extend(block.end.input());
        }
    }
    conditions
}
