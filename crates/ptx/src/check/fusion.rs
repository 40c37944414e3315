//! Keeps floating-point results the same as in the plain kernel.
//!
//! `ptxas` may fuse a `mul` with an `add` if neither names a rounding. It does so only within a
//! basic block, and for it any predicated instruction ends one. So a check must not part the two,
//! and inlining must not bring them together.

use std::collections::HashMap;

use super::analysis::graph::{BlockId, End, Graph};
use super::ir::*;
use super::opcode::{Opcode, is_in};

fn is_unrounded_product(inst: &Inst<'_>) -> bool {
    let is_rounded = inst.modifiers.iter().any(|modifier| is_in("rn rz rm rp", modifier));
    inst.opcode == Opcode::Arithmetic && inst.name == "mul" && !is_rounded
}

/// Whether a product can be fused through it.
fn passes_product_on(inst: &Inst<'_>) -> bool {
    matches!(inst.name, "mov" | "neg" | "abs")
}

/// For each of a block's operations, whether it lies between such a product and a use of it.
pub fn lies_in_product(ops: &[Op<'_>]) -> Vec<bool> {
    // Where the product in each register was made, and where each product is last used.
    let mut products = HashMap::<Reg, usize>::new();
    let mut last_uses = vec![0; ops.len()];
    for (at, op) in ops.iter().enumerate() {
        let Some(inst) = op.inst() else { continue };
        let mut result = is_unrounded_product(inst).then_some(at);
        for made in inst.inputs().iter().filter_map(|input| products.get(input)) {
            if passes_product_on(inst) {
                result = Some(*made);
            } else if inst.opcode == Opcode::Arithmetic && matches!(inst.name, "add" | "sub") {
                last_uses[*made] = at;
            }
        }
        for output in inst.outputs() {
            match result {
                Some(made) => products.insert(output, made),
                None => products.remove(&output),
            };
        }
    }
    let mut furthest = 0;
    let each = last_uses.into_iter().enumerate().map(|(at, last_use)| {
        furthest = last_use.max(furthest);
        at < furthest
    });
    each.collect()
}

/// Joins each block to its only successor if nothing else leads there, as `ptxas` does.
pub fn join_blocks(kernel: &mut Kernel<'_>) {
    let graph = Graph::new(kernel);
    let is_joined = |block: BlockId| match graph.blocks[block].predecessors[..] {
        [from] => matches!(graph.blocks[from].end, End::Jump(_)),
        _ => false,
    };
    if !(0..graph.blocks.len()).any(is_joined) {
        return;
    }
    let ops = std::mem::take(&mut kernel.ops);
    kernel.names.labels = graph.blocks.len();
    for &first in graph.layout.iter().filter(|&&block| !is_joined(block)) {
        if first != 0 {
            kernel.push(Kind::Label(Label(first)));
        }
        let mut block = &graph.blocks[first];
        loop {
            kernel.ops.extend_from_slice(&ops[block.ops.clone()]);
            match block.end {
                End::Jump(to) if is_joined(to) => block = &graph.blocks[to],
                _ => break,
            }
        }
        match block.end {
            End::Jump(to) => kernel.push(Kind::Branch(None, Label(to))),
            End::Branch(predicate, [taken, other]) => {
                kernel.push(Kind::Branch(Some(predicate), Label(taken)));
                kernel.push(Kind::Branch(None, Label(other)));
            }
            End::Switch(index, ref all) => {
                kernel.push(Kind::Switch(index, all.iter().copied().map(Label).collect()));
            }
            End::Exit => kernel.push(Kind::Exit),
            End::Fail(op) => kernel.ops.push(ops[op].clone()),
        }
    }
}

/// Rounds the products that some registers get, as a real call of a function would see to.
pub fn round_products(kernel: &mut Kernel<'_>, mut pending: Vec<Reg>) {
    let mut writers = HashMap::<Reg, Vec<usize>>::new();
    for (at, op) in kernel.ops.iter().enumerate() {
        for output in op.outputs() {
            writers.entry(output).or_default().push(at);
        }
    }
    while let Some(register) = pending.pop() {
        for at in writers.remove(&register).unwrap_or_default() {
            let Kind::Inst(inst) = &mut kernel.ops[at].kind else { continue };
            if is_unrounded_product(inst) {
                inst.modifiers.insert(0, "rn");
            } else if passes_product_on(inst) {
                pending.extend(inst.inputs());
            }
        }
    }
}
