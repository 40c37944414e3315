//! A kernel that is being generated, and the steps that append to it.

use fastrand::Rng;

use super::ir::*;

pub struct Builder<'r> {
    pub rng: &'r mut Rng,
    pub kernel: Kernel,
    /// The bytes of most accesses, and the actions that they choose from.
    pub width: i64,
    pub actions: &'static [Action],
    /// Whether the pointers to the arrays are generic.
    pub is_generic: bool,
    /// Whether a pointer may be converted just before its access.
    pub converts_late: bool,
    /// Whether the loads that can be are `cp.async`.
    pub copies: bool,
    /// `Some` if each leaf of an expression is the thread's index along the next axis, plus a small
    /// constant. Two operands then reach the ends of their ranges in every combination.
    pub next_axis: Option<usize>,
    /// The pointer that all others are derived from, and one to the second array.
    pub bases: Vec<Reg>,
}

impl Builder<'_> {
    pub fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// A type of either sign.
    pub fn any_type(&mut self, bits: u32) -> Type {
        Type { bits, is_signed: self.rng.bool() }
    }

    pub fn register(&mut self, bits: u32) -> Reg {
        let register = Reg { index: self.kernel.registers.len(), bits };
        self.kernel.registers.push(register);
        register
    }

    pub fn label(&mut self) -> usize {
        self.kernel.labels += 1;
        self.kernel.labels - 1
    }

    pub fn push(&mut self, inst: Inst) {
        self.kernel.insts.push((None, inst));
    }

    pub fn push_guarded(&mut self, guard: Guard, inst: Inst) {
        self.kernel.insts.push((Some(guard), inst));
    }

    pub fn read(&mut self, bits: u32, input: Input) -> Reg {
        let to = self.register(bits);
        self.push(Inst::Read(to, input));
        to
    }

    /// Appends an operation whose result goes to a new register.
    pub fn compute(&mut self, op: Op, ty: Type, sources: &[Operand]) -> Reg {
        let bits = match op {
            Op::Compare(_) => 1,
            Op::MultiplyWide => 2 * ty.bits,
            _ => ty.bits,
        };
        let to = self.register(bits);
        self.push(Inst::Compute(op, ty, to, sources.to_vec()));
        to
    }

    /// Appends an operation of either sign on a register and another operand.
    pub fn apply(&mut self, op: Op, first: Reg, second: impl Into<Operand>) -> Reg {
        let ty = self.any_type(first.bits);
        self.compute(op, ty, &[first.into(), second.into()])
    }

    /// As `apply`, but the result replaces the register's value.
    pub fn update(&mut self, op: Op, register: Reg, second: impl Into<Operand>) {
        let ty = self.any_type(register.bits);
        self.push(Inst::Compute(op, ty, register, vec![register.into(), second.into()]));
    }

    pub fn copy(&mut self, bits: u32, source: impl Into<Operand>) -> Reg {
        self.compute(Op::Move, Type::unsigned(bits), &[source.into()])
    }

    pub fn assign_if(&mut self, guard: Guard, to: Reg, source: Operand) {
        let ty = Type::unsigned(to.bits);
        self.push_guarded(guard, Inst::Compute(Op::Move, ty, to, vec![source]));
    }

    pub fn convert(&mut self, source: Reg, from: Type, bits: u32) -> Reg {
        let to = self.register(bits);
        self.push(Inst::Compute(Op::Convert, from, to, vec![source.into()]));
        to
    }

    /// Extends with a sign or without, or truncates.
    pub fn resize(&mut self, source: Reg, bits: u32) -> Reg {
        if source.bits == bits {
            return source;
        }
        let from = self.any_type(source.bits);
        self.convert(source, from, bits)
    }
}
