//! One check for a run of accesses.
//!
//! A *segment* is straight-line code whose addresses can all be computed at its start. It is
//! written twice: with no checks, and with one for each access. A test at its start chooses the
//! first only if every access is allowed. So that test may be stricter than the accesses are.

use std::collections::{HashMap, HashSet};

use super::emit::{Emitter, def, put};
use super::ir::*;
use super::shadow::Watch;
use crate::{Literal, Operand};

/// More addresses at once would take more registers than they save instructions.
const MOST_GROUPS: usize = 12;

/// Accesses of one kind whose addresses differ by constants.
pub struct Group<'o> {
    /// The first of them, and the register with its base.
    pub first: &'o Access,
    pub watch: Watch,
    /// The bytes that they cover, from that base.
    pub start: i64,
    pub end: i64,
    value: Value,
}

/// A constant, added to the value that a watch has.
type Value = (Watch, i64);

/// Sorts the accesses of straight-line code into groups.
#[derive(Default)]
pub struct Groups<'o> {
    pub all: Vec<Group<'o>>,
    /// The indices of the operations that they cover.
    pub covered: HashSet<usize>,
    values: HashMap<Reg, Value>,
}

impl Op<'_> {
    /// Whether it has accesses that one check for several can cover.
    pub fn can_merge(&self) -> bool {
        !self.accesses().is_empty() && self.guard().is_none() && self.can_copy()
    }

    /// Whether threads may run different copies of it.
    pub fn can_copy(&self) -> bool {
        self.inst().map_or(matches!(self.kind, Kind::NoUnroll), |inst| !inst.is_collective())
    }
}

impl<'o> Groups<'o> {
    fn value(&self, register: Reg) -> Value {
        self.values.get(&register).copied().unwrap_or(((0, register), 0))
    }

    /// Takes the next operation, and with `covers` its accesses.
    pub fn add(&mut self, at: usize, op: &'o Op<'_>, covers: bool) {
        if covers {
            op.accesses().iter().for_each(|access| self.add_access(at, access));
            self.covered.insert(at);
        }
        let known = op.inst().filter(|_| op.is_pure()).and_then(|inst| {
            let (from, constant) = match (inst.opcode, &inst.modifiers[..], inst.sources()) {
                (
                    "add",
                    ["s32" | "u32" | "s64" | "u64"],
                    &[Operand::Name(a), Operand::Literal(Literal::Integer(b))],
                ) => (a, b),
                ("mov", ["b32" | "u32" | "b64" | "u64"], &[Operand::Name(a)]) => (a, 0),
                _ => return None,
            };
            let (root, offset) = self.value(from.register()?);
            Some((root, offset + i64::from(i32::try_from(constant as i64).ok()?)))
        });
        self.values
            .extend(op.outputs().into_iter().map(|it| (it, known.unwrap_or(((at + 1, it), 0)))));
    }

    fn add_access(&mut self, at: usize, access: &'o Access) {
        let (value, bytes) = (self.value(access.base), access.bytes as i64);
        for Group { first, start, end, value: its, .. } in
            self.all.iter_mut().rev().take(2 * MOST_GROUPS)
        {
            let own = value.1 - its.1 + access.offset as i64;
            let is_alike = (its.0, first.writes, first.bytes, &first.regions)
                == (value.0, access.writes, access.bytes, &access.regions);
            // The limit keeps the span far from where a 32-bit address wraps.
            if is_alike
                && (own - *start) % bytes == 0
                && (own - first.offset as i64).abs() < 1 << 24
            {
                (*start, *end) = (own.min(*start), (own + bytes).max(*end));
                return;
            }
        }
        let (watch, start) = ((at, access.base), access.offset as i64);
        self.all.push(Group { first: access, watch, start, end: start + bytes, value });
    }
}

/// The groups of the segment that starts with the first operation, and its length.
fn segment<'o>(ops: &'o [Op<'_>], is_covered: impl Fn(usize) -> bool) -> (Groups<'o>, usize) {
    let (mut groups, mut unknown, mut len) = (Groups::default(), HashSet::new(), 0);
    for (at, op) in ops.iter().enumerate().take_while(|(_, op)| op.can_copy()) {
        let covers = op.can_merge() && !is_covered(at);
        if covers {
            if groups.all.len() >= MOST_GROUPS
                || op.accesses().iter().any(|it| unknown.contains(&it.base))
            {
                break;
            }
            len = at + 1;
        }
        groups.add(at, op, covers);
        let is_known = op.is_pure() && !op.inputs().iter().any(|input| unknown.contains(input));
        for output in op.outputs() {
            if is_known {
                unknown.remove(&output)
            } else {
                unknown.insert(output)
            };
        }
    }
    (groups, len)
}

impl<'t> Emitter<'_, 't> {
    /// Writes code that has no label in it. The operations in `covered` need no check.
    pub fn merged(&mut self, ops: &[Op<'t>], covered: &HashSet<usize>) {
        let mut start = 0;
        while let Some(op) = ops.get(start) {
            if covered.contains(&start) || !op.can_merge() {
                self.op(op, covered.contains(&start));
                start += 1;
                continue;
            }
            let is_covered = |at| covered.contains(&(start + at));
            let (groups, len) = segment(&ops[start..], is_covered);
            let (ops, slow, after) = (&ops[start..start + len], self.label(), self.label());
            let is_allowed = self.test(ops, &groups.all);
            put!(self, "@!{is_allowed} bra {slow};");
            (0..len)
                .for_each(|at| self.op(&ops[at], is_covered(at) || groups.covered.contains(&at)));
            put!(self, "bra {after};\n{slow}:");
            (0..len).for_each(|at| self.op(&ops[at], is_covered(at)));
            put!(self, "{after}:");
            start += len;
        }
    }

    fn test(&mut self, ops: &[Op<'t>], groups: &[Group<'_>]) -> Reg {
        let watches = Vec::from_iter(groups.iter().map(|group| group.watch));
        let (bases, mut tests) = (self.shadow(ops, &watches, HashMap::new()), Vec::new());
        let mut addresses = Vec::new();
        for &Group { first, watch, start, end, .. } in groups {
            let base = self.narrowed(first, bases[&watch]);
            let (address, span) = (self.plus(base, start), def!(self, 64, "mov.u64", end - start));
            tests.push(self.any_region(first, |it, region| {
                let offset = it.offset_in(region, address);
                it.fits(first, region, offset, span)
            }));
            addresses.push((first.bytes, address));
        }
        tests.extend(self.test_alignments(addresses));
        self.all(tests)
    }

    /// Tests that each value is a multiple of its number of bytes, once for each such number.
    pub fn test_alignments(&mut self, mut values: Vec<(u64, Reg)>) -> Vec<Reg> {
        values.sort();
        let alike = values.chunk_by(|a, b| a.0 == b.0).filter(|alike| alike[0].0 > 1);
        alike
            .map(|all| self.are_aligned(&Vec::from_iter(all.iter().map(|it| it.1)), all[0].0))
            .collect()
    }
}
