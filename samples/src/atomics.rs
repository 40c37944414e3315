//! The work of `systemWideAtomics`: ten atomic operations, each on its own element of an array.

use std::ops::Range;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;

use cuda_rs::{Atomic, Context, Kernel, Result};

/// The initial values, chosen so that AND and XOR have bits to work on.
pub const START: [i32; 10] = [0, 0, 0, 0, 0, 0, 0, 0xff, 0, 0xff];

/// The kernel. It takes the slots, the number of its first thread, and the rounds.
pub fn kernel(gpu: &Context) -> Result<Kernel<(Atomic<i32>, i32, i32)>> {
    gpu.load_embedded(cuda_rs::include_kernels!("atomics"))?.kernel("mix")
}

/// Does on the host what the kernel's threads with these numbers would do.
pub fn mix(slots: &[AtomicI32], ids: Range<i32>, rounds: i32) {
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
pub fn verify(slots: &[i32], threads: i32, rounds: i32) -> Result<(), String> {
    let (ids, steps) = (0..threads, threads * rounds);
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
