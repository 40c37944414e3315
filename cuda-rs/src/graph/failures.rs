//! How failures pass through a graph, and how each replay tells of its own.

use std::sync::Arc;

use crate::compat;
use crate::context::Context;
use crate::error::Result;
use crate::failure::{self, Cause, Check, Effect, FailureSource, Fallible, Flow, Key, Operation};
use crate::memory::{Describe, Kind, RecordPlace, Records, Use};
use crate::release;
use crate::stream::{Stream, SyncPoint};
use crate::tracking::BufferUse;

#[derive(Default)]
pub(super) struct GraphFailures {
    /// A replay in the log shares it, so a change copies it.
    flow: Arc<Flow>,
    /// By the index of their records.
    launches: Arc<Vec<CheckedLaunch>>,
    /// The fallible loans, each with its step.
    loans: Vec<(usize, FailureSource)>,
    /// Its word gives the checked launches their records. `Some` if there is such a launch.
    pub pointer: Option<Arc<Records>>,
    /// The records that the word points to after the last replay, if that is certain.
    records: Option<Arc<Records>>,
}

#[derive(Clone)]
struct CheckedLaunch {
    kernel: Arc<Describe>,
    step: usize,
}

/// The check of one replay.
struct Replay {
    launches: Arc<Vec<CheckedLaunch>>,
    records: Option<Arc<Records>>,
    loans: Vec<(usize, Operation)>,
    _pointer: Option<Arc<Records>>,
}

/// What the uses do to their buffers' contents.
pub(super) fn effects<'a>(
    uses: &'a [Option<Use<'_>>],
) -> impl Iterator<Item = (&'a Key, Effect)> + Clone {
    uses.iter().flatten().map(|used| {
        let (key, effect) = used.effect();
        // The buffer may be longer by the time of a replay.
        let can_grow = matches!(used.region.allocation.kind, Kind::Growable);
        (key, if can_grow { effect.in_part() } else { effect })
    })
}

impl GraphFailures {
    /// Reserves a record for a checked launch, and returns its place and its index. `pointer` is
    /// used unless the graph has one.
    pub fn reserve(
        &mut self,
        kernel: &Arc<Describe>,
        pointer: &Arc<Records>,
    ) -> (RecordPlace, usize) {
        let index = self.launches.len();
        let launch = CheckedLaunch { kernel: kernel.clone(), step: 0 };
        Arc::make_mut(&mut self.launches).push(launch);
        (self.pointer.get_or_insert_with(|| pointer.clone()).place(index), index)
    }

    /// Adds a step, and returns its index.
    pub fn add<'a>(
        &mut self,
        uses: impl Iterator<Item = (&'a Key, Effect)>,
        fallible: Fallible<'_>,
    ) -> usize {
        let step = Arc::make_mut(&mut self.flow).push(uses);
        match fallible {
            Fallible::Recorded(index) => Arc::make_mut(&mut self.launches)[index].step = step,
            Fallible::Source(source) => self.loans.push((step, source.clone())),
            Fallible::No | Fallible::Callback(_) | Fallible::Launch { .. } => {}
        }
        step
    }

    /// Gives a step other buffers, for the replays that are queued from now on.
    pub fn change(&mut self, step: usize, uses: &[Option<Use<'_>>]) {
        Arc::make_mut(&mut self.flow).replace(step, effects(uses));
    }

    /// Allocates the records of the first replay, once all launches have been added.
    pub fn finish(&mut self, context: &Context) -> Result<()> {
        if let Some(pointer) = &self.pointer {
            let records = Records::new(context, self.launches.len())?;
            pointer.point_to(&records);
            self.records = Some(Arc::new(records));
        }
        Ok(())
    }

    /// New records for the next replay, if it needs any. It can have those of the last replay once
    /// that has ended with no violation, and then takes no driver call but the launch.
    #[inline]
    pub fn prepare_replay(&mut self, context: &Context) -> Result<Option<Records>> {
        let unused = self.records.as_mut().and_then(Arc::get_mut);
        if self.pointer.is_none() || unused.is_some_and(|records| !records.has_violation()) {
            return Ok(None);
        }
        Records::new(context, self.launches.len()).map(Some)
    }

    /// Runs `launch`, which queues a replay on `stream`, and logs that replay. `new_records` is from
    /// `prepare_replay`, and `last` is the end of the replay before. The context must be current.
    #[inline]
    pub fn replay(
        &mut self,
        stream: &Stream,
        new_records: Option<Records>,
        last: Option<&SyncPoint>,
        launch: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        if self.pointer.is_none() && self.loans.is_empty() {
            let launched = launch();
            if failure::is_active() {
                stream.log_replay(self.flow_after(&launched), None, 0);
            }
            return launched;
        }
        let mut allocated = 0;
        let mut records = self.records.clone();
        let mut ready = Ok(());
        if let (Some(new), Some(pointer)) = (new_records.map(Arc::new), &self.pointer) {
            allocated = self.launches.len();
            ready = redirect(stream, last, pointer, &new);
            self.records = ready.is_ok().then(|| new.clone());
            let old = records.replace(new);
            release::without_blocking(|| drop(old));
        }
        let launched = ready.and_then(|()| launch());
        let loans = self.loans.iter().map(|(step, source)| (*step, source.next_operation()));
        let replay = Replay {
            launches: self.launches.clone(),
            records,
            loans: loans.collect(),
            _pointer: self.pointer.clone(),
        };
        stream.log_replay(self.flow_after(&launched), Some(Arc::new(replay)), allocated);
        launched
    }

    fn flow_after(&self, launched: &Result<()>) -> Arc<Flow> {
        if launched.is_ok() { self.flow.clone() } else { Arc::new(self.flow.in_part()) }
    }
}

/// Queues making a graph's pointer point to `records`, after the graph's `last` replay. The caller
/// has the log keep both until the stream's next work has ended.
fn redirect(
    stream: &Stream,
    last: Option<&SyncPoint>,
    pointer: &Records,
    records: &Records,
) -> Result<()> {
    // The driver orders a graph's replays, but would let this write pass one on another stream.
    if let Some(last) = last.filter(|last| last.timeline.id != stream.timeline().id) {
        if let Some(event) = last.event()? {
            stream.raw().wait_on(&event)?;
        }
    }
    // SAFETY: the stream is alive and current, and the word is pinned memory that is kept for it.
    stream
        .raw()
        .call(|raw| unsafe { compat::write_word(pointer.address(), records.address(), raw) })
}

impl Check for Replay {
    fn take_failures(&self, _: usize) -> Vec<(usize, Cause)> {
        let mut failures = Vec::new();
        if let Some(records) = self.records.as_ref().filter(|records| records.has_violation()) {
            for (index, launch) in self.launches.iter().enumerate() {
                if let Some(cause) = records.take(index, &launch.kernel) {
                    failures.push((launch.step, cause));
                }
            }
        }
        for (step, operation) in &self.loans {
            if let Some(cause) = operation.take_failure() {
                failures.push((*step, cause));
            }
        }
        failures
    }
}
