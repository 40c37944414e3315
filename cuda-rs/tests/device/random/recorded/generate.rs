//! Makes random programs.
//!
//! One edge often stands in for another that is missing. So programs are short, and each has only
//! some of the features.

use std::ops::Range;

use fastrand::Rng;

use super::program::*;
use super::scope::{Place, Scope};

const MAX_DEPTH: usize = 2;
const MAX_LANES: usize = 4;
/// These lengths make a temporary fit into a part of another, or over several.
const TEMPORARY_LENS: [usize; 5] = [UNSEEN_LEN, 64, 100, 192, 320];
/// Enough unused elements to put a temporary beyond the memory that a graph takes from the pool.
const LARGE_PADDING: usize = 600_000;

#[derive(Clone, Copy, PartialEq)]
enum Feature {
    Fill,
    Copy,
    Launch(Launcher),
    Temporary,
    Fork,
    Unseen(Unseen),
    Loan { is_replayable: bool },
    If,
    While,
}

/// Each feature, its weight in a program that has it, and the percentage of programs that do.
const FEATURES: [(Feature, usize, u8); 18] = [
    (Feature::Fill, 1, 70),
    (Feature::Copy, 2, 70),
    (Feature::Launch(Launcher::Plain), 4, 100),
    (Feature::Launch(Launcher::Updatable), 1, 20),
    (Feature::Launch(Launcher::Checked), 3, 40),
    (Feature::Launch(Launcher::Failing), 1, 40),
    (Feature::Temporary, 6, 70),
    (Feature::Fork, 3, 40),
    (Feature::Unseen(Unseen::WithVariable), 1, 15),
    (Feature::Unseen(Unseen::Printing), 1, 15),
    (Feature::Unseen(Unseen::Cooperative), 1, 15),
    (Feature::Unseen(Unseen::InLoan), 1, 15),
    (Feature::Unseen(Unseen::RawAddress), 1, 15),
    (Feature::Unseen(Unseen::Peek), 2, 20),
    (Feature::Loan { is_replayable: true }, 2, 40),
    (Feature::Loan { is_replayable: false }, 1, 15),
    (Feature::If, 2, 35),
    (Feature::While, 2, 45),
];

/// A buffer that an operation may use.
#[derive(Clone)]
struct Live {
    slot: Slot,
    used: Range<usize>,
}

pub struct Generator {
    random: Rng,
    /// Each feature as often as its weight says.
    features: Vec<Feature>,
    /// It lacks the buffers that the bodies and loans around the current list have borrowed.
    live: Vec<Live>,
    next_slot: Slot,
}

impl Live {
    fn window(&self, start: usize, len: usize) -> Window {
        let start = self.used.start + start;
        Window { slot: self.slot, range: start..start + len, is_whole: len == self.used.end }
    }

    fn all(&self) -> Window {
        self.window(0, self.used.len())
    }
}

impl Generator {
    pub fn new(mut random: Rng) -> Self {
        let mut features = Vec::new();
        for (feature, weight, percentage) in FEATURES {
            if random.u8(..100) < percentage {
                features.extend(std::iter::repeat_n(feature, weight));
            }
        }
        let mut slots = Vec::from_iter(ORDINARY);
        if features.iter().any(|feature| matches!(feature, Feature::Unseen(_))) {
            slots.extend([EXPOSED, VARIABLE]);
        }
        let live = slots.into_iter().map(|slot| Live { slot, used: 0..LEN }).collect();
        Self { random, features, live, next_slot: FIRST_TEMPORARY }
    }

    pub fn program(mut self) -> Vec<Op> {
        let mut scope = Scope::top();
        self.add_some(&mut scope, 6..24);
        self.finish(scope)
    }

    /// A program that has a temporary, and whose result shows the order of programs' replays.
    pub fn program_with_ticket(mut self) -> Vec<Op> {
        let mut scope = Scope::top();
        self.allocate(&mut scope, 0);
        self.add_some(&mut scope, 4..16);
        let to = self.pick(|slot| ORDINARY.contains(&slot)).window(0, UNSEEN_LEN);
        scope.push(0, Kind::Unseen { how: Unseen::Ticket, to });
        self.finish(scope)
    }

    fn add_some(&mut self, scope: &mut Scope, count: Range<usize>) {
        for _ in 0..self.random.usize(count) {
            self.add(scope);
        }
    }

    fn add(&mut self, scope: &mut Scope) {
        let lane = self.lane(scope);
        let may_nest = scope.depth < MAX_DEPTH;
        let may_branch = may_nest && scope.place != Place::Loan;
        let kind = match self.features[self.random.usize(..self.features.len())] {
            Feature::Fill => {
                let to = self.pick(|slot| scope.is_exposed || !is_exposed(slot));
                let len = if self.random.bool() { to.used.len() } else { UNSEEN_LEN };
                Kind::Fill { to: self.part(&to, len), value: self.random.u32(..) }
            }
            Feature::Copy => {
                let pair = self.pair(|slot| scope.is_exposed || !is_exposed(slot));
                let [from, to] = self.equal_parts(&pair);
                Kind::Copy { from, to }
            }
            Feature::Launch(Launcher::Updatable) if scope.place == Place::Top => {
                let [from, to] = self.pair(|slot| ORDINARY.contains(&slot));
                self.launch(Launcher::Updatable, Formula::Mix, from.all(), to.all())
            }
            Feature::Launch(launcher) if launcher != Launcher::Updatable => {
                let [from, to] = self.pair(arguments(scope));
                let formula = if self.random.u8(..4) == 0 { Formula::Derive } else { Formula::Mix };
                self.launch(launcher, formula, from.all(), to.all())
            }
            Feature::Temporary if self.random.bool() => return self.allocate(scope, lane),
            Feature::Temporary => return self.drop_one(scope),
            Feature::Fork if scope.place == Place::Loan => return,
            Feature::Fork if scope.lanes() < MAX_LANES && self.random.bool() => Kind::Fork,
            Feature::Fork => Kind::WaitFor { lane: self.lane(scope) },
            Feature::Unseen(how) if scope.is_exposed && !scope.is_vouched_for => {
                let to = self.pick(|slot| !is_exposed(slot));
                Kind::Unseen { how, to: to.window(0, UNSEEN_LEN) }
            }
            Feature::Loan { is_replayable } if may_nest => self.loan(scope, is_replayable),
            feature @ (Feature::If | Feature::While) if may_branch => {
                self.conditional(scope, lane, feature)
            }
            _ => return,
        };
        scope.push(lane, kind);
    }

    fn lane(&mut self, scope: &Scope) -> usize {
        self.random.usize(..scope.lanes())
    }

    fn pick(&mut self, is_allowed: impl Fn(Slot) -> bool) -> Live {
        let allowed = Vec::from_iter(self.live.iter().filter(|live| is_allowed(live.slot)));
        self.random.choice(allowed).unwrap().clone()
    }

    fn pair(&mut self, is_allowed: impl Fn(Slot) -> bool) -> [Live; 2] {
        let first = self.pick(&is_allowed);
        let second = self.pick(|slot| is_allowed(slot) && slot != first.slot);
        [first, second]
    }

    fn part(&mut self, of: &Live, len: usize) -> Window {
        of.window(self.random.usize(..=of.used.len() - len), len)
    }

    fn equal_parts(&mut self, [from, to]: &[Live; 2]) -> [Window; 2] {
        let len = from.used.len().min(to.used.len());
        [self.part(from, len), self.part(to, len)]
    }

    fn launch(&mut self, launcher: Launcher, formula: Formula, from: Window, to: Window) -> Kind {
        let salt = self.random.u32(..);
        Kind::Launch(Launch { launcher, formula, from, to, salt, mask: u32::MAX })
    }

    /// Adds a temporary, and the work that writes all of it.
    fn allocate(&mut self, scope: &mut Scope, lane: usize) {
        let padding = if self.random.u8(..40) == 0 { LARGE_PADDING } else { 0 };
        let len = self.random.choice(TEMPORARY_LENS).unwrap();
        let new = Live { slot: self.next_slot, used: padding..padding + len };
        self.next_slot += 1;
        scope.push(lane, Kind::Alloc { slot: new.slot, used: new.used.clone() });
        let first_write = if self.random.u8(..3) == 0 {
            Kind::Fill { to: new.all(), value: self.random.u32(..) }
        } else {
            let from = self.pick(arguments(scope));
            self.launch(Launcher::Plain, Formula::Derive, from.all(), new.all())
        };
        scope.push(self.lane(scope), first_write);
        self.live.push(new);
    }

    fn droppable(&self, scope: &Scope) -> Vec<usize> {
        let first = scope.first_droppable.max(FIRST_TEMPORARY);
        (0..self.live.len()).filter(|&index| self.live[index].slot >= first).collect()
    }

    /// Drops a temporary, usually after work that shows what a part of it held.
    fn drop_one(&mut self, scope: &mut Scope) {
        let droppable = self.droppable(scope);
        let Some(index) = self.random.choice(droppable) else { return };
        let dropped = self.live.remove(index);
        if self.random.u8(..5) > 0 {
            let from = self.part(&dropped, dropped.used.len().min(LEN));
            let to = self.pick(arguments(scope));
            let last_read = self.launch(Launcher::Plain, Formula::Mix, from, to.all());
            scope.push(self.lane(scope), last_read);
        }
        scope.push(0, Kind::Drop { slot: dropped.slot });
    }

    /// Ends a list that must drop its temporaries.
    fn finish(&mut self, mut scope: Scope) -> Vec<Op> {
        while !self.droppable(&scope).is_empty() {
            self.drop_one(&mut scope);
        }
        scope.finish()
    }

    /// A temporary may be made in a loan and dropped after it, or the other way round.
    fn loan(&mut self, scope: &Scope, is_replayable: bool) -> Kind {
        let lent = self.pair(arguments(scope));
        let [from, to] = self.equal_parts(&lent);
        self.live.retain(|live| live.slot != from.slot && live.slot != to.slot);
        let mut inner = scope.inner(Place::Loan, self.random.bool(), self.next_slot);
        inner.is_vouched_for |= is_replayable;
        self.add_some(&mut inner, 0..4);
        self.live.extend(lent);
        Kind::Loan { is_replayable, from, to, nested: inner.finish() }
    }

    /// Adds the launch that computes a flag, and returns the condition or loop that tests it.
    fn conditional(&mut self, scope: &mut Scope, lane: usize, feature: Feature) -> Kind {
        let [from, holder] = self.pair(|slot| !is_exposed(slot));
        let flag = self.part(&holder, 1);
        let decide = Launch {
            launcher: Launcher::Plain,
            formula: Formula::Derive,
            from: from.all(),
            to: flag.clone(),
            salt: self.random.u32(..),
            mask: if feature == Feature::While { 3 } else { self.random.u32(1..4) },
        };
        scope.push(self.lane(scope), Kind::Launch(decide));

        self.live.retain(|live| live.slot != holder.slot);
        let mut inner = scope.inner(Place::Body, self.random.bool(), self.next_slot);
        self.add_some(&mut inner, 1..5);
        if feature == Feature::While {
            let witness = self.pick(arguments(&inner)).all();
            let lane = self.lane(&inner);
            inner.push(lane, Kind::Tick { witness });
        }
        self.add_some(&mut inner, 0..4);
        let body = self.finish(inner);
        self.live.push(holder);
        let body_lane = if self.random.bool() { lane } else { self.lane(scope) };
        let conditional = Conditional { flag, body_lane, body };
        if feature == Feature::While { Kind::While(conditional) } else { Kind::If(conditional) }
    }
}

/// The buffers that a launch or a loan in this scope may be given.
fn arguments(scope: &Scope) -> impl Fn(Slot) -> bool + use<> {
    let is_exposed = scope.is_exposed;
    move |slot| slot != VARIABLE && (is_exposed || slot != EXPOSED)
}
