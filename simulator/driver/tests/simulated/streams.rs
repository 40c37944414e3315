//! Tests of captures, executable graphs and user objects, and of which call returns a fault.

use crate::drop_in::CProgram;

static PROGRAM: CProgram = CProgram::new("streams", "h100,h100");

#[test]
#[cfg_attr(not(cuda_12_8), ignore = "needs the header of CUDA 12.8")]
fn a_stream_tells_its_id_device_and_context() {
    PROGRAM.passes("identity", &[]);
}

#[test]
#[cfg_attr(not(cuda_12_8), ignore = "needs the header of CUDA 12.8")]
fn a_capture_shows_its_graph_and_refuses_queries() {
    PROGRAM.passes("capture", &[]);
}

#[test]
#[cfg_attr(not(cuda_12_8), ignore = "needs the header of CUDA 12.8")]
fn a_graph_is_instantiated_with_flags_and_uploaded_in_order() {
    PROGRAM.passes("flags", &[]);
}

#[test]
#[cfg_attr(not(cuda_12_8), ignore = "needs the header of CUDA 12.8")]
fn a_user_object_lives_until_its_last_launch_has_run() {
    PROGRAM.passes("user-objects", &[]);
}

#[test]
#[cfg_attr(not(cuda_12_8), ignore = "needs the header of CUDA 12.8")]
fn a_fault_comes_from_a_wait_or_a_query_however_soon_the_kernel_runs() {
    for launch in ["kernel", "graph"] {
        for call in ["synchronize", "stream-query", "event-query", "copy", "free"] {
            PROGRAM.run(&format!("{launch} {call}"), &[("CUDA_SIM_SEED", "")]);
        }
    }
}
