//! Free ranges of addresses, which are joined where they meet.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// A range consists of the pieces that were inserted, and each piece keeps its value.
pub(super) struct FreeList<T> {
    /// The end and the value of each piece, by its start.
    pieces: BTreeMap<u64, (u64, T)>,
    /// The end of each range, by its start. No two ranges meet.
    ranges: BTreeMap<u64, u64>,
    /// The length and the start of each range.
    by_len: BTreeSet<(u64, Reverse<u64>)>,
}

impl<T> Default for FreeList<T> {
    fn default() -> Self {
        Self { pieces: BTreeMap::new(), ranges: BTreeMap::new(), by_len: BTreeSet::new() }
    }
}

impl<T: Copy> FreeList<T> {
    /// Adds a piece, none of which is free yet.
    pub fn insert(&mut self, mut range: Range<u64>, value: T) {
        self.pieces.insert(range.start, (range.end, value));
        if let Some(start) = self.start_of_range_before(range.end, range.start) {
            self.remove_range(start);
            range.start = start;
        }
        if self.ranges.contains_key(&range.end) {
            range.end = self.remove_range(range.end);
        }
        self.insert_range(range);
    }

    /// The start of the range that ends at `end`, if there is one.
    pub fn range_ending_at(&self, end: u64) -> Option<u64> {
        self.start_of_range_before(end, end)
    }

    fn start_of_range_before(&self, limit: u64, end: u64) -> Option<u64> {
        let (&start, &found) = self.ranges.range(..limit).next_back()?;
        (found == end).then_some(start)
    }

    /// The ranges that have at least this length, from the shortest on.
    pub fn fitting(&self, len: u64) -> impl Iterator<Item = Range<u64>> + '_ {
        let long_enough = self.by_len.range((len, Reverse(u64::MAX))..);
        long_enough.map(|&(len, Reverse(start))| start..start + len)
    }

    /// The starts of the pieces in a range from which `len` addresses are free, in their order.
    pub fn places(&self, range: Range<u64>, len: u64) -> impl Iterator<Item = u64> + '_ {
        self.pieces.range(range.start..=range.end - len).map(|(&start, _)| start)
    }

    /// The pieces that overlap a range, from the last to the first.
    fn overlapping(&self, range: Range<u64>) -> impl Iterator<Item = (u64, u64, &T)> {
        let before_end = self.pieces.range(..range.end).rev();
        let pieces = before_end.map(|(&start, (end, value))| (start, *end, value));
        pieces.take_while(move |&(_, end, _)| end > range.start)
    }

    /// The values of the pieces that overlap a range.
    pub fn values(&self, range: Range<u64>) -> impl Iterator<Item = &T> {
        self.overlapping(range).map(|(_, _, value)| value)
    }

    /// Removes a range, all of which is free, and returns the values of the pieces that it had.
    pub fn take(&mut self, range: Range<u64>) -> Vec<T> {
        let (&start, _) = self.ranges.range(..=range.start).next_back().expect("it is free");
        let end = self.remove_range(start);
        self.insert_range(start..range.start);
        self.insert_range(range.end..end);

        let pieces = self.overlapping(range.clone());
        let pieces = Vec::from_iter(pieces.map(|(start, end, value)| (start, end, *value)));
        for &(start, end, value) in &pieces {
            self.pieces.remove(&start);
            if start < range.start {
                self.pieces.insert(start, (range.start, value));
            }
            if range.end < end {
                self.pieces.insert(range.end, (end, value));
            }
        }
        Vec::from_iter(pieces.into_iter().map(|(_, _, value)| value))
    }

    fn insert_range(&mut self, range: Range<u64>) {
        if !range.is_empty() {
            self.ranges.insert(range.start, range.end);
            self.by_len.insert((range.end - range.start, Reverse(range.start)));
        }
    }

    /// Returns its end.
    fn remove_range(&mut self, start: u64) -> u64 {
        let end = self.ranges.remove(&start).expect("a range starts there");
        self.by_len.remove(&(end - start, Reverse(start)));
        end
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn random_inserts_and_takes_agree_with_a_value_for_each_address() {
        for seed in 0..100 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut list = FreeList::default();
            let mut plain = [None; 64];
            for step in 0..200 {
                let start = random.usize(..plain.len());
                let is_free = plain[start].is_some();
                let alike = plain[start..].iter().take_while(|value| value.is_some() == is_free);
                let end = start + random.usize(1..=alike.count());
                let range = start as u64..end as u64;
                if is_free {
                    let expected = BTreeSet::from_iter(plain[start..end].iter().flatten().copied());
                    assert_eq!(BTreeSet::from_iter(list.take(range)), expected, "seed {seed}");
                    plain[start..end].fill(None);
                } else {
                    list.insert(range, step);
                    plain[start..end].fill(Some(step));
                }
                let runs = plain.split(Option::is_none).map(|run| run.len() as u64);
                let mut expected = Vec::from_iter(runs.filter(|&len| len >= 2));
                expected.sort_unstable();
                let found = list.fitting(2).map(|range| range.end - range.start);
                assert_eq!(Vec::from_iter(found), expected, "seed {seed}");
            }
        }
    }
}
