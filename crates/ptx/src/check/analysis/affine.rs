//! Finds the values that change by the same step in each iteration of a loop of one basic block.

use std::collections::{BTreeSet, HashSet};

use super::graph::{BlockId, End, Graph};
use super::linear::{Forms, Term};
use super::values::{Definition, Point, Step, ValueId, Values};
use crate::Space;
use crate::check::opcode::{Operation, Sign};

pub struct Affine<'k, 't> {
    values: &'k Values<'t>,
    block: BlockId,
    /// Those that change. Each has a constant step modulo its width, if no value that is extended
    /// on the way to it wraps.
    changing: HashSet<ValueId>,
    /// The incoming values among them.
    pub inductions: Vec<ValueId>,
}

/// The comparison of an affine counter with an invariant limit that decides whether a loop goes on.
pub struct Condition {
    pub counter: ValueId,
    pub limit: ValueId,
    pub sign: Sign,
    /// The predicate of the branch, and its value if the loop goes on.
    pub predicate: ValueId,
    pub goes_on_if: bool,
}

impl<'k, 't> Affine<'k, 't> {
    pub fn new(values: &'k Values<'t>, forms: &Forms, block: BlockId) -> Self {
        let mut affine = Self { values, block, changing: HashSet::new(), inductions: Vec::new() };
        for id in values.of_block[block].clone().map(ValueId) {
            if affine.is_invariant(id) {
                continue;
            }
            match &values.get(id).definition {
                Definition::Incoming(_) if affine.is_induction(forms, id) => {
                    affine.inductions.push(id);
                }
                Definition::Computed(_, operation, sources)
                    if affine.keeps_step(*operation, sources) => {}
                _ => continue,
            }
            affine.changing.insert(id);
        }
        affine
    }

    pub fn is_invariant(&self, value: ValueId) -> bool {
        self.values.get(value).ready <= Point(self.block, Step::LoopEntry)
    }

    /// Whether a value is invariant or has a constant step.
    pub fn has(&self, value: ValueId) -> bool {
        self.is_invariant(value) || self.changing.contains(&value)
    }

    /// Whether each iteration adds an invariant to the register.
    fn is_induction(&self, forms: &Forms, incoming: ValueId) -> bool {
        let outgoing = self.values.outgoing[&incoming];
        let mut terms = forms.of(outgoing).terms.clone();
        terms.retain(|(term, _)| !self.is_invariant(term.value));
        let is_known_ahead = self.values.get(outgoing).ready <= Point(self.block, Step::Start);
        // Mutant: `is_known_ahead`.
        is_known_ahead && terms == [(Term { value: incoming, extension: None }, 1)]
    }

    fn keeps_step(&self, operation: Operation, sources: &[ValueId]) -> bool {
        let is_invariant = |index: usize| self.is_invariant(sources[index]);
        let is_linear = match operation {
            Operation::Add(_)
            | Operation::Subtract(_)
            | Operation::Negate(_)
            | Operation::Not(_) => true,
            Operation::ToGeneric(space) | Operation::FromGeneric(space) => space == Space::Global,
            Operation::Multiply(_) | Operation::MultiplyWide(32, _) => {
                is_invariant(0) || is_invariant(1)
            }
            Operation::ShiftLeft(_) => is_invariant(1),
            Operation::Convert { to: 64, from: 32, .. } => self.values.get(sources[0]).bits == 32,
            Operation::Convert { to, from, .. } => to <= from,
            _ => false,
        };
        // Mutant: `sources.iter().all(|&source| self.has(source))`.
        is_linear && sources.iter().all(|&source| self.has(source))
    }

    /// The changing values of 32 bits that are extended on the way to some affine ones.
    pub fn extended(&self, mut pending: Vec<ValueId>) -> BTreeSet<(ValueId, Sign)> {
        let mut seen = HashSet::new();
        let mut extended = BTreeSet::new();
        while let Some(value) = pending.pop() {
            let Definition::Computed(_, operation, sources) = &self.values.get(value).definition
            else {
                continue;
            };
            if self.is_invariant(value) || !seen.insert(value) {
                continue;
            }
            if let Operation::MultiplyWide(_, sign)
            | Operation::Convert { to: 64, from: 32, sign } = *operation
            {
                let changing = sources.iter().take(2).filter(|&&source| !self.is_invariant(source));
                extended.extend(changing.map(|&source| (source, sign)));
            }
            pending.extend(sources);
        }
        extended
    }

    pub fn condition(&self, graph: &Graph) -> Option<Condition> {
        let End::Branch(_, successors) = graph.blocks[self.block].end else { return None };
        let predicate = self.values.conditions[self.block]?;
        let mut comparison = &self.values.get(predicate).definition;
        if let Definition::Computed(_, Operation::Not(_), sources) = comparison {
            comparison = &self.values.get(sources[0]).definition;
        }
        let Definition::Computed(_, Operation::Compare(32 | 64, sign, _), sources) = comparison
        else {
            return None;
        };
        let (counter, limit) = match sources[..] {
            [a, b] if self.changing.contains(&a) && self.is_invariant(b) => (a, b),
            [a, b] if self.changing.contains(&b) && self.is_invariant(a) => (b, a),
            _ => return None,
        };
        let goes_on_if = successors[0] == self.block;
        Some(Condition { counter, limit, sign: *sign, predicate, goes_on_if })
    }
}
