//! The loaded driver, a GPU's or the simulator, gives the results that a GPU recorded.

use cuda_sim_conformance::Suite;

fn check(suite: Suite, recording: &str) {
    if let Err(error) = suite.check(recording) {
        panic!("{error}");
    }
}

#[test]
fn kernels_match_the_gpu() {
    check(Suite::Kernels, include_str!("../recorded/kernels.txt"));
}

#[test]
fn maths_functions_match_the_gpu() {
    check(Suite::Maths, include_str!("../recorded/maths.txt"));
}

#[test]
fn integer_instructions_match_the_gpu() {
    check(Suite::Integers, include_str!("../recorded/integers.txt"));
}

#[test]
fn float_instructions_match_the_gpu() {
    check(Suite::Floats, include_str!("../recorded/floats.txt"));
}

#[test]
fn comparisons_match_the_gpu() {
    check(Suite::Comparisons, include_str!("../recorded/comparisons.txt"));
}

#[test]
fn conversions_match_the_gpu() {
    check(Suite::Conversions, include_str!("../recorded/conversions.txt"));
}

#[test]
fn atomic_and_warp_instructions_match_the_gpu() {
    check(Suite::Collectives, include_str!("../recorded/collectives.txt"));
}
