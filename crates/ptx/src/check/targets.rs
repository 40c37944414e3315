//! Gives every access a state space and a region.
//!
//! `ptxas` infers the state space of a generic address from where it came from. With a wild offset,
//! an address that came from a local array could pass the check for a buffer, and still be used as
//! a local one. So a generic instruction becomes one for each space, of which exactly one runs.
//!
//! An address that may lie in one of several regions becomes one access for each, of which exactly
//! one is active. Soundness rests on those two counts, and not on which region is chosen.

use std::collections::{BTreeSet, HashMap};

use super::analysis::origin::{Choice, MOST_CHOICES, Origin, Origins};
use super::ir::*;
use super::opcode::{Opcode, Operation};
use super::region::{Layout, Region, RegionId, Storage};
use crate::{Operand, Space};

/// Each state space of a generic address, with its test and its conversion. The last of an
/// instruction's spaces takes what the others leave.
const SPACES: [(Space, &str, &str); 4] = [
    (Space::Shared, "isspacep.shared", "cvta.to.shared.u64"),
    (Space::Local, "isspacep.local", "cvta.to.local.u64"),
    (Space::Param, "isspacep.param", "cvta.to.param.u64"),
    (Space::Global, "isspacep.global", "cvta.to.global.u64"),
];

struct Targets<'o> {
    origins: &'o Origins,
    /// For each register whose region is chosen at run time, one with the number of that choice.
    selectors: HashMap<Reg, Reg>,
    /// The spaces besides global memory that the kernel makes generic addresses for.
    generic_spaces: BTreeSet<Space>,
    /// What an address of unknown origin is checked against, in each space.
    untraced: HashMap<Space, Vec<RegionId>>,
    refusal: Option<String>,
}

/// An error is a whole reason, with its place.
pub fn assign(kernel: &mut Kernel<'_>, origins: &Origins) -> Result<(), String> {
    let mut selectors = HashMap::new();
    for register in kernel.names.registers.clone() {
        if matches!(origins.of_register(register), Origin::OneOf(_)) {
            selectors.insert(register, kernel.names.register(32));
        }
    }
    let mut generic_spaces = BTreeSet::new();
    for inst in kernel.insts() {
        if let Opcode::Integer(Operation::ToGeneric(space)) = inst.opcode {
            generic_spaces.insert(space);
        }
    }
    let untraced = HashMap::new();
    let mut targets = Targets { origins, selectors, generic_spaces, untraced, refusal: None };
    kernel.rewrite(|kernel, kind| match kind {
        Kind::Inst(inst) => targets.instruction(kernel, inst),
        other => kernel.push(other),
    });
    targets.refusal.map_or(Ok(()), Err)
}

fn number_of<'t>(choice: Choice) -> Arg<'t> {
    integer(choice.map_or(0, |region| region.0 as u64 + 1))
}

/// Splits `rest` into the part for which `condition` holds, which is returned, and what is left.
fn take_part(kernel: &mut Kernel<'_>, rest: &mut Option<Reg>, condition: Reg) -> Option<Reg> {
    let part = kernel.both(*rest, Some(condition));
    let opposite = kernel.define(1, "not.pred", &[condition.into()]);
    *rest = kernel.both(*rest, Some(opposite));
    part
}

impl Targets<'_> {
    fn instruction<'t>(&mut self, kernel: &mut Kernel<'t>, inst: Inst<'t>) {
        let updates = self.selector_updates(kernel, &inst);
        let forms = match &inst.accesses[..] {
            [] => vec![inst],
            [access @ Access { space: None, .. }] => self.split_by_space(kernel, &inst, access),
            accesses => {
                let pointers = Vec::from_iter(accesses.iter().map(|access| access.base));
                vec![self.with_regions(kernel, inst, &pointers)]
            }
        };
        for mut form in forms {
            // A warp's lanes are counted at the start of a basic block, so such a one needs its own.
            let guard = if form.is_warp_access() { form.guard.take() } else { None };
            let after = guard.map(|guard| kernel.skip_unless(guard));
            for access in &mut form.accesses {
                access.active = kernel.both(access.active, form.guard);
            }
            kernel.push(Kind::Inst(form));
            if let Some(after) = after {
                kernel.push(Kind::Label(after));
            }
        }
        // Mutant: skip.
        for update in updates {
            kernel.push(Kind::Inst(update));
        }
    }

    /// The instructions that keep the selectors of an instruction's outputs up to date.
    fn selector_updates<'t>(&self, kernel: &Kernel<'t>, inst: &Inst<'t>) -> Vec<Inst<'t>> {
        let selector_of = |operand: &Arg<'t>| self.selectors.get(&plain_register(operand)?);
        let choice_in = |origin: Origin| number_of(origin.choices().pop_first().flatten());
        let selection = |operand: &Arg<'t>| match selector_of(operand) {
            Some(&selector) => selector.into(),
            None => choice_in(self.origins.of_operand(operand)),
        };
        let mut updates = Vec::new();
        for output in inst.outputs() {
            let Some(&selector) = self.selectors.get(&output) else { continue };
            let (text, sources) =
                match (inst.opcode, inst.sources(), self.origins.result(kernel, inst)) {
                    (Opcode::Integer(Operation::Select(_)), [a, b, predicate], _) => {
                        ("selp.u32", vec![selection(a), selection(b), predicate.clone()])
                    }
                    (_, sources, Origin::OneOf(_)) => {
                        let source = sources.iter().rev().find_map(selector_of);
                        ("mov.u32", vec![source.map_or(number_of(None), |&source| source.into())])
                    }
                    (_, _, origin) => ("mov.u32", vec![choice_in(origin)]),
                };
            let operands = [vec![selector.into()], sources].concat();
            updates.push(Inst { guard: inst.guard, ..Inst::new(text, operands) });
        }
        updates
    }

    /// All guards and addresses are appended first, as a form may overwrite what they are made of.
    fn split_by_space<'t>(
        &mut self,
        kernel: &mut Kernel<'t>,
        inst: &Inst<'t>,
        access: &Access,
    ) -> Vec<Inst<'t>> {
        let choices = self.origins.of_register(access.base).choices();
        let may_be_in = |space| {
            choices.iter().any(|choice| match choice {
                Some(region) => kernel.region(*region).space == space,
                None => space == Space::Global || self.generic_spaces.contains(&space),
            })
        };
        let mut spaces =
            Vec::from_iter(SPACES.into_iter().filter(|entry| inst.can_access(entry.0)));
        if spaces.iter().any(|entry| may_be_in(entry.0)) {
            spaces.retain(|entry| may_be_in(entry.0));
        } else {
            spaces.drain(..spaces.len() - 1);
        }
        let mut rest = inst.guard;
        let mut forms = Vec::new();
        for (index, &(space, test, convert)) in spaces.iter().enumerate() {
            let mut form = Inst { guard: rest, ..inst.clone() };
            if index + 1 < spaces.len() {
                let offset = integer(access.offset as u64);
                let address = kernel.define(64, "add.s64", &[access.base.into(), offset]);
                let is_here = kernel.define(1, test, &[address.into()]);
                form.guard = take_part(kernel, &mut rest, is_here);
            }
            form.set_space(space);
            form.accesses[0].space = Some(space);
            let base = kernel.define(64, convert, &[access.base.into()]);
            rebase(&mut form, 0, base);
            forms.push(self.with_regions(kernel, form, &[access.base]));
        }
        forms
    }

    /// `pointers` has, for each access, the register whose origin tells its region.
    fn with_regions<'t>(
        &mut self,
        kernel: &mut Kernel<'t>,
        mut inst: Inst<'t>,
        pointers: &[Reg],
    ) -> Inst<'t> {
        let mut accesses = Vec::new();
        for (index, &pointer) in pointers.iter().enumerate() {
            let Access { base, space, .. } = inst.accesses[index];
            // An address in shared memory has 32 bits, however wide its register is.
            if space == Some(Space::Shared) && base.bits == 64 {
                rebase(&mut inst, index, kernel.define(32, "cvt.u32.u64", &[base.into()]));
            }
            let access = &inst.accesses[index];
            match access.region {
                Some(_) => accesses.push(access.clone()),
                None => accesses.extend(self.alternatives(kernel, access, pointer)),
            }
        }
        Inst { accesses, ..inst }
    }

    fn alternatives(
        &mut self,
        kernel: &mut Kernel<'_>,
        access: &Access,
        pointer: Reg,
    ) -> Vec<Access> {
        let space = access.space.expect("generic accesses are split first");
        let choices = self.origins.of_register(pointer).choices();
        let mut regions = Vec::from_iter(choices.iter().flatten().copied());
        regions.retain(|&region| kernel.region(region).space == space);
        let traced = regions.len();
        if choices.contains(&None) || traced == 0 {
            regions.extend(self.untraced(kernel, space));
        }
        if regions.is_empty() {
            let what = format!("an untraced address in {} memory", space.name());
            self.refusal.get_or_insert(format!("{what} cannot be checked ({})", kernel.place));
        }

        let mut rest = access.active;
        let mut alternatives = Vec::new();
        for (index, &region) in regions.iter().enumerate() {
            let mut active = rest;
            if index + 1 < regions.len() {
                let condition = if index < traced {
                    let both = [self.selectors[&pointer].into(), number_of(Some(region))];
                    kernel.define(1, "setp.eq.u32", &both)
                } else {
                    starts_in(kernel, access, region)
                };
                active = take_part(kernel, &mut rest, condition);
            }
            alternatives.push(Access { region: Some(region), active, ..access.clone() });
        }
        alternatives
    }

    /// All but the last of these have a fixed size.
    fn untraced(&mut self, kernel: &mut Kernel<'_>, space: Space) -> Vec<RegionId> {
        let find = || {
            if space == Space::Global {
                return vec![kernel.add_region(Region::new(Storage::Lookup, space, 0, 1))];
            }
            let mut others = Vec::from_iter((0..kernel.regions.len()).map(RegionId));
            others.retain(|&id| {
                let region = kernel.region(id);
                region.space == space && region.is_address_taken && region.storage != Storage::Own
            });
            // All dynamic arrays are the same memory.
            if space == Space::Shared {
                others.truncate(1);
            }
            let Layout { size, align, .. } = Layout::of(&kernel.regions, space);
            if size > 0 {
                others
                    .insert(0, kernel.add_region(Region::new(Storage::AllOwn, space, size, align)));
            }
            if others.len() > MOST_CHOICES { Vec::new() } else { others }
        };
        self.untraced.entry(space).or_insert_with(find).clone()
    }
}

fn rebase(inst: &mut Inst<'_>, index: usize, base: Reg) {
    let access = &mut inst.accesses[index];
    access.base = base;
    inst.operands[access.operand] = Operand::Address(Some(Name::Reg(base)), access.offset as u64);
}

/// Whether an access starts in a region of fixed size. The low 32 bits of its address tell.
fn starts_in(kernel: &mut Kernel<'_>, access: &Access, region: RegionId) -> Reg {
    let start = kernel.define(64, "mov.u64", &[region.into()]);
    let start = kernel.define(32, "cvt.u32.u64", &[start.into()]);
    let base = kernel.define(32, "cvt.u32.u32", &[access.base.into()]);
    let address = kernel.define(32, "add.s32", &[base.into(), integer(access.offset as u64)]);
    let offset = kernel.define(32, "sub.s32", &[address.into(), start.into()]);
    let size = integer(kernel.region(region).size);
    kernel.define(1, "setp.lt.u32", &[offset.into(), size])
}
