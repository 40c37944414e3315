//! Awaiting a device's work, on any executor.

use std::future::Future;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use super::{Reports, Stream, SyncPoint, Timeline};
use crate::driver::lock;
use crate::error::Result;
use crate::release::WAKERS;

/// A future for the end of some work, from [`Stream::done`] or [`Event::done`](crate::Event::done).
///
/// Its error is a kernel's fault or violation, or whatever kept it from being queued. Dropping or
/// forgetting it changes nothing on the device.
#[must_use = "a future does nothing unless it is awaited"]
pub struct Done {
    state: Arc<Mutex<State>>,
    /// Their violations are taken only by the poll that is ready.
    timelines: Vec<Arc<Timeline>>,
}

impl_debug!(Done, |done| state: done.state);

#[derive(Debug, Default)]
struct State {
    outcome: Option<Result<()>>,
    waker: Option<Waker>,
}

impl Done {
    pub(crate) fn new(point: Result<SyncPoint>) -> Self {
        let done = Self { state: Arc::default(), timelines: Vec::new() };
        let state = done.state.clone();
        let complete = move |outcome| {
            let ready = State { outcome: Some(outcome), waker: None };
            let waker = std::mem::replace(&mut *lock(&state), ready).waker;
            waker.into_iter().for_each(Waker::wake);
        };
        match point.and_then(|point| WAKERS.start().map(|()| point)) {
            Ok(point) => point.watch(&WAKERS, complete),
            Err(error) => complete(Err(error)),
        }
        done
    }

    pub(crate) fn reporting(mut self, timelines: impl IntoIterator<Item = Arc<Timeline>>) -> Self {
        self.timelines.extend(timelines.into_iter().filter(|_| Reports::are_in_use()));
        self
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
        Done::new(self.checkpoint()).reporting([self.timeline().clone()])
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
        Poll::Ready(
            outcome.and_then(|()| self.timelines.iter().try_for_each(|it| it.reports.take())),
        )
    }
}
