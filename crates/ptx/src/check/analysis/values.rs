//! Gives each value that a register can hold a name of its own, as SSA form does, but leaves the
//! kernel as it is. Where several writes of a register meet, a new value starts.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::branches::Role;
use super::graph::{BlockId, Graph};
use super::slice::Slice;
use crate::check::ir::*;
use crate::check::opcode::{Opcode, Operation};
use crate::check::region::RegionId;
use crate::{Literal, Operand};

/// A register with more writes than this counts as changing in every loop.
const MOST_WRITES: usize = 8;

/// A value's sources have lower numbers than it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ValueId(pub usize);

/// A place in the kernel. Of two that dominate a third, the lesser dominates the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Point(pub BlockId, pub Step);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    /// Where a loop is entered from outside, just before its header.
    LoopEntry,
    Start,
    /// After the operation with this index.
    After(usize),
}

/// What is the same throughout the life of a thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fixed<'t> {
    Constant(u64),
    /// The address of a region, plus an offset.
    Address(RegionId, u64),
    /// The bits at an offset into a parameter.
    Param(RegionId, u64),
    /// A special register, and its component.
    Special(&'t str, Option<char>),
}

#[derive(Clone, Debug)]
pub enum Definition<'t> {
    Fixed(Fixed<'t>),
    /// The result of integer arithmetic, at the operation with this index. Unless the operation is
    /// `Other`, the values of its sources follow.
    Computed(usize, Operation, Vec<ValueId>),
    /// What a register holds at a point where several of its writes can arrive.
    Incoming(Reg),
    /// Any other result, of which only this many low bits can be set.
    Opaque(u32),
}

#[derive(Clone, Debug)]
pub struct Value<'t> {
    pub definition: Definition<'t>,
    pub bits: u32,
    /// Where the kernel makes it, and the register that has it from there on. `None` if it is fixed.
    pub holder: Option<(Point, Reg)>,
    /// The earliest point at which it could be computed.
    pub ready: Point,
}

/// What the range analysis goes through, in order.
pub enum Event {
    Define(ValueId),
    Write(Reg, ValueId),
}

pub struct Values<'t> {
    pub all: Vec<Value<'t>>,
    pub events: Vec<Event>,
    /// The registers that may be read before they are written, and so must start as zero.
    pub unwritten: Vec<Reg>,
    /// The copies that keep values whose own registers are written again: at each point, each value
    /// with the register that its holder is copied from.
    pub copies: HashMap<Point, Vec<(ValueId, Reg)>>,
    /// The values that are first named in each block.
    pub of_block: Vec<Range<usize>>,
    /// The value that each block's branch reads.
    pub conditions: Vec<Option<ValueId>>,
    /// For an incoming value, what its register holds at the end of that block.
    pub outgoing: HashMap<ValueId, ValueId>,
    /// For each operation, the values of the registers that it reads.
    reads: Vec<Vec<(Reg, ValueId)>>,
}

/// How the reachable code writes a register.
#[derive(Clone, Default)]
struct Writes {
    /// The block of each write.
    blocks: Vec<BlockId>,
    /// The block of the first write that has no guard.
    first_certain: Option<BlockId>,
    may_be_unwritten: bool,
}

impl Writes {
    /// Whether the register keeps its one value.
    fn is_single(&self) -> bool {
        self.blocks.len() == 1 && self.first_certain.is_some() && !self.may_be_unwritten
    }
}

fn find_writes(kernel: &Kernel<'_>, graph: &Graph) -> Vec<Writes> {
    let mut all = vec![Writes::default(); kernel.names.registers.len()];
    let read = |writes: &mut Writes, block| {
        let is_written = writes.first_certain.is_some_and(|first| graph.dominates(first, block));
        writes.may_be_unwritten |= !is_written;
    };
    for (id, block) in graph.blocks.iter().enumerate() {
        for op in &kernel.ops[block.ops.clone()] {
            for input in op.inputs() {
                read(&mut all[input.index], id);
            }
            for output in op.outputs() {
                let writes = &mut all[output.index];
                writes.blocks.push(id);
                if op.inst().is_none_or(|inst| inst.guard.is_none()) {
                    writes.first_certain.get_or_insert(id);
                }
            }
        }
        if let Some(input) = block.end.input() {
            read(&mut all[input.index], id);
        }
    }
    all
}

struct Builder<'k, 't> {
    graph: &'k Graph,
    names: &'k mut Names,
    writes: Vec<Writes>,
    values: Values<'t>,
    block: BlockId,
    /// The first block of its sequence, and the registers that the arms of that have written so far.
    head: BlockId,
    written_in_arms: HashSet<Reg>,
    /// The values of the registers that have one write, and of the others within that sequence.
    singles: HashMap<Reg, ValueId>,
    current: HashMap<Reg, ValueId>,
    fixed: HashMap<(Fixed<'t>, u32), ValueId>,
    incoming: HashMap<(Point, Reg), ValueId>,
    /// What the current block has computed.
    computed: HashMap<(Operation, Vec<ValueId>), ValueId>,
}

impl<'t> Values<'t> {
    /// Names the values of the registers in `control`. Their holders are added to `names`.
    pub fn new(
        kernel: &Kernel<'t>,
        graph: &Graph,
        roles: &[Role],
        control: &Slice,
        names: &mut Names,
    ) -> Self {
        let writes = find_writes(kernel, graph);
        let mut unwritten = kernel.names.registers.clone();
        unwritten.retain(|register| writes[register.index].may_be_unwritten);
        let values = Self {
            all: Vec::new(),
            events: Vec::new(),
            unwritten,
            copies: HashMap::new(),
            of_block: Vec::new(),
            conditions: Vec::new(),
            outgoing: HashMap::new(),
            reads: vec![Vec::new(); kernel.ops.len()],
        };
        let mut builder = Builder {
            graph,
            names,
            writes,
            values,
            block: 0,
            head: 0,
            written_in_arms: HashSet::new(),
            singles: HashMap::new(),
            current: HashMap::new(),
            fixed: HashMap::new(),
            incoming: HashMap::new(),
            computed: HashMap::new(),
        };
        for (block, &role) in roles.iter().enumerate() {
            builder.block = block;
            if role == Role::Head {
                builder.start_sequence();
            }
            builder.add_block(kernel, control);
            if let Role::Arm { .. } = role {
                // Mutant: skip.
                builder.leave_arm(kernel);
            }
        }
        builder.values
    }

    pub fn get(&self, id: ValueId) -> &Value<'t> {
        &self.all[id.0]
    }

    /// The values of the registers that an operation's check or integer result depends on.
    pub fn reads(&self, op: usize) -> &[(Reg, ValueId)] {
        &self.reads[op]
    }

    /// The value of one of those.
    pub fn read(&self, op: usize, register: Reg) -> ValueId {
        let found = self.reads[op].iter().find(|read| read.0 == register);
        found.expect("the slice has all that a check depends on").1
    }
}

impl<'t> Builder<'_, 't> {
    fn start_sequence(&mut self) {
        self.head = self.block;
        self.written_in_arms = HashSet::new();
        self.current = HashMap::new();
    }

    /// Forgets the values that the current block has named, as it may not have run.
    fn leave_arm(&mut self, kernel: &Kernel<'t>) {
        let ops = &kernel.ops[self.graph.blocks[self.block].ops.clone()];
        self.written_in_arms.extend(ops.iter().flat_map(Op::outputs));
        for register in &self.written_in_arms {
            self.current.remove(register);
        }
    }

    fn add_block(&mut self, kernel: &Kernel<'t>, control: &Slice) {
        let block = &self.graph.blocks[self.block];
        let first = self.values.all.len();
        self.computed = HashMap::new();
        for at in block.ops.clone() {
            let op = &kernel.ops[at];
            let inputs = match op.inst() {
                Some(Inst { opcode: Opcode::Integer(_), .. }) if control.ops[at] => op.inputs(),
                Some(inst) => inst.accesses.iter().flat_map(Access::inputs).collect(),
                None => op.inputs(),
            };
            self.values.reads[at] =
                inputs.into_iter().map(|input| (input, self.read(input))).collect();
            let outputs = op.outputs();
            let copyable = op.inst().filter(|inst| inst.guard.is_none() && outputs.len() == 1);
            for &output in outputs.iter().filter(|output| control.registers[output.index]) {
                let known = copyable.and_then(|inst| self.result(at, inst, output));
                let value = known.unwrap_or_else(|| self.opaque(at, op, output));
                self.write(output, value);
            }
        }
        let condition = block.end.input().map(|input| self.read(input));
        self.values.conditions.push(condition);
        self.values.of_block.push(first..self.values.all.len());
        for id in (first..self.values.all.len()).map(ValueId) {
            if let Definition::Incoming(register) = self.values.get(id).definition {
                self.values.outgoing.insert(id, self.current[&register]);
            }
        }
    }

    fn write(&mut self, register: Reg, value: ValueId) {
        if self.writes[register.index].is_single() {
            self.singles.insert(register, value);
        } else {
            self.current.insert(register, value);
            self.values.events.push(Event::Write(register, value));
        }
    }

    fn read(&mut self, register: Reg) -> ValueId {
        if let Some(&known) = self.singles.get(&register).or(self.current.get(&register)) {
            return known;
        }
        // A register that a loop does not write has one value throughout that loop.
        // Mutant: `&self.writes[register.index].blocks[..0]`.
        let blocks = &self.writes[register.index].blocks;
        let keeps_value = |&header: &BlockId| {
            blocks.len() <= MOST_WRITES
                && !blocks.iter().any(|&block| self.graph.is_in_loop(block, header))
        };
        // Mutant: `self.head`.
        let block = if self.written_in_arms.contains(&register) { self.block } else { self.head };
        let point = match self.graph.blocks[self.block].header.filter(keeps_value) {
            Some(header) => Point(header, Step::LoopEntry),
            None => Point(block, Step::Start),
        };
        let value = match self.incoming.get(&(point, register)) {
            Some(&known) => known,
            None => self.add(Definition::Incoming(register), register, point, point),
        };
        self.incoming.insert((point, register), value);
        self.current.insert(register, value);
        value
    }

    /// Adds a value that `register` has at a point.
    fn add(
        &mut self,
        definition: Definition<'t>,
        register: Reg,
        at: Point,
        ready: Point,
    ) -> ValueId {
        let id = ValueId(self.values.all.len());
        let mut holder = register;
        if !self.writes[register.index].is_single() {
            holder = self.names.register(register.bits);
            self.values.copies.entry(at).or_default().push((id, register));
        }
        let holder = Some((at, holder));
        self.values.all.push(Value { definition, bits: register.bits, holder, ready });
        self.values.events.push(Event::Define(id));
        id
    }

    fn fixed(&mut self, fixed: Fixed<'t>, bits: u32) -> ValueId {
        let Values { all, events, .. } = &mut self.values;
        *self.fixed.entry((fixed, bits)).or_insert_with(|| {
            let ready = Point(0, Step::LoopEntry);
            all.push(Value { definition: Definition::Fixed(fixed), bits, holder: None, ready });
            events.push(Event::Define(ValueId(all.len() - 1)));
            ValueId(all.len() - 1)
        })
    }

    fn opaque(&mut self, at: usize, op: &Op<'t>, output: Reg) -> ValueId {
        // A load that is skipped gives zero only if it has no guard and reads none of its outputs.
        let load = op.inst().filter(|inst| {
            inst.opcode == Opcode::Load && inst.guard.is_none() && !inst.inputs().contains(&output)
        });
        let ty = load.and_then(Inst::ty).filter(|ty| matches!(ty.name, "u8" | "u16" | "u32"));
        let point = Point(self.block, Step::After(at));
        self.add(Definition::Opaque(ty.map_or(output.bits, |ty| ty.bits)), output, point, point)
    }

    /// The value of an instruction's one output, if a copy of the instruction would give the same.
    fn result(&mut self, at: usize, inst: &Inst<'t>, output: Reg) -> Option<ValueId> {
        plain_register(&inst.operands[0])?;
        let is_word = matches!(output.bits, 16 | 32 | 64);
        let operation = match (inst.opcode, inst.named_load()) {
            (Opcode::Integer(operation), _) => operation,
            (_, Some((param, offset))) if is_word && inst.ty()?.bits == output.bits => {
                return Some(self.fixed(Fixed::Param(param, offset), output.bits));
            }
            (_, Some(_)) => Operation::Other,
            (_, None) => return None,
        };
        let names = inst.sources().iter().flat_map(Operand::names);
        if !names.into_iter().all(|name| name.is_fixed() || name.register().is_some()) {
            return None;
        }
        let (operation, sources) = match self.sources(at, inst, operation, output) {
            Some(sources) if matches!(operation, Operation::Move(_)) => return Some(sources[0]),
            Some(sources) => (operation, sources),
            None => (Operation::Other, Vec::new()),
        };
        let key = (operation, sources);
        if let Some(&known) = self.computed.get(&key).filter(|_| operation != Operation::Other) {
            return Some(known);
        }
        let inputs = self.values.reads[at].iter().map(|&(_, value)| self.values.get(value).ready);
        let ready = inputs.max().unwrap_or(Point(0, Step::LoopEntry));
        let definition = Definition::Computed(at, operation, key.1.clone());
        let value = self.add(definition, output, Point(self.block, Step::After(at)), ready);
        self.computed.insert(key, value);
        Some(value)
    }

    /// The values of an instruction's sources, if all its operands have the operation's widths.
    fn sources(
        &mut self,
        at: usize,
        inst: &Inst<'t>,
        operation: Operation,
        output: Reg,
    ) -> Option<Vec<ValueId>> {
        let widths = operation.widths(inst.sources().len())?;
        if widths[0] != output.bits {
            return None;
        }
        let is_move = matches!(operation, Operation::Move(32 | 64));
        let is_conversion = matches!(operation, Operation::Convert { .. });
        let mut sources = Vec::new();
        for (operand, &bits) in inst.sources().iter().zip(&widths[1..]) {
            let fixed = match *operand {
                Operand::Name(Name::Reg(register)) => {
                    let is_wider = is_conversion && (bits..=64).contains(&register.bits);
                    if register.bits != bits && !is_wider {
                        return None;
                    }
                    sources.push(self.values.read(at, register));
                    continue;
                }
                Operand::Literal(Literal::Integer(literal)) => {
                    Fixed::Constant(in_bits(literal, bits)?)
                }
                Operand::Name(Name::Region(region)) if is_move => Fixed::Address(region, 0),
                Operand::Offset(Name::Region(region), offset) if is_move && offset < 1 << 31 => {
                    Fixed::Address(region, offset)
                }
                Operand::Name(Name::Special(name)) if is_move && bits == 32 => {
                    Fixed::Special(name, None)
                }
                Operand::Component(Name::Special(name), axis) if is_move && bits == 32 => {
                    Fixed::Special(name, Some(axis))
                }
                _ => return None,
            };
            sources.push(self.fixed(fixed, bits));
        }
        Some(sources)
    }
}

/// The low bits of a literal, if it fits a signed or an unsigned word of that many.
fn in_bits(literal: u64, bits: u32) -> Option<u64> {
    let fits = (-(1i128 << (bits - 1))..1 << bits).contains(&i128::from(literal as i64));
    (fits && bits >= 16).then_some(literal & (u64::MAX >> (64 - bits)))
}
