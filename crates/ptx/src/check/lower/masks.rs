//! Checks the member mask of each synchronising instruction of a warp. A GPU ends the context if a
//! thread is not in its own mask, which a skipped load could bring about.

use std::collections::HashMap;

use crate::check::ir::*;
use crate::check::opcode::{Opcode, Operation, is_in};
use crate::{Literal, Operand};

fn mask_of<'i, 't>(inst: &'i Inst<'t>) -> Option<&'i Arg<'t>> {
    let exchanges = is_in("elect match redux shfl vote", inst.name) && inst.has("sync");
    let is_warp_barrier = inst.opcode == Opcode::Barrier && inst.has("warp");
    inst.operands.last().filter(|_| exchanges || is_warp_barrier)
}

fn is_all_ones(operand: &Arg<'_>) -> bool {
    matches!(*operand, Operand::Literal(Literal::Integer(mask)) if mask as u32 == u32::MAX)
}

/// For each register that is written, whether it is only ever set to all ones.
fn full_masks(kernel: &Kernel<'_>) -> HashMap<Reg, bool> {
    let sets_all = |inst: &Inst<'_>| {
        let is_move = inst.opcode == Opcode::Integer(Operation::Move(32)) && inst.guard.is_none();
        is_move && inst.sources().iter().all(is_all_ones)
    };
    let mut is_full = HashMap::new();
    for op in &kernel.ops {
        for output in op.outputs() {
            *is_full.entry(output).or_insert(true) &= op.inst().is_some_and(sets_all);
        }
    }
    is_full
}

pub fn require_membership(kernel: &mut Kernel<'_>) {
    if kernel.insts().all(|inst| mask_of(inst).is_none()) {
        return;
    }
    let full = full_masks(kernel);
    let is_full = |mask: &Arg<'_>| match plain_register(mask) {
        Some(register) => full.get(&register) == Some(&true),
        None => is_all_ones(mask),
    };
    kernel.rewrite(|kernel, kind| {
        if let Kind::Inst(inst) = &kind {
            if let Some(mask) = mask_of(inst).filter(|mask| !is_full(mask)) {
                require_lane(kernel, mask, inst.guard);
            }
        }
        kernel.push(kind);
    });
}

fn require_lane<'t>(kernel: &mut Kernel<'t>, mask: &Arg<'t>, guard: Option<Reg>) {
    let mask = kernel.define(32, "mov.b32", std::slice::from_ref(mask));
    let lane = kernel.define(32, "mov.u32", &[Operand::Name(Name::Special("%laneid"))]);
    let own = kernel.define(32, "shl.b32", &[integer(1), lane.into()]);
    let both = kernel.define(32, "and.b32", &[mask.into(), own.into()]);
    let is_member = kernel.define(1, "setp.ne.u32", &[both.into(), integer(0)]);
    kernel.require(guard, is_member, "synchronised a warp with a mask that lacks its own lane");
}
