//! Calls, returns and the stack.

use super::time_slice::{Flow, TimeSlice};
use super::warp::{Frame, LaneGroup};
use super::{Outcome, POISON, POISON_BYTE, lane_fault};
use crate::ir::{
    CALLER_TOP, Code, FRAME, Function, Kind, LANES, Op, Row, Slot, Src, lanes, window,
};
use crate::{FaultKind, limits};

/// Copies parameters from one frame of a stack to another.
fn pass(stack: &mut [u8], (from, sources): (usize, &[Slot]), (to, targets): (usize, &[Slot])) {
    for (source, target) in sources.iter().zip(targets) {
        let start = from - source.depth;
        stack.copy_within(start..start + source.size.min(target.size), to - target.depth);
    }
}

impl TimeSlice<'_, '_> {
    fn pinned(&self, register: u32, lane: usize) -> usize {
        self.registers.row(Src::Register(register))[lane] as usize
    }

    /// The new part holds parameters up to `locals`.
    fn grow_stack(&mut self, lane: usize, locals: usize, top: usize) -> Outcome {
        let uncharged = top.saturating_sub(*self.stack_charged);
        if top > limits::LOCAL_BYTES || !self.memory.grid.budget.take(uncharged * LANES) {
            let message = format!("no room for a stack of {top} bytes");
            return lane_fault(FaultKind::StackOverflow, lane, message);
        }
        *self.stack_charged += uncharged;
        let (thread, old) = (self.first_thread + lane, self.stacks[lane].len());
        self.checks.iter_mut().for_each(|checks| checks.grow_stack(thread, old, locals));
        self.stacks[lane].resize(top, POISON_BYTE);
        Ok(())
    }

    pub(super) fn call(
        &mut self,
        op: &Op,
        group: &mut LaneGroup,
        params: &[Slot],
        results: &[Slot],
    ) -> Outcome<Flow> {
        let functions = &self.memory.grid.module.functions;
        let (address, mask) = self.lanes_matching_first(group, op.src[0], u64::MAX);
        self.split(group, mask, 0);
        let mut index = address.wrapping_sub(window::FUNCTION) as usize;
        if let Some(&Function { code: Code::Alias(original), .. }) = functions.get(index) {
            index = original;
        }
        let fits = |callee: &&Function| {
            (callee.params.len(), callee.results.len()) == (params.len(), results.len())
        };
        match functions.get(index).filter(fits).map(|callee| &callee.code) {
            Some(Code::Ops(_)) => return self.enter(group, index, params),
            Some(Code::Printf) if params.len() == 2 => {
                for lane in lanes(mask) {
                    let [format, values] = [0, 1].map(|index| self.argument(lane, params[index]));
                    let count = self.printf(lane, format, values)?;
                    self.give(lane, results, count as u64);
                }
            }
            Some(Code::Malloc) if params.len() == 1 => {
                for lane in lanes(mask) {
                    let address = self.memory.grid.host.malloc(self.argument(lane, params[0]));
                    self.give(lane, results, address);
                }
            }
            Some(Code::Free) if params.len() == 1 => {
                for lane in lanes(mask) {
                    let address = self.argument(lane, params[0]);
                    if let Some(Err(why)) = (address != 0).then(|| self.memory.global.free(address))
                    {
                        let message = format!("`free` of {address:#x}: {why}");
                        return lane_fault(FaultKind::IllegalAddress, lane, message);
                    }
                }
            }
            Some(Code::SetConditional) if params.len() == 2 => {
                for lane in lanes(mask) {
                    let [handle, value] = [0, 1].map(|index| self.argument(lane, params[index]));
                    if let Err(why) = self.memory.grid.host.set_conditional(handle, value as u32) {
                        let message = format!("`cudaGraphSetConditional` of {handle:#x}: {why}");
                        return lane_fault(FaultKind::IllegalAddress, lane, message);
                    }
                }
            }
            Some(Code::AssertFail) if params.len() == 5 => {
                let lane = group.first_lane();
                let arguments = [0, 1, 2, 3].map(|index| self.argument(lane, params[index]));
                return lane_fault(FaultKind::Assert, lane, self.assertion(lane, arguments)?);
            }
            _ => {
                let message = format!("a call of {address:#x}, which is no such function");
                return lane_fault(FaultKind::IllegalAddress, group.first_lane(), message);
            }
        }
        group.frame.pc += 1;
        Ok(Flow::Choose)
    }

    fn argument(&self, lane: usize, slot: Slot) -> u64 {
        let bytes = &self.stacks[lane][self.pinned(FRAME, lane) - slot.depth..][..slot.size.min(8)];
        bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
    }

    fn give(&mut self, lane: usize, results: &[Slot], value: u64) {
        for slot in results {
            let (start, size) = (self.pinned(FRAME, lane) - slot.depth, slot.size.min(8));
            self.stacks[lane][start..start + size].copy_from_slice(&value.to_le_bytes()[..size]);
        }
    }

    fn enter(&mut self, group: &mut LaneGroup, function: usize, params: &[Slot]) -> Outcome<Flow> {
        let grid = self.memory.grid;
        let callee = &grid.module.functions[function];
        let base = group.frame.base + grid.module.functions[group.frame.function].registers;
        let missing = (base + callee.registers).saturating_sub(self.registers.rows.len());
        if group.callers.len() == limits::CALL_DEPTH
            || !grid.budget.take(missing * size_of::<Row>())
        {
            let message = format!("no room for {} nested calls", group.callers.len() + 1);
            return lane_fault(FaultKind::StackOverflow, group.first_lane(), message);
        }
        self.registers.rows.extend(std::iter::repeat_n([POISON; LANES], missing));

        let outer = *self.registers.row(Src::Register(FRAME));
        self.registers.base = base;
        self.registers.poison(callee.registers, group.mask);
        for lane in lanes(group.mask) {
            let top = self.stacks[lane].len();
            let frame = callee.frame.place(top);
            self.grow_stack(lane, frame, frame + callee.frame.local_bytes)?;
            pass(&mut self.stacks[lane], (outer[lane] as usize, params), (frame, &callee.params));
            self.registers.set(FRAME, lane, frame as u64);
            self.registers.set(CALLER_TOP, lane, top as u64);
        }
        group.callers.push(group.frame);
        group.frame = Frame { function, pc: 0, base };
        self.iterations_left -= 1;
        Ok(Flow::Choose)
    }

    pub(super) fn leave(&mut self, group: &mut LaneGroup) -> Flow {
        let module = self.memory.grid.module;
        let Some(caller) = group.callers.pop() else { return Flow::Ended };
        let Kind::Call { results, .. } = &caller.op(module).kind else {
            unreachable!("a caller waits at its call")
        };
        let formals = &module.functions[group.frame.function].results;
        for lane in lanes(group.mask) {
            let (inner, top) = (self.pinned(FRAME, lane), self.pinned(CALLER_TOP, lane));
            let outer = self.registers.rows[caller.base + FRAME as usize][lane] as usize;
            pass(&mut self.stacks[lane], (inner, formals), (outer, results));
            self.stacks[lane].truncate(top);
        }
        group.frame = Frame { pc: caller.pc + 1, ..caller };
        Flow::Choose
    }

    pub(super) fn alloca(&mut self, op: &Op, mask: u32, align: usize) -> Outcome {
        for lane in lanes(mask) {
            let start = self.stacks[lane].len().next_multiple_of(align);
            let size = self.registers.row(op.src[0])[lane] as usize;
            self.grow_stack(lane, start, start.saturating_add(size))?;
            self.registers.set(op.dst[0], lane, start as u64);
        }
        Ok(())
    }

    pub(super) fn restore_stack(&mut self, op: &Op, group: &LaneGroup) -> Outcome {
        let locals = self.memory.grid.module.functions[group.frame.function].frame.local_bytes;
        for lane in lanes(group.mask) {
            let top = self.registers.row(op.src[0])[lane] as usize;
            if !(self.pinned(FRAME, lane) + locals..=self.stacks[lane].len()).contains(&top) {
                let message = format!("{top:#x} is no saved top of the stack");
                return lane_fault(FaultKind::IllegalAddress, lane, message);
            }
            self.stacks[lane].truncate(top);
        }
        Ok(())
    }
}
