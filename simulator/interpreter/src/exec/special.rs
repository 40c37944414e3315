//! The special registers, and the addresses that only a launch knows.

use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};

use super::grid::{Grid, coordinates};
use super::memory::ARRAY_SHIFT;
use super::time_slice::TimeSlice;
use crate::ir::{LANES, RESERVED_SHARED, Special, lanes, window};

/// The start of the clock, and the time of day at that moment.
static START: LazyLock<(Instant, Duration)> =
    LazyLock::new(|| (Instant::now(), SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()));

impl Grid<'_> {
    /// The value of `special` for thread `thread` of block `block`, counted in one dimension.
    pub(super) fn special(&self, special: Special, block: u64, thread: usize) -> u64 {
        let launch = self.launch;
        match special {
            Special::Thread(axis) => self.threads[thread][axis].into(),
            Special::BlockSize(axis) => launch.block[axis].into(),
            Special::Block(axis) => coordinates(block, launch.grid)[axis].into(),
            Special::GridSize(axis) => launch.grid[axis].into(),
            Special::Lane => (thread % LANES) as u64,
            Special::Warp => (thread / LANES) as u64,
            Special::Multiprocessor => block % u64::from(launch.multiprocessors.max(1)),
            Special::Multiprocessors => launch.multiprocessors.into(),
            Special::GridId => self.id,
            Special::Clock => START.0.elapsed().as_nanos() as u64,
            Special::Timer => (START.1 + START.0.elapsed()).as_nanos() as u64,
            Special::Workspace => window::WORKSPACE * u64::from(launch.cooperative),
            Special::DynamicShared => launch.shared_bytes as u64,
            Special::TotalShared => (self.shared_bytes - RESERVED_SHARED) as u64,
            Special::ActiveMask => unreachable!("only a running warp knows the active lanes"),
            Special::GlobalAddress(index) => launch.globals[index as usize],
            Special::SharedAddress(number) => {
                let shared = &self.kernel.shared;
                let index = shared.binary_search_by_key(&number, |array| array.number);
                let index = index.unwrap_or(shared.len() - 1);
                let count = if index < self.counted_arrays.len() { index + 1 } else { 0 };
                (shared[index].start + (count << ARRAY_SHIFT)) as u64
            }
        }
    }

    pub(super) fn is_constant(&self, address: u64) -> bool {
        let mut globals = self.module.globals.iter().zip(self.launch.globals);
        globals.any(|(global, &start)| {
            global.constant && address.wrapping_sub(start) < global.size as u64
        })
    }
}

impl TimeSlice<'_, '_> {
    pub(super) fn special(&mut self, dst: u32, mask: u32, special: Special) {
        let value = |lane| self.memory.grid.special(special, self.block, self.first_thread + lane);
        match special {
            Special::ActiveMask => self.registers.fill(dst, mask, mask.into()),
            Special::Thread(_) | Special::Lane => {
                lanes(mask).for_each(|lane| self.registers.set(dst, lane, value(lane)))
            }
            _ => self.registers.fill(dst, mask, value(0)),
        }
        self.iteration.polled |= matches!(special, Special::Clock | Special::Timer);
    }
}
