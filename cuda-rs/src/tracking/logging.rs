//! Tells the log of failures what a submission does to its buffers.

use std::sync::Arc;

use super::{BufferUse, Work};
use crate::failure::{self, Effect, Fallible, Operation, QueuedEpoch};
use crate::stream::Stream;

/// What is left of logging some work for its failures, once it has been queued.
pub(super) enum Logging<'a> {
    Done,
    /// Storing its epoch here.
    Epoch(&'a QueuedEpoch),
    /// Storing the epoch of this operation of a source.
    Loan(Arc<Operation>),
    All,
}

impl Stream {
    /// Does the part of logging that comes before the work.
    #[inline(always)]
    pub(super) fn begin_logging<'a, U: BufferUse>(
        &self,
        kind: Work,
        uses: &[Option<U>],
        fallible: Fallible<'a>,
    ) -> Logging<'a> {
        let effects = uses.iter().flatten().map(U::effect);
        match fallible {
            Fallible::Launch { check, index, epoch } => {
                self.log_work(effects, Some((check, index)));
                Logging::Epoch(epoch)
            }
            Fallible::Source(source) => Logging::Loan(self.log_fallible_loan(effects, source)),
            Fallible::No | Fallible::Recorded(_) => match kind {
                Work::OrderOnly => Logging::Done,
                Work::Launch => {
                    self.log_effects(uses, |effect| effect);
                    Logging::Done
                }
                _ => Logging::All,
            },
        }
    }

    /// Does the rest. `actual` gives the effect that the work has had on a buffer, from the one that
    /// it was meant to have.
    #[inline(always)]
    pub(super) fn finish_logging<U: BufferUse>(
        &self,
        logging: Logging<'_>,
        uses: &[Option<U>],
        actual: impl Fn(Effect) -> Effect + Copy,
    ) {
        match logging {
            Logging::Done => {}
            Logging::Epoch(epoch) => epoch.set(self),
            Logging::Loan(operation) => operation.epoch.set(self),
            Logging::All => self.log_effects(uses, actual),
        }
    }

    /// Logs work that cannot fail by itself, unless no failure can reach it.
    #[inline(always)]
    fn log_effects<U: BufferUse>(
        &self,
        uses: &[Option<U>],
        actual: impl Fn(Effect) -> Effect + Copy,
    ) {
        if failure::is_active() {
            self.log_out_of_line(uses, actual);
        }
    }

    #[inline(never)]
    fn log_out_of_line<U: BufferUse>(
        &self,
        uses: &[Option<U>],
        actual: impl Fn(Effect) -> Effect + Copy,
    ) {
        let effects = uses.iter().flatten().map(U::effect);
        self.log_work(effects.map(move |(key, effect)| (key, actual(effect))), None);
    }
}
