//! Queuing one operation: its turn on the device, its loan, and the checks around NCCL's calls.

use std::sync::PoisonError;

use cuda_rs::cuda_sys::CU_STREAM_PER_THREAD;
use cuda_rs::{AsRaw, Loan, Replayable, Stream};

use crate::agreement::{Agreement, Sums};
use crate::connection::{Connection, Mode};
use crate::sys::{cudaStream_t, ncclComm_t, ncclSum, ncclUint64};
use crate::{Communicator, Result};

/// An operation between its first kernel and its last.
pub(crate) struct Running<'a> {
    pub agreement: Agreement<'a>,
    connection: &'a Connection,
    mode: Mode,
}

impl Communicator {
    /// Fails unless an operation can be queued on this stream.
    pub(crate) fn check_stream(&self, stream: &Stream) -> Result<()> {
        let is_ours = *stream.context() == self.connection.context;
        require!(is_ours, "the stream belongs to another context");
        self.check()
    }

    /// Lends `memory`, has `call` queue a collective on it, and queues the ranks' agreement.
    pub(crate) fn collective<L: Loan>(
        &self,
        stream: &Stream,
        memory: L,
        call: impl FnOnce(L::Pointers, ncclComm_t, cudaStream_t) -> Result<()>,
    ) -> Result<()> {
        let has_peers = self.ranks() > 1;
        let sums = Sums { checked: usize::from(has_peers), sent: 0 };
        self.operation(stream, memory, sums, |pointers, running| {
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

    /// Blocks until it is this thread's turn to queue an operation on the device. Then lends
    /// `memory`, and has `work` queue what goes between the first kernel and the last. There are at
    /// most `MAX_MESSAGES` sums.
    ///
    /// A damaged buffer fails the operation on the other ranks too, unless it is `WriteOnly`.
    pub(crate) fn operation<L: Loan>(
        &self,
        stream: &Stream,
        memory: L,
        sums: Sums,
        work: impl FnOnce(L::Pointers, &Running<'_>) -> Result<()>,
    ) -> Result<()> {
        self.check_stream(stream)?;
        let mode = Mode::of(stream)?;
        let Self { scratch, connection, order, source, member } = self;
        let mut turn = order.take_turn();
        // Another library replays its captures unseen, so they are not the source's operations.
        let is_tracked = mode != Mode::Capture;
        let known_failures = if is_tracked { None } else { Some(order.failures()) };
        let mut scratch = scratch.lock().unwrap_or_else(PoisonError::into_inner);
        // These two hold no user's data, so they must not pass one operation's failure to the next.
        stream.clear_failure(&mut *turn)?;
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
        // SAFETY: the operation's own state is the turn and the scratch, whose owner keeps the
        // connection. Whoever made the communicator has vouched for the peers' replays. The loan is
        // fallible wherever it is recorded, and so has a capture of its own.
        let loan = unsafe { Replayable::new((&mut *turn, &mut *scratch, memory), order) };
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
        let queue = || connection.queue(mode, |ranks| calls(ranks, stream.cast()));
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
