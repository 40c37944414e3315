//! Tests of libraries and their kernels.

use crate::drop_in::CProgram;

static PROGRAM: CProgram = CProgram::new("library", "h100,t4,m60");

#[test]
#[cfg_attr(not(cuda_12_8), ignore = "needs the header of CUDA 12.8")]
fn a_library_and_its_kernels_are_described_without_a_context() {
    PROGRAM.passes("no-context", &[]);
}

#[test]
#[cfg_attr(not(cuda_12_8), ignore = "needs the header of CUDA 12.8")]
fn each_context_has_its_own_globals_and_shares_the_managed_ones() {
    PROGRAM.passes("globals", &[]);
}

#[test]
#[cfg_attr(not(cuda_12_8), ignore = "needs the header of CUDA 12.8")]
fn a_library_owns_its_modules_and_functions() {
    PROGRAM.passes("modules", &[]);
}

#[test]
#[cfg_attr(not(cuda_12_8), ignore = "needs the header of CUDA 12.8")]
fn a_kernels_settings_hold_on_one_device_unless_its_function_has_others() {
    PROGRAM.passes("attributes", &[]);
}

#[test]
#[cfg_attr(not(cuda_12_8), ignore = "needs the header of CUDA 12.8")]
fn a_kernel_may_be_the_node_of_a_graph() {
    PROGRAM.passes("nodes", &[]);
}

#[test]
#[cfg_attr(not(cuda_12_8), ignore = "needs the header of CUDA 12.8")]
fn a_library_loads_from_a_file_and_logs_its_errors() {
    let folder = tempfile::tempdir().unwrap();
    PROGRAM.passes("loading", &[("SCRATCH_FILE", folder.path().join("k.ptx").to_str().unwrap())]);
}

#[test]
#[cfg_attr(not(cuda_12_8), ignore = "needs the header of CUDA 12.8")]
fn a_library_that_is_never_unloaded_is_a_leak() {
    let text = PROGRAM.run("leak", &[]);
    assert!(text.contains("leaked: the library") && text.contains(" 1 leak(s)"), "{text}");
}
