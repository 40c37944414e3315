//! Compiles the C contender's timed loops against the toolkit's `cuda.h`.

const SOURCES: [&str; 11] = [
    "src/api/loops.c",
    "src/api/support.c",
    "src/cases/busy/fill.c",
    "src/cases/busy/graphs/api.c",
    "src/cases/busy/pinned.c",
    "src/cases/busy/queue.c",
    "src/cases/busy/release.c",
    "src/cases/busy/serve.c",
    "src/cases/busy/streams.c",
    "src/cases/matmul.c",
    "src/cases/recorded.c",
];

fn main() {
    for file in SOURCES.iter().chain(&["src/api/support.h"]) {
        println!("cargo::rerun-if-changed={file}");
    }
    let include = std::env::var_os("DEP_CUDA_INCLUDE").expect("cuda-sys gives the include folders");
    let includes = std::env::split_paths(&include);
    let built = cc::Build::new()
        .files(SOURCES)
        .include("src/api")
        .includes(includes)
        .warnings_into_errors(true)
        .try_compile("loops");
    // The error of `cc`, and the output that cargo shows after a failing exit, both hold the values
    // of environment variables.
    if built.is_err() {
        println!("cargo::error=the C compiler cannot build src/api/loops.c: see the warnings");
    }
}
