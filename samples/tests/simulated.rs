//! Tests the samples on simulated devices and with injected failures.

mod common;

use common::WorkDir;

/// Runs each row: the simulated devices, the command, its exit status, the end of its standard
/// output, and a part of its standard error.
#[track_caller]
fn expect(rows: &[(&str, &str, i32, &str, &str)]) {
    let dir = WorkDir::new();
    for (machine, line, status, ending, error) in rows {
        dir.expect(&format!("CUDA_SIM_DEVICES={machine} {line}"), *status, ending, error);
    }
}

const PROHIBITED: &str = "h100:compute_mode=prohibited";
const UNKNOWN: &str = "MapSMtoCores for SM 15.1 is undefined.  Default to use 128 Cores/SM\n";

#[test]
#[rustfmt::skip]
fn deviceselect_picks_as_the_header_does() {
    let all_prohibited = "gpuGetMaxGflopsDeviceIdDRV error: all devices have compute mode prohibited.\n";
    let orin = "GPU Device 2: \"Simulated Orin\" with compute capability 8.7\n\n";
    expect(&[
        ("t4,h100,h100", "deviceSelect", 0, "> Using CUDA Device [1]: Simulated H100\n", ""),
        (&format!("{PROHIBITED},t4"), "deviceSelect", 0, "[1]: Simulated T4\n", ""),
        ("t4,t4:cc=15.1", "deviceSelect", 0, &format!("{UNKNOWN}> Using CUDA Device [1]: Simulated T4\n"), ""),
        (PROHIBITED, "deviceSelect", 1, "", all_prohibited),
        (PROHIBITED, "deviceSelect -device=0", 0, "exiting...\n", "<CU_COMPUTEMODE_PROHIBITED>, no threads can use this CUDA Device.\n"),
        ("t4,m60", "deviceSelect -device=1", 0, "gpuDeviceInitDRV() Using CUDA Device [1]: Simulated M60\n", ""),
        ("t4,m60", "deviceSelect -device=2", 0, "exiting...\n", "\n>> 2 CUDA capable GPU device(s) detected. <<\n"),
        ("h100,t4", "CUDA_VISIBLE_DEVICES=1 deviceSelect", 0, "[0]: Simulated T4\n", ""),
        ("h100,orin:compute_mode=2,orin", "deviceSelect -integrated", 0, orin, ""),
        ("h100", "deviceSelect -integrated", 1, "", "CUDA error: No Integrated CUDA capable GPU found.\n"),
        ("t4", "deviceSelect -min=7.5", 0, "> Device 0: <    Simulated T4 >, Compute SM 7.5 detected\n", ""),
        ("t4", "deviceSelect -min=7.6", 2, "can support CUDA compute capability 7.6.\n", ""),
    ]);
}

#[test]
#[rustfmt::skip]
fn the_runtime_samples_pick_as_findcudadevice_does() {
    let old = "simpleAWBarrier requires SM 7.0 or higher.  Exiting...\n";
    let unknown = format!("{UNKNOWN}GPU Device 0: \"Graphics Device\" with compute capability 15.1\n\n");
    expect(&[
        ("m60", "simpleAWBarrier", 2, &format!("GPU Device 0: \"Maxwell\" with compute capability 5.2\n\n{old}"), ""),
        ("h100,m60", "simpleAWBarrier -device=1", 2, &format!("gpuDeviceInit() CUDA Device [1]: \"Maxwell\n{old}"), ""),
        ("t4:cc=15.1:managed_memory=0", "systemWideAtomics", 2, &unknown, ""),
        ("h100", "systemWideAtomics -device=-1", 1, "Invalid command line parameter\n", ""),
        ("h100", "systemWideAtomics -device=1", 1, "exiting...\n", ">> gpuDeviceInit (-device=1) is not a valid GPU device. <<\n"),
        (PROHIBITED, "systemWideAtomics -device=0", 1, "exiting...\n", "<Compute Mode Prohibited>"),
        (PROHIBITED, "simpleAWBarrier", 1, " starting...\n", "all devices have compute mode prohibited.\n"),
    ]);
}

#[test]
#[rustfmt::skip]
fn each_waives_a_device_that_lacks_what_it_needs() {
    let no_grid = "\nSelected GPU (0) does not support Cooperative Kernel Launch, Waiving the run\n";
    expect(&[
        ("t4:cooperative_launch=0", "simpleAWBarrier", 2, no_grid, ""),
        ("t4:managed_memory=0", "systemWideAtomics", 2, "", "Unified Memory not supported on this device\n"),
        ("m60", "systemWideAtomics", 2, ": requires a minimum CUDA compute 6.0 capability, waiving testing.\n", ""),
        ("orin", "systemWideAtomics", 2, "CANNOT access pageable memory\n", "concurrent managed access"),
        ("m60:cc=3.7", "uvmlite", 1, "compute capability = 3.7\n", "Device 0 is not sm_50 or later\n"),
        ("t4:managed_memory=0", "uvmlite", 0, "\nThis device does not support managed memory.", ""),
        ("t4:unified_addressing=0", "uvmlite", 0, "\nThis device does not support a unified address space.", ""),
    ]);
}

#[test]
#[rustfmt::skip]
fn each_passes_on_other_devices_and_leaks_nothing() {
    let clean = "cuda-sim: 0 leak(s)";
    let pageable = "CAN access pageable memory\nsystemWideAtomics completed, returned OK \n";
    expect(&[
        ("orin", "CUDA_SIM_REPORT=leaks uvmlite", 0, "xxx = 31, yyy = 141\n", clean),
        ("t4:memory_pools_supported=0", "CUDA_SIM_REPORT=leaks vector_add add.ptx", 0, "correctly.\n", clean),
        ("h100:pageable_memory_access=1", "CUDA_SIM_REPORT=leaks systemWideAtomics", 0, pageable, clean),
        ("t4", "CUDA_SIM_REPORT=leaks simpleAWBarrier", 0, "returned OK\n", clean),
    ]);
}

#[test]
#[rustfmt::skip]
fn each_reports_a_failing_call_in_its_originals_words() {
    expect(&[
        ("h100", "CUDA_SIM_FAIL=cuCtxCreate:1:2 uvmlite", 2, "9.0\n", "CUDA API Error 0002: \"CUDA_ERROR_OUT_OF_MEMORY\""),
        ("h100", "CUDA_SIM_FAIL=cuLaunchKernel:1:77 uvmlite", 77, "yyy.\n", "CUDA API Error 0077: \"Unknown\""),
        ("m60:cc=5.0", "CUDA_SIM_DRIVER_VERSION=10.2 uvmlite", 1, "loaded\n", "toolkit"),
        ("h100", "CUDA_HOME=/nowhere uvmlite", 1, "loaded\n", "nvvmCreateProgram: Failed\n"),
        ("h100", "CUDA_SIM_FAIL=cuMemPoolCreate:1:2 vector_add add.ptx", 1, "cubin.\n\n", " — out of memory\n"),
        ("h100", "CUDA_SIM_FAIL=cuDeviceGetName:1:999 deviceSelect", 1, "", "error = 0999 \"unknown error\""),
        ("h100", "CUDA_SIM_FAIL=cuMisspelt:1:2 deviceSelect", 0, "", "the call that was to fail never came"),
        ("h100:memory=50M", "simpleAWBarrier", 1, "9.0\n\n", " code=2(cudaErrorMemoryAllocation) \"cuMemAllocFromPoolAsync\" \n"),
        ("h100", "CUDA_SIM_FAIL=cuLaunchKernel:1:719 systemWideAtomics", 1, "memory\n", " code=719(cudaErrorLaunchFailure) "),
    ]);
}
