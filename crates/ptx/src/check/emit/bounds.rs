//! The test of a group of accesses against its region.

use super::Emitter;
use super::code::def;
use super::early::Known;
use crate::check::ir::Reg;
use crate::check::opcode::Sign;
use crate::check::plan::groups::{Group, Index};
use crate::check::plan::{Check, Merging, Subject};
use crate::check::region::Storage;
use crate::check::table::{Bound, Recorded};

/// The host adds a group's offsets to a buffer's bounds if they are below this. No buffer lies so
/// near to address 0 that the sum could wrap.
const LARGEST_FOLDED_OFFSET: u64 = 1 << 16;

/// The registers that the test of a group reads.
#[derive(Clone, Copy)]
pub struct Inputs {
    /// Its index if it has one, and else its base.
    pub subject: Reg,
    pub active: Option<Reg>,
    pub extra: Option<Reg>,
}

/// A group lies in its region if `position` is below `count`, both unsigned. The position moves
/// with the subject, by the same amounts.
#[derive(Clone, Copy)]
pub struct Measure {
    pub position: Reg,
    pub count: Reg,
    /// What a violation records.
    pub recorded: Reg,
}

/// The outcome of a check.
#[derive(Clone, Copy)]
pub struct Verdict {
    pub passes: Reg,
    pub recorded: Option<Reg>,
}

impl Index {
    /// The least index at which the group starts at or after the pointer.
    fn least(&self, group: &Group) -> i64 {
        // Mutant: `-((self.constant + group.low) >> self.shift) - 1`.
        let least = -((self.constant + group.low) >> self.shift);
        if self.sign == Sign::Signed { least } else { least.max(0) }
    }
}

impl Emitter<'_, '_> {
    pub(super) fn inputs(&mut self, known: &mut Known, group: &Group) -> Inputs {
        let subject = self.value(known, group.index.map_or(group.base, |index| index.value));
        let mut conditions = Vec::from_iter(group.active.map(|active| self.value(known, active)));
        if let Some((predicate, runs_if)) = group.arm {
            let predicate = self.value(known, predicate);
            let runs = if runs_if { predicate } else { def!(self.code, 1, "not.pred", predicate) };
            conditions.push(runs);
        }
        let active = (!conditions.is_empty()).then(|| self.code.all(conditions));
        Inputs { subject, active, extra: group.extra.map(|extra| self.value(known, extra)) }
    }

    pub(super) fn verdict(&mut self, known: &mut Known, check: &Check) -> Verdict {
        match &check.subject {
            Subject::Condition(predicate, _) => {
                Verdict { passes: self.value(known, *predicate), recorded: None }
            }
            Subject::Accesses(group) => {
                let inputs = self.inputs(known, group);
                self.test(group, inputs)
            }
        }
    }

    pub(super) fn test(&mut self, group: &Group, inputs: Inputs) -> Verdict {
        self.test_together(&[(group, inputs)])
    }

    /// Tests some groups that have the same predicate and alignment. The last one is recorded.
    pub(super) fn test_together(&mut self, groups: &[(&Group, Inputs)]) -> Verdict {
        let mut tests = Vec::new();
        let mut recorded = None;
        let mut starts = Vec::new();
        for &(group, inputs) in groups {
            let (bounds, value) = self.test_bounds(group, inputs);
            tests.extend(bounds);
            recorded = Some(value);
            if !group.is_aligned {
                let start = self.code.plus(inputs.subject, group.low);
                starts.push(self.code.low_half(start));
            }
        }
        let (Group { align, .. }, Inputs { active, .. }) = groups[0];
        let code = &mut self.code;
        if let Some(any) = starts.into_iter().reduce(|a, b| def!(code, 32, "or.b32", a, b)) {
            tests.push(code.is_multiple(any, *align));
        }
        let mut passes = code.all(tests);
        if let Some(active) = active {
            let is_idle = def!(code, 1, "not.pred", active);
            passes = def!(code, 1, "or.pred", passes, is_idle);
        }
        Verdict { passes, recorded }
    }

    /// Returns the tests, and what a violation records.
    fn test_bounds(&mut self, group: &Group, inputs: Inputs) -> (Vec<Reg>, Reg) {
        let storage = self.facts.kernel.region(group.region).storage;
        let is_buffer = matches!(storage, Storage::Buffer { .. });
        if !is_buffer || group.index.is_some() || inputs.extra.is_some() {
            return self.test_position(group, inputs);
        }
        // Two comparisons with constants need no register for a difference.
        let [address, start, end] = self.buffer_bounds(group, inputs.subject);
        let ty = self.address_type();
        let is_after_start = def!(self.code, 1, "setp.ge.{ty}", address, start);
        let is_before_end = def!(self.code, 1, "setp.lt.{ty}", address, end);
        (vec![is_after_start, is_before_end], inputs.subject)
    }

    /// The type as which an address is compared with its bounds. A GPU with fast `f64` compares
    /// those in one instruction, and integers of 64 bits in two.
    ///
    /// The result is the same. Both bounds are below 2⁶³ - 2⁵², where the bits of doubles have the
    /// order of their values. Greater bits are infinite, NaN or negative, and fail one test. So does
    /// -0, as the start is above 0 unless the end is 0 too.
    fn address_type(&self) -> &'static str {
        if matches!(self.architecture, 80 | 90 | 100) { "f64" } else { "u64" }
    }

    fn test_position(&mut self, group: &Group, inputs: Inputs) -> (Vec<Reg>, Reg) {
        let Measure { position, count, recorded } = self.measure(group, inputs.subject);
        let code = &mut self.code;
        let bits = position.bits;
        let starts_inside = def!(code, 1, "setp.lt.u{bits}", position, count);
        let Some(extra) = inputs.extra else { return (vec![starts_inside], recorded) };
        let extra = code.extended(extra, bits);
        // Mutant: `position`.
        let last = def!(code, bits, "add.s{bits}", position, extra);
        let ends_inside = def!(code, 1, "setp.lt.u{bits}", last, count);
        // If only its end lies outside, that is the place to report.
        let beyond = def!(code, bits, "add.s{bits}", recorded, extra);
        let is_end = def!(code, 1, "setp.ge.and.u{bits}", last, count, starts_inside);
        (
            vec![starts_inside, ends_inside],
            def!(code, bits, "selp.b{bits}", beyond, recorded, is_end),
        )
    }

    pub(super) fn measure(&mut self, group: &Group, subject: Reg) -> Measure {
        let region = self.facts.kernel.region(group.region);
        match (region.storage, group.index) {
            (_, Some(index)) => self.measure_index(group, index, subject),
            (Storage::Buffer { .. }, None) => {
                let [address, start, end] = self.buffer_bounds(group, subject);
                let position = def!(self.code, 64, "sub.s64", address, start);
                let count = def!(self.code, 64, "sub.s64", end, start);
                let count = def!(self.code, 64, "max.s64", count, 0);
                Measure { position, count, recorded: subject }
            }
            (Storage::Lookup, None) => self.measure_by_lookup(group, subject),
            (_, None) => self.measure_variable(group, subject),
        }
    }

    /// How `measure` records a violation, and what must be added to each member's offset for it.
    pub(super) fn recorded(&self, group: &Group) -> (Recorded, i64) {
        let is_narrow = self.facts.values.get(group.base).bits == 32;
        match (self.facts.kernel.region(group.region).storage, group.index) {
            (_, Some(Index { sign, shift, constant, .. })) => {
                (Recorded::Index { is_signed: sign == Sign::Signed, shift }, constant)
            }
            (Storage::Buffer { .. }, None) => (Recorded::Address, 0),
            (Storage::Lookup, None) => (Recorded::Address, -group.low),
            (_, None) if is_narrow => (Recorded::Index { is_signed: true, shift: 0 }, -group.low),
            (_, None) => (Recorded::Offset, -group.low),
        }
    }

    /// What the pointer to a group's buffer must be a multiple of.
    fn assumed_alignment(group: &Group) -> u64 {
        if group.is_aligned { group.align } else { 1 }
    }

    /// An address, the least value that it may have, and the least that is too high.
    fn buffer_bounds(&mut self, group: &Group, base: Reg) -> [Reg; 3] {
        let is_folded =
            self.merging == Merging::On && group.low.unsigned_abs() < LARGEST_FOLDED_OFFSET;
        let added = if is_folded { 0 } else { group.low };
        let start = Bound::Start { low: group.low - added };
        let align = Self::assumed_alignment(group);
        let end = Bound::End { high: group.high - added, writes: group.writes, align };
        let [start, end] =
            [start, end].map(|bound| self.words.bound(&mut self.code, group.region, bound, 64));
        [self.code.plus(base, added), start, end]
    }

    fn measure_index(&mut self, group: &Group, index: Index, subject: Reg) -> Measure {
        let least = index.least(group);
        let high = (least << index.shift) + index.constant + group.high;
        // With a greater count, an index that had wrapped below the least would pass.
        let most = (index.most + 1 - least).max(0) as u64;
        let bits = if most > u32::MAX.into() { 64 } else { 32 };
        let align = Self::assumed_alignment(group);
        let bound = Bound::Count { high, shift: index.shift, most, writes: group.writes, align };
        let count = self.words.bound(&mut self.code, group.region, bound, bits);
        let position = self.code.plus(subject, -least);
        Measure { position: self.code.extended(position, bits), count, recorded: subject }
    }

    fn measure_by_lookup(&mut self, group: &Group, base: Reg) -> Measure {
        let code = &mut self.code;
        let address = code.plus(base, group.low);
        let entry = self.words.look_up(code, address);
        let start = def!(code, 64, "ld.param.u64", format_args!("[{entry}]"));
        let mut size = def!(code, 64, "ld.param.u64", format_args!("[{entry}+8]"));
        if !group.writes {
            size = def!(code, 64, "abs.s64", size);
        }
        // Mutant: `code.plus(size, group.low - group.high + 2)`.
        let count = code.plus(size, group.low - group.high + 1);
        let count = def!(code, 64, "max.s64", count, 0);
        Measure { position: def!(code, 64, "sub.s64", address, start), count, recorded: address }
    }

    fn measure_variable(&mut self, group: &Group, base: Reg) -> Measure {
        let region = self.facts.kernel.region(group.region);
        let code = &mut self.code;
        let bits = base.bits;
        let start = def!(code, bits, "mov.u{bits}", self.symbols.of(group.region));
        let address = code.plus(base, group.low);
        let position = def!(code, bits, "sub.s{bits}", address, start);
        // Mutant: `group.low - group.high + 2`.
        let shortfall = group.low - group.high + 1;
        let count = if region.storage == Storage::DynamicShared {
            let size = def!(code, 32, "mov.u32", "%dynamic_smem_size");
            let count = code.plus(size, shortfall);
            def!(code, 32, "max.s32", count, 0)
        } else if region.is_writable || !group.writes {
            def!(code, bits, "mov.u{bits}", region.size.saturating_add_signed(shortfall))
        } else {
            def!(code, bits, "mov.u{bits}", 0)
        };
        Measure { position, count, recorded: position }
    }
}
