//! Getting a heavy kernel ready in a new process: from the cache, and with precompiled headers.

use std::time::Instant;

use cuda_rs::{Context, InOut, LaunchConfig, Source};

use super::BASELINE;
use crate::api::OURS;
use crate::timing::{Contender, Times, compare_times};
use crate::{Bench, Result, child};

const HEAVY: &str = r#"#include <cooperative_groups.h>
    #include <cuda/barrier>
    extern "C" __global__ void rotate(unsigned *x) {
        const auto block = cooperative_groups::this_thread_block();
        __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
        if (block.thread_rank() == 0) init(&barrier, block.size());
        block.sync();
        const unsigned next = x[(block.thread_rank() + 1) % block.size()];
        barrier.arrive_and_wait();
        x[block.thread_rank()] = next;
    }"#;

pub fn cached(bench: &Bench) -> Result<Vec<Times>> {
    let cache = std::env::temp_dir().join(format!("cuda-rs-bench-{}", std::process::id()));
    let once = &|mebibytes: &str| {
        let mut command = child::command(&["compile"])?;
        child::measure(command.env("CUDA_RS_CACHE_DIR", &cache).env("CUDA_RS_CACHE_MB", mebibytes))
    };
    let contenders = [(OURS, "64"), (BASELINE, "0")]
        .map(|(name, mebibytes)| Contender::new(name, move || Ok(move || once(mebibytes))));
    let times = once("64").and_then(|_| compare_times(bench.three_rounds(), &contenders));
    let removed = std::fs::remove_dir_all(&cache);
    let times = times?;
    removed.map_err(|error| format!("the cache at {}: {error}", cache.display()))?;
    Ok(times.into())
}

pub fn second(bench: &Bench) -> Result<Vec<Times>> {
    let once = |which| {
        child::measure(child::command(&["compile-in-turn", which])?.env("CUDA_RS_CACHE_MB", "0"))
    };
    let contenders = [(OURS, "second"), (BASELINE, "first")]
        .map(|(name, which)| Contender::new(name, move || Ok(move || once(which))));
    Ok(compare_times(bench.three_rounds(), &contenders)?.into())
}

/// The nanoseconds for the first or the second of two kernels that include the same header.
pub fn child_in_turn(gpu: &Context, is_second: bool) -> Result<f64> {
    // This loads the compiler, which is not to count against the first.
    gpu.compile(Source::cuda("__global__ void empty() {}"))?;
    let first = time_rotate(gpu, &with_groups("(rank + 1) % 3"))?;
    if !is_second {
        return Ok(first);
    }
    // Kernels share their headers even if they call different functions.
    time_rotate(gpu, &with_groups("rank == 2 ? 0 : unsigned(fabs(rank + 1.0f))"))
}

fn with_groups(index: &str) -> String {
    format!(
        r#"#include <cooperative_groups.h>
        extern "C" __global__ void rotate(unsigned *x) {{
            const auto block = cooperative_groups::this_thread_block();
            const unsigned rank = block.thread_rank(), next = x[{index}];
            block.sync();
            x[rank] = next;
        }}"#
    )
}

pub fn child(gpu: &Context) -> Result<f64> {
    time_rotate(gpu, HEAVY)
}

/// The nanoseconds from the source to a kernel that can be launched.
fn time_rotate(gpu: &Context, source: &str) -> Result<f64> {
    let start = Instant::now();
    let kernel = gpu.compile(Source::cuda(source))?.kernel::<(InOut<u32>,)>("rotate")?;
    let elapsed = start.elapsed();

    let stream = gpu.stream()?;
    let mut x = stream.upload(&[1, 2, 3])?;
    // SAFETY: each thread has an element, and all read before any writes.
    unsafe { stream.launch(&kernel, LaunchConfig::new(1, 3), (&mut x,)) }?;
    ensure!(stream.download(&x)? == [2, 3, 1], "the kernel's result is wrong");
    Ok(elapsed.as_secs_f64() * 1e9)
}
