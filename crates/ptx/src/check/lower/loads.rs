//! Rewrites loads into forms that the analyses can follow.

use std::collections::HashMap;

use crate::check::ir::*;
use crate::check::opcode::{Opcode, Operation, vector_length};
use crate::check::region::{RegionId, Storage};
use crate::{Literal, Operand, Space};

/// Turns two kinds of vector load into one load for each lane in use. One is a load of a parameter,
/// whose lanes may be pointers. The other ends in unused lanes: a compiler makes it by widening a
/// load, so it may pass the end of an array in a correct program.
pub fn split_vectors(kernel: &mut Kernel<'_>) {
    let mut is_read = vec![false; kernel.names.registers.len()];
    for input in kernel.ops.iter().flat_map(Op::inputs) {
        is_read[input.index] = true;
    }
    let is_used = |lane: &Arg<'_>| plain_register(lane).is_some_and(|lane| is_read[lane.index]);
    kernel.rewrite(|kernel, kind| {
        let Kind::Inst(inst @ Inst { opcode: Opcode::Load, .. }) = &kind else {
            return kernel.push(kind);
        };
        let (Some(ty), &[Operand::Vector(ref lanes), Operand::Address(name, offset)]) =
            (inst.ty(), &inst.operands[..])
        else {
            return kernel.push(kind);
        };
        let is_whole = lanes.last().is_none_or(is_used) && !inst.has("param");
        let overwrites_input = inst.outputs().iter().any(|output| inst.inputs().contains(output));
        let fits_offset = i32::try_from((offset as i64).saturating_add(256)).is_ok();
        if is_whole || lanes.len() as u64 != inst.lanes() || overwrites_input || !fits_offset {
            return kernel.push(kind);
        }
        let bytes = ty.bytes() as u64;
        for (index, lane) in (0..).zip(lanes).filter(|(_, lane)| is_used(lane)) {
            let mut scalar = inst.clone();
            scalar.modifiers.retain(|modifier| vector_length(modifier).is_none());
            let offset = offset.wrapping_add(index * bytes);
            scalar.operands = vec![lane.clone(), Operand::Address(name, offset)];
            for access in &mut scalar.accesses {
                *access = Access { offset: offset as i64, bytes, align: bytes, ..access.clone() };
            }
            kernel.push(Kind::Inst(scalar));
        }
    });
}

/// Names the parameter in each load that reaches it at a constant offset through registers.
pub fn name_param_loads(kernel: &mut Kernel<'_>) {
    let mut writes = vec![0usize; kernel.names.registers.len()];
    for output in kernel.ops.iter().flat_map(Op::outputs) {
        writes[output.index] += 1;
    }
    let mut addresses = HashMap::<Reg, (RegionId, u64)>::new();
    for op in &mut kernel.ops {
        let Kind::Inst(inst) = &mut op.kind else { continue };
        if let (Opcode::Load, [access]) = (inst.opcode, &inst.accesses[..]) {
            let Some(&(param, start)) = addresses.get(&access.base) else { continue };
            let offset = start.wrapping_add_signed(access.offset);
            let is_allowed = kernel.regions[param.0].allows(offset, access.bytes, false);
            if access.space == Some(Space::Param) && is_allowed {
                inst.operands[1] = Operand::Address(Some(Name::Region(param)), offset);
                inst.accesses.clear();
            }
            continue;
        }
        let (from, added) = match (inst.opcode, inst.sources()) {
            (Opcode::Integer(Operation::Move(64)), &[Operand::Name(from)]) => (from, 0),
            (
                Opcode::Integer(Operation::Add(64)),
                &[Operand::Name(from), Operand::Literal(Literal::Integer(added))],
            ) => (from, added),
            _ => continue,
        };
        let known = match from {
            Name::Region(id) if kernel.regions[id.0].storage == Storage::Param => Some((id, 0)),
            Name::Reg(register) => addresses.get(&register).copied(),
            _ => None,
        };
        if let (Some((param, offset)), &[output]) = (known, &inst.outputs()[..]) {
            if writes[output.index] == 1 {
                addresses.insert(output, (param, offset.wrapping_add(added)));
            }
        }
    }
}
