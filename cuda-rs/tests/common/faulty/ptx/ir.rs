//! The part of PTX that the generator writes and the host evaluates.

/// A predicate has 1 bit.
#[derive(Clone, Copy)]
pub struct Reg {
    pub index: usize,
    pub bits: u32,
}

#[derive(Clone, Copy)]
pub enum Operand {
    Reg(Reg),
    Constant(i64),
    /// What the layout adds to every address. The host evaluates it as 0.
    Bias,
}

impl From<Reg> for Operand {
    fn from(register: Reg) -> Self {
        Self::Reg(register)
    }
}

impl From<i64> for Operand {
    fn from(constant: i64) -> Self {
        Self::Constant(constant)
    }
}

#[derive(Clone, Copy)]
pub struct Type {
    pub bits: u32,
    pub is_signed: bool,
}

impl Type {
    pub fn signed(bits: u32) -> Self {
        Self { bits, is_signed: true }
    }

    pub fn unsigned(bits: u32) -> Self {
        Self { bits, is_signed: false }
    }

    /// The number that the low bits of a word stand for.
    pub fn read(self, word: u64) -> i128 {
        let unused = 64 - self.bits;
        let top = word << unused;
        if self.is_signed { (top as i64 >> unused).into() } else { (top >> unused).into() }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Op {
    Move,
    Add,
    Subtract,
    Negate,
    Not,
    /// With a third source, these two are `mad`.
    Multiply,
    MultiplyWide,
    MultiplyHigh,
    Divide,
    Remainder,
    Minimum,
    Maximum,
    ShiftLeft,
    ShiftRight,
    BitField,
    And,
    Or,
    Xor,
    Select,
    Compare(Comparison),
    /// From the instruction's type to the width of its result.
    Convert,
    ToGeneric,
    FromGeneric,
}

/// A value that is not computed from registers.
#[derive(Clone, Copy)]
pub enum Input {
    /// `%tid` and `%ntid` along an axis.
    Thread(usize),
    Threads(usize),
    Block,
    Lane,
    /// The kernel's `number`.
    Parameter,
    /// The low bits of the thread's word in the buffer `words`.
    Loaded(Type),
    /// Local memory that nothing writes, which a checked kernel reads as 0.
    UnwrittenLocal,
    /// The address of the first or the second array.
    Array(usize),
}

/// An instruction runs if the predicate has this value.
#[derive(Clone, Copy)]
pub struct Guard(pub Reg, pub bool);

#[derive(Clone, Copy)]
pub enum Action {
    Load,
    /// These two set every bit.
    Store,
    Reduce,
    /// `cp.async` from the address, with the source size in a register.
    Copy(Reg),
}

#[derive(Clone, Copy)]
pub struct Access {
    pub action: Action,
    pub pointer: Reg,
    pub is_generic: bool,
    pub offset: i64,
    pub bytes: i64,
}

pub enum Inst {
    Read(Reg, Input),
    Compute(Op, Type, Reg, Vec<Operand>),
    Access(Access),
    /// Adds to the thread's result, which so tells the path that it took.
    Count(u32),
    /// A `mul.f32` that doubles the thread's position in the grid.
    OpenProduct,
    /// An `add.f32` of 1 to that product, which is then added to the thread's result.
    CloseProduct,
    Label(usize),
    Branch(usize),
}

/// Where a kernel's two arrays lie.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Memory {
    /// Buffers whose pointers are parameters, are inside a parameter, or are read from memory.
    Argument,
    Field,
    Table,
    Variable,
    Constant,
    Shared,
    /// There is only one such array.
    Dynamic,
    Local,
}

impl Memory {
    pub fn is_buffer(self) -> bool {
        matches!(self, Self::Argument | Self::Field | Self::Table)
    }

    pub fn is_shared(self) -> bool {
        matches!(self, Self::Shared | Self::Dynamic)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Directive {
    None,
    Maxntid,
    Reqntid,
}

/// A kernel, but for the sizes of its arrays, with its launch.
pub struct Kernel {
    pub memory: Memory,
    pub blocks: u32,
    pub block: [u32; 3],
    pub directive: Directive,
    pub number: u64,
    /// Whether each load is added to the thread's result. The arrays then have known contents.
    pub sums_loads: bool,
    /// Whether the bias is in each access's offset, and not in an `Operand::Bias`.
    pub has_bias_in_offsets: bool,
    pub registers: Vec<Reg>,
    /// The counter and the limit of each loop.
    pub loop_registers: Vec<usize>,
    pub labels: usize,
    pub insts: Vec<(Option<Guard>, Inst)>,
}

impl Kernel {
    pub fn threads_per_block(&self) -> u32 {
        self.block.iter().product()
    }

    pub fn threads(&self) -> usize {
        (self.blocks * self.threads_per_block()) as usize
    }
}
