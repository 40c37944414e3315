//! Replaces what cannot be checked as it stands: bulk copies, barriers with a thread count, and the
//! memory that the driver keeps for cooperative groups.

use std::sync::LazyLock;

use super::{Lowering, Step, cannot_check};
use crate::check::ir::*;
use crate::check::region::{Layout, Region, RegionId, Storage};
use crate::{Instruction, Item, Literal, Module, Operand, Space};

/// How a bulk copy to shared memory signals its end.
const COMPLETES_BYTES: &str = "mbarrier::complete_tx::bytes";

static BUILTINS: LazyLock<Module<'static>> =
    LazyLock::new(|| Module::read(include_bytes!("builtins.ptx")).expect("a test reads it"));

/// The bytes of `cooperative_groups::details::multi_warp_scratch`.
const TILE_SCRATCH_BYTES: u64 = 288;
const NAMED_BARRIERS: u64 = 16;
/// What `clear_128_bytes` clears, which has room for a word for each of them.
const BARRIER_STATE_BYTES: u64 = 128;
/// The static shared memory that a kernel can have on any GPU.
const STATIC_SHARED_BYTES: u64 = 48 << 10;

#[derive(Default)]
pub struct NamedBarriers {
    /// One bit for each barrier that some instruction uses for the whole block or for a reduction.
    /// All uses of such a barrier stay the hardware's.
    native: u32,
    /// The registers that the kernel's entry gives `native`, and the address of the others' state.
    registers: Option<(Reg, Reg)>,
}

impl<'t> Lowering<'_, '_, 't> {
    fn call_builtin(&mut self, name: &str, args: &[Arg<'t>]) -> Step {
        let function = BUILTINS.items.iter().find_map(|item| match item {
            Item::Function(function) if function.name == name => Some(function),
            _ => None,
        });
        self.is_in_builtin = true;
        self.inline(function.expect("`builtins.ptx` has it"), &[], args)?;
        self.is_in_builtin = false;
        Ok(())
    }

    pub(super) fn bulk_copy(&mut self, written: &Instruction<'t>) -> Step {
        let refusal = || cannot_check(&written.name());
        let mut modifiers = written.modifiers.clone();
        let mut operands = self.operands(&written.operands)?;
        if modifiers.last() == Some(&"L2::cache_hint") {
            modifiers.pop();
            operands.pop();
        }
        let (name, widths): (_, &[_]) = match modifiers[..] {
            // The copies to global memory have ended by then.
            ["async", "bulk", "commit_group" | "wait_group", ..] => return Ok(()),
            // An address in another block's shared memory fails its check.
            ["async", "bulk", "shared::cluster" | "shared::cta", "global", COMPLETES_BYTES] => {
                ("copy_to_shared", &[32, 64, 32, 32])
            }
            ["async", "bulk", "global", "shared::cta", "bulk_group"] => {
                ("copy_to_global", &[64, 32, 32])
            }
            _ => return Err(refusal()),
        };
        if operands.len() != widths.len() {
            return Err(refusal());
        }
        let mut args: Vec<Arg<'t>> = Vec::new();
        for (operand, &bits) in operands.iter().zip(widths) {
            args.push(self.number_in(operand, bits).ok_or_else(refusal)?.into());
        }
        let rest = self.kernel.define(32, "and.b32", &[args[2].clone(), integer(15)]);
        let is_whole = self.kernel.define(1, "setp.eq.u32", &[rest.into(), integer(0)]);
        let what = "gave a bulk copy a size that is no multiple of 16 bytes";
        self.kernel.push(Kind::Require(is_whole, what));
        self.call_builtin(name, &args)
    }

    /// A new register with an operand's value, or with the address that it stands for.
    fn number_in(&mut self, operand: &Arg<'t>, bits: u32) -> Option<Reg> {
        let (value, offset) = match *operand {
            Operand::Address(name, offset) => (Operand::Name(name?), offset),
            _ => (operand.clone(), 0),
        };
        if let Operand::Name(Name::Region(id)) = value {
            self.kernel.regions[id.0].is_address_taken = true;
        }
        let (copy, add) = match (bits, plain_register(&value)) {
            (32, Some(Reg { bits: 64, .. })) => ("cvt.u32.u64", "add.s32"),
            (32, _) => ("mov.u32", "add.s32"),
            _ => ("mov.u64", "add.s64"),
        };
        let value = self.kernel.define(bits, copy, &[value]);
        Some(self.kernel.define(bits, add, &[value.into(), integer(offset)]))
    }

    pub(super) fn barrier(&mut self, guard: Option<Reg>, written: &Instruction<'t>) -> Step {
        let operands = self.operands(&written.operands)?;
        let modifiers = written.modifiers.clone();
        let is_of_block = !written.has("warp") && !written.has("cluster");
        match &operands[..] {
            [id, threads] if is_of_block && !written.has("red") => {
                return self.guarded(guard, |this| this.named_barrier(written, id, threads));
            }
            [id] | [_, id, _] | [_, id, _, _] if is_of_block => {
                self.named_barriers.native |= match *id {
                    Operand::Literal(Literal::Integer(id)) => 1 << (id % NAMED_BARRIERS),
                    _ => u32::MAX,
                };
            }
            _ => {}
        }
        self.add(guard, written.opcode, modifiers, operands)
    }

    fn named_barrier(
        &mut self,
        written: &Instruction<'t>,
        id: &Arg<'t>,
        threads: &Arg<'t>,
    ) -> Step {
        let kernel = &mut self.kernel;
        let new_registers = || (kernel.names.register(32), kernel.names.register(32));
        let (native, state) = *self.named_barriers.registers.get_or_insert_with(new_registers);
        let number = kernel.define(32, "and.b32", &[id.clone(), integer(NAMED_BARRIERS - 1)]);
        let shifted = kernel.define(32, "shr.u32", &[native.into(), number.into()]);
        let bit = kernel.define(32, "and.b32", &[shifted.into(), integer(1)]);
        let is_native = kernel.define(1, "setp.ne.u32", &[bit.into(), integer(0)]);
        let is_replaced = kernel.define(1, "not.pred", &[is_native.into()]);
        let operands = vec![id.clone(), threads.clone()];
        self.add(Some(is_native), written.opcode, written.modifiers.clone(), operands)?;
        let waits = integer((!written.has("arrive")).into());
        let args = [state.into(), number.into(), threads.clone(), waits];
        self.guarded(Some(is_replaced), |this| this.call_builtin("named_barrier", &args))
    }

    /// Puts the start of the shared state that the replacements need before the rest of the kernel.
    pub(super) fn start_builtins(&mut self) -> Step {
        let rest = std::mem::take(&mut self.kernel.ops);
        let mut added = 0;
        if let NamedBarriers { native, registers: Some((mask, state)) } = self.named_barriers {
            let region = Region::new(Storage::Own, Space::Shared, BARRIER_STATE_BYTES, 16);
            added += region.size;
            let region = self.kernel.add_region(region);
            self.add(None, "mov", vec!["u32"], vec![mask.into(), integer(native.into())])?;
            self.add(None, "mov", vec!["u32"], vec![state.into(), region.into()])?;
            self.call_builtin("clear_128_bytes", &[state.into()])?;
        }
        // Tiles update the barriers at its start before they write them.
        if let Some(scratch) = self.tile_scratch {
            added += TILE_SCRATCH_BYTES;
            let start = self.kernel.define(32, "mov.u32", &[scratch.into()]);
            self.call_builtin("clear_128_bytes", &[start.into()])?;
        }
        self.kernel.ops.extend(rest);
        let size = Layout::of(&self.kernel.regions, Space::Shared).size;
        if size > STATIC_SHARED_BYTES && size - added <= STATIC_SHARED_BYTES {
            return Err(format!(
                "its barriers need {added} more bytes of static shared memory than it has left"
            ));
        }
        Ok(())
    }

    /// Tiles of more than 32 threads use shared memory that CUDA reserves. They get their own.
    pub(super) fn tile_scratch(&mut self) -> RegionId {
        let region = Region::new(Storage::Own, Space::Shared, TILE_SCRATCH_BYTES, 16);
        *self.tile_scratch.get_or_insert_with(|| self.kernel.add_region(region))
    }

    /// The low and the high half of the address that `grid.sync()` reads from `%envreg2` and
    /// `%envreg1`. Other kernels share the driver's barrier, so a checked kernel has its own.
    pub(super) fn grid_barrier_halves(&mut self) -> [Reg; 2] {
        let kernel = &mut self.kernel;
        let region = Region::new(Storage::GridBarrier, Space::Global, 8, 8);
        let barrier = *self.grid_barrier.get_or_insert_with(|| kernel.add_region(region));
        let own = kernel.define(64, "mov.u64", &[barrier.into()]);
        let address = kernel.define(64, "cvta.global.u64", &[own.into()]);
        let halves = [kernel.names.register(32), kernel.names.register(32)];
        let unpacked = Operand::Vector(halves.map(Arg::from).into());
        kernel.push(Kind::Inst(Inst::new("mov.b64", vec![unpacked, address.into()])));
        kernel.barrier_halves.extend(halves.map(|half| (half, barrier)));
        halves
    }
}
