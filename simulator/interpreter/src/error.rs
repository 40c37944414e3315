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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum FaultKind {
    /// An access outside any memory that the thread may use.
    #[error("illegal address")]
    IllegalAddress,
    /// An access at an address that is no multiple of its size.
    #[error("misaligned address")]
    Misaligned,
    /// A failed `assert`.
    #[error("failed assertion")]
    Assert,
    /// `trap` or `brkpt`.
    #[error("trap")]
    Trap,
    /// An instruction with operands for which it has no meaning.
    #[error("illegal instruction")]
    IllegalInstruction,
    /// Calls or `alloca` used up the stack.
    #[error("stack overflow")]
    StackOverflow,
    /// Threads wait for something that cannot happen.
    #[error("deadlock")]
    Deadlock,
    /// The launch is beyond the engine's limits.
    #[error("out of resources")]
    OutOfResources,
    /// An instruction that the engine lacks.
    #[error("instruction that is not simulated")]
    NotSimulated,
    /// A mistake that the [`Checks`](crate::Checks) have reported.
    #[error("failed check")]
    Reported,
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
