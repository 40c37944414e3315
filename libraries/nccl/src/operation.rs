//! Queuing one operation: its turn on the device, its loan, and the checks around NCCL's calls.

use std::sync::{MutexGuard, PoisonError};

use cuda_rs::cuda_sys::CU_STREAM_PER_THREAD;
use cuda_rs::{AsRaw, DeviceBuffer, Loan, Stream};

use crate::agreement::{Agreement, Sums};
use crate::connection::Connection;
use crate::sys::{cudaStream_t, ncclComm_t, ncclSum, ncclUint64};
use crate::{Communicator, Result};

/// An operation that has its turn, and has not been queued yet.
pub(crate) struct Operation<'a> {
    communicator: &'a Communicator,
    stream: &'a Stream,
    turn: MutexGuard<'a, DeviceBuffer<u64>>,
    mode: Mode,
}

/// Where a stream's work goes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Run,
    /// Into a graph of `cuda-rs`.
    Record,
    /// Into another library's graph, whose replays are not seen.
    Capture,
}

/// An operation between its first kernel and its last.
pub(crate) struct Running<'a> {
    pub agreement: Agreement<'a>,
    connection: &'a Connection,
    mode: Mode,
}

impl Mode {
    fn of(stream: &Stream) -> Result<Self> {
        if stream.is_captured_by_owner()? {
            Ok(Self::Capture)
        } else if stream.is_recording()? {
            Ok(Self::Record)
        } else {
            Ok(Self::Run)
        }
    }
}

impl Communicator {
    /// Fails unless an operation can be queued on this stream.
    pub(crate) fn check_stream(&self, stream: &Stream) -> Result<()> {
        let is_ours = *stream.context() == self.connection.context;
        require!(is_ours, "the stream belongs to another context");
        self.check()
    }

    /// Blocks until it is this thread's turn to queue an operation on the device.
    pub(crate) fn operation<'a>(&'a self, stream: &'a Stream) -> Result<Operation<'a>> {
        self.check_stream(stream)?;
        let mode = Mode::of(stream)?;
        let turn = self.order.take_turn();
        Ok(Operation { communicator: self, stream, turn, mode })
    }
}

impl Operation<'_> {
    /// Lends `memory`, has `call` queue a collective on it, and queues the ranks' agreement.
    pub fn collective<L: Loan>(
        self,
        memory: L,
        call: impl FnOnce(L::Pointers, ncclComm_t, cudaStream_t) -> Result<()>,
    ) -> Result<()> {
        let has_peers = self.communicator.ranks() > 1;
        let sums = Sums { checked: usize::from(has_peers), sent: 0 };
        self.queue(memory, sums, |pointers, running| {
            running.group(|ranks, stream| call(pointers, ranks, stream))?;
            if has_peers {
                // The first sum serves as a barrier.
                running.add_over_ranks()?;
                running.agreement.vote()?;
                running.add_over_ranks()?;
            }
            Ok(())
        })
    }

    /// Lends `memory`, and has `work` queue what goes between the first kernel and the last. There
    /// are at most `MAX_MESSAGES` sums.
    ///
    /// A damaged buffer fails the operation on the other ranks too, unless it is `WriteOnly`.
    pub fn queue<L: Loan>(
        mut self,
        memory: L,
        sums: Sums,
        work: impl FnOnce(L::Pointers, &Running<'_>) -> Result<()>,
    ) -> Result<()> {
        let Self { stream, mode, .. } = self;
        let Communicator { scratch, connection, order, source, member } = self.communicator;
        // Another library replays its captures unseen, so they are not the source's operations.
        let is_tracked = mode != Mode::Capture;
        let known_failures = (!is_tracked).then(|| order.failures());
        let mut scratch = scratch.lock().unwrap_or_else(PoisonError::into_inner);
        // These two hold no user's data, so they must not pass one operation's failure to the next.
        stream.clear_failure(&mut *self.turn)?;
        stream.clear_failure(&mut *scratch)?;

        let queue_all = |(_, scratch, pointers): (_, *mut u64, _)| {
            let queued = on_any_thread(stream, |stream| {
                // The scratch's owner keeps the status, and the turn is the count of failures.
                let agreement = Agreement {
                    kernels: &order.agreement,
                    stream,
                    member: *member,
                    status: connection.status.address(),
                    known_failures,
                    scratch: scratch as u64,
                    sums,
                };
                let running = Running { agreement, connection, mode };
                running.agreement.begin()?;
                let worked = work(pointers, &running).inspect_err(|error| connection.fail(error));
                let ended = running.agreement.end();
                worked.and(ended)
            });
            // The peers cannot go on with a rank that has queued only a part of an operation.
            queued.inspect_err(|error| connection.fail(error))
        };
        let loan = (&mut *self.turn, &mut *scratch, memory);
        if is_tracked {
            stream.lend_fallible(source, loan, queue_all)?
        } else {
            stream.lend(loan, queue_all)?
        }
    }
}

impl Running<'_> {
    /// Makes `calls` as one group of NCCL's, and blocks until NCCL has queued them.
    pub fn group(&self, calls: impl FnOnce(ncclComm_t, cudaStream_t) -> Result<()>) -> Result<()> {
        let Self { connection, mode, .. } = *self;
        let stream = self.agreement.stream.as_raw();
        let queue = || connection.queue(mode != Mode::Run, |ranks| calls(ranks, stream.cast()));
        if mode != Mode::Record {
            return queue();
        }
        // SAFETY: a recorded loan has the capture to itself, and its graph holds the connection.
        unsafe { connection.host_nodes.guard_new(stream, &connection.status, queue) }
    }

    /// Queues replacing the first sum with its total over all ranks.
    fn add_over_ranks(&self) -> Result<()> {
        let sum = self.agreement.arriving(0);
        // SAFETY: the sum is a word of the scratch, and every rank makes this call.
        self.group(|ranks, stream| unsafe {
            call!(ncclAllReduce(sum as _, sum as _, 1, ncclUint64, ncclSum, ranks, stream))
        })
    }
}

/// Has `queue` put work in `stream`'s order, through a stream whose handle any thread can use.
///
/// NCCL launches from a thread of its own, on which `CU_STREAM_PER_THREAD` is another stream.
fn on_any_thread(stream: &Stream, queue: impl FnOnce(&Stream) -> Result<()>) -> Result<()> {
    if stream.as_raw() != CU_STREAM_PER_THREAD {
        return queue(stream);
    }
    let fork = stream.fork()?;
    let queued = queue(&fork);
    let joined = fork.record().and_then(|end| stream.wait_for(&end));
    if joined.is_err() {
        // The loan must not end before its work has.
        let _ = fork.synchronize();
    }
    queued?;
    Ok(joined?)
}
