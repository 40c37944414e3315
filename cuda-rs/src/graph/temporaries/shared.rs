//! Memory that the temporaries of several graphs share.

use std::sync::Arc;

use super::heap::{Heap, Source};
use crate::context::Context;
use crate::device::attribute;
use crate::error::{Error, Result};
use crate::graph::Graph;
use crate::memory::{Allocation, MappedRange, SharedAllocation};
use crate::stream::Stream;

/// Memory for the temporaries of several graphs, such as one for each batch size. Its size is the
/// largest that any of its graphs needs, and their replays run one at a time, on whichever streams.
/// Clones share it, and each of its graphs keeps it alive.
///
/// ```
/// # let gpu = cuda_rs::Device::fastest()?.context()?;
/// # let stream = gpu.stream()?;
/// let memory = gpu.graph_memory()?;
/// let mut output = stream.zeros::<u32>(3)?;
/// let mut graphs = Vec::new();
/// for batch in 1..=3 {
///     let (graph, ()) = memory.record(|stream| {
///         let temporary = stream.alloc(batch << 16)?.fill(stream, 7)?;
///         stream.copy(&temporary.slice(..batch)?, &mut output.slice_mut(..batch)?)
///     })?;
///     graphs.push(graph);
/// }
/// stream.run_graph(&mut graphs[1])?;
/// assert_eq!(stream.download(&output)?, [7, 7, 0]);
/// assert!(memory.bytes() <= 2 << 20);
/// # Ok::<(), cuda_rs::Error>(())
/// ```
#[derive(Clone)]
pub struct GraphMemory {
    range: Arc<MappedRange>,
    /// It has no memory. Each graph counts as writing it, which orders their replays.
    turn: SharedAllocation,
}

impl Context {
    /// Memory for graphs to share. It reserves only address space until a recording needs memory,
    /// and then grows in the driver's steps, which are usually of 2 MiB.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] without virtual memory management, and [`Error::OutOfMemory`] if the
    /// addresses cannot be reserved.
    pub fn graph_memory(&self) -> Result<GraphMemory> {
        self.device().require(attribute::VIRTUAL_MEMORY, "sharing memory between graphs")?;
        let range = Arc::new(MappedRange::reserve(self, self.device().total_memory()?)?);
        Ok(GraphMemory { range, turn: Allocation::empty(self) })
    }
}

impl GraphMemory {
    /// Records a graph as [`Context::record`] does, with its new buffers in this memory.
    /// [`record_again`](Graph::record_again) on that graph uses this memory too. Buffers from
    /// [`Stream::alloc_in`] stay in their pools.
    ///
    /// Other graphs overwrite this memory, so no buffer in it may outlive the recording. Make the
    /// outputs before, and have `step` write or copy to them.
    ///
    /// # Errors
    ///
    /// Those of `Context::record`, and [`Error::InvalidArgument`] if such a buffer is still alive
    /// when `step` returns.
    pub fn record<R, E: From<Error>>(
        &self,
        step: impl FnOnce(&Stream) -> Result<R, E>,
    ) -> Result<(Graph, R), E> {
        Graph::record(self.turn.context(), Some(self), step)
    }

    /// The device's memory that it holds.
    pub fn bytes(&self) -> usize {
        self.range.mapped()
    }

    pub(in crate::graph) fn turn(&self) -> &SharedAllocation {
        &self.turn
    }

    /// A heap for one more graph, to which all of the memory is free.
    pub(super) fn heap(&self) -> Heap {
        let mut heap = Heap::new(Source::Mapped);
        heap.add_mapped(self.range.clone());
        heap
    }
}

impl_debug!(GraphMemory, |memory| bytes: memory.bytes(), context: memory.turn.context());
