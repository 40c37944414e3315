//! Branches, calls and the stack.

use super::{Decoded, Decoder, invalid, require};
use crate::FaultKind;
use crate::ir::{FRAME, Kind, Slot, Src, window};
use crate::load::Symbol;
use crate::types::Type;
use crate::{Literal, Operand};

/// An argument or a result of a call, and the register or constant that its slot stands for.
type Passed = (Slot, Option<Src>);

impl<'t> Decoder<'_, '_, 't> {
    pub(super) fn branch(&mut self) -> Decoded {
        self.flag("uni");
        match (self.opcode, self.operands) {
            ("bra", &[Operand::Name(label)]) => {
                let label = self.body.label(label, self.line);
                self.emit(Kind::Branch(label), &[], &[]);
            }
            ("brx", &[_, Operand::Name(name)]) if self.flag("idx") => {
                let Symbol::BranchTargets(list) = self.symbol(name)? else {
                    return Err(invalid(format_args!("`{name}` is no list of labels")));
                };
                let index = self.source(0, Type::U32)?;
                let targets = self.body.branch_targets(list);
                self.emit(Kind::BranchIndexed(targets), &[], &[index]);
            }
            _ => return Err(invalid("its operands name no target")),
        }
        Ok(())
    }

    pub(super) fn call(&mut self) -> Decoded {
        self.flag("uni");
        let (results, rest) = match self.operands {
            [Operand::List(results), rest @ ..] => (&results[..], rest),
            rest => (&[][..], rest),
        };
        let (name, params, rest) = match rest {
            [Operand::Name(name), Operand::List(params), rest @ ..] => (*name, &params[..], rest),
            [Operand::Name(name), rest @ ..] => (*name, &[][..], rest),
            _ => return Err(invalid("it names no function")),
        };
        let (callee, address, formals) = match (self.symbol(name)?, rest) {
            (Symbol::Function(index), []) => {
                let function = &self.body.loader.module.functions[index];
                if function.params.len() != params.len() || function.results.len() != results.len()
                {
                    return Err(invalid(format_args!("`{name}` has other parameters or results")));
                }
                let formals = function.params.clone();
                (Some(index), self.constant(window::FUNCTION + index as u64)?, formals)
            }
            (Symbol::Register(..), [Operand::Name(targets)]) => {
                self.symbol(targets)?;
                (None, Src::Register(self.register(name, Type::U64)?), Vec::new())
            }
            _ => return Err(invalid(format_args!("`{name}` cannot be called like this"))),
        };
        self.body.loader.links.call(self.body.function, callee, self.line);

        let params: Vec<_> = (params.iter().enumerate())
            .map(|(index, param)| self.passed(param, formals.get(index)))
            .collect::<Decoded<_>>()?;
        let results: Vec<_> =
            results.iter().map(|result| self.passed(result, None)).collect::<Decoded<_>>()?;
        let frame = Src::Register(FRAME);
        for &(slot, value) in &params {
            if let Some(value) = value {
                self.emit(Kind::Store(slot.access()), &[], &[frame, value]);
            }
        }
        let slots = |passed: &[Passed]| passed.iter().map(|&(slot, _)| slot).collect();
        self.emit(Kind::Call { params: slots(&params), results: slots(&results) }, &[], &[address]);
        for (slot, value) in results {
            if let Some(Src::Register(register)) = value {
                let load = Kind::Load { at: slot.access(), signed: false, polls: false };
                self.emit(load, &[register], &[frame]);
            }
        }
        Ok(())
    }

    /// Arguments and results are always passed on the stack, so a register or a constant gets a
    /// slot.
    fn passed(&mut self, operand: &Operand<'t>, formal: Option<&Slot>) -> Decoded<Passed> {
        let ty = match *operand {
            Operand::Name(name) => match self.symbol(name)? {
                Symbol::StackParam(slot) => return Ok((slot, None)),
                Symbol::Register(_, ty) if ty.bits <= 64 => ty,
                _ => return Err(invalid(format_args!("`{name}` cannot be passed"))),
            },
            Operand::Literal(Literal::Integer(_)) => Type::U64,
            Operand::Literal(Literal::Double(_)) if formal.is_none_or(|slot| slot.size != 4) => {
                Type::F64
            }
            _ => Type::F32,
        };
        let slot = self.body.stack_param(ty.bytes(), ty.bytes()).map_err(invalid)?;
        Ok((slot, Some(self.value(operand, ty)?)))
    }

    pub(super) fn leave(&mut self) -> Decoded {
        let kind = match self.opcode {
            "ret" => {
                self.flag("uni");
                for (register, slot) in self.body.result_registers.clone() {
                    let src = [FRAME, register].map(Src::Register);
                    self.emit(Kind::Store(slot.access()), &[], &src);
                }
                if self.body.is_kernel { Kind::Exit } else { Kind::Return }
            }
            "exit" => Kind::Exit,
            opcode => Kind::Fail(FaultKind::Trap, format!("the thread executed `{opcode}`").into()),
        };
        self.emit(kind, &[], &[]);
        self.arity(0)
    }

    pub(super) fn stack(&mut self) -> Decoded {
        let ty = self.ty_among(&["u64"])?;
        match self.opcode {
            "alloca" => {
                let has_alignment = self.operands.len() == 3;
                self.arity(2 + usize::from(has_alignment))?;
                let align = if has_alignment { self.immediate(2)? } else { 8 };
                require(align.is_power_of_two() && align <= cuda_ptx::limits::ALIGNMENT)?;
                let (size, dst) = (self.source(1, ty)?, self.destination(0, ty)?);
                self.emit(Kind::Alloca { align: align as usize }, &[dst], &[size]);
            }
            "stacksave" => {
                let (dst, []) = self.signature(ty, [])?;
                self.emit(Kind::StackSave, &[dst], &[]);
            }
            _ => {
                self.arity(1)?;
                let top = self.source(0, ty)?;
                self.emit(Kind::StackRestore, &[], &[top]);
            }
        }
        Ok(())
    }

    /// A kernel starts only when the one before it has ended, so there is nothing to wait for.
    pub(super) fn grid_dependency(&mut self) -> Decoded {
        require(self.one_of(&["launch_dependents", "wait"]).is_some()).and(self.arity(0))
    }

    pub(super) fn sleep(&mut self) -> Decoded {
        let ty = self.ty_among(&["u32"])?;
        self.source(0, ty)?;
        self.emit(Kind::Sleep, &[], &[]);
        self.arity(1)
    }
}
