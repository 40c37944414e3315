//! What can fail in a kernel, and how its record is read.

use crate::check::Violation;

/// One test in a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Check {
    /// What it stands for, in the kernel's order: one or more accesses, or one other site.
    pub sites: Vec<Site>,
    /// What the accesses must lie in.
    pub target: Target,
    /// What the kernel records of their address.
    pub recorded: Recorded,
}

/// A place in a kernel that can fail.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    /// The name of its source file. With none, the line is that of the PTX.
    pub file: Option<String>,
    /// Its line, counted from 1.
    pub line: u32,
    /// What happens there.
    pub action: Action,
}

/// What a [`Site`] does.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields' names say it")]
pub enum Action {
    /// An access at an offset from what was recorded.
    Access { offset: i64, bytes: u64, align: u64, writes: bool },
    /// Such as a failed `assert`. The text continues a sentence that starts with the kernel's name.
    Other { text: String },
}

/// The memory that an access is checked against.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants describe their fields")]
pub enum Target {
    /// All the memory that the launch may use.
    Any,
    /// What the pointer at an offset into a parameter points into.
    Buffer { param: usize, offset: usize },
    /// Other memory, named as in "the shared array tile". Dynamic shared memory has no size here.
    Variable { name: String, size: Option<u64>, is_writable: bool },
}

/// What the value in a record is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants describe their fields")]
pub enum Recorded {
    Address,
    /// A signed offset from the target's start.
    Offset,
    /// A 32-bit number, which gives that offset if it is shifted left.
    Index {
        is_signed: bool,
        shift: u32,
    },
}

/// The site at fault, and where its access lay.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the fields' names say it")]
pub struct Located<'c> {
    pub site: &'c Site,
    pub address: u64,
    /// From the start of the target.
    pub offset: i64,
    pub size: u64,
    pub is_writable: bool,
}

impl Check {
    /// The first site that leaves its target or may not write it. If there is none, all are
    /// misaligned, and it is the first of all.
    pub fn locate(&self, violation: &Violation) -> Option<Located<'_>> {
        let (size, is_writable) = match self.target {
            Target::Variable { size, is_writable, .. } => {
                (size.unwrap_or(violation.size as u64), is_writable)
            }
            Target::Any | Target::Buffer { .. } => {
                (violation.size.unsigned_abs(), violation.size >= 0)
            }
        };
        let recorded = match self.recorded {
            Recorded::Address => violation.value.wrapping_sub(violation.start) as i64,
            Recorded::Offset => violation.value as i64,
            Recorded::Index { is_signed: true, shift } => {
                i64::from(violation.value as i32) << shift
            }
            Recorded::Index { is_signed: false, shift } => {
                i64::from(violation.value as u32) << shift
            }
        };
        let mut first = None;
        for site in &self.sites {
            let (offset, bytes, writes) = match site.action {
                Action::Access { offset, bytes, writes, .. } => {
                    (recorded.wrapping_add(offset), bytes, writes)
                }
                Action::Other { .. } => (0, 0, false),
            };
            let address = violation.start.wrapping_add_signed(offset);
            let located = Located { site, address, offset, size, is_writable };
            let is_inside = offset >= 0 && (offset as u64).saturating_add(bytes) <= size;
            if !is_inside || (writes && !is_writable) {
                return Some(located);
            }
            first.get_or_insert(located);
        }
        first
    }
}
