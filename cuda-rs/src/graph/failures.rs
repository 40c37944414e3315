//! How failures pass through a graph, and how each replay tells of its own.

use std::sync::{Arc, Mutex};

use crate::compat;
use crate::context::Context;
use crate::driver::lock;
use crate::error::{Code, Error, Result};
use crate::failure::{
    self, Cause, Check, Effect, FailureSource, Flow, InputCheck, Key, QueuedEpoch, SourceOperation,
};
use crate::launch::{Describe, RecordPlace, ViolationRecords};
use crate::memory::{Kind, Region};
use crate::release;
use crate::stream::{Epoch, Stream, SyncPoint};
use crate::tracking::Uses;

/// A replay in the log shares `flow` and `fallible`, so a change copies them.
#[derive(Default)]
pub(super) struct GraphFailures {
    flow: Arc<Flow>,
    fallible: Arc<FallibleSteps>,
    /// Its word gives the checked launches their records. `Some` if there is such a launch.
    pub pointer: Option<Arc<ViolationRecords>>,
    /// The records that the word points to after the last replay, if that is certain.
    records: Option<Arc<ViolationRecords>>,
    /// For each conditional node, what stands for its condition as if that were a buffer.
    conditions: Vec<Key>,
    /// Those of the nodes that are being recorded, by their indices, the innermost last.
    open_conditions: Vec<usize>,
}

/// How many steps and checked launches a graph had at some time.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub steps: usize,
    launches: usize,
}

#[derive(Clone, Default)]
struct FallibleSteps {
    /// By the index of their records.
    launches: Vec<CheckedLaunch>,
    /// The fallible loans, in the order of their steps.
    loans: Vec<(usize, FailureSource)>,
    /// For each source, the index of its last loan.
    last_loans: Vec<usize>,
    /// The step of the test that ends each loop's round, in their order.
    loop_tests: Vec<usize>,
}

#[derive(Clone)]
struct CheckedLaunch {
    kernel: Arc<Describe>,
    step: usize,
}

/// The check of one replay.
struct Replay {
    fallible: Arc<FallibleSteps>,
    records: Option<Arc<ViolationRecords>>,
    /// The operation of each fallible loan, with its step.
    loans: Vec<(usize, SourceOperation)>,
    steps: usize,
    /// The driver's error, if it has refused the replay and that failure has not been taken yet.
    refusal: Mutex<Option<(&'static str, Code)>>,
    epoch: QueuedEpoch,
    _pointer: Option<Arc<ViolationRecords>>,
}

/// What the uses do to their buffers' contents.
fn effects<'a>(uses: &'a Uses<'_>) -> impl Iterator<Item = (&'a Key, Effect)> {
    uses.iter().flatten().map(|used| {
        let allocation = used.region.allocation;
        // The buffer may be longer by the time of a replay.
        let can_grow = matches!(allocation.kind, Kind::Growable(_));
        (&allocation.key, if can_grow { used.effect.in_part() } else { used.effect })
    })
}

impl GraphFailures {
    /// Adds a step, and returns its index.
    pub fn add(&mut self, uses: &Uses<'_>) -> usize {
        let flow = Arc::make_mut(&mut self.flow);
        let Some(&condition) = self.open_conditions.last() else { return flow.push(effects(uses)) };
        // The step may not run at all, and whether it does depends on the condition.
        let effects = effects(uses).filter(|&(_, effect)| effect != Effect::Clear);
        let effects = effects.map(|(key, effect)| (key, effect.in_part()));
        flow.push(effects.chain([(&self.conditions[condition], Effect::Read)]))
    }

    /// Adds a step that makes a temporary sound.
    pub fn add_new_buffer(&mut self, buffer: Region<'_>) {
        Arc::make_mut(&mut self.flow).push(effects(&[buffer.overwritten()]));
    }

    /// Adds the first test of a flag. The steps until `end_conditional` depend on it.
    pub fn begin_conditional(&mut self, flag: &Uses<'_>) {
        let key = Key::default();
        let outer =
            self.open_conditions.last().map(|&outer| (&self.conditions[outer], Effect::Read));
        let uses = effects(flag).chain(outer).chain([(&key, Effect::Overwrite)]);
        Arc::make_mut(&mut self.flow).push(uses);
        self.open_conditions.push(self.conditions.len());
        self.conditions.push(key);
    }

    /// Adds the test at the end of a loop's round, and returns its step.
    pub fn end_loop(&mut self, start: Mark, flag: &Uses<'_>) -> usize {
        let condition = &self.conditions[*self.open_conditions.last().expect("a loop has begun")];
        let flow = Arc::make_mut(&mut self.flow);
        let step = flow.push(effects(flag).chain([(condition, Effect::Update)]));
        // Mutant: skip.
        flow.repeat(start.steps..=step);
        Arc::make_mut(&mut self.fallible).loop_tests.push(step);
        step
    }

    pub fn end_conditional(&mut self) {
        self.open_conditions.pop();
    }

    pub fn mark(&self) -> Mark {
        Mark { steps: self.flow.len(), launches: self.fallible.launches.len() }
    }

    /// Forgets the steps since a mark, none of which is a fallible loan.
    pub fn truncate(&mut self, mark: Mark) {
        Arc::make_mut(&mut self.flow).truncate(mark.steps);
        let FallibleSteps { launches, loop_tests, .. } = Arc::make_mut(&mut self.fallible);
        launches.truncate(mark.launches);
        loop_tests.truncate(loop_tests.partition_point(|&step| step < mark.steps));
    }

    pub fn has_fallible_loans(&self) -> bool {
        !self.fallible.loans.is_empty()
    }

    /// Makes a step a checked launch, and returns the place of its record. `pointer` is used unless
    /// the graph has one.
    pub fn mark_checked_launch(
        &mut self,
        step: usize,
        kernel: &Arc<Describe>,
        pointer: &Arc<ViolationRecords>,
    ) -> RecordPlace {
        let launches = &mut Arc::make_mut(&mut self.fallible).launches;
        launches.push(CheckedLaunch { kernel: kernel.clone(), step });
        self.pointer.get_or_insert_with(|| pointer.clone()).place(launches.len() - 1)
    }

    /// Makes a step an operation of `source`.
    pub fn mark_fallible_loan(&mut self, step: usize, source: &FailureSource) {
        let FallibleSteps { loans, last_loans, .. } = Arc::make_mut(&mut self.fallible);
        last_loans.retain(|&loan| !loans[loan].1.is(source));
        last_loans.push(loans.len());
        loans.push((step, source.clone()));
    }

    /// Whether a source's next loan needs a host node in front of it that checks its inputs.
    pub fn needs_input_check(&self, source: &FailureSource) -> bool {
        source.has_listener() && self.fallible.can_damage_input_of(source)
    }

    /// Gives a step other buffers, for the replays that are queued from now on.
    pub fn change(&mut self, step: usize, uses: &Uses<'_>) {
        Arc::make_mut(&mut self.flow).replace(step, effects(uses));
    }

    /// Allocates the records of the first replay, once all launches have been added.
    pub fn finish(&mut self, context: &Context) -> Result<()> {
        if let Some(pointer) = &self.pointer {
            let records = ViolationRecords::new(context, self.fallible.launches.len())?;
            pointer.point_to(&records);
            self.records = Some(Arc::new(records));
        }
        Ok(())
    }

    /// New records for the next replay, if it needs any. It can have those of the last replay once
    /// that has ended with no violation, and then takes no driver call but the launch.
    #[inline]
    pub fn prepare_replay(&mut self, context: &Context) -> Result<Option<ViolationRecords>> {
        let unused = self.records.as_mut().and_then(Arc::get_mut);
        if self.pointer.is_none() || unused.is_some_and(|records| !records.has_violation()) {
            return Ok(None);
        }
        ViolationRecords::new(context, self.fallible.launches.len()).map(Some)
    }

    /// Runs `launch`, which queues a replay on `stream`, and logs that replay. `new_records` is from
    /// `prepare_replay`, and `last` is the end of the replay before. The context must be current.
    #[inline]
    pub fn replay(
        &mut self,
        stream: &Stream,
        new_records: Option<ViolationRecords>,
        last: Option<&SyncPoint>,
        launch: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        if self.pointer.is_some() || !self.fallible.loans.is_empty() {
            return self.replay_fallible(stream, new_records.map(Arc::new), last, launch);
        }
        let launched = launch();
        // Mutant: skip.
        if failure::is_active() {
            let flow =
                if launched.is_ok() { self.flow.clone() } else { self.flow.in_part().into() };
            stream.log_replay(flow);
        }
        launched
    }

    fn replay_fallible(
        &mut self,
        stream: &Stream,
        new_records: Option<Arc<ViolationRecords>>,
        last: Option<&SyncPoint>,
        launch: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        if new_records.is_some() {
            let old = std::mem::replace(&mut self.records, new_records.clone());
            release::without_blocking(|| drop(old));
        }
        let replay = Arc::new(self.next_replay());
        let allocated = if new_records.is_some() { self.fallible.launches.len() } else { 0 };
        let work = 1 + allocated + replay.loans.len();
        stream.log_fallible_replay(self.flow.clone(), replay.clone(), work);

        let prepared = self.queue_preamble(stream, new_records.as_deref(), last);
        let launched = prepared.and_then(|()| launch());
        if let Err(error) = &launched {
            // The word may not point to the new records.
            let records = self.records.take();
            release::without_blocking(|| drop(records));
            replay.refuse(error);
        }
        replay.epoch.set(stream);
        release::without_blocking(|| drop(replay));
        launched
    }

    /// The check of the next replay, whose loans get their numbers here.
    fn next_replay(&self) -> Replay {
        let loans = self.fallible.loans.iter();
        Replay {
            fallible: self.fallible.clone(),
            records: self.records.clone(),
            loans: loans.map(|(step, source)| (*step, source.next_operation())).collect(),
            steps: self.flow.len(),
            refusal: Mutex::new(None),
            epoch: QueuedEpoch::default(),
            _pointer: self.pointer.clone(),
        }
    }

    /// Queues what must come between the `last` replay and the one that has just been logged:
    /// making the word point to new records, and checking the loans' inputs.
    fn queue_preamble(
        &self,
        stream: &Stream,
        new_records: Option<&ViolationRecords>,
        last: Option<&SyncPoint>,
    ) -> Result<()> {
        let input_check = InputCheck::of(self.fallible.sources());
        if new_records.is_none() && input_check.is_none() {
            return Ok(());
        }
        // The driver orders a graph's replays, but would let this work pass one on another stream.
        if let Some(last) = last.filter(|last| last.timeline.id != stream.timeline().id) {
            stream.wait_for_point(last)?;
        }
        if let (Some(pointer), Some(records)) = (&self.pointer, new_records) {
            // SAFETY: the stream is alive and current. The word is pinned memory, which the log
            // keeps until the replay has ended.
            let write =
                |raw| unsafe { compat::write_word(pointer.address(), records.address(), raw) };
            // Mutant: skip.
            stream.raw().call(write)?;
        }
        if let Some(input_check) = input_check {
            // Mutant: skip.
            input_check.queue(stream)?;
        }
        Ok(())
    }
}

impl FallibleSteps {
    /// The loans' sources, each once.
    fn sources(&self) -> impl Iterator<Item = &FailureSource> {
        self.last_loans.iter().map(|&loan| &self.loans[loan].1)
    }

    fn can_damage_input_of(&self, source: &FailureSource) -> bool {
        !self.launches.is_empty() || self.sources().any(|other| !other.is(source))
    }
}

impl Replay {
    /// Makes every step fail. The log has already applied the steps, so without this a damaged
    /// buffer that one of them was to overwrite would count as sound.
    fn refuse(&self, error: &Error) {
        let refusal = match *error {
            Error::Driver { call, code } => (call, code),
            _ => ("cuGraphLaunch", error.code().unwrap_or(Code::UNKNOWN)),
        };
        *lock(&self.refusal) = Some(refusal);
        for (_, operation) in &self.loans {
            operation.notify();
        }
        failure::update_log();
    }
}

impl Check for Replay {
    fn take_failures(&self, _: usize) -> Vec<(usize, Cause)> {
        let mut failures = Vec::new();
        if let Some((call, code)) = lock(&self.refusal).take() {
            for step in 0..self.steps {
                let cause: Cause = Box::new(move || Error::Driver { call, code });
                failures.push((step, cause));
            }
        }
        if let Some(records) = self.records.as_ref().filter(|records| records.has_violation()) {
            for (index, launch) in self.fallible.launches.iter().enumerate() {
                if let Some(cause) = records.take(index, &launch.kernel) {
                    failures.push((launch.step, cause));
                }
            }
        }
        // Each of the graph's host nodes calls this, so it must not ask about every loan.
        let mut last_loans = self.fallible.last_loans.iter().map(|&index| &self.loans[index].1);
        if last_loans.all(SourceOperation::rules_out_earlier_failures) {
            return failures;
        }
        for (step, operation) in &self.loans {
            if let Some(cause) = operation.take_failure() {
                failures.push((*step, cause));
            }
        }
        failures
    }

    fn queued_epoch(&self, _: usize) -> Option<Epoch> {
        self.epoch.get()
    }

    fn can_damage_input_of(&self, source: &FailureSource) -> bool {
        self.fallible.can_damage_input_of(source)
    }

    fn has_listener(&self) -> bool {
        !self.fallible.loop_tests.is_empty()
            || self.fallible.sources().any(FailureSource::has_listener)
    }

    fn notify_damaged_input(&self, step: usize) {
        if let Ok(index) = self.loans.binary_search_by_key(&step, |(step, _)| *step) {
            self.loans[index].1.notify();
        }
        let is_loop_test = self.fallible.loop_tests.binary_search(&step).is_ok();
        if let Some(records) = self.records.as_ref().filter(|_| is_loop_test) {
            // A damaged flag might never be cleared, so the loop ends as it does after a violation.
            records.set_has_violation();
        }
    }
}
