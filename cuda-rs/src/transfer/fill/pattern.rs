//! The operations that make up a fill.
//!
//! The driver repeats only 1, 2 or 4 aligned bytes. Any other pattern is written to the start of
//! the memory, and then spread over the rest: by a small kernel if that is loaded, and otherwise by
//! copies that double it.

use cuda_sys::CUfunction;

use crate::context::Context;
use crate::launch::LaunchConfig;
use crate::transfer::operation::{Operation, Place};

/// Below this many bytes, doubling takes too few copies to be worth loading the kernel.
const LOAD_KERNEL_AT: usize = 64 << 10;
const BLOCK: u32 = 256;

/// Filling `bytes` from `start` on with a pattern, whose length divides `bytes`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fill<'a> {
    pub start: Place,
    pub pattern: &'a [u8],
    pub bytes: usize,
}

impl Fill<'_> {
    /// The widths in which the driver can set this memory, widest first.
    fn widths(self) -> impl Iterator<Item = usize> {
        let address = self.start.address;
        let len = self.pattern.len();
        [4, 2, 1].into_iter().filter(move |&width| address % width as u64 == 0 && len % width == 0)
    }

    /// The one memset that does it all, if there is one.
    pub fn as_memset(self) -> Option<Operation> {
        let pattern = self.pattern;
        let repeats =
            |&width: &usize| pattern.chunks(width).all(|piece| *piece == pattern[..width]);
        let width = self.widths().find(repeats)?;
        Some(memset(self.start, &pattern[..width], self.bytes / width))
    }

    /// All of the fill, with no help from the host.
    pub fn operations(self, context: &Context) -> Vec<Operation> {
        let width = self.widths().next().unwrap_or(1);
        let mut operations = Vec::new();
        for (index, piece) in self.pattern.chunks(width).enumerate() {
            operations.push(memset(self.start.offset(index * width), piece, 1));
        }
        operations.extend(self.spread(context, self.pattern.len()));
        operations
    }

    /// The rest of the fill, after its first `written` bytes, which are whole patterns.
    pub fn spread(self, context: &Context, mut written: usize) -> Vec<Operation> {
        let Self { start, bytes, .. } = self;
        if written == bytes {
            return Vec::new();
        }
        if let Some(kernel) = spread_kernel(context, bytes) {
            let period = self.pattern.len();
            let threads = (bytes / 64).clamp(1, 1 << 19).next_multiple_of(period) as u64;
            let config = LaunchConfig::new(threads.div_ceil(BLOCK.into()) as u32, BLOCK);
            // The kernel reads the pattern, and writes from `rest` to `end`.
            let rest = start.offset(written).address;
            let end = start.offset(bytes).address;
            let arguments = [start.address, period as u64, rest, end, threads];
            return vec![Operation::Spread { kernel, config, arguments }];
        }
        let mut copies = Vec::new();
        while written < bytes {
            let more = written.min(bytes - written);
            copies.push(Operation::Copy { to: start.offset(written), from: start, bytes: more });
            written += more;
        }
        copies
    }
}

fn memset(to: Place, piece: &[u8], count: usize) -> Operation {
    let value = piece.iter().rev().fold(0, |value, &byte| value << 8 | u32::from(byte));
    Operation::Set { to: to.address, value, width: piece.len(), count }
}

fn spread_kernel(context: &Context, bytes: usize) -> Option<CUfunction> {
    const PTX: &str = concat!(include_str!("spread.ptx"), "\0");
    let kernel = &context.resources().fill_kernel;
    if bytes >= LOAD_KERNEL_AT {
        return kernel.load_if_idle(context, PTX, c"spread");
    }
    kernel.get()
}
