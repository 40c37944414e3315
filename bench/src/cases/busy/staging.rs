//! The process's CPU time for a large upload that kernels hold up.
//!
//! Once the upload has begun, another thread queues busy kernels on the same stream, and the trial
//! ends when both have ended. cuda-rs stages the upload on a thread for each core, and those should
//! sleep behind the kernels. C makes the driver's plain copy, with the loop of `loops.c`.

use std::thread;
use std::time::Duration;

use super::support::kernel_time;
use crate::api::{Spin, contenders};
use crate::ffi::bench_cpu_time;
use crate::timing::{Times, Trial, compare_times};
use crate::{Bench, Result, data};

const KERNELS: usize = 8;
/// Long enough for the upload to begin, and too short for it to end.
const DELAY: Duration = Duration::from_millis(1);

/// The nanoseconds of CPU time that all the process's threads have used.
fn cpu_time() -> f64 {
    // SAFETY: it only reads a clock.
    unsafe { bench_cpu_time() }
}

pub fn measure(bench: &Bench) -> Result<Vec<Times>> {
    bench.gpu.set_copy_threads(thread::available_parallelism()?.get().max(2))?;
    let contenders = contenders!(pair bench.libraries, |api| trials(bench, api));
    Ok(compare_times(bench.plan(1, 5), &contenders)?.into())
}

fn trials<A: Spin>(bench: &Bench, api: &A) -> Result<impl Trial<1>> {
    let (stream, bytes) = (api.stream()?, bench.size(256 << 20, 24 << 20));
    let mut buffer = api.zeros(&stream, bytes)?;
    api.synchronize(&stream)?;
    // Trials alternate between two sources, so that the previous upload cannot pass the check.
    let (source, mut found, mut offset) =
        (data::random(bytes + 4096, data::seed()), vec![0; bytes], 0);
    Ok(move || {
        offset ^= 4096;
        let from = &source[offset..][..bytes];
        let queue_kernels = || {
            api.enter()?;
            thread::sleep(DELAY);
            (0..KERNELS).try_for_each(|_| api.spin(&stream, kernel_time(bench)))
        };
        let start = cpu_time();
        thread::scope(|scope| {
            let other = scope.spawn(queue_kernels);
            let uploaded = api.upload(&stream, from, &mut buffer, 1);
            other.join().expect("the launching thread").and(uploaded)
        })?;
        api.synchronize(&stream)?;
        let used = cpu_time() - start;
        api.download(&stream, &buffer, &mut found, 1)?;
        data::compare(&found, from).map(|()| [used])
    })
}
