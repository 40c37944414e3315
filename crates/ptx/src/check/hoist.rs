//! One check for all the iterations of a loop that is a single basic block.
//!
//! An address that is *affine* changes by the same step in each iteration, so it is in bounds if
//! its first and last values are. The loop gets a copy without those checks, which runs for as many
//! iterations as were checked, by a counter of its own. If the test fails, the ordinary copy runs.

use std::collections::{HashMap, HashSet};

use super::emit::{Emitter, def, put};
use super::ir::*;
use super::merge::{Group, Groups};
use super::shadow::Watch;
use crate::Operand;

/// Counts and steps stay below this, so that their product cannot wrap.
const LARGEST: i64 = 1 << 30;

/// How a value depends on the number of the iteration.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    Invariant,
    /// An invariant plus what this register held when the iteration began.
    Stepped(Reg),
    /// Modulo its width, and if no value that was widened on the way has wrapped.
    Affine,
    Unknown,
}

#[derive(Default)]
struct Classes(HashMap<Reg, Class>);

impl Classes {
    fn register(&self, register: Reg) -> Class {
        self.0.get(&register).copied().unwrap_or(Class::Invariant)
    }

    fn operand(&self, operand: &Arg<'_>) -> Class {
        match operand {
            Operand::Name(Name::Reg(register)) => self.register(*register),
            _ if registers_in(operand).all(|it| self.register(it) == Class::Invariant) => {
                Class::Invariant
            }
            _ => Class::Unknown,
        }
    }

    /// Follows one operation. Returns the affine register that it widens, and whether as signed.
    fn step(&mut self, op: &Op<'_>) -> Option<(Reg, bool)> {
        let found = op.inst().filter(|_| op.is_pure()).map(|inst| self.result(inst));
        let (class, widened) = found.unwrap_or((Class::Unknown, None));
        self.0.extend(op.outputs().into_iter().map(|output| (output, class)));
        widened
    }

    fn result(&self, inst: &Inst<'_>) -> (Class, Option<(Reg, bool)>) {
        use Class::{Affine, Invariant, Unknown};
        let inputs = Vec::from_iter(inst.sources().iter().map(|it| self.operand(it)));
        let is_integer = |ty: &str| matches!(ty, "s32" | "u32" | "b32" | "s64" | "u64" | "b64");
        let widens = |at: usize, ty| {
            (Affine, registers_in(&inst.sources()[at]).next().map(|it| (it, ty == "s32")))
        };
        let class = match (inst.opcode, &inst.modifiers[..], &inputs[..]) {
            _ if inputs.iter().all(|&it| it == Invariant) => Invariant,
            ("mov", &[ty], &[it])
            | ("add" | "sub", &[ty], &[it, Invariant])
            | ("add", &[ty], &[Invariant, it])
                if is_integer(ty) =>
            {
                it
            }
            _ if inputs.iter().any(|it| !matches!(it, Affine | Invariant)) => Unknown,
            ("add" | "sub", &[ty], _)
            | ("shl", &[ty], [_, Invariant])
            | ("mul" | "mad", &["lo", ty], [_, Invariant, ..] | [Invariant, ..])
                if is_integer(ty) =>
            {
                Affine
            }
            ("cvta", ["to", "global", "u64"], _)
            | ("mad", ["wide", "s32" | "u32"], [Invariant, Invariant, _]) => Affine,
            ("mul" | "mad", &["wide", ty @ ("s32" | "u32")], [Affine, Invariant, ..])
            | ("cvt", &["s64" | "u64", ty @ ("s32" | "u32")], _) => return widens(0, ty),
            ("mul" | "mad", &["wide", ty @ ("s32" | "u32")], [Invariant, Affine, ..]) => {
                return widens(1, ty);
            }
            _ => Unknown,
        };
        (class, None)
    }
}

/// The comparison of an affine counter with an invariant limit that decides whether a loop goes on.
struct Condition<'t> {
    counter: Watch,
    /// Where the limit is read.
    limit: (usize, Arg<'t>),
    is_signed: bool,
    /// The comparison's result, and whether the loop goes on if that is false.
    predicate: (Watch, bool),
}

struct Loop<'o, 't> {
    /// The registers that each iteration adds an invariant to.
    inductions: Vec<Reg>,
    groups: Groups<'o>,
    widened: Vec<(Watch, bool)>,
    condition: Condition<'t>,
}

fn analyse<'o, 't>(
    body: &'o [Op<'t>],
    (ends_if, predicate): (bool, Reg),
    registers: &[u32],
) -> Option<Loop<'o, 't>> {
    let mut written = Vec::from_iter(body.iter().flat_map(Op::outputs));
    written.sort();
    written.dedup();
    let mut classes = Classes(written.iter().map(|&it| (it, Class::Stepped(it))).collect());
    body.iter().for_each(|op| _ = classes.step(op));
    let is_induction = |it: &Reg| classes.register(*it) == Class::Stepped(*it);
    let inductions = Vec::from_iter(written.iter().copied().filter(is_induction));

    let mut classes = Classes(written.iter().map(|&it| (it, Class::Unknown)).collect());
    classes.0.extend(inductions.iter().map(|&it| (it, Class::Affine)));
    let (mut groups, mut widened, mut condition) = (Groups::default(), Vec::new(), None);
    for (at, op) in body.iter().enumerate() {
        let is_affine = |it: &Access| classes.register(it.base) != Class::Unknown;
        groups.add(at, op, op.can_merge() && op.accesses().iter().all(is_affine));
        if op.outputs().contains(&predicate) {
            condition = op.inst().filter(|_| op.is_pure()).and_then(|inst| {
                let ("setp", [_, ty @ ("s32" | "u32" | "b32" | "s64" | "u64" | "b64")], [a, b]) =
                    (inst.opcode, &inst.modifiers[..], inst.sources())
                else {
                    return None;
                };
                let (counter, limit) = match (classes.operand(a), classes.operand(b)) {
                    (Class::Affine, Class::Invariant) => (a, b),
                    (Class::Invariant, Class::Affine) => (b, a),
                    _ => return None,
                };
                let (counter, limit) = ((at, registers_in(counter).next()?), (at, limit.clone()));
                let predicate = ((at + 1, predicate), ends_if);
                Some(Condition { counter, limit, is_signed: !ty.starts_with('u'), predicate })
            });
        }
        widened.extend(classes.step(op).map(|(register, is_signed)| ((at, register), is_signed)));
    }
    // `cvt` may read the low half of a wider register.
    let is_usable = !groups.all.is_empty() && widened.iter().all(|it| registers[it.0.1.0] == 32);
    Some(Loop { inductions, groups, widened, condition: condition.filter(|_| is_usable)? })
}

impl<'t> Emitter<'_, 't> {
    /// Writes a label, and the code up to the next one.
    pub fn labelled(&mut self, label: Label, ops: &[Op<'t>]) {
        put!(self, "{label}:");
        let (body, rest) =
            ops.split_at(ops.iter().position(|op| !op.can_copy()).unwrap_or(ops.len()));
        let (branches, exit) = match *Vec::from_iter(rest.iter().take(2).map(|op| &op.kind)) {
            [&Kind::Branch(Some((not, Name::Reg(it))), to), ..] if to == label => {
                (1, Some((not, it)))
            }
            [&Kind::Branch(Some((not, Name::Reg(it))), _), &Kind::Branch(None, to)]
                if to == label =>
            {
                (2, Some((!not, it)))
            }
            _ => (0, None),
        };
        let Some(found) = exit.and_then(|exit| analyse(body, exit, &self.kernel.registers)) else {
            return self.merged(ops, &HashSet::new());
        };
        let (branches, rest) = rest.split_at(branches);
        let [fast, ordinary, after] = [(); 3].map(|()| self.label());
        let left = self.test_loop(body, &found, ordinary);
        put!(self, "{fast}:");
        self.merged(body, &found.groups.covered);
        put!(self, "sub.s32 {left}, {left}, 1;");
        let has_more = def!(self, 1, "setp.ne.s32", left, 0);
        put!(self, "@{has_more} bra {fast};");
        branches.iter().for_each(|op| self.op(op, false));
        put!(self, "bra {after};\n{ordinary}:");
        self.merged(body, &HashSet::new());
        for op in branches {
            let Kind::Branch(guard, to) = op.kind else { continue };
            let kind = Kind::Branch(guard, if to == label { ordinary } else { to });
            self.op(&Op { kind, place: op.place }, false);
        }
        put!(self, "{after}:");
        self.merged(rest, &HashSet::new());
    }

    /// Returns a number of iterations that are certain to run and whose accesses are allowed, or
    /// jumps to `otherwise`.
    fn test_loop(&mut self, body: &[Op<'t>], found: &Loop<'_, 't>, otherwise: Label) -> Reg {
        let Loop { inductions, groups, widened, condition } = found;
        let mut watches = vec![condition.counter, condition.predicate.0];
        watches.extend(registers_in(&condition.limit.1).map(|it| (condition.limit.0, it)));
        watches.extend(inductions.iter().map(|&it| (body.len(), it)));
        watches.extend(groups.all.iter().map(|it| it.watch).chain(widened.iter().map(|it| it.0)));
        let first = self.shadow(body, &watches, HashMap::new());
        let next = inductions.iter().map(|&it| (it, first[&(body.len(), it)])).collect();
        let second = self.shadow(body, &watches, next);
        let last = self.last_iteration(condition, &first, second[&condition.counter], otherwise);

        let (mut tests, mut aligned) = (Vec::new(), Vec::new());
        let step_of = |it: &mut Self, watch| {
            let bits = it.bits(first[watch]);
            def!(it, bits, "sub.s{bits}", second[watch], first[watch])
        };
        for (watch, is_signed) in widened {
            let (ty, step) = (if *is_signed { "s" } else { "u" }, step_of(self, watch));
            let start = def!(self, 64, "cvt.{ty}64.{ty}32", first[watch]);
            let end = def!(self, 64, "mad.wide.s32", step, last, start);
            let low = def!(self, 32, "cvt.u32.u64", end);
            let widened = def!(self, 64, "cvt.{ty}64.{ty}32", low);
            tests.push(def!(self, 1, "setp.eq.u64", widened, end));
            self.note("loop wrap");
        }
        for Group { first: access, watch, start, end, .. } in &groups.all {
            let [base, mut step] =
                [first[watch], step_of(self, watch)].map(|it| self.narrowed(access, it));
            let address = self.plus(base, *start);
            if self.bits(step) == 64 {
                let shifted = self.plus(step, LARGEST);
                tests.push(def!(self, 1, "setp.lt.u64", shifted, 2 * LARGEST));
                self.note("loop step");
                step = def!(self, 32, "cvt.u32.u64", step);
            }
            let span = def!(self, 64, "mov.u64", end - start);
            tests.push(self.any_region(access, |it, region| {
                let offset = it.offset_in(region, address);
                let wide = it.widen(offset);
                let ends = [offset, def!(it, 64, "mad.wide.s32", step, last, wide)];
                let ends = ends.map(|offset| it.fits(access, region, offset, span));
                it.all(ends)
            }));
            aligned.extend([(access.bytes, address), (access.bytes, step)]);
        }
        tests.extend(self.test_alignments(aligned));
        let is_allowed = self.all(tests);
        put!(self, "@!{is_allowed} bra {otherwise};");
        self.plus(last, 1)
    }

    /// The index of the first iteration in which the counter has reached its limit. In all before
    /// it, the comparison has the same result as in the first. A short loop goes to `otherwise`.
    fn last_iteration(
        &mut self,
        condition: &Condition<'t>,
        first: &HashMap<Watch, Reg>,
        next: Reg,
        otherwise: Label,
    ) -> Reg {
        let Condition { counter, limit: (at, ref limit), is_signed, predicate } = *condition;
        let (counter, sign) = (first[&counter], if is_signed { "s" } else { "u" });
        let limit =
            limit.map(|name| name.register().map_or(name, |it| Name::Reg(first[&(at, it)])));
        let bits = self.bits(counter);
        let limit = def!(self, bits, "mov.b{bits}", limit);
        let rises = def!(self, 1, "setp.lt.{sign}{bits}", counter, limit);
        let [distance, step] = [limit, next].map(|to| {
            let [up, down] =
                [[to, counter], [counter, to]].map(|[a, b]| def!(self, bits, "sub.s{bits}", a, b));
            def!(self, bits, "selp.b{bits}", up, down, rises)
        });
        let distance = def!(self, bits, "min.u{bits}", distance, LARGEST);
        let below_step = self.plus(step, -1);
        // This also refuses a step of zero, and one that leads away from the limit.
        let is_long = def!(self, 1, "setp.lt.u{bits}", below_step, distance);
        let negation = if predicate.1 { "" } else { "!" };
        put!(self, "@{negation}{} bra {otherwise};", first[&predicate.0]);
        put!(self, "@!{is_long} bra {otherwise};");
        let [distance, step] = [distance, step]
            .map(|it| if bits == 64 { def!(self, 32, "cvt.u32.u64", it) } else { it });
        let below_distance = self.plus(distance, -1);
        let before = def!(self, 32, "div.u32", below_distance, step);
        self.plus(before, 1)
    }
}
