//! Guesses which 64-bit words of a kernel's parameters are pointers, from how they are used.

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

/// The registers that are not known to hold mere numbers.
fn may_point(kernel: &Kernel<'_>) -> Vec<bool> {
    let mut derived = vec![Vec::new(); kernel.names.registers.len()];
    let mut pending = Vec::new();
    for inst in kernel.insts() {
        let outputs = inst.outputs();
        match (flow(inst), inst.opcode) {
            (Flow::Unknown, _) | (_, Opcode::Integer(Operation::ToGeneric(_))) => {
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
    let may_point = may_point(kernel);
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
            match flow(inst) {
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
