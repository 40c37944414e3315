//! Compiles the CUDA C++ kernels, so that the samples that use them need only a driver.

use std::path::Path;
use std::{env, fs};

use cuda_compile::{ComputeCapability, Error, Program, Result, Source};

const fn sm(major: u32) -> ComputeCapability {
    ComputeCapability::new(major, 0)
}

/// Each kernel's sample, its name, and the architectures to compile it for. The first architecture
/// is the oldest that the kernel supports.
const KERNELS: [(&str, &str, &[ComputeCapability]); 4] = [
    ("vector_add", "vector_add", &[sm(5)]),
    ("vector_add", "vector_mul", &[sm(5)]),
    ("systemWideAtomics", "atomics", &[sm(6), sm(8), sm(9)]),
    ("simpleAWBarrier", "barrier", &[sm(7), sm(8), sm(9)]),
];

const NO_HEADER: &str = "open source file ";

fn main() {
    for (sample, name, wanted) in KERNELS {
        if let Err(error) = embed(sample, name, wanted) {
            for line in error.to_string().lines() {
                println!("cargo::error={line}");
            }
            return;
        }
    }
}

fn embed(sample: &str, name: &str, wanted: &[ComputeCapability]) -> Result<()> {
    let program = Program::new(Source::file(format!("src/bin/{sample}/{name}.cu"))?);
    // `vector_add` also runs its user's own file, so it launches plain kernels.
    let program = if sample == "vector_add" { program } else { program.checked() };
    match program.embed(name, wanted) {
        Err(Error::TargetTooOld { oldest, .. }) => {
            program.embed(name, &[&[oldest], &wanted[1..]].concat())
        }
        // Only this kernel includes headers. A toolkit that lacks one can still build the other
        // samples.
        Err(Error::Compile { log, .. }) if name == "barrier" && log.contains(NO_HEADER) => {
            let header = log.split(NO_HEADER).nth(1).and_then(|rest| rest.lines().next());
            let why = format!("the toolkit that built it lacks {}", header.unwrap_or_default());
            println!("cargo::warning=simpleAWBarrier will not run: {why}");
            println!("cargo::rustc-env=BARRIER_BUILD_FAILURE={why}");
            let out = env::var_os("OUT_DIR").expect("cargo sets it");
            fs::write(Path::new(&out).join("barrier.kernels"), []).expect("it is cargo's folder");
            Ok(())
        }
        other => other,
    }
}
