//! Making a communicator, and queuing an operation on it.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::{fmt, thread};

use cuda_rs::{AsRaw, Context, DeviceBuffer, Loan, Stream, cuda_sys};

use crate::connection::{Connection, IDLE, RUNNING};
use crate::sys::{cudaStream_t, ncclComm_t};
use crate::{Error, Result, UniqueId};

/// One rank of a group of GPUs. Its operations run in the order of its calls, on whichever streams.
///
/// A call blocks until NCCL has queued it. The first of each kind also connects to the peers, and
/// so waits for their calls: give each rank a thread or a process of its own.
///
/// Dropping it, or the last graph that has its operations, blocks until those have ended, and then
/// for up to its timeout until the peers have what it sent.
pub struct Communicator {
    /// The connection's progress word, which every operation writes. So operations are ordered, and
    /// graphs hold it. Its owner closes the connection.
    progress: Mutex<DeviceBuffer<u32>>,
    connection: Arc<Connection>,
    pub(crate) rank: usize,
    pub(crate) ranks: usize,
}

impl Communicator {
    /// Joins the group that has this id, and blocks until all its ranks have. Each rank needs a GPU
    /// of its own.
    ///
    /// `timeout` bounds this call and every later one. It also bounds each operation on the GPU,
    /// from when its stream reaches it. So it must exceed the longest time by which a rank can be
    /// ahead of another. A call that fails also waits for NCCL's thread to stop, which can take
    /// until the context's other work has ended.
    ///
    /// # Errors
    ///
    /// [`Error::Timeout`], [`Error::NoLibrary`], and [`Error::InvalidArgument`] unless `rank` is
    /// below `ranks` and the context is a primary one, as NCCL's threads use no other.
    ///
    /// # Safety
    ///
    /// No rank can check the others, so the caller vouches for them:
    ///
    /// - `id` is from [`UniqueId::new`], and only the `ranks` ranks of this group reach its
    ///   address, each with a `rank` of its own.
    /// - They all run the same collectives in the same order, with the same element types, lengths,
    ///   reductions and roots. Each send is matched by a receive of the same size.
    ///
    /// A rank may stop at any point, by dying or by dropping its communicator.
    pub unsafe fn new(
        context: &Context,
        id: UniqueId,
        rank: usize,
        ranks: usize,
        timeout: Duration,
    ) -> Result<Self> {
        require!(ranks <= i32::MAX as usize, "{ranks} ranks are too many");
        check_rank(rank, ranks)?;
        let primary = context.device().context()?;
        require!(context.as_raw() == primary.as_raw(), "NCCL needs a device's primary context");
        crate::library()?;
        // SAFETY: the caller vouches for the group.
        let closer =
            unsafe { Connection::open(context, id, [rank as i32, ranks as i32], timeout) }?;
        let (connection, stream) = (closer.0.clone(), context.stream()?);
        // SAFETY: the word is pinned memory, which the owner keeps. The watchdog's atomic accesses
        // are the only others, and the buffer is never read.
        let progress = unsafe { stream.adopt_memory(connection.progress_address(), 1, closer) };
        Ok(Self {
            progress: Mutex::new(progress.map_err(cuda_rs::Error::from)?),
            connection,
            rank,
            ranks,
        })
    }

    /// A group within this process, with a rank for each context, in their order.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new).
    ///
    /// # Safety
    ///
    /// The ranks run the same operations, as for `new`. After a failure, no rank's buffers are
    /// dropped or used until every rank's work has ended: within a process, NCCL may have one rank
    /// write straight into another's buffer, and a late rank can still do so.
    pub unsafe fn for_contexts(contexts: &[Context], timeout: Duration) -> Result<Vec<Self>> {
        let id = UniqueId::new()?;
        thread::scope(|scope| {
            let start = |(rank, context)| {
                // SAFETY: the id is new, each rank is taken once, and the caller vouches for the
                // rest.
                let join = move || unsafe { Self::new(context, id, rank, contexts.len(), timeout) };
                thread::Builder::new().spawn_scoped(scope, join).map_err(Error::NoThread)
            };
            let threads = Vec::from_iter(contexts.iter().enumerate().map(start));
            let resume = |panic| std::panic::resume_unwind(panic);
            threads.into_iter().map(|thread| thread?.join().unwrap_or_else(resume)).collect()
        })
    }

    /// Its number in the group, from 0.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// How many ranks the group has.
    pub fn ranks(&self) -> usize {
        self.ranks
    }

    /// Whether every operation that has ended so far has succeeded on this rank. It does not block.
    ///
    /// A peer that was aborted may have sent wrong values first, which this rank cannot tell. So a
    /// result is certain only if every rank's check succeeds.
    ///
    /// # Errors
    ///
    /// [`Error::Timeout`] or [`Error::Library`], if the communicator has been aborted. The outputs
    /// of its latest operations are then wrong, and every later call gives the same error.
    pub fn check(&self) -> Result<()> {
        self.connection.check()
    }

    /// Blocks until a stream's work has ended, and then does [`check`](Self::check).
    ///
    /// # Errors
    ///
    /// As for `check` and `Stream::synchronize`.
    pub fn synchronize(&self, stream: &Stream) -> Result<()> {
        stream.synchronize().map_err(Error::from).and_then(|()| self.check())
    }

    /// Lends `memory`, and has `calls` queue NCCL's operations on it.
    pub(crate) fn queue<L: Loan>(
        &self,
        stream: &Stream,
        memory: L,
        calls: impl FnOnce(L::Pointers, ncclComm_t, cudaStream_t) -> Result<()>,
    ) -> Result<()> {
        require!(
            *stream.context() == self.connection.context,
            "the stream belongs to another context"
        );
        let (is_recording, raw) =
            (self.check().and(stream.is_recording().map_err(Error::from))?, stream.as_raw());
        let mut progress = self.progress.lock().unwrap_or_else(PoisonError::into_inner);
        stream.lend((&mut *progress, memory), |(progress, pointers)| {
            // SAFETY: the word is lent to this stream.
            let mark =
                |value| match unsafe { cuda_sys::cuMemsetD32Async(progress as u64, value, 1, raw) }
                {
                    cuda_sys::CUDA_SUCCESS => Ok(()),
                    status => Err(Error::Library {
                        call: "cuMemsetD32Async",
                        message: format!("{status:?}"),
                    }),
                };
            mark(RUNNING)?;
            let queued =
                self.connection.queue(is_recording, |ranks| calls(pointers, ranks, raw.cast()));
            queued.and(mark(IDLE))
        })?
    }
}

pub(crate) fn check_rank(rank: usize, ranks: usize) -> Result<()> {
    require!(rank < ranks, "there is no rank {rank} in a group of {ranks}");
    Ok(())
}

impl fmt::Debug for Communicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rank, ranks, .. } = self;
        f.debug_struct("Communicator")
            .field("rank", rank)
            .field("ranks", ranks)
            .finish_non_exhaustive()
    }
}
