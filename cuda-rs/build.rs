//! Turns the header's version into cumulative cfgs, which only `src/compat` reads, and says which
//! compilers there are.

use std::env;
use std::path::Path;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let version = env::var("DEP_CUDA_VERSION").ok().and_then(|v| v.parse::<u32>().ok());
    let version = version.expect("cuda-sys gives the header's version");
    let has = |feature: &str| env::var_os(format!("CARGO_FEATURE_{feature}")).is_some();
    let root = env::var_os("DEP_CUDA_ROOT");
    let has_program =
        |name| root.as_ref().is_some_and(|root| Path::new(root).join("bin").join(name).is_file());
    for (cfg, holds) in [
        ("cuda_12", version >= 12_000),
        ("cuda_12_2", version >= 12_020),
        ("cuda_12_5", version >= 12_050),
        ("cuda_12_9", version >= 12_090),
        ("cuda_13", version >= 13_000),
        ("compiler", ["NVJITLINK", "NVRTC", "NVVM"].into_iter().any(has)),
        // For tests alone, as is the next.
        ("linker", has("NVJITLINK") && env::var_os("DEP_NVVM_NVJITLINK").is_some()),
        // The wheels before 13.0 lack it.
        ("fatbinary", has_program("fatbinary")),
        ("nvcc", has_program("nvcc")),
    ] {
        if holds {
            println!("cargo::rustc-cfg={cfg}");
        }
    }
}
