//! Linear copies between buffers, and between a buffer and a borrowed slice.

use bytemuck::Pod;
use cuda_sys::CUstream;

use super::staging::{self, Direction, Transfer};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::failure::Outcome;
use crate::memory::{
    AsSlice, AsSliceMut, Cached, HasRegion, Kind, Purpose, Region, UninitBuffer, Use, bytes_for,
};
use crate::stream::Stream;
use crate::tracking::{Access, Work};

/// A larger copy of a graph's buffer is made directly, as a temporary would crowd the device.
const LARGEST_TEMPORARY: usize = 256 << 20;

pub(super) const SLICE: &str = "a copy from or to a borrowed slice, or pageable memory,";

/// What a copy can read: any buffer or other [`AsSlice`], or a slice, array or `Vec` on the host.
///
/// Other crates cannot implement it.
pub trait CopySource<T>: Sealed<T> {
    #[doc(hidden)]
    fn source(&self) -> Endpoint<'_>;
}

/// What a copy can write: any buffer or other [`AsSliceMut`], or a slice, array or `Vec` on the
/// host.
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
    pub(super) region: Option<Region<'a>>,
}

impl Stream {
    /// Copies all of `from` to `to`, which has the same length.
    ///
    /// If either side is a slice, array or `Vec`, it blocks until the copy has ended. So it does if
    /// one side is pageable, or if both are pinned or registered. Between other buffers it only
    /// queues the copy. [`upload_into`](Self::upload_into) copies from a slice without waiting. Two
    /// device buffers may be on any devices, with peer access or without.
    ///
    /// # Errors
    ///
    /// [`Error::LengthMismatch`], [`Error::Unreachable`] for memory that this stream cannot reach,
    /// and [`Error::InUse`] for managed memory that the device cannot share with an open view.
    ///
    /// If `to` is a slice, array or `Vec`: the [failure](crate#failures) of `from`, which leaves
    /// `to` as it was. A buffer gets that failure instead.
    #[doc(alias("cuMemcpy", "cuMemcpyAsync", "cuMemcpyDtoD", "cuMemcpyDtoDAsync"))]
    #[doc(alias("cuMemcpyHtoDAsync", "cuMemcpyDtoHAsync", "cuMemcpyPeer", "cuMemcpyPeerAsync"))]
    pub fn copy<T: Pod>(
        &self,
        from: &(impl CopySource<T> + ?Sized),
        to: &mut (impl CopyDestination<T> + ?Sized),
    ) -> Result<()> {
        let (from, to) = (from.source(), to.destination());
        // SAFETY: both ends are borrowed as they must be, and hold `T`s.
        unsafe { self.copy_between::<T>(from, to) }
    }

    /// Blocks until this stream's work and the work that writes `from` have ended, and returns the
    /// elements.
    ///
    /// # Errors
    ///
    /// The [failure](crate#failures) of `from`, the other errors of [`copy`](Self::copy), and
    /// [`Error::OutOfMemory`] if the host has no room for the elements.
    #[doc(alias = "cuMemcpyDtoH")]
    pub fn download<M: AsSlice>(&self, from: &M) -> Result<Vec<M::Item>> {
        let from = from.source();
        let mut elements = vec_for(from.len)?;
        let to = Endpoint::host(elements.as_mut_ptr(), from.len);
        // SAFETY: the vector has room for the elements, which the copy has written if it succeeds.
        unsafe {
            self.copy_between::<M::Item>(from, to)?;
            elements.set_len(from.len);
        }
        Ok(elements)
    }

    /// # Safety
    ///
    /// Both ends have room for their length in `T`s. `from` is initialised and borrowed, and `to`
    /// is borrowed exclusively.
    pub(super) unsafe fn copy_between<T: Pod>(
        &self,
        from: Endpoint<'_>,
        to: Endpoint<'_>,
    ) -> Result<()> {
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
        self.refuse_recording(SLICE)?;
        let host = if direction == Direction::ToDevice { from.address } else { to.address };
        let whole = Transfer { host, device: buffer.address, bytes, direction };
        let used = direction.use_of(buffer);
        let is_small = bytes < staging::SMALLEST;
        if is_small && !self.can_start_at_once(&[used]) {
            if let Ok(block) = self.context().pinned_block(bytes, Purpose::Copy) {
                // SAFETY: the caller vouches for the ends.
                return unsafe { self.copy_through(block, used, whole) };
            }
        }
        if buffer.allocation.tracker.is_in_graph() && !is_small && bytes <= LARGEST_TEMPORARY {
            if let Ok(temporary) = self.alloc::<T>(from.len) {
                // SAFETY: the caller vouches for the ends.
                return unsafe { self.copy_by_way_of(&temporary, from, to) };
            }
        }
        // SAFETY: the caller vouches for the ends. `submit_copy` makes the context current, and
        // orders the stream.
        unsafe {
            if is_small {
                return self.submit_copy(Work::Plain, from, to, |_, raw| whole.queue(raw));
            }
            self.submit_copy(Work::SelfLocking, from, to, |stream, raw| {
                staging::copy(stream, whole, None).unwrap_or_else(|| {
                    match buffer.allocation.context() {
                        context if context == self.context() => whole.queue(raw),
                        _ => stream.raw().call_exclusive(|raw| whole.queue(raw)),
                    }
                })
            })
        }
    }

    /// Makes a copy between a slice and device memory by way of a block, and waits for it while
    /// holding no lock.
    ///
    /// # Safety
    ///
    /// As for `copy_between`. `buffer` is the device's end, and the block has the bytes.
    unsafe fn copy_through(
        &self,
        block: Cached,
        buffer: Option<Use<'_>>,
        whole: Transfer,
    ) -> Result<()> {
        let (slice, pinned) = (whole.host as *mut u8, block.address as *mut u8);
        let transfer = Transfer { host: block.address, ..whole };
        // SAFETY: the caller vouches for the ends, and the host uses the block only before the copy
        // is queued or after it has ended.
        unsafe {
            if whole.direction == Direction::ToDevice {
                slice.copy_to_nonoverlapping(pinned, whole.bytes);
            }
            let bounce = self.submit_with_block(block, buffer, |raw| transfer.queue(raw))?;
            self.wait()?;
            if whole.direction == Direction::ToHost {
                bounce.contents.report()?;
                pinned.copy_to_nonoverlapping(slice, whole.bytes);
            }
        }
        Ok(())
    }

    /// Copies between a slice and a graph's buffer in two steps, so that the step that blocks does
    /// not hold the graph lock, which a replay on another thread would have to wait for.
    ///
    /// # Safety
    ///
    /// As for `copy_between`. The temporary has the same length, and no other use.
    unsafe fn copy_by_way_of<T: Pod>(
        &self,
        temporary: &UninitBuffer<T>,
        from: Endpoint<'_>,
        to: Endpoint<'_>,
    ) -> Result<()> {
        let middle = Endpoint::of(temporary.region());
        // SAFETY: the caller vouches for the ends, and the first copy initialises the temporary.
        unsafe {
            self.copy_between::<T>(from, middle).and_then(|()| self.copy_between::<T>(middle, to))
        }?;
        self.wait()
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
        if let (Some((a, b)), Some(source), Some(target)) = (peers, from.region, to.region) {
            // The driver goes through the host unless the pool has been opened to the other device,
            // which this does where peer access is enabled.
            let _ = source.allocation.check_reach(b, Access::Read);
            let _ = target.allocation.check_reach(a, Access::Write);
        }
        let peers = peers.map(|(a, b)| (a.handle(), b.handle()));
        let (source, target) = (from.address, to.address);
        let kind = if peers.is_some() { Work::PeerCopy } else { Work::Plain };
        // SAFETY: the caller vouches for the ends, and each lies in the context that is named for
        // it.
        unsafe {
            self.submit_copy(kind, from, to, |_, raw| match peers {
                Some((a, b)) => call!(cuMemcpyPeerAsync(target, b, source, a, bytes, raw)),
                None => call!(cuMemcpyAsync(target, source, bytes, raw)),
            })
        }
    }

    /// Queues a copy. An end that is a buffer is protected by its tracker, and a slice by waiting
    /// for the copy. `copy` gets the stream to use, which is in no partition if the copy blocks.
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
        copy: impl FnOnce(&Self, CUstream) -> Result<()>,
    ) -> Result<()> {
        let uses = [
            from.region.and_then(|region| region.used(Access::Read)),
            to.region.and_then(|region| region.overwritten()),
        ];
        let is_pageable =
            |end: Endpoint<'_>| end.kind().is_some_and(|it| matches!(it, Kind::Pageable));
        let is_ordinary = |end: Endpoint<'_>| end.region.is_none() || is_pageable(end);
        let is_on_host = |end: Endpoint<'_>| end.kind().is_none_or(Kind::is_host_memory);
        let is_queued = !is_on_host(from) || !is_on_host(to) || self.is_recording()?;
        if is_queued && !is_ordinary(from) && !is_ordinary(to) {
            self.check_recordable(&uses)?;
            return self.submit(kind, &uses, |raw| copy(self, raw));
        }
        let leaving = from.region.filter(|_| to.region.is_none());
        let kind = if is_pageable(from) { Work::SelfLocking } else { kind };
        self.submit_blocking(kind, &uses, leaving, |stream, raw| {
            if !is_pageable(from) {
                return copy(stream, raw);
            }
            // The driver may read pageable memory before the stream's earlier work has written it.
            stream.wait()?;
            stream.raw().call_exclusive(|raw| copy(stream, raw))
        })
    }

    /// Blocks until this stream's work, and all that conflicts with `uses`, has ended. This thread
    /// holds no lock meanwhile, ours or the driver's.
    pub(super) fn wait_for_conflicts(&self, uses: &[Option<Use<'_>>]) -> Result<()> {
        if self.can_start_at_once(uses) {
            return Ok(());
        }
        self.submit(Work::OrderOnly, uses, |_| Ok(()))?;
        self.wait()
    }

    /// Submits work that blocks in the driver until the stream reaches it, and then waits for it.
    /// `work` gets the stream to use, which is in no partition.
    ///
    /// `leaving` is the memory that it copies to a slice or a file. If that is damaged, the work is
    /// not done.
    pub(super) fn submit_blocking(
        &self,
        kind: Work,
        uses: &[Option<Use<'_>>],
        leaving: Option<Region<'_>>,
        work: impl FnOnce(&Self, CUstream) -> Result<()>,
    ) -> Result<()> {
        self.refuse_recording(SLICE)?;
        self.wait_for_conflicts(uses)?;
        let outcome = || leaving.map_or_else(Outcome::default, |region| self.outcome_of(region));
        outcome().report()?;
        // Other threads may have queued more since, which must not be waited for under the
        // partition's lock.
        let outside = self.raw().is_in_partition().then(|| self.context().stream()).transpose()?;
        let stream = outside.as_ref().unwrap_or(self);
        let mut copied = Outcome::default();
        let queued = stream.submit(kind, uses, |raw| {
            copied = outcome();
            if leaving.is_some_and(|region| region.allocation.tracker.is_in_graph()) {
                // A replay on another thread may have written the memory since.
                stream.wait()?;
                copied.report()?;
            }
            work(stream, raw)
        });
        // A slice may be pinned, or managed, so the driver may still be using it.
        let ended = stream.wait();
        if ended.as_ref().is_err_and(|error| !error.is_fault()) {
            let _ = self.context().raw().synchronize();
        }
        queued.and(ended)?;
        copied.report()
    }
}

/// An empty vector with room for `len` elements, or an error where the allocator would abort.
pub(super) fn vec_for<T>(len: usize) -> Result<Vec<T>> {
    let (mut elements, call) = (Vec::new(), "Vec::try_reserve_exact");
    let no_room = |_| Error::OutOfMemory { call, bytes: len * size_of::<T>(), limit: None };
    elements.try_reserve_exact(len).map_err(no_room).map(|()| elements)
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

    /// The kind of its buffer, or `None` for a slice.
    fn kind(self) -> Option<&'a Kind> {
        self.region.map(|region| &region.allocation.kind)
    }

    /// The context that allocated it, if it is in a device buffer of ours.
    fn device_owner(self) -> Option<&'a Context> {
        let allocation = self.region?.allocation;
        allocation.is_device_buffer().then_some(allocation.context())
    }

    pub(super) fn of(region: Region<'a>) -> Self {
        Self { address: region.address, len: region.len, region: Some(region) }
    }
}

impl<M: AsSlice> Sealed<M::Item> for M {}

impl<M: AsSlice> CopySource<M::Item> for M {
    fn source(&self) -> Endpoint<'_> {
        Endpoint::of(self.as_slice().0)
    }
}

impl<M: AsSliceMut> SealedMut for M {}

impl<M: AsSliceMut> CopyDestination<M::Item> for M {
    fn destination(&mut self) -> Endpoint<'_> {
        Endpoint::of(self.as_slice_mut().0)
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
