//! Tests of libraries and their kernels.

use crate::drop_in::RecentProgram;

static PROGRAM: RecentProgram = RecentProgram::new("library", "h100,t4,m60");

#[test]
fn a_library_and_its_kernels_are_described_without_a_context() {
    PROGRAM.passes("no-context", &[]);
}

#[test]
fn each_context_has_its_own_globals_and_shares_the_managed_ones() {
    PROGRAM.passes("globals", &[]);
}

#[test]
fn a_library_owns_its_modules_and_functions() {
    PROGRAM.passes("modules", &[]);
}

#[test]
fn a_kernels_settings_hold_on_one_device_unless_its_function_has_others() {
    PROGRAM.passes("attributes", &[]);
}

#[test]
fn a_kernel_may_be_the_node_of_a_graph() {
    PROGRAM.passes("nodes", &[]);
}

#[test]
fn a_library_loads_from_a_file_and_logs_its_errors() {
    let folder = tempfile::tempdir().unwrap();
    PROGRAM.passes("loading", &[("SCRATCH_FILE", folder.path().join("k.ptx").to_str().unwrap())]);
}

#[test]
fn a_library_that_is_never_unloaded_is_a_leak() {
    let Some(text) = PROGRAM.run("leak", &[]) else { return };
    assert!(text.contains("leaked: the library") && text.contains(" 1 leak(s)"), "{text}");
}
