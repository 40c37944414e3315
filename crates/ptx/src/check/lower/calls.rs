//! Inlines calls.

use super::names::Scope;
use super::{Lowering, Step, cannot_check};
use crate::check::ir::*;
use crate::check::region::Storage;
use crate::check::symbols::quote;
use crate::{Function, Operand, Space, Variable};

impl<'m, 't> Lowering<'_, 'm, 't> {
    pub(super) fn call(&mut self, operands: &[Operand<&'t str>]) -> Step {
        use Operand::{List, Name};
        let (results, name, args) = match operands {
            [Name(name)] => (&[][..], name, &[][..]),
            [Name(name), List(args)] => (&[][..], name, &args[..]),
            [List(results), Name(name)] => (&results[..], name, &[][..]),
            [List(results), Name(name), List(args)] => (&results[..], name, &args[..]),
            _ => return Err("an indirect call cannot be checked".into()),
        };
        let results = self.operands(results)?;
        let args = self.operands(args)?;
        match (self.symbols.functions.get(name), *name, &results[..], &args[..]) {
            (Some(function), ..) if !function.is_kernel => self.inline(function, &results, &args),
            (_, "vprintf", [result], [format, values]) => self.printf(result, format, values),
            (_, "__assertfail", _, [condition, ..]) => {
                self.failed_assertion(condition);
                Ok(())
            }
            _ => Err(format!("a call of {}", cannot_check(name))),
        }
    }

    pub(super) fn inline(
        &mut self,
        function: &'m Function<'t>,
        results: &[Arg<'t>],
        args: &[Arg<'t>],
    ) -> Step {
        if function.params.len() != args.len() || function.results.len() != results.len() {
            return Err(format!(
                "a call of `{}` does not fit its parameters",
                quote(function.name)
            ));
        }
        let place = self.kernel.place;
        let outer_scopes = std::mem::replace(&mut self.scopes, vec![Scope::default()]);
        for (formal, actual) in function.params.iter().zip(args) {
            if let Some(own) = self.bind(formal, actual)? {
                self.assign(&own, actual, formal.ty.name)?;
            }
        }
        let mut returned = Vec::new();
        for (formal, actual) in function.results.iter().zip(results) {
            if let Some(own) = self.bind(formal, actual)? {
                returned.push((actual, own, formal.ty.name));
            }
        }

        let end = self.kernel.names.label();
        let outer_label = self.return_label.replace(end);
        self.body(function)?;
        self.return_label = outer_label;
        self.scopes = outer_scopes;
        self.kernel.place = place;
        self.kernel.push(Kind::Label(end));
        for (actual, own, ty) in returned {
            self.assign(actual, &own, ty)?;
        }
        Ok(())
    }

    /// Declares a parameter. It is the caller's variable if both are `.param`s. Otherwise it is a
    /// new one, which is returned.
    fn bind(&mut self, formal: &'m Variable<'t>, actual: &Arg<'t>) -> Step<Option<Arg<'t>>> {
        if let (Space::Param, &Operand::Name(name @ Name::Region(region))) = (formal.space, actual)
        {
            if self.kernel.region(region).storage == Storage::CallParam {
                self.scopes[0].names.insert(formal.name, name);
                return Ok(None);
            }
        }
        self.declare(formal)?;
        Ok(Some(Operand::Name(self.resolve(formal.name)?)))
    }

    /// Copies a value between registers and `.param`s.
    pub(super) fn assign(&mut self, to: &Arg<'t>, from: &Arg<'t>, ty: &'t str) -> Step {
        let address = |operand: &Arg<'t>| match *operand {
            Operand::Name(name @ Name::Region(_)) => Some(Operand::Address(Some(name), 0)),
            _ => None,
        };
        let (name, operands) = match (address(to), address(from)) {
            (Some(to), None) => ("st", vec![to, from.clone()]),
            (None, Some(from)) => ("ld", vec![to.clone(), from]),
            (None, None) => ("mov", vec![to.clone(), from.clone()]),
            _ => return Err("a kernel's parameter cannot be passed on in this form".into()),
        };
        self.add(None, name, vec![ty], operands)
    }
}
