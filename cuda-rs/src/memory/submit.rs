//! The one way by which work that touches memory reaches a stream.

use std::sync::{Arc, MutexGuard};

use cuda_sys::CUstream;

use super::gate;
use super::{Access, Allocation, Region};
use crate::Result;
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
    /// A user's code, which may call us again.
    Foreign,
}

impl Queue {
    /// Orders this stream after all that conflicts with `uses`, runs `work` with the context
    /// current, and notes the uses.
    #[inline]
    pub(crate) fn submit(
        self: &Arc<Self>,
        kind: Work,
        uses: &[Option<Use<'_>>],
        work: impl FnOnce(CUstream) -> Result<()>,
    ) -> Result<()> {
        let _current = self.context.enter()?;
        let is_gated = uses.iter().flatten().any(|used| used.region.allocation.is_gated());
        let _turns = if is_gated { self.pass_gates(kind, uses)? } else { Vec::new() };
        let mut alone = kind == Work::Replay;
        for Use { region: Region { allocation, .. }, access } in uses.iter().flatten() {
            // The driver adds waits of its own to work on another context's memory.
            alone |= allocation.context != self.context;
            if !allocation.usage.is_only_on(self) {
                self.check_reach(kind, allocation, *access)?;
                allocation.usage.prepare(self, *access)?;
            }
        }
        // Work that fails may have been queued in part, so it is noted all the same.
        let result = if kind == Work::Foreign { work(self.raw()) } else { self.call(alone, work) };
        let (ticket, mut event) = (self.draw_ticket(), None);
        for Use { region, access } in uses.iter().flatten() {
            region.allocation.usage.note(self, *access, ticket, &mut event, kind != Work::PeerCopy);
            if region.allocation.is_on_host() {
                // So that a view can tell whether the stream has had work since.
                self.end_stretch();
            }
        }
        result
    }

    fn check_reach(&self, kind: Work, allocation: &Allocation, access: Access) -> Result<()> {
        if kind == Work::PeerCopy { Ok(()) } else { allocation.check_reach(&self.context, access) }
    }

    /// Each gate is taken once, and all in one order, so that no two submissions wait for each other.
    fn pass_gates<'a>(
        &self,
        kind: Work,
        uses: &[Option<Use<'a>>],
    ) -> Result<Vec<MutexGuard<'a, gate::State>>> {
        let mut gated: Vec<_> =
            uses.iter().flatten().filter(|used| used.region.allocation.is_gated()).collect();
        gated.sort_unstable_by_key(|used| Arc::as_ptr(used.region.allocation));
        // Only reads, or only atomic uses, can name an allocation twice.
        gated.dedup_by_key(|used| Arc::as_ptr(used.region.allocation));
        let pass = |&Use { region: Region { allocation, .. }, access }: &Use<'a>| {
            self.check_reach(kind, allocation, access)
                .and_then(|()| allocation.admit(access, kind != Work::Replay))
        };
        gated.into_iter().map(pass).collect()
    }
}
