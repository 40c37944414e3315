//! The code that tells the host of a violation, and that lets waiting threads learn of one.
//!
//! The record lies in the host's memory, where a GPU's threads would queue for seconds. So each
//! module notes in device memory the serial numbers of the records that are being written.

use super::Emitter;
use super::code::{def, put};
use super::failure::{BY_LOOKUP, CHECK_BITS, Failure};
use super::words;
use crate::check::ir::Reg;
use crate::check::report::{Record, offsets};
use crate::check::{PREFIX, REPORT_LABEL};

/// A serial number has the slot that its low bits give. Each slot is two words: the greatest number
/// that a thread has taken on, and a copy of some such number that the first-level cache may keep.
/// After the slots comes a word that is set by any violation.
const SLOTS: usize = 32;
const ANY_VIOLATION: usize = 16 * SLOTS;

/// A thread in a wait looks for a violation once in so many clock cycles.
const POLL_CYCLES: u32 = 1 << 18;

pub fn declaration() -> String {
    format!(".global .align 16 .b8 {PREFIX}failed[{}];\n", ANY_VIOLATION + 8)
}

/// The registers that say which record is the launch's.
struct Identity {
    header: Reg,
    record: Reg,
    serial: Reg,
    slot: Reg,
}

impl Emitter<'_, '_> {
    /// The host's words that this reads do not change during a launch, so caches can serve them.
    fn identity(&mut self) -> Identity {
        let code = &mut self.code;
        let pointer = words::load(code, 0, 64);
        let distance = words::load(code, 1, 64);
        let header =
            def!(code, 64, "ld.global.u64", format_args!("[{pointer}+{}]", offsets::CURRENT));
        let record = def!(code, 64, "add.s64", header, distance);
        let first = def!(code, 64, "ld.global.u64", format_args!("[{header}+{}]", offsets::SERIAL));
        let position = def!(code, 64, "shr.u64", distance, size_of::<Record>().ilog2());
        let serial = def!(code, 64, "add.s64", first, position);
        let index = def!(code, 64, "and.b64", serial, SLOTS - 1);
        let slots = def!(code, 64, "mov.u64", format_args!("{PREFIX}failed"));
        let slot = def!(code, 64, "mad.lo.s64", index, 16, slots);
        Identity { header, record, serial, slot }
    }

    /// What the grid's barrier is marked with once this launch has failed. It is never 0.
    fn barrier_mark(&mut self, serial: Reg) -> Reg {
        let low = self.code.low_half(serial);
        def!(self.code, 32, "mad.lo.u32", low, 2, 1)
    }

    fn exit_if(&mut self, comparison: &str, value: Reg, other: impl std::fmt::Display) {
        let bits = value.bits;
        let holds = def!(self.code, 1, "setp.{comparison}.u{bits}", value, other);
        put!(self.code, "@{holds} exit;");
    }

    /// Ends the thread, which first writes the launch's record unless another thread does.
    pub(super) fn report(&mut self) {
        put!(self.code, "{REPORT_LABEL}:");
        let Identity { header, record, serial, slot } = self.identity();
        let cached = if self.architecture >= 70 { "relaxed.cta" } else { "volatile" };
        let copy = def!(self.code, 64, "ld.{cached}.global.u64", format_args!("[{slot}+8]"));
        self.exit_if("eq", copy, serial);
        let taken = def!(self.code, 64, "ld.volatile.global.u64", format_args!("[{slot}]"));
        let is_new = def!(self.code, 1, "setp.ne.u64", taken, serial);
        put!(self.code, "@{is_new} atom.global.max.u64 {taken}, [{slot}], {serial};");
        put!(self.code, "st.{cached}.global.u64 [{slot}+8], {serial};");
        self.exit_if("eq", taken, serial);
        // A later launch may have the slot, and then more than one thread gets here.
        let claim = format!("[{record}+{}]", offsets::CLAIMED);
        let claimed = def!(self.code, 32, "atom.global.cas.b32", claim, 0, 1);
        self.exit_if("ne", claimed, 0);

        put!(self.code, "st.volatile.global.u32 [{PREFIX}failed+{ANY_VIOLATION}], 1;");
        if let Some(barrier) = self.grid_barrier.clone() {
            let mark = self.barrier_mark(serial);
            put!(self.code, "st.volatile.global.u32 [{barrier}], {mark};");
        }
        for (offset, field) in self.fields() {
            put!(self.code, "st.volatile.global.b{} [{record}+{offset}], {field};", field.bits);
        }
        put!(self.code, "st.volatile.global.u32 [{header}+{}], 1;", offsets::HAS_VIOLATION);
        put!(self.code, "membar.sys;");
        put!(self.code, "st.volatile.global.u32 [{record}+{}], 1;", offsets::PUBLISHED);
        put!(self.code, "exit;");
    }

    /// The offset and the value of each field of the record.
    fn fields(&mut self) -> Vec<(usize, Reg)> {
        let Failure { code: noted, value: [low, high] } = self.failure;
        let code = &mut self.code;
        let value = def!(code, 64, "mov.b64", format_args!("{{{low}, {high}}}"));
        let position = def!(code, 32, "shr.u32", noted, CHECK_BITS);
        let launch = words::address(code, 0);
        let mut extent = def!(code, 64, "mad.wide.u32", position, 8, launch);
        if self.words.lookup.is_some() {
            let entry = self.words.look_up(code, value);
            let is_lookup = def!(code, 1, "setp.eq.u32", position, BY_LOOKUP);
            extent = def!(code, 64, "selp.b64", entry, extent, is_lookup);
        }
        let has_extent = def!(code, 1, "setp.ne.u32", position, 0);
        let start = def!(code, 64, "mov.u64", 0);
        let size = def!(code, 32, "mov.u32", "%dynamic_smem_size");
        let size = code.extended(size, 64);
        put!(code, "@{has_extent} ld.param.u64 {start}, [{extent}];");
        put!(code, "@{has_extent} ld.param.u64 {size}, [{extent}+8];");
        let check = def!(code, 32, "and.b32", noted, (1 << CHECK_BITS) - 1);
        let check = code.plus(check, -1);

        let mut fields = vec![
            (offsets::CHECK, check),
            (offsets::VALUE, value),
            (offsets::START, start),
            (offsets::SIZE, size),
        ];
        for (index, axis) in ["x", "y", "z"].into_iter().enumerate() {
            for (offset, name) in [(offsets::BLOCK, "%ctaid"), (offsets::THREAD, "%tid")] {
                let field = def!(code, 32, "mov.u32", format_args!("{name}.{axis}"));
                fields.push((offset + 4 * index, field));
            }
        }
        fields
    }

    /// Ends a thread in a wait once the launch has failed, as what it waits for may never come.
    /// `last_poll` has the clock's value when it last looked.
    pub(super) fn poll(&mut self, last_poll: Reg) {
        let [look, go_on] = [(); 2].map(|()| self.code.label());
        let now = def!(self.code, 32, "mov.u32", "%clock");
        let elapsed = def!(self.code, 32, "sub.u32", now, last_poll);
        let is_due = def!(self.code, 1, "setp.ge.u32", elapsed, POLL_CYCLES);
        put!(self.code, "@{is_due} bra {look};\n{go_on}:");

        self.code.swap();
        put!(self.code, "{look}:\nmov.u32 {last_poll}, {now};");
        let flag = format!("[{PREFIX}failed+{ANY_VIOLATION}]");
        let any = def!(self.code, 32, "ld.volatile.global.u32", flag);
        let has_none = def!(self.code, 1, "setp.eq.u32", any, 0);
        put!(self.code, "@{has_none} bra {go_on};");
        let Identity { record, serial, slot, .. } = self.identity();
        let taken = def!(self.code, 64, "ld.volatile.global.u64", format_args!("[{slot}]"));
        self.exit_if("eq", taken, serial);
        let is_older = def!(self.code, 1, "setp.lt.u64", taken, serial);
        put!(self.code, "@{is_older} bra {go_on};");
        let claim = format!("[{record}+{}]", offsets::CLAIMED);
        let claimed = def!(self.code, 32, "ld.volatile.global.u32", claim);
        self.exit_if("ne", claimed, 0);
        put!(self.code, "bra {go_on};");
        self.code.swap();
    }

    /// A launch that fails leaves the grid's barrier at any count, and marks the word before it.
    /// The first thread of each block of the next launch sets both to zero, unless another has.
    pub(super) fn reset_grid_barrier(&mut self, barrier: &str) {
        let done = self.code.label();
        let [x, y, z] =
            ["x", "y", "z"].map(|axis| def!(self.code, 32, "mov.u32", format_args!("%tid.{axis}")));
        let any = def!(self.code, 32, "or.b32", x, y);
        let any = def!(self.code, 32, "or.b32", any, z);
        let is_other = def!(self.code, 1, "setp.ne.u32", any, 0);
        put!(self.code, "@{is_other} bra {done};");
        let both = def!(self.code, 64, "ld.volatile.global.u64", format_args!("[{barrier}]"));
        let mark = self.code.low_half(both);
        let is_clean = def!(self.code, 1, "setp.eq.u32", mark, 0);
        put!(self.code, "@{is_clean} bra {done};");
        let Identity { serial, .. } = self.identity();
        let own = self.barrier_mark(serial);
        let is_earlier = def!(self.code, 1, "setp.ne.u32", mark, own);
        put!(self.code, "@{is_earlier} atom.global.cas.b64 {both}, [{barrier}], {both}, 0;");
        put!(self.code, "{done}:\nbar.sync 0;");
    }
}
