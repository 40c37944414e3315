//! Keeps our stream captures and our context-wide waits apart, because such a wait spoils every
//! capture in its context. This file blocks and wakes the threads, and `turns` has the rule.

mod turns;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};

use cuda_sys::CUcontext;
use turns::{Nesting, Ticket, Turns};

use crate::driver::lock;
use crate::error::{Error, Result};
use crate::release::{IN_CAPTURE, catch_panic};

thread_local! {
    /// The gate whose `during_wait` this thread is in, or null. It is only compared.
    static WAITING_IN: Cell<*const Captures> = const { Cell::new(std::ptr::null()) };
}

/// Admits any number of captures, or any number of waits, in turns.
#[derive(Default)]
pub(crate) struct Captures {
    turns: Mutex<Turns>,
    changed: Condvar,
}

/// Keeps context-wide waits from starting while it lives.
pub(crate) struct CaptureGuard<'a> {
    captures: &'a Captures,
    ticket: Ticket,
    was_in_capture: bool,
    _not_send: PhantomData<*const ()>,
}

impl Captures {
    /// Those of a driver context. It can have several `Context`s: it may have been adopted twice,
    /// or a dropped one may still have a module to unload.
    pub fn of(context: CUcontext) -> Arc<Self> {
        static ALL: Mutex<BTreeMap<usize, Weak<Captures>>> = Mutex::new(BTreeMap::new());
        let mut all = lock(&ALL);
        all.retain(|_, captures| captures.strong_count() > 0);
        let slot = all.entry(context.addr()).or_default();
        let captures = slot.upgrade().unwrap_or_default();
        *slot = Arc::downgrade(&captures);
        captures
    }

    /// Blocks until the waits that are under way have ended, and usually the queued ones too.
    pub fn begin(&self) -> CaptureGuard<'_> {
        let was_in_capture = IN_CAPTURE.replace(true);
        let nesting = if was_in_capture { Nesting::Nested } else { Nesting::Outermost };
        let mut turns = lock(&self.turns);
        let ticket = turns.ask_for_capture(nesting);
        let is_queued = |turns: &mut Turns| !turns.captures.has_admitted(ticket);
        if is_queued(&mut turns) {
            let patience = turns.patience();
            let woken = self.changed.wait_timeout_while(turns, patience, is_queued);
            turns = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
        if is_queued(&mut turns) {
            turns.lose_patience();
            self.changed.notify_all();
        }
        drop(self.changed.wait_while(turns, is_queued));
        CaptureGuard { captures: self, ticket, was_in_capture, _not_send: PhantomData }
    }

    /// Waits for the context, which must be current, once no capture is open.
    pub fn synchronize(&self) -> Result<()> {
        self.synchronize_and(|| ())
    }

    /// Like `synchronize`. If that succeeds, `then` runs before any capture begins.
    pub fn synchronize_and(&self, then: impl FnOnce()) -> Result<()> {
        require!(!IN_CAPTURE.get(), Error::not_recordable("a wait for a whole context"));
        self.during_wait(|| {
            // SAFETY: the call asks only for a current context.
            unsafe { call!(cuCtxSynchronize()) }?;
            catch_panic(then);
            Ok(())
        })
    }

    /// Runs `wait`, which must not panic, in a turn of the waits.
    fn during_wait<R>(&self, wait: impl FnOnce() -> R) -> R {
        // A wait inside another would queue behind the captures that the outer one holds up.
        if std::ptr::eq(WAITING_IN.get(), self) {
            return wait();
        }
        let mut turns = lock(&self.turns);
        let ticket = turns.ask_for_wait();
        drop(self.changed.wait_while(turns, |turns| !turns.waits.has_admitted(ticket)));

        let outer = WAITING_IN.replace(self);
        let result = wait();
        WAITING_IN.set(outer);

        lock(&self.turns).end_wait();
        self.changed.notify_all();
        result
    }
}

impl Drop for CaptureGuard<'_> {
    fn drop(&mut self) {
        IN_CAPTURE.set(self.was_in_capture);
        lock(&self.captures.turns).end_capture(self.ticket);
        self.captures.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
    use std::sync::mpsc::{RecvTimeoutError, channel};
    use std::thread;
    use std::time::Duration;

    use super::*;

    /// Runs a test on a new gate, and fails instead of hanging.
    fn on_new_gate(test: fn(&Captures)) {
        let (alive, ended) = channel::<()>();
        let thread = thread::spawn(move || {
            test(&Captures::default());
            drop(alive);
        });
        let outcome = ended.recv_timeout(Duration::from_secs(60));
        assert_eq!(outcome, Err(RecvTimeoutError::Disconnected), "the test hangs");
        thread.join().unwrap();
    }

    fn until(gate: &Captures, holds: impl Fn(&Turns) -> bool) {
        while !holds(&lock(&gate.turns)) {
            thread::yield_now();
        }
    }

    #[test]
    fn a_capture_can_nest_and_join_another_threads_captures_while_a_wait_is_queued() {
        on_new_gate(|gate| {
            let has_waited = AtomicBool::new(false);
            thread::scope(|scope| {
                let _outer = gate.begin();
                scope.spawn(|| gate.during_wait(|| has_waited.store(true, SeqCst)));
                until(gate, |turns| turns.waits.queued == 1);
                let _inner = gate.begin();
                let helper = scope.spawn(|| {
                    for _ in 0..100 {
                        let _capture = gate.begin();
                    }
                });
                helper.join().unwrap();
                assert!(!has_waited.load(SeqCst));
            });
            assert!(has_waited.load(SeqCst));
        });
    }

    #[test]
    fn captures_that_each_stay_open_until_the_next_has_asked_let_a_wait_in() {
        on_new_gate(|gate| {
            let has_waited = AtomicBool::new(false);
            let next_to_end = AtomicUsize::new(0);
            let relay = |runner: usize| {
                while !has_waited.load(SeqCst) {
                    let capture = gate.begin();
                    until(gate, |turns| {
                        let both_have_asked = turns.captures.running + turns.captures.queued == 2;
                        let may_end = both_have_asked && next_to_end.load(SeqCst) == runner;
                        may_end || has_waited.load(SeqCst)
                    });
                    drop(capture);
                    next_to_end.store(1 - runner, SeqCst);
                }
            };
            thread::scope(|scope| {
                scope.spawn(move || relay(0));
                scope.spawn(move || relay(1));
                until(gate, |turns| turns.captures.running > 0);
                gate.during_wait(|| has_waited.store(true, SeqCst));
            });
        });
    }

    #[test]
    fn a_wait_can_nest_another_while_a_capture_is_queued() {
        on_new_gate(|gate| {
            thread::scope(|scope| {
                gate.during_wait(|| {
                    scope.spawn(|| drop(gate.begin()));
                    until(gate, |turns| turns.captures.queued == 1);
                    gate.during_wait(|| ());
                });
            });
        });
    }
}
