//! Turns the header's version into cumulative cfgs, which only `src/compat` reads, says which
//! compilers there are, and derives the revision that the compile cache's key covers.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

/// The code that decides what a source is compiled to.
const COMPILING_CODE: [&str; 2] = ["src/compile", "src/image"];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let version = env::var("DEP_CUDA_VERSION").ok().and_then(|v| v.parse::<u32>().ok());
    let version = version.expect("cuda-sys gives the header's version");
    let has = |feature: &str| env::var_os(format!("CARGO_FEATURE_{feature}")).is_some();
    let root = env::var_os("DEP_CUDA_ROOT");
    for (cfg, holds) in [
        ("cuda_12", version >= 12_000),
        ("cuda_12_2", version >= 12_020),
        ("cuda_12_5", version >= 12_050),
        ("cuda_13", version >= 13_000),
        ("compiler", ["NVJITLINK", "NVRTC", "NVVM"].into_iter().any(has)),
        ("linker", has("NVJITLINK") && env::var_os("DEP_NVVM_NVJITLINK").is_some()),
        // For tests alone. The wheels before 13.0 lack it.
        ("fatbinary", root.is_some_and(|root| Path::new(&root).join("bin/fatbinary").is_file())),
    ] {
        println!("cargo::rustc-check-cfg=cfg({cfg})");
        if holds {
            println!("cargo::rustc-cfg={cfg}");
        }
    }

    let mut revision = DefaultHasher::new();
    for folder in COMPILING_CODE {
        println!("cargo::rerun-if-changed={folder}");
        hash_files(folder.as_ref(), &mut revision);
    }
    println!("cargo::rustc-env=CUDA_RS_COMPILE_REVISION={:x}", revision.finish());
}

fn hash_files(path: &Path, hasher: &mut DefaultHasher) {
    let Ok(entries) = path.read_dir() else { return fs::read(path).ok().hash(hasher) };
    let mut paths: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths.iter().for_each(|path| hash_files(path, hasher));
}
