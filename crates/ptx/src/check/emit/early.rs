//! Gives a check the values that it reads, and computes those early that the kernel has not yet.

use std::collections::HashMap;

use super::Emitter;
use super::code::def;
use crate::check::analysis::values::{Definition, Fixed, Point, ValueId};
use crate::check::ir::{Inst, Name, Reg, plain_register};
use crate::check::opcode::{Opcode, Operation, Sign};
use crate::{Literal, Operand};

/// The registers that have some values at one point.
pub struct Known {
    pub point: Point,
    pub registers: HashMap<ValueId, Reg>,
}

impl Known {
    pub fn at(point: Point) -> Self {
        Self { point, registers: HashMap::new() }
    }
}

impl Emitter<'_, '_> {
    /// A register with a value that is ready at `known`'s point, or follows from what that has.
    pub(super) fn value(&mut self, known: &mut Known, wanted: ValueId) -> Reg {
        let values = self.facts.values;
        let mut pending = vec![wanted];
        while let Some(&id) = pending.last() {
            if known.registers.contains_key(&id) {
                pending.pop();
                continue;
            }
            let value = values.get(id);
            let register = match (&value.definition, value.holder) {
                (_, Some((point, holder))) if point <= known.point => {
                    self.is_held[id.0] = true;
                    holder
                }
                (Definition::Fixed(fixed), _) => self.fixed(*fixed, value.bits),
                (&Definition::Computed(op, ..), _) => {
                    let waiting = pending.len();
                    let inputs = values.reads(op).iter().map(|read| read.1);
                    pending.extend(inputs.filter(|input| !known.registers.contains_key(input)));
                    if pending.len() > waiting {
                        continue;
                    }
                    self.copy_instruction(known, op, value.bits)
                }
                (definition, _) => panic!("a check comes before {definition:?}"),
            };
            known.registers.insert(id, register);
        }
        known.registers[&wanted]
    }

    fn fixed(&mut self, fixed: Fixed<'_>, bits: u32) -> Reg {
        let code = &mut self.code;
        match fixed {
            Fixed::Constant(constant) => def!(code, bits, "mov.b{bits}", constant),
            Fixed::Address(region, offset) => {
                def!(
                    code,
                    bits,
                    "mov.u{bits}",
                    format_args!("{}+{offset}", self.symbols.of(region))
                )
            }
            Fixed::Param(param, offset) => {
                def!(
                    code,
                    bits,
                    "ld.param.u{bits}",
                    format_args!("[{}+{offset}]", self.symbols.of(param))
                )
            }
            Fixed::Special(name, None) => def!(code, bits, "mov.u32", name),
            Fixed::Special(name, Some(axis)) => {
                def!(code, bits, "mov.u32", format_args!("{name}.{axis}"))
            }
        }
    }

    /// The source of a `min.u32` that its range shows to change nothing. `lower` clamps the size of
    /// each `cp.async`, and that hides from `ptxas` that the copy is of all or nothing.
    pub(super) fn unclamped(&self, op: usize) -> Option<Reg> {
        let inst = self.facts.kernel.ops[op].inst().filter(|inst| inst.guard.is_none())?;
        let is_minimum = inst.opcode == Opcode::Integer(Operation::Minimum(32, Sign::Unsigned));
        let [output, source, Operand::Literal(Literal::Integer(limit @ 0..=16))] =
            &inst.operands[..]
        else {
            return None;
        };
        let is_word = |register: &Reg| is_minimum && register.bits == 32;
        plain_register(output).filter(is_word)?;
        let source = plain_register(source).filter(is_word)?;
        let &(_, value) = self.facts.values.reads(op).first()?;
        let (_, most) = self.facts.ranges.of(value).as_number().bounds(Sign::Unsigned);
        // Mutant: `true`.
        let is_within = most <= (*limit).into();
        is_within.then_some(source)
    }

    fn copy_instruction(&mut self, known: &Known, op: usize, bits: u32) -> Reg {
        if let Some(source) = self.unclamped(op) {
            return known.registers[&self.facts.values.read(op, source)];
        }
        let inst = self.facts.kernel.ops[op].inst().expect("an instruction computes it");
        let rename = |name| match name {
            Name::Reg(input) => Name::Reg(known.registers[&self.facts.values.read(op, input)]),
            other => other,
        };
        let output = self.code.names.register(bits);
        let mut operands = vec![output.into()];
        operands.extend(inst.sources().iter().map(|source| source.map(rename)));
        self.code.line(self.symbols.text_of(&Inst { operands, ..inst.clone() }));
        output
    }
}
