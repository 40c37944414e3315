//! Pointers into a kernel's arrays, and the accesses through them.

use super::builder::Builder;
use super::ir::*;

impl Builder<'_> {
    /// Appends the address of an array, with the bias unless the accesses have that.
    pub fn base(&mut self, array: usize, bits: u32) -> Reg {
        let memory = self.kernel.memory;
        let mut base = self.read(bits, Input::Array(array));
        if memory.is_buffer() != self.is_generic {
            let op = if self.is_generic { Op::ToGeneric } else { Op::FromGeneric };
            base = self.compute(op, Type::unsigned(64), &[base.into()]);
        }
        if self.kernel.has_bias_in_offsets {
            return base;
        }
        self.apply(Op::Add, base, Operand::Bias)
    }

    /// The first array's address, or for some threads the second's.
    pub fn any_base(&mut self) -> Reg {
        let [first, second] = self.bases[..] else { return self.bases[0] };
        let guard = self.guard();
        if self.rng.bool() {
            let sources = [first.into(), second.into(), guard.0.into()];
            return self.compute(Op::Select, Type::unsigned(first.bits), &sources);
        }
        let chosen = self.copy(first.bits, first);
        self.assign_if(guard, chosen, second.into());
        chosen
    }

    /// The bytes between elements. They are seldom such that an access can be misaligned.
    pub fn stride(&mut self) -> i64 {
        match self.rng.u8(..16) {
            0 => (self.width / 2).max(1),
            1 => self.width * 3,
            2 | 3 => self.width * 2,
            _ => self.width,
        }
    }

    /// The address of an element, in one of the forms that compilers give it.
    pub fn element(&mut self, base: Reg, index: Reg) -> Reg {
        let stride = self.stride();
        let is_wide = 2 * index.bits == base.bits && self.rng.bool();
        let (op, index) = if is_wide {
            (Op::MultiplyWide, index)
        } else {
            (Op::Multiply, self.resize(index, base.bits))
        };
        let offset = match self.rng.u8(..3) {
            0 => {
                let ty = self.any_type(index.bits);
                return self.compute(op, ty, &[index.into(), stride.into(), base.into()]);
            }
            1 if !is_wide => self.apply(Op::ShiftLeft, index, i64::from(stride.ilog2())),
            _ => self.apply(op, index, stride),
        };
        let op = if self.one_in(8) { Op::Subtract } else { Op::Add };
        self.apply(op, base, offset)
    }

    /// Appends an access at a constant distance from a pointer.
    pub fn access(&mut self, pointer: Reg, distance: i64, guard: Option<Guard>) {
        // A pointer before its array may lie outside its window, where no conversion is defined.
        let must_add_first = self.converts_late && distance > 0;
        let (pointer, offset) = if self.one_in(3) || must_add_first {
            (self.apply(Op::Add, pointer, distance), 0)
        } else {
            (pointer, distance)
        };
        let (pointer, is_generic) = self.in_any_window(pointer);
        let bytes = if self.one_in(12) { (self.width / 2).max(1) } else { self.width };
        let memory = self.kernel.memory;
        let can_copy = memory.is_buffer() && !is_generic && bytes >= 4;
        let can_reduce = bytes == 4 && memory != Memory::Local;
        let action = match self.pick(self.actions) {
            Action::Load if can_copy && self.copies => Action::Copy(self.source_size(bytes)),
            Action::Store if can_reduce && self.one_in(4) => Action::Reduce,
            action => action,
        };
        let access = Access { action, pointer, is_generic, offset, bytes };
        self.kernel.insts.push((guard, Inst::Access(access)));
    }

    /// Appends some accesses that one check may serve.
    pub fn accesses(&mut self, pointer: Reg) {
        let guard = self.one_in(5).then(|| self.guard());
        for _ in 0..self.pick(&[1, 1, 1, 2, 3]) {
            let mut distance = self.width * self.rng.i64(-2..3);
            if self.one_in(40) {
                distance += self.width / 2;
            }
            let guard = if self.one_in(8) { None } else { guard };
            self.access(pointer, distance, guard);
        }
    }

    fn source_size(&mut self, most: i64) -> Reg {
        let size = self.small(32);
        if self.rng.bool() {
            return self.apply(Op::Minimum, size, most);
        }
        let is_read = self.guard_on(size).0;
        self.compute(Op::Select, Type::unsigned(32), &[most.into(), 0.into(), is_read.into()])
    }

    /// The same address, perhaps converted, and whether it is then generic.
    fn in_any_window(&mut self, pointer: Reg) -> (Reg, bool) {
        if !self.converts_late {
            return (pointer, self.is_generic);
        }
        let wide = Type::unsigned(64);
        let mut pointer = pointer;
        if pointer.bits == 32 {
            pointer = self.convert(pointer, Type::unsigned(32), 64);
        }
        let mut is_generic = self.is_generic;
        for _ in 0..self.rng.u8(..3) {
            let op = if is_generic { Op::FromGeneric } else { Op::ToGeneric };
            pointer = self.compute(op, wide, &[pointer.into()]);
            is_generic = !is_generic;
        }
        if self.kernel.memory.is_shared() && !is_generic && self.rng.bool() {
            pointer = self.convert(pointer, wide, 32);
        }
        (pointer, is_generic)
    }
}
