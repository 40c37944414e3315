//! Follows each pointer back to the parameter or the variable that it came from.
//!
//! This only chooses which of the allowed regions an access is checked against. A wrong choice
//! could give a false error, but never an escape.

use std::collections::BTreeSet;

use super::pointers::{Flow, find_buffers, flow};
use crate::check::ir::*;
use crate::check::opcode::{Opcode, Operation};
use crate::check::region::RegionId;
use crate::{Operand, Space};

/// The most regions that a pointer is followed into at once.
pub const MOST_CHOICES: usize = 8;
/// The passes over the kernel after which every pointer counts as untraced.
const MOST_PASSES: usize = 32;

/// A region, or `None` for memory that is not known.
pub type Choice = Option<RegionId>;

/// What a register holds, over all the instructions that write it.
#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    Unwritten,
    /// Such as a null pointer.
    Constant,
    /// A number plus the address of each of these regions, so many times.
    Sum(Vec<(RegionId, i32)>),
    /// A pointer into one of several regions, which is chosen at run time.
    OneOf(BTreeSet<Choice>),
    /// Half of the address of the grid's barrier.
    Half(RegionId),
    Mixed,
}

const NUMBER: Origin = Origin::Sum(Vec::new());

impl Origin {
    fn of(region: RegionId) -> Self {
        Self::Sum(vec![(region, 1)])
    }

    /// Where it may point, if it is used as an address.
    pub fn choices(&self) -> BTreeSet<Choice> {
        match self {
            Self::OneOf(choices) => choices.clone(),
            Self::Sum(terms) if matches!(terms[..], [(_, 1)]) => [Some(terms[0].0)].into(),
            _ => [None].into(),
        }
    }

    fn regions(&self) -> Vec<RegionId> {
        match self {
            Self::Sum(terms) => terms.iter().map(|term| term.0).collect(),
            Self::OneOf(choices) => choices.iter().flatten().copied().collect(),
            Self::Unwritten | Self::Constant | Self::Half(_) | Self::Mixed => Vec::new(),
        }
    }

    fn plus(self, other: Self, sign: i32) -> Self {
        match (self, other) {
            (Self::Unwritten, _) | (_, Self::Unwritten) => Self::Unwritten,
            (origin, Self::Constant) => origin,
            (Self::Constant, origin) => NUMBER.plus(origin, sign),
            (chosen @ Self::OneOf(_), number) if number == NUMBER => chosen,
            (number, chosen @ Self::OneOf(_)) if number == NUMBER && sign == 1 => chosen,
            (Self::Sum(mut terms), Self::Sum(more)) => {
                for (region, times) in more {
                    match terms.binary_search_by_key(&region, |term| term.0) {
                        Ok(at) => terms[at].1 += sign * times,
                        Err(at) => terms.insert(at, (region, sign * times)),
                    }
                }
                terms.retain(|term| term.1 != 0);
                let is_plausible = terms.len() <= 4 && terms.iter().all(|term| term.1.abs() <= 4);
                if is_plausible { Self::Sum(terms) } else { Self::Mixed }
            }
            _ => Self::Mixed,
        }
    }

    fn or(self, other: Self) -> Self {
        let is_pointer = |origin: &Self| *origin == NUMBER || origin.choices() != [None].into();
        match (self, other) {
            (Self::Unwritten, origin) | (origin, Self::Unwritten) => origin,
            (Self::Constant, sum @ Self::Sum(_)) | (sum @ Self::Sum(_), Self::Constant)
                if !is_pointer(&sum) =>
            {
                Self::Mixed
            }
            (Self::Constant, origin) | (origin, Self::Constant) => origin,
            (a, b) if a == b => a,
            (a, b) if is_pointer(&a) && is_pointer(&b) => {
                let choices = &a.choices() | &b.choices();
                if choices.len() <= MOST_CHOICES { Self::OneOf(choices) } else { Self::Mixed }
            }
            _ => Self::Mixed,
        }
    }
}

/// The origin of each register.
pub struct Origins(Vec<Origin>);

impl Origins {
    pub fn trace(kernel: &mut Kernel<'_>) -> Self {
        find_buffers(kernel);
        let count = kernel.names.registers.len();
        let mut writes = vec![0usize; count];
        for output in kernel.ops.iter().flat_map(Op::outputs) {
            writes[output.index] += 1;
        }
        let mut origins = Self(vec![Origin::Unwritten; count]);
        for _ in 0..MOST_PASSES {
            if !origins.pass(kernel, &writes) {
                return origins;
            }
        }
        Self(vec![Origin::Mixed; count])
    }

    /// Returns whether anything has changed.
    fn pass(&mut self, kernel: &Kernel<'_>, writes: &[usize]) -> bool {
        let mut has_changed = false;
        for inst in kernel.insts() {
            let result = self.result(kernel, inst);
            for output in inst.outputs() {
                let old = &mut self.0[output.index];
                let new = match kernel.barrier_halves.get(&output) {
                    Some(&barrier) => Origin::Half(barrier),
                    None if writes[output.index] == 1 => result.clone(),
                    None => old.clone().or(result.clone()),
                };
                has_changed |= new != *old;
                *old = new;
            }
        }
        has_changed
    }

    pub fn of_register(&self, register: Reg) -> &Origin {
        self.0.get(register.index).unwrap_or(&Origin::Mixed)
    }

    pub fn of_operand(&self, operand: &Arg<'_>) -> Origin {
        match *operand {
            Operand::Name(Name::Reg(register)) => self.of_register(register).clone(),
            Operand::Name(Name::Region(region)) | Operand::Offset(Name::Region(region), _) => {
                Origin::of(region)
            }
            Operand::Literal(_) => Origin::Constant,
            _ => NUMBER,
        }
    }

    /// The origin of what one instruction writes.
    pub fn result(&self, kernel: &Kernel<'_>, inst: &Inst<'_>) -> Origin {
        if inst.outputs().len() != 1 {
            return NUMBER;
        } else if let Some(&buffer) = inst.named_load().and_then(|word| kernel.buffers.get(&word)) {
            return Origin::of(buffer);
        }
        let Opcode::Integer(operation) = inst.opcode else { return NUMBER };
        let inputs = inst.sources().iter().flat_map(registers_in);
        let mut halves = inputs.map(|input| self.of_register(input));
        if let Some(&Origin::Half(barrier)) =
            halves.find(|origin| matches!(origin, Origin::Half(_)))
        {
            let has_both = halves.any(|origin| matches!(origin, Origin::Half(_)));
            return if has_both { Origin::of(barrier) } else { Origin::Half(barrier) };
        }
        let of = |operand| self.of_operand(operand);
        match (operation, inst.sources(), flow(inst)) {
            (Operation::Subtract(_), [a, b], _) => of(a).plus(of(b), -1),
            (Operation::Negate(_) | Operation::Not(_), [a], _) => NUMBER.plus(of(a), -1),
            (Operation::Multiply(_) | Operation::MultiplyWide(..), [_, _, c], _) => {
                NUMBER.plus(of(c), 1)
            }
            (Operation::Minimum(..) | Operation::Maximum(..), [a, b], _) => match of(a).or(of(b)) {
                Origin::OneOf(_) => Origin::Mixed,
                same => same,
            },
            // An address in global memory does not fit in 32 bits.
            (Operation::Convert { .. }, [a], _) => {
                let is_global = |&region: &RegionId| kernel.region(region).space == Space::Global;
                let source = of(a);
                let regions = source.regions();
                if !regions.is_empty() && regions.iter().all(is_global) { NUMBER } else { source }
            }
            (_, _, Flow::OneOf(sources)) => {
                sources.iter().map(of).fold(Origin::Unwritten, Origin::or)
            }
            (_, _, Flow::Sum([a, b])) => of(a).plus(of(b), 1),
            _ => NUMBER,
        }
    }

    /// The regions whose addresses go where they are not followed, as into memory.
    pub fn leaked(&self, kernel: &Kernel<'_>) -> BTreeSet<RegionId> {
        let mut leaked = BTreeSet::new();
        for inst in kernel.insts() {
            if matches!(inst.opcode, Opcode::Integer(Operation::Compare(..))) {
                continue;
            }
            let mut kept = Vec::new();
            if let [output] = inst.outputs()[..] {
                kept = self.of_register(output).regions();
            }
            for operand in inst.sources() {
                let regions = match operand {
                    Operand::Address(Some(Name::Reg(base)), _) => match self.of_register(*base) {
                        sum @ Origin::Sum(_) if sum.choices().contains(&None) => sum.regions(),
                        _ => continue,
                    },
                    Operand::Vector(lanes) => {
                        lanes.iter().flat_map(|lane| self.of_operand(lane).regions()).collect()
                    }
                    _ => self.of_operand(operand).regions(),
                };
                leaked.extend(regions.into_iter().filter(|region| !kept.contains(region)));
            }
        }
        leaked
    }
}
