//! Guesses which 64-bit words of a kernel's parameters are pointers, from how they are used.

use std::collections::HashMap;

use crate::check::ir::*;
use crate::check::opcode::{Opcode, Operation};
use crate::check::region::{Region, Storage};
use crate::{Literal, Operand, Space};

/// How the result of an instruction can be a pointer.
pub enum Flow<'i, 't> {
    /// It points where one of these operands does.
    OneOf(&'i [Arg<'t>]),
    /// It is the sum of two operands, one of which may be a pointer.
    Sum(&'i [Arg<'t>]),
    /// It is computed as no pointer is.
    Number,
    /// It is loaded, or made in some other way.
    Unknown,
}

pub fn flow<'i, 't>(inst: &'i Inst<'t>) -> Flow<'i, 't> {
    use Operation::*;
    let Opcode::Integer(operation) = inst.opcode else { return Flow::Unknown };
    let is_high_mask = |mask: u64, bits: u32| (mask >> (bits - 1)) & 1 == 1;
    match (operation, inst.sources()) {
        (Move(_), [Operand::Vector(_)]) | (Other, _) => Flow::Unknown,
        (Move(_) | ToGeneric(_) | FromGeneric(_), sources @ [_])
        | (Minimum(..) | Maximum(..), sources @ [_, _]) => Flow::OneOf(sources),
        (Select(_), sources @ [_, _, _]) => Flow::OneOf(&sources[..2]),
        (Multiply(_) | MultiplyWide(..), sources @ [_, _, _]) => Flow::OneOf(&sources[2..]),
        (And(bits), sources @ [_, Operand::Literal(Literal::Integer(mask))])
            if is_high_mask(*mask, bits) =>
        {
            Flow::OneOf(&sources[..1])
        }
        (Subtract(_), sources @ [_, _]) => Flow::OneOf(&sources[..1]),
        (Add(_) | Or(_) | Xor(_), sources @ [_, _]) => Flow::Sum(sources),
        _ => Flow::Number,
    }
}

/// For each quotient of 64 bits, its dividend.
type Dividends<'k, 't> = HashMap<Reg, &'k [Arg<'t>]>;

fn dividends<'k, 't>(kernel: &'k Kernel<'t>) -> Dividends<'k, 't> {
    let mut dividends = HashMap::new();
    for inst in kernel.insts() {
        let Opcode::Integer(Operation::Divide(64, _) | Operation::ShiftRight(64, _)) = inst.opcode
        else {
            continue;
        };
        let dividend = inst.sources().get(..1).unwrap_or_default();
        dividends.extend(inst.outputs().into_iter().map(|quotient| (quotient, dividend)));
    }
    dividends
}

/// What an instruction may be aligning or taking a tag off, by a mask or as a multiple of a quotient.
/// Such a pointer is not followed, but what is added to it must not be taken for one.
fn rounded<'k, 't>(inst: &'k Inst<'t>, dividends: &Dividends<'k, 't>) -> &'k [Arg<'t>] {
    let dividend = |factor| dividends.get(&plain_register(factor)?).copied();
    match (inst.opcode, inst.sources()) {
        (Opcode::Integer(Operation::And(64)), [_, Operand::Literal(Literal::Integer(mask))])
            if *mask <= u32::MAX.into() =>
        {
            &[]
        }
        (Opcode::Integer(Operation::And(64)), sources) => sources,
        (Opcode::Integer(Operation::Multiply(64)), [a, b, ..]) => {
            dividend(a).or_else(|| dividend(b)).unwrap_or_default()
        }
        _ => &[],
    }
}

/// The registers that are not known to hold mere numbers.
fn may_point<'k, 't>(kernel: &'k Kernel<'t>, dividends: &Dividends<'k, 't>) -> Vec<bool> {
    let mut derived = vec![Vec::new(); kernel.names.registers.len()];
    let mut pending = Vec::new();
    for inst in kernel.insts() {
        let outputs = inst.outputs();
        for input in rounded(inst, dividends).iter().flat_map(registers_in) {
            derived[input.index].extend(outputs.first());
        }
        match (flow(inst), inst.opcode) {
            (Flow::Unknown, _)
            | (_, Opcode::Integer(Operation::ToGeneric(_) | Operation::FromGeneric(_))) => {
                pending.extend(outputs);
            }
            (Flow::OneOf(sources) | Flow::Sum(sources), _) => {
                for name in sources.iter().flat_map(Operand::names) {
                    match name {
                        Name::Reg(input) => derived[input.index].extend(outputs.first()),
                        Name::Region(_) => pending.extend(outputs.first()),
                        Name::Special(_) => {}
                    }
                }
            }
            (Flow::Number, _) => {}
        }
    }
    let mut may_point = vec![false; derived.len()];
    while let Some(register) = pending.pop() {
        may_point[register.index] = true;
        pending.append(&mut derived[register.index]);
    }
    may_point
}

/// Adds a buffer for each word that is certain to be the pointer in some address.
pub fn find_buffers(kernel: &mut Kernel<'_>) {
    let dividends = dividends(kernel);
    let may_point = may_point(kernel, &dividends);
    let mut writers = vec![Vec::new(); may_point.len()];
    let mut pending = Vec::new();
    for inst in kernel.insts() {
        if let [output @ Reg { bits: 64, .. }] = inst.outputs()[..] {
            writers[output.index].push(inst);
        }
        if inst.opcode == Opcode::Integer(Operation::FromGeneric(Space::Global)) {
            pending.extend(inst.sources().iter().flat_map(registers_in));
        }
        let may_be_global =
            |access: &&Access| access.space.is_none_or(|space| space == Space::Global);
        pending.extend(inst.accesses.iter().filter(may_be_global).map(|access| access.base));
    }
    let mut words = Vec::new();
    while let Some(register) = pending.pop() {
        for inst in std::mem::take(&mut writers[register.index]) {
            if inst.ty().is_some_and(|ty| ty.bits == 64) {
                words.extend(inst.named_load());
            }
            let mut factors = rounded(inst, &dividends).iter().flat_map(registers_in);
            match flow(inst) {
                _ if inst.name == "mad" && factors.any(|factor| may_point[factor.index]) => {}
                Flow::OneOf(sources) => pending.extend(sources.iter().flat_map(registers_in)),
                Flow::Sum(sources) => {
                    let mut inputs = Vec::from_iter(sources.iter().flat_map(registers_in));
                    inputs.retain(|input| may_point[input.index]);
                    if let [pointer] = inputs[..] {
                        pending.push(pointer);
                    }
                }
                Flow::Number | Flow::Unknown => {}
            }
        }
    }
    words.sort();
    words.dedup();
    for (param, offset) in words {
        let storage = Storage::Buffer { param: param.0, offset };
        let buffer = kernel.add_region(Region::new(storage, Space::Global, 0, 1));
        kernel.buffers.insert((param, offset), buffer);
    }
}
