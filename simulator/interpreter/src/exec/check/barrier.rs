//! Finds a `__syncthreads` that not all threads of a block reach.
//!
//! A thread that has exited counts as having arrived, and returning early is common. So it is
//! reported only if it went past the barrier: if it wrote something in the code that follows it.

use std::collections::HashSet;

use super::{BlockChecks, Party};
use crate::exec::grid::Grid;
use crate::exec::warp::{LaneGroup, Warp};
use crate::ir::{Kind, LANES, Op, lanes};

const KIND: &str = "barrier in divergent code";

/// The operation of the kernel itself at which a group is, in a call or not.
fn position(group: &LaneGroup) -> usize {
    group.callers.first().unwrap_or(&group.frame).pc
}

/// Whether a path leads from one operation to another, without going round a loop.
fn leads_to(ops: &[Op], from: usize, to: usize) -> bool {
    let (mut seen, mut pending) = (HashSet::new(), vec![from]);
    while let Some(at) = pending.pop() {
        let ranks = ops[at].rank + 1..=ops[to].rank;
        let next = ops[at].falls_through().then_some(at + 1);
        let all = ops[at].kind.targets().iter().map(|&target| target as usize).chain(next);
        pending.extend(all.filter(|&next| ranks.contains(&ops[next].rank) && seen.insert(next)));
    }
    seen.contains(&to)
}

impl BlockChecks {
    pub(super) fn note_write(&mut self, warp: usize, mask: u32, group: &LaneGroup) {
        let (written, positions) = &mut self.last_writes[warp];
        *written |= mask;
        lanes(mask).for_each(|lane| positions[lane] = position(group) as u32);
    }

    /// A barrier of the whole block completes.
    pub fn sync_block(&mut self, grid: &Grid<'_>, number: usize, warps: &[Warp]) {
        let waiting = || warps.iter().enumerate().filter(|it| it.1.waiting_at == Some(number));
        self.order.sync_block(number, waiting().map(|it| it.0));

        let first = self.order.first;
        let party = |warp: usize, lane: usize, op: &Op| Party {
            thread: first + (warp * LANES + lane) as u32,
            line: op.line,
        };
        let groups =
            waiting().flat_map(|(index, warp)| warp.groups.iter().map(move |it| (index, it)));
        let mut aligned = groups.filter(|(_, group)| {
            matches!(group.frame.op(grid.module).kind, Kind::Barrier { is_aligned: true, .. })
        });
        let Some((warp, group)) = aligned.next() else { return self.forget_writes() };
        let own = party(warp, group.first_lane(), group.frame.op(grid.module));
        let mut report = |other: Party, action| {
            let details =
                || format!("{}, and {}", grid.describe(own, "waits"), grid.describe(other, action));
            self.findings.report(grid, KIND, [own, other], details);
        };
        for (warp, other) in
            aligned.filter(|it| it.1.frame != group.frame || it.1.callers != group.callers)
        {
            report(party(warp, other.first_lane(), other.frame.op(grid.module)), "waits");
        }
        let (ops, mut seen) = (grid.function().ops(), HashSet::new());
        for (index, (warp, (written, positions))) in warps.iter().zip(&self.last_writes).enumerate()
        {
            let exited = warp.groups.iter().fold(*written, |mask, group| mask & !group.mask);
            for (lane, at) in lanes(exited).map(|lane| (lane, positions[lane] as usize)) {
                if seen.insert(at) && leads_to(ops, position(group), at) {
                    report(party(index, lane, &ops[at]), "has gone past it and writes");
                }
            }
        }
        self.forget_writes();
    }

    fn forget_writes(&mut self) {
        self.last_writes.iter_mut().for_each(|(written, _)| *written = 0);
    }
}
