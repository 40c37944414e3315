//! Finds the short `if` and `if`-`else` statements that `ptxas` turns into predicated instructions.
//!
//! It then issues the loads before, in and after one together. The branch of a check among them
//! would prevent that, so the blocks of such statements share the checks at their start.

use super::graph::{BlockId, End, Graph};
use crate::check::ir::{Kernel, Kind, Op};
use crate::check::opcode::Opcode;

/// The operations of an arm, and the statements in a row that count as one sequence.
const LONGEST_ARM: usize = 16;
const LONGEST_SEQUENCE: usize = 8;

/// What a block is in a sequence of such statements. A sequence has no cycle, its blocks have
/// consecutive numbers, and it can be entered only at the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The first, which most blocks are.
    Head,
    /// It runs just if the branch at the end of `fork` reads this value.
    Arm { fork: BlockId, runs_if: bool },
    /// It runs just if `fork` has.
    Join { fork: BlockId },
}

/// The role of each block.
pub fn roles(kernel: &Kernel<'_>, graph: &Graph) -> Vec<Role> {
    let mut roles = vec![Role::Head; graph.blocks.len()];
    let mut statements_before = vec![0; graph.blocks.len()];
    for (fork, block) in graph.blocks.iter().enumerate() {
        let End::Branch(_, [taken, _]) = block.end else { continue };
        let Some(join) = join_of(kernel, graph, fork) else { continue };
        for (arm, role) in (fork + 1..).zip(&mut roles[fork + 1..join]) {
            // Mutant: `arm != taken`.
            let runs_if = arm == taken;
            *role = Role::Arm { fork, runs_if };
        }
        let statements = statements_before[fork] + 1;
        if statements < LONGEST_SEQUENCE {
            roles[join] = Role::Join { fork };
            statements_before[join] = statements;
        }
    }
    roles
}

/// The block at which the ways from a branch meet, if there are only short arms between the two.
fn join_of(kernel: &Kernel<'_>, graph: &Graph, fork: BlockId) -> Option<BlockId> {
    let is_arm = |arm: BlockId, join: BlockId| {
        let block = &graph.blocks[arm];
        let ops = &kernel.ops[block.ops.clone()];
        let is_short = ops.len() <= LONGEST_ARM && ops.iter().all(can_be_in_arm);
        is_short && block.predecessors == [fork] && block.end.successors() == [join]
    };
    let is_join = |&join: &BlockId| {
        let Some(block) = graph.blocks.get(join) else { return false };
        let has_only_these = block.predecessors == [join - 2, join - 1];
        has_only_these && (fork + 1..join).all(|arm| is_arm(arm, join))
    };
    [fork + 2, fork + 3].into_iter().find(is_join)
}

/// Nothing waits for a store, so an arm with one gains nothing.
fn can_be_in_arm(op: &Op<'_>) -> bool {
    let Kind::Inst(inst) = &op.kind else { return false };
    inst.opcode == Opcode::Load || (inst.accesses.is_empty() && !inst.effects().is_collective)
}
