//! Drops the accesses that are proved to be allowed, and sorts the rest of a block's into groups.
//!
//! All the accesses of a group run, or none does, and they lie at constant distances in one region.
//! So a check of the span from the lowest to the highest fails just if one of them would.

use std::collections::HashMap;

use super::{Facts, Merging};
use crate::check::analysis::graph::BlockId;
use crate::check::analysis::linear::{Term, signed};
use crate::check::analysis::range::Range;
use crate::check::analysis::values::{Definition, Fixed, Point, ValueId};
use crate::check::ir::Access;
use crate::check::opcode::{Operation, Sign};
use crate::check::region::{RegionId, Storage};
use crate::check::stable::is_argument;

/// The accesses of a group are closer than this, which is far from where 32 bits wrap.
const LONGEST_DISTANCE: i64 = 1 << 24;

#[derive(Clone, Debug)]
pub struct Group {
    pub region: RegionId,
    /// The address that the members' offsets are added to.
    pub base: ValueId,
    pub active: Option<ValueId>,
    /// If its check comes before the branch to its block: that branch's predicate, and its value
    /// for this block.
    pub arm: Option<(ValueId, bool)>,
    /// For a single access: how many more bytes it touches.
    pub extra: Option<ValueId>,
    /// In the order of their operations.
    pub members: Vec<Member>,
    /// The first byte of any member, and the end of any.
    pub low: i64,
    pub high: i64,
    pub writes: bool,
    pub align: u64,
    /// Whether every member is aligned, given that the pointer to a buffer is.
    pub is_aligned: bool,
    pub index: Option<Index>,
    pub key: Key,
    /// What the base has besides the key's terms.
    pub constant: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub op: usize,
    pub offset: i64,
    pub bytes: u64,
    pub writes: bool,
}

/// Says that a base is an argument's pointer, plus a 32-bit index shifted left, plus a constant. A
/// check of that index takes one instruction where that of the address takes four.
#[derive(Clone, Copy, Debug)]
pub struct Index {
    pub value: ValueId,
    pub sign: Sign,
    pub shift: u32,
    pub constant: i64,
    /// The greatest value that it can have.
    pub most: i64,
}

/// What the accesses of a group have in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    region: RegionId,
    active: Option<ValueId>,
    bits: u32,
    terms: Vec<(Term, u64)>,
    align: u64,
    /// The constant part of each address, modulo `align`.
    phase: u64,
}

impl Group {
    /// The values that its check reads.
    pub fn inputs(&self) -> impl Iterator<Item = ValueId> + use<> {
        let subject = self.index.map_or(self.base, |index| index.value);
        [Some(subject), self.active, self.extra].into_iter().flatten()
    }

    pub fn ready(&self, facts: &Facts<'_, '_>) -> Point {
        let points = self.inputs().map(|value| facts.values.get(value).ready);
        points.max().expect("it has a base")
    }

    /// How far the base of a group with the same key is from its own, unless that is too far.
    pub fn distance_to(&self, other: &Self) -> Option<i64> {
        let distance = signed(other.constant.wrapping_sub(self.constant), self.key.bits);
        let is_near = |offset: i64| offset.unsigned_abs() < LONGEST_DISTANCE as u64;
        let is_fixed = self.extra.is_none() && other.extra.is_none();
        let is_close = is_near(distance) && is_near(distance + other.low - self.members[0].offset);
        (is_fixed && is_close).then_some(distance)
    }

    /// Takes the one member of another, if that is near enough.
    fn absorb(&mut self, other: &Self) -> bool {
        let Some(distance) = self.distance_to(other) else { return false };
        self.members.push(Member { offset: other.low + distance, ..other.members[0] });
        // Mutant: skip.
        self.low = self.low.min(other.low + distance);
        // Mutant: skip.
        self.high = self.high.max(other.high + distance);
        // Mutant: skip.
        self.writes |= other.writes;
        true
    }
}

pub fn of_block(facts: &Facts<'_, '_>, block: BlockId, merging: Merging) -> Vec<Group> {
    let mut groups = Vec::<Group>::new();
    let mut latest = HashMap::<Key, usize>::new();
    for op in facts.graph.blocks[block].ops.clone() {
        for access in facts.kernel.ops[op].accesses() {
            let single = single(facts, op, access);
            if is_proved(facts, &single) {
                continue;
            }
            let open = latest.get(&single.key).filter(|_| merging == Merging::On);
            if !open.is_some_and(|&open| groups[open].absorb(&single)) {
                latest.insert(single.key.clone(), groups.len());
                groups.push(single);
            }
        }
    }
    if merging == Merging::On {
        for group in &mut groups {
            group.index = index_of(facts, group);
        }
    }
    groups
}

/// The group of one access.
fn single(facts: &Facts<'_, '_>, op: usize, access: &Access) -> Group {
    let read = |register| facts.values.read(op, register);
    let region = access.region.expect("`targets` gives each access its region");
    let (base, added) = without_constant(facts, read(access.base));
    let offset = access.offset + added;
    let active = access.active.map(read);
    let mut extra = access.extra.map(read);
    let mut bytes = access.bytes;
    let constant_extra = extra.and_then(|extra| facts.ranges.of(extra).constant());
    if let Some(more) = constant_extra.filter(|&more| more < LONGEST_DISTANCE as u64) {
        bytes += more;
        extra = None;
    }

    let Access { align, writes, .. } = *access;
    let address = facts.ranges.of(base).plus(Range::exactly(access.base.bits, offset.into()));
    let is_buffer = matches!(facts.kernel.region(region).storage, Storage::Buffer { .. });
    let is_relative = is_buffer && address.base.is_some_and(|base| base.region == region);
    let zeros = if is_relative { address.zeros() } else { address.as_number().zeros() };
    let needs_pointer = is_buffer && !is_relative && align > 1;
    // Mutant: `!needs_pointer`.
    let is_aligned = zeros >= align.ilog2() && !needs_pointer;

    let form = facts.forms.of(base);
    // Mutant: `0`.
    let phase = form.constant.wrapping_add_signed(offset) % align;
    // Mutant: `Key { region, active: None, bits: 64, terms: form.terms.clone(), align, phase }`.
    let key =
        Key { region, active, bits: access.base.bits, terms: form.terms.clone(), align, phase };
    Group {
        region,
        base,
        active,
        arm: None,
        extra,
        members: vec![Member { op, offset, bytes, writes }],
        low: offset,
        high: offset + bytes as i64,
        writes,
        align,
        is_aligned,
        index: None,
        key,
        constant: form.constant,
    }
}

/// Splits a small constant off a sum. `ptxas` adds that within the access, so a check that needed
/// the sum would cost an addition and its registers.
fn without_constant(facts: &Facts<'_, '_>, sum: ValueId) -> (ValueId, i64) {
    let Definition::Computed(_, Operation::Add(bits), sources) = &facts.values.get(sum).definition
    else {
        return (sum, 0);
    };
    let constant = facts.ranges.of(sources[1]).constant().map(|word| signed(word, *bits));
    match constant {
        Some(constant @ -0x8000..0x8000) => (sources[0], constant),
        _ => (sum, 0),
    }
}

/// Whether the range of its address lies in a region of fixed size.
fn is_proved(facts: &Facts<'_, '_>, group: &Group) -> bool {
    let region = facts.kernel.region(group.region);
    let base = facts.ranges.of(group.base);
    let is_relative = base.base.is_some_and(|base| base.region == group.region && !base.is_generic);
    let (least, most) = base.bounds(Sign::Signed);
    let extra =
        group.extra.map_or(0, |extra| facts.ranges.of(extra).as_number().bounds(Sign::Unsigned).1);
    // Mutant: `least + i128::from(group.low) >= -1`.
    let starts_inside = least + i128::from(group.low) >= 0;
    // Mutant: `most + i128::from(group.high) + extra <= (region.size + 1).into()`.
    let ends_inside = most + i128::from(group.high) + extra <= region.size.into();
    // Mutant: `true`.
    let is_permitted = region.is_writable || !group.writes;
    is_relative && starts_inside && ends_inside && is_permitted && group.is_aligned
}

fn index_of(facts: &Facts<'_, '_>, group: &Group) -> Option<Index> {
    // Mutant: `group.extra.is_none()`.
    let is_plain = group.is_aligned && group.extra.is_none();
    if !is_plain || !is_argument(facts.kernel, group.region) {
        return None;
    }
    let is_pointer = |&(term, factor): &(Term, u64)| {
        let value = facts.values.get(term.value);
        let Definition::Fixed(Fixed::Param(param, offset)) = value.definition else { return false };
        let is_own = facts.kernel.buffers.get(&(param, offset)) == Some(&group.region);
        is_own && value.bits == 64 && factor == 1
    };
    let (term, factor) = match &group.key.terms[..] {
        [pointer, index] | [index, pointer] if is_pointer(pointer) => *index,
        _ => return None,
    };
    let sign = term.extension?;
    let constant = group.constant as i64;
    let is_small = |number: i64| number.unsigned_abs() < LONGEST_DISTANCE as u64;
    if !factor.is_power_of_two() || ![factor as i64, constant, group.low].into_iter().all(is_small)
    {
        return None;
    }
    let most = facts.ranges.of(term.value).as_number().bounds(sign).1 as i64;
    Some(Index { value: term.value, sign, shift: factor.ilog2(), constant, most })
}
