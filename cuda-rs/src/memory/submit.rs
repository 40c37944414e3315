//! The one way by which work that touches memory reaches a stream.

use std::sync::{Arc, MutexGuard};

use super::gate;
use super::{Access, Region};
use crate::Result;
use crate::stream::Queue;

/// Memory that some work touches, and how.
#[derive(Clone, Copy, Debug)]
pub struct Use<'a> {
    pub(crate) region: Region<'a>,
    /// Whoever makes a `Write` holds the memory by `&mut`, or is a graph.
    pub(crate) access: Access,
}

impl Queue {
    /// Orders this stream after all that conflicts with `uses`, runs `work` with the context
    /// current, and notes the uses.
    #[inline]
    pub(crate) fn submit(
        self: &Arc<Self>,
        uses: &[Option<Use<'_>>],
        work: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        self.submit_as(true, uses, work)
    }

    /// The same for the uses of a graph, which holds no borrows.
    pub(crate) fn submit_unborrowed(
        self: &Arc<Self>,
        uses: &[Option<Use<'_>>],
        work: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        self.submit_as(false, uses, work)
    }

    #[inline]
    fn submit_as(
        self: &Arc<Self>,
        borrowed: bool,
        uses: &[Option<Use<'_>>],
        work: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let _current = self.context.enter()?;
        let is_gated = uses.iter().flatten().any(|used| used.region.allocation.is_gated());
        let _turns = if is_gated { self.pass_gates(borrowed, uses)? } else { Vec::new() };
        for Use { region: Region { allocation, .. }, access } in uses.iter().flatten() {
            if !allocation.usage.is_only_on(self) {
                allocation.check_reach(&self.context, *access)?;
                allocation.usage.prepare(self, *access)?;
            }
        }
        // Work that fails may have been queued in part, so it is noted all the same.
        let result = work();
        let (ticket, mut event) = (self.draw_ticket(), None);
        for Use { region, access } in uses.iter().flatten() {
            region.allocation.usage.note(self, *access, ticket, &mut event);
            if region.allocation.is_on_host() {
                // So that a view can tell whether the stream has had work since.
                self.end_stretch();
            }
        }
        result
    }

    /// Each gate is taken once, and all in one order, so that no two submissions wait for each other.
    fn pass_gates<'a>(
        &self,
        borrowed: bool,
        uses: &[Option<Use<'a>>],
    ) -> Result<Vec<MutexGuard<'a, gate::State>>> {
        let mut gated: Vec<_> =
            uses.iter().flatten().filter(|used| used.region.allocation.is_gated()).collect();
        gated.sort_unstable_by_key(|used| Arc::as_ptr(used.region.allocation));
        // Only reads, or only atomic uses, can name an allocation twice.
        gated.dedup_by_key(|used| Arc::as_ptr(used.region.allocation));
        let pass = |&Use { region: Region { allocation, .. }, access }: &Use<'a>| {
            allocation
                .check_reach(&self.context, access)
                .and_then(|()| allocation.admit(access, borrowed))
        };
        gated.into_iter().map(pass).collect()
    }
}
