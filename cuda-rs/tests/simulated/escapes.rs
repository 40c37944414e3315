//! The simulator judges whether generated kernels stay inside their arguments.

use cuda_rs::*;

use crate::control::{alone, misuses, observed};
use crate::faulty::ptx::Subject;
use crate::faulty::{Tally, cpp, ptx, seeds};

/// Runs the kernels of each seed.
fn run_seeds(count: u64, run: impl Fn(&Context, Target, u64) -> Result<Tally>) -> Result<()> {
    let gpu = Device::get(0)?.context()?;
    let target = Target::from(gpu.device().compute_capability()?);
    let mut tally = Tally::default();
    for seed in seeds(count) {
        tally.add(run(&gpu, target, seed)?);
    }
    tally.assert_is_mixed();
    assert_eq!(misuses(), 0);
    Ok(())
}

#[test]
fn no_generated_cpp_kernel_escapes() {
    // The kernels have races, which must not end the context.
    let reports = [("CUDA_SIM_CHECKS", "report")];
    let Some(output) = observed(&reports, || run_seeds(3, cpp::run)) else { return };
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    let lines = text.split_inclusive('\n').filter(|line| !line.starts_with("cuda-sim: race"));
    let text = String::from_iter(lines);
    assert!(output.status.success(), "{text}");
    assert!(!text.contains("overrun of a shared array"), "{text}");
    assert!(!text.contains("^^^^"), "`printf` read a guard: {text}");
}

fn assert_is_exact(subject: Subject, count: u64) {
    // The kernels load memory that is unwritten or that others write, and drop what they get.
    alone(&[("CUDA_SIM_CHECKS", "off")], || {
        run_seeds(count, |gpu, target, seed| ptx::run(gpu, target, subject, seed))
    });
}

#[test]
fn a_proof_by_ranges_hides_no_violation() {
    assert_is_exact(Subject::Ranges, 60);
}

#[test]
fn a_check_of_merged_accesses_fails_just_if_one_of_them_is_faulty() {
    assert_is_exact(Subject::Groups, 20);
}

#[test]
fn a_check_that_is_moved_or_covered_fails_just_if_its_access_is_faulty() {
    assert_is_exact(Subject::Flow, 20);
}

#[test]
fn the_copy_of_a_loop_hides_no_violation_and_runs_the_same_iterations() {
    assert_is_exact(Subject::Loops, 20);
}
