//! Makes random programs. They are short, so that few edges are implied by others.

use std::ops::Range;

use fastrand::Rng;

use super::features::{self, Feature};
use super::program::*;
use super::scope::{Place, Scope};

const MAX_DEPTH: usize = 2;
const MAX_LANES: usize = 4;

/// A buffer that an operation may use.
#[derive(Clone)]
pub struct Live {
    pub slot: Slot,
    pub used: Range<usize>,
}

pub struct Generator {
    pub random: Rng,
    /// Each feature as often as its weight says.
    features: Vec<Feature>,
    /// It lacks the buffers that the bodies and loans around the current list have borrowed.
    pub live: Vec<Live>,
    /// The temporaries that are yet to be written.
    pub unwritten: Vec<Live>,
    pub next_slot: Slot,
}

impl Live {
    fn window(&self, start: usize, len: usize) -> Window {
        let start = self.used.start + start;
        Window { slot: self.slot, range: start..start + len, is_whole: len == self.used.end }
    }

    pub fn all(&self) -> Window {
        self.window(0, self.used.len())
    }
}

impl Generator {
    pub fn new(mut random: Rng) -> Self {
        let features = features::choose(&mut random);
        let mut slots = Vec::from_iter(ORDINARY);
        if features.iter().any(|feature| matches!(feature, Feature::Unseen(_))) {
            slots.extend([EXPOSED, VARIABLE]);
        }
        let live = slots.into_iter().map(|slot| Live { slot, used: 0..LEN }).collect();
        Self { random, features, live, unwritten: Vec::new(), next_slot: FIRST_TEMPORARY }
    }

    pub fn program(mut self) -> Vec<Op> {
        let mut scope = Scope::top();
        self.add_some(&mut scope, 8..32);
        self.finish(scope)
    }

    /// A program that has a temporary, and whose result shows the order of programs' replays.
    pub fn program_with_ticket(mut self) -> Vec<Op> {
        let mut scope = Scope::top();
        self.allocate(&mut scope, 0);
        self.write_one(&mut scope);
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
        let feature = self.features[self.random.usize(..self.features.len())];
        let lane = match feature {
            Feature::LaunchOnExposed | Feature::Unseen(_) => self.lane_for_exposed(scope),
            _ => self.lane(scope),
        };
        let may_nest = scope.depth < MAX_DEPTH;
        let may_branch = may_nest && scope.place != Place::Loan;
        let kind = match feature {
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
            Feature::LaunchOnExposed => return self.launch_on_exposed(scope, lane),
            Feature::FillVariable if scope.is_exposed => {
                Kind::Fill { to: Window::whole(VARIABLE), value: self.random.u32(..) }
            }
            Feature::Temporary => return self.change_temporaries(scope, lane),
            Feature::Fork if scope.place == Place::Loan => return,
            Feature::Fork if self.random.usize(1..MAX_LANES) >= scope.lanes() => Kind::Fork,
            Feature::Fork => Kind::WaitFor { lane: self.lane(scope) },
            Feature::Unseen(how) if scope.is_exposed && !scope.is_vouched_for => {
                let to = self.pick(|slot| !is_exposed(slot));
                Kind::Unseen { how, to: to.window(0, UNSEEN_LEN) }
            }
            Feature::Loan { is_replayable } if may_nest => self.loan(scope, is_replayable),
            Feature::If | Feature::While if may_branch => self.conditional(scope, lane, feature),
            _ => return,
        };
        scope.push(lane, kind);
    }

    pub fn lane(&mut self, scope: &Scope) -> usize {
        self.random.usize(..scope.lanes())
    }

    /// A lane for work on exposed buffers. Its stream's order or a conflict may put it after the
    /// last such work. If neither does, the scope adds a wait for an event.
    fn lane_for_exposed(&mut self, scope: &mut Scope) -> usize {
        let current = scope.current_lane();
        let lane = if self.random.bool() { current } else { self.lane(scope) };
        if lane != current && self.random.bool() {
            let [relay, to] = self.pair(|slot| !is_exposed(slot));
            scope.push(current, Kind::Fill { to: relay.all(), value: self.random.u32(..) });
            scope.push(lane, self.launch(Launcher::Plain, Formula::Mix, relay.all(), to.all()));
        }
        lane
    }

    pub fn pick(&mut self, is_allowed: impl Fn(Slot) -> bool) -> Live {
        let allowed = Vec::from_iter(self.live.iter().filter(|live| is_allowed(live.slot)));
        self.random.choice(allowed).unwrap().clone()
    }

    fn pair(&mut self, is_allowed: impl Fn(Slot) -> bool) -> [Live; 2] {
        let first = self.pick(&is_allowed);
        let second = self.pick(|slot| is_allowed(slot) && slot != first.slot);
        [first, second]
    }

    pub fn part(&mut self, of: &Live, len: usize) -> Window {
        of.window(self.random.usize(..=of.used.len() - len), len)
    }

    fn equal_parts(&mut self, [from, to]: &[Live; 2]) -> [Window; 2] {
        let len = from.used.len().min(to.used.len());
        [self.part(from, len), self.part(to, len)]
    }

    pub fn launch(
        &mut self,
        launcher: Launcher,
        formula: Formula,
        from: Window,
        to: Window,
    ) -> Kind {
        let salt = self.random.u32(..);
        Kind::Launch(Launch { launcher, formula, from, to, salt, mask: u32::MAX })
    }

    fn launch_on_exposed(&mut self, scope: &mut Scope, lane: usize) {
        if !scope.is_exposed || self.live.iter().all(|live| live.slot != EXPOSED) {
            return;
        }
        let mut pair = [Window::whole(EXPOSED), self.pick(|slot| !is_exposed(slot)).all()];
        self.random.shuffle(&mut pair);
        let [from, to] = pair;
        scope.push(lane, self.launch(Launcher::Plain, Formula::Mix, from, to));
    }

    /// A temporary may be made in a loan and dropped after it, or the other way round.
    fn loan(&mut self, scope: &Scope, is_replayable: bool) -> Kind {
        let lent = self.pair(arguments(scope));
        let [from, to] = self.equal_parts(&lent);
        self.live.retain(|live| live.slot != from.slot && live.slot != to.slot);
        let mut inner = scope.inner(Place::Loan, self.random.bool(), self.next_slot);
        inner.is_vouched_for |= is_replayable;
        self.add_some(&mut inner, 0..6);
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
        scope.push(lane, Kind::Launch(decide));

        self.live.retain(|live| live.slot != holder.slot);
        let mut inner = scope.inner(Place::Body, self.random.u8(..4) > 0, self.next_slot);
        self.add_some(&mut inner, 1..5);
        if feature == Feature::While {
            let witness = self.pick(arguments(&inner)).all();
            let lane = self.lane(&inner);
            inner.push(lane, Kind::Tick { witness });
        }
        self.add_some(&mut inner, 0..3);
        let body = self.finish(inner);
        self.live.push(holder);
        let body_lane = if self.random.u8(..4) > 0 { scope.current_lane() } else { lane };
        let conditional = Conditional { flag, body_lane, body };
        if feature == Feature::While { Kind::While(conditional) } else { Kind::If(conditional) }
    }
}

/// The buffers that a launch or a loan in this scope may be given.
pub fn arguments(scope: &Scope) -> impl Fn(Slot) -> bool + use<> {
    let is_exposed = scope.is_exposed;
    move |slot| slot != VARIABLE && (is_exposed || slot != EXPOSED)
}
