//! Threads that sleep until there is a copy to help with. A copy does not wait for one that wakes
//! late.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;

use super::job::{Job, Progress, pause};
use crate::driver::lock;

pub(super) struct WorkerPool(Arc<(Mutex<JobSlot>, Condvar)>);

#[derive(Default)]
struct JobSlot {
    job: Option<Arc<Job>>,
    /// How many jobs there have been.
    count: u64,
    shut_down: bool,
}

/// Ends a job when it is dropped, on any path.
pub(super) struct JobGuard<'a>(&'a Job);

impl WorkerPool {
    /// It has fewer threads if the system refuses to start some.
    pub fn new(threads: usize) -> Self {
        let pool = Self(Arc::default());
        for _ in 0..threads {
            let shared = pool.0.clone();
            let _ =
                thread::Builder::new().name("cuda-rs copier".into()).spawn(move || serve(&shared));
        }
        pool
    }

    pub fn start<'a>(&self, job: &'a Arc<Job>) -> JobGuard<'a> {
        self.update(|slot| (slot.job, slot.count) = (Some(job.clone()), slot.count + 1));
        JobGuard(job)
    }

    fn update(&self, change: impl FnOnce(&mut JobSlot)) {
        change(&mut lock(&self.0.0));
        self.0.1.notify_all();
    }
}

fn serve((slot, changed): &(Mutex<JobSlot>, Condvar)) {
    let mut seen = 0;
    loop {
        let slot = changed.wait_while(lock(slot), |slot| slot.count == seen && !slot.shut_down);
        let slot = slot.unwrap_or_else(PoisonError::into_inner);
        let Some(job) = slot.job.clone() else { return };
        seen = slot.count;
        drop(slot);
        loop {
            match job.copy_piece() {
                Progress::Copied => {}
                Progress::NoneOpen => pause(),
                Progress::NoneLeft => break,
            }
        }
    }
}

impl Drop for JobGuard<'_> {
    fn drop(&mut self) {
        self.0.end();
    }
}

impl Drop for WorkerPool {
    fn drop(&mut self) {
        self.update(|slot| (slot.job, slot.shut_down) = (None, true));
    }
}
