//! The CPU and the GPU apply ten kinds of atomic operation to the same memory at the same time.
//!
//! `systemWideAtomics [-device=N]`
#![forbid(unsafe_code)]
#![allow(non_snake_case, reason = "the binary has its original's name")]

use std::ops::Range;
use std::process::ExitCode;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use cuda_rs::attribute::{self, ComputeMode};
use cuda_rs::{Atomic, CheckedKernel, LaunchConfig, include_kernels};
use samples::{FAILURE, Failure, Outcome, Style, WAIVED, flags, runtime, say};

const BLOCKS: u32 = 64;
const BLOCK: u32 = 256;
const THREADS: i32 = (BLOCKS * BLOCK) as i32;
const ROUNDS: i32 = 50;

/// A slot for each operation. The values are chosen so that AND and XOR have bits to work on.
const START: [i32; 10] = [0, 0, 0, 0, 0, 0, 0, 0xff, 0, 0xff];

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
        let program = flags::program();
        say!("{program}: requires a minimum CUDA compute 6.0 capability, waiving testing.");
        return Err(Failure::Exit(WAIVED));
    }

    let gpu = device.context()?;
    let mut slots = if device.attribute(attribute::PAGEABLE_MEMORY_ACCESS)? {
        say!("CAN access pageable memory");
        gpu.pageable(vec![0; START.len()])?
    } else {
        say!("CANNOT access pageable memory");
        if !device.attribute(attribute::CONCURRENT_MANAGED_ACCESS)? {
            let why = "This sample requires a device with concurrent managed access";
            return Failure::with(WAIVED, format!("{why}, waiving testing."));
        }
        gpu.managed(START.len())?
    };
    slots.write()?.copy_from_slice(&START);

    let module = gpu.load_embedded(include_kernels!("atomics"))?;
    let kernel: CheckedKernel<(Atomic<i32>, i32, i32)> = module.checked_kernel("mix")?;
    let stream = gpu.stream()?;
    let shared = slots.atomics()?;
    stream.run(&kernel, LaunchConfig::new(BLOCKS, BLOCK), (&shared, 0, ROUNDS))?;
    // The launch has not waited, so the host works on the slots while the kernel does.
    mix(&shared, THREADS..2 * THREADS, ROUNDS);
    drop(shared);

    // `read` waits for the kernel.
    if let Err(line) = verify(&slots.read()?, 2 * THREADS, ROUNDS) {
        say!("{line}\nsystemWideAtomics completed, returned ERROR! ");
        return Err(Failure::Exit(FAILURE));
    }
    say!("systemWideAtomics completed, returned OK ");
    Ok(())
}

/// Does on the host what the kernel's threads with these numbers would do.
fn mix(slots: &[AtomicI32], ids: Range<i32>, rounds: i32) {
    let update = |slot: usize, next: fn(u32) -> u32| {
        let _ = slots[slot].fetch_update(SeqCst, SeqCst, |old| Some(next(old as u32) as i32));
    };
    for id in ids {
        for _ in 0..rounds {
            slots[0].fetch_add(10, SeqCst);
            slots[1].swap(id, SeqCst);
            slots[2].fetch_max(id, SeqCst);
            slots[3].fetch_min(id, SeqCst);
            update(4, |old| if old >= 17 { 0 } else { old + 1 });
            update(5, |old| if old == 0 || old > 137 { 137 } else { old - 1 });
            let _ = slots[6].compare_exchange(id - 1, id, SeqCst, SeqCst);
            slots[7].fetch_and(2 * id + 7, SeqCst);
            slots[8].fetch_or(1 << (id & 31), SeqCst);
            slots[9].fetch_xor(id, SeqCst);
        }
    }
}

/// Checks the slots after `threads` threads have each done `rounds` rounds from [`START`]. The
/// error is the line to print.
fn verify(slots: &[i32], threads: i32, rounds: i32) -> Result<(), String> {
    let ids = 0..threads;
    let steps = threads * rounds;
    if slots[0] != 10 * steps {
        return Err(format!("atomicAdd failed val = {} testData = {}", 10 * steps, slots[0]));
    }
    let checks = [
        ("Exch", ids.contains(&slots[1])),
        ("Max", slots[2] == threads - 1),
        ("Min", slots[3] == 0),
        ("Inc", slots[4] == steps % 18),
        ("Dec", slots[5] == (-steps).rem_euclid(138)),
        ("CAS", ids.contains(&slots[6])),
        ("And", slots[7] == ids.clone().fold(START[7], |bits, id| bits & (2 * id + 7))),
        ("Or", slots[8] == ids.clone().fold(START[8], |bits, id| bits | 1 << (id & 31))),
        ("Xor", slots[9] == ids.fold(START[9], |bits, id| bits ^ (id * (rounds % 2)))),
    ];
    match checks.iter().find(|(_, holds)| !holds) {
        Some((name, _)) => Err(format!("atomic{name} failed")),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The rows are those with which `tests/kernels.rs` tests the kernel.
    #[test]
    fn each_atomic_does_its_own_operation_on_the_host() {
        for (before, after) in [
            (
                [5, 9, -40, -40, 3, 9, 36, 0xf3, 3, 0x0f],
                [15, 37, 37, -40, 4, 8, 37, 0x51, 35, 0x2a],
            ),
            ([-20, 0, 99, 99, 17, 0, 35, -1, 32, 37], [-10, 37, 99, 37, 0, 137, 35, 81, 32, 0]),
            ([0, 0, 37, 37, -1, 200, 37, 0, -64, -1], [10, 37, 37, 37, 0, 137, 37, 0, -32, -38]),
        ] {
            let slots = before.map(AtomicI32::new);
            mix(&slots, 37..38, 1);
            assert_eq!(slots.map(AtomicI32::into_inner), after);
        }
    }

    #[test]
    fn each_wrong_slot_is_named() {
        let right = [16_384_000, 5, 32767, 0, 4, 74, 32767, 1, -1, 255];
        assert_eq!(verify(&right, 32768, 50), Ok(()));
        let names = ["Add", "Exch", "Max", "Min", "Inc", "Dec", "CAS", "And", "Or", "Xor"];
        for (slot, name) in names.into_iter().enumerate() {
            let mut wrong = right;
            wrong[slot] = 32768;
            assert!(verify(&wrong, 32768, 50).unwrap_err().starts_with(&format!("atomic{name} ")));
        }
    }
}
