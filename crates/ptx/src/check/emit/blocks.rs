//! Writes each basic block with its checks.

use std::collections::{BTreeSet, HashMap};

use super::Emitter;
use super::code::{copy, def, put};
use super::early::Known;
use super::symbols::LOCAL_WORD;
use crate::Space;
use crate::check::analysis::graph::{BlockId, End};
use crate::check::analysis::values::{Definition, Point, Step, ValueId};
use crate::check::ir::{Inst, Kind, Label, Op, Reg};
use crate::check::plan::CheckId;
use crate::check::region::RegionId;
use crate::check::strings::STRINGS;
use crate::check::{PREFIX, fusion};
use crate::limits;
use crate::write::commas;

/// Local memory up to this size is cleared with no loop.
const UNROLLED_CLEAR: u64 = 64;

/// The checks that a test before the loop has made for all its iterations.
type Covered = BTreeSet<CheckId>;

impl Emitter<'_, '_> {
    /// `next` is the block that is written after it.
    pub(super) fn block(&mut self, block: BlockId, next: Option<BlockId>) {
        let labels = self.labels[block];
        self.may_have_failed = self.may_arrive_failed[block];
        if labels.entry != labels.body {
            put!(self.code, "{}:", labels.entry);
            let mut known = Known::at(Point(block, Step::LoopEntry));
            self.keep_values(known.point);
            self.exit_checks(&mut known, &Covered::new());
            self.copy_loop(block);
        }
        put!(self.code, "{}:", labels.body);
        self.body(block, &Covered::new());
        if self.must_end_failed_threads(block) {
            self.end_if_failed();
        }
        self.end(block, next);
    }

    /// No failure goes round a loop, where the zeros of skipped loads could keep it going.
    pub(super) fn must_end_failed_threads(&self, block: BlockId) -> bool {
        let successors = self.facts.graph.blocks[block].end.successors();
        successors.is_empty() || successors.iter().any(|&to| self.is_cycle_start[to])
    }

    pub(super) fn body(&mut self, block: BlockId, covered: &Covered) {
        let facts = self.facts;
        let range = facts.graph.blocks[block].ops.clone();
        let ops = &facts.kernel.ops[range.clone()];
        if ops.iter().any(|op| matches!(op.kind, Kind::NoUnroll)) {
            put!(self.code, ".pragma \"nounroll\";");
        }
        let mut known = Known::at(Point(block, Step::Start));
        self.keep_values(known.point);
        if let Some(last_poll) = self.last_poll.filter(|_| self.polls[block]) {
            self.poll(last_poll);
        }
        if ops.iter().flat_map(Op::accesses).any(|access| access.space == Some(Space::Local)) {
            // Mutant: skip.
            self.clear_local_memory();
        }
        self.exit_checks(&mut known, covered);
        let is_warp_access = |op: &&Op<'_>| op.inst().is_some_and(Inst::is_warp_access);
        if let Some(first) = ops.iter().find(is_warp_access) {
            // Mutant: skip.
            self.require_whole_warp(first);
        }
        let redirected = self.redirected_ops(block);
        let needs = redirected.iter().map(|&at| &facts.kernel.ops[at]);
        let needs = needs.filter_map(|op| Some((op, self.dynamic_bytes(op.inst()?))));
        if let Some((op, bytes @ 1..)) = needs.max_by_key(|&(_, bytes)| bytes) {
            // Mutant: skip.
            self.require_dynamic_shared_memory(op, bytes);
        }
        let computed = self.computed_early(&known);
        let ends = self.ends_before_collectives(block);

        let mut verdicts = HashMap::new();
        let mut has_lost_lanes = false;
        for (at, op) in range.zip(ops) {
            if self.code.len() > limits::TEXT_BYTES {
                return;
            }
            known.point = Point(block, Step::After(at));
            if ends.contains(&at) {
                has_lost_lanes |= self.may_have_failed;
                self.end_if_failed();
            }
            if is_warp_access(&op) && std::mem::take(&mut has_lost_lanes) {
                self.require_whole_warp(op);
            }
            self.code.locate(op.place);
            match (&op.kind, computed.get(&at).copied().or_else(|| self.unclamped(at))) {
                (_, Some(same)) => self.code.line(copy(op.outputs()[0], same)),
                (Kind::Inst(inst), None) => {
                    let passes = self.deferred_checks(&mut known, at, covered, &mut verdicts);
                    if redirected.contains(&at) && !passes.is_empty() {
                        self.redirected(inst, passes);
                    } else {
                        self.predicated(inst, passes);
                    }
                }
                (&Kind::Printf { format, values, result }, None) => {
                    self.printf(format, values, result)
                }
                _ => {}
            }
            self.keep_values(known.point);
            has_lost_lanes |= self.exit_checks(&mut known, covered);
        }
    }

    /// The operations before which a thread that has failed must end. At a barrier or a shuffle it
    /// would never report, if another thread were waiting for what it has skipped. Where that lies
    /// in a product, the thread ends before the product if it can.
    fn ends_before_collectives(&self, block: BlockId) -> BTreeSet<usize> {
        let mut ends = BTreeSet::new();
        if self.last_poll.is_none() {
            return ends;
        }
        let range = self.facts.graph.blocks[block].ops.clone();
        let ops = &self.facts.kernel.ops;
        let mut product_start = None;
        for (at, is_in_product) in range.clone().zip(fusion::lies_in_product(&ops[range])) {
            product_start = product_start.or(Some(at)).filter(|_| is_in_product);
            if ops[at].inst().is_some_and(|inst| inst.effects().is_collective) {
                ends.extend(product_start);
                ends.insert(at);
            }
        }
        ends
    }

    /// The operations that get another address if their checks fail, as a predicate on one could
    /// change the rounding of a product.
    fn redirected_ops(&self, block: BlockId) -> BTreeSet<usize> {
        let range = self.facts.graph.blocks[block].ops.clone();
        let ops = &self.facts.kernel.ops;
        let mut redirected = BTreeSet::new();
        for (at, is_in_product) in range.clone().zip(fusion::lies_in_product(&ops[range])) {
            let is_wanted = is_in_product && self.plan.deferred.contains_key(&at);
            if is_wanted && ops[at].inst().is_some_and(|inst| self.can_redirect(inst)) {
                redirected.insert(at);
            }
        }
        redirected
    }

    /// The operations whose results the checks at a block's start have computed, with those results.
    fn computed_early(&self, known: &Known) -> HashMap<usize, Reg> {
        let is_early = |(&id, &register): (&ValueId, &Reg)| {
            let value = self.facts.values.get(id);
            let Definition::Computed(op, ..) = value.definition else { return None };
            (value.holder?.0 > known.point).then_some((op, register))
        };
        known.registers.iter().filter_map(is_early).collect()
    }

    /// Marks the place of the copies that keep values. Only those that a check reads are written.
    fn keep_values(&mut self, point: Point) {
        for &(value, register) in self.facts.values.copies.get(&point).into_iter().flatten() {
            self.copies.push((self.code.text.len(), value, register));
        }
    }

    /// Makes the checks that end a thread at `known`'s point. Returns whether there were any.
    fn exit_checks(&mut self, known: &mut Known, covered: &Covered) -> bool {
        let checks = self.plan.exits.get(&known.point).into_iter().flatten();
        let checks = Vec::from_iter(checks.copied().filter(|id| !covered.contains(id)));
        if !checks.is_empty() {
            self.end_unless_all_pass(known, &checks);
        }
        !checks.is_empty()
    }

    /// Whether each of an operation's deferred checks has passed. A check is made only once.
    fn deferred_checks(
        &mut self,
        known: &mut Known,
        op: usize,
        covered: &Covered,
        verdicts: &mut HashMap<CheckId, Reg>,
    ) -> Vec<Reg> {
        let plan = self.plan;
        let mut passes = Vec::new();
        for &id in plan.deferred.get(&op).into_iter().flatten().filter(|id| !covered.contains(id)) {
            passes.push(*verdicts.entry(id).or_insert_with(|| {
                let verdict = self.verdict(known, &plan.checks[id]);
                self.note(id, verdict);
                verdict.passes
            }));
        }
        passes
    }

    fn require_dynamic_shared_memory(&mut self, op: &Op<'_>, bytes: u64) {
        let size = def!(self.code, 32, "mov.u32", "%dynamic_smem_size");
        let is_enough = def!(self.code, 1, "setp.ge.u32", size, bytes);
        let what = "accessed dynamic shared memory, of which its launch has too little";
        self.unless(is_enough, |this| this.fail(op.place, what));
    }

    /// A lane that is absent would give a warp's access an address that was never checked. The
    /// lanes must also be at one place: any two synchronising instructions of a kind can meet.
    fn require_whole_warp(&mut self, op: &Op<'_>) {
        if self.last_poll.is_some() {
            self.end_if_failed();
        }
        let place = self.code.label().0;
        let place = def!(self.code, 32, "mov.u32", place);
        let lanes = def!(self.code, 32, "match.all.sync.b32", place, -1);
        let is_whole = def!(self.code, 1, "setp.eq.s32", lanes, -1);
        self.unless(is_whole, |this| {
            this.fail(op.place, "moved a matrix with only a part of a warp")
        });
    }

    /// `ptxas` may take unwritten local memory for any value, a different one at each load. It is
    /// cleared on first use, as a kernel often needs it only on a rare path.
    fn clear_local_memory(&mut self) {
        let (Some(is_cleared), Some((symbol, size))) = (self.is_local_cleared, &self.symbols.local)
        else {
            return;
        };
        let code = &mut self.code;
        let done = code.label();
        put!(code, "@{is_cleared} bra {done};\nmov.pred {is_cleared}, 1;");
        if *size <= UNROLLED_CLEAR {
            for offset in (0..*size).step_by(LOCAL_WORD as usize) {
                put!(code, "st.local.b64 [{symbol}+{offset}], 0;");
            }
        } else {
            let again = code.label();
            let at = def!(code, 64, "mov.u64", symbol);
            let end = code.plus(at, *size as i64);
            put!(code, "{again}:\nst.local.b64 [{at}], 0;\nadd.s64 {at}, {at}, {LOCAL_WORD};");
            let has_more = def!(code, 1, "setp.ne.u64", at, end);
            put!(code, "@{has_more} bra {again};");
        }
        put!(code, "{done}:");
    }

    fn printf(&mut self, format: usize, values: RegionId, result: Reg) {
        let code = &mut self.code;
        let format = def!(code, 64, "mov.u64", format_args!("{STRINGS}+{format}"));
        let format = def!(code, 64, "cvta.global.u64", format);
        let values = def!(code, 64, "cvta.local.u64", self.symbols.of(values));
        put!(code, "{{ .param .b64 {PREFIX}f, {PREFIX}a; .param .b32 {PREFIX}n;");
        put!(code, "st.param.b64 [{PREFIX}f], {format}; st.param.b64 [{PREFIX}a], {values};");
        put!(code, "call ({PREFIX}n), vprintf, ({PREFIX}f, {PREFIX}a);");
        put!(code, "ld.param.b32 {result}, [{PREFIX}n]; }}");
    }

    /// Where an edge leads. Only an edge from within a loop passes over that loop's entry.
    fn target(&self, from: BlockId, to: BlockId) -> Label {
        if to <= from { self.labels[to].body } else { self.labels[to].entry }
    }

    pub(super) fn end(&mut self, block: BlockId, next: Option<BlockId>) {
        let facts = self.facts;
        let end = &facts.graph.blocks[block].end;
        if !self.may_have_failed && end.successors().iter().any(|&to| self.may_arrive_failed[to]) {
            self.note_no_failure();
        }
        let last = match *end {
            End::Jump(to) => to,
            End::Branch(predicate, [taken, other]) => {
                put!(self.code, "@{predicate} bra {};", self.target(block, taken));
                other
            }
            End::Switch(index, ref all) => {
                let list = self.code.label();
                let labels = commas(all.iter().map(|&to| self.target(block, to)));
                return put!(
                    self.code,
                    "{list}: .branchtargets {labels};\nbrx.idx {index}, {list};"
                );
            }
            End::Exit => return put!(self.code, "exit;"),
            End::Fail(op) => {
                let Op { kind: Kind::Fail(text), place } = &facts.kernel.ops[op] else {
                    unreachable!("the graph has the index of a failure")
                };
                return self.fail(*place, text);
            }
        };
        let label = self.target(block, last);
        if next.is_none_or(|next| self.labels[next].entry != label) {
            put!(self.code, "bra {label};");
        }
    }
}
