//! Checks the accesses of a warp's operation.

use std::sync::Arc;

use super::lane::LaneCheck;
use super::order::Released;
use super::page::{Mode, PAGE_BYTES, Stamp, Touch};
use super::{Allocation, BlockChecks, Sparse, lock};
use crate::exec::global::Global;
use crate::exec::grid::Grid;
use crate::exec::time_slice::TimeSlice;
use crate::exec::warp::LaneGroup;
use crate::exec::{Outcome, memory};
use crate::ir::{Access, Kind, LANES, Op, Row, Sharing, Space, lanes, window};

const CACHED_ALLOCATIONS: usize = 16;

/// The access that some lanes of a warp have made.
pub struct WarpAccess<'w> {
    pub warp: usize,
    pub mask: u32,
    pub at: Access,
    pub bases: &'w Row,
    pub mode: Mode,
    pub observes: bool,
    pub line: u32,
    /// What a plain write stores.
    pub values: &'w [&'w Row],
}

impl WarpAccess<'_> {
    #[inline]
    fn locate(&self, lane: usize) -> (Space, u64) {
        let request = self.at.request(lane, self.bases[lane], false).narrowed();
        (request.space, request.address)
    }

    /// The lanes by their generic addresses.
    fn by_address(&self) -> impl Iterator<Item = (u64, u32)> {
        let address = |lane| match self.locate(lane) {
            (Space::Shared, address) => window::SHARED + memory::shared_offset(address),
            (_, address) => address,
        };
        let mut rest = self.mask;
        std::iter::from_fn(move || {
            let first = address(lanes(rest).next()?);
            let same = lanes(rest).fold(0, |mask, it| mask | u32::from(address(it) == first) << it);
            rest &= !same;
            Some((first, same))
        })
    }

    /// The offset and the size of each run of elements that are used.
    #[inline]
    pub fn parts(&self) -> impl Iterator<Item = (usize, usize)> {
        let Access { size, bytes, unused, .. } = self.at;
        let (count, size) = if unused == 0 { (1, bytes) } else { (bytes / size, size) };
        (0..count)
            .filter(move |index| unused >> index & 1 == 0)
            .map(move |index| (index * size, size))
    }
}

impl TimeSlice<'_, '_> {
    /// Runs a load, a store or an atomic with `execute`, and checks it.
    #[inline(never)]
    pub(in crate::exec) fn checked(
        &mut self,
        (op, group, mask): (&Op, &LaneGroup, u32),
        at: Access,
        execute: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let mode = match (&op.kind, at.sharing) {
            (Kind::Load { .. }, Sharing::Atomic) => Mode::AtomicRead,
            (Kind::Load { .. }, _) => Mode::Read,
            (Kind::Store(_), Sharing::Plain) => Mode::Write,
            _ => Mode::AtomicWrite,
        };
        let (grid, warp) = (self.memory.grid, self.first_thread / LANES);
        let is_atomic = matches!(mode, Mode::AtomicRead | Mode::AtomicWrite);
        let mut released =
            (is_atomic && at.space != Space::Shared).then(|| lock(&grid.checks.released));
        // A load may overwrite its own address.
        let bases = &{ *self.registers.row(op.src[0]) };
        execute(self)?;

        let Some(checks) = self.checks.as_deref_mut() else { return Ok(()) };
        let row = |index: usize| self.registers.row(*op.src.get(index + 1).unwrap_or(&op.src[0]));
        let values = &std::array::from_fn::<_, 8, _>(row)[..op.src.len().min(9) - 1];
        let observes = is_atomic && !op.dst.is_empty();
        let access = WarpAccess { warp, mask, at, bases, mode, observes, line: op.line, values };
        if is_atomic {
            checks.pass_on(&access, released.as_deref_mut().unwrap_or(&mut Released::new()));
        }
        checks.access(grid, self.memory.global, &access);
        if mode.writes() && !matches!(at.space, Space::Local | Space::Param) {
            checks.note_write(warp, mask, group);
        }
        Ok(())
    }

    /// One lane has copied `length` of these bytes from global memory, and all to shared memory.
    pub(in crate::exec) fn check_copy(
        &mut self,
        op: &Op,
        lane: usize,
        [to, from]: [Access; 2],
        length: usize,
        bytes: [u64; 16],
    ) {
        let Some(checks) = self.checks.as_deref_mut() else { return };
        let word =
            |bytes: &[u64]| [bytes.iter().rev().fold(0, |word, byte| word << 8 | byte); LANES];
        let (warp, words) = (self.first_thread / LANES, [word(&bytes[..8]), word(&bytes[8..])]);
        let from = Access { bytes: length, size: length, ..from };
        for (at, base, mode) in [(from, op.src[1], Mode::Read), (to, op.src[0], Mode::Write)] {
            let (bases, values) = (self.registers.row(base), &words.each_ref()[..]);
            let it = WarpAccess {
                warp,
                mask: 1 << lane,
                at,
                bases,
                mode,
                observes: false,
                line: op.line,
                values,
            };
            if at.bytes > 0 {
                checks.access(self.memory.grid, self.memory.global, &it);
            }
        }
    }
}

impl BlockChecks {
    /// Lanes have arrived at `mbarrier`s, and `completes` says whether that ended a phase. Without
    /// it, they have seen a phase end.
    pub fn mbarrier(
        &mut self,
        (warp, mask): (usize, u32),
        at: Access,
        bases: &Row,
        completes: Option<bool>,
    ) {
        let mode = Mode::AtomicWrite;
        let it = WarpAccess { warp, mask, at, bases, mode, observes: false, line: 0, values: &[] };
        it.by_address().for_each(|(address, mask)| match completes {
            Some(completes) => self.order.arrive_at_mbarrier(warp, mask, address, completes),
            None => self.order.pass_mbarrier(warp, mask, address),
        });
    }

    /// Carries the order through an atomic.
    fn pass_on(&mut self, it: &WarpAccess<'_>, released: &mut Released) {
        if !released.is_empty() || self.order.has_releases(it.warp, it.mask) {
            for (address, mask) in it.by_address() {
                if it.mode.writes() {
                    let is_shared = address & window::MASK == window::SHARED;
                    self.order.release(it.warp, mask, address, (!is_shared).then_some(released));
                }
                if it.observes {
                    self.order.acquire(it.warp, mask, address, released);
                }
            }
        }
    }

    fn access(&mut self, grid: &Grid<'_>, global: &mut Global<'_>, it: &WarpAccess<'_>) {
        let Self { order, shared, shared_written, local_written, allocations, findings, .. } = self;
        let first = order.first + (it.warp * LANES) as u32;
        for (mut mask, view) in order.views(it.warp, it.mask) {
            if it.mode == Mode::Read && matches!(it.at.space, Space::Global | Space::Shared) {
                // Of neighbours that read one address, only the outer two would be kept.
                let same = (1..LANES)
                    .fold(0, |all, at| all | u32::from(it.bases[at] == it.bases[at - 1]) << at);
                mask &= !(same & same >> 1 & mask << 1 & mask >> 1);
            }
            let stamp =
                |lane| Stamp { thread: first + lane as u32, time: order.now, line: it.line };
            let touch = |lane| Touch {
                mode: it.mode,
                stamp: stamp(lane),
                clock: &view.known,
                observes: it.observes,
            };
            let mut lanes = lanes(mask).map(|lane| (lane, it.locate(lane))).peekable();
            while let Some(&(lane, (space, address))) = lanes.peek() {
                let mut lane_check =
                    LaneCheck { grid, findings, it, lane, touch: touch(lane), space };
                if space != Space::Global {
                    lanes.next();
                    match space {
                        Space::Shared => lane_check.shared(address, shared, shared_written),
                        Space::Local => {
                            lane_check.local(address, &mut local_written[it.warp * LANES + lane])
                        }
                        _ => {}
                    }
                    continue;
                }
                let Some(found) = allocation(allocations, grid, global, address) else { return };
                let number = (address - found.start) as usize / PAGE_BYTES;
                let mut page = lock(found.pages.at(number));
                let page = page.get_or_insert_default();
                let is_in_page = |&(_, (space, address)): &(usize, (Space, u64))| {
                    let at = address.wrapping_sub(found.start);
                    space == Space::Global && at < found.len && at as usize / PAGE_BYTES == number
                };
                while let Some((lane, (_, address))) = lanes.next_if(is_in_page) {
                    (lane_check.lane, lane_check.touch) = (lane, touch(lane));
                    lane_check.global((address - found.start) as usize, found, page);
                }
            }
        }
    }
}

/// The allocation at an address. It is `None` only if another thread has just freed it.
#[inline]
fn allocation<'a>(
    recent: &'a mut Vec<Allocation>,
    grid: &Grid<'_>,
    global: &mut Global<'_>,
    address: u64,
) -> Option<&'a Allocation> {
    if let Some(index) = recent.iter().position(|it| address.wrapping_sub(it.start) < it.len) {
        return Some(&recent[index]);
    }
    let span = global.span(address, 1).ok()?;
    let create = || Arc::new(Sparse::new((span.len as usize).div_ceil(PAGE_BYTES)));
    let pages = lock(&grid.checks.allocations)
        .entry((span.host as usize, span.len))
        .or_insert_with(create)
        .clone();
    recent.truncate(CACHED_ALLOCATIONS);
    recent.insert(
        0,
        Allocation { start: span.start, len: span.len, pages, written: span.written.clone() },
    );
    recent.first()
}
