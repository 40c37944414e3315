//! Compiles the CUDA C++ kernels to PTX, which the driver finishes for whichever GPU it has.

use std::path::PathBuf;
use std::{env, fs};

use cuda_rs::{ComputeCapability, Error, Source};

/// Each file to write, its source, and the oldest GPU that it should serve.
const KERNELS: [(&str, &str, ComputeCapability); 5] = [
    ("add.ptx", "vector_add.cu", ComputeCapability::new(5, 0)),
    ("mul.ptx", "vector_mul.cu", ComputeCapability::new(5, 0)),
    ("atomics.ptx", "atomics.cu", ComputeCapability::new(6, 0)),
    ("barrier.ptx", "barrier.cu", ComputeCapability::new(7, 0)),
    // From here on the barrier is in hardware.
    ("barrier_80.ptx", "barrier.cu", ComputeCapability::new(8, 0)),
];

fn main() {
    println!("cargo::rerun-if-changed=kernels");
    if let Err(error) = build() {
        error.to_string().lines().for_each(|line| println!("cargo::error={line}"));
    }
}

fn build() -> Result<(), Box<dyn std::error::Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for (file, name, target) in KERNELS {
        let source = Source::cuda(fs::read(format!("kernels/{name}"))?).named(name);
        let compiled = match source.compile(target) {
            Err(Error::TargetTooOld { oldest, .. }) => source.compile(oldest),
            other => other,
        };
        fs::write(out.join(file), compiled?.ptx())?;
    }
    Ok(())
}
