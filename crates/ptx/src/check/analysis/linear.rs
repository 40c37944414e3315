//! Writes each value as a constant plus multiples of other values, modulo its width. Two addresses
//! with the same terms are a constant apart.

use super::range::mask;
use super::ranges::Ranges;
use super::values::{Definition, ValueId, Values};
use crate::Space;
use crate::check::opcode::{Operation, Sign};

const MOST_TERMS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term {
    pub value: ValueId,
    /// How a value of 32 bits is extended to 64, if it is.
    pub extension: Option<Sign>,
}

#[derive(Clone, Debug, Default)]
pub struct Form {
    /// Sorted, each with its factor.
    pub terms: Vec<(Term, u64)>,
    pub constant: u64,
}

pub struct Forms(Vec<Form>);

impl Form {
    fn of(value: ValueId, extension: Option<Sign>) -> Self {
        Self { terms: vec![(Term { value, extension }, 1)], constant: 0 }
    }

    fn constant(constant: u64) -> Self {
        Self { terms: Vec::new(), constant }
    }

    /// Adds a multiple of another.
    fn plus(mut self, other: &Self, factor: u64) -> Self {
        for &(term, times) in &other.terms {
            let times = times.wrapping_mul(factor);
            match self.terms.binary_search_by_key(&term, |own| own.0) {
                Ok(at) => self.terms[at].1 = self.terms[at].1.wrapping_add(times),
                Err(at) => self.terms.insert(at, (term, times)),
            }
        }
        self.constant = self.constant.wrapping_add(other.constant.wrapping_mul(factor));
        self
    }

    fn truncated(mut self, bits: u32) -> Self {
        for (_, factor) in &mut self.terms {
            *factor &= mask(bits);
        }
        self.terms.retain(|&(_, factor)| factor != 0);
        self.constant &= mask(bits);
        self
    }
}

/// The low bits of a word, as a signed number.
pub fn signed(word: u64, bits: u32) -> i64 {
    (word << (64 - bits)) as i64 >> (64 - bits)
}

impl Forms {
    pub fn new(values: &Values<'_>, ranges: &Ranges) -> Self {
        let mut forms = Self(Vec::new());
        for (index, value) in values.all.iter().enumerate() {
            let id = ValueId(index);
            let form = match (ranges.of(id).constant(), &value.definition) {
                (Some(constant), _) => Some(Form::constant(constant)),
                (None, Definition::Computed(_, operation, sources)) => {
                    forms.computed(values, ranges, *operation, sources)
                }
                (None, _) => None,
            };
            let form = form.filter(|form| form.terms.len() <= MOST_TERMS);
            forms.0.push(form.map_or(Form::of(id, None), |form| form.truncated(value.bits)));
        }
        forms
    }

    pub fn of(&self, value: ValueId) -> &Form {
        &self.0[value.0]
    }

    fn computed(
        &self,
        values: &Values<'_>,
        ranges: &Ranges,
        operation: Operation,
        sources: &[ValueId],
    ) -> Option<Form> {
        let of = |index: usize| self.of(sources[index]);
        let range = |index: usize| ranges.of(sources[index]);
        let addend = || sources.get(2).map_or(Form::default(), |&source| self.of(source).clone());
        // Mutant: `1`.
        let minus_one = u64::MAX;
        Some(match operation {
            Operation::Add(_) => of(0).clone().plus(of(1), 1),
            Operation::Or(_) | Operation::Xor(_) if range(0).is_disjoint(range(1)) => {
                of(0).clone().plus(of(1), 1)
            }
            Operation::Subtract(_) => of(0).clone().plus(of(1), minus_one),
            Operation::Negate(_) => Form::default().plus(of(0), minus_one),
            Operation::Multiply(_) => addend().plus(of(0), range(1).constant()?),
            Operation::ShiftLeft(bits) => {
                let count = range(1).constant().filter(|&count| count < bits.into())?;
                Form::default().plus(of(0), 1 << count)
            }
            Operation::MultiplyWide(32, sign) => {
                let factor = range(1).converted(32, sign, 64).constant()?;
                addend().plus(&Form::of(sources[0], Some(sign)), factor)
            }
            Operation::Convert { to: 64, from: 32, sign } if values.get(sources[0]).bits == 32 => {
                Form::of(sources[0], Some(sign))
            }
            Operation::Convert { to, from, .. } if to <= from => of(0).clone(),
            Operation::ToGeneric(Space::Global) | Operation::FromGeneric(Space::Global) => {
                of(0).clone()
            }
            _ => return None,
        })
    }
}
