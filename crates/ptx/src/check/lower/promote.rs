//! Keeps the parameters of inlined calls in registers, so that values can be followed through them.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::check::fusion;
use crate::check::ir::*;
use crate::check::opcode::Opcode;
use crate::check::region::{RegionId, Storage};
use crate::{Operand, Space, Type};

/// The part of a parameter that starts at one offset.
#[derive(Default)]
struct Field {
    /// The bytes of its widest access, and of its narrowest store.
    bytes: u64,
    narrowest_store: Option<u64>,
}

/// One lane of a load or a store.
struct Lane<'t> {
    offset: u64,
    value: Arg<'t>,
    ty: Type<'t>,
}

/// A parameter stays in local memory if its address is taken, or if its accesses overlap in part.
pub fn call_params(kernel: &mut Kernel<'_>) {
    let mut fields = BTreeMap::<(RegionId, u64), Field>::new();
    let mut in_memory = HashSet::new();
    let mut passed = Vec::new();
    for inst in kernel.insts() {
        for access in &inst.accesses {
            let Some(param) = call_param(kernel, access) else { continue };
            let is_allowed = kernel.region(param).allows(access.offset as u64, access.bytes, false);
            let Some(lanes) = lanes_of(inst).filter(|_| is_allowed) else {
                in_memory.insert(param);
                continue;
            };
            for lane in lanes {
                let field = fields.entry((param, lane.offset)).or_default();
                let bytes = lane.ty.bytes() as u64;
                field.bytes = field.bytes.max(bytes);
                if access.writes {
                    passed.extend(plain_register(&lane.value));
                    field.narrowest_store = Some(bytes.min(field.narrowest_store.unwrap_or(bytes)));
                }
            }
        }
    }
    fusion::round_products(kernel, passed);
    let mut last_end = None;
    for (&(param, offset), field) in &fields {
        let overlaps = last_end.is_some_and(|(last, end)| last == param && offset < end);
        if overlaps || field.narrowest_store.is_some_and(|bytes| bytes < field.bytes) {
            in_memory.insert(param);
        }
        last_end = Some((param, offset + field.bytes));
    }
    for (index, region) in kernel.regions.iter_mut().enumerate() {
        let stays = region.is_address_taken || in_memory.contains(&RegionId(index));
        if region.storage == Storage::CallParam && stays {
            region.storage = Storage::Own;
        }
    }

    let mut registers = HashMap::new();
    kernel.rewrite(|kernel, kind| {
        let Kind::Inst(inst) = &kind else { return kernel.push(kind) };
        // This drops the `mov` that gave an access its address.
        if let [Operand::Name(Name::Region(id))] = *inst.sources() {
            if kernel.region(id).storage == Storage::CallParam {
                return;
            }
        }
        let Some(param) = inst.accesses.first().and_then(|access| call_param(kernel, access))
        else {
            return kernel.push(kind);
        };
        for lane in lanes_of(inst).unwrap_or_default() {
            let bits = 8 * fields[&(param, lane.offset)].bytes.max(2) as u32;
            let key = (param, lane.offset);
            let field = *registers.entry(key).or_insert_with(|| kernel.names.register(bits));
            let operands = match inst.opcode {
                Opcode::Store => vec![field.into(), lane.value],
                _ => vec![lane.value, field.into()],
            };
            kernel.push(Kind::Inst(Inst { guard: inst.guard, ..copy(lane.ty, operands) }));
        }
    });
}

fn call_param(kernel: &Kernel<'_>, access: &Access) -> Option<RegionId> {
    access.region.filter(|&id| kernel.region(id).storage == Storage::CallParam)
}

/// `None` unless it is a plain load or store of values that a register can take.
fn lanes_of<'t>(inst: &Inst<'t>) -> Option<Vec<Lane<'t>>> {
    let ((Opcode::Load, [values, _]) | (Opcode::Store, [_, values])) =
        (inst.opcode, &inst.operands[..])
    else {
        return None;
    };
    let [Access { offset, space: Some(Space::Local), .. }] = inst.accesses[..] else { return None };
    let ty = inst.ty().filter(|ty| (8..=64).contains(&ty.bits))?;
    let values = match values {
        Operand::Vector(all) => &all[..],
        one => std::slice::from_ref(one),
    };
    if values.len() as u64 != inst.lanes() {
        return None;
    }
    let mut lanes = Vec::new();
    for (index, value) in (0..).zip(values) {
        if *value != Operand::Name(Name::Special("_")) {
            let offset = (offset as u64).wrapping_add(index * ty.bytes() as u64);
            lanes.push(Lane { offset, value: value.clone(), ty });
        }
    }
    Some(lanes)
}

/// Copies a value of a type. Either register may be wider than that, as for a load or a store.
fn copy<'t>(ty: Type<'t>, operands: Vec<Arg<'t>>) -> Inst<'t> {
    let is_exact = operands.iter().flat_map(registers_in).all(|register| register.bits == ty.bits);
    let is_float_literal =
        matches!(ty.name, "f32" | "f64") && plain_register(&operands[1]).is_none();
    let text = match (ty.bits, ty.name.starts_with('s')) {
        (32, _) if is_float_literal => "mov.f32",
        (64, _) if is_float_literal => "mov.f64",
        (16, _) if is_exact => "mov.b16",
        (32, _) if is_exact => "mov.b32",
        (64, _) => "mov.b64",
        (8, false) => "cvt.u8.u8",
        (8, true) => "cvt.s8.s8",
        (16, false) => "cvt.u16.u16",
        (16, true) => "cvt.s16.s16",
        (_, false) => "cvt.u32.u32",
        (_, true) => "cvt.s32.s32",
    };
    Inst::new(text, operands)
}
