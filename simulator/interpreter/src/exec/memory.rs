//! Finds what an address refers to, and checks that a thread may use it.

use super::global::{Bytes, Global};
use super::grid::Grid;
use super::{Outcome, lane_fault};
use crate::FaultKind;
use crate::ir::{KERNEL_PARAMS, RESERVED_SHARED, SharedArray, Space, window};

/// With the checks on, the bits of a shared address from this one up count the array that it came
/// from, so that an overrun shows in which array it started.
pub const ARRAY_SHIFT: u32 = 21;

pub fn shared_offset(address: u64) -> u64 {
    address % (1 << ARRAY_SHIFT)
}

#[inline]
pub fn shared_array<'a>(grid: &Grid<'a>, address: u64) -> Option<&'a SharedArray> {
    grid.counted_arrays.get(((address >> ARRAY_SHIFT) as usize).wrapping_sub(1))
}

/// The memory that all the threads of a block can reach.
pub struct Memory<'m, 'a> {
    pub grid: &'a Grid<'a>,
    pub global: &'m mut Global<'a>,
    pub shared: &'m mut [u8],
}

/// The bytes of one access.
pub enum Place<'p> {
    Global(Bytes<'p>),
    Shared(&'p mut [u8]),
    Local(&'p mut [u8]),
    Param(&'p [u8]),
}

/// One thread's access.
#[derive(Clone, Copy)]
pub struct Request {
    pub lane: usize,
    pub space: Space,
    pub address: u64,
    pub bytes: usize,
    pub align: usize,
    pub writes: bool,
}

impl Request {
    /// The same access, in the space that it really refers to.
    #[inline]
    pub fn narrowed(self) -> Self {
        let low = self.address & u64::from(u32::MAX);
        let (space, address) = match (self.space, self.address & window::MASK) {
            (Space::Generic, window::SHARED) => (Space::Shared, self.address - window::SHARED),
            (Space::Generic, window::LOCAL) => (Space::Local, self.address - window::LOCAL),
            (Space::Generic, window::PARAM) => (Space::Param, self.address - window::PARAM),
            (Space::Generic | Space::Global | Space::Constant, _) => (Space::Global, self.address),
            (Space::Param, _) if low < KERNEL_PARAMS / 2 => (Space::Local, low),
            (space, _) => (space, low),
        };
        Self { space, address, ..self }
    }

    #[cold]
    fn refuse<T>(self, kind: FaultKind, why: &str) -> Outcome<T> {
        let (space, address) = match self.space {
            Space::Shared => ("shared", self.address),
            Space::Local => ("local", self.address),
            Space::Param => ("parameter", self.address.wrapping_sub(KERNEL_PARAMS)),
            _ => ("global", self.address),
        };
        let (verb, bytes) = (if self.writes { "write" } else { "read" }, self.bytes);
        let message = format!("{verb} of {bytes} bytes at {space} address {address:#x}: {why}");
        lane_fault(kind, self.lane, message)
    }

    #[cold]
    fn outside<T>(self, start: usize, end: usize) -> Outcome<T> {
        let why = format!("it is outside the {} bytes at {start:#x}", end - start);
        self.refuse(FaultKind::IllegalAddress, &why)
    }
}

impl Memory<'_, '_> {
    /// Checks a request, and returns the bytes that it refers to. `stack` is the thread's local
    /// memory.
    #[inline(always)]
    pub fn place<'p>(&'p mut self, stack: &'p mut [u8], request: Request) -> Outcome<Place<'p>> {
        let request = request.narrowed();
        let Request { space, address, bytes, align, writes, .. } = request;
        if address & (align as u64 - 1) != 0 {
            return request.refuse(FaultKind::Misaligned, "it is not aligned to its size");
        }
        let range = |address: u64| address as usize..(address as usize).wrapping_add(bytes);
        match space {
            Space::Shared => {
                let start = if self.grid.module.uses_reserved_shared { 0 } else { RESERVED_SHARED };
                let address =
                    shared_array(self.grid, address).map_or(address, |_| shared_offset(address));
                let end = self.shared.len();
                match self.shared.get_mut(range(address)) {
                    Some(bytes) if address >= start as u64 => Ok(Place::Shared(bytes)),
                    _ => Request { address, ..request }.outside(start, end),
                }
            }
            Space::Local => {
                let end = stack.len();
                let Some(bytes) = stack.get_mut(range(address)) else {
                    return request.outside(0, end);
                };
                Ok(Place::Local(bytes))
            }
            Space::Param if writes => request.refuse(FaultKind::IllegalAddress, "it is read-only"),
            Space::Param => {
                let params = self.grid.params;
                let found = params.get(range(address.wrapping_sub(KERNEL_PARAMS)));
                found.map(Place::Param).map_or_else(|| request.outside(0, params.len()), Ok)
            }
            _ => match self.global.bytes(address, bytes) {
                Ok(bytes) => Ok(Place::Global(bytes)),
                Err(why) => request.refuse(FaultKind::IllegalAddress, &why),
            },
        }
    }
}

#[inline]
fn read(bytes: &[u8], size: usize) -> u64 {
    let mut word = [0; 8];
    // Each arm copies a constant length, which needs no call.
    match size {
        1 => word[0] = bytes[0],
        2 => word[..2].copy_from_slice(&bytes[..2]),
        4 => word[..4].copy_from_slice(&bytes[..4]),
        _ => word.copy_from_slice(&bytes[..8]),
    }
    u64::from_le_bytes(word)
}

#[inline]
fn write(bytes: &mut [u8], size: usize, value: u64) {
    let word = value.to_le_bytes();
    match size {
        1 => bytes[0] = word[0],
        2 => bytes[..2].copy_from_slice(&word[..2]),
        4 => bytes[..4].copy_from_slice(&word[..4]),
        _ => bytes[..8].copy_from_slice(&word),
    }
}

impl Place<'_> {
    #[inline(always)]
    pub fn load(&self, offset: usize, size: usize) -> u64 {
        match self {
            Self::Global(bytes) => bytes.load(offset, size),
            Self::Shared(bytes) | Self::Local(bytes) => read(&bytes[offset..], size),
            Self::Param(bytes) => read(&bytes[offset..], size),
        }
    }

    #[inline(always)]
    pub fn store(&mut self, offset: usize, size: usize, value: u64) {
        match self {
            Self::Global(bytes) => bytes.store(offset, size, value),
            Self::Shared(bytes) | Self::Local(bytes) => write(&mut bytes[offset..], size, value),
            Self::Param(_) => unreachable!("a request to write is never placed among parameters"),
        }
    }

    /// Atomically replaces the first `size` bytes with `f` of them, and returns the old value.
    #[inline]
    pub fn update(&mut self, size: usize, mut f: impl FnMut(u64) -> u64) -> u64 {
        if let Self::Global(bytes) = self {
            return bytes.update(size, f);
        }
        let old = self.load(0, size);
        self.store(0, size, f(old));
        old
    }
}
