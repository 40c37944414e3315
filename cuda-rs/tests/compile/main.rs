//! The compilers, which need no driver.

#[macro_use]
#[path = "../common/mod.rs"]
mod common;

mod bad_input;
mod cache;
mod headers;
mod nested;
mod nvcc;
mod sources;
mod targets;
mod unusual;

fn toolkit_version() -> cuda_rs::Version {
    cuda_toolkit::Toolkit::find().unwrap().version()
}

const AMPERE: cuda_rs::ComputeCapability = cuda_rs::ComputeCapability::new(8, 0);
