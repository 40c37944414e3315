//! What can go wrong in running.

use std::fmt;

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
    /// The source file and line, if the PTX has them.
    pub source: Option<String>,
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
    /// An instruction that the engine lacks.
    NotSimulated,
    /// A mistake that the [`Checks`](crate::Checks) have reported.
    Reported,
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
            Self::NotSimulated => "instruction that is not simulated",
            Self::Reported => "failed check",
        })
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, kernel, block: [bx, by, bz], thread: [x, y, z], line, source, message } =
            self;
        let source = source.as_ref().map_or_else(String::new, |it| format!(" ({it})"));
        write!(f, "{kind} in kernel {kernel}, block ({bx}, {by}, {bz}), ")?;
        write!(f, "thread ({x}, {y}, {z}), PTX line {line}{source}: {}", message.replace('\n', " "))
    }
}

impl std::error::Error for Fault {}
