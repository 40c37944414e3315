//! The control-flow graph of a function, and the order of its operations that lets diverged lanes
//! reconverge.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use crate::ir::Op;
use crate::limits;

#[derive(Default)]
pub struct BasicBlock {
    pub ops: Range<usize>,
    pub predecessors: Vec<usize>,
    successors: Vec<usize>,
}

pub struct Graph {
    pub blocks: Vec<BasicBlock>,
}

/// When a depth-first search entered and left each block. Both are 0 if it never did.
struct Search(Vec<(usize, usize)>);

impl Search {
    fn reached(&self, block: usize) -> bool {
        self.0[block].0 != 0
    }

    fn is_ancestor(&self, ancestor: usize, block: usize) -> bool {
        self.0[ancestor].0 <= self.0[block].0 && self.0[block].1 <= self.0[ancestor].1
    }
}

impl Graph {
    /// Marks the leaders among `ops`, whose last must not fall through.
    pub fn new(ops: &mut [Op]) -> Self {
        let mut is_leader = vec![false; ops.len() + 1];
        is_leader[0] = true;
        for (index, op) in ops.iter_mut().enumerate() {
            is_leader[index + 1] |= !op.falls_through() || !op.kind.targets().is_empty();
            op.kind.targets().iter().for_each(|&target| is_leader[target as usize] = true);
        }
        let starts: Vec<_> = (0..is_leader.len()).filter(|&index| is_leader[index]).collect();
        let mut blocks: Vec<_> = (starts.windows(2))
            .map(|pair| BasicBlock { ops: pair[0]..pair[1], ..BasicBlock::default() })
            .collect();
        for index in 0..blocks.len() {
            ops[starts[index]].is_leader = true;
            let last = &mut ops[starts[index + 1] - 1];
            let next = last.falls_through().then_some(index + 1);
            let block_at = |&op: &u32| starts.partition_point(|&start| start < op as usize);
            for successor in last.kind.targets().iter().map(block_at).chain(next) {
                blocks[index].successors.push(successor);
                blocks[successor].predecessors.push(index);
            }
        }
        Self { blocks }
    }

    fn search(&self) -> Search {
        let mut times = vec![(0, 0); self.blocks.len()];
        let (mut clock, mut path) = (1, vec![(0, 0)]);
        times[0].0 = clock;
        while let Some((block, visited)) = path.pop() {
            clock += 1;
            let Some(&next) = self.blocks[block].successors.get(visited) else {
                times[block].1 = clock;
                continue;
            };
            path.push((block, visited + 1));
            if times[next].0 == 0 {
                times[next].0 = clock;
                path.push((next, 0));
            }
        }
        Search(times)
    }

    /// The loop nesting depth of each block, not counting a loop whose header it is.
    fn loop_depths(&self, search: &Search) -> Vec<u32> {
        let mut depths = vec![0; self.blocks.len()];
        let mut counted_for = vec![usize::MAX; self.blocks.len()];
        let mut steps = 0;
        for header in (0..self.blocks.len()).filter(|&block| search.reached(block)) {
            let mut pending = self.blocks[header].predecessors.clone();
            counted_for[header] = header;
            while let Some(block) = pending.pop().filter(|_| steps < limits::ANALYSIS_STEPS) {
                steps += 1;
                if counted_for[block] != header && search.is_ancestor(header, block) {
                    counted_for[block] = header;
                    depths[block] += 1;
                    pending.extend(&self.blocks[block].predecessors);
                }
            }
        }
        depths
    }

    /// Ranks `ops` so that both arms of a branch precede their join, and a loop precedes its
    /// exits. The order of the text will not do: compilers move rare paths to its end.
    pub fn rank(&self, ops: &mut [Op]) {
        let search = self.search();
        let depths = self.loop_depths(&search);
        let is_forward = |from, to| search.reached(from) && !search.is_ancestor(to, from);
        let mut unranked: Vec<_> = (self.blocks.iter().enumerate())
            .map(|(to, block)| block.predecessors.iter().filter(|&&p| is_forward(p, to)).count())
            .collect();
        let (mut ready, mut rank) = (BinaryHeap::from([(0, Reverse(0usize))]), 0);
        while let Some((_, Reverse(block))) = ready.pop() {
            for op in &mut ops[self.blocks[block].ops.clone()] {
                op.rank = rank;
                rank += 1;
            }
            for &next in self.blocks[block].successors.iter().filter(|&&to| is_forward(block, to)) {
                unranked[next] -= 1;
                if unranked[next] == 0 {
                    ready.push((depths[next], Reverse(next)));
                }
            }
        }
    }
}
