//! What the driver knows about an address.

use std::ops::Range;

use cuda_sys::*;

use super::Memory;
use crate::context::Context;
use crate::error::Result;

/// What kind of memory the driver takes an address for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MemoryKind {
    /// A device's own memory.
    Device,
    /// Page-locked host memory.
    Pinned,
    /// Managed memory.
    Managed,
}

/// What the driver knows of an address, from [`Context::pointer_info`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PointerInfo {
    /// The kind of memory.
    pub kind: MemoryKind,
    /// The ordinal of the device that it was allocated on or for.
    pub ordinal: usize,
    /// Where the host finds it, if the host can reach it.
    pub host_address: Option<u64>,
    /// The addresses of the allocation that it lies in.
    pub range: Range<u64>,
}

impl Context {
    /// What the driver knows of a buffer, slice or global. It is `None` for pageable or empty
    /// memory.
    #[doc(alias("cuPointerGetAttribute", "cuPointerGetAttributes"))]
    pub fn pointer_info(&self, memory: &impl Memory) -> Result<Option<PointerInfo>> {
        let region = memory.as_slice().0;
        // SAFETY: the address lies in memory that is borrowed, and so alive.
        if region.len == 0 { Ok(None) } else { unsafe { self.pointer_info_at(region.address) } }
    }

    /// What the driver knows of an address, or `None` if it is in no memory of the driver's.
    ///
    /// # Safety
    ///
    /// The address is not in device memory that has been freed in stream order, as that of a
    /// dropped [`DeviceBuffer`](crate::DeviceBuffer) has. The driver leaves asking about that
    /// undefined.
    pub unsafe fn pointer_info_at(&self, address: u64) -> Result<Option<PointerInfo>> {
        let [mut memory_type, mut managed, mut ordinal] = [0u32; 3];
        let [mut host, mut start] = [0u64; 2];
        let mut size = 0usize;
        let questions = [
            (CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (&raw mut memory_type).cast()),
            (CU_POINTER_ATTRIBUTE_IS_MANAGED, (&raw mut managed).cast()),
            (CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, (&raw mut ordinal).cast()),
            (CU_POINTER_ATTRIBUTE_HOST_POINTER, (&raw mut host).cast()),
            (CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, (&raw mut start).cast()),
            (CU_POINTER_ATTRIBUTE_RANGE_SIZE, (&raw mut size).cast()),
        ];
        let mut names = questions.map(|(name, _)| name);
        let mut answers = questions.map(|(_, answer)| answer);
        let count = names.len() as _;
        let _current = self.enter()?;
        // SAFETY: each answer has room for its attribute, and the caller vouches for the address.
        unsafe {
            call!(cuPointerGetAttributes(count, names.as_mut_ptr(), answers.as_mut_ptr(), address))
        }?;

        let kind = match CUmemorytype(memory_type as _) {
            _ if managed != 0 => MemoryKind::Managed,
            CU_MEMORYTYPE_DEVICE => MemoryKind::Device,
            CU_MEMORYTYPE_HOST => MemoryKind::Pinned,
            _ => return Ok(None),
        };
        let host_address = (host != 0).then_some(host);
        let range = start..start + size as u64;
        Ok(Some(PointerInfo { kind, ordinal: ordinal as usize, host_address, range }))
    }
}
