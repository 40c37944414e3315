//! Awaiting a device's work, on any executor and with no polling.

use std::future::Future;
use std::pin::Pin;
use std::sync::atomic::Ordering::AcqRel;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker, ready};

use super::elsewhere::drop_elsewhere;
use super::notify::notifier;
use crate::Pod;
use crate::driver::{check, lock};
use crate::error::{Error, Result};
use crate::memory::{HasRegion, HostBuffer, Memory};
use crate::stream::{Event, Stream};

/// A future for the end of some work, from [`Stream::done`] or [`Event::done`].
///
/// It gives a kernel's fault as its error. Dropping or forgetting it changes nothing on the device.
#[derive(Debug)]
#[must_use = "a future does nothing unless it is awaited"]
pub struct Done(Arc<Mutex<Signal>>);

#[derive(Debug, Default)]
struct Signal {
    outcome: Option<Result<()>>,
    waker: Option<Waker>,
}

/// A future for a buffer's elements, from [`Stream::download_async`]. Dropping it blocks only in a
/// borrowed context.
#[derive(Debug)]
#[must_use = "a future does nothing unless it is awaited"]
pub struct Download<T: Send + 'static> {
    done: Done,
    staging: Option<HostBuffer<T>>,
}

impl Done {
    fn failed(error: Error) -> Self {
        Self(Arc::new(Mutex::new(Signal { outcome: Some(Err(error)), waker: None })))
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
        self.signal().unwrap_or_else(Done::failed)
    }

    /// Queues a copy of `from` as it then is, and gives a future for its elements.
    ///
    /// Each call pins memory for the copy, which is slow. For large or frequent ones, keep a
    /// [`HostBuffer`], copy to that, and await [`done`](Self::done).
    pub fn download_async<T: Pod + Send>(&self, from: &impl Memory<Element = T>) -> Download<T> {
        let staging = self.context().pinned(from.region().len);
        match staging.and_then(|mut staging| self.copy(from, &mut staging).map(|()| staging)) {
            Ok(staging) => Download { done: self.done(), staging: Some(staging) },
            Err(error) => Download { done: Done::failed(error), staging: None },
        }
    }

    fn signal(&self) -> Result<Done> {
        let (signal, notifier) = (Arc::<Mutex<Signal>>::default(), notifier()?);
        // Not the queue itself, or its context could end on the notifier's thread, and block that.
        let (done, finished, ticket) =
            (Done(signal.clone()), self.0.finished.clone(), self.0.end_stretch());
        self.0.call_back(Box::new(move |status| {
            let _ = notifier.send(Box::new(move || {
                let outcome = check("cuStreamAddCallback", status);
                if outcome.is_ok() {
                    finished.fetch_max(ticket, AcqRel);
                }
                let waker = std::mem::replace(
                    &mut *lock(&signal),
                    Signal { outcome: Some(outcome), waker: None },
                )
                .waker;
                waker.into_iter().for_each(Waker::wake);
            }));
        }))?;
        Ok(done)
    }

    /// Runs `callback` on a thread of the driver's when the work queued so far has ended. The
    /// stream's later work waits for it. After a kernel's fault it is dropped without being run.
    ///
    /// In it, calls that need the driver give [`Error::InCallback`], and handles that are dropped
    /// are freed afterwards. It must not wait for any device work, future or other callback, nor
    /// drop a host view. A panic ends only the callback.
    ///
    /// ```
    /// # let stream = cuda_rs::Device::fastest()?.context()?.stream()?;
    /// let (sender, receiver) = std::sync::mpsc::channel();
    /// stream.callback(move || sender.send("reached").unwrap())?;
    /// assert_eq!(receiver.recv(), Ok("reached"));
    /// # Ok::<(), cuda_rs::Error>(())
    /// ```
    #[doc(alias("cuStreamAddCallback", "cuLaunchHostFunc"))]
    pub fn callback(&self, callback: impl FnOnce() + Send + 'static) -> Result<()> {
        self.0.call_back(Box::new(|status| {
            if status == cuda_sys::CUDA_SUCCESS {
                callback();
            }
        }))
    }
}

impl Event {
    /// A future for this event.
    pub fn done(&self) -> Done {
        // On the event's own stream, a callback would also wait for all that has been queued since.
        let waiting =
            self.context().stream().and_then(|stream| stream.wait_for(self).map(|()| stream));
        waiting.map_or_else(Done::failed, |stream| stream.done())
    }
}

impl Future for Done {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Result<()>> {
        // A waker is the user's code, so none is cloned or dropped under the lock.
        let mut waker = Some(task.waker().clone());
        let mut signal = lock(&self.0);
        std::mem::swap(&mut signal.waker, &mut waker);
        signal.outcome.take().map_or(Poll::Pending, Poll::Ready)
    }
}

impl<T: Send> Unpin for Download<T> {}

impl<T: Pod + Send> Future for Download<T> {
    type Output = Result<Vec<T>>;

    fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Self::Output> {
        ready!(Pin::new(&mut self.done).poll(task))?;
        Poll::Ready(
            self.staging.as_ref().map_or(Ok(Vec::new()), |staging| Ok(staging.read()?.to_vec())),
        )
    }
}

impl<T: Send> Drop for Download<T> {
    fn drop(&mut self) {
        // Freeing pinned memory waits for the whole device. A borrowed context may not last that
        // long.
        let is_ours =
            |staging: &HostBuffer<T>| !staging.region().allocation.context().is_borrowed();
        self.staging.take().filter(is_ours).into_iter().for_each(drop_elsewhere);
    }
}
