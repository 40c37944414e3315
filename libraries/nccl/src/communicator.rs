//! Making a communicator, and asking how it is doing.

use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fmt, thread};

use cuda_rs::{AsRaw, Context, DeviceBuffer, FailureSource, Stream};

use crate::agreement::Member;
use crate::connection::{Closer, Connection};
use crate::order::Order;
use crate::status::Status;
use crate::{Error, Result, UniqueId, settings};

/// One rank of a group of GPUs.
///
/// The operations of all communicators on one device run one at a time, in the order of their calls
/// and replays, on whichever streams.
///
/// A call blocks until it has its turn and NCCL has queued it. The first of each kind also connects
/// to the peers, and so waits for their calls: give each rank a thread or a process of its own.
///
/// Dropping it, or the last graph that has its operations, blocks until those have ended, and then
/// for up to its timeout until the peers have what it sent.
pub struct Communicator {
    /// The agreement's memory. Every operation borrows it, so graphs hold it and its [`Owner`].
    pub(crate) scratch: Mutex<DeviceBuffer<u64>>,
    pub(crate) connection: Arc<Connection>,
    pub(crate) order: Arc<Order>,
    pub(crate) source: FailureSource,
    pub(crate) member: Member,
}

/// What must last until a communicator's last operation has ended, in the order of its drops.
struct Owner {
    _connection: Closer,
    _scratch: DeviceBuffer<u64>,
    _order: Arc<Order>,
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
    /// - [`Error::Timeout`], [`Error::Library`] and [`Error::NoLibrary`].
    /// - [`Error::InvalidArgument`] unless `rank` is below `ranks` and the context is a primary
    ///   one, as NCCL's threads use no other.
    /// - [`Error::Setting`] under `NCCL_COMM_BLOCKING=1`, which would void the timeout.
    ///
    /// # Safety
    ///
    /// No rank can check the others, so the caller vouches for them:
    ///
    /// - `id` is from [`UniqueId::new`], and only the `ranks` ranks of this group reach its
    ///   address, each with a `rank` of its own. All use the same version of this crate, which adds
    ///   messages of its own.
    /// - They all run the same collectives in the same order, with the same element types, lengths,
    ///   reductions and roots. Each send is matched by a receive of the same size.
    /// - An operation is recorded by all the ranks that take part in it, or by none. They replay it
    ///   at the same places in their order.
    /// - Ranks that share several groups order the operations of those groups alike. So two threads
    ///   do not race to use the communicators of one device.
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
        settings::check_calls_do_not_block()?;

        let member = Member::new(rank, ranks);
        let stream = context.stream()?;
        let order = Order::of(&stream)?;
        let memory = stream.zeros::<u64>(member.scratch_len())?;
        let address = memory.address();
        let status = Status::new(context, order.failures_address)?;
        // SAFETY: the caller vouches for the group.
        let closer = unsafe { Connection::open(context, id, member, timeout, status) }?;
        let connection = closer.0.clone();
        let owner = Owner { _connection: closer, _scratch: memory, _order: order.clone() };
        // SAFETY: the memory is ready on this stream, and its owner keeps it from any other use.
        let scratch = unsafe { stream.adopt_memory(address, member.scratch_len(), owner) };
        let scratch = Mutex::new(scratch?);
        // Another library's capture of an operation would not wait for the zeros.
        stream.synchronize()?;
        let source = connection.status.failure_source();
        Ok(Self { scratch, connection, order, source, member })
    }

    /// A group within this process, with a rank for each context, in their order.
    ///
    /// # Errors
    ///
    /// Those of [`new`](Self::new), and [`Error::Setting`] for several contexts under
    /// `NCCL_LAUNCH_MODE=GROUP`, which would void the timeout.
    ///
    /// # Safety
    ///
    /// The ranks run the same operations, as for `new`. After a failure, no rank's buffers or
    /// graphs are dropped or used until every rank's work has ended: within a process, NCCL may
    /// have one rank write straight into another's buffer, and a late rank can still do so.
    pub unsafe fn for_contexts(contexts: &[Context], timeout: Duration) -> Result<Vec<Self>> {
        if contexts.len() > 1 {
            settings::check_launches_do_not_block()?;
        }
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
        self.member.rank
    }

    /// How many ranks the group has.
    pub fn ranks(&self) -> usize {
        self.member.ranks
    }

    /// Whether every operation that has ended so far has given this rank the right result. It does
    /// not block.
    ///
    /// Reading an output needs no such check, as the output carries its failure.
    ///
    /// # Errors
    ///
    /// [`Error::Timeout`], [`Error::PeerFailed`], [`Error::DamagedInput`] or [`Error::Library`], if
    /// the communicator has been aborted. Every later call gives the same error.
    pub fn check(&self) -> Result<()> {
        self.connection.status.check()
    }

    /// Blocks until a stream's work has ended, and then does [`check`](Self::check).
    ///
    /// # Errors
    ///
    /// That of `check` if it has one, and otherwise that of `Stream::synchronize`.
    pub fn synchronize(&self, stream: &Stream) -> Result<()> {
        let waited = stream.synchronize();
        self.check()?;
        Ok(waited?)
    }
}

pub(crate) fn check_rank(rank: usize, ranks: usize) -> Result<()> {
    require!(rank < ranks, "there is no rank {rank} in a group of {ranks}");
    Ok(())
}

impl fmt::Debug for Communicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Communicator")
            .field("rank", &self.rank())
            .field("ranks", &self.ranks())
            .finish_non_exhaustive()
    }
}
