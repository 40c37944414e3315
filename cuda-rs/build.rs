//! Turns the header's version into cumulative cfgs, which only `src/compat.rs` reads, and says which
//! compilers there are.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let version = env::var("DEP_CUDA_VERSION").ok().and_then(|v| v.parse::<u32>().ok());
    let has = |feature: &str| env::var_os(format!("CARGO_FEATURE_{feature}")).is_some();
    for (cfg, holds) in [
        ("cuda_13", version.expect("cuda-sys gives the header's version") >= 13_000),
        ("compiler", ["NVJITLINK", "NVRTC", "NVVM"].into_iter().any(has)),
        ("linker", has("NVJITLINK") && env::var_os("DEP_NVVM_NVJITLINK").is_some()),
    ] {
        println!("cargo::rustc-check-cfg=cfg({cfg})");
        if holds {
            println!("cargo::rustc-cfg={cfg}");
        }
    }
}
