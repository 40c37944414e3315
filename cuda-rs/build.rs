//! Turns the header's version into cumulative cfgs, which only `src/compat.rs` reads.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let version = std::env::var("DEP_CUDA_VERSION").ok().and_then(|v| v.parse::<u32>().ok());
    let version = version.expect("cuda-sys gives the header's version");
    println!("cargo::rustc-check-cfg=cfg(cuda_13)");
    if version >= 13_000 {
        println!("cargo::rustc-cfg=cuda_13");
    }
}
