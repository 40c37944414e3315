//! The three versions of `cuStreamGetCaptureInfo`.

use cuda_sys::*;

use super::stream::LockedStream;
use crate::ffi::Out;
use crate::graph::{EdgeData, LOSSY_QUERY};
use crate::state::Id;
use crate::{Result, ensure};

/// The outputs that the first version lacks.
struct Details {
    graph: Out<Id>,
    nodes: Out<*const Id>,
    edges: Out<*const EdgeData>,
    count: Out<usize>,
}

exports! {
    fn cuStreamGetCaptureInfo(stream: Id, status: Out<CUstreamCaptureStatus>, id: Out<u64>) {
        let (graph, nodes, count) = (Out::UNWANTED, Out::UNWANTED, Out::UNWANTED);
        describe(stream, status, id, Details { graph, nodes, edges: Out::UNWANTED, count })
    }

    fn cuStreamGetCaptureInfo_v2(
        stream: Id, status: Out<CUstreamCaptureStatus>, id: Out<u64>, graph: Out<Id>,
        nodes: Out<*const Id>, count: Out<usize>,
    ) {
        describe(stream, status, id, Details { graph, nodes, edges: Out::UNWANTED, count })
    }

    fn cuStreamGetCaptureInfo_v3(
        stream: Id, status: Out<CUstreamCaptureStatus>, id: Out<u64>, graph: Out<Id>,
        nodes: Out<*const Id>, edges: Out<*const EdgeData>, count: Out<usize>,
    ) {
        ensure(nodes.is_wanted() || !edges.is_wanted())?;
        describe(stream, status, id, Details { graph, nodes, edges, count })
    }
}

fn describe(stream: Id, status: Out<CUstreamCaptureStatus>, id: Out<u64>, out: Details) -> Result {
    let LockedStream { mut state, stream, .. } = LockedStream::capturable(stream)?;
    status.set(state.captures.status(stream))?;
    let Ok((capture, point)) = state.captures.active(stream) else { return Ok(()) };
    let has_data = point.nodes.values().any(|data| !data.is_ordinary());
    if has_data && out.nodes.is_wanted() && !out.edges.is_wanted() {
        return Err(LOSSY_QUERY);
    }
    let listed = capture.listed.entry(stream).or_default();
    *listed = point.nodes.iter().map(|(&node, &data)| (node, data)).unzip();
    let (nodes, edges) = listed;
    id.set_if_wanted(capture.graph.0 as u64);
    out.graph.set_if_wanted(capture.graph);
    out.nodes.set_if_wanted(nodes.as_ptr());
    out.edges.set_if_wanted(edges.as_ptr());
    out.count.set_if_wanted(nodes.len());
    Ok(())
}
