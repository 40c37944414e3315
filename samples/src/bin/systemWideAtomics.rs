//! The CPU and the GPU apply ten kinds of atomic operation to the same memory at the same time.
//!
//! `systemWideAtomics [-device=N]`
#![allow(non_snake_case, reason = "the binary has its original's name")]

use std::process::ExitCode;

use cuda_rs::LaunchConfig;
use cuda_rs::attribute::{self, ComputeMode};
use samples::atomics::{self, START};
use samples::{FAILURE, Failure, Outcome, Style, WAIVED, flags, runtime, say};

const BLOCKS: u32 = 64;
const BLOCK: u32 = 256;
const THREADS: i32 = (BLOCKS * BLOCK) as i32;
const ROUNDS: i32 = 50;

fn main() -> ExitCode {
    samples::run(Style::Runtime, run)
}

fn run() -> Outcome {
    let device = runtime::find_device()?;
    if !device.attribute(attribute::MANAGED_MEMORY)? {
        return Failure::with(WAIVED, "Unified Memory not supported on this device");
    }
    if device.attribute(attribute::COMPUTE_MODE)? == ComputeMode::Prohibited {
        let why = "This sample requires a device in either default or process exclusive mode";
        return Failure::with(WAIVED, why);
    }
    if device.compute_capability()?.major < 6 {
        say!(
            "{}: requires a minimum CUDA compute 6.0 capability, waiving testing.",
            flags::program()
        );
        return Err(Failure::Exit(WAIVED));
    }

    let gpu = device.context()?;
    let mut slots = if device.attribute(attribute::PAGEABLE_MEMORY_ACCESS)? {
        say!("CAN access pageable memory");
        gpu.pageable(vec![0; START.len()]).map_err(cuda_rs::Error::from)?
    } else {
        say!("CANNOT access pageable memory");
        if !device.attribute(attribute::CONCURRENT_MANAGED_ACCESS)? {
            let why =
                "This sample requires a device with concurrent managed access, waiving testing.";
            return Failure::with(WAIVED, why);
        }
        gpu.managed(START.len())?
    };
    slots.write()?.copy_from_slice(&START);

    let (kernel, stream) = (atomics::kernel(&gpu)?, gpu.stream()?);
    let shared = slots.atomics()?;
    // SAFETY: the kernel uses the ten slots, and only through system-scope atomics.
    unsafe { stream.launch(&kernel, LaunchConfig::new(BLOCKS, BLOCK), (&shared, 0, ROUNDS)) }?;
    atomics::mix(&shared, THREADS..2 * THREADS, ROUNDS);
    drop(shared);

    let verdict =
        atomics::verify(&slots.read()?, 2 * THREADS, ROUNDS).inspect_err(|line| say!("{line}"));
    say!(
        "systemWideAtomics completed, returned {} ",
        if verdict.is_ok() { "OK" } else { "ERROR!" }
    );
    verdict.map_err(|_| Failure::Exit(FAILURE))
}
