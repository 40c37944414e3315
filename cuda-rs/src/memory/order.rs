//! Sees to it that memory is never freed, reused or read under queued work.
//!
//! Each allocation has a [`Usage`]: its last writer, and its last reader on each stream. Every
//! reader has waited for the writer, so a read waits for the writer and a write for the readers,
//! or for the writer if there are none. Atomic uses are writers of which there may be several.
//!
//! The borrow rules do the rest. A write needs `&mut`, so only reads run at the same time, and
//! they never need to wait for each other. A use is noted after it is submitted and before its
//! borrow ends, so the next write knows of every one. Graphs have no borrows, so for their buffers
//! the [gate](super::gate) stands in.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard};

use cuda_sys::CUstream;

use super::mark::{Mark, Marks};
use super::regulars::Regulars;
use crate::context::Context;
use crate::driver::{insist, lock};
use crate::error::Result;
use crate::stream::{Marker, Queue, Ticket};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// Through a view of atomics. Such uses wait for nothing, and all later ones wait for them.
    Atomic,
}

/// When a stream's later uses may go without notes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stay {
    /// It has not been shown to reach the memory.
    Never,
    /// For host memory, whose views should not wait for more than they must.
    Alone,
    /// Also as one of the [`Regulars`].
    InCompany,
}

#[derive(Debug, Default)]
pub(super) struct Usage {
    /// The id of the home stream while no other has a part in the memory, or else 0. A use on that
    /// stream waits for nothing, takes no lock, and leaves only its ticket in the next two.
    sole: AtomicU64,
    written_at: AtomicU64,
    read_at: AtomicU64,
    regulars: Regulars,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    /// The stream that the two tickets belong to. A read on another thread may yet leave one, so
    /// only an exclusive use replaces it.
    home: Option<Arc<Queue>>,
    writers: Marks,
    readers: Marks,
    /// How many more uses record an event, in case the memory is handed over again.
    events_due: u32,
    /// What that count starts from. It doubles whenever it proves too low.
    patience: u32,
    /// The memory's context. Until the lock is first taken, the first home may hold it instead,
    /// which saves two locked instructions on a short-lived buffer.
    context: Option<Context>,
}

impl Usage {
    /// Starts the record of memory that no work uses.
    pub fn begin_in(&mut self, context: &Context) {
        lock(&self.state).context = Some(context.clone());
    }

    /// Starts the record of memory that is ready after the work that has been queued so far.
    #[inline(always)]
    pub fn begin_on(&mut self, queue: &Arc<Queue>) {
        let ticket = queue.draw_ticket();
        match self.state.get_mut() {
            Ok(state) if !queue.is_borrowed() => {
                (*self.sole.get_mut(), *self.written_at.get_mut()) = (queue.id, ticket);
                state.home = Some(queue.clone());
            }
            _ => {
                self.begin_in(&queue.context);
                self.note_visit(queue, Access::Write, ticket, &mut None, Stay::Never);
            }
        }
    }

    /// Adds to the record of memory that takes the place of `other`, which will have no more uses.
    pub fn succeed(&self, other: &Self) {
        // Or else each part would wait for the work that its siblings have been given since.
        other.state_for(Access::Write).conflicts(Access::Write).for_each(|mark| _ = mark.event());
        self.take_in(other);
    }

    /// Makes every later use wait for all those of `other`. Neither is in use meanwhile.
    pub fn take_in(&self, other: &Self) {
        let marks: Vec<Mark> = other
            .state_for(Access::Write)
            .conflicts(Access::Write)
            .map(|mark| mark.clone())
            .collect();
        let mut state = self.state_for(Access::Write);
        let readers = std::mem::take(&mut state.readers.0);
        readers.into_iter().chain(marks).for_each(|mark| state.writers.add(mark));
        self.sole.store(0, Relaxed);
    }

    /// Whether such a use has nothing to wait for, and can be noted with no lock.
    #[inline(always)]
    pub fn is_ready_for(&self, queue: &Queue, access: Access) -> bool {
        self.sole.load(Relaxed) == queue.id || (access == Access::Read && self.regulars.has(queue))
    }

    /// Makes `queue`, whose context is current, wait for the uses that conflict with a new one.
    pub fn prepare(&self, queue: &Queue, access: Access) -> Result<()> {
        let mut state = self.state_for(access);
        if access == Access::Read && state.readers.find(queue).is_ok() {
            return Ok(());
        }
        let (mut waited, mut unready) = (false, false);
        for mark in state.conflicts(access).filter(|mark| mark.queue.id != queue.id) {
            (waited, unready) = (true, unready || mark.event.is_none());
            if let Some(event) = mark.event()? {
                // SAFETY: `queue` is alive, and its context is current.
                queue.call(true, |raw| unsafe { event.hold_up(raw) })?;
            }
        }
        if waited {
            state.expect_hand_overs(unready);
        }
        Ok(())
    }

    /// Notes a use that was prepared and submitted. The uses of one submission share `event`.
    #[inline]
    pub fn note(
        &self,
        queue: &Arc<Queue>,
        access: Access,
        ticket: Ticket,
        event: &mut Option<Arc<Marker>>,
        stay: Stay,
    ) {
        if self.is_ready_for(queue, access) {
            self.note_settled(queue, access, ticket);
        } else {
            self.note_visit(queue, access, ticket, event, stay);
        }
    }

    /// Notes a use that was ready when its borrow had begun.
    #[inline(always)]
    pub fn note_settled(&self, queue: &Queue, access: Access, ticket: Ticket) {
        if access == Access::Write {
            self.written_at.store(ticket, Relaxed);
        } else if self.read_at.load(Relaxed) < ticket && !self.regulars.has(queue) {
            self.read_at.fetch_max(ticket, Relaxed);
        }
    }

    fn note_visit(
        &self,
        queue: &Arc<Queue>,
        access: Access,
        ticket: Ticket,
        event: &mut Option<Arc<Marker>>,
        stay: Stay,
    ) {
        let mut state = self.state();
        let travelling = state.events_due > 0 || queue.is_borrowed();
        state.events_due = state.events_due.saturating_sub(1);
        if travelling && event.is_none() {
            // If this fails, the mark still stands for the whole stream.
            *event = Marker::record(queue, false).ok().map(Arc::new);
        }
        let mark = Mark { queue: queue.clone(), ticket, event: event.clone() };
        let is_again = access == Access::Read && state.readers.find(queue).is_ok();
        match access {
            Access::Read => state.readers.add(mark),
            Access::Atomic => return state.writers.add(mark),
            Access::Write => {
                state.set_writer(Some(mark));
                state.home = Some(queue.clone());
            }
        }
        let home = state.home.get_or_insert_with(|| queue.clone()).id;
        let alone = home == queue.id && state.readers.0.len() <= 1 && self.regulars.is_empty();
        let settled = state.events_due == 0 && stay != Stay::Never && !queue.is_borrowed();
        self.sole.store(if settled && alone { queue.id } else { 0 }, Relaxed);
        if settled && is_again && !alone && stay == Stay::InCompany {
            self.regulars.admit(queue);
        }
    }

    /// Blocks until the host may read the memory.
    pub fn await_writes(&self) -> Result<()> {
        self.await_conflicts(Access::Read)
    }

    /// Blocks until the uses noted so far have ended, reads too.
    pub fn await_device(&self) -> Result<()> {
        self.await_conflicts(Access::Write)
    }

    /// Blocks until no work uses the memory. With `atomics`, the uses that follow may be atomic.
    /// The caller sees to it that no use comes meanwhile.
    pub fn await_all(&self, atomics: bool) -> Result<()> {
        self.await_device()?;
        let mut state = self.state();
        state.set_writer(None);
        if atomics || self.sole.load(Relaxed) == 0 {
            self.sole.store(0, Relaxed);
            state.home = None;
        }
        Ok(())
    }

    fn await_conflicts(&self, access: Access) -> Result<()> {
        // The lock is not held over the wait, which would hold up other threads' reads.
        let marks: Vec<Mark> =
            self.state_for(access).conflicts(access).map(|mark| mark.clone()).collect();
        // A fault ends only its own context's work, so the other uses are waited for all the same.
        let mut outcome = Ok(());
        for mark in marks {
            // Events only pay where the stream has later work that the wait need not include.
            if mark.queue.has_work_after(mark.ticket) {
                self.state().expect_hand_overs(mark.event.is_none());
                self.sole.store(0, Relaxed);
            }
            if let Err(error) = mark.wait() {
                outcome = if error.is_fault() { outcome.and(Err(error)) } else { Err(error) };
            }
        }
        outcome
    }

    /// Calls `free` with a stream that is behind every use. If the uses are on several streams,
    /// none of those is made to wait: one of `context`'s own is. So it is for a stream that is
    /// borrowed, or on another device.
    #[inline]
    pub fn free_in_order(
        &mut self,
        context: &Context,
        free: impl FnOnce(CUstream) -> Result<()>,
    ) -> Result<()> {
        match (*self.sole.get_mut(), self.state.get_mut()) {
            (1.., Ok(State { home: Some(home), .. })) if may_free(home, context) => {
                home.call_anywhere(free)
            }
            _ => self.free_after_all(context, free),
        }
    }

    #[inline(never)]
    fn free_after_all(
        &self,
        context: &Context,
        free: impl FnOnce(CUstream) -> Result<()>,
    ) -> Result<()> {
        let mut state = self.state_for(Access::Write);
        let marks: Vec<_> = state.conflicts(Access::Write).collect();
        match &marks[..] {
            [only] if may_free(&only.queue, context) => return only.queue.call_anywhere(free),
            _ => {}
        }
        let (_current, errands) = insist(|| Ok((context.enter()?, context.errands()?)))?;
        for mark in marks {
            // SAFETY: `context` keeps its stream alive, and is current.
            insist(|| mark.event()?.map_or(Ok(()), |event| unsafe { event.hold_up(errands) }))?;
        }
        free(errands)
    }

    /// The state, with all that such a use may have to wait for.
    fn state_for(&self, access: Access) -> MutexGuard<'_, State> {
        let mut state = self.state();
        if access == Access::Write {
            for queue in self.regulars.dismiss() {
                state.readers.add(Mark { ticket: queue.draw_ticket(), queue, event: None });
            }
        }
        state
    }

    /// The state, with the tickets that were left without the lock turned into marks.
    fn state(&self) -> MutexGuard<'_, State> {
        let mut state = lock(&self.state);
        if state.context.is_none() {
            state.context = state.home.as_ref().map(|home| home.context.clone());
        }
        let take = |ticket: &AtomicU64| match ticket.load(Relaxed) {
            0 => 0,
            _ => ticket.swap(0, Relaxed),
        };
        let (written_at, read_at) = (take(&self.written_at), take(&self.read_at));
        if let Some(home) = state.home.as_ref().filter(|_| written_at + read_at > 0).cloned() {
            if written_at > 0 {
                state.set_writer(Some(Mark {
                    queue: home.clone(),
                    ticket: written_at,
                    event: None,
                }));
            }
            if read_at >= written_at {
                state.readers.add(Mark { queue: home, ticket: read_at, event: None });
            }
        }
        state
    }
}

#[inline]
fn may_free(queue: &Queue, context: &Context) -> bool {
    !queue.is_borrowed() && queue.context.device() == context.device()
}

impl State {
    /// The uses, not yet known to have ended, that a new one must wait for.
    fn conflicts(&mut self, access: Access) -> impl Iterator<Item = &mut Mark> {
        let marks = match access {
            Access::Atomic => &mut [][..],
            Access::Write if !self.readers.0.is_empty() => &mut self.readers.0,
            _ => &mut self.writers.0,
        };
        marks.iter_mut().filter(|mark| !mark.queue.has_finished(mark.ticket))
    }

    fn set_writer(&mut self, writer: Option<Mark>) {
        self.readers.0.clear();
        self.writers.0.clear();
        self.writers.0.extend(writer);
    }

    /// An event that is recorded only at a hand-over also waits for later, unrelated work.
    fn expect_hand_overs(&mut self, was_unready: bool) {
        if was_unready {
            self.patience = self.patience.saturating_mul(2);
        }
        self.patience = self.patience.clamp(8, 1 << 12);
        self.events_due = self.patience;
    }
}
