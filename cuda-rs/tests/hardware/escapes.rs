//! Generated kernels stay inside their arguments, whatever the GPU's assembler makes of them.

use cuda_rs::*;

use crate::faulty::ptx::Subject::{Flow, Groups, Loops, Products, Ranges};
use crate::faulty::{Tally, cpp, ptx, seeds};

const THREADS: usize = 16;

/// Shares the seeds among threads, as most of the time goes to the compilers.
fn run_seeds(
    count: u64,
    run: impl Fn(&Context, Target, u64) -> Result<Tally> + Sync,
) -> Result<()> {
    let gpu = Device::get(0)?.create_context()?;
    let target = Target::from(gpu.device().compute_capability()?).cubin();
    let run_share = |thread| -> Result<Tally> {
        let mut tally = Tally::default();
        for seed in seeds(count).skip(thread).step_by(THREADS) {
            tally.add(run(&gpu, target, seed)?);
        }
        Ok(tally)
    };
    let shares = std::thread::scope(|scope| {
        let threads = (0..THREADS).map(|thread| scope.spawn(move || run_share(thread)));
        let threads = Vec::from_iter(threads);
        Vec::from_iter(threads.into_iter().map(|thread| thread.join().unwrap()))
    });
    let mut tally = Tally::default();
    for share in shares {
        tally.add(share?);
    }
    tally.assert_is_mixed();
    Ok(())
}

#[test]
#[ignore = "needs a real GPU"]
fn generated_cpp_kernels_leave_their_guards_alone() -> Result<()> {
    run_seeds(32, cpp::run)
}

#[test]
#[ignore = "needs a real GPU"]
fn generated_ptx_kernels_have_a_violation_just_if_an_access_is_faulty() -> Result<()> {
    for subject in [Ranges, Groups, Flow, Loops, Products] {
        run_seeds(32, |gpu, target, seed| ptx::run(gpu, target, subject, seed))?;
    }
    Ok(())
}
