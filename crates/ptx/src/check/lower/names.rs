//! Declarations, scopes, and what each name of the input stands for.

use std::collections::HashMap;

use super::{Lowering, Step, cannot_check};
use crate::check::ir::*;
use crate::check::opcode::is_in;
use crate::check::region::{Region, RegionId, Storage};
use crate::check::symbols::{is_read_only, quote};
use crate::{Operand, Space, Statement, Variable};

/// The special registers that a checked kernel may read, besides those that are fixed.
const SPECIAL_REGISTERS: &str = "_ %warpid %nwarpid %smid %nsmid %gridid %lanemask_eq \
    %lanemask_le %lanemask_lt %lanemask_ge %lanemask_gt %clock %clock_hi %clock64 %globaltimer \
    %globaltimer_lo %globaltimer_hi %total_smem_size %clusterid %nclusterid %cluster_ctaid \
    %cluster_nctaid %cluster_ctarank %cluster_nctarank %is_explicit_cluster";

/// The most digits in the number of a register from a range.
const MOST_DIGITS: usize = 8;

/// The names of one pair of braces, or of a function's parameters.
#[derive(Default)]
pub struct Scope<'m, 't> {
    pub names: HashMap<&'t str, Name<'t>>,
    /// For `%r<4>`: the count and the bits. A register is made when it is first used.
    ranges: HashMap<&'t str, (u32, u32)>,
    labels: HashMap<&'t str, Label>,
    lists: HashMap<&'t str, &'m [&'t str]>,
}

impl Scope<'_, '_> {
    /// The bits of a register that one of its ranges declares.
    fn bits_in_range(&self, name: &str) -> Option<u32> {
        let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit()).len();
        let first = stem.max(name.len().saturating_sub(MOST_DIGITS));
        (first..name.len()).find_map(|at| {
            let &(count, bits) = self.ranges.get(&name[..at])?;
            let number: u32 = name[at..].parse().ok()?;
            (number < count).then_some(bits)
        })
    }
}

impl<'m, 't> Lowering<'_, 'm, 't> {
    /// A label may be used before its definition, so a scope starts with all of its own.
    pub(super) fn open_scope(&mut self, rest: &'m [(usize, Statement<'t>)]) -> Step {
        let mut scope = Scope::default();
        let mut depth = 0;
        for (_, statement) in rest {
            match statement {
                Statement::Close if depth == 0 => break,
                Statement::Close => depth -= 1,
                Statement::Open => depth += 1,
                Statement::Label(name) if depth == 0 => {
                    let earlier = scope.labels.insert(name, self.kernel.names.label());
                    if earlier.is_some() {
                        return Err(format!("`{}` is defined twice", quote(name)));
                    }
                }
                Statement::BranchTargets(name, labels) if depth == 0 => {
                    scope.lists.insert(name, labels);
                }
                _ => {}
            }
        }
        self.scopes.push(scope);
        Ok(())
    }

    fn scope(&mut self) -> &mut Scope<'m, 't> {
        self.scopes.last_mut().expect("a function's parameters have a scope")
    }

    pub(super) fn declare(&mut self, variable: &'m Variable<'t>) -> Step {
        let name = match (variable.space, variable.range) {
            (Space::Reg, Some(count)) if variable.dimensions.is_empty() => {
                self.scope().ranges.insert(variable.name, (count, variable.ty.bits));
                return Ok(());
            }
            (Space::Reg, None) if variable.dimensions.is_empty() => {
                Name::Reg(self.kernel.names.register(variable.ty.bits))
            }
            (Space::Param, _) if variable.size > 0 => {
                let region = Region::of(Storage::CallParam, Space::Local, variable);
                Name::Region(self.kernel.add_region(region))
            }
            // With no recursion, all calls of a function can share its local variables.
            (Space::Local | Space::Shared, _) if variable.size > 0 => {
                Name::Region(self.static_region(variable))
            }
            _ => return Err(format!("the declaration of {}", cannot_check(variable.name))),
        };
        self.scope().names.insert(variable.name, name);
        Ok(())
    }

    fn static_region(&mut self, variable: &'m Variable<'t>) -> RegionId {
        if let Some(&known) = self.statics.get(&std::ptr::from_ref(variable)) {
            return known;
        }
        let declared = self.symbols.declared(variable);
        let storage = match (declared.space, self.strings.offset_of(variable.name)) {
            (Space::Shared, _) if declared.size == 0 => Storage::DynamicShared,
            (Space::Shared | Space::Local, _) => Storage::Own,
            (_, Some(offset)) => Storage::Literal(offset),
            (_, None) => Storage::Variable,
        };
        let mut region = Region::of(storage, declared.space, &declared);
        if matches!(declared.space, Space::Global | Space::Const) && is_read_only(variable) {
            region = region.read_only();
        }
        let id = self.kernel.add_region(region);
        self.statics.insert(variable, id);
        id
    }

    pub(super) fn label(&self, name: &str) -> Step<Label> {
        let found = self.scopes.iter().rev().find_map(|scope| scope.labels.get(name));
        found.copied().ok_or_else(|| format!("the label `{}` is not defined", quote(name)))
    }

    /// The labels of a `.branchtargets`.
    pub(super) fn labels_of(&self, list: &str) -> Step<Vec<Label>> {
        let names = self.scopes.iter().rev().find_map(|scope| scope.lists.get(list));
        let names = names.ok_or_else(|| format!("the list `{}` is not defined", quote(list)))?;
        names.iter().map(|name| self.label(name)).collect()
    }

    pub(super) fn operands(&mut self, written: &[Operand<&'t str>]) -> Step<Vec<Arg<'t>>> {
        written.iter().map(|operand| self.operand(operand)).collect()
    }

    pub(super) fn operand(&mut self, written: &Operand<&'t str>) -> Step<Arg<'t>> {
        let operand = written.try_map(&mut |name| self.resolve(name))?;
        let (Operand::Element(name, _), Operand::Element(resolved, index)) = (written, &operand)
        else {
            return Ok(operand);
        };
        // The pass declares arrays as bytes, so an index would mean something else.
        let variable = self.symbols.variables.get(name).filter(|_| self.declared(name).is_none());
        let variable = variable.ok_or_else(|| format!("an element of {}", cannot_check(name)))?;
        Ok(Operand::Offset(*resolved, index.wrapping_mul(variable.ty.bytes() as u64)))
    }

    /// What a name stands for, if the current function declares it.
    fn declared(&mut self, name: &'t str) -> Option<Name<'t>> {
        for scope in self.scopes.iter_mut().rev() {
            if let Some(&known) = scope.names.get(name) {
                return Some(known);
            }
            if let Some(bits) = scope.bits_in_range(name) {
                let register = Name::Reg(self.kernel.names.register(bits));
                scope.names.insert(name, register);
                return Some(register);
            }
        }
        None
    }

    pub(super) fn resolve(&mut self, name: &'t str) -> Step<Name<'t>> {
        if let Some(declared) = self.declared(name) {
            return Ok(declared);
        } else if let Some(variable) = self.symbols.variables.get(name) {
            return Ok(Name::Region(self.static_region(variable)));
        } else if let Some(why) = self.symbols.refused.get(name) {
            return Err(format!("`{}` {why}", quote(name)));
        }
        let special = Name::Special(name);
        match name {
            _ if special.is_fixed() || is_in(SPECIAL_REGISTERS, name) => Ok(special),
            "%envreg1" => Ok(Name::Reg(self.grid_barrier_halves()[1])),
            "%envreg2" => Ok(Name::Reg(self.grid_barrier_halves()[0])),
            "%reserved_smem_offset_1" => Ok(Name::Region(self.tile_scratch())),
            _ if name.starts_with('%') => Err(cannot_check(name)),
            _ => Err(format!("the address of {}", cannot_check(name))),
        }
    }
}
