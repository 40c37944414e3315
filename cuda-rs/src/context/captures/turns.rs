//! The rule by which captures and context-wide waits take turns. It works on plain data.
//!
//! Any number of one kind run together. Once the other kind is queued, newcomers queue too, and the
//! last to end admits the other kind's whole queue. So neither kind starves.
//!
//! That alone could deadlock, because an open capture runs user code, which may be waiting for a
//! queued capture. So a capture queues behind a queued wait only for a time, the *patience*. After
//! that, the captures that are still open are *overdue*, and new ones start at once until those
//! have ended. The waits then try again with twice the patience, which in the end outlasts any
//! captures that do not depend on each other.

use std::time::Duration;

/// Far longer than a library takes to queue its work.
const FIRST_PATIENCE: Duration = Duration::from_millis(10);

/// The number of the turn in which a capture or a wait runs. Each kind counts its own turns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Ticket(u64);

/// The captures, or the waits.
#[derive(Default)]
pub(super) struct Side {
    pub running: usize,
    pub queued: usize,
    turn: Ticket,
}

#[derive(Default)]
pub(super) struct Turns {
    pub captures: Side,
    pub waits: Side,
    /// How many of the running captures are overdue. They have the tickets of earlier turns.
    overdue: usize,
    /// How often patience has run out since the waits' last turn.
    lapses: u32,
}

/// Whether the thread that asks for a capture is already in one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Nesting {
    Outermost,
    Nested,
}

impl Side {
    pub fn has_admitted(&self, ticket: Ticket) -> bool {
        ticket <= self.turn
    }

    fn admit(&mut self) -> Ticket {
        self.running += 1;
        self.turn
    }

    fn enqueue(&mut self) -> Ticket {
        self.queued += 1;
        Ticket(self.turn.0 + 1)
    }

    fn admit_queue(&mut self) {
        self.running += std::mem::take(&mut self.queued);
        self.turn.0 += 1;
    }
}

impl Turns {
    pub fn ask_for_capture(&mut self, nesting: Nesting) -> Ticket {
        let may_pass = self.waits.queued == 0 || self.overdue > 0 || nesting == Nesting::Nested;
        if self.waits.running == 0 && may_pass {
            self.captures.admit()
        } else {
            self.captures.enqueue()
        }
    }

    pub fn end_capture(&mut self, ticket: Ticket) {
        self.captures.running -= 1;
        if self.overdue > 0 && ticket < self.captures.turn {
            self.overdue -= 1;
        }
        if self.captures.running == 0 {
            self.lapses = 0;
            self.waits.admit_queue();
        }
    }

    /// How long a queued capture waits before it calls `lose_patience`.
    pub fn patience(&self) -> Duration {
        FIRST_PATIENCE.saturating_mul(2_u32.saturating_pow(self.lapses))
    }

    /// Admits the queued captures, unless the waits' turn has come. There is at least one.
    pub fn lose_patience(&mut self) {
        if self.waits.running == 0 {
            self.lapses += 1;
            self.overdue = self.captures.running;
            self.captures.admit_queue();
        }
    }

    pub fn ask_for_wait(&mut self) -> Ticket {
        if self.captures.running == 0 && self.captures.queued == 0 {
            self.waits.admit()
        } else {
            self.waits.enqueue()
        }
    }

    pub fn end_wait(&mut self) {
        self.waits.running -= 1;
        if self.waits.running == 0 {
            self.captures.admit_queue();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Nesting::{Nested, Outermost};
    use super::*;

    #[test]
    fn a_wait_goes_before_the_captures_that_came_after_it() {
        let mut turns = Turns::default();
        let first = turns.ask_for_capture(Outermost);
        let wait = turns.ask_for_wait();
        let second = turns.ask_for_capture(Outermost);
        assert!(!turns.waits.has_admitted(wait));
        turns.end_capture(first);
        assert!(turns.waits.has_admitted(wait));
        turns.lose_patience();
        assert!(!turns.captures.has_admitted(second));
        turns.end_wait();
        assert!(turns.captures.has_admitted(second));
    }

    #[test]
    fn a_capture_goes_before_the_waits_that_came_after_it() {
        let mut turns = Turns::default();
        turns.ask_for_wait();
        let capture = turns.ask_for_capture(Outermost);
        let second = turns.ask_for_wait();
        turns.end_wait();
        assert!(turns.captures.has_admitted(capture));
        assert!(!turns.waits.has_admitted(second));
        turns.end_capture(capture);
        assert!(turns.waits.has_admitted(second));
    }

    #[test]
    fn a_nested_capture_passes_a_queued_wait_but_not_a_running_one() {
        let mut turns = Turns::default();
        let outer = turns.ask_for_capture(Outermost);
        turns.ask_for_wait();
        let inner = turns.ask_for_capture(Nested);
        assert!(turns.captures.has_admitted(inner));
        turns.end_capture(inner);
        turns.end_capture(outer);
        // Its outer capture is in another context.
        let visitor = turns.ask_for_capture(Nested);
        assert!(!turns.captures.has_admitted(visitor));
    }

    #[test]
    fn an_overdue_capture_delays_others_once_and_the_wait_then_tries_for_longer() {
        let mut turns = Turns::default();
        let overdue = turns.ask_for_capture(Outermost);
        let wait = turns.ask_for_wait();
        let mut helper = turns.ask_for_capture(Outermost);
        turns.lose_patience();
        for _ in 0..3 {
            assert!(turns.captures.has_admitted(helper));
            turns.end_capture(helper);
            helper = turns.ask_for_capture(Outermost);
        }

        turns.end_capture(overdue);
        let latecomer = turns.ask_for_capture(Outermost);
        assert!(!turns.captures.has_admitted(latecomer));
        assert_eq!(turns.patience(), 2 * FIRST_PATIENCE);
        turns.end_capture(helper);
        assert!(turns.waits.has_admitted(wait));
        assert_eq!(turns.patience(), FIRST_PATIENCE);
    }

    #[test]
    fn the_two_kinds_never_run_together_and_no_queue_is_left_with_nothing_running() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut turns = Turns::default();
        let mut captures = Vec::new();
        let mut waits = Vec::new();
        for _ in 0..20_000 {
            match random.u32(..8) {
                0 => captures.push(turns.ask_for_capture(Outermost)),
                1 => captures.push(turns.ask_for_capture(Nested)),
                2 => waits.push(turns.ask_for_wait()),
                3 if turns.captures.queued > 0 => turns.lose_patience(),
                _ if turns.captures.running > 0 => {
                    let ended = captures.remove(random.usize(..turns.captures.running));
                    turns.end_capture(ended);
                }
                _ if turns.waits.running > 0 => {
                    waits.remove(0);
                    turns.end_wait();
                }
                _ => {}
            }
            // The running ones come first.
            captures.sort();
            waits.sort();
            let capturing = captures.partition_point(|&ticket| turns.captures.has_admitted(ticket));
            let waiting = waits.partition_point(|&ticket| turns.waits.has_admitted(ticket));
            assert_eq!([capturing, waiting], [turns.captures.running, turns.waits.running]);
            assert!(capturing == 0 || waiting == 0);
            assert!(capturing + waiting > 0 || captures.len() + waits.len() == 0);
            assert!(turns.overdue <= capturing);
        }
    }
}
