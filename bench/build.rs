//! Compiles the C contender's timed loops against the toolkit's `cuda.h`.

fn main() {
    println!("cargo::rerun-if-changed=src/api/loops.c");
    let include = std::env::var_os("DEP_CUDA_INCLUDE").expect("cuda-sys gives the include folders");
    let includes = std::env::split_paths(&include);
    cc::Build::new()
        .file("src/api/loops.c")
        .includes(includes)
        .warnings_into_errors(true)
        .compile("loops");
}
