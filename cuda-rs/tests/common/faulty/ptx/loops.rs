//! Loops of one basic block, which the pass may test once for all their iterations.

use super::builder::Builder;
use super::ir::Comparison::*;
use super::ir::*;

/// A loop whose body is being appended.
pub struct Loop {
    pub counter: Reg,
    pub start: usize,
    step: i64,
    limit: Reg,
}

impl Builder<'_> {
    /// Begins a loop that counts from about `first`, for about `trips` iterations.
    pub fn open_loop(&mut self, bits: u32, first: i64, trips: i64) -> Loop {
        let step = self.pick(&[1, 1, 1, 2, 3, -1, -2]);
        let mut start = self.copy(bits, first);
        if self.one_in(3) {
            let own = self.small(bits);
            start = self.apply(Op::Add, own, first);
        }
        let beyond = self.pick(&[0, 0, 1]);
        let limit = self.apply(Op::Add, start, step * trips + beyond);
        let counter = self.copy(bits, start);
        self.kernel.loop_registers.extend([counter.index, limit.index]);
        let start = self.label();
        self.push(Inst::Label(start));
        Loop { counter, start, step, limit }
    }

    pub fn close_loop(&mut self, open: Loop) {
        let Loop { counter, start, step, limit } = open;
        self.update(Op::Add, counter, step);
        let is_swapped = self.one_in(4);
        // Each comparison, with whether the loop goes on if it holds.
        let forms = if (step > 0) != is_swapped {
            [(Lt, true), (Le, true), (Ge, false), (Gt, false), (Ne, true)]
        } else {
            [(Gt, true), (Ge, true), (Le, false), (Lt, false), (Eq, false)]
        };
        let (comparison, goes_on_if) = self.pick(&forms);
        let (left, right) = if is_swapped { (limit, counter) } else { (counter, limit) };
        let holds = self.apply(Op::Compare(comparison), left, right);
        self.push_guarded(Guard(holds, goes_on_if), Inst::Branch(start));
    }

    /// A loop whose addresses follow its counter, another index, or a pointer.
    pub fn single_block_loop(&mut self) {
        let base = self.any_base();
        let own = self.small(32);
        let base = if self.rng.bool() { self.element(base, own) } else { base };
        let pointer = self.copy(base.bits, base);
        let first_index = self.near_wrap(32);
        let index = self.copy(32, first_index);

        let bits = self.pick(&[32, 32, 32, 64, 64, 16]);
        let first = if self.one_in(4) { self.near_wrap(bits) } else { self.rng.i64(-3..50) };
        let trips = self.rng.i64(1..16);
        let open = self.open_loop(bits, first, trips);
        self.push(Inst::Count(1));
        match self.rng.u8(..3) {
            0 => {
                let index = self.function_of(open.counter);
                let element = self.element(base, index);
                self.accesses(element);
            }
            1 => {
                let element = self.element(base, index);
                self.accesses(element);
                let op = self.pick(&[Op::Add, Op::Add, Op::Add, Op::Subtract, Op::Multiply]);
                let step = self.rng.i64(1..3);
                self.update(op, index, step);
            }
            _ => {
                self.accesses(pointer);
                self.advance(pointer, open.counter);
            }
        }
        self.close_loop(open);
    }

    /// A number that is a few steps from 0, or from where a signed number wraps.
    fn near_wrap(&mut self, bits: u32) -> i64 {
        let edge = self.pick(&[0, 1i64 << (bits - 1)]);
        let number = edge.wrapping_add(self.rng.i64(-8..4));
        Type::signed(bits).read(number as u64) as i64
    }

    /// Most of these have a constant step, and the others only seem to at first.
    fn function_of(&mut self, counter: Reg) -> Reg {
        let constant = self.rng.i64(1..4);
        match self.rng.u8(..10) {
            0 => self.apply(Op::Multiply, counter, constant),
            1 => self.apply(Op::ShiftLeft, counter, constant),
            2 => self.compute(Op::Not, Type::signed(counter.bits), &[counter.into()]),
            3 | 4 => self.apply(Op::Multiply, counter, counter),
            5 => self.apply(Op::ShiftRight, counter, constant),
            6 => {
                let bits = self.pick(&[16, 32, 64]);
                self.resize(counter, bits)
            }
            _ => counter,
        }
    }

    fn advance(&mut self, pointer: Reg, counter: Reg) {
        let stride = self.stride();
        match self.rng.u8(..8) {
            // Only the low half of this step is small.
            0 | 1 if pointer.bits == 64 => self.update(Op::Add, pointer, (1 << 32) + stride),
            // Every other address is then misaligned.
            2 | 5 => self.update(Op::Add, pointer, self.width + self.width / 2),
            3 => {
                let next = self.element(pointer, counter);
                let ty = Type::unsigned(pointer.bits);
                self.push(Inst::Compute(Op::Move, ty, pointer, vec![next.into()]));
            }
            4 => self.update(Op::Subtract, pointer, stride),
            _ => self.update(Op::Add, pointer, stride),
        }
    }
}
