//! How another crate reports a failure of its own.

use std::error::Error as StdError;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::{Cause, Check};
use crate::error::Error;
use crate::release::{self, Cost};

type Reason = Arc<dyn StdError + Send + Sync>;
type Ask = Box<dyn Fn(u64) -> Option<Reason> + Send + Sync>;

/// Operations of another library that can fail after they have been queued, as a collective does
/// when a peer dies. Clones share it.
///
/// Each [`Stream::lend_fallible`](crate::Stream::lend_fallible) is one operation. Its failure
/// follows the data as a checked kernel's does, as [`Error::Library`].
///
/// ```
/// use std::sync::Arc;
/// use cuda_rs::{Error, FailureSource};
/// # let stream = cuda_rs::Device::fastest()?.context()?.stream()?;
/// // A real library would read a status that its work writes to pinned memory.
/// let source = FailureSource::new(|operation| match operation {
///     0 => None,
///     _ => Some(Arc::new(std::io::Error::other("the peer has gone"))),
/// });
/// let mut first = stream.zeros::<f32>(4)?;
/// let mut second = stream.zeros::<f32>(4)?;
/// stream.lend_fallible(&source, &mut first, |_pointer| ())?;
/// stream.lend_fallible(&source, &mut second, |_pointer| ())?;
/// assert!(stream.download(&first).is_ok());
/// assert!(matches!(stream.download(&second), Err(Error::Library { .. })));
/// # Ok::<(), cuda_rs::Error>(())
/// ```
#[derive(Clone)]
pub struct FailureSource(Arc<Inner>);

struct Inner {
    /// `Some` until the drop.
    ask: Option<Ask>,
    queued: AtomicU64,
}

/// One operation of a source.
pub(crate) struct Operation {
    source: FailureSource,
    number: u64,
    is_taken: AtomicBool,
}

impl FailureSource {
    /// A source for which `ask` tells whether an operation is known to have failed.
    ///
    /// Operations are numbered from 0 as they are queued, and a recorded one gets a new number in
    /// each replay. If they all borrow one buffer mutably, they also run in that order.
    ///
    /// `ask` may be called on any thread, before or long after the operation has ended. It must
    /// know of a failure by the time that the operation's work on the stream has ended. It runs
    /// under a lock, so neither it nor the drop of its error may block or use this crate. A panic
    /// in it counts as a failure. It lives until its operations are known to have ended, which may
    /// be when their context ends, so it should not keep that context alive.
    pub fn new(
        ask: impl Fn(u64) -> Option<Arc<dyn StdError + Send + Sync>> + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(Inner { ask: Some(Box::new(ask)), queued: AtomicU64::new(0) }))
    }

    pub(crate) fn next_operation(&self) -> Operation {
        let number = self.0.queued.fetch_add(1, Relaxed);
        Operation { source: self.clone(), number, is_taken: AtomicBool::new(false) }
    }
}

impl Operation {
    /// Its failure, the first time that it is known.
    pub fn take_failure(&self) -> Option<Cause> {
        if self.is_taken.load(Relaxed) {
            return None;
        }
        let ask = self.source.0.ask.as_ref()?;
        let mut answer = None;
        release::catch_panic(|| answer = Some(ask(self.number)));
        let panicked = || Arc::new(std::io::Error::other("a `FailureSource` panicked")) as Reason;
        let error = answer.unwrap_or_else(|| Some(panicked()))?;
        self.is_taken.store(true, Relaxed);
        Some(Box::new(move || Error::Library { error: error.clone() }))
    }
}

impl Check for Operation {
    fn take_failures(&self, _: usize) -> Vec<(usize, Cause)> {
        Vec::from_iter(self.take_failure().map(|cause| (0, cause)))
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        // The closure's drop is user code, and the last holder may be a submission.
        let ask = self.ask.take();
        release::run(Cost::Blocking, move || drop(ask));
    }
}

impl_debug!(FailureSource, |source| queued: source.0.queued);
