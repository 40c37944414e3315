use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use bytemuck::Pod;
use cuda_sys::*;

use super::Shared;
use super::allocation::refused;
use super::slice::slicing;
use super::{Allocation, HasRegion, Kind, Owner, Place, Region, bytes_for, extent};
use crate::compat;
use crate::context::Context;
use crate::device::attribute;
use crate::driver::{insist, lock};
use crate::error::{Error, Result};
use crate::memory::{Memory, MemoryMut, SliceMut};
use crate::stream::{Stream, dropped_after_callbacks};
use crate::types::Location;

/// Device memory that grows in place: its address stays, and nothing is copied.
///
/// Dropping it waits for the work that uses it.
///
/// ```
/// # let gpu = cuda_rs::Device::fastest()?.context()?;
/// # let stream = gpu.stream()?;
/// let mut cache = gpu.growable::<u32>(1 << 30)?;
/// cache.resize(&stream, 2, 7)?;
/// cache.resize(&stream, 3, 8)?;
/// assert_eq!(stream.download(&cache)?, [7, 7, 8]);
/// # Ok::<(), cuda_rs::Error>(())
/// ```
#[derive(Debug)]
pub struct GrowableBuffer<T> {
    /// Before the allocation, which so drops it last, when the work has ended.
    range: Arc<Reservation>,
    allocation: Shared,
    len: usize,
    max_len: usize,
    _elements: PhantomData<T>,
}

/// A range of addresses, with memory behind its first part.
#[derive(Debug)]
struct Reservation {
    address: u64,
    bytes: usize,
    granule: usize,
    /// Where each piece of memory ends.
    ends: Mutex<Vec<usize>>,
    context: Context,
}

impl Context {
    /// An empty buffer that can grow to `max_len` elements. Until it does, it takes only addresses.
    #[doc(alias = "cuMemAddressReserve")]
    pub fn growable<T: Pod>(&self, max_len: usize) -> Result<GrowableBuffer<T>> {
        self.device().require(attribute::VIRTUAL_MEMORY, "a growable buffer")?;
        let (_current, least) = (self.enter()?, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
        // SAFETY: the call only writes its output.
        let granule = unsafe { get!(cuMemGetAllocationGranularity(_, &properties(self), least)) }?;
        let bytes = bytes_for::<T>(max_len)?.max(1).next_multiple_of(granule);
        // SAFETY: as above.
        let address =
            unsafe { get!(cuMemAddressReserve(_, bytes, 0, 0, 0)) }.map_err(refused(bytes))?;

        let range = Arc::new(Reservation {
            address,
            bytes,
            granule,
            ends: Mutex::default(),
            context: self.clone(),
        });
        let kind = Kind::Held(Place::Device, Owner::new(range.clone()));
        // SAFETY: the range is new, and lasts as long as the kind.
        let allocation = unsafe { Allocation::adopt(self, address, kind) };
        Ok(GrowableBuffer { range, allocation, len: 0, max_len, _elements: PhantomData })
    }
}

impl<T: Pod> GrowableBuffer<T> {
    extent!();
    slicing!();

    /// The most elements that it can have.
    pub fn max_len(&self) -> usize {
        self.max_len
    }

    /// Makes it `len` elements long, and sets any new ones to `value`. Shrinking keeps the memory.
    #[doc(alias("cuMemCreate", "cuMemMap", "cuMemSetAccess"))]
    pub fn resize(&mut self, stream: &Stream, len: usize, value: T) -> Result<()> {
        if len > self.max_len {
            return Err(Error::OutOfRange { start: 0, end: len, len: self.max_len });
        }
        if len > self.len {
            self.range.back(len * size_of::<T>())?;
            let new = Region::whole(&self.allocation, len).part::<T>(self.len..)?;
            stream.fill(&mut SliceMut::of(new), value)?;
        }
        self.len = len;
        Ok(())
    }
}

fn properties(context: &Context) -> CUmemAllocationProp {
    let location = compat::location(Location::Device(context.device()));
    CUmemAllocationProp { type_: CU_MEM_ALLOCATION_TYPE_PINNED, location, ..Default::default() }
}

impl Reservation {
    /// Sees to it that the device can use the first `bytes`.
    fn back(&self, bytes: usize) -> Result<()> {
        let (mut ends, context) = (lock(&self.ends), &self.context);
        let (start, end) =
            (ends.last().copied().unwrap_or(0), bytes.next_multiple_of(self.granule));
        if end <= start {
            return Ok(());
        }
        let (_current, address, size) =
            (context.enter()?, self.address + start as u64, end - start);
        // SAFETY: the addresses are ours, and have no memory yet. A mapping keeps its memory alive.
        unsafe {
            let memory =
                context.with_room(size, || get!(cuMemCreate(_, size, &properties(context), 0)))?;
            let mapped = call!(cuMemMap(address, size, 0, memory, 0));
            let _ = call!(cuMemRelease(memory));
            mapped?;
            call!(cuMemSetAccess(address, size, &compat::access_by(context.device()), 1))
                .inspect_err(|_| _ = call!(cuMemUnmap(address, size)))?;
        }
        ends.push(end);
        Ok(())
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let Ok(_current) = insist(|| self.context.enter()) else { return };
        // SAFETY: the allocation has waited for its work, and each piece goes as it was mapped.
        unsafe {
            let unmap = |start: usize, &end: &usize| {
                call!(cuMemUnmap(self.address + start as u64, end - start)).map(|()| end)
            };
            if lock(&self.ends).iter().try_fold(0, unmap).is_ok() {
                let _ = call!(cuMemAddressFree(self.address, self.bytes));
            }
        }
    }
}

dropped_after_callbacks!(impl<T> for GrowableBuffer<T>, |buffer| buffer.allocation);

impl<T> HasRegion for GrowableBuffer<T> {
    #[inline]
    fn region(&self) -> Region<'_> {
        Region::whole(&self.allocation, self.len)
    }
}

impl<T: Pod> Memory for GrowableBuffer<T> {
    type Element = T;
}

impl<T: Pod> MemoryMut for GrowableBuffer<T> {}
