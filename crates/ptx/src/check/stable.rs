//! Makes sure that an address has one value, for its check and for its use.
//!
//! `ptxas` may take a register that nothing wrote for any value, a different one at each use. It
//! may also load a value twice instead of keeping it, and in a race the two loads can differ.

use std::collections::{BTreeSet, HashSet};

use super::allowed::{is_in, is_shape};
use super::ir::*;

/// The registers that may be read before they are written, and so must start as zero.
pub fn unwritten(kernel: &Kernel<'_>) -> BTreeSet<Reg> {
    let (mut found, mut written) = (BTreeSet::new(), HashSet::new());
    for op in &kernel.ops {
        // Only a label is reached from elsewhere than the operation before it.
        if matches!(op.kind, Kind::Label(_)) {
            written = HashSet::new();
        }
        found.extend(op.inputs().into_iter().filter(|input| !written.contains(input)));
        if op.guard().is_none() {
            written.extend(op.outputs());
        }
    }
    found
}

/// Makes each load `volatile` whose value can reach an address or a branch.
pub fn freeze_loads(kernel: &mut Kernel<'_>) {
    let ops = &mut kernel.ops;
    // Local memory and the carry flag can be registers in the machine code, so each counts as one.
    let (local, carry) = (Reg(kernel.registers.len()), Reg(kernel.registers.len() + 1));
    let (mut writers, mut pending) = (vec![Vec::new(); carry.0 + 1], Vec::new());
    for (at, op) in ops.iter().enumerate() {
        let hidden = op.inst().and_then(|inst| match inst.opcode {
            "st" if inst.has("local") => Some(local),
            _ => inst.has("cc").then_some(carry),
        });
        op.outputs().into_iter().chain(hidden).for_each(|output| writers[output.0].push(at));
        pending.extend(op.accesses().iter().flat_map(|it| it.length.into_iter().chain([it.base])));
        if op.is_control() || !op.accesses().is_empty() {
            pending.extend(op.guard().and_then(|guard| guard.1.register()));
        }
        if let Kind::Switch(index, _) = op.kind {
            pending.push(index);
        }
    }
    while let Some(register) = pending.pop() {
        for at in std::mem::take(&mut writers[register.0]) {
            pending.extend(ops[at].inputs());
            let Kind::Inst(inst, _) = &mut ops[at].kind else { continue };
            let is_strong = inst.modifiers.iter().any(|it| is_in("volatile relaxed acquire", it));
            match inst.opcode {
                "ld" if inst.has("local") => pending.push(local),
                "ld" if !is_strong && !inst.has("param") => {
                    inst.modifiers.retain(|&it| is_shape(it) || it == "global" || it == "shared");
                    inst.modifiers.insert(0, "volatile");
                }
                _ => pending.extend(inst.reads_carry().then_some(carry)),
            }
        }
    }
}
