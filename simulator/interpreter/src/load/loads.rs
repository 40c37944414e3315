//! What a function does with the value of each load, before its registers are renumbered.

use crate::ir::{Kind, Op, Sharing, Space};

/// For each register, whether its value can reach one of `sinks` without passing through memory.
fn reaches(ops: &[Op], count: usize, mut sinks: Vec<u32>) -> Vec<bool> {
    let (mut writers, mut found) = (vec![Vec::new(); count], vec![false; count]);
    for op in ops.iter().filter(|op| matches!(op.kind, Kind::Compute(_) | Kind::Collective(_))) {
        op.dst.iter().for_each(|&dst| writers[dst as usize].push(op));
    }
    while let Some(register) = sinks.pop() {
        found[register as usize] = true;
        let writers = std::mem::take(&mut writers[register as usize]);
        sinks.extend(writers.into_iter().flat_map(Op::reads));
    }
    found
}

/// Marks the elements of a load that nothing reads, and drops those at its end: a compiler widens
/// loads, past the end of an array too.
///
/// It also decides which loads count as atomic. A `volatile` one does if it decides a branch, as
/// that of a flag does; in shared memory, the function must also have a fence. Any load does that
/// gives a compare-and-swap one of the `expected` values.
pub fn classify(ops: &mut [Op], count: usize, expected: Vec<u32>) {
    let mut is_read = vec![false; count];
    ops.iter().flat_map(Op::reads).for_each(|register| is_read[register as usize] = true);
    let branches = ops.iter().filter(|op| !op.kind.targets().is_empty());
    let decides = reaches(ops, count, branches.flat_map(Op::reads).collect());
    let is_expected = reaches(ops, count, expected);
    let has_fence = ops.iter().any(|op| matches!(op.kind, Kind::Fence(_)));
    for op in ops {
        let Kind::Load { at, .. } = &mut op.kind else { continue };
        let any = |flags: &[bool]| op.dst.iter().any(|&dst| flags[dst as usize]);
        let is_flag = at.sharing == Sharing::Volatile && (has_fence || at.space != Space::Shared);
        if (is_flag && any(&decides)) || any(&is_expected) {
            at.sharing = Sharing::Atomic;
        }
        if let Some(last) = op.dst.iter().rposition(|&dst| is_read[dst as usize]) {
            (op.dst, at.bytes) = (op.dst[..=last].into(), (last + 1) * at.size);
        }
        at.unused =
            op.dst.iter().rev().fold(0, |bits, &dst| bits << 1 | u8::from(!is_read[dst as usize]));
    }
}
