//! Register allocation by linear scan. Registers that are never live together share a number, which
//! keeps a warp's register file small.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::flow::Graph;
use crate::ir::{Kind, Op, PINNED, Src};
use crate::limits;

#[derive(Clone, Default)]
struct LiveRange {
    /// The first and last point at which it is live. Operation `n` is point `n + 1`, so that a
    /// register that is read before any write lives from point 0, and keeps its poison.
    span: Option<(usize, usize)>,
    /// The blocks that read it before writing it.
    exposed_in: Vec<usize>,
    /// The blocks that always write it, in order.
    written_in: Vec<usize>,
    is_read: bool,
}

impl LiveRange {
    fn cover(&mut self, point: usize) {
        let (first, last) = self.span.unwrap_or((point, point));
        self.span = Some((first.min(point), last.max(point)));
    }
}

fn live_ranges(ops: &[Op], graph: &Graph, count: usize) -> Vec<LiveRange> {
    let mut live_ranges = vec![LiveRange::default(); count];
    for (block, range) in graph.blocks.iter().map(|block| block.ops.clone()).enumerate() {
        for (op, point) in ops[range.clone()].iter().zip(range.start + 1..) {
            for register in op.reads() {
                let live = &mut live_ranges[register as usize];
                live.cover(point);
                live.is_read = true;
                if live.written_in.last() != Some(&block) && live.exposed_in.last() != Some(&block)
                {
                    live.exposed_in.push(block);
                }
            }
            for &register in &op.dst {
                let live = &mut live_ranges[register as usize];
                live.cover(point);
                if op.guard.is_none() && live.written_in.last() != Some(&block) {
                    live.written_in.push(block);
                }
            }
        }
    }

    let (mut live_in, mut steps) = (vec![usize::MAX; graph.blocks.len()], 0);
    for (register, live) in live_ranges.iter_mut().enumerate() {
        while let Some(block) = live.exposed_in.pop() {
            if steps > limits::ANALYSIS_STEPS {
                live.span = Some((0, ops.len()));
                break;
            }
            if std::mem::replace(&mut live_in[block], register) == register {
                continue;
            }
            live.cover(graph.blocks[block].ops.start);
            for &before in &graph.blocks[block].predecessors {
                steps += 1;
                live.cover(graph.blocks[before].ops.end);
                if live.written_in.binary_search(&before).is_err() {
                    live.exposed_in.push(before);
                }
            }
        }
    }
    live_ranges
}

/// Renumbers the `count` registers of `ops`, and returns how many are left.
pub fn allocate(ops: &mut [Op], graph: &Graph, count: u32) -> usize {
    let live_ranges = live_ranges(ops, graph, count as usize);
    let mut spans: Vec<_> = (PINNED as usize..live_ranges.len())
        .filter_map(|register| Some((live_ranges[register].span?, register)))
        .collect();
    spans.sort_unstable();

    let mut numbers: Vec<_> = (0..count).collect();
    let mut taken: BinaryHeap<Reverse<(usize, u32)>> = BinaryHeap::new();
    for ((first, last), register) in spans {
        numbers[register] = match taken.peek() {
            Some(&Reverse((end, number))) if end < first => {
                taken.pop();
                number
            }
            _ => PINNED + taken.len() as u32,
        };
        taken.push(Reverse((last, numbers[register])));
    }

    for op in ops {
        let is_read = |&register: &u32| live_ranges[register as usize].is_read;
        if matches!(op.kind, Kind::Atomic(..)) && !op.dst.iter().any(is_read) {
            op.dst = Box::default();
        }
        let sources = op.src.iter_mut().filter_map(|src| match src {
            Src::Register(register) => Some(register),
            Src::Constant(_) => None,
        });
        let guard = op.guard.as_mut().map(|guard| &mut guard.register);
        for register in sources.chain(&mut op.dst).chain(guard) {
            *register = numbers[*register as usize];
        }
    }
    PINNED as usize + taken.len()
}
