//! Making a graph executable, and uploading it.

use cuda_sys::*;

use super::lookup::not_simulated;
use super::stream::LockedStream;
use crate::ffi::Out;
use crate::graph::{Executable, Plan};
use crate::state::{Id, started};
use crate::{Result, ensure};

// The values of `CUgraphInstantiate_flags`, not all of which are in every header.
const AUTO_FREE_ON_LAUNCH: u64 = 1;
const UPLOAD: u64 = 2;
const DEVICE_LAUNCH: u64 = 4;
/// It has no effect, because a priority is only a hint.
const USE_NODE_PRIORITY: u64 = 8;

// The values of `CUgraphInstantiateResult` that are no `Refusal`.
const SUCCEEDED: u32 = 0;
const SEE_THE_STATUS: u32 = 1;

/// `CUDA_GRAPH_INSTANTIATE_PARAMS`.
#[repr(C)]
struct Params {
    flags: u64,
    upload_stream: Id,
    failed_node: Id,
    /// A `CUgraphInstantiateResult`.
    result: u32,
}

exports! {
    fn cuGraphInstantiateWithFlags(executable: Out<Id>, graph: Id, flags: u64) {
        let mut unwanted = SEE_THE_STATUS;
        executable.checked()?.set(instantiate(graph, flags, &mut unwanted)?)
    }

    fn cuGraphInstantiateWithParams(executable: Out<Id>, graph: Id, params: *mut Params) {
        // SAFETY: the caller gave the structure, which is an output too.
        let params = unsafe { params.as_mut() }.ok_or(CUDA_ERROR_INVALID_VALUE)?;
        params.failed_node = Id(0);
        params.result = SEE_THE_STATUS;
        let executable = executable.checked()?;
        let id = instantiate(graph, params.flags & !UPLOAD, &mut params.result)?;
        if params.flags & UPLOAD != 0 {
            let discard = |_: &_| _ = crate::state::lock().graphs.executables.remove(&id);
            upload(id, params.upload_stream).inspect_err(discard)?;
        }
        params.result = SUCCEEDED;
        executable.set(id)
    }

    fn cuGraphUpload(executable: Id, stream: Id) {
        upload(executable, stream)
    }
}

/// Sets `result` if the graph's structure is at fault.
fn instantiate(graph: Id, flags: u64, result: &mut u32) -> Result<Id> {
    let mut state = started()?;
    state.check_whole_graph(graph)?;
    let exclusive = AUTO_FREE_ON_LAUNCH | DEVICE_LAUNCH;
    ensure(flags & !(exclusive | USE_NODE_PRIORITY) == 0 && flags & exclusive != exclusive)?;
    if flags & DEVICE_LAUNCH != 0 {
        return not_simulated("a graph for launch from the device");
    }
    if state.is_capturing_into(graph) {
        report!("a graph cannot be instantiated during a capture into it");
        return Err(CUDA_ERROR_ILLEGAL_STATE);
    }
    let plan = Plan::of(&state.graphs, graph).map_err(|refusal| {
        report!("a graph cannot be instantiated, because {}", refusal.description());
        *result = refusal.result();
        CUDA_ERROR_INVALID_VALUE
    })?;
    let earlier = state.graph(graph)?.instance;
    if plan.is_exclusive && earlier.is_some_and(|id| state.graphs.executables.contains_key(&id)) {
        report!("a graph with an allocation, a free or a conditional node is already instantiated");
        return Err(CUDA_ERROR_NOT_SUPPORTED);
    }
    let id = state.new_id();
    state.graph(graph)?.instance = Some(id);
    state.graphs.executables.insert(id, Executable::new(plan, flags & AUTO_FREE_ON_LAUNCH != 0));
    Ok(id)
}

/// There is nothing to copy, but an upload is ordered as a launch of the graph is.
fn upload(executable: Id, stream: Id) -> Result {
    let LockedStream { mut state, stream, .. } = LockedStream::of(stream)?;
    let earlier = state.executable(executable)?.last_use.clone();
    let tail = state.schedule.push(stream, &earlier, None);
    state.executable(executable)?.last_use = tail;
    Ok(())
}
