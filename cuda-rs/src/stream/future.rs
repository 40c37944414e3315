//! Awaiting a device's work, on any executor.

use std::future::Future;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use super::{Stream, SyncPoint};
use crate::driver::lock;
use crate::error::Result;
use crate::failure::{self, Outcome};
use crate::release::{self, WAKERS};

/// A future for the end of some work, from [`Stream::done`] or [`Event::done`](crate::Event::done).
///
/// Its error is what a blocking wait would have given, had that begun when the future was made: a
/// kernel's fault, or a [failure](crate#failures). Dropping or forgetting it changes nothing on the
/// device, and leaves a failure for the next wait.
#[must_use = "a future does nothing unless it is awaited"]
pub struct Done {
    state: Arc<Mutex<State>>,
    /// Reported by the poll that is ready.
    work: Option<Arc<Outcome>>,
}

impl_debug!(Done, |done| state: done.state);

#[derive(Debug, Default)]
struct State {
    outcome: Option<Result<()>>,
    waker: Option<Waker>,
}

impl Done {
    /// `work` is the outcome to report once `point` has been passed.
    pub(crate) fn new(point: Result<SyncPoint>, work: Option<Arc<Outcome>>) -> Self {
        let done = Self { state: Arc::default(), work };
        let state = done.state.clone();
        let complete = move |outcome| {
            let ready = State { outcome: Some(outcome), waker: None };
            let waker = std::mem::replace(&mut *lock(&state), ready).waker;
            if let Some(waker) = waker {
                waker.wake_by_ref();
                // It may be the last owner of a cancelled task, whose buffers' drops could block.
                release::without_blocking(|| drop(waker));
            }
        };
        match point.and_then(|point| WAKERS.start().and(Ok(point))) {
            Ok(point) => point.watch(&WAKERS, complete),
            Err(error) => complete(Err(error)),
        }
        done
    }
}

impl Stream {
    /// A future for the end of the work queued so far. Once it is ready, host views of what that
    /// work wrote do not block.
    ///
    /// ```
    /// # async fn example(stream: cuda_rs::Stream) -> cuda_rs::Result<()> {
    /// let mut pinned = stream.context().pinned::<u32>(4)?;
    /// stream.fill(&mut pinned, 7)?;
    /// stream.done().await?;
    /// assert_eq!(*pinned.read()?, [7; 4]);
    /// # Ok(()) }
    /// ```
    pub fn done(&self) -> Done {
        let work = failure::is_active().then(|| Arc::new(Outcome::of_work(self)));
        Done::new(self.checkpoint(), work)
    }
}

impl Future for Done {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Result<()>> {
        // A waker is user code, so none is cloned or dropped under the lock.
        let mut waker = Some(task.waker().clone());
        let mut state = lock(&self.state);
        std::mem::swap(&mut state.waker, &mut waker);
        let Some(outcome) = state.outcome.take() else { return Poll::Pending };
        drop(state);
        outcome?;
        Poll::Ready(self.work.as_deref().map_or(Ok(()), Outcome::report))
    }
}

impl Drop for Done {
    fn drop(&mut self) {
        // The waker may keep its task alive, and the work may go on for long.
        let waker = lock(&self.state).waker.take();
        drop(waker);
    }
}
