//! Branches and nested loops, in which accesses share pointers. One check may then cover another
//! or leave its loop, but only where every path agrees.

use super::builder::Builder;
use super::ir::*;

/// What a statement can use.
#[derive(Clone)]
struct Scope {
    pointers: Vec<Reg>,
    /// A pointer that statements may change.
    cursor: Reg,
    counter: Option<Reg>,
    /// Where a jump may go: the kernel's end, and the end of each loop and of its body.
    exits: Vec<usize>,
    depth: u32,
}

/// Appends the statements of one arm of an `if`.
type Arm<B> = fn(&mut B, &Scope);

impl Builder<'_> {
    pub fn control_flow(&mut self) {
        let base = self.any_base();
        let index = self.small(32);
        let pointer = self.element(base, index);
        if matches!(self.actions, [Action::Load, Action::Store]) && self.one_in(4) {
            return self.load_and_later_store(pointer);
        } else if self.one_in(12) {
            return self.access_at_second_entry(pointer);
        }
        let cursor = self.copy(pointer.bits, pointer);
        let end = self.label();
        let pointers = vec![pointer, pointer, pointer, cursor];
        let scope = Scope { pointers, cursor, counter: None, exits: vec![end], depth: 0 };
        self.statements(&scope);
        self.push(Inst::Label(end));
    }

    /// The kernel's only store, to bytes that a load in an earlier block has had checked.
    fn load_and_later_store(&mut self, pointer: Reg) {
        let end = self.label();
        let guard = self.guard();
        self.actions = &[Action::Load];
        self.access(pointer, 0, None);
        self.push_guarded(guard, Inst::Branch(end));
        self.actions = &[Action::Store];
        self.access(pointer, 0, None);
        self.push(Inst::Label(end));
    }

    /// A loop with two entries. The second makes an access on its way, which the loop then repeats.
    fn access_at_second_entry(&mut self, pointer: Reg) {
        let [second, middle] = [(); 2].map(|()| self.label());
        let guard = self.guard();
        let open = self.open_loop(32, 0, 2);
        self.add_side_entry(guard, second);
        self.push(Inst::Count(1));
        self.push(Inst::Branch(middle));
        self.push(Inst::Label(second));
        self.access(pointer, 0, None);
        self.push(Inst::Label(middle));
        self.access(pointer, 0, None);
        self.close_loop(open);
    }

    /// Adds a branch before the header of the loop that has just been opened.
    fn add_side_entry(&mut self, guard: Guard, label: usize) {
        let before_header = self.kernel.insts.len() - 1;
        self.kernel.insts.insert(before_header, (Some(guard), Inst::Branch(label)));
    }

    fn statements(&mut self, outer: &Scope) {
        let mut scope = outer.clone();
        scope.depth += 1;
        for _ in 0..self.rng.u8(1..3) + u8::from(outer.depth == 0) {
            self.statement(&mut scope);
        }
    }

    fn statement(&mut self, scope: &mut Scope) {
        let can_nest = scope.depth < 3;
        let pointer = self.pick(&scope.pointers);
        match self.rng.u8(..19) {
            0..4 if can_nest => self.if_else(scope, Self::padded_statements, Self::statements),
            4..7 if can_nest => self.nested_loop(scope),
            7 => {
                let guard = self.condition(scope);
                let exit = self.pick(&scope.exits);
                self.push_guarded(guard, Inst::Branch(exit));
                self.accesses(pointer);
            }
            8 => {
                let index = scope.counter.unwrap_or_else(|| self.small(32));
                let element = self.element(pointer, index);
                scope.pointers.push(element);
                self.accesses(element);
            }
            9 => {
                let stride = self.stride();
                self.update(Op::Add, scope.cursor, stride);
                self.accesses(scope.cursor);
            }
            10 => {
                let guard = self.condition(scope);
                let base = self.bases[self.bases.len() - 1];
                self.assign_if(guard, scope.cursor, base.into());
                self.accesses(scope.cursor);
            }
            11..13 => self.short_branches(scope),
            _ => self.accesses(pointer),
        }
    }

    fn condition(&mut self, scope: &Scope) -> Guard {
        match scope.counter {
            Some(counter) if self.one_in(3) => self.guard_on(counter),
            _ => self.guard(),
        }
    }

    /// An `if` statement, which may have an `else`.
    fn if_else(&mut self, scope: &Scope, first: Arm<Self>, second: Arm<Self>) {
        let otherwise = self.label();
        let end = self.label();
        let guard = self.condition(scope);
        self.push_guarded(guard, Inst::Branch(otherwise));
        first(self, scope);
        self.push(Inst::Branch(end));
        self.push(Inst::Label(otherwise));
        if self.rng.bool() {
            second(self, scope);
        }
        self.push(Inst::Label(end));
    }

    /// The pass places the checks of a short arm in another way, so this one may be made long.
    fn padded_statements(&mut self, scope: &Scope) {
        for _ in 0..self.pick(&[1, 1, 17]) {
            self.push(Inst::Count(100));
        }
        self.statements(scope);
    }

    /// Short `if` statements in a row, with accesses in and after them.
    fn short_branches(&mut self, scope: &Scope) {
        for _ in 0..self.rng.u8(1..3) {
            self.if_else(scope, Self::short_arm, Self::short_arm);
            if self.rng.bool() {
                self.access(scope.cursor, 0, None);
            }
        }
    }

    fn short_arm(&mut self, scope: &Scope) {
        if self.one_in(3) {
            let stride = self.stride();
            return self.update(Op::Add, scope.cursor, stride);
        }
        let pointer = self.pick(&scope.pointers);
        let distance = self.width * self.rng.i64(-3..4);
        self.access(pointer, distance, None);
    }

    /// Some threads may enter it in the middle, which makes the graph irreducible.
    fn nested_loop(&mut self, outer: &Scope) {
        let [middle, next, end] = [(); 3].map(|()| self.label());
        let side_entry = self.one_in(4).then(|| self.guard());
        let trips = self.rng.i64(1..6);
        let first = self.pick(&[0, 1, 12]);
        let open = self.open_loop(32, first, trips);
        if let Some(guard) = side_entry {
            self.add_side_entry(guard, middle);
        }
        let mut scope = outer.clone();
        scope.counter = Some(open.counter);
        scope.exits.extend([next, end]);
        self.push(Inst::Count(1));
        self.statements(&scope);
        if side_entry.is_some() {
            self.push(Inst::Label(middle));
            self.statements(&scope);
        }
        self.push(Inst::Label(next));
        self.close_loop(open);
        self.push(Inst::Label(end));
    }
}
