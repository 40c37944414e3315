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

use crate::driver::{insist, lock};
use crate::stream::{Marker, Queue, Ticket};
use crate::{Context, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// Through a view of atomics. Such uses wait for nothing, and all later ones wait for them.
    Atomic,
}

/// One use on one stream.
#[derive(Clone, Debug)]
struct Mark {
    queue: Arc<Queue>,
    ticket: Ticket,
    /// An event at or after the use. With none, waiting for the use means waiting for the stream.
    event: Option<Arc<Marker>>,
}

/// The last use on each of some streams, in the order of the streams' ids.
#[derive(Debug, Default)]
struct Marks(Vec<Mark>);

#[derive(Debug, Default)]
pub(super) struct Usage {
    /// The id of the home stream while no other has a part in the memory, or else 0. A use on that
    /// stream waits for nothing, takes no lock, and leaves only its ticket in the next two.
    sole: AtomicU64,
    written_at: AtomicU64,
    read_at: AtomicU64,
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
}

impl Usage {
    /// Memory whose allocation has just been queued.
    #[inline]
    pub fn born_on(queue: &Arc<Queue>) -> Self {
        Self {
            sole: AtomicU64::new(queue.id),
            written_at: AtomicU64::new(queue.draw_ticket()),
            read_at: AtomicU64::new(0),
            state: Mutex::new(State { home: Some(queue.clone()), ..State::default() }),
        }
    }

    #[inline]
    pub fn is_only_on(&self, queue: &Queue) -> bool {
        self.sole.load(Relaxed) == queue.id
    }

    /// Makes `queue`, whose context is current, wait for the uses that conflict with a new one.
    pub fn prepare(&self, queue: &Queue, access: Access) -> Result<()> {
        let mut state = self.state();
        if access == Access::Read && state.readers.find(queue).is_ok() {
            return Ok(());
        }
        let (mut waited, mut unready) = (false, false);
        for mark in state.conflicts(access).filter(|mark| mark.queue.id != queue.id) {
            (waited, unready) = (true, unready || mark.event.is_none());
            // SAFETY: `queue` is alive, and its context is current.
            unsafe { mark.hold_up(queue.raw()) }?;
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
    ) {
        if !self.is_only_on(queue) {
            self.note_visit(queue, access, ticket, event);
        } else if access == Access::Write {
            self.written_at.store(ticket, Relaxed);
        } else if self.read_at.load(Relaxed) < ticket {
            self.read_at.fetch_max(ticket, Relaxed);
        }
    }

    fn note_visit(
        &self,
        queue: &Arc<Queue>,
        access: Access,
        ticket: Ticket,
        event: &mut Option<Arc<Marker>>,
    ) {
        let mut state = self.state();
        let travelling = state.events_due > 0;
        state.events_due = state.events_due.saturating_sub(1);
        if travelling && event.is_none() {
            // If this fails, the mark still stands for the whole stream.
            *event = Marker::record(queue, false).ok().map(Arc::new);
        }
        let mark = Mark { queue: queue.clone(), ticket, event: event.clone() };
        match access {
            Access::Read => state.readers.add(mark),
            Access::Atomic => return state.writers.add(mark),
            Access::Write => {
                state.set_writer(Some(mark));
                state.home = Some(queue.clone());
            }
        }
        let home = state.home.get_or_insert_with(|| queue.clone()).id;
        let alone = home == queue.id && state.readers.0.len() <= 1;
        let settled = alone && state.events_due == 0;
        self.sole.store(if settled { queue.id } else { 0 }, Relaxed);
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
        let marks: Vec<Mark> = self.state().conflicts(access).map(|mark| mark.clone()).collect();
        for mark in marks {
            // Events only pay where the stream has later work that the wait need not include.
            if mark.queue.has_work_after(mark.ticket) {
                self.state().expect_hand_overs(mark.event.is_none());
                self.sole.store(0, Relaxed);
            }
            mark.event.map_or_else(|| mark.queue.synchronize(), |event| event.synchronize())?;
        }
        Ok(())
    }

    /// Calls `free` with a stream that is behind every use, its context current. If the uses are on
    /// several streams, none of those is made to wait: one of `context`'s own is.
    #[inline]
    pub fn free_in_order(
        &mut self,
        context: &Context,
        free: impl FnOnce(CUstream) -> Result<()>,
    ) -> Result<()> {
        if let (1.., Ok(State { home: Some(home), .. })) =
            (*self.sole.get_mut(), self.state.get_mut())
        {
            let _current = insist(|| home.context.enter())?;
            return free(home.raw());
        }
        let mut state = self.state();
        let marks: Vec<_> = state.conflicts(Access::Write).collect();
        if let [only] = &marks[..] {
            let _current = insist(|| only.queue.context.enter())?;
            return free(only.queue.raw());
        }
        let (_current, errands) = insist(|| Ok((context.enter()?, context.errands()?)))?;
        // SAFETY: `context` keeps its stream alive, and is current.
        marks.into_iter().try_for_each(|mark| insist(|| unsafe { mark.hold_up(errands) }))?;
        free(errands)
    }

    /// The state, with the tickets that were left without the lock turned into marks.
    fn state(&self) -> MutexGuard<'_, State> {
        let mut state = lock(&self.state);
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

impl Marks {
    fn find(&self, queue: &Queue) -> Result<usize, usize> {
        self.0.binary_search_by_key(&queue.id, |mark| mark.queue.id)
    }

    fn add(&mut self, mark: Mark) {
        // Memory that only ever gets read would else keep every stream alive.
        if self.0.len() >= self.0.capacity().max(8) && self.find(&mark.queue).is_err() {
            self.0.retain(|known| !known.is_done());
            self.0.reserve(self.0.len());
        }
        match self.find(&mark.queue) {
            Ok(at) if self.0[at].ticket > mark.ticket => {}
            Ok(at) => self.0[at] = mark,
            Err(at) => self.0.insert(at, mark),
        }
    }
}

impl Mark {
    /// # Safety
    ///
    /// `stream` is alive, and its context is current.
    unsafe fn hold_up(&mut self, stream: CUstream) -> Result<()> {
        let event = match &self.event {
            Some(event) => event,
            None => self.event.insert(Arc::new(Marker::record(&self.queue, false)?)),
        };
        // SAFETY: the caller vouches for the stream.
        unsafe { event.hold_up(stream) }
    }

    fn is_done(&self) -> bool {
        let ask = || self.event.as_ref().map_or_else(|| self.queue.is_done(), |e| e.is_done());
        self.queue.has_finished(self.ticket) || ask().unwrap_or(false)
    }
}
