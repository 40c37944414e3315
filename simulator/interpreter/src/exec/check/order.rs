//! The order that a program guarantees between the threads of a block, and through atomics between
//! blocks.

use std::collections::HashMap;

use super::clock::Clock;
use crate::ir::{LANES, Scope};

/// What is ordered before a thread.
#[derive(Clone, Default)]
pub struct View {
    pub known: Clock,
    /// For each [`Scope`], the part that a fence has made ready for an atomic write to pass on.
    /// Barriers spread it too, so that one thread can signal for its whole block.
    fenced: [Clock; 2],
}

impl View {
    fn join(&mut self, other: &Self) {
        self.known.join(&other.known);
        self.fenced.iter_mut().zip(&other.fenced).for_each(|(own, its)| own.join(its));
    }
}

/// For each address, what the atomic writes to it have passed on.
pub type Released = HashMap<u64, Clock>;

pub struct Order {
    /// The number in the launch of the block's first thread.
    pub first: u32,
    pub now: u32,
    /// For each warp, sets of lanes with their view.
    warps: Vec<Vec<(u32, View)>>,
    /// What the arrivals at each numbered barrier have brought.
    barriers: [View; 16],
    /// For each `mbarrier`: the same, and its value when a phase last completed.
    mbarriers: HashMap<u64, [View; 2]>,
    /// What was released with the scope of the block.
    released: Released,
}

impl Order {
    pub fn new(first: u32, warps: usize) -> Self {
        let (barriers, mbarriers, released) = Default::default();
        let warps = vec![vec![(u32::MAX, View::default())]; warps];
        Self { first, now: 0, warps, barriers, mbarriers, released }
    }

    /// The lanes of `mask`, in sets that have one view.
    pub fn views(&self, warp: usize, mask: u32) -> impl Iterator<Item = (u32, &View)> {
        let all = self.warps[warp].iter().map(move |(lanes, view)| (lanes & mask, view));
        all.filter(|it| it.0 != 0)
    }

    fn change(&mut self, warp: usize, mask: u32, change: impl Fn(&mut View, u32)) {
        let changed = Vec::from_iter(self.views(warp, mask).map(|(lanes, view)| {
            let mut view = view.clone();
            change(&mut view, lanes);
            (lanes, view)
        }));
        self.set(warp, mask, changed);
    }

    fn set(&mut self, warp: usize, mask: u32, views: impl IntoIterator<Item = (u32, View)>) {
        self.warps[warp].retain_mut(|(lanes, _)| {
            *lanes &= !mask;
            *lanes != 0
        });
        self.warps[warp].extend(views);
    }

    /// Ends the current time, and returns the number of a warp's first thread with the new time.
    fn tick(&mut self, warp: usize) -> (u32, u32) {
        self.now += 1;
        (self.first + (warp * LANES) as u32, self.now)
    }

    /// All that some lanes know or have done.
    fn gather(&mut self, warp: usize, mask: u32) -> View {
        let (first, now) = self.tick(warp);
        let mut all = View { known: Clock::of_lanes(first, mask, now), ..View::default() };
        self.views(warp, mask).for_each(|(_, view)| all.join(view));
        all
    }

    pub fn sync_warp(&mut self, warp: usize, mask: u32) {
        let all = self.gather(warp, mask);
        self.set(warp, mask, [(mask, all)]);
    }

    /// A shuffle or a vote does not order the lanes' own accesses. It does pass on what one of them
    /// has acquired, which cooperative groups rely on.
    pub fn exchange(&mut self, warp: usize, mask: u32) {
        if self.views(warp, mask).nth(1).is_some() {
            let mut all = View::default();
            self.views(warp, mask).for_each(|(_, view)| all.join(view));
            self.set(warp, mask, [(mask, all)]);
        }
    }

    /// A barrier of the whole block. Threads that have exited count as having arrived.
    pub fn sync_block(&mut self, number: usize, waiting: impl Iterator<Item = usize>) {
        let (first, now) = self.tick(0);
        let mut all = std::mem::take(&mut self.barriers[number]);
        self.warps.iter().flatten().for_each(|(_, view)| all.join(view));
        all.known.join(&Clock::of_threads(first..first + (self.warps.len() * LANES) as u32, now));
        waiting.for_each(|warp| self.set(warp, u32::MAX, [(u32::MAX, all.clone())]));
    }

    /// A warp arrives at a barrier that has a count of threads.
    pub fn arrive(&mut self, number: usize, warp: usize) {
        let brought = self.gather(warp, u32::MAX);
        self.barriers[number].join(&brought);
    }

    /// Such a barrier completes.
    pub fn complete(&mut self, number: usize, waiting: impl Iterator<Item = usize>) {
        let all = std::mem::take(&mut self.barriers[number]);
        waiting.for_each(|warp| self.set(warp, u32::MAX, [(u32::MAX, all.clone())]));
    }

    pub fn arrive_at_mbarrier(&mut self, warp: usize, mask: u32, address: u64, completes: bool) {
        let brought = self.gather(warp, mask);
        let [arrived, completed] = self.mbarriers.entry(address).or_default();
        arrived.join(&brought);
        if completes {
            completed.clone_from(arrived);
        }
    }

    pub fn pass_mbarrier(&mut self, warp: usize, mask: u32, address: u64) {
        if let Some([_, completed]) = self.mbarriers.get(&address).cloned() {
            self.change(warp, mask, |view, _| view.join(&completed));
        }
    }

    pub fn fence(&mut self, warp: usize, mask: u32, scope: Scope) {
        let (first, now) = self.tick(warp);
        self.change(warp, mask, |view, lanes| {
            view.fenced[scope as usize].join(&view.known);
            view.fenced[scope as usize].join(&Clock::of_lanes(first, lanes, now));
        });
    }

    /// An atomic read. It needs no fence after it, as much code that works has none.
    pub fn acquire(&mut self, warp: usize, mask: u32, address: u64, device: &Released) {
        let mut all = Clock::default();
        [&self.released, device]
            .iter()
            .filter_map(|it| it.get(&address))
            .for_each(|it| all.join(it));
        if !all.is_zero() {
            self.change(warp, mask, |view, _| view.known.join(&all));
        }
    }

    /// An atomic write. `device` is `None` for shared memory.
    pub fn release(&mut self, warp: usize, mask: u32, address: u64, device: Option<&mut Released>) {
        let mut fenced = <[Clock; 2]>::default();
        for (_, view) in self.views(warp, mask) {
            fenced.iter_mut().zip(&view.fenced).for_each(|(all, its)| all.join(its));
        }
        let pass_on = |to: &mut Released, scope: Scope| {
            if !fenced[scope as usize].is_zero() {
                to.entry(address).or_default().join(&fenced[scope as usize]);
            }
        };
        pass_on(&mut self.released, Scope::Block);
        pass_on(device.unwrap_or(&mut self.released), Scope::Device);
    }

    /// Whether an atomic can pass anything on, to or from these lanes.
    pub fn has_releases(&self, warp: usize, mask: u32) -> bool {
        let has_fenced = |(_, view): (u32, &View)| !view.fenced.iter().all(Clock::is_zero);
        !self.released.is_empty() || self.views(warp, mask).any(has_fenced)
    }
}
