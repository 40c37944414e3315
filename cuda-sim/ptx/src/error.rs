//! What can go wrong in loading and in running.

use std::fmt;

/// Why a module was refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadError {
    /// The line of the PTX, counted from 1.
    pub line: usize,
    /// What is wrong there.
    pub message: String,
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.message)
    }
}

impl std::error::Error for LoadError {}

/// What ended a kernel early.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The class of the fault.
    pub kind: FaultKind,
    /// The name of the kernel.
    pub kernel: String,
    /// The index of the block.
    pub block: [u32; 3],
    /// The index of the thread in its block.
    pub thread: [u32; 3],
    /// The line of the PTX, counted from 1.
    pub line: usize,
    /// What the thread did.
    pub message: String,
}

/// The class of a [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FaultKind {
    /// An access outside any memory that the thread may use.
    IllegalAddress,
    /// An access at an address that is no multiple of its size.
    Misaligned,
    /// A failed `assert`.
    Assert,
    /// `trap` or `brkpt`.
    Trap,
    /// An instruction with operands for which it has no meaning.
    IllegalInstruction,
    /// Calls or `alloca` used up the stack.
    StackOverflow,
    /// Threads wait for something that cannot happen.
    Deadlock,
    /// The launch is beyond the engine's limits.
    OutOfResources,
}

impl fmt::Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::IllegalAddress => "illegal address",
            Self::Misaligned => "misaligned address",
            Self::Assert => "failed assertion",
            Self::Trap => "trap",
            Self::IllegalInstruction => "illegal instruction",
            Self::StackOverflow => "stack overflow",
            Self::Deadlock => "deadlock",
            Self::OutOfResources => "out of resources",
        })
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, kernel, block: [bx, by, bz], thread: [x, y, z], line, message } = self;
        write!(f, "{kind} in kernel {kernel}, block ({bx}, {by}, {bz}), ")?;
        write!(f, "thread ({x}, {y}, {z}), PTX line {line}: {}", message.replace('\n', " "))
    }
}

impl std::error::Error for Fault {}
