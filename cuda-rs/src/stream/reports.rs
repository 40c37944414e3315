//! Where a wait looks for the violations of checked kernels. `launch/checked` makes the reports.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use once_cell::sync::OnceCell;

use super::{Epoch, Timeline};
use crate::driver::lock;
use crate::error::Result;

/// Memory in which kernels record a violation.
pub(crate) trait Report: Send + Sync {
    fn has_violation(&self) -> bool;

    /// Gives each violation once.
    fn take(&self) -> Result<()>;
}

/// The reports of a stream's work, or as an extension those of a whole context.
#[derive(Default)]
pub(crate) struct Reports {
    /// The address of the one that a stream's own launches use.
    pub own: OnceCell<u64>,
    /// Each with the last epoch whose work may write it.
    all: Mutex<Vec<(Epoch, Arc<dyn Report>)>>,
}

/// Whether this process has made a report. Until then, no wait has anything to look up.
static ARE_IN_USE: AtomicBool = AtomicBool::new(false);

impl Reports {
    #[inline]
    pub fn are_in_use() -> bool {
        ARE_IN_USE.load(Relaxed)
    }

    pub fn add(&self, report: Arc<dyn Report>, until: Epoch) {
        ARE_IN_USE.store(true, Relaxed);
        lock(&self.all).push((until, report));
    }

    /// The first violation that has not been given out yet.
    #[inline]
    pub fn take(&self) -> Result<()> {
        if !Self::are_in_use() {
            return Ok(());
        }
        let all = lock(&self.all).clone();
        all.iter().try_for_each(|(_, report)| report.take())
    }
}

impl Timeline {
    /// Adds the report of a graph that has just been queued, and lets go of those that are spent.
    pub fn add_replay(&self, report: Arc<dyn Report>) {
        let old = lock(&self.reports.all).clone();
        let is_spent = |(until, it): &(Epoch, Arc<dyn Report>)| {
            Arc::ptr_eq(it, &report) || (self.has_finished(*until) && !it.has_violation())
        };
        let spent = Vec::from_iter(old.into_iter().filter(is_spent));
        self.reports.add(report, self.current_epoch());
        let mut all = lock(&self.reports.all);
        for (until, report) in &spent {
            let found = all.iter().position(|it| it.0 == *until && Arc::ptr_eq(&it.1, report));
            found.map(|at| all.remove(at));
        }
    }
}
