//! Shuffles, votes and the other exchanges between the lanes of a warp.

use super::POISON;
use super::turn::{Flow, Turn};
use super::warp::{State, Strand};
use crate::ir::{Collective, Kind, LANES, Op, Reduction, Row, lanes};
use crate::types::Int;

fn those(among: u32, test: impl Fn(usize) -> bool) -> u32 {
    lanes(among).fold(0, |mask, lane| mask | u32::from(test(lane)) << lane)
}

/// The lane that a shuffle reads, if it is within the segment.
fn shuffled(kind: Collective, lane: usize, b: u64, c: u64) -> Option<usize> {
    let (lane, b, clamp, segment) =
        (lane as i32, b as i32 & 31, c as i32 & 31, (c >> 8) as i32 & 31);
    let bound = lane & segment | clamp & !segment;
    let source = match kind {
        Collective::ShuffleUp => return (lane - b >= bound).then_some((lane - b) as usize),
        Collective::ShuffleDown => lane + b,
        Collective::ShuffleButterfly => lane ^ b,
        _ => lane & segment | b & !segment,
    };
    (source <= bound).then_some(source as usize)
}

fn reduce(reduction: Reduction, a: u64, b: u64) -> u64 {
    match reduction {
        Reduction::Add => a.wrapping_add(b),
        Reduction::Min { signed } => Int::new(32, signed).min(a, b),
        Reduction::Max { signed } => Int::new(32, signed).max(a, b),
        Reduction::And => a & b,
        Reduction::Or => a | b,
        Reduction::Xor => a ^ b,
    }
}

/// The value and the predicate that `lane` gets when the lanes in `present` meet.
fn result(kind: Collective, [members, a, b, c]: [&Row; 4], present: u32, lane: usize) -> [u64; 2] {
    let group = members[lane] as u32 & present;
    let ayes = || those(group, |other| a[other] & 1 == 1);
    let matching = |wide| {
        let int = Int::new(if wide { 64 } else { 32 }, false);
        those(group, |other| int.key(a[other]) == int.key(a[lane]))
    };
    match kind {
        Collective::Sync => [0, 0],
        Collective::All => [(ayes() == group).into(), 0],
        Collective::Any => [(ayes() != 0).into(), 0],
        Collective::Uniform => [[0, group].contains(&ayes()).into(), 0],
        Collective::Ballot => [ayes().into(), 0],
        Collective::MatchAny { wide } => [matching(wide).into(), 0],
        Collective::MatchAll { wide } if matching(wide) == group => [group.into(), 1],
        Collective::MatchAll { .. } => [0, 0],
        Collective::Reduce(how) => {
            let values = lanes(group).map(|other| a[other]);
            [values.reduce(|a, b| reduce(how, a, b)).unwrap_or(POISON), 0]
        }
        Collective::Elect => {
            [group.trailing_zeros().into(), (group.trailing_zeros() as usize == lane).into()]
        }
        _ => match shuffled(kind, lane, b[lane], c[lane]) {
            Some(source) => [if present >> source & 1 == 1 { a[source] } else { POISON }, 1],
            None => [a[lane], 0],
        },
    }
}

fn results(kind: Collective, operands: [&Row; 4], present: u32) -> [Row; 2] {
    let mut rows = [[0; LANES]; 2];
    for lane in lanes(present) {
        [rows[0][lane], rows[1][lane]] = result(kind, operands, present, lane);
    }
    rows
}

impl Turn<'_, '_> {
    /// Executes `op` at once if all its members are in `strand`, or else makes the strand wait.
    pub(super) fn collective(&mut self, op: &Op, strand: &mut Strand, kind: Collective) -> Flow {
        let elsewhere = self.strands.iter().fold(0, |mask, other| mask | other.mask);
        let members = self.registers.row(op.src[0]);
        if elsewhere != 0 && lanes(strand.mask).any(|lane| members[lane] as u32 & elsewhere != 0) {
            strand.state = State::AtCollective;
            return Flow::Choose;
        }
        let operands = [0, 1, 2, 3]
            .map(|index| op.src.get(index).map_or(members, |&src| self.registers.row(src)));
        let rows = results(kind, operands, strand.mask);
        op.dst
            .iter()
            .zip(&rows)
            .for_each(|(&dst, row)| self.registers.write(dst, strand.mask, row));
        Flow::Next
    }

    /// Releases the waiting lanes whose members have all come or ended. They may have come to
    /// different operations, if those are of one kind and name the same members.
    pub(super) fn release_collectives(&mut self) {
        let module = self.memory.grid.module;
        let kind_at = |strand: &Strand| match strand.frame.op(module).kind {
            Kind::Collective(kind) if strand.state == State::AtCollective => Some(kind),
            _ => None,
        };
        let alive = self.strands.iter().fold(0, |mask, strand| mask | strand.mask);
        for first in 0..self.strands.len() {
            let Some(kind) = kind_at(&self.strands[first]) else { continue };
            let (mut operands, mut waiting) = ([[0; LANES]; 4], 0);
            for strand in self.strands.iter().filter(|strand| kind_at(strand) == Some(kind)) {
                self.registers.base = strand.frame.base;
                for (row, &src) in operands.iter_mut().zip(&strand.frame.op(module).src) {
                    lanes(strand.mask).for_each(|lane| row[lane] = self.registers.row(src)[lane]);
                }
                waiting |= strand.mask;
            }
            let members = |lane: usize| operands[0][lane] as u32 & alive;
            let released = those(waiting, |lane| {
                members(lane) & !waiting == 0
                    && lanes(members(lane)).all(|other| members(other) == members(lane))
            });
            let rows = results(kind, operands.each_ref(), released);
            for index in 0..self.strands.len() {
                let strand = &mut self.strands[index];
                let (going, staying) = (strand.mask & released, strand.mask & !released);
                if going == 0 {
                    continue;
                }
                self.registers.base = strand.frame.base;
                for (&dst, row) in strand.frame.op(module).dst.iter().zip(&rows) {
                    self.registers.write(dst, going, row);
                }
                let rest = (staying != 0).then(|| Strand { mask: staying, ..strand.clone() });
                strand.mask = going;
                strand.resume();
                self.strands.extend(rest);
            }
        }
    }
}
