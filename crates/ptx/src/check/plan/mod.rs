//! Decides which checks a kernel needs, and where each of them goes.

pub mod groups;
mod placement;

use std::collections::HashMap;

use groups::{Group, Key};

use super::analysis::branches::Role;
use super::analysis::graph::{BlockId, Graph};
use super::analysis::linear::Forms;
use super::analysis::ranges::Ranges;
use super::analysis::values::{Point, ValueId, Values};
use super::ir::{Kernel, Kind};

/// A kernel with its analyses.
pub struct Facts<'k, 't> {
    pub kernel: &'k Kernel<'t>,
    pub graph: &'k Graph,
    pub roles: &'k [Role],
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
    /// A failure there ends the thread.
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
            let mut groups = groups::of_block(facts, block, merging);
            let placements = placement::of_groups(facts, &plan, block, &mut groups);
            for (group, placement) in groups.into_iter().zip(placements) {
                let earlier =
                    passed.get(&group.key).filter(|(at, _)| facts.graph.dominates(*at, block));
                let earlier = earlier.and_then(|&(_, check)| plan.checks[check].group());
                if earlier.is_some_and(|earlier| covers(earlier, &group)) {
                    continue;
                }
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
            let ready = facts.values.get(predicate).ready;
            let placement = placement::before(facts.graph, block, op, ready);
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
}

/// Whether one group's check implies that of another with the same key.
fn covers(earlier: &Group, later: &Group) -> bool {
    let Some(distance) = earlier.distance_to(later) else { return false };
    // Mutant: `earlier.low <= later.low + distance`.
    let is_inside = earlier.low <= later.low + distance && later.high + distance <= earlier.high;
    // Mutant: `is_inside`.
    is_inside && (earlier.writes || !later.writes)
}
