//! Keeps an instruction from making an access whose check has failed, with no branch.

use super::Emitter;
use super::code::{def, put};
use crate::check::PREFIX;
use crate::check::ir::{Access, Inst, Name, Reg};
use crate::check::opcode::Opcode;
use crate::check::region::Storage;
use crate::{Operand, Space};

/// The bytes of the widest load or store.
const WIDEST: u64 = 128;

/// The global memory that failed loads read, and that failed writes go to.
pub fn declarations() -> String {
    let declare = |name| format!(".global .align {WIDEST} .b8 {PREFIX}{name}[{WIDEST}];\n");
    declare("zeros") + &declare("discarded")
}

impl Emitter<'_, '_> {
    /// Writes an instruction that runs only if all of `passes` are true.
    pub(super) fn predicated(&mut self, inst: &Inst<'_>, mut passes: Vec<Reg>) {
        // Without this, `ptxas` would keep an output's old value for the case of a skip.
        if !passes.is_empty() && inst.guard.is_none() {
            let inputs = inst.inputs();
            for output in inst.outputs().into_iter().filter(|output| !inputs.contains(output)) {
                self.code.clear(output);
            }
        }
        // Mutant: `passes = Vec::from_iter(inst.guard)`.
        passes.extend(inst.guard);
        let text = self.symbols.text_of(inst);
        if passes.is_empty() {
            self.code.line(text);
        } else {
            let runs = self.code.all(passes);
            put!(self.code, "@{runs} {text}");
        }
    }

    /// Whether there is memory that an instruction may access in place of what fails its check. It
    /// is the start of the region, unless that is in global memory.
    pub(super) fn can_redirect(&self, inst: &Inst<'_>) -> bool {
        let has_room = |access: &Access| {
            let region = self.facts.kernel.region(access.region.expect("`targets` has set it"));
            match (region.space, region.storage) {
                _ if access.extra.is_some() => false,
                (Space::Global, _) => true,
                (_, Storage::DynamicShared) => {
                    access.active.is_none() && access.align <= region.certain_align()
                }
                _ => region.allows(0, access.bytes, access.writes),
            }
        };
        let is_mbarrier = matches!(inst.opcode, Opcode::MbarrierTest | Opcode::MbarrierUpdate);
        // Mutant: `inst.guard.is_none() && !is_mbarrier`.
        inst.guard.is_none() && !is_mbarrier && inst.accesses.iter().all(has_room)
    }

    /// The bytes of dynamic shared memory that `redirected` needs for an instruction.
    pub(super) fn dynamic_bytes(&self, inst: &Inst<'_>) -> u64 {
        let is_dynamic = |access: &&Access| {
            access
                .region
                .is_some_and(|id| self.facts.kernel.region(id).storage == Storage::DynamicShared)
        };
        inst.accesses.iter().filter(is_dynamic).map(|access| access.bytes).max().unwrap_or(0)
    }

    /// Writes an instruction that accesses such memory unless all of `passes` are true.
    pub(super) fn redirected(&mut self, inst: &Inst<'_>, passes: Vec<Reg>) {
        let is_allowed = self.code.all(passes);
        let mut inst = inst.clone();
        for alternatives in inst.accesses.chunk_by(|a, b| a.operand == b.operand) {
            let Access { operand, base, offset, space, writes, region, .. } = alternatives[0];
            let symbol = match (space, region) {
                (Some(Space::Global), _) | (_, None) if writes => format!("{PREFIX}discarded"),
                (Some(Space::Global), _) | (_, None) => format!("{PREFIX}zeros"),
                (_, Some(region)) => self.symbols.of(region).into(),
            };
            let bits = base.bits;
            let other = def!(self.code, bits, "mov.u{bits}", symbol);
            let own = self.code.plus(base, offset);
            // Mutant: `own`.
            let address = def!(self.code, bits, "selp.b{bits}", own, other, is_allowed);
            inst.operands[operand] = Operand::Address(Some(Name::Reg(address)), 0);
        }
        self.code.line(self.symbols.text_of(&inst));
    }
}
