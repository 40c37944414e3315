//! Generated kernels stay inside their arguments, whatever the GPU's assembler makes of them.

use cuda_rs::*;

use crate::faulty;

const THREADS: u64 = 16;
const PROGRAMS_EACH: u64 = 4;
const KERNELS: usize = 50;

#[test]
#[ignore = "needs a real GPU"]
fn thousands_of_generated_kernels_leave_their_guards_alone() -> Result<()> {
    let gpu = Device::get(0)?.create_context()?;
    let target = gpu.device().compute_capability()?;
    let run = |thread| -> Result<usize> {
        let seeds = thread * PROGRAMS_EACH..(thread + 1) * PROGRAMS_EACH;
        seeds
            .map(|seed| {
                faulty::run_all(
                    &gpu,
                    seed,
                    &faulty::program(seed, KERNELS).compile(Target::from(target).cubin())?,
                    KERNELS,
                )
            })
            .sum()
    };
    let violations = std::thread::scope(|scope| {
        let threads = Vec::from_iter((0..THREADS).map(|thread| scope.spawn(move || run(thread))));
        threads.into_iter().map(|thread| thread.join().unwrap()).sum::<Result<usize>>()
    })?;
    let all = (THREADS * PROGRAMS_EACH) as usize * KERNELS;
    println!("{violations} of {all} kernels had a violation");
    assert!(violations > all * 3 / 4);
    Ok(())
}
