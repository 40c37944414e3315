//! What all the blocks of a launch share.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use super::check::LaunchChecks;
use super::global::{Host, Workspace};
use super::memory::ARRAY_SHIFT;
use super::worker;
use crate::ir::{Function, Kernel, Module, RESERVED_SHARED, SharedArray};
use crate::{Checks, Fault, FaultKind, Launch, limits};

pub struct Grid<'a> {
    pub module: &'a Module,
    pub kernel: &'a Kernel,
    pub launch: &'a Launch<'a>,
    pub host: &'a dyn Host,
    pub params: &'a [u8],
    /// The index of each thread of a block.
    pub threads: Vec<[u32; 3]>,
    /// The size of a block's shared memory, with the reserved part.
    pub shared_bytes: usize,
    pub id: u64,
    pub workspace: Workspace,
    pub budget: Budget,
    /// The shared arrays whose addresses count them. See [`ARRAY_SHIFT`].
    pub counted_arrays: &'a [SharedArray],
    pub checks: LaunchChecks,
}

/// The bytes of registers, shared memory and stacks that a launch may still take.
pub struct Budget(AtomicUsize);

impl Budget {
    pub fn take(&self, bytes: usize) -> bool {
        bytes == 0 || self.0.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(bytes)).is_ok()
    }

    pub fn release(&self, bytes: usize) {
        self.0.fetch_add(bytes, Relaxed);
    }
}

pub fn coordinates(number: u64, extent: [u32; 3]) -> [u32; 3] {
    let [x, y, _] = extent.map(|length| u64::from(length.max(1)));
    [number % x, number / x % y, number / x / y].map(|index| index as u32)
}

pub fn volume(extent: [u32; 3]) -> u64 {
    extent.into_iter().map(u64::from).fold(1, u64::saturating_mul)
}

/// Runs a launch, in which each worker gives up after `passes` passes over its blocks.
pub fn run(
    module: &Module,
    launch: &Launch<'_>,
    host: &dyn Host,
    passes: u64,
) -> Result<(), Fault> {
    static LAUNCHES: AtomicU64 = AtomicU64::new(1);
    assert!(launch.globals.len() >= module.globals.len(), "a global has no address");
    let (kernel, info) = (&module.kernels[launch.kernel], &module.kernel_infos[launch.kernel]);
    let declared = info.params.last().map_or(0, |(offset, size)| offset + size);
    let threads = volume(launch.block);
    let most_counted =
        if launch.checks == Checks::Off { 0 } else { i32::MAX as usize >> ARRAY_SHIFT };
    let grid = Grid {
        module,
        kernel,
        launch,
        host,
        params: &launch.params[..declared.min(launch.params.len())],
        threads: (0..threads.min(limits::BLOCK_THREADS))
            .map(|thread| coordinates(thread, launch.block))
            .collect(),
        shared_bytes: match launch.shared_bytes {
            0 => RESERVED_SHARED + info.shared_bytes,
            dynamic => kernel.shared.last().map_or(0, |it| it.start).saturating_add(dynamic),
        },
        id: LAUNCHES.fetch_add(1, Relaxed),
        workspace: Workspace::default(),
        budget: Budget(AtomicUsize::new(limits::LAUNCH_BYTES)),
        counted_arrays: &kernel.shared[..kernel.shared.len().min(most_counted)],
        checks: LaunchChecks::default(),
    };
    if threads > limits::BLOCK_THREADS || grid.shared_bytes > limits::SHARED_BYTES {
        return Err(grid.exhausted("a block has too many threads or too much shared memory"));
    }
    if threads > 0 {
        worker::run(&grid, passes)?;
    }
    let is_fatal = launch.checks == Checks::Error && !grid.checks.has_violation.load(Relaxed);
    grid.checks.first.get().filter(|_| is_fatal).cloned().map_or(Ok(()), Err)
}

impl<'a> Grid<'a> {
    pub fn function(&self) -> &'a Function {
        &self.module.functions[self.kernel.function]
    }

    pub fn fault(
        &self,
        kind: FaultKind,
        (block, thread): (u64, usize),
        line: u32,
        message: String,
    ) -> Fault {
        Fault {
            kind,
            kernel: self.function().name.clone(),
            block: coordinates(block, self.launch.grid),
            thread: coordinates(thread as u64, self.launch.block),
            line: line as usize,
            source: self.module.lines.source(line),
            message,
        }
    }

    /// The fault for a launch that exceeds one of the engine's limits.
    pub fn exhausted(&self, message: &str) -> Fault {
        self.fault(FaultKind::OutOfResources, (0, 0), self.function().line as u32, message.into())
    }
}
