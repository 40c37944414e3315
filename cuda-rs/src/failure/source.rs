//! How another crate reports a failure of its own.

use std::error::Error as StdError;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::{Cause, Check, QueuedEpoch};
use crate::error::Error;
use crate::release::{self, Cost};
use crate::stream::Epoch;

type Reason = Arc<dyn StdError + Send + Sync>;
type Ask = Box<dyn Fn(u64) -> Option<Reason> + Send + Sync>;
type Listener = Box<dyn Fn(u64) + Send + Sync>;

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
    listener: Option<Listener>,
    queued: AtomicU64,
}

/// One operation of a source.
pub(crate) struct SourceOperation {
    source: FailureSource,
    number: u64,
    is_taken: AtomicBool,
    /// Not used in a replay, which has one epoch for all its operations.
    pub epoch: QueuedEpoch,
}

impl FailureSource {
    /// A source for which `ask` tells whether an operation is known to have failed.
    ///
    /// Operations are numbered from 0 as they are queued, and a recorded one gets a new number in
    /// each replay. If they all borrow one buffer mutably, they also run in that order.
    ///
    /// `ask` may be called on any thread, from when the loan's closure has returned until long
    /// after the operation has ended. It must know of a failure by the time that the operation's
    /// work on the stream has ended. It runs under a lock, so neither it nor the drop of its error
    /// may block or use this crate. A panic in it counts as a failure. It lives until its
    /// operations are known to have ended, which may be when their context ends, so it should not
    /// keep that context alive.
    pub fn new(
        ask: impl Fn(u64) -> Option<Arc<dyn StdError + Send + Sync>> + Send + Sync + 'static,
    ) -> Self {
        Self::of(Box::new(ask), None)
    }

    /// A source whose operations send their inputs away, as a collective does, and so must know
    /// whether those are [damaged](crate#failures). `ask` is that of [`new`](Self::new).
    ///
    /// `listener` is called with the number of each operation that has a damaged input, before that
    /// operation's work starts, in a replay too. It can write pinned memory for the work to read.
    /// Every buffer of the loan is an input, except a `&mut` in a [`WriteOnly`](crate::WriteOnly).
    ///
    /// - `listener` has the limits of `ask`, and may be called several times for one operation.
    /// - It is also called if the driver refuses the operation's replay or its input check.
    /// - It need not be called for a failure of this source's own. Instead, once `ask` gives a
    ///   failure for one operation, it must give a failure for every later operation.
    ///
    /// Until all checked kernels and other sources' operations are known to have ended, each
    /// operation waits for a host function, which runs in turn with
    /// [callbacks](crate::Stream::callback). So does an operation that a graph has after such work.
    ///
    /// ```
    /// use cuda_rs::{FailureSource, InOut, LaunchConfig, Program, Source};
    /// # let gpu = cuda_rs::Device::fastest()?.context()?;
    /// # let stream = gpu.stream()?;
    /// # let code = r#"extern "C" __global__ void count(int *x) { x[threadIdx.x] += 1; }"#;
    /// # let module = gpu.compile(Program::new(Source::cuda(code)).checked())?;
    /// # let count = module.checked_kernel::<(InOut<i32>,)>("count")?;
    /// let (sender, damaged) = std::sync::mpsc::channel();
    /// let listener = move |operation| _ = sender.send(operation);
    /// let source = FailureSource::with_listener(|_| None, listener);
    ///
    /// let mut x = stream.zeros(3)?;
    /// for threads in [3, 4] {
    ///     stream.run(&count, LaunchConfig::new(1, threads), (&mut x,))?;
    ///     stream.lend_fallible(&source, &x, |_pointer| ())?;
    /// }
    /// assert_eq!(damaged.recv(), Ok(1));
    /// # Ok::<(), cuda_rs::Error>(())
    /// ```
    pub fn with_listener(
        ask: impl Fn(u64) -> Option<Arc<dyn StdError + Send + Sync>> + Send + Sync + 'static,
        listener: impl Fn(u64) + Send + Sync + 'static,
    ) -> Self {
        Self::of(Box::new(ask), Some(Box::new(listener)))
    }

    fn of(ask: Ask, listener: Option<Listener>) -> Self {
        Self(Arc::new(Inner { ask: Some(ask), listener, queued: AtomicU64::new(0) }))
    }

    pub(crate) fn has_listener(&self) -> bool {
        self.0.listener.is_some()
    }

    /// Whether the two are clones of one source.
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn next_operation(&self) -> SourceOperation {
        SourceOperation {
            source: self.clone(),
            number: self.0.queued.fetch_add(1, Relaxed),
            is_taken: AtomicBool::new(false),
            epoch: QueuedEpoch::default(),
        }
    }
}

impl SourceOperation {
    /// Its failure, the first time that it is known.
    pub fn take_failure(&self) -> Option<Cause> {
        if self.is_taken.load(Relaxed) {
            return None;
        }
        let error = self.ask()?;
        self.is_taken.store(true, Relaxed);
        Some(Box::new(move || Error::Library { error: error.clone() }))
    }

    /// Whether its answer shows that no earlier operation of its source has a known failure.
    pub fn rules_out_earlier_failures(&self) -> bool {
        self.source.has_listener() && self.ask().is_none()
    }

    fn ask(&self) -> Option<Reason> {
        let ask = self.source.0.ask.as_ref()?;
        let mut answer = None;
        release::catch_panic(|| answer = Some(ask(self.number)));
        let panicked = || Arc::new(std::io::Error::other("a `FailureSource` panicked")) as Reason;
        answer.unwrap_or_else(|| Some(panicked()))
    }

    /// Tells its source that it has a damaged input.
    pub fn notify(&self) {
        if let Some(listener) = &self.source.0.listener {
            release::catch_panic(|| listener(self.number));
        }
    }
}

impl Check for SourceOperation {
    fn take_failures(&self, _: usize) -> Vec<(usize, Cause)> {
        // The source may learn of the operation only in the loan's closure.
        if self.epoch.get().is_none() {
            return Vec::new();
        }
        Vec::from_iter(self.take_failure().map(|cause| (0, cause)))
    }

    fn queued_epoch(&self, _: usize) -> Option<Epoch> {
        self.epoch.get()
    }

    fn can_damage_input_of(&self, source: &FailureSource) -> bool {
        !self.source.is(source)
    }

    fn has_listener(&self) -> bool {
        self.source.has_listener()
    }

    fn notify_damaged_input(&self, _: usize) {
        self.notify();
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        // A closure's drop is user code, and the last holder may be a submission.
        let closures = (self.ask.take(), self.listener.take());
        release::run(Cost::Blocking, move || drop(closures));
    }
}

impl_debug!(FailureSource, |source| queued: source.0.queued);
