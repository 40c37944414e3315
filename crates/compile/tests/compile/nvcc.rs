//! Sources that only nvcc compiles. The wheels before 13.0 have none.

use std::fs;

use cuda_compile::*;
use cuda_toolkit::Toolkit;

use crate::AMPERE;

const LAUNCHER: &str = "
    template <class T> __global__ void fill(T *x) { *x = VALUE; }
    void fill_on(int *x, cudaStream_t stream) { fill<<<1, 1, 0, stream>>>(x); }";

const ALL_OF_CUB: &str = "#include <cub/cub.cuh>
    extern \"C\" __global__ void largest(int *x) {
        __shared__ cub::WarpReduce<int>::TempStorage storage;
        *x = cub::WarpReduce<int>(storage).Sum(x[threadIdx.x]);
    }";

#[test]
#[cfg(not(nvcc))]
fn without_nvcc_the_error_gives_a_remedy() {
    for (text, remedy) in [
        (LAUNCHER, "#ifndef __CUDACC_RTC__"),
        (LAUNCHER, "host code"),
        (ALL_OF_CUB, "<cub/block/block_reduce.cuh>"),
        ("#include <vector>\n__global__ void k() {}", "vector"),
    ] {
        let source = Source::cuda(text).define("VALUE", 4242);
        assert_fails!(source.compile(AMPERE), Compile, "the toolkit has no nvcc", remedy);
    }
}

#[test]
#[cfg_attr(not(nvcc), ignore = "the toolkit lacks nvcc")]
fn host_code_is_left_out_and_instances_are_found() -> Result<()> {
    let source = Source::cuda(LAUNCHER).define("VALUE", 4242).instantiate("fill<short>");
    let compiled = source.compile(Target::from(AMPERE).cubin())?;
    let ptx = compiled.ptx().unwrap();
    let symbol = compiled.symbol("fill<short>").unwrap();
    assert!(ptx.contains(&format!(".entry {symbol}")) && ptx.contains("4242"));
    assert!(!ptx.contains("fill_on") && compiled.image().starts_with(b"\x7fELF"));
    Ok(())
}

#[test]
#[cfg_attr(not(nvcc), ignore = "the toolkit lacks nvcc")]
fn all_of_cub_compiles() -> Result<()> {
    let compiled = Source::cuda(ALL_OF_CUB).compile(AMPERE)?;
    assert!(compiled.ptx().unwrap().contains(".entry largest"));
    Ok(())
}

#[test]
fn a_mistake_in_a_file_with_host_code_is_named() {
    let source = Source::cuda(LAUNCHER).define("VALUE", "mistake").named("fill.cu");
    assert_fails!(source.compile(AMPERE), Compile, "fill.cu(2)", "mistake");
}

#[test]
fn the_error_leads_with_the_compiler_that_got_further() {
    let has_nvcc = Toolkit::find().unwrap().program("nvcc").is_some();
    for (opening, by_nvcc) in [
        ("", false),
        ("#include <absent.h>", false),
        ("#include <vector>", true),
        ("__device__ __typeof__(1) only_nvcc_takes_this;", true),
        ("#if __GNUC__ > 9\n#endif", true),
    ] {
        let source = Source::cuda(format!("{opening}\n__device__ int value = mistake;"));
        let Err(Error::Compile { call, log, .. }) = source.compile(AMPERE) else { panic!() };
        assert_eq!(call == "nvcc", by_nvcc && has_nvcc, "{opening}: {log}");
        assert!(call != "nvcc" || log.contains("mistake"), "{opening}: {log}");
    }
}

#[test]
#[cfg_attr(not(nvcc), ignore = "the toolkit lacks nvcc")]
fn a_call_that_nvcc_would_drop_is_refused() -> Result<()> {
    let compile = |call: &str| {
        let kernel = format!("__global__ void k(int *x) {{ x[0] = {call}; }}\nvoid on_host() {{}}");
        let headers = "#include <array>\n#include <bit>\n#include <numeric>";
        Source::cuda(format!("{headers}\n{kernel}")).standard(20).compile(AMPERE)
    };
    compile("std::array<int, 2>{x[1], 2}.at(x[2]) + std::popcount(unsigned(x[3]))")?;
    for call in ["std::gcd(x[1], 35)", "std::array<int, 2>{x[1]} == std::array<int, 2>{x[2]}"] {
        assert_fails!(compile(call), Compile, "only the host has", "cuda::std");
    }
    Ok(())
}

/// conda's layout: nvcc's settings lie beside its file, and the toolkit has a link to that.
#[test]
#[cfg(unix)]
#[cfg_attr(not(nvcc), ignore = "the toolkit lacks nvcc")]
fn an_nvcc_that_is_reached_through_a_link_finds_its_settings() -> Result<()> {
    const TEST: &str = "nvcc::an_nvcc_that_is_reached_through_a_link_finds_its_settings";
    if std::env::var_os("TEST_CHILD").is_some() {
        let source = Source::cuda(LAUNCHER).define("VALUE", 4242);
        let compiled = Program::new(source).cache(Cache::off()).compile(AMPERE)?;
        assert!(compiled.ptx().unwrap().contains("4242"));
        return Ok(());
    }
    let folder = tempfile::tempdir().unwrap();
    crate::link_toolkit(folder.path());
    crate::assert_passes_in_child(TEST, folder.path(), folder.path());
    Ok(())
}

#[test]
#[cfg(unix)]
#[cfg_attr(not(nvcc), ignore = "the toolkit lacks nvcc")]
fn a_users_text_never_reaches_a_shell_and_a_changed_header_is_noticed() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let marker = folder.path().join("ran");
    let cache = Cache::at(folder.path().join("cache"));
    let command = format!("$(touch {0}) `touch {0}`, 'a b'", marker.display());
    let headers = folder.path().join(&command);
    fs::create_dir_all(&headers).unwrap();
    let source = Source::cuda(format!("#include \"value.h\"\n{LAUNCHER}"))
        .include_dir(&headers)
        .define("TEXT", format!("{command:?}"));
    for value in ["4242", "4343"] {
        fs::write(headers.join("value.h"), format!("#define VALUE {value}")).unwrap();
        let compiled = Program::new(source.clone()).cache(cache.clone()).compile(AMPERE)?;
        assert!(compiled.ptx().unwrap().contains(value));
    }
    assert!(source.raw_option(format!("--diag-suppress={command}")).compile(AMPERE).is_err());
    assert!(!marker.exists());
    Ok(())
}
