//! Which queued work uses which memory, and what each new use must wait for.
//!
//! Every allocation has a [`Tracker`]. Whatever touches the memory asks the tracker first and tells
//! it afterwards, so memory is never read, written or freed under conflicting work. Two accesses
//! conflict unless both are reads, or both are atomic.
//!
//! Rust's borrow rules do half of the job. A write needs `&mut`, so only reads can be submitted at
//! the same time, and reads never wait for each other. An access is recorded before its borrow
//! ends, so the next write knows of every earlier access.
//!
//! # The history
//!
//! A tracker remembers the last write, and the last read on each stream since that write. Each is a
//! `SyncPoint`: a stream's timeline and an epoch. A read waits for the write. A write waits for the
//! reads, which have all waited for the write, or for the write if there are none.
//!
//! # The fast path
//!
//! While all accesses to device memory come from one stream, that is the tracker's *exclusive
//! stream*. An access on it waits for nothing and takes no lock: it checks the stream's id, and
//! afterwards stores its epoch in an atomic. Whoever next takes the tracker's lock moves those
//! epochs into the history. They belong to the *home stream*: the stream of the last write.
//!
//! # A hand-over between streams
//!
//! An access on another stream takes the lock, and makes its stream wait for an event after each
//! conflicting access. The first time there is no such event, so one is recorded then, and the wait
//! includes all that the old stream has queued since. So that later waits cover only the
//! conflicting work, the tracker opens an *event window*: each of its next 8 accesses records an
//! event. A hand-over renews the window, and doubles it, up to 4,096, if the access that it waits
//! for had no event. When the window runs out, the fast path is available again.
//!
//! # Shared readers
//!
//! Several streams that keep reading one buffer, such as a model's weights, would contend for its
//! lock. So a stream that reads again outside an event window becomes a *shared reader*: its id
//! goes into one of 16 slots, and its reads are no longer recorded. The next write empties the
//! slots, and waits for all that those streams have queued.
//!
//! # Graphs
//!
//! A graph uses its buffers without borrowing them, so a replay can race with any other access.
//! While a graph holds a buffer, the fast path is off, and each submission holds the buffer's
//! *graph lock* from its waits until it has been recorded: shared for a read, exclusive for a
//! write.
//!
//! A replay must not cost more for having more buffers. After a replay, each buffer is *linked* to
//! the graph's `ReplayLog`, and further replays only update that log. A conflicting access unlinks
//! the buffer: it copies the last replay into the buffer's history, and lists the buffer as
//! *unlinked* in the log. A replay treats its unlinked buffers as any submission would, and skips
//! all the others.
//!
//! A buffer that is made in a recording *awaits* its graph: every other access is refused until the
//! first replay has written it.
//!
//! # Borrowed parts
//!
//! The parts from `split_at_mut` share their buffer's tracker, and can be written from several
//! threads at once. So every access to such a part leaves the fast path, and takes the graph lock.
//! That is a property of the part, not of the tracker, so forgetting a part changes nothing. A loan
//! of a part holds no lock, and so is added to the history instead of replacing it.
//!
//! # Host views and loans
//!
//! A host view blocks until the conflicting accesses have ended. A view, and a loan to another
//! library, last while user code runs, so neither can hold a lock. Each registers a *claim*
//! instead, and a replay that conflicts with a claim is refused.
//!
//! # The end of an allocation
//!
//! Freeing counts as a write. [`Tracker::pending_accesses`] lists the work that it must follow, and
//! `memory` frees in stream order, blocks, or leaves the memory to the release queue.
//!
//! # The order of the locks
//!
//! A thread takes locks in this order, which `driver::Rank` checks in debug builds.
//!
//! | rank | one for each | what it guards, or keeps |
//! | --- | --- | --- |
//! | `Recording` | recording | its graph; held while our own work is captured |
//! | `Freeing` | context | the frees that stall it, so that a trim can wait for them |
//! | `ReleaseStep` | lane of the release queue | polling and running one entry |
//! | `GraphLock` | buffer that a graph holds, or that is in parts | a submission; several are locked in address order |
//! | `Attachment` | managed buffer | attaching it to the host or the device |
//! | `History` | buffer | its history, claims and links; never two at once |
//! | `ReplayLog` | graph | its last replay and its unlinked buffers; queuing and logging a replay |
//! | `StreamHandle` | stream | the driver's stream from being destroyed |
//! | `Launch` | stream, or partition | a graph launch and a wait from overlapping; in a partition, all calls |
//!
//! All other locks are leaves, but for one that the library's threads hold outside all of these,
//! and that only the process's exit waits for. No other lock is held while user code runs, or while
//! the host waits for a user's work. A wait for a whole context, which is no lock, does wait for
//! the loans that are being recorded: see `context/captures.rs`.
//!
//! # The files
//!
//! `history`, `claims` and `tracker` are the rules. They make no driver call, and are tested alone
//! and under `loom`. `submit`, `replay` and `host` carry out their answers, for work on a stream,
//! for a graph and for the host. `logging` passes each submission on to `failure`.

mod claims;
mod history;
mod host;
mod logging;
mod replay;
mod submit;
#[cfg(test)]
mod tests;
mod tracker;

// The rules import these from here, so that the tests can compile them against `loom`'s instead.
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Mutex, RwLock};

use claims::Accessor;
pub use history::Access;
pub(crate) use host::when_finished;
use once_cell::race::OnceBox;
pub(crate) use replay::{Buffer, GraphAccesses};
pub(crate) use submit::{BufferUse, Work};
pub(crate) use tracker::{ClaimGuard, Placement, Tracker};

use crate::driver::Rank;
use crate::stream::{Origin, SyncPoint, Timeline};
