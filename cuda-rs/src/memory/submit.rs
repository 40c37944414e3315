//! The one way by which work that touches memory reaches a stream.

use std::sync::Arc;

use super::attach::Side;
use super::{Access, Region};
use crate::Result;
use crate::stream::Queue;

/// Memory that some work touches, and how.
#[derive(Clone, Copy, Debug)]
pub struct Use<'a> {
    pub(crate) region: Region<'a>,
    /// Whoever makes a `Write` holds the memory by `&mut`.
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
        let _current = self.context.enter()?;
        let mut holds = Vec::new();
        for Use { region: Region { allocation, .. }, access } in uses.iter().flatten() {
            if !allocation.usage.is_only_on(self) {
                allocation.check_reach(self, *access)?;
                allocation.usage.prepare(self, *access)?;
            }
            if allocation.attachment().is_some() {
                holds.push(allocation.hold(Side::Device)?);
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
}
