//! Vector clocks over the threads of a launch.
//!
//! Each block counts its synchronising operations, and that count is the *time* of its threads. An
//! access is ordered before a thread if its time is below the entry of that thread's clock for the
//! thread that made it.

use std::ops::Range;
use std::sync::Arc;

use crate::ir::lanes;

/// A longer clock is rounded up, which can hide a race but never invents one.
const MOST_STEPS: usize = 1024;

/// A step function of the thread's number, since neighbouring threads mostly have one time. Each
/// step is its first thread and its time. The time before the first step is 0.
#[derive(Clone, Default)]
pub struct Clock(Option<Arc<[(u32, u32)]>>);

impl Clock {
    pub fn of_threads(threads: Range<u32>, time: u32) -> Self {
        Self(Some([(threads.start, time), (threads.end, 0)].into()))
    }

    /// The lanes in `mask` of the warp that starts with thread `first`.
    pub fn of_lanes(first: u32, mask: u32, time: u32) -> Self {
        let (starts, ends) = (mask & !(mask << 1), mask & !(mask >> 1));
        let runs = lanes(starts).zip(lanes(ends));
        let steps = runs.flat_map(|(a, b)| [(first + a as u32, time), (first + b as u32 + 1, 0)]);
        Self(Some(steps.collect()))
    }

    fn steps(&self) -> &[(u32, u32)] {
        self.0.as_deref().unwrap_or_default()
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_none()
    }

    pub fn cursor(&self) -> Cursor<'_> {
        Cursor { steps: self.steps(), start: 0, end: 0, time: 0 }
    }

    /// Raises each entry to that of `other`.
    pub fn join(&mut self, other: &Self) {
        let (mut a, mut b) = (self.steps(), other.steps());
        if b.is_empty() || std::ptr::eq(a, b) {
            return;
        } else if a.is_empty() {
            return self.clone_from(other);
        }
        let (mut steps, mut times) = (Vec::<(u32, u32)>::with_capacity(a.len() + b.len()), [0; 2]);
        while let Some(thread) = a.first().into_iter().chain(b.first()).map(|step| step.0).min() {
            for (side, time) in [&mut a, &mut b].into_iter().zip(&mut times) {
                if let Some((step, rest)) = side.split_first().filter(|it| it.0.0 == thread) {
                    (*time, *side) = (step.1, rest);
                }
            }
            let time = times[0].max(times[1]);
            if steps.last().map_or(0, |step| step.1) != time {
                steps.push((thread, time));
            }
        }
        if steps.len() > MOST_STEPS {
            let end = steps.pop();
            let rounded = steps.chunks(2).map(|two| (two[0].0, two[0].1.max(two[two.len() - 1].1)));
            steps = rounded.chain(end).collect();
        }
        // Clocks that share their steps are joined at no cost.
        if steps == other.steps() {
            self.clone_from(other);
        } else if steps != self.steps() {
            self.0 = Some(steps.into());
        }
    }
}

/// Reads a clock, and remembers the last step that it has found.
pub struct Cursor<'c> {
    steps: &'c [(u32, u32)],
    start: u32,
    end: u32,
    time: u32,
}

impl Cursor<'_> {
    /// Whether one step has the threads from `low` to `high`, and is later than `time`.
    #[inline(always)]
    pub fn covers(&mut self, low: u32, high: u32, time: u32) -> bool {
        if !(self.start..self.end).contains(&low) {
            self.seek(low);
        }
        high < self.end && time < self.time
    }

    fn seek(&mut self, thread: u32) {
        let (before, after) =
            self.steps.split_at(self.steps.partition_point(|step| step.0 <= thread));
        (self.start, self.time) = before.last().copied().unwrap_or_default();
        self.end = after.first().map_or(u32::MAX, |step| step.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_join_is_the_maximum_and_a_long_one_is_never_below_it() {
        for (warps, is_exact) in [(20, true), (400, false)] {
            let (mut random, mut clock) = (fastrand::Rng::with_seed(7), Clock::default());
            let mut times = vec![0; 32 * warps + 1];
            for _ in 0..2 * warps {
                let (first, mask) = (32 * random.usize(..warps), random.u32(..));
                let time = 1 + random.u32(..9);
                clock.join(&Clock::of_lanes(first as u32, mask, time));
                lanes(mask).for_each(|lane| times[first + lane] = time.max(times[first + lane]));
            }
            let mut cursor = clock.cursor();
            let time_of =
                |it| (0..10).take_while(|&time| cursor.covers(it, it, time)).count() as u32;
            let found = Vec::from_iter((0..times.len() as u32).map(time_of));
            assert!(found.iter().zip(&times).all(|(found, time)| found >= time));
            assert_eq!((found == times, found.last()), (is_exact, Some(&0)));
        }
    }
}
