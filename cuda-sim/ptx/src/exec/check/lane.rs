//! The checks of one lane's access.

use super::access::WarpAccess;
use super::page::{Mode, PAGE_BYTES, Page, Touch};
use super::{Allocation, Findings, Party};
use crate::exec::grid::Grid;
use crate::exec::memory;
use crate::ir::{Access, Sharing, Space};

pub(super) struct LaneCheck<'c> {
    pub grid: &'c Grid<'c>,
    pub findings: &'c mut Findings,
    pub it: &'c WarpAccess<'c>,
    pub lane: usize,
    pub touch: Touch<'c>,
    pub space: Space,
}

impl LaneCheck<'_> {
    #[inline]
    pub fn global(&mut self, at: usize, allocation: &Allocation, page: &mut Page) {
        if let Some(written) = &allocation.written {
            self.find_unwritten(|offset, size| written.has_any(at + offset, size));
            if self.it.mode.writes() {
                written.mark(at, self.it.at.bytes);
            }
        }
        self.find_race(at, page);
    }

    #[inline]
    pub fn shared(&mut self, address: u64, pages: &mut [Page], written: &mut [bool]) {
        let (at, bytes) = (memory::shared_offset(address) as usize, self.it.at.bytes);
        if let Some(array) = memory::shared_array(self.grid, address) {
            let size = array.size.unwrap_or(self.grid.launch.shared_bytes);
            let (verb, offset) = (self.verb(self.it.mode), at as isize - array.start as isize);
            if offset < 0 || offset as usize + bytes > size {
                let action = || {
                    format!(
                        "{verb} {bytes} bytes at byte {offset} of {}, which has {size},",
                        array.name
                    )
                };
                return self.report("overrun of a shared array", action);
            }
        }
        self.flags(at, written);
        self.find_race(at, &mut pages[at / PAGE_BYTES]);
    }

    #[inline]
    pub fn local(&mut self, address: u64, written: &mut Vec<bool>) {
        written.resize(written.len().max(address as usize + self.it.at.bytes), false);
        self.flags(address as usize, written);
    }

    #[inline]
    fn flags(&mut self, at: usize, written: &mut [bool]) {
        self.find_unwritten(|offset, size| {
            written[at + offset] || written[at + offset..][..size].contains(&true)
        });
        if self.it.mode.writes() {
            written[at..at + self.it.at.bytes].iter_mut().for_each(|flag| *flag = true);
        }
    }

    #[inline]
    fn find_unwritten(&mut self, has_any: impl Fn(usize, usize) -> bool) {
        let Access { size, bytes, unused, sharing, .. } = self.it.at;
        if self.it.mode.writes() && sharing != Sharing::Update {
            return;
        }
        let (mut offset, mut unused) = (0, unused);
        while offset < bytes && (unused & 1 == 1 || has_any(offset, size)) {
            (offset, unused) = (offset + size, unused >> 1);
        }
        if offset < bytes {
            let kind = match self.space {
                Space::Shared => "read of unwritten shared memory",
                Space::Local => "read of unwritten local memory",
                _ => "read of unwritten global memory",
            };
            self.report(kind, || format!("reads {size} bytes"));
        }
    }

    #[inline]
    fn find_race(&mut self, at: usize, page: &mut Page) {
        let (mut value, size) = ([0; 64], self.it.at.size);
        if self.it.mode == Mode::Write {
            for (index, row) in self.it.values.iter().enumerate() {
                value[index * size..][..8].copy_from_slice(&row[self.lane].to_le_bytes());
            }
        }
        for (offset, len) in self.it.parts() {
            if let Some((mode, other)) =
                page.touch((at + offset) % PAGE_BYTES, len, &value, &self.touch)
            {
                self.report_race(mode, Party { thread: other.thread, line: other.line });
            }
        }
    }

    fn verb(&self, mode: Mode) -> &'static str {
        if mode.writes() { "writes" } else { "reads" }
    }

    fn party(&self) -> Party {
        Party { thread: self.touch.stamp.thread, line: self.it.line }
    }

    #[cold]
    fn report(&mut self, kind: &'static str, action: impl FnOnce() -> String) {
        let (grid, own) = (self.grid, self.party());
        self.findings.report(grid, kind, [own; 2], || grid.describe(own, &action()));
    }

    #[cold]
    fn report_race(&mut self, mode: Mode, other: Party) {
        let kind = if self.space == Space::Shared {
            "race on shared memory"
        } else {
            "race on global memory"
        };
        let (grid, own, verbs) =
            (self.grid, self.party(), [self.verb(mode), self.verb(self.it.mode)]);
        let details =
            || format!("{}, and {}", grid.describe(other, verbs[0]), grid.describe(own, verbs[1]));
        self.findings.report(grid, kind, [own, other], details);
    }
}
