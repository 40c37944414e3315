//! Finds the range of each value. No branch is taken into account, so a range holds on any path.

use std::collections::HashMap;

use super::range::{Base, Range, mask};
use super::values::{Definition, Event, Fixed, ValueId, Values};
use crate::check::ir::{Kernel, Reg};
use crate::check::opcode::{Operation, Sign};
use crate::check::region::RegionId;
use crate::{Function, Space};

/// From this pass on, a register that still grows keeps only its base and its alignment.
const WIDENING_PASS: usize = 6;
/// After this many passes, nothing is known of any register with several writes.
const MOST_PASSES: usize = 24;
const MOST_THREADS: u64 = 1024;

pub struct Ranges(Vec<Range>);

struct Analysis<'k, 't> {
    kernel: &'k Kernel<'t>,
    values: &'k Values<'t>,
    /// The largest block along x, y and z.
    block: [u64; 3],
    ranges: Vec<Range>,
    /// All that each register with several writes can hold.
    registers: HashMap<Reg, Range>,
}

/// The driver refuses a launch that exceeds `.maxntid` in all, or differs from `.reqntid`.
fn largest_block(function: &Function<'_>) -> [u64; 3] {
    let mut block = [MOST_THREADS; 3];
    let is_shape = |name: &str| matches!(name, "maxntid" | "reqntid");
    let shapes = Vec::from_iter(function.directives.iter().filter(|(name, _)| is_shape(name)));
    let [(name, lengths)] = shapes[..] else { return block };
    if lengths.is_empty() || !lengths.iter().all(|length| (1..=MOST_THREADS).contains(length)) {
        return block;
    }
    for (axis, most) in block.iter_mut().enumerate() {
        // Mutant: `*most = lengths.get(axis).copied().unwrap_or(1)`.
        *most = match *name {
            "reqntid" => lengths.get(axis).copied().unwrap_or(1),
            _ => MOST_THREADS.min(lengths.iter().product()),
        };
    }
    block
}

impl Ranges {
    pub fn new(function: &Function<'_>, kernel: &Kernel<'_>, values: &Values<'_>) -> Self {
        let mut analysis = Analysis {
            kernel,
            values,
            block: largest_block(function),
            ranges: values.all.iter().map(|value| Range::any(value.bits)).collect(),
            registers: HashMap::new(),
        };
        for &register in &values.unwritten {
            // Mutant: skip.
            analysis.registers.insert(register, Range::exactly(register.bits, 0));
        }
        for pass in 0..MOST_PASSES {
            if !analysis.pass(pass) {
                return Self(analysis.ranges);
            }
        }
        for (register, range) in &mut analysis.registers {
            *range = Range::any(register.bits);
        }
        analysis.pass(MOST_PASSES);
        Self(analysis.ranges)
    }

    pub fn of(&self, value: ValueId) -> Range {
        self.0[value.0]
    }
}

impl Analysis<'_, '_> {
    /// Returns whether a register's range has grown.
    fn pass(&mut self, number: usize) -> bool {
        let mut has_grown = false;
        for event in &self.values.events {
            match *event {
                Event::Define(value) => self.ranges[value.0] = self.evaluate(value),
                Event::Write(register, value) => {
                    let written = self.ranges[value.0];
                    let old = self.registers.get(&register).copied();
                    let new = old.map_or(written, |old| old.join(written));
                    if old != Some(new) {
                        // Mutant: skip.
                        has_grown = true;
                        let new = if number >= WIDENING_PASS { new.widened() } else { new };
                        self.registers.insert(register, new);
                    }
                }
            }
        }
        has_grown
    }

    fn evaluate(&self, id: ValueId) -> Range {
        let value = self.values.get(id);
        let bits = value.bits;
        match &value.definition {
            Definition::Fixed(fixed) => self.fixed(*fixed, bits),
            Definition::Computed(_, operation, sources) => self.computed(*operation, sources, bits),
            Definition::Incoming(register) => {
                self.registers.get(register).copied().unwrap_or(Range::any(bits))
            }
            Definition::Opaque(used) => Range::with_ones(bits, mask(*used)),
        }
    }

    fn base(&self, region: RegionId) -> Option<Base> {
        Some(Base { region, is_generic: false, align: self.kernel.region(region).certain_align() })
    }

    fn fixed(&self, fixed: Fixed<'_>, bits: u32) -> Range {
        let between = |low: u64, high: u64| Range::new(bits, low.into(), high.into(), u64::MAX);
        match fixed {
            Fixed::Constant(constant) => between(constant, constant),
            Fixed::Address(region, offset) => between(offset, offset).with_base(self.base(region)),
            Fixed::Param(param, offset) => match self.kernel.buffers.get(&(param, offset)) {
                Some(&buffer) if bits == 64 => between(0, 0).with_base(self.base(buffer)),
                _ => Range::any(bits),
            },
            Fixed::Special(name, component) => {
                let axis = component.and_then(|component| "xyz".find(component));
                match (name, axis) {
                    ("%tid", Some(axis)) => between(0, self.block[axis] - 1),
                    ("%ntid", Some(axis)) => between(1, self.block[axis]),
                    ("%ctaid" | "%nctaid", Some(_)) => between(0, (1 << 31) - 1),
                    ("%laneid", None) => between(0, 31),
                    _ => Range::any(bits),
                }
            }
        }
    }

    fn computed(&self, operation: Operation, sources: &[ValueId], bits: u32) -> Range {
        let of = |index: usize| self.ranges[sources[index].0];
        let addend =
            || sources.get(2).map_or(Range::exactly(bits, 0), |source| self.ranges[source.0]);
        match operation {
            Operation::Move(_) => of(0),
            Operation::Add(_) => of(0).plus(of(1)),
            Operation::Subtract(_) => of(0).plus(of(1).negated()),
            Operation::Negate(_) => of(0).negated(),
            Operation::Not(_) => of(0).negated().plus(Range::exactly(bits, -1)),
            Operation::Multiply(_) => of(0).times(of(1)).plus(addend()),
            Operation::MultiplyWide(from, sign) => {
                let [a, b] = [of(0), of(1)].map(|factor| factor.converted(from, sign, bits));
                a.times(b).plus(addend())
            }
            Operation::Divide(_, sign) => of(0).divided(of(1), sign)[0],
            Operation::Remainder(_, sign) => of(0).divided(of(1), sign)[1],
            Operation::Minimum(_, sign) => of(0).extreme(of(1), sign, i128::min),
            Operation::Maximum(_, sign) => of(0).extreme(of(1), sign, i128::max),
            Operation::ShiftLeft(_) => of(0).shifted_left(of(1)),
            Operation::ShiftRight(_, sign) => of(0).shifted_right(of(1), sign),
            Operation::BitField(_) => match of(2).constant() {
                Some(length @ 1..=64) => Range::with_ones(bits, mask(length as u32)),
                _ => Range::any(bits),
            },
            Operation::And(_) => of(0).and(of(1)),
            Operation::Or(_) | Operation::Xor(_) => of(0).or(of(1)),
            Operation::Select(_) => self.selected(sources),
            Operation::Convert { from, sign, .. } => self.converted(of(0), from, sign, bits),
            Operation::ToGeneric(space) => self.in_other_window(of(0), space, true),
            Operation::FromGeneric(space) => self.in_other_window(of(0), space, false),
            Operation::Compare(..) | Operation::Other => Range::any(bits),
        }
    }

    /// A `selp` that compares one of its operands limits that operand.
    fn selected(&self, sources: &[ValueId]) -> Range {
        let mut arms = [sources[0], sources[1]].map(|source| self.ranges[source.0]);
        let condition = &self.values.get(sources[2]).definition;
        if let Definition::Computed(_, Operation::Compare(_, sign, holds), compared) = condition {
            for (arm, comparison) in [*holds, holds.negated()].into_iter().enumerate() {
                if sources[arm] == compared[0] {
                    arms[arm] = arms[arm].refined(comparison, self.ranges[compared[1].0], *sign);
                }
            }
        }
        arms[0].join(arms[1])
    }

    /// The base of an address that is certain to lie in that base's region, or at its end.
    fn inner_base(&self, address: Range, space: Space) -> Option<Base> {
        let base = address.base?;
        let region = self.kernel.region(base.region);
        let (low, high) = address.bounds(Sign::Signed);
        let is_inside = low >= 0 && high <= region.size.into();
        (region.space == space && is_inside).then_some(base)
    }

    /// An address in shared memory fits in 31 bits, so it is the same in 32 bits as in 64.
    fn converted(&self, source: Range, from: u32, sign: Sign, to: u32) -> Range {
        let is_shared = |base: &Base| self.kernel.region(base.region).space == Space::Shared;
        let base = match (from, to) {
            (32 | 64, 32) => source.base.filter(is_shared),
            (32, 64) => self.inner_base(source, Space::Shared),
            _ => None,
        };
        match base.filter(|base| !base.is_generic) {
            Some(_) => source.with_base(None).converted(from, sign, to).with_base(base),
            None => source.converted(from, sign, to),
        }
    }

    /// A global address is the same as a generic one. Any other conversion is defined only for an
    /// address that lies in its space.
    fn in_other_window(&self, address: Range, space: Space, to_generic: bool) -> Range {
        if space == Space::Global {
            return address;
        }
        match self.inner_base(address, space).filter(|base| base.is_generic != to_generic) {
            Some(base) => address.with_base(Some(Base { is_generic: to_generic, ..base })),
            None => Range::any(64),
        }
    }
}
