//! Refuses, on a thread that is recording a graph, all work that would not become part of it.
//!
//! Such work would be done once, and not in each replay, so the replays would differ from a run.

use std::cell::Cell;

use crate::error::{Error, Result};
use crate::stream::Stream;

thread_local! {
    /// The id of the graph whose closure this thread is in.
    static RECORDING: Cell<Option<u64>> = const { Cell::new(None) };
}

/// Marks this thread as recording a graph, or as recording none, while it lives.
pub(crate) struct RecordingThread {
    outer: Option<u64>,
}

impl RecordingThread {
    pub fn enter(graph: Option<u64>) -> Self {
        Self { outer: RECORDING.replace(graph) }
    }

    /// The id of the graph that this thread is recording.
    #[inline(always)]
    pub fn graph() -> Option<u64> {
        RECORDING.get()
    }

    /// Fails if this thread is recording a graph.
    #[inline]
    pub fn refuse(what: &'static str) -> Result<()> {
        let remedy = "It would be done once, and not in each replay. Use the closure's stream or a \
                      fork of it, or put set-up work in `Stream::outside_recording`";
        match Self::graph() {
            Some(_) => Err(Error::NotRecordable { what, remedy }),
            None => Ok(()),
        }
    }

    /// Like `refuse`, for a stream that does not belong to that graph's recording.
    #[inline]
    pub fn refuse_other_stream() -> Result<()> {
        Self::refuse("a call on a stream that is not the recording's")
    }
}

impl Drop for RecordingThread {
    fn drop(&mut self) {
        RECORDING.set(self.outer);
    }
}

impl Stream {
    /// Runs set-up work at once, also in the middle of a [recording](crate::Context::record).
    ///
    /// A recording refuses whatever on its thread would be done once and not in each replay, such
    /// as work on another stream or a host view. Inside `set_up`, those are allowed. It gets a
    /// stream whose work runs: this one, or a new one if this one is being recorded. A new stream
    /// sees none of the recorded work, and this call blocks until its own work has ended.
    ///
    /// ```
    /// use cuda_rs::{DeviceBuffer, Result, Stream};
    ///
    /// /// Copies a table, which the first call uploads.
    /// fn step(stream: &Stream, table: &mut Option<DeviceBuffer<u32>>) -> Result<DeviceBuffer<u32>> {
    ///     let table = match table {
    ///         Some(table) => table,
    ///         None => table.insert(stream.outside_recording(|now| now.upload(&[1, 2, 3]))?),
    ///     };
    ///     stream.upload(table)
    /// }
    ///
    /// # let gpu = cuda_rs::Device::fastest()?.context()?;
    /// # let stream = gpu.stream()?;
    /// let (mut graph, copy) = gpu.record(|stream| step(stream, &mut None))?;
    /// stream.run_graph(&mut graph)?;
    /// assert_eq!(stream.download(&copy)?, [1, 2, 3]);
    /// # Ok::<(), cuda_rs::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The closure's own, and the driver's for the new stream.
    pub fn outside_recording<R, E: From<Error>>(
        &self,
        set_up: impl FnOnce(&Stream) -> Result<R, E>,
    ) -> Result<R, E> {
        let _not_recording = RecordingThread::enter(None);
        if !self.is_recording()? {
            return set_up(self);
        }
        let stream = self.context().stream()?;
        let result = set_up(&stream)?;
        // Nothing else would order a replay after work that is not tracked, as on a global.
        stream.wait()?;
        Ok(result)
    }
}
