//! Linear copies between buffers, and between a buffer and a borrowed slice.

use bytemuck::Pod;
use cuda_sys::CUstream;

use super::staging::{self, Direction, Transfer};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::memory::{Kind, Memory, MemoryMut, Region, bytes_for};
use crate::stream::Stream;
use crate::tracking::{Access, Work};

/// What a copy can read: any [`Memory`], or a slice, array or `Vec` on the host.
///
/// Other crates cannot implement it.
pub trait CopySource<T>: Sealed<T> {
    #[doc(hidden)]
    fn source(&self) -> Endpoint<'_>;
}

/// What a copy can write: any [`MemoryMut`], or a slice, array or `Vec` on the host.
///
/// Other crates cannot implement it.
pub trait CopyDestination<T>: Sealed<T> + SealedMut {
    #[doc(hidden)]
    fn destination(&mut self) -> Endpoint<'_>;
}

pub trait Sealed<T> {}
pub trait SealedMut {}

/// One end of a copy.
#[derive(Clone, Copy, Debug)]
pub struct Endpoint<'a> {
    pub(super) address: u64,
    pub(super) len: usize,
    /// `None` for borrowed host memory, which nothing tracks once the call has returned.
    region: Option<Region<'a>>,
}

impl Stream {
    /// Copies all of `from` to `to`, which has the same length.
    ///
    /// If either side is a slice, array or `Vec`, it blocks until the copy has ended. Between
    /// buffers it only queues the copy, though it may block if both are on the host or one is
    /// pageable. Two device buffers may be on any devices, with peer access or without.
    ///
    /// # Errors
    ///
    /// [`Error::LengthMismatch`], [`Error::Unreachable`] for memory that this stream cannot reach,
    /// and [`Error::InUse`] for managed memory that the device cannot share with an open view.
    #[doc(alias("cuMemcpy", "cuMemcpyAsync", "cuMemcpyDtoD", "cuMemcpyDtoDAsync"))]
    #[doc(alias("cuMemcpyHtoDAsync", "cuMemcpyDtoHAsync", "cuMemcpyPeer", "cuMemcpyPeerAsync"))]
    pub fn copy<T: Pod>(
        &self,
        from: &(impl CopySource<T> + ?Sized),
        to: &mut (impl CopyDestination<T> + ?Sized),
    ) -> Result<()> {
        // SAFETY: both ends are borrowed as they must be, and hold `T`s.
        unsafe { self.copy_between::<T>(from.source(), to.destination()) }
    }

    /// Blocks until this stream's work and the work that writes `from` have ended, and returns the
    /// elements.
    ///
    /// # Errors
    ///
    /// As for [`copy`](Self::copy), and [`Error::OutOfMemory`] if the host has no room for them.
    #[doc(alias = "cuMemcpyDtoH")]
    pub fn download<M: Memory>(&self, from: &M) -> Result<Vec<M::Element>> {
        let (from, mut elements) = (from.source(), Vec::<M::Element>::new());
        elements.try_reserve_exact(from.len).map_err(|_| Error::OutOfMemory {
            call: "Vec::try_reserve_exact",
            bytes: from.len * size_of::<M::Element>(),
        })?;
        // SAFETY: the vector has room for the elements, which the copy has written if it succeeds.
        unsafe {
            self.copy_between::<M::Element>(from, Endpoint::host(elements.as_mut_ptr(), from.len))?;
            elements.set_len(from.len);
        }
        Ok(elements)
    }

    /// # Safety
    ///
    /// Both ends have room for their length in `T`s. `from` is initialised and borrowed, and `to`
    /// is borrowed exclusively.
    unsafe fn copy_between<T>(&self, from: Endpoint<'_>, to: Endpoint<'_>) -> Result<()> {
        if from.len != to.len {
            return Err(Error::LengthMismatch { from: from.len, to: to.len });
        }
        let bytes = bytes_for::<T>(from.len)?;
        if bytes == 0 {
            return Ok(());
        }
        let Some((buffer, direction)) = from.device_end(to) else {
            // SAFETY: the caller vouches for the ends.
            return unsafe { self.copy_unstaged(from, to, bytes) };
        };
        let host = if direction == Direction::ToDevice { from.address } else { to.address };
        let whole = Transfer { host, device: buffer.address, bytes, direction };
        // SAFETY: the caller vouches for the ends. `submit_copy` makes the context current, and
        // orders the stream.
        unsafe {
            if bytes < staging::SMALLEST {
                return self.submit_copy(Work::Plain, from, to, |raw| whole.queue(raw));
            }
            self.submit_copy(Work::SelfLocking, from, to, |_| {
                // Earlier work is waited for first, so as not to hold the ring or a lock meanwhile.
                self.synchronize()?;
                staging::copy(self, whole)
                    .unwrap_or_else(|| self.raw().call_exclusive(|raw| whole.queue(raw)))
            })
        }
    }

    /// Any copy but one between a slice and device memory.
    ///
    /// # Safety
    ///
    /// As for `copy_between`; both ends have `bytes`.
    unsafe fn copy_unstaged(
        &self,
        from: Endpoint<'_>,
        to: Endpoint<'_>,
        bytes: usize,
    ) -> Result<()> {
        let peers = from.device_owner().zip(to.device_owner());
        let peers = peers.filter(|(a, b)| *a != self.context() || *b != self.context());
        let peers = peers.map(|(a, b)| (a.handle(), b.handle()));
        let (source, target) = (from.address, to.address);
        let kind = if peers.is_some() { Work::PeerCopy } else { Work::Plain };
        // SAFETY: the caller vouches for the ends, and each lies in the context that is named for
        // it.
        unsafe {
            self.submit_copy(kind, from, to, |raw| match peers {
                Some((a, b)) => call!(cuMemcpyPeerAsync(target, b, source, a, bytes, raw)),
                None => call!(cuMemcpyAsync(target, source, bytes, raw)),
            })
        }
    }

    /// Queues a copy. An end that is a buffer is protected by its tracker, and a slice by waiting
    /// for the copy.
    ///
    /// # Safety
    ///
    /// `copy` reads within `from`, which is borrowed, and writes within `to`, which is borrowed
    /// exclusively.
    pub(super) unsafe fn submit_copy(
        &self,
        kind: Work,
        from: Endpoint<'_>,
        to: Endpoint<'_>,
        copy: impl FnOnce(CUstream) -> Result<()>,
    ) -> Result<()> {
        let uses = [
            from.region.and_then(|region| region.used(Access::Read)),
            to.region.and_then(|region| region.used(Access::Write)),
        ];
        let has_slice = from.region.is_none() || to.region.is_none();
        // The driver may read pageable memory before the stream's earlier work has written it. With
        // a slice, it would wait for that work under a partition's lock.
        let waits_first =
            from.region.is_some_and(|from| matches!(from.allocation.kind, Kind::Pageable))
                || (has_slice && self.raw().is_in_partition());
        let queued = if kind == Work::Plain && waits_first {
            self.submit(Work::SelfLocking, &uses, |_| {
                self.synchronize().and_then(|()| self.raw().call_exclusive(copy))
            })
        } else {
            self.submit(kind, &uses, copy)
        };
        if !has_slice {
            return queued;
        }
        // The slice may be pinned, or managed, so the driver may still be using it.
        let ended = self.synchronize();
        if ended.as_ref().is_err_and(|error| !error.is_fault()) {
            let _ = self.context().synchronize();
        }
        queued.and(ended)
    }
}

impl<'a> Endpoint<'a> {
    fn host<T>(first: *const T, len: usize) -> Self {
        Self { address: first as u64, len, region: None }
    }

    /// If one end is a slice and the other device memory: that memory, and the copy's direction.
    fn device_end(self, to: Self) -> Option<(Region<'a>, Direction)> {
        let buffer = self.region.xor(to.region).filter(|buffer| !buffer.allocation.is_on_host())?;
        Some((buffer, to.region.map_or(Direction::ToHost, |_| Direction::ToDevice)))
    }

    /// The context that allocated it, if it is in a device buffer of ours.
    fn device_owner(self) -> Option<&'a Context> {
        let allocation = self.region?.allocation;
        allocation.is_device_buffer().then_some(allocation.context())
    }

    fn of(region: Region<'a>) -> Self {
        Self { address: region.address, len: region.len, region: Some(region) }
    }
}

impl<M: Memory> Sealed<M::Element> for M {}

impl<M: Memory> CopySource<M::Element> for M {
    fn source(&self) -> Endpoint<'_> {
        Endpoint::of(self.region())
    }
}

impl<M: MemoryMut> SealedMut for M {}

impl<M: MemoryMut> CopyDestination<M::Element> for M {
    fn destination(&mut self) -> Endpoint<'_> {
        Endpoint::of(self.region())
    }
}

macro_rules! host_ends {
    ($($host:ty $(where $length:ident)?;)*) => {$(
        impl<T: Pod $(, const $length: usize)?> Sealed<T> for $host {}
        impl<T: Pod $(, const $length: usize)?> SealedMut for $host {}

        impl<T: Pod $(, const $length: usize)?> CopySource<T> for $host {
            fn source(&self) -> Endpoint<'_> {
                Endpoint::host(self.as_ptr(), self.len())
            }
        }

        impl<T: Pod $(, const $length: usize)?> CopyDestination<T> for $host {
            fn destination(&mut self) -> Endpoint<'_> {
                Endpoint::host(self.as_mut_ptr(), self.len())
            }
        }
    )*};
}
host_ends!([T]; Vec<T>; [T; N] where N;);
