//! Deadlock detection: proves that a thread spins forever unless another thread of its launch acts.
//!
//! This is an abstract interpretation of the thread, in which each register is either known or
//! unknown. Clocks and global memory are unknown, and so is any value that differs between loop
//! iterations. The proof fails if any path exits, or has an effect that another thread could see.
//! So a wait with a time limit is never reported as a deadlock.

use std::collections::HashMap;

use super::mbarrier;
use super::memory::Memory;
use super::warp::{Frame, Warp};
use crate::ir::{Access, Kind, LANES, Mbarrier, Op, Row, Space, Special, Src, lanes, window};
use crate::types::Int;

/// The most work that one proof may do, counted in operations and copied registers.
const MAX_STEPS: usize = 1 << 16;

type Values = Vec<Option<u64>>;

struct Proof<'p, 'm, 'a> {
    memory: &'p mut Memory<'m, 'a>,
    stack: &'p mut [u8],
    workspace: u64,
}

/// Whether no lane of `warp` can make progress while the grid's workspace holds `workspace`.
pub fn is_stuck(warp: &mut Warp, memory: &mut Memory<'_, '_>, workspace: u64) -> bool {
    warp.groups.iter().filter(|group| group.can_run()).all(|group| {
        let count = memory.grid.module.functions[group.frame.function].registers;
        let rows = &warp.rows[group.frame.base..][..count];
        lanes(group.mask).all(|lane| {
            let values = rows.iter().map(|row| Some(row[lane])).collect();
            Proof { memory, stack: &mut warp.stacks[lane], workspace }
                .spins(group.frame, values)
                .is_some()
        })
    })
}

/// Makes unknown each register that differs between `known` and `values`. Returns whether any did.
fn widen(known: &mut Values, values: &Values) -> bool {
    let differing =
        known.iter_mut().zip(values).filter(|(known, value)| known.is_some() && known != value);
    differing.map(|(known, _)| *known = None).count() > 0
}

impl Proof<'_, '_, '_> {
    fn spins(&mut self, frame: Frame, values: Values) -> Option<()> {
        let ops = self.memory.grid.module.functions[frame.function].ops();
        let (mut pending, mut seen) = (vec![(frame.pc, values)], HashMap::<usize, Values>::new());
        let mut steps_left = MAX_STEPS;
        while let Some((pc, mut values)) = pending.pop() {
            let op = &ops[pc];
            let copies = usize::from(op.is_leader) + usize::from(op.guard.is_some());
            steps_left = steps_left.checked_sub(1 + copies * values.len())?;
            if op.is_leader {
                if let Some(known) = seen.get_mut(&pc) {
                    if !widen(known, &values) {
                        continue;
                    }
                    values.clone_from(known);
                } else {
                    seen.insert(pc, values.clone());
                }
            }
            let runs = op.guard.map_or(Some(true), |guard| {
                values[guard.register as usize].map(|value| (value & 1 == 1) != guard.negated)
            });
            if runs != Some(true) {
                pending.push((pc + 1, values.clone()));
            }
            match op.kind {
                _ if runs == Some(false) => {}
                Kind::Branch(target) => pending.push((target as usize, values)),
                _ => {
                    self.execute(op, &mut values)?;
                    pending.push((pc + 1, values));
                }
            }
        }
        Some(())
    }

    /// Applies `op` to `values`, or fails if it may have any other effect.
    fn execute(&mut self, op: &Op, values: &mut Values) -> Option<()> {
        let constants = &self.memory.grid.module.constants;
        let sources: Option<Vec<u64>> = (op.src.iter())
            .map(|src| match *src {
                Src::Register(register) => values[register as usize],
                Src::Constant(index) => Some(constants[index as usize][0]),
            })
            .collect();
        for (index, &dst) in op.dst.iter().enumerate() {
            values[dst as usize] = self.result(op, sources.as_deref(), index);
        }
        let is_harmless = match (&op.kind, sources.as_deref()) {
            (Kind::Compute(_) | Kind::Special(_) | Kind::Fence(_) | Kind::Sleep, _) => true,
            (Kind::Load { .. } | Kind::Mbarrier(_, Mbarrier::Test { .. }), _) => true,
            (Kind::Atomic(at, update), Some(&[base, b, c])) => {
                let old = self.read(*at, base, 0)?;
                Int::new(8 * at.size as u32, false).extend(update(old, b, c, false)) == old
            }
            _ => false,
        };
        is_harmless.then_some(())
    }

    /// The value of destination `index`, if it is known.
    fn result(&mut self, op: &Op, sources: Option<&[u64]>, index: usize) -> Option<u64> {
        match (&op.kind, sources?) {
            (Kind::Compute(compute), sources) => {
                let rows: [Row; 4] =
                    std::array::from_fn(|index| [*sources.get(index).unwrap_or(&0); LANES]);
                let mut out = [0; LANES];
                compute(&rows.each_ref(), 1, &mut out);
                Some(out[0])
            }
            (&Kind::Special(special @ (Special::SharedAddress(_) | Special::Workspace)), _) => {
                Some(self.memory.grid.special(special, 0, 0))
            }
            (&Kind::Load { at, signed, .. }, &[base]) => {
                Some(Int::new(8 * at.size as u32, signed).extend(self.read(at, base, index)?))
            }
            (&Kind::Atomic(at, _), &[base, ..]) => self.read(at, base, 0),
            (&Kind::Mbarrier(at, kind), &[base, operand]) => {
                Some(mbarrier::apply(kind, self.read(at, base, 0)?, operand).ok()?.1)
            }
            _ => None,
        }
    }

    /// Element `index` at an address, if only this launch can change it.
    fn read(&mut self, at: Access, base: u64, index: usize) -> Option<u64> {
        let request = at.request(0, base, false);
        let value = self.memory.place(self.stack, request).ok()?.load(index * at.size, at.size);
        if request.narrowed().space != Space::Global {
            return Some(value);
        }
        let offset = request.address.checked_sub(window::WORKSPACE).filter(|&offset| offset < 8)?;
        let bits = self.workspace >> (8 * (offset as usize + index * at.size));
        Some(Int::new(8 * at.size as u32, false).extend(bits))
    }
}
