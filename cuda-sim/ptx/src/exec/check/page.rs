//! The accesses that a piece of memory has had, and the rule for which of them race.

use super::clock::Clock;

pub const PAGE_BYTES: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
}

impl Mode {
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::AtomicWrite)
    }
}

/// Who made an access, when and where. With a line of 0, it stands for none.
#[derive(Clone, Copy, Default)]
pub struct Stamp {
    pub thread: u32,
    pub time: u32,
    pub line: u32,
}

/// One thread's access.
pub struct Touch<'t> {
    pub mode: Mode,
    pub stamp: Stamp,
    pub clock: &'t Clock,
    /// Whether it is an atomic whose result is used, and so follows all earlier atomics here.
    pub observes: bool,
}

impl Touch<'_> {
    #[inline]
    fn is_concurrent(&self, other: &Stamp) -> bool {
        other.line != 0
            && other.thread != self.stamp.thread
            && other.time >= self.clock.time_of(other.thread)
    }
}

/// Of the concurrent accesses of one mode, a cell keeps those of the lowest and the highest thread.
/// Warps and blocks are ranges of threads, so whatever follows these two mostly follows all.
#[derive(Default)]
pub struct Page {
    /// A cell has 4 bytes until a smaller access halves it, which this counts.
    splits: u32,
    /// For each mode, those two stamps of each cell. A vector stays empty until it is needed.
    stamps: [[Vec<Stamp>; 2]; 4],
    /// What the plain writes have stored.
    values: Vec<u8>,
}

impl Page {
    /// Records an access of `len` bytes, and returns an earlier one that it races with. `value` is
    /// what a plain write stores.
    #[inline]
    pub fn touch(
        &mut self,
        at: usize,
        len: usize,
        value: &[u8],
        it: &Touch<'_>,
    ) -> Option<(Mode, Stamp)> {
        while (at | len) & ((4 >> self.splits) - 1) != 0 {
            self.split();
        }
        let (shift, mut race) = (2 - self.splits, None);
        for cell in at >> shift..(at + len) >> shift {
            let found = match it.mode {
                Mode::Write => self.write(cell, &value[(cell << shift) - at..][..1 << shift], it),
                _ => self.other(cell, it),
            };
            race = race.or(found);
        }
        race
    }

    #[cold]
    fn split(&mut self) {
        self.splits += 1;
        for stamps in self.stamps.as_flattened_mut() {
            *stamps = stamps.iter().flat_map(|&stamp| [stamp; 2]).collect();
        }
    }

    #[inline]
    fn concurrent(&self, mode: Mode, cell: usize, it: &Touch<'_>) -> [Option<Stamp>; 2] {
        let [low, high] = &self.stamps[mode as usize];
        let get =
            |stamps: &[Stamp]| stamps.get(cell).copied().filter(|other| it.is_concurrent(other));
        if low.is_empty() { [None; 2] } else { [get(low), get(high)] }
    }

    #[inline]
    fn conflict(&self, mode: Mode, cell: usize, it: &Touch<'_>) -> Option<(Mode, Stamp)> {
        let [low, high] = self.concurrent(mode, cell, it);
        low.or(high).map(|stamp| (mode, stamp))
    }

    #[inline]
    fn write(&mut self, cell: usize, value: &[u8], it: &Touch<'_>) -> Option<(Mode, Stamp)> {
        self.values.resize(PAGE_BYTES, 0);
        let (others, at) = (self.concurrent(Mode::Write, cell, it), cell * value.len());
        let other = others[0].or(others[1]);
        if other.is_some() && self.values[at..at + value.len()] == *value {
            self.keep(cell, it, others);
            return None;
        }
        self.values[at..].iter_mut().zip(value).for_each(|(old, new)| *old = *new);
        self.keep(cell, it, [None; 2]);
        (other.map(|stamp| (Mode::Write, stamp)))
            .or_else(|| self.conflict(Mode::Read, cell, it))
            .or_else(|| self.conflict(Mode::AtomicRead, cell, it))
            .or_else(|| self.conflict(Mode::AtomicWrite, cell, it))
    }

    #[inline]
    fn other(&mut self, cell: usize, it: &Touch<'_>) -> Option<(Mode, Stamp)> {
        let race = match it.mode {
            Mode::AtomicWrite => {
                self.conflict(Mode::Write, cell, it).or(self.conflict(Mode::Read, cell, it))
            }
            Mode::Read => {
                self.unseen_write(cell, it).or(self.conflict(Mode::AtomicWrite, cell, it))
            }
            _ => self.unseen_write(cell, it),
        };
        if it.observes {
            let earlier = self.stamps[Mode::AtomicWrite as usize].iter_mut();
            earlier.filter_map(|stamps| stamps.get_mut(cell)).for_each(|stamp| stamp.line = 0);
        }
        self.keep(cell, it, self.concurrent(it.mode, cell, it));
        race
    }

    /// Where several threads have stored one value, a read needs to follow only one of them.
    #[inline]
    fn unseen_write(&self, cell: usize, it: &Touch<'_>) -> Option<(Mode, Stamp)> {
        let [low, high] = self.concurrent(Mode::Write, cell, it);
        let low = low?;
        let has_several =
            self.stamps[Mode::Write as usize][1].get(cell).is_some_and(|it| it.line != 0);
        let is_outside = |high: Stamp| !(low.thread..=high.thread).contains(&it.stamp.thread);
        (!has_several || high.is_some_and(is_outside)).then_some((Mode::Write, low))
    }

    /// Keeps the lowest and the highest of this access and those that are concurrent with it.
    #[inline]
    fn keep(&mut self, cell: usize, it: &Touch<'_>, [low, high]: [Option<Stamp>; 2]) {
        let (own, cells) = (it.stamp, PAGE_BYTES / (4 >> self.splits));
        let kept = match low.or(high).zip(high.or(low)) {
            None => [own, Stamp::default()],
            Some((low, high)) if own.thread < low.thread => [own, high],
            Some((low, high)) if own.thread > high.thread => [low, own],
            Some((low, high)) => [low, high],
        };
        for (stamps, stamp) in self.stamps[it.mode as usize].iter_mut().zip(kept) {
            if stamps.is_empty() && stamp.line != 0 {
                *stamps = vec![Stamp::default(); cells];
            }
            stamps.get_mut(cell).into_iter().for_each(|old| *old = stamp);
        }
    }
}
