//! `CUmemLocation` and `CUmemAccessDesc`. They are declared here because headers declare them
//! differently, although the layout is the same in all.

use std::ffi::c_int;

use cuda_sys::*;

use super::lookup::not_simulated;
use crate::memory::Access;
use crate::state::State;
use crate::{Result, ensure};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Location {
    pub kind: u32,
    pub id: c_int,
}

impl Location {
    pub const DEVICE: u32 = 1;
    pub const HOST: u32 = 2;
    pub const HOST_NUMA: u32 = 3;
    pub const HOST_NUMA_CURRENT: u32 = 4;

    /// The ordinal of the device that it names. Host locations are refused as not simulated.
    pub fn ordinal(self, state: &State) -> Result<usize> {
        if (Self::HOST..=Self::HOST_NUMA_CURRENT).contains(&self.kind) {
            return not_simulated("a pool or a mapping for the host");
        }
        ensure(self.kind == Self::DEVICE).and_then(|()| state.ordinal(self.id))
    }
}

/// `CUmemAccessDesc`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct AccessDesc {
    location: Location,
    flags: CUmemAccess_flags,
}

impl AccessDesc {
    /// Validates descriptors for memory on the device `owner`. Returns each one's device and
    /// access.
    pub fn checked(grants: &[Self], state: &State, owner: usize) -> Result<Vec<(usize, Access)>> {
        let check = |grant: &Self| {
            let to = grant.location.ordinal(state)?;
            let access = match grant.flags {
                CU_MEM_ACCESS_FLAGS_PROT_NONE => return Ok((to, Access::None)),
                CU_MEM_ACCESS_FLAGS_PROT_READ => Access::Read,
                CU_MEM_ACCESS_FLAGS_PROT_READWRITE => Access::ReadWrite,
                _ => return Err(CUDA_ERROR_INVALID_VALUE),
            };
            if to != owner && !state.devices[to].can_access(&state.devices[owner]) {
                report!("device {to} cannot be given access to memory of device {owner}");
                return Err(CUDA_ERROR_INVALID_DEVICE);
            }
            Ok((to, access))
        };
        ensure(!grants.is_empty()).and_then(|()| grants.iter().map(check).collect())
    }
}
