//! `CUmemLocation`, whose layout is the same in every header though its declaration is not.

use std::ffi::c_int;

use super::lookup::refuse;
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
    pub const HOST_NUMA_CURRENT: u32 = 4;

    /// The device that it names, where the simulator has nothing for the host.
    pub fn ordinal(self, state: &State) -> Result<usize> {
        if (Self::HOST..=Self::HOST_NUMA_CURRENT).contains(&self.kind) {
            return refuse("a pool or a mapping for the host");
        }
        ensure(self.kind == Self::DEVICE).and_then(|()| state.ordinal(self.id))
    }
}
