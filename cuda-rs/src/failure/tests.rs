//! The log on plain data, held against a model that knows of each failure from the start.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use super::log::Log;
use super::pending::Operation;
use super::{Cause, Check, Effect, Flow, StreamId};
use crate::error::Error;
use crate::stream::{Epoch, Timeline};

/// An operation whose step 0 shows a failure once it has been told to.
#[derive(Default)]
struct Planned {
    has_failed: AtomicBool,
    epoch: OnceLock<Epoch>,
}

impl Check for Planned {
    fn take_failures(&self, _: usize) -> Vec<(usize, Cause)> {
        let cause: Cause = Box::new(|| Error::Forked);
        Vec::from_iter(self.has_failed.swap(false, Relaxed).then_some((0, cause)))
    }

    fn queued_epoch(&self, _: usize) -> Option<Epoch> {
        self.epoch.get().copied()
    }
}

fn queued(timeline: &Timeline, check: Arc<Planned>) -> Operation {
    check.epoch.set(timeline.current_epoch()).unwrap();
    Operation { check, index: 0 }
}

fn id_of(timeline: &Timeline) -> StreamId {
    StreamId { context: 0, stream: timeline.id, generation: 0 }
}

fn apply_to_model(damaged: &mut BTreeSet<u64>, uses: &[(u64, Effect)], fails: bool) -> bool {
    let is_input = |effect| matches!(effect, Effect::Read | Effect::Update);
    let has_failure = fails || uses.iter().any(|(id, it)| is_input(*it) && damaged.contains(id));
    for &(id, effect) in uses.iter().filter(|(_, effect)| *effect != Effect::Read) {
        if has_failure {
            damaged.insert(id);
        } else if effect == Effect::Overwrite {
            damaged.remove(&id);
        }
    }
    has_failure
}

#[test]
fn the_table_ends_the_same_whenever_failures_are_found_and_the_log_is_compacted() {
    for seed in 0..500 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut log = Log::new();
        let timelines = [(); 3].map(|()| Timeline::new(None));
        let mut unfound = [const { Vec::<Arc<Planned>>::new() }; 3];
        let mut damaged = BTreeSet::new();
        let mut has_failure = [false; 3];
        let end_work = |timeline: &Timeline, unfound: &mut Vec<Arc<Planned>>| {
            unfound.drain(..).for_each(|planned| planned.has_failed.store(true, Relaxed));
            timeline.mark_finished(timeline.advance());
        };
        for outcome in 100..160 {
            let index = random.usize(..3);
            let timeline = &timelines[index];
            let output = [Effect::Update, Effect::Write, Effect::Overwrite][random.usize(..3)];
            let first = random.u64(..12);
            let uses = [(first, Effect::Read), ((first + random.u64(1..12)) % 12, output)];
            match random.u8(..12) {
                0 => end_work(timeline, &mut unfound[index]),
                1 => _ = log.update(),
                2 | 3 => log.compact(),
                4 => {
                    log.add_outcome(id_of(timeline), outcome);
                    damaged.extend(has_failure[index].then_some(outcome));
                }
                choice => {
                    let fails = choice == 5 && random.bool();
                    if choice < 7 {
                        let planned = Arc::new(Planned::default());
                        unfound[index].extend(fails.then(|| planned.clone()));
                        log.expect(id_of(timeline), timeline, queued(timeline, planned));
                    }
                    has_failure[index] |= apply_to_model(&mut damaged, &uses, fails);
                    if random.bool() {
                        log.add_step(Some(id_of(timeline)), uses.into_iter());
                    } else {
                        let second = vec![(uses[1].0, Effect::Read), (12, Effect::Overwrite)];
                        has_failure[index] |= apply_to_model(&mut damaged, &second, false);
                        let mut flow = Flow::default();
                        flow.steps = vec![uses.into(), second];
                        log.add_replay(id_of(timeline), Arc::new(flow));
                    }
                }
            }
        }
        timelines.iter().zip(&mut unfound).for_each(|(it, unfound)| end_work(it, unfound));
        log.update();
        assert_eq!(BTreeSet::from_iter(log.failed.keys().copied()), damaged, "seed {seed}");
        let reported = timelines.each_ref().map(|it| log.reports.first(id_of(it)).is_some());
        assert_eq!((reported, log.len()), (has_failure, 0), "seed {seed}");
    }
}

#[test]
fn a_stream_that_is_held_up_does_not_let_the_log_grow_with_another_streams_work() {
    let mut log = Log::new();
    let [held, busy] = [(); 2].map(|()| Timeline::new(None));
    log.expect(id_of(&held), &held, queued(&held, Arc::default()));
    log.add_step(Some(id_of(&held)), [(1, Effect::Read), (2, Effect::Update)].into_iter());
    for _ in 0..100_000 {
        log.expect(id_of(&busy), &busy, queued(&busy, Arc::default()));
        log.add_step(Some(id_of(&busy)), [(1, Effect::Read), (3, Effect::Update)].into_iter());
        if log.needs_compacting() {
            busy.mark_finished(busy.advance());
            log.update();
            log.compact();
            assert_eq!(log.len(), 1);
        }
        assert!(log.len() < 5000);
    }
}

#[test]
fn a_wait_does_not_end_a_launch_that_is_logged_but_not_yet_queued() {
    let mut log = Log::new();
    let timeline = Timeline::new(None);
    let launch = Operation { check: Arc::new(Planned::default()), index: 0 };
    log.expect(id_of(&timeline), &timeline, launch);
    log.add_step(Some(id_of(&timeline)), [(1, Effect::Update)].into_iter());
    timeline.mark_finished(timeline.advance());
    assert!(log.update().is_empty() && log.is_active());
}

#[test]
fn a_stream_with_a_destroyed_ones_handle_neither_gets_nor_keeps_its_failures() {
    let mut log = Log::new();
    let [old, new] = [5, 6].map(|generation| StreamId { context: 0, stream: 1, generation });
    for stream in [old, new] {
        assert!(log.reports.first(stream).is_none());
        let timeline = Timeline::new(None);
        let failed = Planned { has_failed: true.into(), ..Planned::default() };
        log.expect(stream, &timeline, queued(&timeline, Arc::new(failed)));
        log.add_step(Some(stream), std::iter::empty());
        log.update();
        assert!(log.reports.first(stream).is_some());
    }
    assert!(log.reports.first(old).is_none());
    assert_eq!(log.reports.take_for_context(0, log.next).unwrap().stream, old);
}
