//! The control-flow graph, with its dominators and its natural loops.

use std::ops::Range;

use crate::check::ir::{Kernel, Kind, Label, Reg};
use crate::limits;

/// A block's position in reverse postorder. The entry is 0, and has no predecessor.
pub type BlockId = usize;

/// How many empty blocks a jump is followed through.
const MOST_HOPS: usize = 8;

#[derive(Clone, Debug)]
pub enum End {
    Jump(BlockId),
    /// The successors for a true and for a false predicate.
    Branch(Reg, [BlockId; 2]),
    Switch(Reg, Vec<BlockId>),
    Exit,
    /// The index of a `Kind::Fail`.
    Fail(usize),
}

#[derive(Clone, Debug)]
pub struct Block {
    /// Its operations, none of which is a label or a jump.
    pub ops: Range<usize>,
    pub end: End,
    pub predecessors: Vec<BlockId>,
    /// The header of the innermost natural loop that it is in.
    pub header: Option<BlockId>,
    /// `Some` if it is such a header.
    pub natural_loop: Option<Loop>,
}

#[derive(Clone, Copy, Debug)]
pub struct Loop {
    pub outer: Option<BlockId>,
    /// The last block that every iteration runs.
    pub last_certain: BlockId,
}

/// A node of the dominator tree. With `skip`, an ancestor is found in logarithmic time.
#[derive(Clone, Copy, Default)]
struct Node {
    parent: BlockId,
    skip: BlockId,
    depth: usize,
}

pub struct Graph {
    /// Those that can be reached.
    pub blocks: Vec<Block>,
    /// The order in which the input has them.
    pub layout: Vec<BlockId>,
    dominators: Vec<Node>,
}

impl End {
    pub fn successors(&self) -> &[BlockId] {
        match self {
            Self::Jump(to) => std::slice::from_ref(to),
            Self::Branch(_, both) => both,
            Self::Switch(_, all) => all,
            Self::Exit | Self::Fail(_) => &[],
        }
    }

    fn map(&self, mut change: impl FnMut(BlockId) -> BlockId) -> Self {
        match *self {
            Self::Jump(to) => Self::Jump(change(to)),
            Self::Branch(predicate, both) => Self::Branch(predicate, both.map(change)),
            Self::Switch(index, ref all) => {
                Self::Switch(index, all.iter().copied().map(change).collect())
            }
            Self::Exit => Self::Exit,
            Self::Fail(op) => Self::Fail(op),
        }
    }

    pub fn input(&self) -> Option<Reg> {
        match *self {
            Self::Branch(input, _) | Self::Switch(input, _) => Some(input),
            Self::Jump(_) | Self::Exit | Self::Fail(_) => None,
        }
    }
}

/// The blocks in the input's order, numbered in that order.
fn split(kernel: &Kernel<'_>) -> Vec<(Range<usize>, End)> {
    let is_boundary = |kind: &Kind<'_>| match kind {
        Kind::Label(_) | Kind::Branch(..) | Kind::Switch(..) | Kind::Exit | Kind::Fail(_) => true,
        Kind::Require(..) | Kind::Inst(_) | Kind::Printf { .. } | Kind::NoUnroll => false,
    };
    let boundaries =
        Vec::from_iter((0..kernel.ops.len()).filter(|&at| is_boundary(&kernel.ops[at].kind)));
    let mut block_of = vec![0; kernel.names.labels];
    for (block, &at) in boundaries.iter().enumerate() {
        if let Kind::Label(label) = kernel.ops[at].kind {
            block_of[label.0] = block + 1;
        }
    }
    let target = |label: &Label| block_of[label.0];
    let mut blocks = Vec::new();
    let mut start = 0;
    for at in boundaries {
        let next = blocks.len() + 1;
        let end = match &kernel.ops[at].kind {
            Kind::Branch(Some(predicate), to) => End::Branch(*predicate, [target(to), next]),
            Kind::Branch(None, to) => End::Jump(target(to)),
            Kind::Switch(index, labels) => End::Switch(*index, labels.iter().map(target).collect()),
            Kind::Exit => End::Exit,
            Kind::Fail(_) => End::Fail(at),
            _ => End::Jump(next),
        };
        blocks.push((start..at, end));
        start = at + 1;
    }
    blocks.push((start..kernel.ops.len(), End::Exit));

    let through_empty = |mut block: usize| {
        for _ in 0..MOST_HOPS {
            match blocks[block] {
                (ref ops, End::Jump(to)) if ops.is_empty() => block = to,
                _ => break,
            }
        }
        block
    };
    blocks.iter().map(|(ops, end)| (ops.clone(), end.map(through_empty))).collect()
}

fn reverse_postorder(blocks: &[(Range<usize>, End)]) -> Vec<usize> {
    let mut is_seen = vec![false; blocks.len()];
    is_seen[0] = true;
    let mut path = vec![(0, 0)];
    let mut order = Vec::new();
    while let Some((block, visited)) = path.pop() {
        let Some(&next) = blocks[block].1.successors().get(visited) else {
            order.push(block);
            continue;
        };
        path.push((block, visited + 1));
        if !std::mem::replace(&mut is_seen[next], true) {
            path.push((next, 0));
        }
    }
    order.reverse();
    order
}

impl Graph {
    pub fn new(kernel: &Kernel<'_>) -> Self {
        let written = split(kernel);
        let order = reverse_postorder(&written);
        let mut ids = vec![None; written.len()];
        for (id, &position) in order.iter().enumerate() {
            ids[position] = Some(id);
        }
        let mut blocks = Vec::new();
        for &position in &order {
            let (ops, end) = &written[position];
            let end = end.map(|to| ids[to].expect("the search has reached it"));
            let predecessors = Vec::new();
            blocks.push(Block {
                ops: ops.clone(),
                end,
                predecessors,
                header: None,
                natural_loop: None,
            });
        }
        for from in 0..blocks.len() {
            for to in blocks[from].end.successors().to_vec() {
                blocks[to].predecessors.push(from);
            }
        }
        let layout = ids.into_iter().flatten().collect();
        let mut graph = Self { blocks, layout, dominators: Vec::new() };
        if graph.find_dominators() {
            graph.find_loops();
        }
        graph
    }

    /// The predecessors that do not come before a block. Every cycle has such an edge.
    pub fn latches(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        self.blocks[block].predecessors.iter().copied().filter(move |&from| from >= block)
    }

    /// One pass is exact if the graph is reducible, which is returned. In any other graph, only the
    /// entry counts as dominating another block.
    fn find_dominators(&mut self) -> bool {
        self.dominators.push(Node::default());
        for block in 1..self.blocks.len() {
            let earlier = self.blocks[block].predecessors.iter().filter(|&&from| from < block);
            let parent = earlier.copied().reduce(|a, b| self.common_dominator(a, b)).unwrap_or(0);
            let above = self.dominators[parent];
            let skipped = self.dominators[above.skip];
            let skips_are_equal =
                above.depth - skipped.depth == skipped.depth - self.dominators[skipped.skip].depth;
            let skip = if skips_are_equal { skipped.skip } else { parent };
            self.dominators.push(Node { parent, skip, depth: above.depth + 1 });
        }
        let is_natural = |block| self.latches(block).all(|latch| self.dominates(block, latch));
        // Mutant: `true`.
        let is_reducible = (0..self.blocks.len()).all(is_natural);
        if !is_reducible {
            self.dominators[1..].fill(Node { parent: 0, skip: 0, depth: 1 });
        }
        is_reducible
    }

    fn ancestor(&self, mut block: BlockId, depth: usize) -> BlockId {
        while self.dominators[block].depth > depth {
            let Node { parent, skip, .. } = self.dominators[block];
            block = if self.dominators[skip].depth >= depth { skip } else { parent };
        }
        block
    }

    /// Whether every path to `block` passes `dominator`.
    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        self.ancestor(block, self.dominators[dominator].depth) == dominator
    }

    fn common_dominator(&self, a: BlockId, b: BlockId) -> BlockId {
        let depth = self.dominators[a].depth.min(self.dominators[b].depth);
        let mut both = [a, b].map(|block| self.ancestor(block, depth));
        while both[0] != both[1] {
            let nodes = both.map(|block| self.dominators[block]);
            let skips_meet = nodes[0].skip == nodes[1].skip;
            both = nodes.map(|node| if skips_meet { node.parent } else { node.skip });
        }
        both[0]
    }

    /// The headers of the loops that a block is in, from the innermost outwards.
    pub fn loops_of(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        let outer = |&header: &BlockId| self.blocks[header].natural_loop?.outer;
        std::iter::successors(self.blocks[block].header, outer)
    }

    pub fn is_in_loop(&self, block: BlockId, header: BlockId) -> bool {
        self.loops_of(block).any(|own| own == header)
    }

    /// A graph whose loops are nested too deeply counts as having none.
    fn find_loops(&mut self) {
        if !self.nest_loops() {
            for block in &mut self.blocks {
                block.header = None;
                block.natural_loop = None;
            }
            return;
        }
        for from in 0..self.blocks.len() {
            for to in self.blocks[from].end.successors().to_vec() {
                let entered = Vec::from_iter(self.loops_of(to));
                for header in Vec::from_iter(self.loops_of(from)) {
                    if to != header && entered.contains(&header) {
                        break;
                    }
                    // The edge ends an iteration of this loop.
                    let Some(mut ended) = self.blocks[header].natural_loop else { break };
                    ended.last_certain = self.common_dominator(ended.last_certain, from);
                    self.blocks[header].natural_loop = Some(ended);
                }
            }
        }
    }

    /// Inner loops come first, and each is then passed over as a whole. Returns whether the nesting
    /// is within its limit.
    fn nest_loops(&mut self) -> bool {
        let mut heights = vec![0; self.blocks.len()];
        for header in (0..self.blocks.len()).rev() {
            let mut pending = Vec::from_iter(self.latches(header));
            let Some(&last_certain) = pending.first() else { continue };
            self.blocks[header].header = Some(header);
            self.blocks[header].natural_loop = Some(Loop { outer: None, last_certain });
            while let Some(block) = pending.pop() {
                let outermost = self.loops_of(block).last();
                if outermost == Some(header) {
                    continue;
                }
                let member = outermost.unwrap_or(block);
                match &mut self.blocks[member].natural_loop {
                    Some(inner) => {
                        inner.outer = Some(header);
                        heights[header] = heights[header].max(heights[member] + 1);
                    }
                    None => self.blocks[member].header = Some(header),
                }
                pending.extend(&self.blocks[member].predecessors);
            }
            if heights[header] >= limits::NESTING {
                return false;
            }
        }
        true
    }

    /// For each block, whether it may lie on a cycle.
    pub fn may_repeat(&self) -> Vec<bool> {
        let mut last_latch = None;
        let each = (0..self.blocks.len()).map(|block| {
            last_latch = last_latch.max(self.latches(block).max());
            last_latch >= Some(block)
        });
        each.collect()
    }
}
