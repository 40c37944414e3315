//! The one order of all communicators' operations on a device.
//!
//! NCCL's kernels wait for their peers while they hold multiprocessors. Two that can start in
//! either order can therefore deadlock, and NCCL leaves it to its caller to prevent that.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use cuda_rs::{Device, DeviceBuffer, Stream};

use crate::{Result, agreement, average};

/// What the communicators of one device share.
pub(crate) struct Order {
    /// Every operation borrows it mutably, so calls take turns, and streams and graphs do too.
    ///
    /// Its one word is pinned, and counts the communicators of which an operation has failed.
    turn: Mutex<DeviceBuffer<u64>>,
    pub failures_address: u64,
    pub agreement: agreement::Kernels,
    pub average: average::Kernels,
}

static ORDERS: Mutex<Vec<(Device, Weak<Order>)>> = Mutex::new(Vec::new());

impl Order {
    /// The order of a stream's device. The stream is of the primary context.
    pub fn of(stream: &Stream) -> Result<Arc<Self>> {
        let device = stream.context().device();
        let lock = || ORDERS.lock().unwrap_or_else(PoisonError::into_inner);
        let find = |orders: &[(Device, Weak<Self>)]| {
            orders.iter().filter(|(of, _)| *of == device).find_map(|(_, order)| order.upgrade())
        };
        if let Some(order) = find(&lock()) {
            return Ok(order);
        }
        // Loading a module can wait for the device, so it is done with no lock held.
        let new = Arc::new(Self::new(stream)?);
        let mut orders = lock();
        if let Some(order) = find(&orders) {
            return Ok(order);
        }
        orders.retain(|(_, order)| order.strong_count() > 0);
        orders.push((device, Arc::downgrade(&new)));
        Ok(new)
    }

    fn new(stream: &Stream) -> Result<Self> {
        let context = stream.context();
        let failures = context.pinned::<u64>(1)?;
        let failures_address = failures.address();
        // SAFETY: the word is pinned memory, which its owner keeps. Besides the operations that
        // borrow it, only `failures` reads it, atomically.
        let turn = unsafe { stream.adopt_memory(failures_address, 1, failures) };
        Ok(Self {
            turn: Mutex::new(turn?),
            failures_address,
            agreement: agreement::Kernels::load(context)?,
            average: average::Kernels::load(context)?,
        })
    }

    /// Blocks until no other thread is queuing an operation on the device.
    pub fn take_turn(&self) -> MutexGuard<'_, DeviceBuffer<u64>> {
        self.turn.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Of how many of the device's communicators an operation has failed so far.
    pub fn failures(&self) -> u64 {
        // SAFETY: the word is aligned and lives as long as `self`. The host has no other view.
        unsafe { AtomicU64::from_ptr(self.failures_address as *mut u64) }.load(SeqCst)
    }
}
