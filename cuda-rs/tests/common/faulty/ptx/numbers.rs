//! Integer expressions. Their threads mostly reach the ends of the ranges that the pass infers, so
//! a range that is too narrow by one is seen.

use super::builder::Builder;
use super::ir::Comparison::*;
use super::ir::*;

const COMPARISONS: [Comparison; 6] = [Eq, Ne, Lt, Le, Gt, Ge];

impl Builder<'_> {
    /// A small constant, or one near to where a type wraps.
    pub fn constant(&mut self, bits: u32) -> i64 {
        let constant = match self.rng.u8(..10) {
            0..4 => self.rng.i64(0..12),
            4 | 5 => self.rng.i64(-20..0),
            6 => self.rng.i64(12..70),
            7 => (1i64 << self.rng.u32(..bits)).wrapping_sub(self.rng.i64(0..2)),
            _ => {
                let narrower = self.pick(&[8, 16, 32, bits, bits]).min(bits);
                (1i64 << (narrower - 1)).wrapping_add(self.rng.i64(-12..4))
            }
        };
        Type::signed(bits).read(constant as u64) as i64
    }

    /// A number below 256 that mostly differs between threads.
    pub fn small(&mut self, bits: u32) -> Reg {
        let input = match self.rng.u8(..16) {
            0..7 => Input::Thread(0),
            7..10 => Input::Thread(1),
            10 => Input::Thread(2),
            11 => Input::Lane,
            12 => Input::Threads(self.rng.usize(..2)),
            13 => Input::Block,
            _ => Input::Loaded(Type::unsigned(8)),
        };
        let value = self.read(32, input);
        self.resize(value, bits)
    }

    fn leaf(&mut self, bits: u32) -> Reg {
        if let Some(axis) = self.next_axis {
            self.next_axis = Some(1 - axis);
            let index = self.read(32, Input::Thread(axis));
            let index = self.resize(index, bits);
            let constant = self.rng.i64(-4..5);
            return self.apply(Op::Add, index, constant);
        }
        let value = match self.rng.u8(..20) {
            0 => self.read(bits, Input::Parameter),
            1 | 2 => {
                let loaded = self.pick(&[8, 8, 16, 32, 64]).min(bits);
                let ty = self.any_type(loaded);
                self.read(bits, Input::Loaded(ty))
            }
            3 => self.read(bits, Input::UnwrittenLocal),
            _ => self.small(bits),
        };
        if self.rng.bool() {
            return value;
        }
        let constant = self.constant(bits);
        self.apply(Op::Add, value, constant)
    }

    /// A condition that mostly holds for some threads only.
    pub fn guard(&mut self) -> Guard {
        let value = self.small(32);
        self.guard_on(value)
    }

    pub fn guard_on(&mut self, value: Reg) -> Guard {
        let comparison = self.pick(&COMPARISONS);
        let limit = self.rng.i64(0..6);
        Guard(self.apply(Op::Compare(comparison), value, limit), self.rng.bool())
    }

    fn operand(&mut self, bits: u32, depth: u32) -> Operand {
        let odds = if self.next_axis.is_some() { 4 } else { 2 };
        if self.one_in(odds) { self.constant(bits).into() } else { self.number(bits, depth).into() }
    }

    /// An expression with operations nested up to `depth` deep.
    pub fn number(&mut self, bits: u32, depth: u32) -> Reg {
        if depth == 0 {
            return self.leaf(bits);
        }
        let depth = self.rng.u32(..depth);
        match self.rng.u8(..30) {
            0..13 => self.binary(bits, depth),
            13..17 => self.shift(bits, depth),
            17 => {
                let op = self.pick(&[Op::Negate, Op::Not]);
                let value = self.number(bits, depth);
                self.compute(op, Type::signed(bits), &[value.into()])
            }
            18 | 19 => self.multiply_add(bits, depth),
            20..23 => {
                let source_bits = self.pick(&[16, 32, 64]);
                let source = self.number(source_bits, depth);
                let used = self.pick(&[8, 16, 64, 64]).min(source_bits);
                let from = self.any_type(used);
                self.convert(source, from, bits)
            }
            23..27 => self.select(bits, depth),
            _ => self.rewritten(bits, depth),
        }
    }

    fn binary(&mut self, bits: u32, depth: u32) -> Reg {
        use Op::*;
        let sums = [Add, Subtract, Multiply, Multiply, MultiplyHigh];
        let others = [Divide, Remainder, Minimum, Maximum, And, Or, Xor];
        let op = if self.one_in(3) { self.pick(&sums) } else { self.pick(&others) };
        let first = self.number(bits, depth);
        let second = self.operand(bits, depth);
        self.apply(op, first, second)
    }

    fn shift(&mut self, bits: u32, depth: u32) -> Reg {
        let value = self.number(bits, depth);
        let count: Operand = match self.rng.u8(..4) {
            0 => self.read(32, Input::Thread(1)).into(),
            1 => self.rng.i64(i64::from(bits) - 6..i64::from(bits) + 3).into(),
            _ => self.rng.i64(0..5).into(),
        };
        if bits > 16 && self.one_in(5) {
            let length = self.rng.i64(0..7);
            let sources = [value.into(), count, length.into()];
            return self.compute(Op::BitField, Type::unsigned(bits), &sources);
        }
        let op = self.pick(&[Op::ShiftLeft, Op::ShiftRight]);
        self.apply(op, value, count)
    }

    fn multiply_add(&mut self, bits: u32, depth: u32) -> Reg {
        let is_wide = bits > 16 && self.rng.bool();
        let (op, from) = if is_wide { (Op::MultiplyWide, bits / 2) } else { (Op::Multiply, bits) };
        let mut sources = vec![self.number(from, depth).into(), self.operand(from, depth)];
        if self.rng.bool() {
            sources.push(self.operand(bits, depth));
        }
        let ty = self.any_type(from);
        self.compute(op, ty, &sources)
    }

    /// A `selp` whose condition compares one of its operands, as a clamp does.
    fn select(&mut self, bits: u32, depth: u32) -> Reg {
        let value = self.number(bits, depth);
        let limit = if self.one_in(3) { self.operand(bits, 0) } else { self.rng.i64(0..5).into() };
        let comparison = self.pick(&COMPARISONS);
        let condition = self.apply(Op::Compare(comparison), value, limit);
        let other = if self.one_in(3) { self.operand(bits, 0) } else { self.rng.i64(0..3).into() };
        let mut sources = [value.into(), other, condition.into()];
        self.rng.shuffle(&mut sources[..2]);
        self.compute(Op::Select, Type::unsigned(bits), &sources)
    }

    /// A register with several writes, or with one that may not happen.
    fn rewritten(&mut self, bits: u32, depth: u32) -> Reg {
        let first = self.number(bits, depth);
        let register = if self.one_in(3) { self.register(bits) } else { self.copy(bits, first) };
        let second = self.operand(bits, depth);
        let guard = self.guard();
        let label = self.label();
        match self.rng.u8(..4) {
            0 => self.assign_if(guard, register, second),
            1 | 2 => {
                self.push_guarded(guard, Inst::Branch(label));
                self.push(Inst::Compute(Op::Move, Type::unsigned(bits), register, vec![second]));
                self.push(Inst::Label(label));
            }
            _ => {
                let trips = self.rng.i64(1..40);
                let left = self.copy(32, trips);
                self.push(Inst::Label(label));
                let op = self.pick(&[Op::Add, Op::Add, Op::Subtract, Op::Xor, Op::Maximum]);
                self.update(op, register, second);
                self.update(Op::Subtract, left, 1);
                let has_more = self.apply(Op::Compare(Ne), left, 0);
                self.push_guarded(Guard(has_more, true), Inst::Branch(label));
            }
        }
        register
    }

    /// Often keeps only some bits of a number, so that values far apart give nearby addresses.
    pub fn narrowed(&mut self, value: Reg) -> Reg {
        match self.rng.u8(..8) {
            0 | 1 => self.apply(Op::ShiftRight, value, i64::from(value.bits) - 5),
            2 => {
                let mask = self.rng.i64(1..128);
                self.apply(Op::And, value, mask)
            }
            _ => value,
        }
    }
}
