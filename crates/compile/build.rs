//! Says which compilers there are, and derives the revision that the cache's key covers.

use std::{env, io};

use cuda_toolkit::{Toolkit, revision};

fn main() -> io::Result<()> {
    let has = |feature: &str| env::var_os(format!("CARGO_FEATURE_{feature}")).is_some();
    let toolkit = Toolkit::find_for_build();
    let has_program = |name| toolkit.as_ref().is_ok_and(|toolkit| toolkit.program(name).is_some());
    for (cfg, holds) in [
        ("compiler", ["NVJITLINK", "NVRTC", "NVVM"].into_iter().any(has)),
        ("linker", has("NVJITLINK") && env::var_os("DEP_NVVM_NVJITLINK").is_some()),
        // For tests alone. The wheels before 13.0 lack both.
        ("fatbinary", has_program("fatbinary")),
        ("nvcc", has_program("nvcc")),
    ] {
        if holds {
            println!("cargo::rustc-cfg={cfg}");
        }
    }
    revision::export("CUDA_COMPILE_REVISION")
}
