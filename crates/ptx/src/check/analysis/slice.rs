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

impl Slice {
    /// What the kernel's branches depend on.
    pub fn of_branches(kernel: &Kernel<'_>) -> Self {
        let branches =
            kernel.ops.iter().filter(|op| matches!(op.kind, Kind::Branch(..) | Kind::Switch(..)));
        Self::of(kernel, branches.flat_map(Op::inputs))
    }

    /// What its branches, its addresses and its checks depend on.
    pub fn of_control(kernel: &Kernel<'_>) -> Self {
        let branches = kernel.ops.iter().filter(|op| op.inst().is_none()).flat_map(Op::inputs);
        Self::of(kernel, branches.chain(kernel.accesses().flat_map(Access::inputs)))
    }

    fn of(kernel: &Kernel<'_>, roots: impl Iterator<Item = Reg>) -> Self {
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
            for output in op.outputs().iter().map(|output| output.index).chain(hidden(op, true)) {
                writers[output].push(at);
            }
        }
        let mut registers = vec![false; carry + 1];
        let mut ops = vec![false; kernel.ops.len()];
        let mut pending = Vec::from_iter(roots.map(|root| root.index));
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
