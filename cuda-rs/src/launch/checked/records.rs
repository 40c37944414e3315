//! The pinned memory in which checked kernels record violations. Each launch has its own record.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use cuda_ptx::check::{Header, Record, Violation};

use crate::context::Context;
use crate::driver::{lock, relaxed};
use crate::error::{Error, Result};
use crate::failure::{Cause, Check, QueuedEpoch};
use crate::memory::{Cached, Purpose};
use crate::release;
use crate::stream::Epoch;

/// The records in a kernel's first block, and in its largest. The blocks have 1, 8 and then 64 KiB.
const LAUNCHES_PER_BLOCK: (usize, usize) = (15, 1023);

/// The serial number of the process's latest record.
static LAST_SERIAL: AtomicU64 = AtomicU64::new(0);

/// Makes the error for a violation of one kernel.
pub(crate) type Describe = dyn Fn(&Violation) -> Error + Send + Sync;

/// Where a checked launch records a violation: `offset` bytes after the address that the word at
/// `pointer` holds. A graph's launches have fixed parameters, so it is by changing that word that
/// each replay gets records of its own.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct RecordPlace {
    pub pointer: u64,
    pub offset: u64,
}

/// A header, whose word starts as its own address, and then some empty records.
///
/// Whoever gives a launch one of its places keeps it until that launch has ended.
pub(crate) struct ViolationRecords {
    memory: Cached,
    len: usize,
}

impl ViolationRecords {
    pub fn new(context: &Context, len: usize) -> Result<Self> {
        let bytes = offset_of(len);
        let memory = relaxed(|| context.pinned_block(bytes, Purpose::Copy))?;
        // SAFETY: the block is ours and has the bytes, and no work uses it.
        unsafe { (memory.address as *mut u8).write_bytes(0, bytes) };
        let records = Self { memory, len };
        records.point_to(&records);
        records.header().serial.store(LAST_SERIAL.fetch_add(len as u64, Relaxed), Relaxed);
        Ok(records)
    }

    /// The address of its word.
    #[inline]
    pub fn address(&self) -> u64 {
        self.memory.address
    }

    /// Sets its word to the address of `other`. No launch that reads the word may be queued.
    pub fn point_to(&self, other: &Self) {
        self.header().current.store(other.address(), Relaxed);
    }

    fn header(&self) -> &Header {
        // SAFETY: the block starts with one, is aligned to 256 bytes and was zeroed. Any bits are a
        // `Header`, all of whose fields are atomic.
        unsafe { &*(self.address() as *const Header) }
    }

    /// The place of the record with this index among those that its word points to.
    #[inline]
    pub fn place(&self, index: usize) -> RecordPlace {
        RecordPlace { pointer: self.address(), offset: offset_of(index) as u64 }
    }

    /// Whether a launch has begun to write any of its records.
    pub fn has_violation(&self) -> bool {
        self.header().has_violation.load(Relaxed) != 0
    }

    /// Makes `has_violation` true, for the device too.
    pub fn set_has_violation(&self) {
        self.header().has_violation.store(1, Relaxed);
    }

    /// The violation that a launch of `kernel` has left in a record, the first time that it is
    /// asked for.
    #[inline]
    pub fn take(&self, index: usize, kernel: &Arc<Describe>) -> Option<Cause> {
        assert!(index < self.len);
        // SAFETY: the record lies in the block, which is aligned to 256 bytes and was zeroed. Any
        // bits are a `Record`, all of whose fields are atomic.
        let record = unsafe { &*((self.address() + offset_of(index) as u64) as *const Record) };
        let violation = record.take()?;
        let kernel = kernel.clone();
        Some(Box::new(move || kernel(&violation)))
    }
}

#[inline]
fn offset_of(index: usize) -> usize {
    size_of::<Header>() + index * size_of::<Record>()
}

/// The records of some launches of one kernel. They are freed together, when the last has ended.
struct Block {
    records: ViolationRecords,
    kernel: Arc<Describe>,
    /// The epoch of each launch.
    epochs: Vec<QueuedEpoch>,
}

impl Check for Block {
    fn take_failures(&self, launch: usize) -> Vec<(usize, Cause)> {
        Vec::from_iter(self.records.take(launch, &self.kernel).map(|cause| (0, cause)))
    }

    fn queued_epoch(&self, launch: usize) -> Option<Epoch> {
        self.epochs[launch].get()
    }
}

/// The record of a launch outside graphs, as the log takes it: the launch is operation `index` of
/// `check`. It is logged before it is queued, and its epoch is stored afterwards.
pub(crate) struct ReservedRecord<'a> {
    pub check: Arc<dyn Check>,
    pub index: usize,
    pub epoch: &'a QueuedEpoch,
}

/// Hands out records to a kernel's launches outside graphs. It has the current block, and the
/// index of that block's next record.
#[derive(Default)]
pub(crate) struct LaunchRecords(Mutex<Option<(Arc<Block>, usize)>>);

impl LaunchRecords {
    /// An unused record's place, and the same record for the log.
    ///
    /// # Safety
    ///
    /// The result's `epoch` lives only as long as its `check`. So it is used only by a submission
    /// that gives the check to the log, and not after that has stored the epoch. To count another
    /// reference would put a locked instruction after each launch.
    #[inline(always)]
    pub unsafe fn next(
        &self,
        context: &Context,
        kernel: &Arc<Describe>,
    ) -> Result<(RecordPlace, ReservedRecord<'_>)> {
        let (block, index) = match self.take_from_block() {
            Some(taken) => taken,
            None => (self.start_block(context, kernel)?, 0),
        };
        // SAFETY: the caller vouches that the block outlives each use of the reference.
        let epoch = unsafe { &*std::ptr::from_ref(&block.epochs[index]) };
        Ok((block.records.place(index), ReservedRecord { check: block, index, epoch }))
    }

    #[inline(always)]
    fn take_from_block(&self) -> Option<(Arc<Block>, usize)> {
        let mut current = lock(&self.0);
        let (block, next) = current.as_mut().filter(|(block, next)| *next < block.records.len)?;
        *next += 1;
        Some((block.clone(), *next - 1))
    }

    /// Makes a new block the current one. Its first record is the caller's.
    #[cold]
    fn start_block(&self, context: &Context, kernel: &Arc<Describe>) -> Result<Arc<Block>> {
        let last_len = lock(&self.0).as_ref().map_or(0, |(block, _)| block.records.len);
        let len = (8 * last_len + 7).clamp(LAUNCHES_PER_BLOCK.0, LAUNCHES_PER_BLOCK.1);
        let records = ViolationRecords::new(context, len)?;
        let epochs = Vec::from_iter((0..len).map(|_| QueuedEpoch::default()));
        let block = Arc::new(Block { records, kernel: kernel.clone(), epochs });
        let full = lock(&self.0).replace((block.clone(), 1));
        release::without_blocking(|| drop(full));
        Ok(block)
    }
}
