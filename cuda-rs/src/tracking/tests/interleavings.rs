//! The lock-free paths under `loom`, which runs every interleaving that the memory model allows.
//!
//! The rules' own files are compiled a second time here. They take their atomics and locks from
//! their parent module, and so get `loom`'s.
#![allow(clippy::duplicate_mod, dead_code, reason = "the tests use a part of the second copy")]

#[path = "../claims.rs"]
mod claims;
#[path = "../../stream/epoch.rs"]
mod epoch;
#[path = "../history.rs"]
mod history;
#[path = "../tracker.rs"]
mod tracker;

use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use claims::Accessor;
use epoch::Epochs as Timeline;
use history::Access::{self, Read, Write};
use history::{FastPath, LastAccess};
use loom::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};
use loom::sync::{Mutex, MutexGuard};
use loom::thread;
use tracker::{Replays, Tracker};

struct Origin {
    timeline: Option<Arc<Timeline>>,
}

#[derive(Clone)]
struct SyncPoint {
    timeline: Arc<Timeline>,
    epoch: u64,
}

impl SyncPoint {
    fn has_finished(&self) -> bool {
        self.timeline.has_finished(self.epoch)
    }
}

/// The real check of the ranks uses a thread-local, which `loom`'s threads would share.
enum Rank {
    Submission,
    Attachment,
    History,
    ReplayLog,
}

struct RankedMutex<T>(Mutex<T>);

type RankedRwLock<T> = RankedMutex<T>;

impl<T> RankedMutex<T> {
    fn new(_: Rank, value: T) -> Self {
        Self(Mutex::new(value))
    }

    fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap()
    }
}

/// `once_cell::race::OnceBox`, with the same orderings. It leaks its value.
struct OnceBox<T>(AtomicPtr<T>);

impl<T> OnceBox<T> {
    fn new() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()))
    }

    fn get(&self) -> Option<&T> {
        // SAFETY: the pointer is null, or from a box that is never freed.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    fn get_or_init(&self, create: impl FnOnce() -> Box<T>) -> &T {
        self.get().unwrap_or_else(|| {
            let new = Box::into_raw(create());
            let _ = self.0.compare_exchange(std::ptr::null_mut(), new, AcqRel, Acquire);
            self.get().unwrap()
        })
    }
}

/// A stream, with the number of calls that the driver has queued on it.
struct Stream {
    timeline: Arc<Timeline>,
    queued: Mutex<u32>,
}

fn streams<const N: usize>() -> [Arc<Stream>; N] {
    let stream = |id| Stream { timeline: Arc::new(Timeline::new(id)), queued: Mutex::new(0) };
    std::array::from_fn(|index| Arc::new(stream(index as u64 + 1)))
}

/// A buffer that was allocated on `stream`, whose allocation has ended.
fn buffer_on(stream: &Stream) -> Arc<Tracker> {
    let origin = Origin { timeline: Some(stream.timeline.clone()) };
    let tracker = Arc::new(Tracker::exclusive(Arc::new(origin)));
    stream.timeline.mark_finished(stream.timeline.advance());
    tracker
}

/// What `Stream::submit` does. It returns the streams that it waited for.
fn submit(tracker: &Tracker, stream: &Stream, access: Access) -> Vec<u64> {
    let timeline = &stream.timeline;
    if tracker.is_on_fast_path(timeline.id, access) {
        tracker.note_fast(timeline.id, access, timeline.work_queued());
        return Vec::new();
    }
    let waits = tracker.plan(Accessor::Borrow, Some(timeline.id), access).unwrap().waits;
    let point = SyncPoint { timeline: timeline.clone(), epoch: timeline.work_queued() };
    tracker.note(LastAccess { point, has_event: false }, access, FastPath::Allowed);
    waits.iter().map(|point| point.timeline.id).collect()
}

/// Reads on another thread. Joining it ends its borrow of the buffer.
fn read_elsewhere(tracker: &Arc<Tracker>, stream: &Arc<Stream>) -> thread::JoinHandle<Vec<u64>> {
    let (tracker, stream) = (tracker.clone(), stream.clone());
    thread::spawn(move || submit(&tracker, &stream, Read))
}

#[test]
fn an_event_comes_after_all_the_work_of_its_epoch() {
    loom::model(|| {
        let [stream] = streams();
        let other = stream.clone();
        let launch = thread::spawn(move || {
            *other.queued.lock().unwrap() += 1;
            other.timeline.work_queued()
        });
        let event_epoch = stream.timeline.advance();
        let before_event = *stream.queued.lock().unwrap();
        assert!(launch.join().unwrap() > event_epoch || before_event == 1);
    });
}

#[test]
fn a_write_waits_for_a_fast_read_that_raced_with_a_hand_over() {
    loom::model(|| {
        let [home, other, writer] = streams();
        let tracker = buffer_on(&home);
        let fast = read_elsewhere(&tracker, &home);
        submit(&tracker, &other, Read);
        fast.join().unwrap();
        assert!(!tracker.is_on_fast_path(1, Write));
        assert_eq!(submit(&tracker, &writer, Write), [1, 2]);
    });
}

#[test]
fn racing_reads_both_wait_for_a_fast_write() {
    loom::model(|| {
        let [home, first, second] = streams();
        let tracker = buffer_on(&home);
        submit(&tracker, &home, Write);
        let racing = read_elsewhere(&tracker, &first);
        assert_eq!(submit(&tracker, &second, Read), [1]);
        assert_eq!(racing.join().unwrap(), [1]);
    });
}

#[test]
fn racing_fast_reads_leave_the_later_epoch() {
    loom::model(|| {
        let [home] = streams();
        let tracker = buffer_on(&home);
        let racing = read_elsewhere(&tracker, &home);
        let earlier = home.timeline.advance();
        submit(&tracker, &home, Read);
        racing.join().unwrap();
        assert_eq!(tracker.pending_accesses()[0].epoch, earlier + 1);
    });
}

#[test]
fn a_write_waits_for_a_read_that_raced_with_becoming_a_shared_reader() {
    loom::model(|| {
        let [home, reader] = streams();
        let tracker = buffer_on(&home);
        submit(&tracker, &reader, Read);
        let racing = read_elsewhere(&tracker, &reader);
        submit(&tracker, &reader, Read);
        racing.join().unwrap();
        reader.timeline.mark_finished(reader.timeline.advance());
        assert!(tracker.is_on_fast_path(2, Read));
        submit(&tracker, &reader, Read);
        assert_eq!(submit(&tracker, &home, Write), [2]);
        assert!(!tracker.is_on_fast_path(2, Read));
    });
}

#[test]
fn a_write_waits_for_the_replay_of_a_graph_that_is_being_dropped() {
    loom::model(|| {
        let [home, other] = streams();
        let (tracker, log) = (buffer_on(&home), Replays::new_log());
        tracker.add_graph(&log);
        submit(&tracker, &home, Read);
        tracker.link(&log, Read);
        let epoch = other.timeline.work_queued();
        log.lock().last = Some(SyncPoint { timeline: other.timeline.clone(), epoch });

        let held = tracker.clone();
        let dropping = thread::spawn(move || held.remove_graph(&log));
        assert_eq!(submit(&tracker, &home, Write), [2]);
        dropping.join().unwrap();
    });
}

#[test]
fn synchronising_a_shared_reader_does_not_evict_it() {
    loom::model(|| {
        let [home, reader, other] = streams();
        let tracker = buffer_on(&home);
        for stream in [&reader, &reader, &other] {
            submit(&tracker, stream, Read);
        }
        let timeline = reader.timeline.clone();
        let synchronising = thread::spawn(move || timeline.mark_finished(timeline.advance()));
        submit(&tracker, &other, Read);
        synchronising.join().unwrap();
        submit(&tracker, &reader, Read);
        assert_eq!(submit(&tracker, &home, Write), [2, 3]);
    });
}
