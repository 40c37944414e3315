//! Spreads the blocks of a launch over the cores.
//!
//! A worker thread normally has one resident block. It starts more while all of its blocks are
//! waiting, since they may be waiting for a block that has not started.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::block::{Block, Status};
use super::global::Global;
use super::grid::{Grid, volume};
use super::order::BlockOrder;
use crate::{Fault, limits};

/// More workers are started only after this long, because starting threads would slow a short
/// launch.
const SPAWN_DELAY: Duration = Duration::from_micros(200);
/// If no block has finished for this many passes, another is started: the busy ones may be spinning
/// in a way that was not recognised.
const BUSY_PASSES: u64 = 256;

static CORES: LazyLock<u64> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, |cores| cores.get() as u64));

/// What the workers of one launch share.
struct WorkerPool<'a> {
    grid: &'a Grid<'a>,
    order: BlockOrder,
    started: AtomicU64,
    /// How many blocks a worker may hold.
    resident: u64,
    /// The most passes that a worker makes over its blocks. Only tests set a limit.
    passes: u64,
    detector: Mutex<DeadlockDetector>,
    fault: OnceLock<Fault>,
}

/// Detects a deadlock of the whole grid: every worker is stuck at the same workspace contents.
#[derive(Default)]
struct DeadlockDetector {
    workers: usize,
    /// For each worker whose blocks are all stuck, the contents of the workspace that it saw.
    stuck_at: Vec<u64>,
}

pub fn run<'a>(grid: &'a Grid<'a>, passes: u64) -> Result<(), Fault> {
    let (launch, blocks) = (grid.launch, volume(grid.launch.grid));
    let blocks_in_budget = (limits::LAUNCH_BYTES / Block::initial_bytes(grid)) as u64;
    if blocks_in_budget < if launch.cooperative { blocks } else { 1 } {
        return Err(grid.exhausted("the blocks that must run at once need too much memory"));
    }
    let each = (2048 / grid.threads.len() as u64).min(32);
    let resident = if launch.cooperative {
        blocks
    } else {
        blocks_in_budget.min(u64::from(launch.multiprocessors.max(1)) * each)
    };
    let pool = WorkerPool {
        grid,
        order: BlockOrder::new(blocks, resident, launch.seed),
        started: AtomicU64::new(0),
        resident,
        passes,
        detector: Mutex::default(),
        fault: OnceLock::new(),
    };
    let start = Instant::now();
    thread::scope(|scope| {
        let mut has_spawned = blocks <= 1;
        pool.work(&mut || {
            if !has_spawned && start.elapsed() > SPAWN_DELAY {
                has_spawned = true;
                let unstarted = blocks.saturating_sub(pool.started.load(Relaxed));
                for _ in 1..CORES.min(blocks_in_budget).min(unstarted.saturating_add(1)) {
                    // If the system has no thread to spare, the others do its share.
                    let _ = thread::Builder::new().spawn_scoped(scope, || pool.work(&mut || {}));
                }
            }
        });
    });
    pool.fault.into_inner().map_or(Ok(()), Err)
}

impl WorkerPool<'_> {
    fn detector(&self) -> MutexGuard<'_, DeadlockDetector> {
        self.detector.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn work(&self, after_each_run: &mut dyn FnMut()) {
        self.detector().workers += 1;
        if let Err(fault) = self.run_blocks(after_each_run) {
            self.fault.get_or_init(|| fault);
        }
        self.detector().workers -= 1;
    }

    fn has_unstarted(&self) -> bool {
        self.order.block(self.started.load(Relaxed)).is_some()
    }

    fn start_block(&self) -> Option<Block> {
        let cost = Block::initial_bytes(self.grid);
        if !self.has_unstarted() || !self.grid.budget.take(cost) {
            return None;
        }
        let number = self.order.block(self.started.fetch_add(1, Relaxed));
        if number.is_none() {
            self.grid.budget.release(cost);
        }
        Some(Block::new(self.grid, number?))
    }

    fn run_blocks(&self, after_each_run: &mut dyn FnMut()) -> Result<(), Fault> {
        let grid = self.grid;
        let mut global = Global::new(grid.host, grid.launch.cooperative.then_some(&grid.workspace));
        let (mut blocks, mut wanted, mut busy_passes) = (Vec::<Block>::new(), 1, 0);
        for _ in 0..self.passes {
            let (mut index, mut has_finished, mut all_wait) = (0, false, true);
            while self.fault.get().is_none() {
                if index == blocks.len() {
                    let has_room = wanted > 0 && (blocks.len() as u64) < self.resident;
                    let Some(block) = has_room.then(|| self.start_block()).flatten() else { break };
                    blocks.push(block);
                    wanted -= 1;
                }
                let status = blocks[index].run(grid, &mut global)?;
                all_wait &= status == Status::Waiting;
                if status == Status::Finished {
                    grid.budget.release(blocks.swap_remove(index).charged_bytes());
                    has_finished = true;
                } else {
                    index += 1;
                }
                after_each_run();
            }
            // A worker whose block would exceed the memory budget leaves the remaining blocks to
            // the other workers.
            if self.fault.get().is_some() || (blocks.is_empty() && !has_finished) {
                return Ok(());
            }
            busy_passes = if has_finished { 0 } else { busy_passes + 1 };
            wanted = if all_wait {
                1 + blocks.len() / 2
            } else {
                usize::from(blocks.is_empty() || busy_passes % BUSY_PASSES == BUSY_PASSES - 1)
            };
            if all_wait {
                self.wait_if_stuck(&blocks)?;
                thread::yield_now();
            }
        }
        Err(grid.exhausted("the kernel ran for too long"))
    }

    /// If `blocks` can continue only after the workspace changes, waits for that change. Fails if
    /// no worker can make it.
    fn wait_if_stuck(&self, blocks: &[Block]) -> Result<(), Fault> {
        let workspace = self.grid.workspace.contents();
        if !blocks.iter().all(|block| block.is_stuck_at(workspace)) {
            return Ok(());
        }
        if self.has_unstarted() {
            let is_starved = !self.grid.budget.take(Block::initial_bytes(self.grid));
            if is_starved {
                return Err(self.grid.exhausted("there is no memory for the remaining blocks"));
            }
            self.grid.budget.release(Block::initial_bytes(self.grid));
            return Ok(());
        }
        self.detector().stuck_at.push(workspace);
        loop {
            let mut detector = self.detector();
            let DeadlockDetector { workers, stuck_at } = &mut *detector;
            if self.grid.workspace.contents() != workspace || self.fault.get().is_some() {
                if let Some(index) = stuck_at.iter().position(|&at| at == workspace) {
                    stuck_at.swap_remove(index);
                }
                return Ok(());
            }
            if stuck_at.iter().filter(|&&at| at == workspace).count() == *workers {
                return Err(blocks[0].deadlock(self.grid));
            }
            drop(detector);
            thread::sleep(Duration::from_micros(50));
        }
    }
}
