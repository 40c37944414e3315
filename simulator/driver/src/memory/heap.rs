//! The heap of a kernel's `malloc`. Each block is an allocation of its own, so that an overrun or a
//! use after `free` is a fault.

use cuda_sys::CU_LIMIT_MALLOC_HEAP_SIZE;

use super::{Backing, Kind, Space};
use crate::state::{Id, State};

pub const DEFAULT_HEAP_BYTES: usize = 8 << 20;

impl State {
    pub fn allocate_on_heap(&mut self, context: Id, len: usize) -> Option<u64> {
        let limit = self.contexts.get(&context)?.limits.get(&CU_LIMIT_MALLOC_HEAP_SIZE.0);
        let (limit, len) = (limit.copied().unwrap_or(DEFAULT_HEAP_BYTES), len.max(1));
        let used = self.space.heaps.entry(context).or_default();
        let backing = Backing::device_only((len <= limit.saturating_sub(*used)).then_some(len)?)?;
        *used += len;
        Some(self.insert_allocation(context, Kind::Heap, len, backing).start)
    }
}

impl Space {
    pub fn free_on_heap(&mut self, context: Id, address: u64) -> Result<(), String> {
        let found = self.allocations.get(&address);
        match found.filter(|it| it.kind == Kind::Heap && it.context == context) {
            None => Err("`malloc` did not return it".into()),
            Some(block) if block.freed.is_some() => Err(format!("a second free of {block}")),
            Some(block) => {
                *self.heaps.entry(context).or_default() -= block.len;
                self.release(address);
                Ok(())
            }
        }
    }
}
