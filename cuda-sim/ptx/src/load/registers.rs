//! Gives one number to registers that are never live together, which keeps a warp small.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::flow::Graph;
use crate::ir::{Kind, Op, PINNED, Src};
use crate::limits;

#[derive(Clone, Default)]
struct Life {
    /// The first and last point at which it is live. Operation `n` is point `n + 1`, so that a
    /// register that is read before any write lives from point 0, and keeps its poison.
    span: Option<(usize, usize)>,
    /// The blocks that read it before writing it.
    exposed_in: Vec<usize>,
    /// The blocks that always write it, in order.
    written_in: Vec<usize>,
    is_read: bool,
}

impl Life {
    fn cover(&mut self, point: usize) {
        let (first, last) = self.span.unwrap_or((point, point));
        self.span = Some((first.min(point), last.max(point)));
    }
}

fn lives(ops: &[Op], graph: &Graph, count: usize) -> Vec<Life> {
    let mut lives = vec![Life::default(); count];
    for (block, range) in graph.blocks.iter().map(|block| block.ops.clone()).enumerate() {
        for (op, point) in ops[range.clone()].iter().zip(range.start + 1..) {
            for register in op.reads() {
                let life = &mut lives[register as usize];
                life.cover(point);
                life.is_read = true;
                if life.written_in.last() != Some(&block) && life.exposed_in.last() != Some(&block)
                {
                    life.exposed_in.push(block);
                }
            }
            for &register in &op.dst {
                let life = &mut lives[register as usize];
                life.cover(point);
                if op.guard.is_none() && life.written_in.last() != Some(&block) {
                    life.written_in.push(block);
                }
            }
        }
    }

    let (mut live_in, mut steps) = (vec![usize::MAX; graph.blocks.len()], 0);
    for (register, life) in lives.iter_mut().enumerate() {
        while let Some(block) = life.exposed_in.pop() {
            if steps > limits::ANALYSIS_STEPS {
                life.span = Some((0, ops.len()));
                break;
            }
            if std::mem::replace(&mut live_in[block], register) == register {
                continue;
            }
            life.cover(graph.blocks[block].ops.start);
            for &before in &graph.blocks[block].predecessors {
                steps += 1;
                life.cover(graph.blocks[before].ops.end);
                if life.written_in.binary_search(&before).is_err() {
                    life.exposed_in.push(before);
                }
            }
        }
    }
    lives
}

/// Renumbers the `count` registers of `ops`, and returns how many are left.
pub fn allocate(ops: &mut [Op], graph: &Graph, count: u32) -> usize {
    let lives = lives(ops, graph, count as usize);
    let mut spans: Vec<_> = (PINNED as usize..lives.len())
        .filter_map(|register| Some((lives[register].span?, register)))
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
        let is_read = |&register: &u32| lives[register as usize].is_read;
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
