//! The lengths of growable buffers that a graph's work depends on.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::error::{Error, Result};
use crate::memory::Kind;
use crate::tracking::Uses;

/// By the step of the work that depends on them.
#[derive(Default)]
pub(super) struct Lengths(BTreeMap<usize, Vec<Length>>);

struct Length {
    current: Arc<AtomicUsize>,
    recorded: usize,
    /// Work that stops short of the end is the same when the buffer has grown.
    reaches_end: bool,
}

impl Lengths {
    /// Says that a step has the lengths of these uses built in, and no others.
    pub fn set(&mut self, step: usize, uses: &Uses<'_>) {
        let mut lengths = Vec::new();
        for used in uses.iter().flatten() {
            if let Kind::Growable(current) = &used.region.allocation.kind {
                let recorded = current.load(Relaxed);
                let reaches_end = used.region.reaches_end;
                lengths.push(Length { current: current.clone(), recorded, reaches_end });
            }
        }
        if lengths.is_empty() {
            self.0.remove(&step);
        } else {
            self.0.insert(step, lengths);
        }
    }

    /// Forgets the steps from this one on.
    pub fn truncate(&mut self, step: usize) {
        self.0.split_off(&step);
    }

    /// Fails if a replay would work on another length than a run.
    #[inline]
    pub fn check(&self) -> Result<()> {
        for Length { current, recorded, reaches_end } in self.0.values().flatten() {
            let current = current.load(Relaxed);
            if current < *recorded || (current > *recorded && *reaches_end) {
                return Err(Error::invalid(format!(
                    "the graph was recorded when a growable buffer had {recorded} elements, and it \
                     now has {current}. Use `record_again`, or `update` its launches"
                )));
            }
        }
        Ok(())
    }
}
