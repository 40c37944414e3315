//! Turns a kernel and its callees into one list of operations. Every register, label and local
//! variable gets a new name, so no name in the input can stand for one that a check uses.

use std::collections::HashMap;

use super::allowed::{Use, is_special_register};
use super::ir::*;
use super::symbols::{Symbols, declared, references};
use crate::{Function, Instruction, Literal, Operand, Space, Statement, Variable, limits};

/// An error is a clause such as "`alloca` cannot be checked".
pub type Step<T = ()> = Result<T, String>;

/// With the bounds, the parameters must fit what every GPU takes.
const PARAM_BYTES: usize = 4096;

const DIRECTIVES: &str =
    "maxntid reqntid minnctapersm maxnreg reqnctapercluster maxclusterrank explicitcluster";

/// The names of one pair of braces, or of a function's parameters.
#[derive(Default)]
pub struct Scope<'m, 't> {
    pub names: HashMap<&'t str, Name<'t>>,
    /// For `%r<4>`: the count and the bits. A register is made when it is first used.
    ranges: HashMap<&'t str, (u32, u32)>,
    labels: HashMap<&'t str, Label>,
    lists: HashMap<&'t str, &'m [&'t str]>,
}

pub struct Flattener<'s, 'm, 't> {
    pub symbols: &'s Symbols<'m, 't>,
    pub kernel: Kernel<'t>,
    pub place: Place<'t>,
    /// The scopes of the current function, outermost first.
    pub scopes: Vec<Scope<'m, 't>>,
    /// Each function that is being inlined, with the label that its `ret` goes to.
    pub callers: Vec<(&'t str, Label)>,
    /// The registers that were taken to hold a constant, and so must be written only once.
    pub constants: Vec<(Reg, Place<'t>)>,
    /// The variables that all calls share, by the address of their declaration.
    statics: HashMap<*const Variable<'t>, Name<'t>>,
    statements: usize,
}

/// An error is a whole reason, with its place.
pub fn kernel<'m, 't>(symbols: &Symbols<'m, 't>, function: &'m Function<'t>) -> Step<Kernel<'t>> {
    let (kernel, scopes, callers, constants, statics) = Default::default();
    let place = Place { file: None, line: function.line as u64 };
    let mut it =
        Flattener { symbols, kernel, place, scopes, callers, constants, statics, statements: 0 };
    let flattened = it.entry(function).and_then(|()| it.check_constants());
    flattened.map_err(|why| format!("{why} ({})", it.place)).map(|()| it.kernel)
}

impl<'m, 't> Flattener<'_, 'm, 't> {
    fn entry(&mut self, function: &'m Function<'t>) -> Step {
        let is_unknown = |it: &&(&str, _)| !super::allowed::is_in(DIRECTIVES, it.0);
        if let Some((name, _)) = function.directives.iter().find(is_unknown) {
            return Err(format!("`.{name}` cannot be checked"));
        }
        let (mut scope, mut bytes) = (Scope::default(), 24);
        for param in &function.params {
            bytes = usize::next_multiple_of(bytes, param.align) + param.size + 16;
            if param.space != Space::Param || param.size == 0 || bytes > PARAM_BYTES {
                return Err(format!(
                    "its parameters and their bounds do not fit {PARAM_BYTES} bytes"
                ));
            }
            scope.names.insert(param.name, self.region(param.clone(), None, false));
        }
        for (index, param) in
            function.params.iter().enumerate().filter(|it| it.1.size == 8 && it.1.align == 8)
        {
            let variable = Variable { space: Space::Global, ..param.clone() };
            let (name, extent) = (self.kernel.regions[index].name, Extent::Buffer(index));
            self.kernel.regions.push(Region {
                variable,
                name,
                extent,
                is_writable: true,
                is_reachable: true,
            });
        }
        self.scopes.push(scope);
        self.body(function)?;
        // `ptxas` computes these sums in 32 bits.
        for space in [Space::Local, Space::Shared] {
            let all =
                self.kernel.regions.iter().map(|it| &it.variable).filter(|it| it.space == space);
            if all.map(|it| it.size + it.align.max(8)).sum::<usize>()
                > limits::LOCAL_OR_SHARED_BYTES
            {
                let most = limits::LOCAL_OR_SHARED_BYTES;
                return Err(format!("its {} memory exceeds {most} bytes", space.name()));
            }
        }
        match self.kernel.regions.iter().filter(|it| it.is_reachable).count() {
            ..=limits::REGIONS => Ok(()),
            _ => Err(format!("it has pointers to more than {} variables", limits::REGIONS)),
        }
    }

    pub fn region(
        &mut self,
        variable: Variable<'t>,
        symbol: Option<&'t str>,
        is_writable: bool,
    ) -> Name<'t> {
        let name = Name::Region(self.kernel.regions.len(), symbol);
        let is_dynamic = variable.space == Space::Shared && variable.size == 0;
        let extent = if is_dynamic { Extent::DynamicShared } else { Extent::Static };
        self.kernel.regions.push(Region {
            variable,
            name,
            extent,
            is_writable,
            is_reachable: false,
        });
        name
    }

    pub fn push(&mut self, kind: Kind<'t>) {
        self.kernel.ops.push(Op { kind, place: self.place });
    }

    pub fn define(&mut self, bits: u32, name: &'t str, from: &[Arg<'t>]) -> Reg {
        self.kernel.define(self.place, bits, name, from)
    }

    pub fn body(&mut self, function: &'m Function<'t>) -> Step {
        let mut source = None;
        for (at, (line, statement)) in function.body.iter().enumerate() {
            self.place = source.unwrap_or(Place { file: None, line: *line as u64 });
            self.statements += 1;
            if self.statements > limits::INLINED_STATEMENTS {
                let most = limits::INLINED_STATEMENTS;
                return Err(format!("with its calls, it exceeds {most} statements"));
            }
            match statement {
                Statement::Open => self.open(&function.body[at + 1..])?,
                Statement::Close => drop(self.scopes.pop()),
                Statement::Variable(variable) => self.declare(variable)?,
                Statement::Label(name) => self.push(Kind::Label(self.label(name)?)),
                Statement::Instruction(instruction) => self.instruction(instruction)?,
                &Statement::Location([file, line @ 1..=u64::MAX, _]) => {
                    source =
                        self.symbols.files.get(&file).map(|&it| Place { file: Some(it), line });
                }
                Statement::Pragma("nounroll") => self.push(Kind::NoUnroll),
                Statement::Unread(text, _) => {
                    let name = text.split_whitespace().find(|it| !it.starts_with('@'));
                    return Err(format!("`{}` cannot be checked", name.unwrap_or_default()));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// A label may be used before its definition, so a scope starts with all of its own.
    fn open(&mut self, rest: &'m [(usize, Statement<'t>)]) -> Step {
        let (mut scope, mut depth) = (Scope::default(), 0);
        for (_, statement) in rest {
            match statement {
                Statement::Close if depth == 0 => break,
                Statement::Close => depth -= 1,
                Statement::Open => depth += 1,
                Statement::Label(name) if depth == 0 && scope.labels.contains_key(name) => {
                    return Err(format!("`{name}` is defined twice"));
                }
                Statement::Label(name) if depth == 0 => {
                    _ = scope.labels.insert(name, self.kernel.label())
                }
                Statement::BranchTargets(name, all) if depth == 0 => {
                    _ = scope.lists.insert(name, all)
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

    pub fn declare(&mut self, variable: &'m Variable<'t>) -> Step {
        let name = match (variable.space, variable.range) {
            (Space::Reg, Some(count)) if variable.dimensions.is_empty() => {
                self.scope().ranges.insert(variable.name, (count, variable.ty.bits));
                return Ok(());
            }
            (Space::Reg, None) if variable.dimensions.is_empty() => {
                Name::Reg(self.kernel.register(variable.ty.bits))
            }
            (Space::Local | Space::Param, _) if variable.size > 0 => {
                self.region(Variable { space: Space::Local, ..variable.clone() }, None, true)
            }
            (Space::Shared, _) if variable.size > 0 => self.static_region(variable, None),
            _ => return Err(format!("the declaration of `{}` cannot be checked", variable.name)),
        };
        self.scope().names.insert(variable.name, name);
        Ok(())
    }

    fn static_region(&mut self, variable: &Variable<'t>, symbol: Option<&'t str>) -> Name<'t> {
        let known = self.statics.get(&std::ptr::from_ref(variable)).copied();
        let name = known.unwrap_or_else(|| {
            self.region(declared(variable), symbol, variable.space != Space::Const)
        });
        self.statics.insert(variable, name);
        name
    }

    /// A variable of the module. The kernel can reach all that its initial value leads to.
    fn module_variable(&mut self, variable: &'m Variable<'t>) -> Name<'t> {
        let mut pending = vec![(variable, false)];
        while let Some((next, is_reachable)) = pending.pop() {
            if !self.statics.contains_key(&std::ptr::from_ref(next)) {
                pending.extend(references(next).map(|name| (self.symbols.variables[name], true)));
            }
            if let Name::Region(index, _) = self.static_region(next, Some(next.name)) {
                self.kernel.regions[index].is_reachable |= is_reachable;
            }
        }
        self.statics[&std::ptr::from_ref(variable)]
    }

    fn label(&self, name: &str) -> Step<Label> {
        let found = self.scopes.iter().rev().find_map(|scope| scope.labels.get(name));
        found.copied().ok_or_else(|| format!("the label `{name}` is not defined"))
    }

    pub fn resolve(&mut self, name: &'t str) -> Step<Name<'t>> {
        for scope in self.scopes.iter_mut().rev() {
            if let Some(&known) = scope.names.get(name) {
                return Ok(known);
            }
            let stem = name.trim_end_matches(|it: char| it.is_ascii_digit()).len();
            let bits = (stem.max(name.len().saturating_sub(8))..name.len()).find_map(|at| {
                let &(count, bits) = scope.ranges.get(&name[..at])?;
                name[at..].parse().is_ok_and(|number: u32| number < count).then_some(bits)
            });
            if let Some(bits) = bits {
                let register = Name::Reg(self.kernel.register(bits));
                return Ok(*scope.names.entry(name).or_insert(register));
            }
        }
        match (self.symbols.variables.get(name), self.symbols.refused.get(name)) {
            (Some(variable), _) => Ok(self.module_variable(variable)),
            (_, Some(why)) => Err(format!("`{name}` {why}")),
            _ if is_special_register(name) => Ok(Name::Special(name)),
            _ if name.starts_with("%envreg") => Err("a grid's barrier cannot be checked".into()),
            _ if name.starts_with('%') => Err(format!("`{name}` cannot be checked")),
            _ => Err(format!("the address of `{name}` cannot be checked")),
        }
    }

    fn instruction(&mut self, written: &'m Instruction<'t>) -> Step {
        let guard =
            written.guard.map(|(not, name)| self.resolve(name).map(|it| (not, it))).transpose()?;
        match (written.opcode, &written.operands[..]) {
            ("bra", [Operand::Name(to)]) => self.push(Kind::Branch(guard, self.label(to)?)),
            ("ret", []) => match self.callers.last() {
                Some(&(_, end)) => self.push(Kind::Branch(guard, end)),
                None => self.add(Inst { guard, ..instruction("exit", Vec::new()) })?,
            },
            ("trap" | "brkpt", []) => self.push(Kind::Fail(guard, "trapped".into())),
            // These are only hints, and take any address.
            ("prefetch" | "prefetchu" | "applypriority", _) => {}
            ("call" | "brx", operands) => {
                let after =
                    guard.map(|(not, predicate)| (Some((!not, predicate)), self.kernel.label()));
                after.into_iter().for_each(|(skips, after)| self.push(Kind::Branch(skips, after)));
                if written.opcode == "call" { self.call(operands) } else { self.switch(operands) }?;
                after.into_iter().for_each(|(_, after)| self.push(Kind::Label(after)));
            }
            (opcode, operands) => {
                let operands = operands.iter().map(|it| it.try_map(&mut |name| self.resolve(name)));
                let (operands, modifiers) =
                    (operands.collect::<Step<_>>()?, written.modifiers.clone());
                self.add(Inst { guard, opcode, modifiers, operands })?;
            }
        }
        Ok(())
    }

    fn switch(&mut self, operands: &[Operand<&'t str>]) -> Step {
        let bad = "`brx` cannot be checked in this form";
        let [index, Operand::Name(list)] = operands else { return Err(bad.into()) };
        let names = self.scopes.iter().rev().find_map(|scope| scope.lists.get(list)).ok_or(bad)?;
        let labels = names.iter().map(|name| self.label(name)).collect::<Step<Vec<_>>>()?;
        self.statements += labels.len();
        let index = index.try_map(&mut |name| self.resolve(name))?;
        let index = self.define(32, "mov.u32", &[index]);
        let is_outside =
            self.define(1, "setp.ge.u32", &[index.into(), integer(labels.len() as u64)]);
        let guard = Some((false, Name::Reg(is_outside)));
        self.push(Kind::Fail(guard, "jumped outside a `switch`".into()));
        self.push(Kind::Switch(index, labels));
        Ok(())
    }

    /// Appends an instruction that is no jump, if it is allowed.
    pub fn add(&mut self, mut inst: Inst<'t>) -> Step {
        let refusal = format!("`{}` cannot be checked", inst.name());
        self.simplify(&mut inst);
        let uses = inst.uses().ok_or(&refusal)?;
        let others = inst.operands.iter().filter(|it| !matches!(it, Operand::Address(..)));
        for name in others.flat_map(Operand::names) {
            self.take_address(name);
        }
        let mut accesses = Vec::new();
        for used in uses {
            accesses.extend(self.access(&mut inst, used).ok_or(&refusal)?);
        }
        self.push(Kind::Inst(inst, accesses));
        Ok(())
    }

    fn take_address(&mut self, name: Name<'t>) {
        if let Name::Region(index, _) = name {
            self.kernel.regions[index].is_reachable = true;
        }
    }

    /// Takes out the hints that a kernel could abuse, and gives each state space one name.
    fn simplify(&self, inst: &mut Inst<'t>) {
        if inst.has("L2::cache_hint") && inst.operands.len() > 2 {
            inst.operands.pop();
            inst.modifiers.retain(|&it| it != "L2::cache_hint");
        }
        inst.modifiers.retain(|&it| it != "lu");
        inst.opcode = if inst.opcode == "ldu" { "ld" } else { inst.opcode };
        // The parameters of a call have become local variables.
        let is_call_param = inst.operands.iter().any(|operand| match operand {
            Operand::Address(Some(Name::Region(index, _)), _) => {
                self.kernel.regions[*index].variable.space == Space::Local
            }
            Operand::Address(..) => !self.callers.is_empty(),
            _ => false,
        });
        for modifier in &mut inst.modifiers {
            *modifier = match *modifier {
                "param" | "param::func" if is_call_param => "local",
                "param::entry" => "param",
                "shared::cta" => "shared",
                "const" if inst.opcode != "isspacep" => "global",
                other => other,
            };
        }
    }

    /// Puts an address in a register, unless it is in bounds for certain. `None` is a refusal.
    fn access(&mut self, inst: &mut Inst<'t>, used: Use) -> Option<Option<Access>> {
        let Use { operand, mut space, bytes, writes } = used;
        let Operand::Address(base, offset) = inst.operands[operand] else { return None };
        let is_copy_source = inst.opcode == "cp" && operand == 1;
        let base = match base {
            Some(Name::Reg(register)) => register,
            Some(name @ Name::Region(index, _)) => {
                let Region { variable: it, extent, is_writable, .. } = &self.kernel.regions[index];
                if space.is_some_and(|space| space != it.space) || !inst.can_access(it.space) {
                    return None;
                } else if space.replace(it.space).is_none() {
                    inst.set_space(it.space);
                }
                let is_inside = offset.checked_add(bytes).is_some_and(|end| end <= it.size as u64);
                let is_aligned = (offset | it.align as u64) % bytes == 0;
                let is_allowed = *extent == Extent::Static && (*is_writable || !writes);
                if is_inside && is_aligned && is_allowed && !is_copy_source {
                    if writes {
                        self.kernel.written_unchecked.insert(index);
                    }
                    return Some(None);
                }
                self.take_address(name);
                self.define(64, "mov.u64", &[Operand::Name(name)])
            }
            Some(Name::Special(_)) => return None,
            None => self.define(64, "mov.u64", &[integer(0)]),
        };
        let is_narrow = matches!(space, Some(Space::Shared | Space::Local));
        // PTX gives a meaning only to an offset of 32 bits.
        let fits = i32::try_from(offset as i64).is_ok();
        if !fits || !matches!((self.kernel.registers[base.0], is_narrow), (64, _) | (32, true)) {
            return None;
        }
        inst.operands[operand] = Operand::Address(Some(Name::Reg(base)), offset);
        let length = if is_copy_source { Some(self.copy_length(inst, bytes)?) } else { None };
        Some(Some(Access {
            operand,
            base,
            offset,
            space,
            bytes,
            writes,
            length,
            regions: Vec::new(),
        }))
    }

    /// Gives an asynchronous copy a register with the bytes to read, which are at most its size.
    fn copy_length(&mut self, inst: &mut Inst<'t>, bytes: u64) -> Option<Reg> {
        let length = match inst.operands[3..] {
            [] => self.define(32, "mov.u32", &[integer(bytes)]),
            [Operand::Name(Name::Reg(ignores))] if self.kernel.registers[ignores.0] == 1 => {
                self.define(32, "selp.u32", &[integer(0), integer(bytes), ignores.into()])
            }
            [ref length @ (Operand::Name(_) | Operand::Literal(Literal::Integer(_)))] => {
                self.define(32, "min.u32", &[length.clone(), integer(bytes)])
            }
            _ => return None,
        };
        inst.operands.splice(3.., [length.into()]);
        Some(length)
    }
}
