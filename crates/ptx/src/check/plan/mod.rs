//! Decides which checks a kernel needs, and where each of them goes.
//!
//! A branch within a basic block would keep `ptxas` from scheduling and fusing across it. So a check
//! is made at the start of its block or of its loop, and ends the thread if it fails. Where the
//! address is not known by then, a failure skips the access, and the thread ends later.

pub mod groups;

use std::collections::HashMap;

use groups::{Group, Key};

use super::analysis::graph::{BlockId, End, Graph};
use super::analysis::linear::Forms;
use super::analysis::ranges::Ranges;
use super::analysis::values::{Point, Step, ValueId, Values};
use super::ir::{Kernel, Kind};

/// How many loops a check is moved out of.
const MOST_LOOPS: usize = 4;

pub fn knob(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

/// A kernel with its analyses.
pub struct Facts<'k, 't> {
    pub kernel: &'k Kernel<'t>,
    pub graph: &'k Graph,
    pub values: &'k Values<'t>,
    pub ranges: &'k Ranges,
    pub forms: &'k Forms,
}

/// Whether accesses share checks. That takes more kinds of bound, for which a launch may lack room.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Merging {
    On,
    Off,
}

pub enum Subject {
    Accesses(Box<Group>),
    /// The predicate of a `Kind::Require`, and its text.
    Condition(ValueId, &'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Placement {
    /// A failure there ends the thread. The point after an operation stands for that before it.
    Exit(Point),
    /// The check comes before its first operation, and a failure skips its accesses. The thread
    /// ends later.
    Deferred,
}

pub struct Check {
    pub subject: Subject,
    /// The first operation that needs it.
    pub op: usize,
    pub placement: Placement,
}

/// A check's position in `Plan::checks`.
pub type CheckId = usize;

#[derive(Default)]
pub struct Plan {
    pub checks: Vec<Check>,
    /// The checks that end the thread, at each point.
    pub exits: HashMap<Point, Vec<CheckId>>,
    /// The deferred checks of each operation.
    pub deferred: HashMap<usize, Vec<CheckId>>,
    /// The checks that each block's own operations need.
    pub of_block: Vec<std::ops::Range<CheckId>>,
}

impl Check {
    pub fn group(&self) -> Option<&Group> {
        match &self.subject {
            Subject::Accesses(group) => Some(group),
            Subject::Condition(..) => None,
        }
    }
}

impl Plan {
    pub fn new(facts: &Facts<'_, '_>, merging: Merging) -> Self {
        let mut plan = Self::default();
        // The latest check of each key that ends the thread, with its block.
        let mut passed = HashMap::<Key, (BlockId, CheckId)>::new();
        for block in 0..facts.graph.blocks.len() {
            let first = plan.checks.len();
            plan.add_conditions(facts, block);
            for group in groups::of_block(facts, block, merging) {
                // Mutant: `passed.get(&group.key)`.
                let earlier =
                    passed.get(&group.key).filter(|(at, _)| facts.graph.dominates(*at, block));
                let earlier = earlier.and_then(|&(_, check)| plan.checks[check].group());
                if earlier.is_some_and(|earlier| covers(earlier, &group)) {
                    continue;
                }
                let placement = plan.place_group(facts, block, &group);
                if placement != Placement::Deferred {
                    passed.insert(group.key.clone(), (block, plan.checks.len()));
                }
                let op = group.members[0].op;
                plan.add(Check { subject: Subject::Accesses(Box::new(group)), op, placement });
            }
            plan.of_block.push(first..plan.checks.len());
        }
        plan
    }

    fn add_conditions(&mut self, facts: &Facts<'_, '_>, block: BlockId) {
        for op in facts.graph.blocks[block].ops.clone() {
            let Kind::Require(predicate, what) = facts.kernel.ops[op].kind else { continue };
            let predicate = facts.values.read(op, predicate);
            let early = earliest(facts.graph, block, facts.values.get(predicate).ready);
            let placement = Placement::Exit(early.unwrap_or(Point(block, Step::After(op))));
            self.add(Check { subject: Subject::Condition(predicate, what), op, placement });
        }
    }

    fn add(&mut self, check: Check) {
        let id = self.checks.len();
        match (check.placement, check.group()) {
            (Placement::Exit(point), _) => self.exits.entry(point).or_default().push(id),
            (Placement::Deferred, group) => {
                for member in group.into_iter().flat_map(|group| &group.members) {
                    self.deferred.entry(member.op).or_default().push(id);
                }
            }
        }
        self.checks.push(check);
    }

    fn place_group(&self, facts: &Facts<'_, '_>, block: BlockId, group: &Group) -> Placement {
        let early = earliest(facts.graph, block, group.ready(facts));
        let mut insts =
            group.members.iter().filter_map(|member| facts.kernel.ops[member.op].inst());
        // A predicate would part the lanes of a warp, which must run such an instruction together.
        if insts.any(|inst| inst.is_warp_access()) {
            return Placement::Exit(
                early.unwrap_or(Point(block, Step::After(group.members[0].op))),
            );
        }
        let Some(point) = early else { return Placement::Deferred };
        // Each address at the start of a block needs registers until its access.
        let is_full =
            self.exits.get(&point).is_some_and(|checks| checks.len() >= knob("K_GROUPS", 24));
        if point.1 == Step::Start && (is_full || is_short_arm(facts.graph, block)) {
            return Placement::Deferred;
        }
        Placement::Exit(point)
    }
}

/// Whether one group's check implies that of another with the same key.
fn covers(earlier: &Group, later: &Group) -> bool {
    let Some(distance) = earlier.distance_to(later) else { return false };
    // Mutant: `earlier.low <= later.low + distance`.
    let is_inside = earlier.low <= later.low + distance && later.high + distance <= earlier.high;
    // Mutant: `is_inside`.
    is_inside && (earlier.writes || !later.writes)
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

/// Whether a block is the body of a short `if`, which `ptxas` predicates unless it has a branch.
fn is_short_arm(graph: &Graph, block: BlockId) -> bool {
    let own = &graph.blocks[block];
    let is_arm =
        matches!(own.predecessors[..], [from] if matches!(graph.blocks[from].end, End::Branch(..)));
    let is_last =
        |to: BlockId| matches!(graph.blocks[to].end, End::Exit) && graph.blocks[to].ops.is_empty();
    is_arm && matches!(own.end, End::Jump(to) if !is_last(to)) && own.ops.len() <= knob("K_ARM", 12)
}
