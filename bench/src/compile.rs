//! Times getting a heavy kernel ready in a new process, with the cache and without.

use std::process::Command;
use std::time::Instant;

use cuda_rs::{Device, InOut, LaunchConfig, Result, Source};

use crate::report;

pub const CHILD: &str = "--compile-once";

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

/// Prints the nanoseconds from the source to a kernel that can be launched, and checks that kernel.
pub fn child(device: Device) -> Result<()> {
    let gpu = device.context()?;
    let start = Instant::now();
    let kernel = gpu.compile(Source::cuda(HEAVY))?.kernel::<(InOut<u32>,)>("rotate")?;
    println!("{}", start.elapsed().as_nanos());

    let stream = gpu.stream()?;
    let mut x = stream.upload(&[1, 2, 3])?;
    // SAFETY: each thread has an element, and all read before any writes.
    unsafe { stream.launch(&kernel, LaunchConfig::new(1, 3), (&mut x,)) }?;
    assert_eq!(stream.download(&x)?, [2, 3, 1]);
    Ok(())
}

pub fn run() {
    let cache = std::env::temp_dir().join(format!("cuda-rs-bench-{}", std::process::id()));
    let once = |mebibytes: &str| -> f64 {
        let mut child = Command::new(std::env::current_exe().expect("the program's own path"));
        child.arg(CHILD).env("CUDA_RS_CACHE_DIR", &cache).env("CUDA_RS_CACHE_MB", mebibytes);
        let output = child.output().expect("a new process");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim().parse().expect("a time")
    };
    once("64");
    let (cached, compiled) = (0..5).map(|_| (once("64"), once("0"))).unzip();
    std::fs::remove_dir_all(&cache).expect("the cache was written");
    let (cached, compiled) = (report("cuda-rs", cached), report("baseline", compiled));
    println!("compile_cached: {:.0} times sooner (the target is at least 100)", compiled / cached);
}
