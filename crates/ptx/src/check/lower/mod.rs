//! Turns a kernel and its callees into one list of operations. Every register, label and local
//! variable gets a new name, so no name in the input can stand for one that a check uses.

mod builtins;
mod calls;
mod format;
mod loads;
mod masks;
mod memory;
mod names;
mod printf;
mod promote;

use std::collections::HashMap;

use builtins::NamedBarriers;
use names::Scope;
use printf::KnownStrings;

use super::ir::*;
use super::opcode::{Opcode, is_in};
use super::region::{Layout, Region, RegionId, Storage};
use super::strings::Strings;
use super::symbols::{Symbols, quote};
use crate::{Function, Instruction, Operand, Space, Statement, Variable, limits};

/// An error is a clause such as "`alloca` cannot be checked".
type Step<T = ()> = Result<T, String>;

const DIRECTIVES: &str =
    "maxntid reqntid minnctapersm maxnreg reqnctapercluster maxclusterrank explicitcluster";

struct Lowering<'s, 'm, 't> {
    symbols: &'s Symbols<'m, 't>,
    strings: &'s mut Strings<'t>,
    kernel: Kernel<'t>,
    /// The scopes of the current function, outermost first.
    scopes: Vec<Scope<'m, 't>>,
    /// Where a `ret` goes. `None` in the kernel itself.
    return_label: Option<Label>,
    /// Whether the current function is one of the pass's own, whose lines are not reported.
    is_in_builtin: bool,
    /// The variables that all calls share, by the address of their declaration.
    statics: HashMap<*const Variable<'t>, RegionId>,
    known_strings: KnownStrings<'t>,
    printf_values: Option<RegionId>,
    named_barriers: NamedBarriers,
    grid_barrier: Option<RegionId>,
    tile_scratch: Option<RegionId>,
}

/// The kernel's calls must have been found to have an end, by `size`. An error is a whole reason,
/// with its place.
pub fn kernel<'m, 't>(
    symbols: &Symbols<'m, 't>,
    strings: &mut Strings<'t>,
    function: &'m Function<'t>,
) -> Result<Kernel<'t>, String> {
    let mut lowering = Lowering {
        symbols,
        strings,
        kernel: Kernel::new(Place { file: None, line: function.line as u64 }),
        scopes: Vec::new(),
        return_label: None,
        is_in_builtin: false,
        statics: HashMap::new(),
        known_strings: KnownStrings::default(),
        printf_values: None,
        named_barriers: NamedBarriers::default(),
        grid_barrier: None,
        tile_scratch: None,
    };
    match lowering.entry(function) {
        Ok(()) => Ok(lowering.kernel),
        Err(why) => Err(format!("{why} ({})", lowering.kernel.place)),
    }
}

fn cannot_check(what: &str) -> String {
    format!("`{}` cannot be checked", quote(what))
}

impl<'m, 't> Lowering<'_, 'm, 't> {
    fn entry(&mut self, function: &'m Function<'t>) -> Step {
        for (name, _) in &function.directives {
            if !is_in(DIRECTIVES, name) {
                return Err(cannot_check(&format!(".{name}")));
            }
        }
        if function.params.len() > limits::CHECKED_PARAMS {
            return Err(format!("it has more than {} parameters", limits::CHECKED_PARAMS));
        }
        let mut scope = Scope::default();
        for param in &function.params {
            if param.space != Space::Param || param.size == 0 {
                return Err(format!("the parameter {}", cannot_check(param.name)));
            }
            let region = Region::of(Storage::Param, Space::Param, param).read_only();
            scope.names.insert(param.name, Name::Region(self.kernel.add_region(region)));
        }
        self.scopes.push(scope);
        self.body(function)?;
        self.kernel.push(Kind::Exit);
        self.check_formats_are_constant()?;
        self.start_builtins()?;

        self.drop_unused_labels();
        masks::require_membership(&mut self.kernel);
        loads::split_vectors(&mut self.kernel);
        loads::name_param_loads(&mut self.kernel);
        promote::call_params(&mut self.kernel);
        // `ptxas` computes these sums in 32 bits.
        for space in [Space::Local, Space::Shared] {
            let most = limits::LOCAL_OR_SHARED_BYTES;
            if Layout::of(&self.kernel.regions, space).size > most {
                return Err(format!("its {} memory exceeds {most} bytes", space.name()));
            }
        }
        Ok(())
    }

    /// Such a label ends no basic block for `ptxas`, so no check may branch there.
    fn drop_unused_labels(&mut self) {
        let mut is_used = vec![false; self.kernel.names.labels];
        for op in &self.kernel.ops {
            let labels = match &op.kind {
                Kind::Branch(_, label) => std::slice::from_ref(label),
                Kind::Switch(_, labels) => labels,
                _ => continue,
            };
            for label in labels {
                is_used[label.0] = true;
            }
        }
        self.kernel.ops.retain(|op| !matches!(op.kind, Kind::Label(label) if !is_used[label.0]));
    }

    fn body(&mut self, function: &'m Function<'t>) -> Step {
        let mut source = None;
        for (at, (line, statement)) in function.body.iter().enumerate() {
            if !self.is_in_builtin {
                self.kernel.place = source.unwrap_or(Place { file: None, line: *line as u64 });
            }
            match statement {
                Statement::Open => self.open_scope(&function.body[at + 1..])?,
                Statement::Close => drop(self.scopes.pop()),
                Statement::Variable(variable) => self.declare(variable)?,
                Statement::Label(name) => self.kernel.push(Kind::Label(self.label(name)?)),
                Statement::Instruction(written) => self.instruction(written)?,
                Statement::Location(location) => {
                    source = self.symbols.location(*location).or(source);
                }
                Statement::Pragma("nounroll") => self.kernel.push(Kind::NoUnroll),
                Statement::Unread(text, _) => {
                    let name = text.split_whitespace().find(|word| !word.starts_with('@'));
                    return Err(cannot_check(name.unwrap_or_default()));
                }
                Statement::BranchTargets(..)
                | Statement::CallTargets(..)
                | Statement::Pragma(_) => {}
            }
        }
        Ok(())
    }

    fn instruction(&mut self, written: &'m Instruction<'t>) -> Step {
        let guard = self.guard(written)?;
        let operands = &written.operands[..];
        match (written.opcode, operands, self.return_label) {
            ("bra", [Operand::Name(to)], _) => {
                self.kernel.push(Kind::Branch(guard, self.label(to)?))
            }
            ("ret", [], Some(end)) => self.kernel.push(Kind::Branch(guard, end)),
            // These are only hints, and take any address.
            ("prefetch" | "prefetchu" | "applypriority", ..) => {}
            ("cp", ..) if written.has("prefetch") => {}
            ("ret" | "exit" | "trap" | "brkpt" | "call" | "brx", ..) => {
                self.guarded(guard, |this| this.control(written))?;
            }
            ("cp", ..) if written.has("bulk") => {
                self.guarded(guard, |this| this.bulk_copy(written))?
            }
            ("bar" | "barrier", ..) if !self.is_in_builtin => self.barrier(guard, written)?,
            (name, ..) => {
                let operands = self.operands(operands)?;
                self.add(guard, name, written.modifiers.clone(), operands)?;
            }
        }
        Ok(())
    }

    /// A register that is true if the instruction runs.
    fn guard(&mut self, written: &Instruction<'t>) -> Step<Option<Reg>> {
        let Some((is_negated, name)) = written.guard else { return Ok(None) };
        let predicate = self.resolve(name)?.register().filter(|register| register.bits == 1);
        let predicate = predicate.ok_or_else(|| format!("the guard {}", cannot_check(name)))?;
        if is_negated {
            return Ok(Some(self.kernel.define(1, "not.pred", &[predicate.into()])));
        }
        Ok(Some(predicate))
    }

    /// Puts a jump around what `append` appends, if there is a guard.
    fn guarded(&mut self, guard: Option<Reg>, append: impl FnOnce(&mut Self) -> Step) -> Step {
        let after = guard.map(|guard| self.kernel.skip_unless(guard));
        append(self)?;
        if let Some(after) = after {
            self.kernel.push(Kind::Label(after));
        }
        Ok(())
    }

    fn control(&mut self, written: &Instruction<'t>) -> Step {
        match (written.opcode, &written.operands[..]) {
            ("ret" | "exit", []) => self.kernel.push(Kind::Exit),
            ("trap" | "brkpt", []) => self.kernel.push(Kind::Fail("trapped".into())),
            ("call", operands) => self.call(operands)?,
            ("brx", [index, Operand::Name(list)]) => self.switch(index, list)?,
            _ => return Err(cannot_check(&written.name())),
        }
        Ok(())
    }

    fn switch(&mut self, index: &Operand<&'t str>, list: &str) -> Step {
        let labels = self.labels_of(list)?;
        let index = self.operand(index)?;
        let index = self.kernel.define(32, "mov.u32", &[index]);
        let count = integer(labels.len() as u64);
        let is_listed = self.kernel.define(1, "setp.lt.u32", &[index.into(), count]);
        self.kernel.push(Kind::Require(is_listed, "jumped outside a `switch`"));
        self.kernel.push(Kind::Switch(index, labels));
        Ok(())
    }

    /// Appends an instruction that is no jump, if it is allowed.
    fn add(
        &mut self,
        guard: Option<Reg>,
        name: &'t str,
        mut modifiers: Vec<&'t str>,
        mut operands: Vec<Arg<'t>>,
    ) -> Step {
        let written = modifiers.clone();
        let refusal = || cannot_check(&format!("{name}.{}", written.join(".")));
        let name = if name == "ldu" { "ld" } else { name };
        self.simplify(name, &mut modifiers, &mut operands);
        let opcode = Opcode::of(name, &modifiers).ok_or_else(refusal)?;
        let mut inst = Inst { opcode, name, modifiers, guard, operands, accesses: Vec::new() };
        self.take_addresses(&mut inst);
        self.known_strings.follow(&inst);
        self.describe_accesses(&mut inst).ok_or_else(refusal)?;
        self.kernel.push(Kind::Inst(inst));
        Ok(())
    }

    /// Takes out the hints that a kernel could abuse, and gives each state space one name.
    fn simplify(&self, name: &str, modifiers: &mut Vec<&'t str>, operands: &mut Vec<Arg<'t>>) {
        if modifiers.contains(&"L2::cache_hint") && operands.len() > 2 {
            operands.pop();
            modifiers.retain(|&modifier| modifier != "L2::cache_hint");
        }
        modifiers.retain(|&modifier| modifier != "lu");
        let is_call_param = operands.iter().any(|operand| match *operand {
            Operand::Address(Some(Name::Region(region)), _) => {
                self.kernel.region(region).space == Space::Local
            }
            Operand::Address(..) => self.return_label.is_some(),
            _ => false,
        });
        for modifier in modifiers {
            *modifier = match *modifier {
                "param" | "param::func" if is_call_param => "local",
                "param::entry" => "param",
                "shared::cta" => "shared",
                // A checked kernel can get no address in another block.
                "shared::cluster" if name == "cvta" => "shared",
                "const" if name != "isspacep" => self.symbols.constant_space.name(),
                other => other,
            };
        }
    }

    /// Marks the regions whose addresses an instruction computes with. For the analyses, a `cvta`
    /// gets such an address in a register.
    fn take_addresses(&mut self, inst: &mut Inst<'t>) {
        for operand in &mut inst.operands {
            if matches!(operand, Operand::Address(..)) {
                continue;
            }
            for name in operand.names() {
                let Name::Region(region) = name else { continue };
                self.kernel.regions[region.0].is_address_taken = true;
                if inst.name == "cvta" && inst.modifiers.last() == Some(&"u64") {
                    let address = self.kernel.names.register(64);
                    let copy = Inst::new("mov.u64", vec![address.into(), operand.clone()]);
                    self.known_strings.follow(&copy);
                    self.kernel.push(Kind::Inst(copy));
                    *operand = address.into();
                }
            }
        }
    }
}
