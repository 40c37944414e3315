//! The check of an address against its regions, and an access that has a check of its own.

use super::emit::{Emitter, def, put};
use super::ir::*;
use super::{Action, Target};
use crate::outline::source_name;
use crate::{Operand, Space};

impl<'t> Emitter<'_, 't> {
    /// How far an address is from the start of a region, in as many bits as it has.
    pub fn offset_in(&mut self, region: usize, address: Reg) -> Reg {
        let (Region { name, extent, .. }, bits) =
            (&self.kernel.regions[region], self.bits(address));
        let start = match extent {
            Extent::Buffer(_) => {
                let pointer = def!(self, 64, "ld.param.u64", format_args!("[{name}]"));
                def!(self, 64, "cvta.to.global.u64", pointer)
            }
            _ => def!(self, bits, "mov.u{bits}", name),
        };
        def!(self, bits, "sub.s{bits}", address, start)
    }

    /// The bytes of a region that may be read or written, as 64 bits.
    fn size_of(&mut self, region: usize, writes: bool) -> Reg {
        let Region { variable, extent, is_writable, .. } = &self.kernel.regions[region];
        match *extent {
            Extent::Buffer(param) => self.launch_word(2 + 2 * param + usize::from(writes)),
            Extent::Static if writes && !is_writable => def!(self, 64, "mov.u64", 0),
            Extent::Static => def!(self, 64, "mov.u64", variable.size),
            Extent::DynamicShared => {
                let size = def!(self, 32, "mov.u32", "%dynamic_smem_size");
                def!(self, 64, "cvt.u64.u32", size)
            }
        }
    }

    /// Whether `span` bytes, at least one, lie in a region at this offset.
    pub fn fits(&mut self, access: &Access, region: usize, offset: Reg, span: Reg) -> Reg {
        let (size, bits) = (self.size_of(region, access.writes), self.bits(offset));
        let last = def!(self, 64, "sub.s64", size, span);
        let count = def!(self, 64, "add.s64", last, 1);
        let mut count = def!(self, 64, "max.s64", count, 0);
        if bits == 32 {
            count = def!(self, 32, "cvt.u32.u64", count);
        }
        let fits = def!(self, 1, "setp.lt.u{bits}", offset, count);
        let space = self.kernel.regions[region].variable.space.name();
        self.note(format_args!("{space} {}", if access.writes { "write" } else { "read" }));
        fits
    }

    /// Whether `test` holds for any of an access's regions.
    pub fn any_region(
        &mut self,
        access: &Access,
        mut test: impl FnMut(&mut Self, usize) -> Reg,
    ) -> Reg {
        let each = Vec::from_iter(access.regions.iter().map(|&region| test(self, region)));
        let any = each.into_iter().reduce(|a, b| def!(self, 1, "or.pred", a, b));
        any.unwrap_or_else(|| def!(self, 1, "mov.pred", 0))
    }

    pub fn all(&mut self, each: impl IntoIterator<Item = Reg>) -> Reg {
        let all = each.into_iter().reduce(|a, b| def!(self, 1, "and.pred", a, b));
        all.unwrap_or_else(|| def!(self, 1, "mov.pred", 1))
    }

    /// Whether each of these is a multiple of `bytes`.
    pub fn are_aligned(&mut self, values: &[Reg], bytes: u64) -> Reg {
        let mut bits = def!(self, 32, "mov.b32", 0);
        for &value in values {
            let low =
                if self.bits(value) == 64 { def!(self, 32, "cvt.u32.u64", value) } else { value };
            bits = def!(self, 32, "or.b32", bits, low);
        }
        let rest = def!(self, 32, "and.b32", bits, bytes - 1);
        let is_aligned = def!(self, 1, "setp.eq.u32", rest, 0);
        self.note("alignment");
        is_aligned
    }

    pub fn plus(&mut self, base: Reg, offset: i64) -> Reg {
        let bits = self.bits(base);
        def!(self, bits, "add.s{bits}", base, offset)
    }

    /// An access's base, or a step of it, in as many bits as the access uses.
    pub fn narrowed(&mut self, access: &Access, value: Reg) -> Reg {
        let is_wider = access.space == Some(Space::Shared) && self.bits(value) == 64;
        if is_wider { def!(self, 32, "cvt.u32.u64", value) } else { value }
    }

    /// The instruction with the addresses that its checks are of.
    pub fn with_narrowed(&mut self, inst: &Inst<'t>, accesses: &[Access]) -> Inst<'t> {
        let mut inst = inst.clone();
        for access in accesses {
            let base = Name::Reg(self.narrowed(access, access.base));
            inst.operands[access.operand] = Operand::Address(Some(base), access.offset);
        }
        inst
    }

    /// A signed value as 64 bits.
    pub fn widen(&mut self, value: Reg) -> Reg {
        if self.bits(value) == 64 { value } else { def!(self, 64, "cvt.s64.s32", value) }
    }

    /// Writes an instruction that runs only if its accesses are allowed, and else gives zero.
    pub fn checked(&mut self, op: &Op<'t>, inst: &Inst<'t>, accesses: &[Access]) {
        let is_wanted = match inst.guard {
            Some((true, predicate)) => def!(self, 1, "not.pred", predicate),
            Some((false, predicate)) => def!(self, 1, "mov.pred", predicate),
            None => def!(self, 1, "mov.pred", 1),
        };
        let (mut inst, mut runs, used_lanes) =
            (self.with_narrowed(inst, accesses), is_wanted, self.used_lanes(inst));
        for access in accesses {
            let mut base = self.narrowed(access, access.base);
            if inst.is_collective() {
                base = self.address_of_row(&inst, is_wanted, base);
                inst.operands[access.operand] =
                    Operand::Address(Some(Name::Reg(base)), access.offset);
            }
            let address = self.plus(base, access.offset as i64);
            let bytes =
                used_lanes.map_or(access.bytes, |it| access.bytes / inst.lanes() * it as u64);
            let span = match access.length {
                Some(length) => def!(self, 64, "cvt.u64.u32", length),
                None => def!(self, 64, "mov.u64", bytes),
            };
            let is_inside = self.any_region(access, |it, region| {
                let offset = it.offset_in(region, address);
                it.fits(access, region, offset, span)
            });
            let is_aligned = self.are_aligned(&[address], access.bytes);
            let is_allowed = self.all([is_inside, is_aligned]);
            let is_refused = def!(self, 1, "not.pred", is_allowed);
            let mut fails = vec![is_wanted, is_refused];
            if let Some(length) = access.length {
                // A copy that reads nothing fills its destination with zeros, whatever its source.
                fails.push(def!(self, 1, "setp.ne.u32", length, 0));
                inst.operands[3] = def!(self, 32, "selp.u32", length, 0, is_allowed).into();
                let aligned = def!(self, 64, "and.b64", address, -(access.bytes as i64));
                inst.operands[1] = Operand::Address(Some(Name::Reg(aligned)), 0);
            } else {
                runs = self.all([runs, is_allowed]);
            }
            let fails = self.all(fails);
            self.report_access(fails, op.place, access, address, bytes);
        }
        if inst.is_collective() {
            runs = self.whole_warp(op.place, is_wanted, runs);
        }
        // Only a write with no guard tells `ptxas` that a register's old value is dead.
        let (outputs, inputs) = (op.outputs(), op.inputs());
        let is_dead = inst.guard.is_none() && !outputs.iter().any(|it| inputs.contains(it));
        if is_dead {
            self.give_defaults("", &outputs);
        }
        let is_skipped = def!(self, 1, "xor.pred", is_wanted, runs);
        inst.guard = Some((false, Name::Reg(runs)));
        match used_lanes {
            Some(count) => self.load_lanes(&inst, &accesses[0], count),
            None => put!(self, "{inst};"),
        }
        if !is_dead {
            self.give_defaults(&format!("@{is_skipped} "), &outputs);
        }
    }

    /// Writes the results of an instruction that is skipped.
    fn give_defaults(&mut self, guard: &str, outputs: &[Reg]) {
        for &output in outputs {
            match self.bits(output) {
                // A wait for a barrier that does not exist must end.
                1 => put!(self, "{guard}mov.pred {output}, 1;"),
                _ => self.clear(guard, output),
            }
        }
    }

    /// With fewer than four matrices, the last lanes have no row. They get the address of
    /// another's, since some GPUs need a valid one in each lane.
    fn address_of_row(&mut self, inst: &Inst<'t>, is_wanted: Reg, base: Reg) -> Reg {
        let rows = if inst.has("x1") {
            8
        } else if inst.has("x2") {
            16
        } else {
            return base;
        };
        let (lane, new) = (def!(self, 32, "mov.u32", "%laneid"), def!(self, 32, "mov.u32", base));
        let source = def!(self, 32, "and.b32", lane, rows - 1);
        put!(self, "@{is_wanted} shfl.sync.idx.b32 {new}, {base}, {source}, 31, -1;");
        new
    }

    /// Whether a warp's access may run. A lane that is absent would give an unchecked address.
    fn whole_warp(&mut self, place: Place<'_>, is_wanted: Reg, runs: Reg) -> Reg {
        let [is_whole, all_run] = [is_wanted, runs].map(|vote| {
            let lanes = def!(self, 32, "mov.b32", 0);
            put!(self, "@{is_wanted} vote.sync.ballot.b32 {lanes}, {vote}, -1;");
            def!(self, 1, "setp.eq.s32", lanes, -1)
        });
        let (is_partial, zero) =
            (def!(self, 1, "xor.pred", is_wanted, is_whole), def!(self, 64, "mov.u64", 0));
        let action = Action::Other("moved a matrix with only a part of a warp".into());
        self.report(&format!("@{is_partial} "), place, action, [zero; 2]);
        all_run
    }

    /// For a load that the compiler may have widened: how many lanes reach to the last one in use.
    fn used_lanes(&self, inst: &Inst<'t>) -> Option<usize> {
        let ("ld", Some(Operand::Vector(lanes))) = (inst.opcode, inst.operands.first()) else {
            return None;
        };
        let last =
            lanes.iter().rposition(|lane| registers_in(lane).any(|it| self.read.contains(&it)));
        Some(last.map_or(1, |last| last + 1))
            .filter(|&count| count < lanes.len().min(inst.lanes() as usize))
    }

    fn load_lanes(&mut self, inst: &Inst<'t>, access: &Access, count: usize) {
        let Operand::Vector(lanes) = &inst.operands[0] else { return };
        let base = self.narrowed(access, access.base);
        let (address, size) = (self.plus(base, access.offset as i64), access.bytes / inst.lanes());
        let mut scalar = inst.clone();
        scalar.modifiers.retain(|it| !matches!(*it, "v2" | "v4" | "v8"));
        for (index, lane) in (0..).zip(&lanes[..count]).filter(|it| registers_in(it.1).count() > 0)
        {
            scalar.operands =
                vec![lane.clone(), Operand::Address(Some(Name::Reg(address)), index * size)];
            put!(self, "{scalar};");
        }
    }

    fn report_access(
        &mut self,
        fails: Reg,
        place: Place<'_>,
        access: &Access,
        address: Reg,
        bytes: u64,
    ) {
        let after = self.label();
        put!(self, "@!{fails} bra {after};");
        let (target, numbers) = match access.regions[..] {
            [region] => {
                let offset = self.offset_in(region, address);
                (
                    Some(self.kernel.regions[region].target()),
                    [self.widen(offset), self.size_of(region, false)],
                )
            }
            _ => (None, [self.widen(address); 2]),
        };
        let action = Action::Access { writes: access.writes, bytes, align: access.bytes, target };
        self.report("", place, action, numbers);
        put!(self, "{after}:");
    }
}

impl Region<'_> {
    fn target(&self) -> Target {
        let name = source_name(self.variable.name);
        Target::Variable(match (self.extent, self.variable.space) {
            (Extent::Static, Space::Global) if !self.is_writable => {
                return Target::Constant(format!("the constant {name}"));
            }
            (Extent::Buffer(param), _) => return Target::Argument(param),
            (_, Space::Local) => "its local memory".into(),
            (_, Space::Param) => return Target::Constant("a parameter".into()),
            (_, Space::Shared) => format!("the shared array {name}"),
            _ => format!("the variable {name}"),
        })
    }
}
