//! The history and the claims, one step at a time.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::stream::{SyncPoint, Timeline};
use crate::tracking::Access::{self, Atomic, Read, Write};
use crate::tracking::Placement;
use crate::tracking::claims::{Accessor, Claims};
use crate::tracking::history::{AccessHistory, FastPath, LastAccess, SLOTS};

fn streams<const N: usize>() -> [Arc<Timeline>; N] {
    [(); N].map(|()| Timeline::new(None))
}

/// Makes an access as a submission would, and returns what it waited for.
fn submit(history: &mut AccessHistory, stream: &Arc<Timeline>, access: Access) -> Vec<SyncPoint> {
    let waits = history.waits_for_stream(stream.id, access);
    let point = SyncPoint { timeline: stream.clone(), epoch: stream.work_queued() };
    stream.advance();
    let has_event = history.wants_event();
    history.note(LastAccess { point, has_event }, access, FastPath::Allowed);
    history.check_invariants();
    waits
}

fn ids(points: Vec<SyncPoint>) -> Vec<u64> {
    points.iter().map(|point| point.timeline.id).collect()
}

#[test]
fn reads_wait_for_the_write_once_and_the_next_write_for_the_reads() {
    let ([a, b, c], history) = (streams(), &mut AccessHistory::default());
    assert_eq!(ids(submit(history, &a, Write)), []);
    assert_eq!(ids(submit(history, &b, Read)), [a.id]);
    assert_eq!(ids(submit(history, &c, Read)), [a.id]);
    assert_eq!(ids(submit(history, &b, Read)), []);
    assert_eq!(ids(history.pending(Write)), [b.id, c.id]);
    assert_eq!(ids(submit(history, &c, Write)), [b.id]);
    assert_eq!(ids(history.waits_for_host(Read)), [c.id]);
}

#[test]
fn finished_work_is_not_waited_for() {
    let ([a, b], history) = (streams(), &mut AccessHistory::default());
    submit(history, &a, Write);
    a.mark_finished(a.advance());
    assert_eq!(ids(submit(history, &b, Write)), []);
    assert_eq!((history.exclusive_stream(), history.wants_event()), (b.id, false));
}

#[test]
fn atomic_accesses_wait_for_nothing_and_all_are_waited_for() {
    let ([a, b, c], history) = (streams(), &mut AccessHistory::default());
    assert_eq!(ids(submit(history, &a, Atomic)), []);
    assert_eq!(ids(submit(history, &b, Atomic)), []);
    assert_eq!(history.exclusive_stream(), 0);
    assert_eq!(ids(submit(history, &c, Read)), [a.id, b.id]);
}

#[test]
fn the_event_window_doubles_when_a_hand_over_finds_no_event() {
    let ([a, b], history) = (streams(), &mut AccessHistory::default());
    submit(history, &a, Write);
    let mut accesses_until_exclusive = |stream: &Arc<Timeline>| {
        (1..).find(|_| (submit(history, stream, Write), history.exclusive_stream()).1 == stream.id)
    };
    assert_eq!(accesses_until_exclusive(&b), Some(8));
    // The last access of a window still has its event.
    assert_eq!(accesses_until_exclusive(&a), Some(8));
    assert_eq!(accesses_until_exclusive(&a), Some(1));
    assert_eq!(accesses_until_exclusive(&b), Some(16));
}

#[test]
fn a_write_waits_for_all_that_a_shared_reader_has_queued() {
    let ([a, b], history) = (streams(), &mut AccessHistory::default());
    submit(history, &a, Write);
    (0..9).for_each(|_| _ = submit(history, &b, Read));
    assert_eq!(history.shared_readers.len(), 1);
    b.mark_finished(b.advance());
    let unrecorded_read = b.work_queued();
    let waits = submit(history, &a, Write);
    assert_eq!((waits.len(), waits[0].epoch), (1, unrecorded_read));
    assert!(history.shared_readers.is_empty());
}

#[test]
fn dropped_streams_leave_neither_their_reads_nor_their_slots() {
    let ([writer], history) = (streams(), &mut AccessHistory::default());
    submit(history, &writer, Write);
    writer.mark_finished(u64::MAX);
    let readers = streams::<{ 10 * SLOTS }>();
    for reader in &readers {
        (0..2).for_each(|_| _ = submit(history, reader, Read));
        assert!(history.shared_readers.iter().any(|known| known.id == reader.id));
        reader.mark_finished(u64::MAX);
    }
    assert!(readers.iter().filter(|reader| Arc::strong_count(reader) > 1).count() <= 8);
}

/// Vector clocks tell what each access really comes after.
#[test]
fn random_accesses_come_after_all_that_they_conflict_with() {
    type Clock = BTreeMap<u64, u64>;
    for seed in 0..300 {
        let (mut random, all) = (fastrand::Rng::with_seed(seed), streams::<4>());
        let history = &mut AccessHistory::default();
        let (mut clocks, mut finished) = (BTreeMap::<u64, Clock>::new(), Clock::new());
        let mut done: Vec<(u64, u64, Access, Clock)> = Vec::new();
        let join = |clock: &mut Clock, other: &Clock| {
            other.iter().for_each(|(&id, &at)| {
                *clock.entry(id).or_default() = at.max(*clock.get(&id).unwrap_or(&0))
            });
        };
        for _ in 0..120 {
            let stream = &all[random.usize(..all.len())];
            let clock = clocks.entry(stream.id).or_default();
            if random.u8(..8) == 0 {
                stream.mark_finished(stream.advance());
                join(&mut finished, clock);
                continue;
            }
            let access = if random.u8(..20) < 1 + seed as u8 % 10 { Write } else { Read };
            let epoch = stream.current_epoch();
            let is_shared = history.shared_readers.iter().any(|known| known.id == stream.id);
            let waits = match access == Read && is_shared {
                true => Vec::new(),
                false => submit(history, stream, access),
            };
            for point in waits {
                let covered =
                    done.iter().filter(|it| it.0 == point.timeline.id && it.1 <= point.epoch);
                covered.for_each(|earlier| join(clock, &earlier.3));
            }
            join(clock, &finished);
            for (id, _, earlier, its) in &done {
                let is_after = clock.get(id) >= its.get(id);
                assert!(is_after || [access, *earlier] == [Read; 2], "seed {seed}");
            }
            *clock.entry(stream.id).or_default() += 1;
            done.push((stream.id, epoch, access, clock.clone()));
        }
    }
}

#[test]
fn a_replay_is_refused_only_by_claims_that_conflict() {
    for accessor in [Accessor::View, Accessor::Loan] {
        for (claim, replay) in [(Read, Read), (Read, Write), (Write, Read), (Write, Write)] {
            let mut claims = Claims::default();
            claims.admit(accessor, claim, Placement::Device).unwrap();
            let is_admitted = claims.admit(Accessor::Replay(0), replay, Placement::Device).is_ok();
            assert_eq!(is_admitted, (claim, replay) == (Read, Read));
            claims.end_claim(accessor, claim);
            claims.admit(Accessor::Replay(0), replay, Placement::Device).unwrap();
        }
    }
}

#[test]
fn a_borrow_clears_only_the_views_that_it_proves_forgotten() {
    let mut claims = Claims::default();
    claims.admit(Accessor::View, Read, Placement::Device).unwrap();
    claims.admit(Accessor::Borrow, Read, Placement::Device).unwrap();
    assert!(claims.admit(Accessor::Replay(0), Write, Placement::Device).is_err());
    claims.admit(Accessor::Borrow, Write, Placement::Device).unwrap();
    claims.admit(Accessor::Replay(0), Write, Placement::Device).unwrap();
}

#[test]
fn memory_for_one_side_is_not_read_by_both() {
    for (first, second) in [(Accessor::View, Accessor::Borrow), (Accessor::Loan, Accessor::View)] {
        let mut claims = Claims::default();
        claims.admit(first, Read, Placement::Attached(0)).unwrap();
        assert!(claims.admit(second, Read, Placement::Attached(0)).is_err());
    }
}
