//! Gives every access a state space.
//!
//! `ptxas` infers the state space of a generic address from where it came from. With a wild offset,
//! an address that came from a local array could pass the check for a buffer, and still be used as
//! a local one. So the space is chosen first, and the check is of the very address that is used.

use super::ir::*;
use crate::{Operand, Space};

/// Each state space with its test and its conversion. Global memory takes what the others leave.
const SPACES: [(Space, &str, &str); 4] = [
    (Space::Shared, "isspacep.shared", "cvta.to.shared.u64"),
    (Space::Local, "isspacep.local", "cvta.to.local.u64"),
    (Space::Param, "isspacep.param", "cvta.to.param.u64"),
    (Space::Global, "isspacep.global", "cvta.to.global.u64"),
];

pub fn resolve(kernel: &mut Kernel<'_>) {
    let has_generic_params =
        kernel.ops.iter().filter_map(Op::inst).any(|it| it.opcode == "cvta" && it.has("param"));
    for op in std::mem::take(&mut kernel.ops) {
        match (op.inst(), op.accesses()) {
            (Some(inst), [access]) if access.space.is_none() => {
                split(kernel, op.place, inst, access, has_generic_params);
            }
            _ => kernel.ops.push(op),
        }
    }
}

/// Appends one instruction for each space that the access may be in. Exactly one of them runs.
fn split<'t>(
    kernel: &mut Kernel<'t>,
    place: Place<'t>,
    inst: &Inst<'t>,
    access: &Access,
    has_params: bool,
) {
    let regions_in = |space| {
        let all = access.regions.iter().copied();
        Vec::from_iter(all.filter(|&at| kernel.regions[at].variable.space == space))
    };
    let mut forms = Vec::from_iter(SPACES.iter().map(|it| (it, regions_in(it.0))));
    forms.retain(|(it, regions)| !regions.is_empty() && (it.0 != Space::Param || has_params));
    if forms.is_empty() {
        // Its check always fails.
        forms.push((&SPACES[if inst.can_access(Space::Global) { 3 } else { 0 }], Vec::new()));
    }
    // All guards and addresses come first, as the instruction may overwrite what they are made of.
    let (mut left, mut ops) = (inst.guard, Vec::new());
    for (at, &(&(space, test, convert), ref regions)) in forms.iter().enumerate() {
        let mut guard = left;
        let address =
            kernel.define(place, 64, "add.s64", &[access.base.into(), integer(access.offset)]);
        if at + 1 < forms.len() {
            let is_here = kernel.define(place, 1, test, &[address.into()]);
            let is_left = match left {
                None => kernel.define(place, 1, "mov.pred", &[integer(1)]),
                Some((true, it)) => kernel.define(place, 1, "not.pred", &[Operand::Name(it)]),
                Some((false, it)) => kernel.define(place, 1, "mov.pred", &[Operand::Name(it)]),
            };
            let runs = kernel.define(place, 1, "and.pred", &[is_left.into(), is_here.into()]);
            let rest = kernel.define(place, 1, "xor.pred", &[is_left.into(), runs.into()]);
            (guard, left) = (Some((false, Name::Reg(runs))), Some((false, Name::Reg(rest))));
        }
        let base = kernel.define(place, 64, convert, &[address.into()]);
        let mut inst = Inst { guard, ..inst.clone() };
        inst.set_space(space);
        inst.operands[access.operand] = Operand::Address(Some(Name::Reg(base)), 0);
        let access = Access {
            base,
            offset: 0,
            space: Some(space),
            regions: regions.clone(),
            ..access.clone()
        };
        ops.push(Op { kind: Kind::Inst(inst, vec![access]), place });
    }
    kernel.ops.extend(ops);
}
