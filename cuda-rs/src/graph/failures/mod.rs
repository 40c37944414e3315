//! How failures pass through a graph: the steps that each replay adds to the log.

mod replay;

use std::sync::Arc;

use crate::context::Context;
use crate::error::Result;
use crate::failure::{Effect, FailureSource, Flow, Key};
use crate::launch::{Describe, RecordPlace, ViolationRecords};
use crate::memory::{Kind, Region};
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
