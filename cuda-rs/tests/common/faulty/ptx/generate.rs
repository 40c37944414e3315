//! Chooses what a kernel is about, and draws kernels until the host can judge one.

use fastrand::Rng;

use super::builder::Builder;
use super::evaluate::{Trace, trace};
use super::ir::Memory::*;
use super::ir::*;
use super::layout::is_near;

/// The proofs that a kernel is aimed at.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Subject {
    /// The range of an expression, in an array of fixed size.
    Ranges,
    /// Linear forms, merged accesses, the index form and the host's bounds.
    Groups,
    /// Dominating checks, and checks that leave their loops.
    Flow,
    /// The copy of a loop.
    Loops,
    /// Accesses between a `mul.f32` and its `add.f32`, which get another address if they fail.
    Products,
}

const FIXED: [Memory; 6] = [Shared, Shared, Shared, Local, Constant, Variable];
const ANY: [Memory; 12] = [
    Argument, Argument, Argument, Argument, Argument, Field, Table, Variable, Constant, Shared,
    Dynamic, Local,
];
const EACH_SPACE: [Memory; 10] =
    [Argument, Argument, Table, Variable, Constant, Shared, Shared, Dynamic, Dynamic, Local];

pub fn kernel(rng: &mut Rng, subject: Subject) -> (Kernel, Trace) {
    loop {
        let mut builder = start(rng, subject);
        match subject {
            Subject::Ranges => builder.indexed_access(),
            Subject::Groups => builder.related_accesses(),
            Subject::Flow => builder.control_flow(),
            Subject::Loops => builder.single_block_loop(),
            Subject::Products => builder.accesses_in_product(),
        }
        let may_be_wild =
            builder.may_be_wild() && (subject != Subject::Ranges || builder.one_in(8));
        let kernel = builder.kernel;
        let Some(trace) = trace(&kernel) else { continue };
        let Some(first) = trace.touches.first() else { continue };
        // The offset of an access has 32 bits.
        let has_room = !kernel.has_bias_in_offsets || first.offset.unsigned_abs() < 1 << 30;
        if has_room && (may_be_wild || trace.touches.iter().all(|touch| is_near(first, touch))) {
            return (kernel, trace);
        }
    }
}

fn start(rng: &mut Rng, subject: Subject) -> Builder<'_> {
    let memories: &[_] = match subject {
        Subject::Ranges => &FIXED,
        Subject::Products => &EACH_SPACE,
        Subject::Groups | Subject::Flow | Subject::Loops => &ANY,
    };
    let memory = *rng.choice(memories).unwrap();
    let is_generic = rng.u8(..5) == 0;
    let converts_late = rng.u8(..6) == 0;
    let actions: &[_] = match rng.u8(..3) {
        // Only a generic store can be aimed at constant memory.
        _ if memory == Constant && (!is_generic || converts_late) => &[Action::Load],
        0 => &[Action::Load],
        1 => &[Action::Store],
        _ => &[Action::Load, Action::Store],
    };
    let copies = rng.bool();
    let is_tight = subject == Subject::Ranges && rng.bool();
    let blocks: &[_] = match subject {
        Subject::Ranges if is_tight => &[[8, 4, 1], [5, 3, 1]],
        Subject::Ranges => &[[8, 4, 1], [4, 4, 2], [5, 3, 1], [16, 1, 1], [11, 3, 1]],
        _ => &[[4, 2, 1], [7, 1, 1], [3, 2, 2]],
    };
    let directives = [Directive::Reqntid, Directive::Reqntid, Directive::Maxntid, Directive::None];
    let kernel = Kernel {
        memory,
        blocks: if rng.u8(..6) == 0 { 2 } else { 1 },
        block: *rng.choice(blocks).unwrap(),
        directive: if is_tight { Directive::Reqntid } else { rng.choice(directives).unwrap() },
        number: rng.choice([0, 3, u64::MAX, 1 << 31, 1 << 32]).unwrap(),
        sums_loads: memory.is_buffer() && matches!(actions, [Action::Load]) && !copies,
        has_bias_in_offsets: !converts_late && rng.bool(),
        registers: Vec::new(),
        loop_registers: Vec::new(),
        labels: 0,
        insts: Vec::new(),
    };
    let width = rng.choice([1, 1, 2, 4, 4, 4, 8, 16]).unwrap();
    let mut builder = Builder {
        rng,
        kernel,
        width,
        actions,
        is_generic,
        converts_late,
        copies,
        next_axis: is_tight.then_some(0),
        bases: Vec::new(),
    };
    let can_be_narrow = !is_generic && (memory.is_shared() || memory == Local);
    let is_narrow = can_be_narrow && !builder.one_in(3);
    let has_two = memory != Dynamic && subject != Subject::Ranges && builder.one_in(5);
    for array in 0..1 + usize::from(has_two) {
        let base = builder.base(array, if is_narrow { 32 } else { 64 });
        builder.bases.push(base);
    }
    builder
}

impl Builder<'_> {
    /// Whether an address that is far from its array is certain to be a violation. A conversion
    /// between windows is not defined for one, and a look-up may find it in another buffer.
    fn may_be_wild(&self) -> bool {
        match self.kernel.memory {
            Argument | Field | Variable => true,
            Table => false,
            Constant | Shared | Dynamic | Local => !self.is_generic && !self.converts_late,
        }
    }

    fn indexed_access(&mut self) {
        let bits = self.pick(&[16, 32, 32, 64]);
        let index = if self.next_axis.is_some() {
            self.number(bits, 1)
        } else {
            let depth = self.rng.u32(1..4);
            let number = self.number(bits, depth);
            self.narrowed(number)
        };
        let element = self.element(self.bases[0], index);
        self.access(element, 0, None);
    }

    /// The index is loaded in the block of its accesses, so their checks cannot come before that.
    fn accesses_in_product(&mut self) {
        let base = self.any_base();
        let loaded = self.read(32, Input::Loaded(Type::signed(32)));
        let index = match self.rng.u8(..3) {
            // Some threads are then far outside the array.
            0 => loaded,
            // The array may then be smaller than one access.
            1 => self.apply(Op::And, loaded, 0),
            _ => self.apply(Op::And, loaded, 7),
        };
        let element = self.element(base, index);
        self.push(Inst::OpenProduct);
        self.accesses(element);
        self.push(Inst::CloseProduct);
    }

    /// Accesses whose indices are, or only seem to be, a constant apart.
    fn related_accesses(&mut self) {
        let base = self.any_base();
        let bits = self.pick(&[32, 32, 32, 64, 64, 16]);
        let depth = self.pick(&[0, 0, 1]);
        let index = self.number(bits, depth);
        // The same draws give each address the same form.
        let form = self.rng.u64(..);
        for _ in 0..self.rng.u8(1..4) {
            let op = self.pick(&[Op::Move, Op::Add, Op::Subtract, Op::Or, Op::Xor]);
            let constant = self.rng.i64(0..5);
            let related = if op == Op::Move { index } else { self.apply(op, index, constant) };
            let outer = std::mem::replace(self.rng, Rng::with_seed(form));
            let element = self.element(base, related);
            *self.rng = outer;
            self.accesses(element);
        }
    }
}
