//! A kernel as one list of operations, in which every name is resolved.

use std::collections::BTreeSet;
use std::fmt;

use super::{PREFIX, VariableUse};
use crate::{Instruction, Literal, Operand, Space, Variable};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name<'t> {
    Reg(Reg),
    /// A region's index, and its symbol if the module declares it.
    Region(usize, Option<&'t str>),
    /// A special register, or the sink `_`.
    Special(&'t str),
}

pub type Inst<'t> = Instruction<'t, Name<'t>>;
pub type Arg<'t> = Operand<Name<'t>>;
pub type Guard<'t> = Option<(bool, Name<'t>)>;

#[derive(Clone, Debug)]
pub struct Op<'t> {
    pub kind: Kind<'t>,
    pub place: Place<'t>,
}

#[derive(Clone, Debug)]
pub enum Kind<'t> {
    Label(Label),
    Branch(Guard<'t>, Label),
    /// `brx.idx`, whose index is in range.
    Switch(Reg, Vec<Label>),
    /// An instruction, with those of its accesses that need a check.
    Inst(Inst<'t>, Vec<Access>),
    /// Records a failure, and ends the thread.
    Fail(Guard<'t>, String),
    /// A call of `vprintf`, with the region of its arguments.
    Printf {
        format: Vec<u8>,
        arguments: Name<'t>,
        result: Reg,
    },
    NoUnroll,
}

/// Where an operation comes from: a source file, or else the PTX.
#[derive(Clone, Copy, Debug)]
pub struct Place<'t> {
    pub file: Option<&'t str>,
    pub line: u64,
}

/// An access at the sum of a register and an offset.
#[derive(Clone, Debug)]
pub struct Access {
    /// Its index among the instruction's operands.
    pub operand: usize,
    pub base: Reg,
    pub offset: u64,
    /// `None` for a generic address.
    pub space: Option<Space>,
    /// A power of two, which is also its alignment.
    pub bytes: u64,
    pub writes: bool,
    /// For the source of an asynchronous copy: how many of the bytes are read.
    pub length: Option<Reg>,
    /// The regions that it may lie in.
    pub regions: Vec<usize>,
}

/// Memory that the kernel may access.
#[derive(Clone, Debug)]
pub struct Region<'t> {
    pub variable: Variable<'t>,
    pub name: Name<'t>,
    pub extent: Extent,
    pub is_writable: bool,
    /// Whether the kernel can have a pointer into it.
    pub is_reachable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// The variable's own bytes.
    Static,
    DynamicShared,
    /// The buffer that the parameter with this index points to. Its `name` is that parameter.
    Buffer(usize),
}

#[derive(Default)]
pub struct Kernel<'t> {
    pub ops: Vec<Op<'t>>,
    /// The bits of each register.
    pub registers: Vec<u32>,
    pub labels: usize,
    /// The first are the parameters, in order.
    pub regions: Vec<Region<'t>>,
    /// The regions that an instruction with no check writes.
    pub written_unchecked: BTreeSet<usize>,
}

impl<'t> Kernel<'t> {
    /// The module's variables that it may use. Each access must have been given its regions.
    pub fn variable_uses(&self) -> Vec<VariableUse> {
        let mut written = self.written_unchecked.clone();
        for access in self.ops.iter().flat_map(Op::accesses).filter(|access| access.writes) {
            written.extend(&access.regions);
        }
        let mut uses = Vec::new();
        for (index, region) in self.regions.iter().enumerate() {
            if let (Name::Region(_, Some(symbol)), true) =
                (region.name, region.is_module_variable())
            {
                let writes = region.is_writable && written.contains(&index);
                uses.push(VariableUse { symbol: symbol.into(), writes });
            }
        }
        uses
    }

    pub fn register(&mut self, bits: u32) -> Reg {
        self.registers.push(bits);
        Reg(self.registers.len() - 1)
    }

    pub fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    /// Appends an instruction that has no access and writes a new register.
    pub fn define(&mut self, place: Place<'t>, bits: u32, name: &'t str, from: &[Arg<'t>]) -> Reg {
        let new = self.register(bits);
        let inst = instruction(name, [&[new.into()], from].concat());
        self.ops.push(Op { kind: Kind::Inst(inst, Vec::new()), place });
        new
    }
}

/// `name` is the opcode with its modifiers.
pub fn instruction<'t>(name: &'t str, operands: Vec<Arg<'t>>) -> Inst<'t> {
    let mut words = name.split('.');
    let opcode = words.next().unwrap_or_default();
    Inst { guard: None, opcode, modifiers: words.collect(), operands }
}

pub fn integer<'t>(value: u64) -> Arg<'t> {
    Operand::Literal(Literal::Integer(value))
}

pub fn registers_in(operand: &Arg<'_>) -> impl Iterator<Item = Reg> + use<> {
    Vec::from_iter(operand.names().into_iter().filter_map(Name::register)).into_iter()
}

impl Region<'_> {
    /// Whether it is a variable of the module's in global or constant memory.
    pub fn is_module_variable(&self) -> bool {
        matches!(self.name, Name::Region(_, Some(_))) && self.variable.space == Space::Global
    }
}

impl Name<'_> {
    pub fn register(self) -> Option<Reg> {
        if let Self::Reg(register) = self { Some(register) } else { None }
    }
}

impl From<Reg> for Arg<'_> {
    fn from(register: Reg) -> Self {
        Self::Name(Name::Reg(register))
    }
}

impl<'t> Op<'t> {
    pub fn inst(&self) -> Option<&Inst<'t>> {
        if let Kind::Inst(inst, _) = &self.kind { Some(inst) } else { None }
    }

    pub fn accesses(&self) -> &[Access] {
        if let Kind::Inst(_, accesses) = &self.kind { accesses } else { &[] }
    }

    pub fn guard(&self) -> Guard<'t> {
        match self.kind {
            Kind::Branch(guard, _) | Kind::Fail(guard, _) | Kind::Inst(Inst { guard, .. }, _) => {
                guard
            }
            _ => None,
        }
    }

    /// The registers that it writes.
    pub fn outputs(&self) -> Vec<Reg> {
        match &self.kind {
            Kind::Inst(inst, _) if inst.has_output() => registers_in(&inst.operands[0]).collect(),
            Kind::Printf { result, .. } => vec![*result],
            _ => Vec::new(),
        }
    }

    /// The registers that it reads, with its guard.
    pub fn inputs(&self) -> Vec<Reg> {
        let mut all = Vec::from_iter(self.guard().and_then(|(_, name)| name.register()));
        match &self.kind {
            Kind::Inst(inst, _) => all.extend(inst.sources().iter().flat_map(registers_in)),
            Kind::Switch(index, _) => all.push(*index),
            _ => {}
        }
        all
    }

    /// Whether it is a label or may jump, and so lies between basic blocks.
    pub fn is_control(&self) -> bool {
        matches!(self.kind, Kind::Label(_) | Kind::Branch(..) | Kind::Switch(..) | Kind::Fail(..))
    }
}

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%_{}", self.0)
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PREFIX}label{}", self.0)
    }
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reg(register) => register.fmt(f),
            Self::Region(index, None) => write!(f, "{PREFIX}region{index}"),
            Self::Region(_, Some(name)) | Self::Special(name) => f.write_str(name),
        }
    }
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.file.and_then(|path| path.rsplit(['/', '\\']).next()) {
            Some(name) => write!(f, "{name}:{}", self.line),
            None => write!(f, "line {} of the PTX", self.line),
        }
    }
}
