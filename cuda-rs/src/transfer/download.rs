//! A copy to the host as a future.

use std::future::Future;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytemuck::Pod;

use crate::context::ContextKind;
use crate::error::Result;
use crate::memory::{HasRegion, HostBuffer, Memory};
use crate::release;
use crate::stream::{Done, Stream};

/// A future for a buffer's elements, from [`Stream::download_async`]. Dropping it blocks only in a
/// borrowed context.
#[derive(Debug)]
#[must_use = "a future does nothing unless it is awaited"]
pub struct Download<T: Send + 'static> {
    done: Done,
    staging: Option<HostBuffer<T>>,
}

impl Stream {
    /// Queues a copy of `from` as it then is, and returns a future for its elements. The future's
    /// errors are those of [`download`](Self::download).
    ///
    /// Each call pins memory for the copy, which is slow. For large or frequent ones, keep a
    /// [`HostBuffer`], copy to that, and await [`done`](Self::done).
    pub fn download_async<T: Pod + Send>(&self, from: &impl Memory<Element = T>) -> Download<T> {
        let staging = self.context().pinned(from.region().len);
        match staging.and_then(|mut staging| self.copy(from, &mut staging).map(|()| staging)) {
            Ok(staging) => Download { done: self.done(), staging: Some(staging) },
            Err(error) => Download { done: Done::new(Err(error)), staging: None },
        }
    }
}

impl<T: Send> Unpin for Download<T> {}

impl<T: Pod + Send> Future for Download<T> {
    type Output = Result<Vec<T>>;

    fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Self::Output> {
        ready!(Pin::new(&mut self.done).poll(task))?;
        Poll::Ready(self.staging.as_ref().map_or(Ok(Vec::new()), |it| Ok(it.read()?.to_vec())))
    }
}

impl<T: Send> Drop for Download<T> {
    fn drop(&mut self) {
        // Freeing pinned memory blocks, so the release queue does it. A borrowed context may not
        // last that long.
        let kind = |staging: &HostBuffer<T>| staging.region().allocation.context().raw().kind;
        if let Some(staging) = self.staging.take().filter(|it| kind(it) != ContextKind::Borrowed) {
            release::QUICK.push((), |_| drop(staging));
        }
    }
}
