//! Inlines device functions, and rewrites the calls of `printf` and `assert`.

use super::flatten::{Flattener, Scope, Step};
use super::format;
use super::ir::*;
use super::symbols::string_in;
use crate::{Function, Operand, Space, Variable, limits};

const NOT_CONSTANT: &str = "the format of `printf` is not a constant";

impl<'m, 't> Flattener<'_, 'm, 't> {
    pub fn call(&mut self, operands: &[Operand<&'t str>]) -> Step {
        use Operand::{List, Name};
        let (results, name, args) = match operands {
            [Name(name)] => (&[][..], name, &[][..]),
            [Name(name), List(args)] => (&[][..], name, &args[..]),
            [List(results), Name(name)] => (&results[..], name, &[][..]),
            [List(results), Name(name), List(args)] => (&results[..], name, &args[..]),
            _ => return Err("an indirect call cannot be checked".into()),
        };
        let mut resolve = |all: &[Operand<&'t str>]| -> Step<Vec<_>> {
            all.iter().map(|it| it.try_map(&mut |name| self.resolve(name))).collect()
        };
        let (results, args) = (resolve(results)?, resolve(args)?);
        match (self.symbols.functions.get(name), *name, &results[..], &args[..]) {
            (Some(function), ..) if !function.is_kernel => self.inline(function, &results, &args),
            (_, "vprintf", [result], [format, values]) => self.printf(result, format, values),
            (_, "__assertfail", _, [condition, ..]) => {
                let text =
                    self.string_at(condition).map(|it| String::from_utf8_lossy(&it.0).into_owned());
                let text = text.map_or("an assertion".into(), |it| format!("the assertion `{it}`"));
                self.push(Kind::Fail(None, format!("failed {text}")));
                Ok(())
            }
            _ => Err(format!("a call of `{name}` cannot be checked")),
        }
    }

    fn inline(
        &mut self,
        function: &'m Function<'t>,
        results: &[Arg<'t>],
        args: &[Arg<'t>],
    ) -> Step {
        let Function { name, params, results: formal_results, .. } = function;
        if self.callers.iter().any(|caller| caller.0 == *name) {
            return Err(format!("the recursion of `{name}` cannot be checked"));
        } else if self.callers.len() == limits::NESTING {
            return Err(format!("calls are nested more than {} deep", limits::NESTING));
        } else if (params.len(), formal_results.len()) != (args.len(), results.len()) {
            return Err(format!("a call of `{name}` does not fit its parameters"));
        }
        let (end, place) = (self.kernel.label(), self.place);
        let outer = std::mem::replace(&mut self.scopes, vec![Scope::default()]);
        for (formal, actual) in params.iter().zip(args) {
            self.bind(formal, actual)?.map(|own| self.assign(&own, actual, formal)).transpose()?;
        }
        let returned = formal_results.iter().zip(results).map(|(it, actual)| self.bind(it, actual));
        let returned = returned.collect::<Step<Vec<_>>>()?;
        self.callers.push((name, end));
        self.body(function)?;
        self.callers.pop();
        (self.scopes, self.place) = (outer, place);
        self.push(Kind::Label(end));
        for ((formal, actual), own) in formal_results.iter().zip(results).zip(returned) {
            own.map(|own| self.assign(actual, &own, formal)).transpose()?;
        }
        Ok(())
    }

    /// Declares a parameter. It is the caller's variable if both are `.param`s, and otherwise new.
    fn bind(&mut self, formal: &'m Variable<'t>, actual: &Arg<'t>) -> Step<Option<Arg<'t>>> {
        match *actual {
            Operand::Name(name @ Name::Region(index, _))
                if formal.space == Space::Param
                    && self.kernel.regions[index].variable.space == Space::Local =>
            {
                self.scopes[0].names.insert(formal.name, name);
                Ok(None)
            }
            _ => self
                .declare(formal)
                .and_then(|()| self.resolve(formal.name))
                .map(|it| Some(Operand::Name(it))),
        }
    }

    /// Copies a value of `like`'s size between registers and `.param`s.
    fn assign(&mut self, to: &Arg<'t>, from: &Arg<'t>, like: &Variable<'t>) -> Step {
        let address = |operand: &Arg<'t>| match *operand {
            Operand::Name(name @ Name::Region(..)) => Some(Operand::Address(Some(name), 0)),
            _ => None,
        };
        let mut inst = match (address(to), address(from)) {
            (Some(to), None) => instruction("st", vec![to, from.clone()]),
            (None, Some(from)) => instruction("ld", vec![to.clone(), from]),
            (None, None) => instruction("mov", vec![to.clone(), from.clone()]),
            _ => return Err("a kernel's parameter cannot be passed on in this form".into()),
        };
        inst.modifiers.push(like.ty.name);
        self.add(inst)
    }

    /// The driver follows the format without a check, and reads what that tells it to. So it gets
    /// copies of both the format and the values, which the kernel cannot reach.
    fn printf(&mut self, result: &Arg<'t>, format: &Arg<'t>, values: &Arg<'t>) -> Step {
        let (format, registers) = self.string_at(format).ok_or(NOT_CONSTANT)?;
        self.constants.extend(registers.into_iter().map(|it| (it, self.place)));
        let (sizes, from) = (format::value_sizes(&format)?, self.kernel.register(64));
        let like = |name| Variable {
            ty: crate::Type { name, bits: 0 },
            ..Variable::bytes(Space::Local, 0)
        };
        self.assign(&from.into(), values, &like("b64"))?;
        let arguments = self.region(Variable::bytes(Space::Local, 8 * sizes.len() + 8), None, true);
        let mut offset = 0;
        for size in sizes {
            offset = u64::next_multiple_of(offset, size);
            let (value, [load, store]) = match size {
                4 => (self.kernel.register(32), ["ld.b32", "st.local.b32"]),
                _ => (self.kernel.register(64), ["ld.b64", "st.local.b64"]),
            };
            let source = Operand::Address(Some(Name::Reg(from)), offset);
            self.add(instruction(load, vec![value.into(), source]))?;
            let target = Operand::Address(Some(arguments), offset);
            self.add(instruction(store, vec![target, value.into()]))?;
            offset += size;
        }
        let count = self.kernel.register(32);
        self.push(Kind::Printf { format, arguments, result: count });
        self.assign(result, &count.into(), &like("b32"))
    }

    /// The initial text of the variable whose address an argument was last given, and the registers
    /// that the address went through.
    fn string_at(&self, argument: &Arg<'t>) -> Option<(Vec<u8>, Vec<Reg>)> {
        let &Operand::Name(mut name) = argument else { return None };
        let mut registers = Vec::new();
        for inst in self.kernel.ops.iter().rev().filter_map(Op::inst) {
            let from = match inst.operands[..] {
                [Operand::Name(to) | Operand::Address(Some(to), 0), ref from @ ..]
                    if to == name =>
                {
                    from
                }
                _ => continue,
            };
            let (&[Operand::Name(from)], "mov" | "cvta" | "st") = (from, inst.opcode) else {
                return None;
            };
            match from {
                Name::Reg(register) => registers.push(register),
                Name::Region(index, _) => {
                    return Some((string_in(&self.kernel.regions[index].variable)?, registers));
                }
                Name::Special(_) => return None,
            }
            name = from;
        }
        None
    }

    pub fn check_constants(&mut self) -> Step {
        let mut writes = vec![0usize; self.kernel.registers.len()];
        self.kernel.ops.iter().flat_map(Op::outputs).for_each(|it| writes[it.0] += 1);
        let Some(&(_, place)) = self.constants.iter().find(|it| writes[it.0.0] > 1) else {
            return Ok(());
        };
        self.place = place;
        Err(NOT_CONSTANT.into())
    }
}
