//! Tests the samples as programs, on whichever driver is loaded.

mod common;

use common::WorkDir;
use cuda_rs::{Device, attribute};

const IR: &str = include_str!("../src/bin/uvmlite/uvmlite64.ll");
const ADDED: &str =
    "PASS: All 32 elements correct.\n      Original FADD kernel working correctly.\n";

#[test]
fn systemwideatomics_and_simpleawbarrier_pass() {
    let dir = WorkDir::new();
    dir.expect("systemWideAtomics", 0, " memory\nsystemWideAtomics completed, returned OK \n", "");
    dir.expect("simpleAWBarrier --DEVICE=0", 0, "simpleAWBarrier completed, returned OK\n", "");
}

/// The original's kernel fills every multiprocessor with threads, in the largest blocks that allow
/// it. On an H100 or H200 with 132 multiprocessors, that is 264 blocks of 1,024.
#[test]
#[ignore = "needs a real GPU"]
fn simpleawbarrier_has_its_originals_launch_shape() -> cuda_rs::Result<()> {
    let device = Device::get(0)?;
    let threads = device.attribute(attribute::MAX_THREADS_PER_MULTIPROCESSOR)?;
    let blocks_per_multiprocessor = threads.div_ceil(1024);
    let blocks = blocks_per_multiprocessor * device.attribute(attribute::MULTIPROCESSORS)?;
    let shape =
        format!("numBlocks = {blocks} blockSize = {}\n", threads / blocks_per_multiprocessor);

    let run = WorkDir::new().expect("simpleAWBarrier -device=0", 0, "returned OK\n", "");
    assert!(run.out.contains(&shape), "expected {shape:?}, but got {run:#?}");
    Ok(())
}

#[test]
fn uvmlite_takes_the_file_in_the_working_directory_however_it_was_saved() {
    let dir = WorkDir::new();
    dir.expect("uvmlite", 0, "xxx = 31, yyy = 141\n", "");
    dir.write(
        "uvmlite64.ll",
        format!("\u{feff}; café\r\n{}", IR.replace(", 20", ", 21").replace('\n', "\r\n")),
    );
    dir.expect("uvmlite", 0, "xxx = 32, yyy = 141\n", "");
}

#[test]
fn uvmlite_reports_each_fault_of_its_ir() {
    let dir = WorkDir::new();
    for (ir, status, error) in [
        (IR.replace("add i32", "sum i32"), 1, "nvvmCompileProgram: Failed\n"),
        (String::new(), 1, "it is empty"),
        (IR.replace("@xxx =", "\0@xxx ="), 1, "it has a NUL at byte"),
        (IR.replace("i32 2, i32 0", "i32 3, i32 0"), 1, "must state its version"),
        (IR.replace("target datalayout", "; layout"), 1, "must state its data layout"),
        (IR.replace("i32* %target", "ptr %target"), 1, "Opaque pointers need"),
        (IR.replace("i32 %old, 20", "i32 %new.yyy, 20"), 1, "used before its definition"),
        (
            IR.replace("ret void\n}", "call void @gone()\nret void\n}\ndeclare void @gone()"),
            1,
            "nothing defines gone",
        ),
        (
            IR.replace("test_kernel", "other"),
            500 % 256,
            "CUDA API Error 0500: \"CUDA_ERROR_NOT_FOUND\" from file <",
        ),
        (IR.replace("@yyy", "@zzz"), 500 % 256, "no global \"yyy\""),
        (
            IR.replace("(i32* %target)", "(i32* %target, i32 %more)")
                .replace("(i32*)", "(i32*, i32)"),
            1,
            "CUDA API Error 0001: \"CUDA_ERROR_INVALID_VALUE\"",
        ),
        (IR.replace("!{!0, !1, !2}", "!{!0, !1}"), 1, "Failed check at "),
        (IR.replace("i32 100", "i32 99"), 1, "Failed check at "),
    ] {
        dir.write("uvmlite64.ll", ir);
        dir.expect("uvmlite", status, "", error);
    }
    // CUDA 11 takes IR with no version.
    dir.write("uvmlite64.ll", IR.replace("!nvvmir.version", "!other"));
    if samples::add_ptx().contains("release 11.") {
        dir.expect("uvmlite", 0, "xxx = 31, yyy = 141\n", "");
    } else {
        dir.expect("uvmlite", 1, "", "must state its version");
    }
    std::fs::remove_file(dir.path().join("uvmlite64.ll")).unwrap();
    std::os::unix::fs::symlink("/dev/zero", dir.path().join("uvmlite64.ll")).unwrap();
    dir.expect("uvmlite", 1, "", "Error reading file uvmlite64.ll\n");
    std::fs::remove_file(dir.path().join("uvmlite64.ll")).unwrap();
    dir.write("uvmlite64.ll/inside", "");
    dir.expect("uvmlite", 1, "", "Error reading file uvmlite64.ll\n");
}

#[test]
fn vector_add_judges_by_its_mode() {
    let dir = WorkDir::new();
    dir.expect("vector_add", 1, "", "<path_to_cubin> [multiply|add]\n");
    dir.expect("vector_add add.ptx", 0, ADDED, "");
    dir.expect("vector_add add.ptx times", 0, ADDED, "\"times\" is read as \"add\"");
    dir.expect("vector_add mul.ptx multiply", 0, "GPU is multiplying, not adding!\n", "");
    let run = dir.expect(
        "vector_add mul.ptx",
        1,
        "(24 more elements)\n\nFAIL: 32/32 elements incorrect.\n",
        "",
    );
    assert!(run.out.contains("\n  32.0     320.0    10240.0      352.0        MISMATCH\n"));
}

#[test]
fn vector_add_reports_each_fault_of_its_file() {
    let dir = WorkDir::new();
    dir.expect(
        "vector_add absent",
        1,
        "\n\n",
        "Failed to load cubin 'absent': file not found\nMake sure",
    );
    for (ptx, error) in [
        ("Notes.".into(), "Failed to load cubin 'k.ptx': device kernel image is invalid\n"),
        (
            samples::add_ptx().replace("ret;", "rot;"),
            "Failed to load cubin 'k.ptx': a PTX JIT compilation failed\n",
        ),
        (samples::add_ptx().replace("vector_add", "other"), " — named symbol not found\n"),
        (
            samples::add_ptx().replace(".param .u32", ".param .u64"),
            "parameter 3 has 8 bytes, not 4",
        ),
        (samples::add_ptx().replace("ret;", "trap;"), " — unspecified launch failure\n"),
    ] {
        dir.write("k.ptx", ptx);
        dir.expect("vector_add k.ptx", 1, "", error);
    }
}

#[test]
fn vector_add_takes_ptx_however_it_was_saved() {
    let dir = WorkDir::new();
    let text =
        format!("\u{feff}// café\r\n{}", samples::add_ptx().trim_end().replace('\n', "\r\n"));
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [utf16, format!("{text}\0").into()] {
        dir.write("été/k.ptx", saved);
        dir.expect("vector_add été/k.ptx", 0, ADDED, "");
    }
}

#[test]
fn vector_add_says_what_a_file_is_that_it_cannot_load() {
    let dir = WorkDir::new();
    let built = cuda_rs::include_kernels!("vector_add").compiled().unwrap();
    let cubin = built.image();
    let later = samples::add_ptx().replace(".version ", ".version 1");
    for (bytes, words) in [
        (&cubin[..cubin.len() / 2], "it is a cubin cut short"),
        (cubin, ", and the device is sm_"),
        (b"", "it is empty"),
        (b".version 7.0\0.target", "it has a NUL at byte 12"),
        (later.as_bytes(), "but this driver supports CUDA"),
    ] {
        dir.write("k", bytes);
        dir.expect("vector_add k", 1, "\n\n", words);
    }
    dir.expect("vector_add .", 1, "\n\n", "Is a directory");
    dir.expect("vector_add /bin/sh", 1, "\n\n", "a program or library for a CPU");
    dir.expect("vector_add /dev/zero", 1, "\n\n", "starts with NULs");
}

#[test]
fn deviceselect_finds_and_loads_an_image() {
    let dir = WorkDir::new();
    dir.write("data/deep.ptx", samples::add_ptx());
    dir.write("empty.fatbin", "");
    dir.expect("deviceSelect -fatbin=add.ptx", 0, "found file at <./add.ptx>\n", "");
    dir.expect("deviceSelect -fatbin=deep.ptx", 0, "found file at <./data/deep.ptx>\n", "");
    dir.expect("deviceSelect -fatbin=data", 1, "> findModulePath file not found: <data> \n", "");
    dir.expect("deviceSelect -fatbin=empty.fatbin", 1, "", "Driver API error = 0200 ");
    assert_eq!(
        dir.expect("deviceSelect -device=x -quiet -colour", 0, "", "\"colour\" is ignored").out,
        ""
    );
}

#[test]
fn with_no_device_each_prints_its_originals_line_and_the_cause() {
    let dir = WorkDir::new();
    for (sample, line) in [
        ("uvmlite", "cudaDeviceInit error: no devices supporting CUDA\n"),
        ("vector_add add.ptx", " — no CUDA-capable device is detected\n"),
        ("systemWideAtomics", " code=100(cudaErrorNoDevice) \""),
        ("simpleAWBarrier -device=0", " code=100(cudaErrorNoDevice) \""),
        ("deviceSelect", "error = 0003 \"initialization error\" from file <"),
        ("deviceSelect -integrated", "error = 0003 "),
        ("deviceSelect -device=0", "error = 0100 "),
    ] {
        let run = dir.expect(&format!("CUDA_VISIBLE_DEVICES= {sample}"), 1, "", line);
        assert!(run.err.contains("CUDA_VISIBLE_DEVICES does not hide it"), "{}", run.err);
    }
}

#[test]
#[cfg(feature = "dynamic-loading")]
fn with_no_driver_each_prints_its_originals_line_and_the_cause() {
    let dir = WorkDir::new();
    dir.write("broken/libcuda.so.1", "");
    for (sample, line) in [
        ("uvmlite", "cudaDeviceInit error: no devices supporting CUDA\n"),
        ("vector_add add.ptx", "CUDA Driver API error at "),
        ("systemWideAtomics", " code=35(cudaErrorInsufficientDriver) "),
        ("simpleAWBarrier", " code=35(cudaErrorInsufficientDriver) "),
        ("deviceSelect", "checkCudaErrors() Driver API error = "),
    ] {
        let run = dir.expect(&format!("LD_LIBRARY_PATH=broken {sample}"), 1, "", line);
        assert!(
            run.err.contains("no CUDA driver could be loaded (broken/libcuda.so.1"),
            "{}",
            run.err
        );
    }
}
