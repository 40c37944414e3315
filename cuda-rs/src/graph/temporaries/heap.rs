//! Places one pool's temporaries in segments of memory. This makes no driver call.
//!
//! A *block* is one allocation from the pool. A *mapped* segment grows in place, so that memory
//! which small buffers have left can serve a larger one. It grows by 2 MiB at least, so small
//! graphs use blocks.
//!
//! Each segment has a range of *offsets* of its own, and no two of these meet.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::free_list::FreeList;
use crate::graph::plan::Delay;
use crate::graph::scopes::ScopedNodes;
use crate::memory::{MappedRange, SharedAllocation};

/// A heap that can map memory has at most this many bytes in blocks.
const MOST_IN_BLOCKS: u64 = 2 << 20;

/// The most memory that a heap spends on letting one stream's nodes run side by side. Work on
/// larger buffers fills the device, and gains nothing by that.
const MOST_SPARE: u64 = 4 << 20;

/// How many free ranges, and places in each, are compared for the delay that they would cause.
const COMPARED: usize = 8;

/// What a heap is made of.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    Blocks,
    BlocksThenMapped,
    Mapped,
}

pub(super) enum Segment {
    Block(SharedAllocation),
    Mapped(Arc<MappedRange>),
}

/// What a heap needs before it can place a buffer.
pub(super) enum Growth {
    Block {
        bytes: u64,
    },
    /// A mapped segment with room for this many bytes at least.
    Segment {
        bytes: u64,
    },
    /// Memory for the first bytes of a mapped segment.
    Mapping {
        range: Arc<MappedRange>,
        bytes: u64,
    },
}

/// A buffer's place.
pub(super) struct Placed {
    pub offsets: Range<u64>,
    pub address: u64,
    /// The blocks or mappings that it lies in.
    pub memory: Vec<SharedAllocation>,
    /// The work that has used its memory before.
    pub users: Vec<ScopedNodes>,
}

pub(super) struct Heap {
    source: Source,
    /// By their first offsets.
    segments: BTreeMap<u64, Segment>,
    next_offset: u64,
    /// The last mapped segment, its first offset, and the end of those that buffers have had.
    top: Option<(Arc<MappedRange>, u64, u64)>,
    free: FreeList<ScopedNodes>,
    /// The bytes in blocks, and below the end of each mapped segment.
    size: u64,
    live: u64,
    /// The most that `live` has been, which is what a run needs.
    peak: u64,
    /// Whether it may take more memory than it needs. That ends when it runs out of memory.
    may_spare: bool,
}

impl Heap {
    pub fn new(source: Source) -> Self {
        let segments = BTreeMap::new();
        let free = FreeList::default();
        Self {
            source,
            segments,
            next_offset: 0,
            top: None,
            free,
            size: 0,
            live: 0,
            peak: 0,
            may_spare: true,
        }
    }

    /// Makes it take only what it needs from now on. Returns whether that is a change.
    pub fn economise(&mut self) -> bool {
        std::mem::take(&mut self.may_spare)
    }

    pub fn add_block(&mut self, block: SharedAllocation, bytes: u64) {
        let start = self.add_segment(Segment::Block(block), bytes);
        self.free.insert(start..start + bytes, ScopedNodes::default());
        self.size += bytes;
    }

    pub fn add_mapped(&mut self, range: Arc<MappedRange>) {
        let start = self.add_segment(Segment::Mapped(range.clone()), range.capacity() as u64);
        self.top = Some((range, start, start));
    }

    fn add_segment(&mut self, segment: Segment, capacity: u64) -> u64 {
        let start = self.next_offset;
        self.segments.insert(start, segment);
        self.next_offset += capacity + 1;
        start
    }

    /// The device's memory that it has taken, or for a shared segment would have taken alone.
    pub fn bytes(&self) -> usize {
        let unused = self.top.as_ref().map_or(0, |(range, start, end)| {
            let used = (end - start) as usize;
            let taken = if self.source == Source::Mapped { used } else { range.mapped() };
            taken - used
        });
        self.size as usize + unused
    }

    /// Places a buffer, or says what that needs. `delay` tells what following some work would cost.
    pub fn allocate(
        &mut self,
        bytes: u64,
        delay: impl Fn(&ScopedNodes) -> Delay,
    ) -> Result<Placed, Growth> {
        let peak = self.peak.max(self.live + bytes);
        let start = match self.best_free_place(bytes, delay) {
            Some((delay, start)) if !self.can_avoid(delay, bytes, peak) => start,
            Some(_) => self.grow(bytes, peak, None)?,
            None => {
                let end = self.top.as_ref().map(|&(_, _, end)| end);
                self.grow(bytes, peak, end.and_then(|end| self.free.range_ending_at(end)))?
            }
        };
        self.live += bytes;
        self.peak = peak;

        let offsets = start..start + bytes;
        let users = self.free.take(offsets.clone());
        let (first, segment) = self.segments.range(..=start).next_back().expect("it is in one");
        let within = start - first;
        let (address, memory) = match segment {
            Segment::Block(block) => (block.address, vec![block.clone()]),
            Segment::Mapped(range) => (range.address(), range.mappings(within..within + bytes)),
        };
        Ok(Placed { offsets, address: address + within, memory, users })
    }

    pub fn release(&mut self, offsets: Range<u64>, users: ScopedNodes) {
        self.live -= offsets.end - offsets.start;
        self.free.insert(offsets, users);
    }

    /// The place with the least delay near the starts of the shortest ranges that fit.
    fn best_free_place(
        &self,
        bytes: u64,
        delay: impl Fn(&ScopedNodes) -> Delay,
    ) -> Option<(Delay, u64)> {
        let ranges = self.free.fitting(bytes).take(COMPARED);
        let mut best = None;
        for start in ranges.flat_map(|range| self.free.places(range, bytes).take(COMPARED)) {
            let delays = self.free.values(start..start + bytes).map(&delay);
            let longest = delays.max().unwrap_or(Delay::None);
            if longest == Delay::None {
                return Some((longest, start));
            }
            if best.is_none_or(|(least, _)| longest < least) {
                best = Some((longest, start));
            }
        }
        best
    }

    /// Whether to take new memory, so that a buffer's work need not wait for other work.
    fn can_avoid(&self, delay: Delay, bytes: u64, peak: u64) -> bool {
        let most = match delay {
            Delay::None => return false,
            Delay::EarlierWork(_) => peak + MOST_SPARE.min(peak / 2),
            // One more buffer, however large, lets two branches overlap as they would in a run.
            Delay::OtherBranch(_) if self.size <= peak => 2 * peak,
            Delay::OtherBranch(_) => peak + peak / 2,
        };
        // The step from blocks to a mapping would add more than these bytes.
        let starts_mapping = self.top.is_none() && !self.takes_block(bytes);
        let fits = self.may_spare && self.size + bytes <= most;
        fits && (!starts_mapping || bytes >= MOST_IN_BLOCKS / 2)
    }

    fn takes_block(&self, bytes: u64) -> bool {
        match self.source {
            Source::Blocks => true,
            Source::BlocksThenMapped => self.size + bytes <= MOST_IN_BLOCKS,
            Source::Mapped => false,
        }
    }

    /// Extends the mapped segment for a buffer, and returns where that starts. `free_end` is the
    /// start of the free range at the segment's end, if the buffer is to use it.
    fn grow(&mut self, bytes: u64, peak: u64, free_end: Option<u64>) -> Result<u64, Growth> {
        // Blocks that are too small for later buffers are wasted, and doubling keeps them few.
        let doubles = self.may_spare && self.size + bytes > 2 * peak;
        let block = if doubles { 2 * bytes } else { bytes };
        if self.top.is_none() && self.takes_block(block) {
            return Err(Growth::Block { bytes: block });
        }
        let Some((range, first, end)) = &mut self.top else {
            return Err(Growth::Segment { bytes });
        };
        let start = free_end.unwrap_or(*end);
        let needed = start + bytes - *first;
        if needed > range.capacity() as u64 && self.source != Source::Mapped {
            return Err(Growth::Segment { bytes });
        }
        if needed > range.mapped() as u64 {
            return Err(Growth::Mapping { range: range.clone(), bytes: needed });
        }
        self.free.insert(*end..start + bytes, ScopedNodes::default());
        self.size += start + bytes - *end;
        *end = start + bytes;
        Ok(start)
    }
}
