//! Starts and ends a recording.

use std::sync::Arc;

use super::draft::Draft;
use super::recording::Recording;
use super::{Graph, GraphMemory, RecordingThread};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::stream::Stream;

impl Context {
    /// Records all that `step` does to a stream as a graph, and returns that with the closure's
    /// result. Nothing runs until a [replay](Stream::replay).
    ///
    /// `step` can be the very function that is run on an ordinary stream:
    ///
    /// - Launches, fills, copies between buffers, and [forks](Stream::fork) with their events are
    ///   recorded. A launch keeps the values that it has now, unless [`Graph::update`] changes
    ///   them. Host code, such as a swap of two buffers or a counter, runs once and is not
    ///   replayed.
    /// - Work that does not conflict runs side by side in a replay, with no fork.
    /// - A [loan](Stream::lend) records what another library queues in it. Bind the library to the
    ///   stream inside the loan.
    /// - [`Stream::repeat_while`] and [`Stream::run_if`] become loops and conditions on the device.
    /// - New buffers belong to the graph, and share memory where their lives do not overlap. One
    ///   that outlives the recording gives [`Error::InUse`] until the first replay, and each replay
    ///   writes it anew. With a [`GraphMemory`], several graphs share their memory.
    /// - Anything else, such as a wait or a copy of a borrowed slice, gives
    ///   [`Error::NotRecordable`] at that call, and leaves the recording as it was.
    /// - So does all that would be done once and not in each replay, on this thread: work on any
    ///   other stream, a host view, a new host buffer, and [`Global::get`](crate::Global::get) and
    ///   `set`. Put set-up work in [`Stream::outside_recording`].
    ///
    /// Other threads' work runs as usual meanwhile. A recorded loan blocks while another thread is
    /// waiting for the whole context.
    ///
    /// ```
    /// use cuda_rs::{DeviceBuffer, Result, Stream};
    ///
    /// /// Appends a 9 to the last two elements.
    /// fn step(stream: &Stream, input: &DeviceBuffer<u32>) -> Result<DeviceBuffer<u32>> {
    ///     let mut output = stream.alloc(3)?.fill(stream, 9)?;
    ///     stream.copy(&input.slice(1..)?, &mut output.slice_mut(..2)?)?;
    ///     Ok(output)
    /// }
    ///
    /// # let gpu = cuda_rs::Device::fastest()?.context()?;
    /// # let stream = gpu.stream()?;
    /// let mut input = stream.upload(&[1, 2, 3])?;
    /// assert_eq!(stream.download(&step(&stream, &input)?)?, [2, 3, 9]);
    ///
    /// let (mut graph, output) = gpu.record(|stream| step(stream, &input))?;
    /// stream.copy(&[4, 5, 6], &mut input)?;
    /// stream.run_graph(&mut graph)?;
    /// assert_eq!(stream.download(&output)?, [5, 6, 9]);
    /// # Ok::<(), cuda_rs::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The closure's own. [`Error::InvalidArgument`] if a loan of any memory queued nothing, or if
    /// the closure went on after a loan, a loop or a condition had failed, or after the driver had
    /// refused a part of a fill or copy. [`Error::Outdated`] before CUDA 11.4.
    #[doc(alias("cuGraphCreate", "cuGraphInstantiate", "cuStreamBeginCaptureToGraph"))]
    #[doc(alias("cuStreamBeginCapture", "cuStreamEndCapture", "cuGraphAddChildGraphNode"))]
    pub fn record<R, E: From<Error>>(
        &self,
        step: impl FnOnce(&Stream) -> Result<R, E>,
    ) -> Result<(Graph, R), E> {
        Graph::record(self, None, step)
    }
}

impl Graph {
    pub(super) fn record<R, E: From<Error>>(
        context: &Context,
        memory: Option<&GraphMemory>,
        step: impl FnOnce(&Stream) -> Result<R, E>,
    ) -> Result<(Self, R), E> {
        let (mut draft, result) = record(context, memory, step)?;
        Ok((Self { executable: draft.instantiate()?, draft }, result))
    }

    /// Replaces its work with a new [recording](Context::record), for the replays that are queued
    /// from now on. If only grids, blocks, values and buffers differ, the driver updates the graph
    /// in place. With other kernels, clusters or dependencies, with a loop, a condition or a
    /// library's allocation, or if `step` asks for a [`Node`], a new graph is made.
    ///
    /// The old work's buffers and modules are dropped as they are with a graph. Its [`Node`]s no
    /// longer belong to it.
    ///
    /// # Errors
    ///
    /// As for [`Context::record`]. The graph then stays as it was, unless the driver has refused
    /// both to update it and to make a new one. Its replays then fail until this call succeeds.
    ///
    /// [`Node`]: crate::Node
    #[doc(alias = "cuGraphExecUpdate")]
    pub fn record_again<R, E: From<Error>>(
        &mut self,
        step: impl FnOnce(&Stream) -> Result<R, E>,
    ) -> Result<R, E> {
        RecordingThread::refuse("an update of another graph")?;
        let (mut draft, result) = record(&self.draft.context, self.draft.memory.as_ref(), step)?;
        self.load(&mut draft)?;
        draft.buffers.follow(&self.draft.buffers);
        self.draft = draft;
        Ok(result)
    }
}

fn record<R, E: From<Error>>(
    context: &Context,
    memory: Option<&GraphMemory>,
    step: impl FnOnce(&Stream) -> Result<R, E>,
) -> Result<(Draft, R), E> {
    /// Ends the recording also if `step` fails or panics, as clones of its stream may live on.
    struct EndOnDrop(Arc<Recording>);

    impl Drop for EndOnDrop {
        fn drop(&mut self) {
            self.0.end();
        }
    }

    let recording = EndOnDrop(Recording::new(context, memory)?);
    let stream = recording.0.add_branch();
    let recording_thread = RecordingThread::enter(Some(recording.0.graph));
    let result = step(&stream)?;
    drop(recording_thread);
    let mut draft = recording.0.end().expect("only this function ends it");
    draft.finish()?;
    Ok((draft, result))
}
