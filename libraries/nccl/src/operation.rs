//! Queuing one operation: its turn on the device, its loan, and the checks around NCCL's calls.

use std::sync::{MutexGuard, PoisonError};

use cuda_rs::cuda_sys::{self, CU_STREAM_CAPTURE_STATUS_NONE, CU_STREAM_PER_THREAD};
use cuda_rs::{AsRaw, AsSlice, DeviceBuffer, FailureSource, Loan, Stream};

use crate::agreement::{Agreement, HAS_DAMAGED_INPUT, Sums};
use crate::connection::Connection;
use crate::sys::{cudaStream_t, ncclComm_t, ncclSum, ncclUint64};
use crate::{Communicator, Result};

/// An operation that has its turn, and has not been queued yet.
pub(crate) struct Operation<'a> {
    communicator: &'a Communicator,
    stream: &'a Stream,
    turn: MutexGuard<'a, DeviceBuffer<u64>>,
    known_failures: u64,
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
        if !stream.is_recording()? {
            return Ok(Self::Run);
        }
        let mut status = CU_STREAM_CAPTURE_STATUS_NONE;
        // SAFETY: the stream is alive, and the call only writes its output.
        let ask = || unsafe { cuda_sys::cuStreamIsCapturing(stream.as_raw(), &mut status) };
        let result = stream.context().with_current(ask)?;
        if result == cuda_sys::CUDA_SUCCESS && status == CU_STREAM_CAPTURE_STATUS_NONE {
            return Ok(Self::Record);
        }
        // A recording is in a capture too while it is lent, but only it can hold a fallible loan.
        match stream.lend_fallible(&FailureSource::new(|_| None), (), |()| ()) {
            Ok(()) => Ok(Self::Record),
            Err(_) => Ok(Self::Capture),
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
        let known_failures = self.order.failures();
        Ok(Operation { communicator: self, stream, turn, known_failures, mode })
    }
}

impl Operation<'_> {
    /// Names data that goes to other ranks. If it is known to be damaged, they are told.
    pub fn sends(&mut self, input: &impl AsSlice) {
        // What a buffer holds during a recording says nothing about the replays.
        if self.mode == Mode::Run && self.stream.check_failure(input).is_err() {
            self.known_failures = HAS_DAMAGED_INPUT;
        }
    }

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
    pub fn queue<L: Loan>(
        mut self,
        memory: L,
        sums: Sums,
        work: impl FnOnce(L::Pointers, &Running<'_>) -> Result<()>,
    ) -> Result<()> {
        let Self { stream, known_failures, mode, .. } = self;
        let Communicator { scratch, connection, order, source, member } = self.communicator;
        // Another library replays its captures unseen, so they are not the source's operations.
        let is_tracked = mode != Mode::Capture;
        let mut scratch = scratch.lock().unwrap_or_else(PoisonError::into_inner);
        // These two hold no user's data, so they must not pass one operation's failure to the next.
        stream.clear_failure(&mut *self.turn)?;
        stream.clear_failure(&mut *scratch)?;

        let queue_all = |(_, scratch, pointers): (_, *mut u64, _)| {
            let queued = on_any_thread(stream, |stream| {
                // The scratch's owner keeps the ledger, and the turn is the count of failures.
                let agreement = Agreement {
                    kernels: &order.agreement,
                    stream,
                    member: *member,
                    ledger: connection.ledger.address(),
                    failures: order.failures_address,
                    known_failures,
                    scratch: scratch as u64,
                    sums,
                };
                let running = Running { agreement, connection, mode };
                running.agreement.begin()?;
                let worked = work(pointers, &running).inspect_err(|error| connection.fail(error));
                let sealed = running.agreement.seal(u64::from(is_tracked));
                worked.and(sealed)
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
        unsafe { connection.host_nodes.guard_new(stream, &connection.ledger, queue) }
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
