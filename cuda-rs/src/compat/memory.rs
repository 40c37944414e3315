//! Locations, pools' limits, writes in a stream's order, and tensor maps.

use cuda_sys::*;

use crate::error::{Code, Error, Result};
use crate::types::{Device, Location};

fn ordinal(location: Location) -> CUdevice {
    match location {
        Location::Host => CU_DEVICE_CPU,
        Location::Device(device) => device.raw,
    }
}

pub fn location(location: Location) -> CUmemLocation {
    // 2 is `CU_MEM_LOCATION_TYPE_HOST`. Old headers lack it, and a build with one never passes it.
    let kind = if location == Location::Host { 2 } else { CU_MEM_LOCATION_TYPE_DEVICE.0 as i32 };
    // SAFETY: it is these two `int`s in every header, though the second is in a union in some.
    unsafe { std::mem::transmute([kind, ordinal(location).max(0)]) }
}

/// Queues writing a word. A memory operation is the quickest way, and a device or a driver that
/// has none takes two fills.
///
/// # Safety
///
/// `stream` is alive and current, and may write the aligned word at `address` until it has.
pub unsafe fn write_word(address: u64, value: u64, stream: CUstream) -> Result<()> {
    // SAFETY: the caller vouches for the word, whose halves are in little-endian order.
    unsafe {
        match call!(cuStreamWriteValue64_v2(stream, address, value, 0), since(11, 7)) {
            Err(Error::Outdated { .. } | Error::Driver { code: Code::NOT_SUPPORTED, .. }) => {
                call!(cuMemsetD32Async(address, value as u32, 1, stream))?;
                call!(cuMemsetD32Async(address + 4, (value >> 32) as u32, 1, stream))
            }
            written => written,
        }
    }
}

pub fn access_by(device: Device) -> CUmemAccessDesc {
    let location = location(Location::Device(device));
    CUmemAccessDesc { location, flags: CU_MEM_ACCESS_FLAGS_PROT_READWRITE }
}

/// # Safety
///
/// The range is managed memory, which outlives the prefetch. `stream` is alive, and its context
/// current.
pub unsafe fn prefetch(address: u64, bytes: usize, to: Location, stream: CUstream) -> Result<()> {
    // SAFETY: the caller vouches for it all.
    unsafe {
        #[cfg(cuda_13)]
        return call!(cuMemPrefetchAsync(address, bytes, location(to), 0, stream));
        #[cfg(not(cuda_13))]
        return call!(cuMemPrefetchAsync(address, bytes, ordinal(to), stream));
    }
}

/// # Safety
///
/// The range is managed memory.
pub unsafe fn advise(address: u64, bytes: usize, advice: CUmem_advise, at: Location) -> Result<()> {
    #[cfg(cuda_13)]
    let at = location(at);
    #[cfg(not(cuda_13))]
    let at = ordinal(at);
    // SAFETY: the caller vouches for the range.
    unsafe { call!(cuMemAdvise(address, bytes, advice, at)) }
}

#[cfg(cuda_12_2)]
pub fn limit_pool(properties: &mut CUmemPoolProps, bytes: usize) -> Result<()> {
    if crate::driver::driver_version()? < (crate::types::Version { major: 12, minor: 2 }) {
        return Err(crate::error::Error::outdated("a pool's limit", "a driver", 12, 2));
    }
    properties.maxSize = bytes;
    Ok(())
}

#[cfg(not(cuda_12_2))]
pub fn limit_pool(_: &mut CUmemPoolProps, _: usize) -> Result<()> {
    super::needs_toolkit("a pool's limit", 12, 2)
}

/// The driver's `CUtensorMap`.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(128))]
pub struct EncodedMap(pub [u64; 16]);

/// A tensor, as the driver takes it. The lists are as long as the highest rank.
#[cfg_attr(not(cuda_12), allow(dead_code))]
pub struct Tensor {
    /// The elements' class, and their size in bytes.
    pub element: (crate::types::Class, usize),
    pub address: u64,
    pub rank: usize,
    pub shape: [u64; 5],
    pub stride_bytes: [u64; 5],
    pub tile: [u32; 5],
    /// The numbers of the driver's two enums.
    pub swizzle: usize,
    pub promotion: usize,
}

#[cfg(cuda_12)]
pub fn encode(tensor: &Tensor) -> Result<EncodedMap> {
    use crate::types::Class::*;

    let kind = match tensor.element {
        (_, 1) | (Bool | E4M3 | E5M2, _) => CU_TENSOR_MAP_DATA_TYPE_UINT8,
        (Bfloat, _) => CU_TENSOR_MAP_DATA_TYPE_BFLOAT16,
        (Float, 2) => CU_TENSOR_MAP_DATA_TYPE_FLOAT16,
        (Float, 4) => CU_TENSOR_MAP_DATA_TYPE_FLOAT32,
        (Float, _) => CU_TENSOR_MAP_DATA_TYPE_FLOAT64,
        (_, 2) => CU_TENSOR_MAP_DATA_TYPE_UINT16,
        (Signed, 4) => CU_TENSOR_MAP_DATA_TYPE_INT32,
        (Signed, _) => CU_TENSOR_MAP_DATA_TYPE_INT64,
        (Unsigned, 4) => CU_TENSOR_MAP_DATA_TYPE_UINT32,
        (Unsigned, _) => CU_TENSOR_MAP_DATA_TYPE_UINT64,
    };
    let mut map = EncodedMap([0; 16]);
    // SAFETY: the map is aligned, and each list is long enough for any rank that the driver takes.
    unsafe {
        call!(
            cuTensorMapEncodeTiled(
                (&raw mut map).cast(),
                kind,
                tensor.rank as u32,
                tensor.address as *mut _,
                tensor.shape.as_ptr(),
                tensor.stride_bytes[1..].as_ptr(),
                tensor.tile.as_ptr(),
                [1; 5].as_ptr(),
                CU_TENSOR_MAP_INTERLEAVE_NONE,
                CUtensorMapSwizzle(tensor.swizzle as _),
                CUtensorMapL2promotion(tensor.promotion as _),
                CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
            ),
            since(12, 0)
        )
    }?;
    Ok(map)
}

#[cfg(not(cuda_12))]
pub fn encode(_: &Tensor) -> Result<EncodedMap> {
    super::needs_toolkit("a tensor map", 12, 0)
}
