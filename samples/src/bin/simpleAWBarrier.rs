//! Normalises two vectors in one cooperative kernel, which reduces through an arrive-wait barrier.
//!
//! `simpleAWBarrier [-device=N]`
#![allow(non_snake_case, reason = "the binary has its original's name")]

use std::process::ExitCode;

use cuda_rs::{Device, attribute};
use samples::barrier::{BUILD_FAILURE, Normalizer, first_mismatch};
use samples::{FAILURE, Failure, Outcome, Style, WAIVED, flags, runtime, say};

const SIZE: usize = 10_000_000;
const BASE: f32 = 2.0;

fn main() -> ExitCode {
    samples::run(Style::Runtime, run)
}

fn run() -> Outcome {
    say!("{} starting...", flags::program());
    if let Some(why) = BUILD_FAILURE {
        let remedy = "Build it again with a newer or a complete toolkit";
        return Failure::with(WAIVED, format!("simpleAWBarrier has no kernel: {why}. {remedy}."));
    }
    let device = runtime::find_device()?;

    if device.compute_capability()?.major < 7 {
        say!("simpleAWBarrier requires SM 7.0 or higher.  Exiting...");
        return Err(Failure::Exit(WAIVED));
    }
    if !device.attribute(attribute::COOPERATIVE_LAUNCH)? {
        let ordinal = device.ordinal();
        say!(
            "\nSelected GPU ({ordinal}) does not support Cooperative Kernel Launch, Waiving the run"
        );
        return Err(Failure::Exit(WAIVED));
    }

    let passed = normalize(device)?;
    say!("{} completed, returned {}", flags::program(), if passed { "OK" } else { "ERROR!" });
    if passed { Ok(()) } else { Err(Failure::Exit(FAILURE)) }
}

fn normalize(device: Device) -> Outcome<bool> {
    let gpu = device.context()?;
    let stream = gpu.stream()?;
    let mut values = vec![BASE; SIZE];
    let (mut a, mut b) = (stream.upload(&values)?, stream.upload(&values)?);

    let normalizer = Normalizer::new(&gpu)?;
    say!(
        "Launching normVecByDotProductAWBarrier kernel with numBlocks = {} blockSize = {}",
        normalizer.config.grid().x,
        normalizer.config.block().x
    );
    normalizer.run(&stream, &mut a, &mut b)?;
    stream.copy(&a, &mut values)?;

    let mismatch = first_mismatch(&values, BASE / (SIZE as f32 * BASE * BASE).sqrt());
    if let Some(index) = mismatch {
        say!("mismatch at i = {index}");
    }
    Ok(mismatch.is_none())
}
