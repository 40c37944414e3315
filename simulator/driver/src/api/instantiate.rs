//! Making a graph executable, and uploading it.

use cuda_sys::*;

use super::lookup::not_simulated;
use super::stream::LockedStream;
use crate::ffi::Out;
use crate::schedule::Clock;
use crate::state::{Id, started};
use crate::{Result, ensure};

// The values of `CUgraphInstantiate_flags`, not all of which are in every header.
/// It has no effect, because no simulated graph has allocation nodes.
const AUTO_FREE_ON_LAUNCH: u64 = 1;
const UPLOAD: u64 = 2;
const DEVICE_LAUNCH: u64 = 4;
/// It has no effect, because a priority is only a hint.
const USE_NODE_PRIORITY: u64 = 8;

/// `CUDA_GRAPH_INSTANTIATE_PARAMS`.
#[repr(C)]
struct Params {
    flags: u64,
    upload_stream: Id,
    failed_node: Id,
    /// A `CUgraphInstantiateResult`: 0 for a success, and 1 for an error that the status describes.
    result: u32,
}

exports! {
    fn cuGraphInstantiateWithFlags(executable: Out<Id>, graph: Id, flags: u64) {
        executable.checked()?.set(instantiate(graph, flags)?)
    }

    fn cuGraphInstantiateWithParams(executable: Out<Id>, graph: Id, params: *mut Params) {
        // SAFETY: the caller gave the structure, which is an output too.
        let params = unsafe { params.as_mut() }.ok_or(CUDA_ERROR_INVALID_VALUE)?;
        (params.failed_node, params.result) = (Id(0), 1);
        let (executable, id) = (executable.checked()?, instantiate(graph, params.flags & !UPLOAD)?);
        if params.flags & UPLOAD != 0 {
            let discard = |_: &_| _ = crate::state::lock().graphs.remove(&id);
            upload(id, params.upload_stream).inspect_err(discard)?;
        }
        params.result = 0;
        executable.set(id)
    }

    fn cuGraphUpload(executable: Id, stream: Id) {
        upload(executable, stream)
    }
}

fn instantiate(graph: Id, flags: u64) -> Result<Id> {
    let mut state = started()?;
    let mut executable = state.graph(graph, false)?.clone();
    let exclusive = AUTO_FREE_ON_LAUNCH | DEVICE_LAUNCH;
    ensure(flags & !(exclusive | USE_NODE_PRIORITY) == 0 && flags & exclusive != exclusive)?;
    if flags & DEVICE_LAUNCH != 0 {
        return not_simulated("a graph for launch from the device");
    }
    executable.replayed = Some(Clock::new());
    Ok(state.insert_graph(executable))
}

/// There is nothing to copy, but an upload is ordered as a launch of the graph is.
fn upload(executable: Id, stream: Id) -> Result {
    let LockedStream { mut state, stream, .. } = LockedStream::of(stream)?;
    let earlier = state.graph(executable, true)?.replayed.clone().unwrap_or_default();
    let tail = state.schedule.push(stream, &earlier, None);
    state.graph(executable, true).map(|graph| graph.replayed = Some(tail))
}
