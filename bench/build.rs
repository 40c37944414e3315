//! Compiles the C contender's timed loops against the toolkit's `cuda.h`.

fn main() {
    println!("cargo::rerun-if-changed=src/api/loops.c");
    let include = std::env::var_os("DEP_CUDA_INCLUDE").expect("cuda-sys gives the include folders");
    let includes = std::env::split_paths(&include);
    let built = cc::Build::new()
        .file("src/api/loops.c")
        .includes(includes)
        .warnings_into_errors(true)
        .try_compile("loops");
    // The error of `cc`, and the output that cargo shows after a failing exit, both hold the values
    // of environment variables.
    if built.is_err() {
        println!("cargo::error=the C compiler cannot build src/api/loops.c: see the warnings");
    }
}
