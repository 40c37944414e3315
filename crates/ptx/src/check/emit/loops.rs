//! One test for all the iterations of a loop that is a single basic block.
//!
//! An affine address is in bounds if its first and last values are. The loop gets a copy without
//! those checks, which runs for as many iterations as were tested, by a counter of its own. If the
//! test fails, the ordinary loop runs. So this test may be stricter than the accesses are.

use std::collections::BTreeSet;

use super::Emitter;
use super::code::{def, put};
use super::early::Known;
use crate::check::analysis::affine::{Affine, Condition};
use crate::check::analysis::graph::BlockId;
use crate::check::analysis::values::{Definition, Point, Step, ValueId};
use crate::check::ir::{Kind, Op, Reg};
use crate::check::plan::groups::Group;
use crate::check::plan::{CheckId, Placement};
use crate::check::region::Storage;

/// Counts and steps stay below this, so that their product cannot wrap.
const LARGEST: i64 = 1 << 30;

/// The test does not pay for a loop whose counter takes fewer steps than this.
const FEWEST_STEPS: u32 = 4;

/// The values of a loop in its first iteration, and in its second.
struct Iterations([Known; 2]);

/// Whether the threads of a warp may run different copies of an operation. A loop that is not to be
/// unrolled is mostly what is left over from one that was, and too short to gain.
fn can_copy(op: &Op<'_>) -> bool {
    let is_collective = op.inst().is_some_and(|inst| inst.effects().is_collective);
    !is_collective && !matches!(op.kind, Kind::NoUnroll)
}

impl Emitter<'_, '_> {
    /// Writes the copy at the entry of a loop, if the loop can have one.
    pub(super) fn copy_loop(&mut self, block: BlockId) {
        let facts = self.facts;
        let own = &facts.graph.blocks[block];
        let is_single = facts.graph.latches(block).eq([block]);
        if !is_single
            || self.polls[block]
            || !facts.kernel.ops[own.ops.clone()].iter().all(can_copy)
        {
            return;
        }
        let affine = Affine::new(facts.values, facts.forms, block);
        let Some(condition) = affine.condition(facts.graph) else { return };
        let covered = BTreeSet::from_iter(
            self.plan.of_block[block].clone().filter(|&id| self.can_cover(&affine, id)),
        );
        if covered.is_empty() {
            return;
        }

        let ordinary = self.labels[block].body;
        let mut checks = self.plan.of_block[block].clone();
        let is_deferred = |id: &CheckId| self.plan.checks[*id].placement == Placement::Deferred;
        let keeps_checks = checks.any(|id| is_deferred(&id) && !covered.contains(&id));
        // A copy that keeps some checks gains less in each iteration.
        let fewest = if keeps_checks { 2 * FEWEST_STEPS } else { FEWEST_STEPS };

        let mut iterations = self.iterations(block, &affine);
        let is_short = self.is_short(&mut iterations, &condition, fewest);
        put!(self.code, "@{is_short} bra {ordinary};");
        let (left, is_allowed) = self.test_loop(&mut iterations, &affine, &condition, &covered);
        put!(self.code, "@!{is_allowed} bra {ordinary};");
        let again = self.code.label();
        put!(self.code, "{again}:");
        self.body(block, &covered);
        self.end_if_failed();
        put!(self.code, "sub.s32 {left}, {left}, 1;");
        let has_more = def!(self.code, 1, "setp.ne.s32", left, 0);
        put!(self.code, "@{has_more} bra {again};");
        self.end(block, None);
    }

    fn can_cover(&self, affine: &Affine<'_, '_>, id: CheckId) -> bool {
        let check = &self.plan.checks[id];
        let Some(group) = check.group() else { return false };
        let is_hoisted = matches!(check.placement, Placement::Exit(Point(_, Step::LoopEntry)));
        let has_one_region = self.facts.kernel.region(group.region).storage != Storage::Lookup;
        let is_plain = group.active.is_none() && group.extra.is_none();
        !is_hoisted && has_one_region && is_plain && group.inputs().all(|value| affine.has(value))
    }

    /// Returns a number of iterations, and whether they are certain to run with allowed accesses.
    fn test_loop(
        &mut self,
        iterations: &mut Iterations,
        affine: &Affine<'_, '_>,
        condition: &Condition,
        covered: &BTreeSet<CheckId>,
    ) -> (Reg, Reg) {
        let (last, mut tests) = self.last_iteration(iterations, condition);
        let plan = self.plan;
        let groups = Vec::from_iter(covered.iter().filter_map(|&id| plan.checks[id].group()));
        let mut affines = Vec::from_iter(groups.iter().flat_map(|group| group.inputs()));
        affines.push(condition.counter);

        for (value, sign) in affine.extended(affines) {
            let (first, step) = self.first_and_step(iterations, value);
            let code = &mut self.code;
            let ty = sign.letter();
            let start = def!(code, 64, "cvt.{ty}64.{ty}32", first);
            let end = def!(code, 64, "mad.wide.s32", step, last, start);
            let low = code.low_half(end);
            let extended = def!(code, 64, "cvt.{ty}64.{ty}32", low);
            // Mutant: skip.
            tests.push(def!(code, 1, "setp.eq.u64", extended, end));
        }
        for group in groups {
            tests.extend(self.test_all_iterations(iterations, group, last));
        }
        (self.code.plus(last, 1), self.code.all(tests))
    }

    fn iterations(&mut self, block: BlockId, affine: &Affine<'_, '_>) -> Iterations {
        let values = self.facts.values;
        let [mut first, mut second] = [(); 2].map(|()| Known::at(Point(block, Step::LoopEntry)));
        for id in values.of_block[block].clone().map(ValueId) {
            if let (Definition::Incoming(register), false) =
                (&values.get(id).definition, affine.is_invariant(id))
            {
                first.registers.insert(id, *register);
            }
        }
        for &induction in &affine.inductions {
            let next = self.value(&mut first, values.outgoing[&induction]);
            second.registers.insert(induction, next);
        }
        Iterations([first, second])
    }

    fn first_and_step(&mut self, iterations: &mut Iterations, value: ValueId) -> (Reg, Reg) {
        let [first, second] = iterations.0.each_mut().map(|known| self.value(known, value));
        let bits = first.bits;
        (first, def!(self.code, bits, "sub.s{bits}", second, first))
    }

    fn test_all_iterations(
        &mut self,
        iterations: &mut Iterations,
        group: &Group,
        last: Reg,
    ) -> Vec<Reg> {
        let inputs = self.inputs(&mut iterations.0[0], group);
        let mut tests = vec![self.test(group, inputs).passes];
        let subject = group.index.map_or(group.base, |index| index.value);
        let (first, step) = self.first_and_step(iterations, subject);
        let measure = self.measure(group, first);
        let code = &mut self.code;
        if step.bits == 64 {
            let shifted = code.plus(step, LARGEST);
            // Mutant: skip.
            tests.push(def!(code, 1, "setp.lt.u64", shifted, 2 * LARGEST));
        }
        if !group.is_aligned {
            // Mutant: skip.
            tests.push(code.is_multiple(step, group.align));
        }
        let step = code.low_half(step);
        let [position, count] =
            [measure.position, measure.count].map(|value| code.extended(value, 64));
        let end = def!(code, 64, "mad.wide.s32", step, last, position);
        // Mutant: skip.
        tests.push(def!(code, 1, "setp.lt.u64", end, count));
        tests
    }

    /// Whether the counter seems to be fewer than so many steps from its limit.
    fn is_short(&mut self, iterations: &mut Iterations, condition: &Condition, steps: u32) -> Reg {
        let (counter, step) = self.first_and_step(iterations, condition.counter);
        let limit = self.value(&mut iterations.0[0], condition.limit);
        let code = &mut self.code;
        let [counter, step, limit] = [counter, step, limit].map(|value| code.low_half(value));
        let distance = def!(code, 32, "sub.s32", limit, counter);
        let [distance, step] = [distance, step].map(|value| def!(code, 32, "abs.s32", value));
        let shortest = def!(code, 32, "mul.lo.u32", step, steps);
        def!(code, 1, "setp.lt.u32", distance, shortest)
    }

    /// The index of the first iteration in which the counter has reached its limit. If the tests
    /// hold, the loop goes on in all before it.
    fn last_iteration(
        &mut self,
        iterations: &mut Iterations,
        condition: &Condition,
    ) -> (Reg, Vec<Reg>) {
        let Iterations([first, second]) = iterations;
        let [counter, limit, mut goes_on] =
            [condition.counter, condition.limit, condition.predicate]
                .map(|value| self.value(first, value));
        if !condition.goes_on_if {
            goes_on = def!(self.code, 1, "not.pred", goes_on);
        }
        let next = self.value(second, condition.counter);

        let code = &mut self.code;
        let bits = counter.bits;
        let ty = condition.sign.letter();
        let rises = def!(code, 1, "setp.lt.{ty}{bits}", counter, limit);
        let [distance, step] = [limit, next].map(|to| {
            let up = def!(code, bits, "sub.s{bits}", to, counter);
            let down = def!(code, bits, "sub.s{bits}", counter, to);
            def!(code, bits, "selp.b{bits}", up, down, rises)
        });
        let distance = def!(code, bits, "min.u{bits}", distance, LARGEST);
        let below_step = code.plus(step, -1);
        // This refuses a step of zero, and one that leads away from the limit.
        let approaches = def!(code, 1, "setp.lt.u{bits}", below_step, distance);
        let [distance, step] = [distance, step].map(|value| code.low_half(value));
        let below_distance = code.plus(distance, -1);
        let before = def!(code, 32, "div.u32", below_distance, step);
        // Mutant: `code.plus(before, 2)`.
        let last = code.plus(before, 1);
        (last, vec![goes_on, approaches])
    }
}
