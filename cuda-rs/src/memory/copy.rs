use bytemuck::Pod;
use cuda_sys::CUstream;

use super::staging::{self, Transfer};
use super::{Access, Memory, MemoryMut, Region, Work, bytes_for};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::stream::Stream;

/// What a copy can read: any [`Memory`], or a slice, array or `Vec` on the host.
///
/// Other crates cannot implement it.
pub trait CopySource<T>: Sealed<T> {
    #[doc(hidden)]
    fn source(&self) -> End<'_>;
}

/// What a copy can write: any [`MemoryMut`], or a slice, array or `Vec` on the host.
///
/// Other crates cannot implement it.
pub trait CopyDestination<T>: Sealed<T> + SealedMut {
    #[doc(hidden)]
    fn destination(&mut self) -> End<'_>;
}

pub trait Sealed<T> {}
pub trait SealedMut {}

/// One end of a copy.
#[derive(Clone, Copy, Debug)]
pub struct End<'a> {
    pub(super) address: u64,
    pub(super) len: usize,
    /// `None` for borrowed host memory, which nothing guards once the call has returned.
    region: Option<Region<'a>>,
}

impl Stream {
    /// Copies all of `from` to `to`, which has the same length.
    ///
    /// If either side is a slice, array or `Vec`, it returns when the copy has ended. Between
    /// buffers it only queues the copy, though it may wait if both are on the host or one is
    /// pageable. Two device buffers may be on any devices, with peer access or without.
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

    /// Waits for the work that writes `from`, and gives its elements.
    #[doc(alias = "cuMemcpyDtoH")]
    pub fn download<M: Memory>(&self, from: &M) -> Result<Vec<M::Element>> {
        let (from, mut elements) = (from.source(), Vec::<M::Element>::new());
        elements.try_reserve_exact(from.len).map_err(|_| Error::OutOfMemory {
            call: "Vec::try_reserve_exact",
            bytes: from.len * size_of::<M::Element>(),
        })?;
        // SAFETY: the vector has room for the elements, which the copy has written if it succeeds.
        unsafe {
            self.copy_between::<M::Element>(from, End::host(elements.as_mut_ptr(), from.len))?;
            elements.set_len(from.len);
        }
        Ok(elements)
    }

    /// # Safety
    ///
    /// Both ends have room for their length in `T`s. `from` is initialised and borrowed, and `to`
    /// is borrowed exclusively.
    unsafe fn copy_between<T>(&self, from: End<'_>, to: End<'_>) -> Result<()> {
        if from.len != to.len {
            return Err(Error::LengthMismatch { from: from.len, to: to.len });
        }
        let bytes = bytes_for::<T>(from.len)?;
        if bytes == 0 {
            return Ok(());
        }
        let Some((buffer, upward)) = from.beside_slice(to) else {
            // SAFETY: the caller vouches for the ends.
            return unsafe { self.copy_alike(from, to, bytes) };
        };
        let host = if upward { from.address } else { to.address };
        let whole = Transfer { host, device: buffer.address, bytes, upward };
        // SAFETY: the caller vouches for the ends, and `transfer` makes the context current.
        let plain = |raw| unsafe { whole.queue(raw) };
        if bytes < staging::SMALLEST {
            // SAFETY: the copy keeps to the ends.
            return unsafe { self.transfer(Work::Plain, from, to, plain) };
        }
        // SAFETY: as above; `transfer` makes the context current, and orders the stream.
        unsafe {
            self.transfer(Work::Compound, from, to, |_| {
                // Neither the staging nor a partition's turn is kept waiting for earlier work.
                self.synchronize()?;
                self.context().staging().copy(&self.0, whole).unwrap_or_else(|| {
                    self.0.call(buffer.allocation.context() != self.context(), plain)
                })
            })
        }
    }

    /// Any copy but one between a slice and device memory.
    ///
    /// # Safety
    ///
    /// As for `copy_between`; both ends have `bytes`.
    unsafe fn copy_alike(&self, from: End<'_>, to: End<'_>, bytes: usize) -> Result<()> {
        let peers = from.device_owner().zip(to.device_owner());
        let peers = peers.filter(|(a, b)| *a != self.context() || *b != self.context());
        let kind = if peers.is_some() { Work::PeerCopy } else { Work::Plain };
        // SAFETY: the caller vouches for the ends, and each lies in the context that is named for
        // it.
        unsafe {
            self.transfer(kind, from, to, |raw| match peers {
                Some((a, b)) => {
                    call!(cuMemcpyPeerAsync(to.address, b.raw(), from.address, a.raw(), bytes, raw))
                }
                None => call!(cuMemcpyAsync(to.address, from.address, bytes, raw)),
            })
        }
    }

    /// Queues a copy, whose ends are guarded by their record of uses or else by waiting for it.
    ///
    /// # Safety
    ///
    /// `copy` reads within `from`, which is borrowed, and writes within `to`, which is so
    /// exclusively.
    pub(super) unsafe fn transfer(
        &self,
        kind: Work,
        from: End<'_>,
        to: End<'_>,
        copy: impl FnOnce(CUstream) -> Result<()>,
    ) -> Result<()> {
        let uses = [
            from.region.and_then(|region| region.used(Access::Read)),
            to.region.and_then(|region| region.used(Access::Write)),
        ];
        let has_slice = from.region.is_none() || to.region.is_none();
        // The driver may read pageable memory before the stream's earlier work has written it. With
        // a slice, it would wait for that work in a partition's turn.
        let waits_first = from.region.is_some_and(|from| from.allocation.is_pageable())
            || (has_slice && self.0.is_of_partition());
        let queued = if kind == Work::Plain && waits_first {
            self.0.submit(Work::Compound, &uses, |_| {
                self.synchronize().and_then(|()| self.0.call(true, copy))
            })
        } else {
            self.0.submit(kind, &uses, copy)
        };
        if !has_slice {
            return queued;
        }
        // The slice may be pinned, or managed, so the driver may not have done with it yet.
        let ended = self.synchronize();
        if ended.as_ref().is_err_and(|error| !error.is_fault()) {
            let _ = self.context().synchronize();
        }
        queued.and(ended)
    }
}

impl<'a> End<'a> {
    fn host<T>(first: *const T, len: usize) -> Self {
        Self { address: first as u64, len, region: None }
    }

    /// If one end is a slice and the other device memory: that memory, and whether it is `to`.
    fn beside_slice(self, to: Self) -> Option<(Region<'a>, bool)> {
        let buffer = self.region.xor(to.region).filter(|buffer| !buffer.allocation.is_on_host)?;
        Some((buffer, to.region.is_some()))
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
    fn source(&self) -> End<'_> {
        End::of(self.region())
    }
}

impl<M: MemoryMut> SealedMut for M {}

impl<M: MemoryMut> CopyDestination<M::Element> for M {
    fn destination(&mut self) -> End<'_> {
        End::of(self.region())
    }
}

macro_rules! host_ends {
    ($($host:ty $(where $length:ident)?;)*) => {$(
        impl<T: Pod $(, const $length: usize)?> Sealed<T> for $host {}
        impl<T: Pod $(, const $length: usize)?> SealedMut for $host {}

        impl<T: Pod $(, const $length: usize)?> CopySource<T> for $host {
            fn source(&self) -> End<'_> {
                End::host(self.as_ptr(), self.len())
            }
        }

        impl<T: Pod $(, const $length: usize)?> CopyDestination<T> for $host {
            fn destination(&mut self) -> End<'_> {
                End::host(self.as_mut_ptr(), self.len())
            }
        }
    )*};
}
host_ends!([T]; Vec<T>; [T; N] where N;);
