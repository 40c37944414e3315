//! Device memory that grows in place, by the driver's virtual memory management.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use cuda_sys::*;

use super::allocation::with_size;
use super::{Allocation, Kind, Owner, SharedAllocation};
use crate::compat;
use crate::context::{Context, Owned};
use crate::driver::lock;
use crate::error::{Code, Error, Result};
use crate::release::Cost;
use crate::types::{Device, Location};

/// A reserved range of addresses.
pub(super) struct Reservation {
    /// The flag is set when a mapping could not be removed. The addresses then leak with it.
    range: Owned<(Range<u64>, AtomicBool)>,
    /// Each mapping's size is a multiple of this.
    pub granule: usize,
}

/// Memory at a part of a reservation. Dropping it unmaps the memory without waiting for any work.
pub(crate) struct Mapping {
    range: Owned<(Range<u64>, Arc<Reservation>)>,
    /// The other devices that have been given access.
    peers: Mutex<Vec<Device>>,
}

/// A reservation whose first part is mapped. Each mapping is an allocation, so that a part can
/// outlive the rest.
pub(crate) struct MappedRange {
    reservation: Arc<Reservation>,
    /// Each with the offset of its end, in their order.
    mappings: Mutex<Vec<(usize, SharedAllocation)>>,
}

fn properties(context: &Context) -> CUmemAllocationProp {
    let location = compat::location(Location::Device(context.device()));
    CUmemAllocationProp { type_: CU_MEM_ALLOCATION_TYPE_PINNED, location, ..Default::default() }
}

fn size_of_range(range: &Range<u64>) -> usize {
    (range.end - range.start) as usize
}

impl Reservation {
    pub fn new(context: &Context, bytes: usize) -> Result<Arc<Self>> {
        let _current = context.enter()?;
        let least = CU_MEM_ALLOC_GRANULARITY_MINIMUM;
        // SAFETY: the call only writes its output.
        let granule =
            unsafe { get!(cuMemGetAllocationGranularity(_, &properties(context), least)) }?;
        let size = bytes.max(1).next_multiple_of(granule);
        // SAFETY: as above.
        let address = unsafe { get!(cuMemAddressReserve(_, size, 0, 0, 0)) }
            .map_err(with_size(size, None))?;
        let parts = (address..address + size as u64, AtomicBool::new(false));
        let range = context.own(parts, Cost::Quick, |(range, has_mapping)| {
            if has_mapping.load(Relaxed) {
                return Ok(());
            }
            // SAFETY: the range is ours, and each mapping in it has held the reservation.
            unsafe { call!(cuMemAddressFree(range.start, size_of_range(range))) }
        });
        Ok(Arc::new(Self { range, granule }))
    }

    pub fn address(&self) -> u64 {
        self.range.0.start
    }

    /// Maps new memory. It does not block, and does not retry if the device is full.
    ///
    /// # Safety
    ///
    /// The offsets are whole granules of the reservation, and have no memory yet. The mapping is
    /// dropped only after all work on it has ended.
    pub unsafe fn map(
        self: &Arc<Self>,
        context: &Context,
        offsets: Range<usize>,
    ) -> Result<Mapping> {
        let _current = context.enter()?;
        let address = self.address() + offsets.start as u64;
        let size = offsets.len();
        // SAFETY: the caller vouches for the addresses. A mapping keeps its memory alive.
        unsafe {
            let memory = get!(cuMemCreate(_, size, &properties(context), 0))?;
            let mapped = call!(cuMemMap(address, size, 0, memory, 0));
            let _ = call!(cuMemRelease(memory));
            mapped?;
        }
        let parts = (address..address + size as u64, self.clone());
        let range = context.own(parts, Cost::Quick, |(range, reservation)| {
            // SAFETY: this is one whole mapping, whose work has ended by the time of its drop.
            let unmapped = unsafe { call!(cuMemUnmap(range.start, size_of_range(range))) };
            // An error would leak the reservation, and with that the context.
            reservation.range.1.fetch_or(unmapped.is_err(), Relaxed);
            Ok(())
        });
        let mapping = Mapping { range, peers: Mutex::default() };
        mapping.give_access(context.device())?;
        Ok(mapping)
    }
}

impl Mapping {
    fn give_access(&self, device: Device) -> Result<()> {
        let (range, _) = &*self.range;
        let access = compat::access_by(device);
        // SAFETY: the range is mapped, and there is one description.
        unsafe { call!(cuMemSetAccess(range.start, size_of_range(range), &access, 1)) }
    }

    /// Gives another device access, which peer access between contexts does not do for mappings.
    pub fn open_to(&self, device: Device) -> Result<()> {
        if !lock(&self.peers).contains(&device) {
            self.give_access(device)?;
            lock(&self.peers).push(device);
        }
        Ok(())
    }
}

impl MappedRange {
    pub fn reserve(context: &Context, bytes: usize) -> Result<Self> {
        Ok(Self { reservation: Reservation::new(context, bytes)?, mappings: Mutex::default() })
    }

    pub fn address(&self) -> u64 {
        self.reservation.address()
    }

    pub fn capacity(&self) -> usize {
        size_of_range(&self.reservation.range.0)
    }

    /// How many of its bytes are mapped.
    pub fn mapped(&self) -> usize {
        lock(&self.mappings).last().map_or(0, |(end, _)| *end)
    }

    /// Maps memory for whatever part of the first `bytes` has none. If the device is full, it waits
    /// for the context.
    pub fn map(&self, context: &Context, bytes: usize) -> Result<()> {
        require!(
            bytes <= self.capacity(),
            Error::OutOfMemory { call: "cuMemCreate", bytes, limit: None }
        );
        // Growing by a share of its size keeps the mappings few.
        let mapped = self.mapped();
        let ample = bytes.max(mapped + mapped / 16).min(self.capacity());
        match self.map_now(context, ample) {
            Err(error) if error.is(Code::OUT_OF_MEMORY) => {
                context.retry_if_full(bytes.saturating_sub(mapped), || self.map_now(context, bytes))
            }
            result => result,
        }
    }

    fn map_now(&self, context: &Context, bytes: usize) -> Result<()> {
        let mut mappings = lock(&self.mappings);
        let start = mappings.last().map_or(0, |(end, _)| *end);
        let end = bytes.next_multiple_of(self.reservation.granule);
        if end <= start {
            return Ok(());
        }
        // SAFETY: the offsets come after the last mapping, and within the capacity. The allocation
        // drops its owner after its work.
        unsafe {
            let mapping = Arc::new(self.reservation.map(context, start..end)?);
            let address = self.address() + start as u64;
            let owner = Owner::new(mapping.clone());
            mappings.push((end, Allocation::new(context, address, Kind::Mapped(mapping), owner)));
        }
        Ok(())
    }

    /// The mappings that have these offsets, all of which are mapped.
    pub fn mappings(&self, offsets: Range<u64>) -> Vec<SharedAllocation> {
        let mappings = lock(&self.mappings);
        let first = mappings.partition_point(|(end, _)| *end as u64 <= offsets.start);
        let last = mappings.partition_point(|(end, _)| (*end as u64) < offsets.end);
        Vec::from_iter(mappings[first..=last].iter().map(|(_, mapping)| mapping.clone()))
    }
}
