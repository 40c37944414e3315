//! The programs that are run, recorded and modelled.

use std::fmt;
use std::ops::Range;

/// The number of a buffer. Those below [`FIRST_TEMPORARY`] outlive the program.
pub type Slot = usize;

/// The buffers that only the library's work touches.
pub const ORDINARY: Range<Slot> = 0..8;
/// A buffer that kernels also reach by its address, unseen.
pub const EXPOSED: Slot = 8;
/// A module's variable, which kernels reach unseen. Only fills and copies name it.
pub const VARIABLE: Slot = 9;
pub const FIRST_TEMPORARY: Slot = 10;

/// The length of each buffer that outlives the program.
pub const LEN: usize = 64;
/// How many elements an unseen access touches. No buffer is shorter.
pub const UNSEEN_LEN: usize = 8;

/// A range of a buffer.
#[derive(Clone)]
pub struct Window {
    pub slot: Slot,
    pub range: Range<usize>,
    pub is_whole: bool,
}

#[derive(Clone, Debug)]
pub struct Op {
    /// Its stream: 0 is the one that its list was given, and each fork in the list adds the next.
    pub lane: usize,
    pub kind: Kind,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Fork,
    WaitFor {
        lane: usize,
    },
    /// The elements before `used` are never touched.
    Alloc {
        slot: Slot,
        used: Range<usize>,
    },
    Drop {
        slot: Slot,
    },
    Fill {
        to: Window,
        value: u32,
    },
    Copy {
        from: Window,
        to: Window,
    },
    Launch(Launch),
    Unseen {
        how: Unseen,
        to: Window,
    },
    /// Another library's copy, and then our own work on other buffers inside its loan.
    Loan {
        is_replayable: bool,
        from: Window,
        to: Window,
        nested: Vec<Op>,
    },
    If(Conditional),
    /// The flag is the number of rounds. The body has one `Tick`.
    While(Conditional),
    /// Lowers the flag of the loop around it, in a launch that is also given `witness`.
    Tick {
        witness: Window,
    },
}

#[derive(Clone, Debug)]
pub struct Conditional {
    pub flag: Window,
    /// The lane that the body takes as its first, which need not be the one that tests the flag.
    pub body_lane: usize,
    pub body: Vec<Op>,
}

#[derive(Clone, Debug)]
pub struct Launch {
    pub launcher: Launcher,
    pub formula: Formula,
    pub from: Window,
    pub to: Window,
    pub salt: u32,
    pub mask: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Launcher {
    Plain,
    /// A plain launch whose node is asked for, and is given other buffers between replays.
    Updatable,
    Checked,
    /// A checked launch that overruns in the replays that are chosen to fail.
    Failing,
}

/// The kernel of that name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Formula {
    Derive,
    Mix,
}

/// A launch that also touches memory which the tracker does not know of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unseen {
    /// Its module has a variable. It changes [`EXPOSED`] and [`VARIABLE`].
    WithVariable,
    /// Its module prints. It changes [`EXPOSED`], as the next three do.
    Printing,
    Cooperative,
    InLoan,
    /// It takes the address as an integer. The others hide the address from the library.
    RawAddress,
    /// It reads [`VARIABLE`]. Only the work that writes the variable keeps it in order.
    Peek,
    /// It changes a counter of all programs. Only their shared memory keeps their replays in order.
    Ticket,
}

impl Window {
    /// All of a buffer that outlives the program.
    pub fn whole(slot: Slot) -> Self {
        Self { slot, range: 0..LEN, is_whole: true }
    }
}

impl fmt::Debug for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({:?})", self.slot, self.range)
    }
}

impl Kind {
    /// The range that the library sees it read, and the range that it sees it write. A body's or a
    /// loan's own operations are left out.
    pub fn uses(&self) -> (Option<&Window>, Option<&Window>) {
        match self {
            Self::Fork | Self::WaitFor { .. } | Self::Alloc { .. } | Self::Drop { .. } => {
                (None, None)
            }
            Self::Fill { to, .. } | Self::Unseen { to, .. } => (None, Some(to)),
            Self::Copy { from, to }
            | Self::Launch(Launch { from, to, .. })
            | Self::Loan { from, to, .. } => (Some(from), Some(to)),
            Self::If(Conditional { flag, .. }) | Self::Tick { witness: flag } => (Some(flag), None),
            Self::While(Conditional { flag, .. }) => (Some(flag), Some(flag)),
        }
    }

    pub fn inner(&self) -> &[Op] {
        match self {
            Self::Loan { nested: ops, .. }
            | Self::If(Conditional { body: ops, .. })
            | Self::While(Conditional { body: ops, .. }) => ops,
            _ => &[],
        }
    }
}

/// Whether kernels also touch this buffer unseen.
pub fn is_exposed(slot: Slot) -> bool {
    slot == EXPOSED || slot == VARIABLE
}

/// The buffers that these operations write, at any depth.
pub fn written_by(ops: &[Op]) -> Vec<Slot> {
    let mut slots = Vec::new();
    for Op { kind, .. } in ops {
        let (_, written) = kind.uses();
        slots.extend(written.map(|window| window.slot));
        slots.extend(written_by(kind.inner()));
    }
    slots
}
