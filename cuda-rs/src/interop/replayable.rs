//! Loans that safe code may replay.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::Arc;

use super::lend::{Loan, Sealed};
use crate::tracking::{ReplayTerms, Use};

/// Wraps a [loan](crate::Stream::lend)'s buffers, and promises that its work is safe to replay. A
/// safe wrapper of a library lends its buffers this way, so that its users' graphs need no
/// `unsafe`.
///
/// On an ordinary stream it changes nothing. In a [recording](crate::Context::record):
///
/// - [`run_graph`](crate::Stream::run_graph) accepts a graph with this loan, including all the
///   work that its thread queues inside the loan.
/// - The graph keeps a clone of `owner`, until the graph is dropped or recorded again.
/// - The loan follows only the work that its buffers conflict with, unless it is
///   [fallible](crate::Stream::lend_fallible).
///
/// Pass it as the whole first argument of `lend`. Inside a tuple or an
/// [`Indirect`](crate::Indirect) it has no effect.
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
pub struct Replayable<'a, L, O, V = ()> {
    memory: L,
    owner: &'a Arc<O>,
    values: V,
}

impl<'a, L: Loan, O: Send + Sync + 'static> Replayable<'a, L, O> {
    /// `owner` is whatever the loan's work needs besides `memory`, such as the library's handle.
    ///
    /// # Safety
    ///
    /// For the loan that gets this value, the work that its closure queues:
    ///
    /// - is sound whenever and however often it is replayed, whatever the buffers then hold, as
    ///   long as `owner` was alive when the replay was queued. So dropping `owner` must wait for
    ///   queued work, as with [`Context::destroy_when_idle`](crate::Context::destroy_when_idle);
    /// - writes no memory but what is lent mutably or that it allocates for itself, and reads no
    ///   other memory that anything else writes. A library with state on the device must lend a
    ///   placeholder buffer mutably in every call, so that its calls stay in order;
    /// - does not rely on having a stream capture of its own, unless the loan is fallible. Several
    ///   loans can have the same capture id and graph.
    pub unsafe fn new(memory: L, owner: &'a Arc<O>) -> Self {
        Self { memory, owner, values: () }
    }

    /// Names what the loan gives its library besides memory, such as sizes and factors. A recorded
    /// [loop](crate::Stream::repeat_while) is refused if these differ from round to round, which it
    /// cannot otherwise see. They are hashed only in a recording.
    pub fn with_values<V: Hash>(self, values: V) -> Replayable<'a, L, O, V> {
        Replayable { memory: self.memory, owner: self.owner, values }
    }
}

impl<L: Loan, O, V> Sealed for Replayable<'_, L, O, V> {}

impl<L: Loan, O: Send + Sync + 'static, V: Hash> Loan for Replayable<'_, L, O, V> {
    type Pointers = L::Pointers;

    fn gather<'a>(&'a mut self, uses: &mut Vec<Option<Use<'a>>>) -> Self::Pointers {
        self.memory.gather(uses)
    }

    fn replay_terms(&self) -> Option<ReplayTerms> {
        let values = BuildHasherDefault::<DefaultHasher>::default().hash_one(&self.values);
        Some(ReplayTerms { owner: self.owner.clone(), values })
    }
}
