//! Advice about managed memory, and prefetches. No memory moves: each call is checked, and recorded
//! for the whole allocation.

use std::ffi::{c_int, c_void};

use cuda_sys::*;

use super::location::Location;
use super::stream::LockedStream;
use crate::ffi::Out;
use crate::memory::{DEVICE_BASE, Kind};
use crate::state::{Id, State, current};
use crate::{Result, ensure};

const CPU: CUdevice = -1;
const INVALID_DEVICE: CUdevice = -2;

/// The advice and the last prefetch that have been recorded for one allocation.
#[derive(Clone, Debug, Default)]
pub struct Advice {
    read_mostly: bool,
    preferred: Location,
    accessed_by: std::collections::BTreeSet<CUdevice>,
    prefetched: Location,
}

exports! {
    fn cuMemAdvise(address: u64, bytes: usize, advice: CUmem_advise, device: CUdevice) {
        advise(address, bytes, advice, location_of(device))
    }

    fn cuMemAdvise_v2(address: u64, bytes: usize, advice: CUmem_advise, location: Location) {
        advise(address, bytes, advice, location)
    }

    fn cuMemPrefetchAsync(address: u64, bytes: usize, device: CUdevice, stream: Id) {
        prefetch(address, bytes, location_of(device), stream)
    }

    fn cuMemPrefetchAsync_v2(address: u64, bytes: usize, location: Location, flags: u32, stream: Id) {
        ensure(flags == 0).and_then(|()| prefetch(address, bytes, location, stream))
    }

    fn cuMemRangeGetAttribute(
        answer: Out<c_void>, size: usize, attribute: CUmem_range_attribute, address: u64, bytes: usize,
    ) {
        let advice = current()?.0.advice(address, bytes)?.clone();
        // Attributes are matched by number, because older headers lack the last four.
        let values = match attribute.0 {
            1 => vec![advice.read_mostly.into()],
            2 => vec![device_at(advice.preferred)],
            3 => Vec::from_iter(advice.accessed_by),
            4 => vec![device_at(advice.prefetched)],
            5 => vec![advice.preferred.kind as c_int],
            6 => vec![advice.preferred.id],
            7 => vec![advice.prefetched.kind as c_int],
            8 => vec![advice.prefetched.id],
            _ => return Err(CUDA_ERROR_INVALID_VALUE),
        };
        ensure(size == 4 || (attribute == CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY && size > 0 && size % 4 == 0))?;
        let padded = values.into_iter().chain(std::iter::repeat(INVALID_DEVICE));
        // SAFETY: every answer is made of `int`s, and the caller gave room for `size` bytes.
        unsafe { answer.cast::<c_int>().set_each(padded.take(size / 4)) }
    }
}

fn location_of(device: CUdevice) -> Location {
    Location { kind: if device == CPU { Location::HOST } else { Location::DEVICE }, id: device }
}

fn device_at(location: Location) -> CUdevice {
    match location.kind {
        0 => INVALID_DEVICE,
        Location::DEVICE => location.id,
        _ => CPU,
    }
}

fn advise(address: u64, bytes: usize, advice: CUmem_advise, location: Location) -> Result {
    let (mut state, context) = current()?;
    let location = match advice {
        CU_MEM_ADVISE_SET_PREFERRED_LOCATION => state.destination(location)?,
        CU_MEM_ADVISE_SET_ACCESSED_BY | CU_MEM_ADVISE_UNSET_ACCESSED_BY => {
            state
                .require(location.kind <= Location::HOST, "a NUMA node was named as an accessor")?;
            state.destination(location)?
        }
        _ => location,
    };
    state.record(context, address, bytes, |known| {
        match advice {
            CU_MEM_ADVISE_SET_READ_MOSTLY => known.read_mostly = true,
            CU_MEM_ADVISE_UNSET_READ_MOSTLY => known.read_mostly = false,
            CU_MEM_ADVISE_SET_PREFERRED_LOCATION => known.preferred = location,
            CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION => known.preferred = Location::default(),
            CU_MEM_ADVISE_SET_ACCESSED_BY => _ = known.accessed_by.insert(device_at(location)),
            CU_MEM_ADVISE_UNSET_ACCESSED_BY => _ = known.accessed_by.remove(&device_at(location)),
            _ => return Err(CUDA_ERROR_INVALID_VALUE),
        }
        Ok(())
    })
}

fn prefetch(address: u64, bytes: usize, location: Location, stream: Id) -> Result {
    let mut target = LockedStream::of(stream)?;
    let (state, context) = (&mut target.state, target.context);
    state.destination(location_of(state.contexts[&context].ordinal as CUdevice))?;
    let location = state.destination(location)?;
    state.record(context, address, bytes, |known| {
        known.prefetched = location;
        Ok(())
    })?;
    target.push(None);
    Ok(())
}

impl State {
    /// Checks that managed memory can migrate to a location. The simulated host has one NUMA node.
    fn destination(&self, location: Location) -> Result<Location> {
        match location.kind {
            Location::DEVICE if self.device(location.id)?.locks_managed_memory() => {
                report!("device {} has no concurrent managed access", location.id);
                Err(CUDA_ERROR_INVALID_DEVICE)
            }
            Location::DEVICE => Ok(location),
            Location::HOST => Ok(location_of(CPU)),
            Location::HOST_NUMA => ensure(location.id == 0).map(|()| location),
            Location::HOST_NUMA_CURRENT => Ok(Location { kind: Location::HOST_NUMA, id: 0 }),
            _ => Err(CUDA_ERROR_INVALID_VALUE),
        }
    }

    /// Changes the advice for a range. If the device can access pageable memory, advice for such
    /// memory is accepted too, but is not stored.
    fn record(
        &mut self,
        context: Id,
        address: u64,
        bytes: usize,
        change: impl FnOnce(&mut Advice) -> Result,
    ) -> Result {
        ensure(address != 0 && bytes > 0)?;
        let ordinary = address < DEVICE_BASE && self.space.holding(address).is_none();
        if ordinary && self.device_of(context).has(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) {
            return change(&mut Advice::default());
        }
        change(self.advice(address, bytes)?)
    }

    fn advice(&mut self, address: u64, bytes: usize) -> Result<&mut Advice> {
        let managed = self.space.live(address).filter(|a| a.kind == Kind::Managed);
        let start =
            managed.filter(|a| (1..=a.end() - address).contains(&(bytes as u64))).map(|a| a.start);
        let mistake =
            format!("the {bytes} bytes at {address:#x} are not in one managed allocation");
        self.require(start.is_some(), mistake)?;
        let allocation = start.and_then(|start| self.space.starting_at(start));
        allocation.map(|a| &mut a.advice).ok_or(CUDA_ERROR_INVALID_VALUE)
    }
}
