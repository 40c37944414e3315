//! Chooses where each check of a block is made.
//!
//! A branch within a basic block keeps `ptxas` from scheduling and fusing across it. So checks share
//! a branch at the start of their block, of their sequence of short branches or of their loop, which
//! ends the thread if one fails. A check whose address is not known by then is deferred: a failure
//! skips the access, and the thread ends later.

use std::collections::{HashMap, HashSet};

use super::groups::Group;
use super::{Facts, Placement, Plan};
use crate::check::analysis::branches::Role;
use crate::check::analysis::graph::{BlockId, Graph};
use crate::check::analysis::values::{Point, Step, ValueId};
use crate::check::fusion;
use crate::check::ir::Inst;

/// How many loops a check is moved out of.
const MOST_LOOPS: usize = 4;
/// A branch pays if at least so many checks share it, or if the block then needs no other.
const FEWEST_SHARING: usize = 4;
/// No more than so many share one, as each address needs registers from there until its access.
const MOST_SHARING: usize = 24;

/// The placement of each of a block's groups. `plan` has those of the blocks before.
pub fn of_groups(
    facts: &Facts<'_, '_>,
    plan: &Plan,
    block: BlockId,
    groups: &mut [Group],
) -> Vec<Placement> {
    let start = Point(block, Step::Start);
    let products = points_in_products(facts, block);
    let mut sharing = HashMap::new();
    let mut points = Vec::new();
    for group in &mut *groups {
        let ready = group.ready(facts);
        let mut point = earliest(facts.graph, block, ready).unwrap_or(ready);
        if point == start {
            let (fork, arm) = first_fork(facts, block, ready);
            let above = Point(fork, Step::Start);
            let count = sharing.entry(fork).or_insert(plan.exits.get(&above).map_or(0, Vec::len));
            if *count < MOST_SHARING {
                *count += 1;
                point = above;
                group.arm = arm;
            }
        }
        points.push(point);
    }
    let mut counts = HashMap::<Point, usize>::new();
    for &point in &points {
        *counts.entry(point).or_default() += 1;
    }
    let is_shared = |point: &Point| counts[point] >= FEWEST_SHARING && !products.contains(point);
    let defers_any = points.iter().any(|point| *point > start && !is_shared(point));

    let mut placed = HashMap::<Point, usize>::new();
    let mut placements = Vec::new();
    for (group, point) in groups.iter().zip(points) {
        let position = placed.entry(point).or_default();
        *position += 1;
        let pays = is_shared(&point) || (point == start && !defers_any);
        let mut insts =
            group.members.iter().filter_map(|member| facts.kernel.ops[member.op].inst());
        placements.push(if point < start || (pays && *position <= MOST_SHARING) {
            Placement::Exit(point)
        } else if insts.any(Inst::is_warp_access) {
            // A predicate would part the lanes of a warp, which must run such an access together.
            before(facts.graph, block, group.members[0].op, point)
        } else {
            Placement::Deferred
        });
    }
    placements
}

/// The first block of its sequence at whose start a block's check can be made, and for an arm, what
/// then tells whether the check is needed.
fn first_fork(
    facts: &Facts<'_, '_>,
    mut block: BlockId,
    mut ready: Point,
) -> (BlockId, Option<(ValueId, bool)>) {
    let mut arm = None;
    loop {
        let (fork, condition) = match facts.roles[block] {
            Role::Head => return (block, arm),
            Role::Join { fork } => (fork, arm),
            Role::Arm { fork, runs_if } => {
                let predicate = facts.values.conditions[fork].expect("it ends in a branch");
                ready = ready.max(facts.values.get(predicate).ready);
                (fork, Some((predicate, runs_if)))
            }
        };
        if ready > Point(fork, Step::Start) {
            return (block, arm);
        }
        block = fork;
        arm = condition;
    }
}

/// The placement of a check that must end its thread before an operation.
pub fn before(graph: &Graph, block: BlockId, op: usize, ready: Point) -> Placement {
    let last = || Point(block, Step::After(op - 1));
    Placement::Exit(earliest(graph, block, ready).unwrap_or_else(last))
}

/// The points of a block at which a branch would change how a product is rounded.
fn points_in_products(facts: &Facts<'_, '_>, block: BlockId) -> HashSet<Point> {
    let range = facts.graph.blocks[block].ops.clone();
    let in_product = fusion::lies_in_product(&facts.kernel.ops[range.clone()]);
    let inside = range.zip(in_product).filter(|&(_, is_in_product)| is_in_product);
    inside.map(|(at, _)| Point(block, Step::After(at))).collect()
}

/// The earliest start of a block or a loop from `ready` on, after which `block` is certain to run.
fn earliest(graph: &Graph, block: BlockId, ready: Point) -> Option<Point> {
    let mut point = Point(block, Step::Start);
    if ready > point {
        return None;
    }
    for header in graph.loops_of(block).take(MOST_LOOPS) {
        let entry = Point(header, Step::LoopEntry);
        // Mutant: `point.0`.
        let last_certain = graph.blocks[header].natural_loop?.last_certain;
        if ready > entry || !graph.dominates(point.0, last_certain) {
            break;
        }
        point = entry;
    }
    Some(point)
}
