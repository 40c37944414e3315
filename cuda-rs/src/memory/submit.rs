//! The one way by which work that touches memory reaches a stream.

use std::sync::Arc;

use cuda_sys::CUstream;

use super::Shared;
use super::order::Stay;
use super::{Access, Allocation, Region};
use crate::error::Result;
use crate::stream::Queue;

/// Memory that some work touches, and how.
#[derive(Clone, Copy, Debug)]
pub struct Use<'a> {
    pub(crate) region: Region<'a>,
    /// Whoever makes a `Write` holds the memory by `&mut`, or is a graph.
    pub(crate) access: Access,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Work {
    Plain,
    /// A graph's, which holds no borrows.
    Replay,
    /// A copy between devices, which the stream need not reach.
    PeerCopy,
    /// It takes the stream's turns by itself.
    Compound,
    /// A user's code, which runs under no lock.
    Loan,
}

impl Queue {
    /// Orders this stream after all that conflicts with `uses`, runs `work` with the context
    /// current, and notes the uses.
    #[inline(always)]
    pub(crate) fn submit(
        self: &Arc<Self>,
        kind: Work,
        uses: &[Option<Use<'_>>],
        work: impl FnOnce(CUstream) -> Result<()>,
    ) -> Result<()> {
        let _current = self.context.enter()?;
        let is_settled = |used: &Use<'_>| used.region.allocation.is_settled_on(self, used.access);
        if !(kind == Work::Plain && self.is_ordinary() && uses.iter().flatten().all(is_settled)) {
            self.submit_in_full(kind, uses, work)?;
            return Ok(());
        }
        let note = || {
            let ticket = self.draw_ticket();
            for Use { region, access } in uses.iter().flatten() {
                region.allocation.usage.note_settled(self, *access, ticket);
            }
        };
        // Written so that a success moves no `Result`, which is large.
        if let Err(error) = work(self.raw()) {
            note();
            return Err(error);
        }
        note();
        Ok(())
    }

    #[inline(never)]
    fn submit_in_full(
        self: &Arc<Self>,
        kind: Work,
        uses: &[Option<Use<'_>>],
        work: impl FnOnce(CUstream) -> Result<()>,
    ) -> Result<()> {
        // A loan runs a user's code, so it only leaves its name at each gate. Other work holds
        // them.
        let (_lent, _held);
        if uses.iter().flatten().any(|used| used.region.allocation.is_gated()) {
            if kind == Work::Loan {
                _lent = self.pass_gates(kind, uses, Allocation::admit_loan)?;
            } else {
                let is_borrowed = kind != Work::Replay;
                _held = self.pass_gates(kind, uses, |it, access| it.admit(access, is_borrowed))?;
            }
        }
        let mut alone = kind == Work::Replay;
        for Use { region: Region { allocation, .. }, access } in uses.iter().flatten() {
            // The driver adds waits of its own to work on another context's memory.
            alone |= *allocation.context() != self.context;
            if !allocation.usage.is_ready_for(self, *access) {
                self.check_reach(kind, allocation, *access)?;
                allocation.usage.prepare(self, *access)?;
            }
        }
        // Work that fails may have been queued in part, so it is noted all the same.
        let result = if matches!(kind, Work::Compound | Work::Loan) {
            work(self.raw())
        } else {
            self.call(alone, work)
        };
        let (ticket, mut event) = (self.draw_ticket(), None);
        for Use { region, access } in uses.iter().flatten() {
            let stay = match kind {
                Work::PeerCopy => Stay::Never,
                _ if region.allocation.is_on_host => Stay::Alone,
                _ => Stay::InCompany,
            };
            region.allocation.usage.note(self, *access, ticket, &mut event, stay);
            if region.allocation.is_on_host {
                // So that a view can tell whether the stream has had work since.
                self.end_stretch();
            }
        }
        result
    }

    fn check_reach(&self, kind: Work, allocation: &Allocation, access: Access) -> Result<()> {
        if kind == Work::PeerCopy { Ok(()) } else { allocation.check_reach(&self.context, access) }
    }

    /// Each gate is taken once, and all in one order, so that no two submissions wait for each
    /// other.
    fn pass_gates<'a, T>(
        &self,
        kind: Work,
        uses: &[Option<Use<'a>>],
        admit: impl Fn(&'a Allocation, Access) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut gated: Vec<_> =
            uses.iter().flatten().filter(|used| used.region.allocation.is_gated()).collect();
        gated.sort_unstable_by_key(|used| Shared::as_ptr(used.region.allocation));
        // Only reads, or only atomic uses, can name an allocation twice.
        gated.dedup_by_key(|used| Shared::as_ptr(used.region.allocation));
        let pass = |&Use { region: Region { allocation, .. }, access }: &Use<'a>| {
            self.check_reach(kind, allocation, access).and_then(|()| admit(allocation, access))
        };
        gated.into_iter().map(pass).collect()
    }
}
