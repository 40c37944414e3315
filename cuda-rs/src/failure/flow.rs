//! The rule by which a failure passes from the inputs of some work to its outputs.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use super::Key;

/// Stands for a buffer, or for an outcome. It is never reused.
pub(super) type Id = u64;

/// What some work does to a buffer's contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Read,
    /// It may read the buffer, and may write any part of it.
    Update,
    /// It writes a part of the buffer, and reads none of it.
    Write,
    /// It writes all of the buffer, and reads none of it.
    Overwrite,
    /// It declares the buffer sound.
    Clear,
}

impl Effect {
    /// The effect of work that gave an error, and so may have run only in part.
    pub(crate) fn in_part(self) -> Self {
        if self == Self::Overwrite { Self::Write } else { self }
    }
}

/// Gives each output of one step the least label among its inputs' and its own, and returns that
/// label. An output that is overwritten loses the label that it had.
pub(super) fn propagate<L: Clone + Ord>(
    uses: impl Iterator<Item = (Id, Effect)> + Clone,
    own: Option<&L>,
    labels: &mut BTreeMap<Id, L>,
) -> Option<L> {
    let inputs =
        uses.clone().filter(|&(_, effect)| matches!(effect, Effect::Read | Effect::Update));
    let inherited = inputs.filter_map(|(id, _)| labels.get(&id));
    let label = inherited.chain(own).min().cloned();
    for (id, effect) in uses {
        match (effect, &label) {
            (Effect::Read, _) | (Effect::Update | Effect::Write, None) => {}
            (Effect::Update | Effect::Write, Some(label)) => keep_least(labels, id, label.clone()),
            (Effect::Overwrite, Some(label)) => {
                labels.insert(id, label.clone());
            }
            (Effect::Overwrite, None) | (Effect::Clear, _) => {
                // Mutant: skip.
                labels.remove(&id);
            }
        }
    }
    label
}

pub(super) fn keep_least<K: Ord, L: Ord>(labels: &mut BTreeMap<K, L>, key: K, label: L) {
    if labels.get(&key).is_none_or(|known| label < *known) {
        labels.insert(key, label);
    }
}

/// The steps of a graph with their buffers, in the order in which they were recorded. A replay
/// gives the results of that order, whichever branches run at the same time.
#[derive(Clone, Default)]
pub(crate) struct Flow {
    pub(super) steps: Vec<Vec<(Id, Effect)>>,
    /// The first step of each loop, by its last.
    loops: BTreeMap<usize, usize>,
}

impl Flow {
    /// Adds a step, and returns its index.
    pub fn push<'a>(&mut self, uses: impl Iterator<Item = (&'a Key, Effect)>) -> usize {
        self.steps.push(uses.map(|(key, effect)| (key.assign(), effect)).collect());
        self.steps.len() - 1
    }

    pub fn len(&self) -> usize {
        self.steps.len()
    }

    /// Says that these steps may be repeated. No other loop ends in the same step.
    pub fn repeat(&mut self, steps: RangeInclusive<usize>) {
        self.loops.insert(*steps.end(), *steps.start());
    }

    /// Forgets the steps from this one on.
    pub fn truncate(&mut self, step: usize) {
        self.steps.truncate(step);
        self.loops.split_off(&step);
    }

    /// Calls `apply` with each of these steps in turn, and with its uses. A loop's steps come again
    /// until a round changes no label.
    pub(super) fn walk<L: Clone + PartialEq>(
        &self,
        steps: Range<usize>,
        labels: &mut BTreeMap<Id, L>,
        apply: &mut impl FnMut(usize, &[(Id, Effect)], &mut BTreeMap<Id, L>),
    ) {
        for step in steps {
            apply(step, &self.steps[step], labels);
            let Some(&first) = self.loops.get(&step) else { continue };
            let snapshot = |labels: &BTreeMap<Id, L>| {
                let ids = self.steps[first..=step].iter().flatten();
                Vec::from_iter(ids.map(|(id, _)| labels.get(id).cloned()))
            };
            let mut before = Vec::new();
            loop {
                let after = snapshot(labels);
                if after == before {
                    break;
                }
                before = after;
                self.walk(first..step, labels, apply);
                apply(step, &self.steps[step], labels);
            }
        }
    }

    /// Gives a step other buffers.
    pub fn replace<'a>(&mut self, index: usize, uses: impl Iterator<Item = (&'a Key, Effect)>) {
        let step = &mut self.steps[index];
        step.clear();
        step.extend(uses.map(|(key, effect)| (key.assign(), effect)));
    }

    /// The flow of a replay that gave an error.
    pub fn in_part(&self) -> Self {
        let mut flow = self.clone();
        for (_, effect) in flow.steps.iter_mut().flatten() {
            *effect = effect.in_part();
        }
        flow
    }
}
