//! Compiles the CUDA C++ kernels, so that the samples that use them need only a driver.

use cuda_rs::{ComputeCapability, Error, Program, Result, Source};

const fn sm(major: u32) -> ComputeCapability {
    ComputeCapability::new(major, 0)
}

/// Each kernel's architectures. The first is the oldest that it can serve.
const KERNELS: [(&str, &[ComputeCapability]); 4] = [
    ("vector_add", &[sm(5)]),
    ("vector_mul", &[sm(5)]),
    ("atomics", &[sm(6), sm(8), sm(9)]),
    ("barrier", &[sm(7), sm(8), sm(9)]),
];

fn main() {
    if let Err(error) = KERNELS.into_iter().try_for_each(|(name, wanted)| embed(name, wanted)) {
        error.to_string().lines().for_each(|line| println!("cargo::error={line}"));
    }
}

fn embed(name: &str, wanted: &[ComputeCapability]) -> Result<()> {
    let program = Program::new(Source::file(format!("kernels/{name}.cu"))?);
    match program.embed(name, wanted) {
        Err(Error::TargetTooOld { oldest, .. }) => {
            program.embed(name, &[&[oldest], &wanted[1..]].concat())
        }
        other => other,
    }
}
