//! Normalises two vectors in one cooperative kernel, which reduces through an arrive-wait barrier.
//!
//! `simpleAWBarrier [-device=N]`
#![forbid(unsafe_code)]
#![allow(non_snake_case, reason = "the binary has its original's name")]

use std::process::ExitCode;

use cuda_rs::{CheckedKernel, Device, InOut, LaunchConfig, Out, attribute, include_kernels};
use samples::{FAILURE, Failure, Outcome, Style, WAIVED, flags, runtime, say};

const SIZE: usize = 10_000_000;
const BASE: f32 = 2.0;

/// The two vectors, a sum for each block, and the length of the vectors.
type Params = (InOut<f32>, InOut<f32>, Out<f64>, i32);

fn main() -> ExitCode {
    samples::run(Style::Runtime, run)
}

fn run() -> Outcome {
    say!("{} starting...", flags::program());
    // The build script sets this if it could not compile `barrier.cu`.
    if let Some(why) = option_env!("BARRIER_BUILD_FAILURE") {
        let remedy = "Build it again with a newer or a complete toolkit";
        return Failure::with(WAIVED, format!("simpleAWBarrier has no kernel: {why}. {remedy}."));
    }
    let device = runtime::find_device()?;

    if device.compute_capability()?.major < 7 {
        say!("simpleAWBarrier requires SM 7.0 or higher.  Exiting...");
        return Err(Failure::Exit(WAIVED));
    }
    if !device.attribute(attribute::COOPERATIVE_LAUNCH)? {
        let why = "does not support Cooperative Kernel Launch";
        say!("\nSelected GPU ({}) {why}, Waiving the run", device.ordinal());
        return Err(Failure::Exit(WAIVED));
    }

    let passed = normalize(device)?;
    say!("{} completed, returned {}", flags::program(), if passed { "OK" } else { "ERROR!" });
    if passed { Ok(()) } else { Err(Failure::Exit(FAILURE)) }
}

/// Divides two vectors by the square root of their dot product, and returns whether the result is
/// right.
fn normalize(device: Device) -> Outcome<bool> {
    let gpu = device.context()?;
    let stream = gpu.stream()?;
    let mut values = vec![BASE; SIZE];
    let mut a = stream.upload(&values)?;
    let mut b = stream.upload(&values)?;

    let module = gpu.load_embedded(include_kernels!("barrier"))?;
    let kernel: CheckedKernel<Params> = module.checked_kernel("normVecByDotProductAWBarrier")?;

    // The kernel synchronises its whole grid, so all the blocks must fit on the device at once.
    let block = kernel.best_occupancy(0)?.block;
    let shared_bytes = (block / 32 + 1) * size_of::<f64>() as u32;
    let blocks_per_multiprocessor = kernel.blocks_per_multiprocessor(block, shared_bytes)?;
    let grid = blocks_per_multiprocessor * device.attribute(attribute::MULTIPROCESSORS)?;
    let config = LaunchConfig::new(grid, block).shared_bytes(shared_bytes).cooperative();

    say!(
        "Launching normVecByDotProductAWBarrier kernel with numBlocks = {grid} blockSize = {block}"
    );
    let mut block_sums = stream.alloc(grid as usize)?;
    stream.run(&kernel, config, (&mut a, &mut b, &mut block_sums, SIZE as i32))?;
    stream.copy(&a, &mut values)?;

    let mismatch = first_mismatch(&values, BASE / (SIZE as f32 * BASE * BASE).sqrt());
    if let Some(index) = mismatch {
        say!("mismatch at i = {index}");
    }
    Ok(mismatch.is_none())
}

/// The index of the first value that is not within 0.00001 of `expected`.
fn first_mismatch(values: &[f32], expected: f32) -> Option<usize> {
    let is_near = |value: f32| (value - expected).abs() <= 0.00001;
    values.iter().position(|&value| !is_near(value))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_check_rejects_values_too_large_too_small_and_nan() {
        let expected = 0.000_316;
        assert_eq!(super::first_mismatch(&[expected, 0.000_32], expected), None);
        for wrong in [0.0, -1.0, 0.001, f32::NAN, f32::INFINITY] {
            assert_eq!(super::first_mismatch(&[expected, wrong], expected), Some(1), "{wrong}");
        }
    }
}
