//! Follows each address back to the parameter or the variable that it came from.
//!
//! This only chooses which of the allowed regions an access is held against. A wrong choice could
//! give a false error, but never an escape.

use std::collections::{HashMap, HashSet};

use super::ir::*;
use super::{Param, Value};
use crate::{Literal, Operand, Space};

/// What a register holds, over all the instructions that write it.
#[derive(Clone, Debug, PartialEq)]
enum Origin {
    Unwritten,
    /// A number plus the address of each of these regions, so many times.
    Sum(Vec<(usize, i32)>),
    Mixed,
}

const NUMBER: Origin = Origin::Sum(Vec::new());

impl Origin {
    fn of(region: usize) -> Self {
        Self::Sum(vec![(region, 1)])
    }

    fn plus(self, other: Self, sign: i32) -> Self {
        match (self, other) {
            (Self::Unwritten, _) | (_, Self::Unwritten) => Self::Unwritten,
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
        match (self, other) {
            (Self::Unwritten, it) | (it, Self::Unwritten) => it,
            (a, b) if a == b => a,
            _ => Self::Mixed,
        }
    }
}

struct Analysis<'k, 't> {
    kernel: &'k Kernel<'t>,
    /// The kernel's registers, and then its `slots`.
    registers: Vec<Origin>,
    /// The parameters of calls: the places in local memory that are accessed only by name.
    slots: HashMap<(usize, u64), Reg>,
    /// For each parameter that is known to be a pointer, the region of its buffer.
    buffers: Vec<Option<usize>>,
}

/// The region and the offset that a load or a store names.
fn place_of(inst: &Inst<'_>) -> Option<(usize, u64)> {
    inst.operands.iter().filter(|_| inst.lanes() == 1).find_map(|operand| match *operand {
        Operand::Address(Some(Name::Region(index, _)), offset) => Some((index, offset)),
        _ => None,
    })
}

impl Analysis<'_, '_> {
    fn slot(&self, op: &Op<'_>, opcode: &str) -> Option<Reg> {
        self.slots.get(&place_of(op.inst().filter(|inst| inst.opcode == opcode)?)?).copied()
    }

    fn operand(&self, operand: &Arg<'_>) -> Origin {
        match *operand {
            Operand::Name(name) | Operand::Offset(name, _) | Operand::Element(name, _) => {
                match name {
                    Name::Reg(register) => self.registers[register.0].clone(),
                    Name::Region(index, _) => Origin::of(index),
                    Name::Special(_) => NUMBER,
                }
            }
            _ => NUMBER,
        }
    }

    fn result(&self, inst: &Inst<'_>) -> Origin {
        let of = |operand| self.operand(operand);
        match (inst.opcode, inst.sources()) {
            _ if inst.has("cc") || inst.reads_carry() => NUMBER,
            ("ld", &[Operand::Address(Some(Name::Region(index, _)), 0)]) => {
                self.buffers.get(index).copied().flatten().map_or(NUMBER, Origin::of)
            }
            // Only an address in shared or local memory fits in 32 bits.
            ("cvt", [a]) => match of(a) {
                Origin::Sum(all)
                    if all
                        .iter()
                        .any(|it| self.kernel.regions[it.0].variable.space == Space::Global) =>
                {
                    NUMBER
                }
                other => other,
            },
            ("mov" | "cvta", [a]) | ("st", [_, a]) | ("mad", [_, _, a]) => of(a),
            ("add" | "or" | "xor", [a, b]) => of(a).plus(of(b), 1),
            ("sub", [a, b]) => of(a).plus(of(b), -1),
            ("neg" | "not", [a]) => NUMBER.plus(of(a), -1),
            ("selp" | "min" | "max", [a, b, ..]) => of(a).or(of(b)),
            ("and", [a, Operand::Literal(Literal::Integer(mask))]) if (*mask as i64) < 0 => of(a),
            _ => NUMBER,
        }
    }

    fn run(&mut self) {
        let mut readers = vec![Vec::new(); self.registers.len()];
        for (at, op) in self.kernel.ops.iter().enumerate() {
            for input in op.inputs().into_iter().chain(self.slot(op, "ld")) {
                readers[input.0].push(at);
            }
        }
        let mut pending = Vec::from_iter((0..self.kernel.ops.len()).rev());
        while let Some(op) = pending.pop().map(|at| &self.kernel.ops[at]) {
            let outputs = self.slot(op, "st").map_or_else(|| op.outputs(), |slot| vec![slot]);
            let result = match self.slot(op, "ld") {
                Some(Reg(slot)) => self.registers[slot].clone(),
                None => {
                    op.inst().filter(|_| outputs.len() == 1).map_or(NUMBER, |it| self.result(it))
                }
            };
            for Reg(output) in outputs {
                let new = self.registers[output].clone().or(result.clone());
                if new != self.registers[output] {
                    self.registers[output] = new;
                    pending.extend(&readers[output]);
                }
            }
        }
    }
}

/// Without its C++ type, a parameter counts as a pointer if its value is converted as one.
fn looks_like_pointer(kernel: &Kernel<'_>, index: usize) -> bool {
    let (region, all) = (&kernel.regions[index], || kernel.ops.iter().filter_map(Op::inst));
    let loads = all().filter(|it| it.sources() == [Operand::Address(Some(region.name), 0)]);
    let values = Vec::from_iter(loads.map(|load| &load.operands[0]).take(16));
    let converts =
        |it: &Inst<'_>| it.opcode == "cvta" && it.sources().iter().any(|it| values.contains(&it));
    region.variable.is_pointer || all().any(converts)
}

/// The registers that may hold the address of a module's variable: those that are computed from its
/// name, or from a 64-bit value that was loaded and is not a pointer parameter.
fn may_point_to_variables(kernel: &Kernel<'_>, buffers: &[Option<usize>]) -> HashSet<Reg> {
    let mut derived = vec![Vec::new(); kernel.registers.len()];
    let mut pending: Vec<Reg> = Vec::new();
    for op in &kernel.ops {
        let Some(inst) = op.inst() else { continue };
        let outputs = op.outputs();
        if inst.operands.iter().any(|operand| matches!(operand, Operand::Address(..))) {
            let region = place_of(inst).map(|(region, _)| region);
            if region.is_none_or(|region| buffers[region].is_none()) {
                pending.extend(outputs.iter().filter(|output| kernel.registers[output.0] >= 64));
            }
            continue;
        }
        for name in inst.sources().iter().flat_map(Operand::names) {
            match name {
                Name::Reg(input) => derived[input.0].extend(&outputs),
                Name::Region(index, _) if kernel.regions[index].is_module_variable() => {
                    pending.extend(&outputs)
                }
                _ => {}
            }
        }
    }
    let mut found = HashSet::new();
    while let Some(register) = pending.pop() {
        if found.insert(register) {
            pending.extend::<&[Reg]>(&derived[register.0]);
        }
    }
    found
}

/// Gives each access its regions, in any state space: one if its origin is plain, and else all.
pub fn assign(kernel: &mut Kernel<'_>, params: Option<&[Param]>) {
    let mut buffers = vec![None; kernel.regions.len()];
    for at in 0..kernel.regions.len() {
        if let Extent::Buffer(index) = kernel.regions[at].extent {
            let is_pointer = params.map(|all| all[index].value != Value::Plain);
            kernel.regions[at].is_reachable = is_pointer != Some(false);
            buffers[index] =
                is_pointer.unwrap_or_else(|| looks_like_pointer(kernel, index)).then_some(at);
        }
    }
    let mut slots = HashMap::new();
    for place in
        kernel.ops.iter().filter_map(Op::inst).filter(|it| it.opcode == "st").filter_map(place_of)
    {
        let (region, next) = (&kernel.regions[place.0], Reg(kernel.registers.len() + slots.len()));
        if region.variable.space == Space::Local && !region.is_reachable {
            slots.entry(place).or_insert(next);
        }
    }
    let registers = vec![Origin::Unwritten; kernel.registers.len() + slots.len()];
    let variable_pointers = may_point_to_variables(kernel, &buffers);
    let mut analysis = Analysis { kernel, registers, slots, buffers };
    analysis.run();

    let (origins, regions) = (analysis.registers, &kernel.regions);
    let all = Vec::from_iter((0..regions.len()).filter(|&at| regions[at].is_reachable));
    for op in &mut kernel.ops {
        let Kind::Inst(inst, accesses) = &mut op.kind else { continue };
        for access in accesses {
            // A variable that a kernel may write is damaged by its violations, and orders its launches.
            let spares_variables = access.writes && !variable_pointers.contains(&access.base);
            let fits = |&at: &usize| {
                let space = regions[at].variable.space;
                regions[at].is_reachable
                    && !(spares_variables && regions[at].is_module_variable())
                    && access.space.map_or(inst.can_access(space), |own| own == space)
            };
            access.regions = match &origins[access.base.0] {
                Origin::Sum(terms) if matches!(terms[..], [(at, 1)] if fits(&at)) => {
                    vec![terms[0].0]
                }
                _ => all.iter().copied().filter(fits).collect(),
            };
        }
    }
}
