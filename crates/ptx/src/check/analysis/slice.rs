//! Finds all that some registers are computed from: their backward slice.

use crate::Space;
use crate::check::ir::*;
use crate::check::opcode::Opcode;

pub struct Slice {
    /// For each register and for each operation, whether it is in the slice.
    pub registers: Vec<bool>,
    pub ops: Vec<bool>,
    /// Whether a load from local memory is in it.
    pub has_local_memory: bool,
}

fn control_registers(kernel: &Kernel<'_>) -> impl Iterator<Item = Reg> {
    let branches = kernel.ops.iter().filter(|op| op.inst().is_none()).flat_map(Op::inputs);
    branches.chain(kernel.accesses().flat_map(Access::inputs))
}

impl Slice {
    /// What the kernel's branches, its addresses and its checks depend on.
    pub fn of_control(kernel: &Kernel<'_>) -> Self {
        Self::of(kernel, control_registers(kernel))
    }

    /// The part of that which passes through no exchange of registers in a warp, such as an `mma`.
    pub fn of_direct_control(kernel: &Kernel<'_>) -> Self {
        Self::through(kernel, control_registers(kernel), |opcode| opcode != Opcode::Collective)
    }

    pub fn of(kernel: &Kernel<'_>, roots: impl IntoIterator<Item = Reg>) -> Self {
        Self::through(kernel, roots, |_| true)
    }

    fn through(
        kernel: &Kernel<'_>,
        roots: impl IntoIterator<Item = Reg>,
        is_followed: fn(Opcode) -> bool,
    ) -> Self {
        // Local memory and the carry flag can be registers in the machine code, so each is one here.
        let local = kernel.names.registers.len();
        let carry = local + 1;
        let hidden = |op: &Op<'_>, writes: bool| {
            let is_local =
                |access: &Access| access.space == Some(Space::Local) && access.writes == writes;
            match op.inst()? {
                inst if inst.opcode == Opcode::Carry => Some(carry),
                inst => inst.accesses.iter().any(is_local).then_some(local),
            }
        };
        let mut writers = vec![Vec::new(); carry + 1];
        for (at, op) in kernel.ops.iter().enumerate() {
            if op.inst().is_some_and(|inst| !is_followed(inst.opcode)) {
                continue;
            }
            for output in op.outputs().iter().map(|output| output.index).chain(hidden(op, true)) {
                writers[output].push(at);
            }
        }
        let mut registers = vec![false; carry + 1];
        let mut ops = vec![false; kernel.ops.len()];
        let mut pending = Vec::from_iter(roots.into_iter().map(|root| root.index));
        while let Some(register) = pending.pop() {
            registers[register] = true;
            for at in std::mem::take(&mut writers[register]) {
                if !std::mem::replace(&mut ops[at], true) {
                    let op = &kernel.ops[at];
                    pending.extend(
                        op.inputs().iter().map(|input| input.index).chain(hidden(op, false)),
                    );
                }
            }
        }
        Self { has_local_memory: registers[local], registers, ops }
    }
}
