//! Threads that sleep until there is a copy to help with. A copy does not wait for one that wakes
//! late.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;

use super::job::{Job, Progress, pause};
use crate::driver::lock;

#[derive(Debug)]
pub(super) struct Crew(Arc<(Mutex<Board>, Condvar)>);

#[derive(Debug, Default)]
struct Board {
    job: Option<Arc<Job>>,
    /// How many jobs there have been.
    count: u64,
    dismissed: bool,
}

/// Ends a job when it is dropped, on any path.
pub(super) struct Shift<'a>(&'a Job);

impl Crew {
    /// It makes do with fewer threads if the system gives no more.
    pub fn new(threads: usize) -> Self {
        let crew = Self(Arc::default());
        for _ in 0..threads {
            let shared = crew.0.clone();
            let _ =
                thread::Builder::new().name("cuda-rs copier".into()).spawn(move || serve(&shared));
        }
        crew
    }

    pub fn start<'a>(&self, job: &'a Arc<Job>) -> Shift<'a> {
        self.post(|board| (board.job, board.count) = (Some(job.clone()), board.count + 1));
        Shift(job)
    }

    fn post(&self, change: impl FnOnce(&mut Board)) {
        change(&mut lock(&self.0.0));
        self.0.1.notify_all();
    }
}

fn serve((board, changed): &(Mutex<Board>, Condvar)) {
    let mut seen = 0;
    loop {
        let board =
            changed.wait_while(lock(board), |board| board.count == seen && !board.dismissed);
        let board = board.unwrap_or_else(PoisonError::into_inner);
        let Some(job) = board.job.clone() else { return };
        seen = board.count;
        drop(board);
        loop {
            match job.help() {
                Progress::Copied => {}
                Progress::NoneOpen => pause(),
                Progress::NoneLeft => break,
            }
        }
    }
}

impl Drop for Shift<'_> {
    fn drop(&mut self) {
        self.0.end();
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        self.post(|board| (board.job, board.dismissed) = (None, true));
    }
}
