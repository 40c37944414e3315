//! What becomes of work and allocations on a stream that is being recorded.

use std::sync::Arc;

use cuda_sys::CUstream;

use super::{Describe, Kind, RecordPlace, SharedAllocation, Use};
use crate::context::RawPool;
use crate::error::{Error, Result};
use crate::failure::Fallible;
use crate::stream::{Branch, Stream};
use crate::tracking::{BufferUse, Work};

/// Builds the graph of a recording. `graph` implements it, and a branch holds it as an
/// `Arc<dyn Recorder>`.
pub(crate) trait Recorder: Send + Sync {
    /// Adds what `work` queues on the stream as a node, after all that conflicts with `uses`.
    fn add(
        &self,
        branch: (&Stream, &Branch),
        kind: Work,
        uses: &[Option<Use<'_>>],
        fallible: Fallible<'_>,
        work: Box<dyn FnOnce(CUstream) -> Result<()> + '_>,
    ) -> Result<()>;

    /// Memory of at least this size for a temporary buffer, which no other handle has.
    fn allocate(
        &self,
        branch: &Branch,
        pool: Option<&Arc<RawPool>>,
        bytes: usize,
    ) -> Result<SharedAllocation>;

    /// Refuses every other use of the memory until the first replay, which initialises it.
    fn initialise(&self, allocation: &SharedAllocation) -> Result<()>;

    /// Keeps a kernel's module for as long as the graph.
    fn keep(&self, module: Box<dyn Send + Sync>, is_checked: bool) -> Result<()>;

    /// Reserves a record for a checked launch in each replay, and returns its place and its index.
    fn reserve_record(&self, kernel: &Arc<Describe>) -> Result<(RecordPlace, usize)>;
}

impl Stream {
    #[inline]
    pub(crate) fn recorder(&self) -> Option<(&dyn Recorder, &Branch)> {
        let branch = self.branch()?;
        Some((&**branch.recorder().downcast_ref::<Arc<dyn Recorder>>()?, branch))
    }
}

/// Records work in our own graph, or lets it go into another library's capture.
pub(super) fn record(
    stream: &Stream,
    kind: Work,
    uses: &[Option<Use<'_>>],
    fallible: Fallible<'_>,
    work: impl FnOnce(CUstream) -> Result<()>,
) -> Result<()> {
    if let Some((recorder, branch)) = stream.recorder() {
        return recorder.add((stream, branch), kind, uses, fallible, Box::new(work));
    }
    if !matches!(fallible, Fallible::No) {
        return Err(Error::not_recordable("in another library's capture, work that can fail"));
    }
    // No tracker will hear of that library's replays, so the memory has to be its own.
    for used in uses.iter().flatten() {
        if !matches!(used.region.allocation.kind, Kind::Adopted | Kind::Empty) {
            let what = "another library's capture of a buffer of ours";
            let remedy = "Let that library allocate the memory, and import it";
            return Err(Error::NotRecordable { what, remedy });
        }
        used.check_reach(stream.context())?;
    }
    work(stream.raw().handle())
}
