//! The interpreter.
//!
//! A launch ([`grid`]) has workers, one to a core. A [`worker`] takes turns among its resident
//! blocks, a [`block`] among its warps, and a [`warp`] among its strands: the sets of lanes that
//! are at the same place. A [`turn`] executes the operations.

mod access;
mod block;
mod call;
mod collective;
mod global;
mod grid;
mod mbarrier;
mod memory;
mod order;
mod printf;
mod special;
mod stuck;
mod turn;
mod warp;
mod worker;

pub use global::{Host, Span};
pub use grid::run;
pub use mbarrier::pending_count;
#[cfg(test)]
pub use order::Random;

use crate::FaultKind;

const POISON_BYTE: u8 = 0xa5;
const POISON: u64 = u64::from_le_bytes([POISON_BYTE; 8]);

/// A fault on its way up to where its block and kernel are known.
struct Trouble {
    kind: FaultKind,
    message: String,
    lane: usize,
    line: u32,
}

type Outcome<T = ()> = Result<T, Box<Trouble>>;

#[cold]
fn trouble<T>(kind: FaultKind, lane: usize, message: impl Into<String>) -> Outcome<T> {
    Err(Box::new(Trouble { kind, message: message.into(), lane, line: 0 }))
}
