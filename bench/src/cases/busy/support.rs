//! What these cases share: the kernel that keeps a stream busy, plans, and reading results.

use std::time::{Duration, Instant};

use cuda_rs::bytemuck::cast_slice_mut;
use tokio::runtime::{Builder, Runtime};

use crate::api::{Api, Spin};
use crate::timing::{Contender, Plan, Times, compare_times};
use crate::{Bench, Result};

/// How long the busy kernel runs, in nanoseconds.
pub fn kernel_time(bench: &Bench) -> u32 {
    bench.size(20_000_000, 1_000_000)
}

/// A busy kernel that has been queued.
pub struct BusyKernel {
    /// It cannot end before this. Under `--quick` nothing is checked against a clock.
    earliest_end: Option<Instant>,
}

impl BusyKernel {
    pub fn start<A: Spin>(bench: &Bench, api: &A, stream: &A::Stream) -> Result<Self> {
        // A tenth is allowed for the steps of the device's clock.
        let least = Duration::from_nanos(kernel_time(bench).into()) * 9 / 10;
        let earliest_end = bench.size(Some(Instant::now() + least), None);
        api.spin(stream, kernel_time(bench)).map(|()| Self { earliest_end })
    }

    /// Follows a wait for the kernel, and fails if that wait returned too soon.
    pub fn check_ended(self) -> Result<()> {
        let is_early = self.earliest_end.is_some_and(|end| Instant::now() < end);
        ensure!(!is_early, "a wait returned before the busy kernel can have ended");
        Ok(())
    }

    pub fn wait<A: Api>(self, api: &A, stream: &A::Stream) -> Result<()> {
        api.synchronize(stream).and_then(|()| self.check_ended())
    }
}

/// Compares trials that each run one busy kernel. That takes about a second.
pub fn compare_busy(bench: &Bench, contenders: &[Contender<1>]) -> Result<Vec<Times>> {
    Ok(compare_times(bench.plan(3, 7), contenders)?.into())
}

/// Compares long trials in three rounds, after one to warm up. If that one takes seconds, it is the
/// result, so that a contender whose cost has grown does not hold the device for minutes.
pub fn compare_long(bench: &Bench, contenders: &[Contender<1>]) -> Result<Vec<Times>> {
    let start = Instant::now();
    let first = compare_times(Plan { set_ups: 1, warm_up: 0, rounds: 1 }, contenders)?;
    if start.elapsed() > Duration::from_secs(3) {
        return Ok(first.into());
    }
    Ok(compare_times(bench.three_rounds(), contenders)?.into())
}

/// An executor for the calling thread, which sleeps while its future is pending.
pub fn executor() -> Result<Runtime> {
    Ok(Builder::new_current_thread().build()?)
}

/// Downloads a buffer of `len` words.
pub fn read<A: Api>(api: &A, stream: &A::Stream, from: &A::Buffer, len: usize) -> Result<Vec<u32>> {
    let mut words = vec![0; len];
    api.download(stream, from, cast_slice_mut(&mut words), 1).map(|()| words)
}
