//! Launching, updating and destroying executable graphs.

use std::sync::Arc;

use cuda_sys::*;

use super::context::{Blocks, drain_implicitly};
use super::stream::LockedStream;
use crate::Result;
use crate::ffi::Out;
use crate::graph::{Plan, Replay};
use crate::state::{Id, started};

/// `CUgraphExecUpdateResultInfo`.
#[derive(Clone, Copy)]
#[repr(C)]
struct UpdateResult {
    verdict: CUgraphExecUpdateResult,
    nodes: [Id; 2],
}

exports! {
    fn cuGraphLaunch(id: Id, stream: Id) {
        let mut target = LockedStream::of(stream)?;
        let random = target.state.schedule.adversarial.as_mut().map(fastrand::Rng::fork);
        let executable = target.state.executable(id)?;
        let replay = Replay::new(executable, random);
        let plan = executable.plan.clone();
        let earlier = executable.last_use.clone();
        let frees_on_launch = executable.frees_on_launch;
        target.state.space.note_graph_launch(&plan, frees_on_launch)?;

        let work = Box::new(move |view: &_| replay.run(view));
        let tail = target.state.schedule.push(target.stream, &earlier, Some(work));
        if plan.has_kernel {
            target.note_kernel(&tail);
        }
        let executable = target.state.executable(id)?;
        executable.last_use = tail;
        executable.launches += 1;
        Ok(())
    }

    fn cuGraphExecUpdate(executable: Id, graph: Id, node: Out<Id>, result: Out<CUgraphExecUpdateResult>) {
        let verdict = update(executable, graph)?;
        node.set_if_wanted(Id(0));
        result.set(verdict)?;
        status_of(verdict)
    }

    fn cuGraphExecUpdate_v2(executable: Id, graph: Id, info: Out<UpdateResult>) {
        let verdict = update(executable, graph)?;
        info.set(UpdateResult { verdict, nodes: [Id(0); 2] })?;
        status_of(verdict)
    }

    fn cuGraphExecDestroy(id: Id) {
        let mut state = started()?;
        let conditional_context = state.executable(id)?.plan.conditional_context;
        state.graphs.executables.remove(&id);
        if let Some(context) = conditional_context {
            drop(drain_implicitly(state, context, Blocks::AllLaunches));
        }
        Ok(())
    }
}

fn update(executable: Id, graph: Id) -> Result<CUgraphExecUpdateResult> {
    let mut state = started()?;
    state.check_whole_graph(graph)?;
    let plan = Plan::of(&state.graphs, graph);
    let executable = state.executable(executable)?;
    let Ok(plan) = plan else { return Ok(CU_GRAPH_EXEC_UPDATE_ERROR) };
    if !executable.plan.has_the_topology_of(&plan) {
        return Ok(CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED);
    }
    executable.plan = Arc::new(plan);
    Ok(CU_GRAPH_EXEC_UPDATE_SUCCESS)
}

fn status_of(verdict: CUgraphExecUpdateResult) -> Result {
    match verdict {
        CU_GRAPH_EXEC_UPDATE_SUCCESS => Ok(()),
        _ => Err(CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE),
    }
}
