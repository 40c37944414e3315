//! Device memory that grows in place, by the driver's virtual memory management.

use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use bytemuck::Pod;
use cuda_sys::*;

use super::allocation::with_size;
use super::{
    Allocation, Kind, Owner, Region, SharedAllocation, SliceMut, bytes_for, drop_later,
    impl_memory_mut,
};
use crate::compat;
use crate::context::{Context, Owned};
use crate::device::attribute;
use crate::driver::lock;
use crate::error::{Error, Result};
use crate::release::Cost;
use crate::stream::Stream;
use crate::types::Location;

/// Device memory that grows in place: its address stays, and nothing is copied.
///
/// Dropping it blocks until the end of the work that uses it.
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
    /// Dropped before `allocation`, whose owner then unmaps the range after the work has ended.
    range: Arc<Owned<Reservation>>,
    allocation: SharedAllocation,
    len: usize,
    max_len: usize,
    _elements: PhantomData<T>,
}

/// A reserved range of addresses, whose first part is mapped.
struct Reservation {
    address: u64,
    bytes: usize,
    granule: usize,
    /// The offset at which each mapping ends.
    ends: Mutex<Vec<usize>>,
}

impl Context {
    /// An empty buffer that can grow to `max_len` elements. Until it does, it takes only addresses.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] without virtual memory management, and [`Error::OutOfMemory`] if the
    /// addresses cannot be reserved. Sizes and types are refused as by
    /// [`Stream::alloc`].
    #[doc(alias = "cuMemAddressReserve")]
    pub fn growable<T: Pod>(&self, max_len: usize) -> Result<GrowableBuffer<T>> {
        self.device().require(attribute::VIRTUAL_MEMORY, "a growable buffer")?;
        let _current = self.enter()?;
        let least = CU_MEM_ALLOC_GRANULARITY_MINIMUM;
        // SAFETY: the call only writes its output.
        let granule = unsafe { get!(cuMemGetAllocationGranularity(_, &properties(self), least)) }?;
        let bytes = bytes_for::<T>(max_len)?.max(1).next_multiple_of(granule);
        // SAFETY: as above.
        let address = unsafe { get!(cuMemAddressReserve(_, bytes, 0, 0, 0)) }
            .map_err(with_size(bytes, None))?;

        let range = Reservation { address, bytes, granule, ends: Mutex::default() };
        let range = Arc::new(self.own(range, Cost::Quick, Reservation::free));
        let owner = Owner::new(range.clone());
        // SAFETY: the range is new, and lasts as long as the owner.
        let allocation = unsafe { Allocation::new(self, address, Kind::Growable, owner) };
        Ok(GrowableBuffer { range, allocation, len: 0, max_len, _elements: PhantomData })
    }
}

impl<T: Pod> GrowableBuffer<T> {
    drop_later!();

    /// The most elements that it can have.
    pub fn max_len(&self) -> usize {
        self.max_len
    }

    /// Makes it `len` elements long, and queues setting any new ones to `value`. Shrinking keeps
    /// the memory. It blocks when [`Stream::alloc`] does.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfRange`] past [`max_len`](Self::max_len), [`Error::OutOfMemory`], and as for
    /// [`Stream::fill`].
    #[doc(alias("cuMemCreate", "cuMemMap", "cuMemSetAccess"))]
    pub fn resize(&mut self, stream: &Stream, len: usize, value: T) -> Result<()> {
        require!(len <= self.max_len, Error::OutOfRange { start: 0, end: len, len: self.max_len });
        if len > self.len {
            stream.running("growing a buffer")?;
            self.range.map(self.allocation.context(), len * size_of::<T>())?;
            let new = Region::whole(&self.allocation, len).slice::<T>(self.len..)?;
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
    /// Maps memory for whatever part of the first `bytes` has none.
    fn map(&self, context: &Context, bytes: usize) -> Result<()> {
        let start = lock(&self.ends).last().copied().unwrap_or(0);
        let end = bytes.next_multiple_of(self.granule);
        if end <= start {
            return Ok(());
        }
        let _current = context.enter()?;
        let address = self.address + start as u64;
        let size = end - start;
        // SAFETY: the addresses are ours, and have no memory yet. A mapping keeps its memory alive.
        unsafe {
            let memory = context
                .retry_if_full(size, || get!(cuMemCreate(_, size, &properties(context), 0)))?;
            let mapped = call!(cuMemMap(address, size, 0, memory, 0));
            let _ = call!(cuMemRelease(memory));
            mapped?;
            let opened =
                call!(cuMemSetAccess(address, size, &compat::access_by(context.device()), 1));
            if opened.is_err() {
                let _ = call!(cuMemUnmap(address, size));
            }
            opened?;
        }
        lock(&self.ends).push(end);
        Ok(())
    }

    fn free(&self) -> Result<()> {
        let ends = std::mem::take(&mut *lock(&self.ends));
        let mut start = 0;
        for end in ends {
            // SAFETY: the allocation has waited for its work, and this is one whole mapping.
            unsafe { call!(cuMemUnmap(self.address + start as u64, end - start)) }?;
            start = end;
        }
        // SAFETY: the range is ours, and nothing is mapped in it.
        unsafe { call!(cuMemAddressFree(self.address, self.bytes)) }
    }
}

impl_memory_mut!(GrowableBuffer<T> where T: Pod, |buffer| Region::whole(&buffer.allocation, buffer.len));
