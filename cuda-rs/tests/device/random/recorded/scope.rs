//! One list of operations while it is generated, and the waits that unseen work needs in it.

use std::collections::BTreeSet;

use super::program::{Kind, Launch, Launcher, Op, Slot, Unseen, is_exposed};

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Top,
    Body,
    Loan,
}

pub struct Scope {
    pub place: Place,
    /// How many bodies and loans are around it.
    pub depth: usize,
    /// Whether its work may touch the buffers that are also touched unseen.
    pub is_exposed: bool,
    /// Whether it is in a replayable loan, where nothing may be touched unseen.
    pub is_vouched_for: bool,
    /// A body may drop only the temporaries from this one on, which it has made itself.
    pub first_droppable: Slot,
    pub ops: Vec<Op>,
    /// For each lane, whether its next work is ordered after the last work on exposed buffers. The
    /// tracker cannot order that work, so the program must.
    is_current: Vec<bool>,
    /// The buffers that a current lane has written. A lane that uses one waits for that write.
    relays: BTreeSet<Slot>,
}

impl Scope {
    pub fn top() -> Self {
        Self {
            place: Place::Top,
            depth: 0,
            is_exposed: true,
            is_vouched_for: false,
            first_droppable: 0,
            ops: Vec::new(),
            is_current: vec![true],
            relays: BTreeSet::new(),
        }
    }

    /// The scope of a body or a loan in this one.
    pub fn inner(&self, place: Place, is_exposed: bool, next_slot: Slot) -> Self {
        Self {
            place,
            depth: self.depth + 1,
            is_exposed: is_exposed && self.is_exposed,
            first_droppable: if place == Place::Body { next_slot } else { self.first_droppable },
            is_vouched_for: self.is_vouched_for,
            ..Self::top()
        }
    }

    pub fn lanes(&self) -> usize {
        self.is_current.len()
    }

    /// A lane whose next work is ordered after the last work on exposed buffers.
    pub fn current_lane(&self) -> usize {
        self.is_current.iter().rposition(|&is_current| is_current).unwrap()
    }

    pub fn push(&mut self, lane: usize, kind: Kind) {
        match &kind {
            Kind::Fork => self.is_current.push(self.is_current[lane]),
            Kind::WaitFor { lane: other } => self.is_current[lane] |= self.is_current[*other],
            Kind::If(conditional) | Kind::While(conditional) => {
                self.order_if_exposed(conditional.body_lane, &kind);
            }
            // An update takes its buffers away.
            Kind::Launch(Launch { launcher: Launcher::Updatable, .. }) => {}
            _ => {
                let (read, written) = kind.uses();
                let mut used = read.into_iter().chain(written);
                self.is_current[lane] |= used.any(|window| self.relays.contains(&window.slot));
                self.order_if_exposed(lane, &kind);
                if self.is_current[lane] {
                    self.relays.extend(written.map(|window| window.slot));
                }
            }
        }
        self.ops.push(Op { lane, kind });
    }

    /// Ends the list, with its first lane after all work on exposed buffers.
    pub fn finish(mut self) -> Vec<Op> {
        self.catch_up(0);
        self.ops
    }

    fn order_if_exposed(&mut self, lane: usize, kind: &Kind) {
        if touches_exposed(kind) {
            self.catch_up(lane);
            self.is_current.fill(false);
            self.is_current[lane] = true;
            self.relays.clear();
        }
    }

    fn catch_up(&mut self, lane: usize) {
        if !self.is_current[lane] {
            self.push(lane, Kind::WaitFor { lane: self.current_lane() });
        }
    }
}

fn touches_exposed(kind: &Kind) -> bool {
    let (read, written) = kind.uses();
    matches!(kind, Kind::Unseen { how, .. } if *how != Unseen::Ticket)
        || read.into_iter().chain(written).any(|window| is_exposed(window.slot))
        || kind.inner().iter().any(|op| touches_exposed(&op.kind))
}
