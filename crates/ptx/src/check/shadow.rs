//! Computes ahead of time what registers will hold, with copies of the instructions themselves.
//! `ptxas` merges each copy with its original.

use std::collections::{HashMap, HashSet};

use super::emit::{Emitter, put};
use super::ir::*;

/// A register as it is before the operation with this index.
pub type Watch = (usize, Reg);

impl Op<'_> {
    /// Whether a copy of it, with the same inputs, gives the same output and does nothing else.
    pub fn is_pure(&self) -> bool {
        self.accesses().is_empty() && self.inst().is_some_and(Inst::is_pure)
    }
}

impl<'t> Emitter<'_, 't> {
    /// The value of each watch, if `ops` start now with `current` standing for some registers.
    /// Each must depend on pure operations alone.
    pub fn shadow(
        &mut self,
        ops: &[Op<'t>],
        watches: &[Watch],
        mut current: HashMap<Reg, Reg>,
    ) -> HashMap<Watch, Reg> {
        let mut watched = vec![Vec::new(); ops.len() + 1];
        watches.iter().for_each(|&(at, register)| watched[at].push(register));
        let (mut live, mut is_needed) = (HashSet::<Reg>::new(), vec![false; ops.len() + 1]);
        for (at, op) in ops.iter().enumerate().rev() {
            live.extend(&watched[at + 1]);
            is_needed[at] = op.outputs().iter().any(|output| live.remove(output));
            if is_needed[at] {
                assert!(op.is_pure(), "a check depends on {op:?}");
                live.extend(op.inputs());
            }
        }
        let mut values = HashMap::new();
        for (at, registers) in watched.into_iter().enumerate() {
            let now = |register| current.get(&register).copied().unwrap_or(register);
            values.extend(registers.into_iter().map(|register| ((at, register), now(register))));
            let Some(inst) = ops.get(at).and_then(Op::inst).filter(|_| is_needed[at]) else {
                continue;
            };
            let rename = |name: Name<'t>| name.register().map_or(name, |it| Name::Reg(now(it)));
            let mut operands = Vec::from_iter(inst.operands.iter().map(|it| it.map(rename)));
            let output = ops[at].outputs()[0];
            let copy = self.register(self.bits(output));
            operands[0] = copy.into();
            put!(self, "{};", Inst { operands, ..inst.clone() });
            current.insert(output, copy);
        }
        values
    }
}
