//! What a program gives if each operation runs to its end before the next begins.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::damage::{Damage, Setting};
use super::program::*;

pub struct Model {
    pub values: BTreeMap<Slot, Vec<u32>>,
    pub must_be_damaged: Damage,
    pub may_be_damaged: Damage,
}

impl Model {
    pub fn random(random: &mut Rng) -> Self {
        let contents = |slot| (slot, (0..LEN).map(|_| random.u32(..)).collect());
        Self {
            values: (0..FIRST_TEMPORARY).map(contents).collect(),
            must_be_damaged: Damage::default(),
            may_be_damaged: Damage::default(),
        }
    }

    /// `tickets` is the counter that all programs share.
    pub fn run(&mut self, program: &[Op], fails: bool, tickets: &mut [u32]) {
        let setting = Setting { fails, flag: None };
        self.may_be_damaged.apply_every_path(program, setting);
        self.run_list(program, setting, tickets);
    }

    /// Notes what a read has found, which leaves no doubt about the buffer.
    pub fn note_damage(&mut self, slot: Slot, is_damaged: bool) {
        for Damage(slots) in [&mut self.must_be_damaged, &mut self.may_be_damaged] {
            if is_damaged {
                slots.insert(slot)
            } else {
                slots.remove(&slot)
            };
        }
    }

    fn run_list(&mut self, ops: &[Op], setting: Setting, tickets: &mut [u32]) {
        for Op { kind, .. } in ops {
            self.must_be_damaged.apply(kind, setting);
            match kind {
                // The loop lowers its flag, as nothing in the body but the tick sees it.
                Kind::Fork | Kind::WaitFor { .. } | Kind::Tick { .. } => {}
                Kind::Alloc { slot, used } => _ = self.values.insert(*slot, vec![0; used.end]),
                Kind::Drop { slot } => _ = self.values.remove(slot),
                Kind::Fill { to, value } => self.at(to).fill(*value),
                Kind::Copy { from, to } | Kind::Loan { from, to, .. } => {
                    let from = self.at(from).to_vec();
                    self.at(to).copy_from_slice(&from);
                    self.run_list(kind.inner(), setting, tickets);
                }
                Kind::Launch(launch) => self.launch(launch),
                Kind::Unseen { how, to } => self.unseen(*how, to, tickets),
                Kind::If(Conditional { flag, body, .. }) => {
                    if self.at(flag)[0] != 0 {
                        self.run_list(body, Setting { flag: Some(flag.slot), ..setting }, tickets);
                    }
                }
                Kind::While(Conditional { flag, body, .. }) => {
                    while self.at(flag)[0] != 0 {
                        self.run_list(body, Setting { flag: Some(flag.slot), ..setting }, tickets);
                        self.at(flag)[0] -= 1;
                        self.must_be_damaged.apply(kind, setting);
                    }
                }
            }
        }
    }

    fn at(&mut self, window: &Window) -> &mut [u32] {
        &mut self.slot(window.slot)[window.range.clone()]
    }

    fn slot(&mut self, slot: Slot) -> &mut [u32] {
        self.values.get_mut(&slot).unwrap()
    }

    fn launch(&mut self, launch: &Launch) {
        let from = self.at(&launch.from).to_vec();
        let factor = if launch.formula == Formula::Mix { 5 } else { 0 };
        for (to, from) in self.at(&launch.to).iter_mut().zip(from.iter().cycle()) {
            let sum = to.wrapping_mul(factor).wrapping_add(from.wrapping_mul(3));
            *to = sum.wrapping_add(launch.salt) & launch.mask;
        }
    }

    fn unseen(&mut self, how: Unseen, to: &Window, tickets: &mut [u32]) {
        let mut x = self.at(to).to_vec();
        match how {
            Unseen::WithVariable => {
                entangle(&mut x, self.slot(EXPOSED));
                entangle(&mut x, self.slot(VARIABLE));
            }
            Unseen::Printing | Unseen::Cooperative | Unseen::InLoan | Unseen::RawAddress => {
                entangle(&mut x, self.slot(EXPOSED));
            }
            // It does to `x` what an exchange does, and leaves the variable as it is.
            Unseen::Peek => entangle(&mut x, &mut self.slot(VARIABLE).to_vec()),
            Unseen::Ticket => entangle(&mut x, tickets),
        }
        self.at(to).copy_from_slice(&x);
    }
}

fn entangle(x: &mut [u32], hidden: &mut [u32]) {
    for (x, hidden) in x.iter_mut().zip(hidden) {
        let old = *hidden;
        *hidden = old.wrapping_mul(7).wrapping_add(*x);
        *x = x.wrapping_add(old);
    }
}
