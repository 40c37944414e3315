//! Loans that safe code may replay.

use std::sync::Arc;

use super::lend::{Loan, Sealed};
use crate::tracking::{LoanOwner, Use};

/// The memory of a [loan](crate::Stream::lend) whose caller vouches for every replay of it. A safe
/// wrapper of a library lends its buffers this way, so that its users' graphs need no `unsafe`.
///
/// On an ordinary stream it changes nothing. In a [recording](crate::Context::record):
///
/// - [`run_graph`](crate::Stream::run_graph) takes the loan, with all that is submitted inside it.
/// - The graph keeps a clone of `owner`. It drops that when it has been dropped and its replays have
///   ended, which may be on a thread of the library.
/// - The loan follows only the work that its buffers conflict with, unless it is
///   [fallible](crate::Stream::lend_fallible).
///
/// It counts only around all of a loan's memory, and not inside a tuple or an
/// [`Indirect`](crate::Indirect).
///
/// ```
/// use std::sync::Arc;
///
/// use cuda_rs::{AsRaw, Replayable};
/// # let gpu = cuda_rs::Device::fastest()?.context()?;
/// # let stream = gpu.stream()?;
/// let library_handle = Arc::new(());
/// let x = stream.upload(&[1u8, 2])?;
/// let mut y = stream.zeros::<u8>(2)?;
/// // SAFETY: the copy reads and writes two bytes that are lent, whatever they hold.
/// let (mut graph, _) = gpu.record(|stream| unsafe {
///     stream.lend(Replayable::new((&x, &mut y), &library_handle), |(x, y)| {
///         cuda_sys::cuMemcpyAsync(y as u64, x as u64, 2, stream.as_raw())
///     })
/// })?;
/// stream.run_graph(&mut graph)?;
/// assert_eq!(stream.download(&y)?, [1, 2]);
/// # Ok::<(), cuda_rs::Error>(())
/// ```
#[derive(Debug)]
pub struct Replayable<'a, L, O> {
    memory: L,
    owner: &'a Arc<O>,
}

impl<'a, L: Loan, O: Send + Sync + 'static> Replayable<'a, L, O> {
    /// `owner` is whatever the loan's work needs besides `memory`, such as the library's handle.
    ///
    /// # Safety
    ///
    /// For the loan that gets this value, the work that its closure queues:
    ///
    /// - is sound whenever and however often it is replayed, whatever the buffers then hold, as
    ///   long as `owner` is alive;
    /// - writes no memory but what is lent mutably or that it allocates for itself, and reads no
    ///   other memory that anything else writes. A library with state on the device must lend a
    ///   buffer mutably that stands for that state;
    /// - does not rely on having a stream capture of its own, unless the loan is fallible. Several
    ///   loans can have the same capture id and graph.
    pub unsafe fn new(memory: L, owner: &'a Arc<O>) -> Self {
        Self { memory, owner }
    }
}

impl<L: Loan, O> Sealed for Replayable<'_, L, O> {}

impl<L: Loan, O: Send + Sync + 'static> Loan for Replayable<'_, L, O> {
    type Pointers = L::Pointers;

    fn gather<'a>(&'a mut self, uses: &mut Vec<Option<Use<'a>>>) -> Self::Pointers {
        self.memory.gather(uses)
    }

    fn owner(&self) -> Option<LoanOwner> {
        Some(self.owner.clone())
    }
}
