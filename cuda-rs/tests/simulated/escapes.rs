//! The simulator judges whether generated kernels stay inside their arguments.

use cuda_rs::*;

use crate::control::{misuses, observed};
use crate::faulty::ptx::Subject;
use crate::faulty::{Tally, cpp, ptx, seeds};

const EXPECTED_REPORTS: [&str; 2] = ["cuda-sim: race", "cuda-sim: read of unwritten"];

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

/// Runs kernels in a process of their own, and requires that none overruns a shared array or prints
/// a guard. They have races and load unwritten memory, which must not end the context.
fn assert_none_escapes(count: u64, run: impl Fn(&Context, Target, u64) -> Result<Tally>) {
    let reports = [("CUDA_SIM_CHECKS", "report")];
    let Some(output) = observed(&reports, || run_seeds(count, run)) else { return };
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    let is_expected = |line: &str| EXPECTED_REPORTS.iter().any(|start| line.starts_with(start));
    let text = String::from_iter(text.split_inclusive('\n').filter(|line| !is_expected(line)));
    print!("{text}");
    assert!(output.status.success() && text.contains(" 1 passed"), "{}", output.status);
    assert!(!text.contains("overrun of a shared array"));
    assert!(!text.contains("^^^^"), "`printf` read a guard");
}

#[test]
fn no_generated_cpp_kernel_escapes() {
    assert_none_escapes(3, cpp::run);
}

fn assert_is_exact(subject: Subject, count: u64) {
    assert_none_escapes(count, |gpu, target, seed| ptx::run(gpu, target, subject, seed));
}

#[test]
fn a_proof_by_ranges_hides_no_violation() {
    assert_is_exact(Subject::Ranges, 80);
}

#[test]
fn a_check_of_merged_accesses_fails_just_if_one_of_them_is_faulty() {
    assert_is_exact(Subject::Groups, 40);
}

#[test]
fn a_check_that_is_moved_or_covered_fails_just_if_its_access_is_faulty() {
    assert_is_exact(Subject::Flow, 100);
}

#[test]
fn the_copy_of_a_loop_hides_no_violation_and_runs_the_same_iterations() {
    assert_is_exact(Subject::Loops, 50);
}

#[test]
fn a_failed_access_within_a_float_product_is_not_made() {
    assert_is_exact(Subject::Products, 50);
}
