//! How costs grow with the number of buffers, streams, forks or queued calls. C gets the same
//! number, to show how much of any growth is the driver's.

mod calls;
mod futures;
mod recordings;

use crate::timing::Times;
use crate::{Bench, Result, report};

pub fn run(bench: &Bench) -> Result<()> {
    println!("{}  growth of cuda-rs, c", report::pair_heading());
    // The parts with many streams come last, because the driver may keep state for streams after
    // they are destroyed.
    recordings::run(bench)?;
    calls::run(bench)?;
    futures::run(bench)
}

/// One measurement at rising sizes. Its times are for one item, so a growth of 1 is the ideal.
#[derive(Default)]
struct Series {
    at_smallest: Option<Times>,
}

impl Series {
    /// Prints the times of cuda-rs and C, and their growth since the first row.
    fn print(&mut self, label: &str, times: &Times) {
        let at_smallest = self.at_smallest.get_or_insert_with(|| times.clone());
        let growth = |contender: usize| times[contender].1.median / at_smallest[contender].1.median;
        println!("{}  {:.2}×, {:.2}×", report::pair(label, times), growth(0), growth(1));
    }
}
