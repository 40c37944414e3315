//! Threads that sleep until there is a copy to help with. A copy does not wait for one that wakes
//! late.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::job::{Job, Progress, pause};
use crate::driver::lock;

/// How long a worker waits for a piece before it sleeps. The device moves a chunk in far less.
const SPIN: Duration = Duration::from_millis(1);

pub(super) struct WorkerPool(Arc<(Mutex<JobSlot>, Condvar)>);

#[derive(Default)]
struct JobSlot {
    job: Option<Arc<Job>>,
    /// How often the workers have been called.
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
        self.update(|slot| {
            slot.job = Some(job.clone());
            slot.count += 1;
        });
        JobGuard(job)
    }

    /// Calls the workers that have given up on a job. One that gives up just after this sleeps
    /// until the next call, which only slows the copy.
    pub fn wake_sleepers(&self, job: &Job) {
        if job.has_sleepers.swap(false, Relaxed) {
            self.update(|slot| slot.count += 1);
        }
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
        let mut last_copy = Instant::now();
        loop {
            match job.copy_piece() {
                Progress::Copied => last_copy = Instant::now(),
                Progress::NoneOpen if last_copy.elapsed() < SPIN => pause(),
                // The device is held up, so the worker sleeps until `wake_sleepers`.
                Progress::NoneOpen => {
                    job.has_sleepers.store(true, Relaxed);
                    break;
                }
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
        self.update(|slot| *slot = JobSlot { shut_down: true, ..JobSlot::default() });
    }
}
