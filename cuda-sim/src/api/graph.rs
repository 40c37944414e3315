//! Graphs that are built node by node.
//!
//! A replay runs the nodes one at a time, in the order in which they were added. With a seed, later
//! nodes run as early as their dependencies allow, so that a missing edge gives a wrong result.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;

use cuda_sys::*;

use super::copy::{copy_node, fill_node};
use super::launch::{Kernel, Pointers, Shape};
use super::lookup::not_simulated;
use super::stream::LockedStream;
use crate::ffi::{In, Out, Text, array};
use crate::schedule::{Clock, Task};
use crate::state::{Id, State, current, started};
use crate::{Result, ensure};

#[derive(Clone, Default)]
pub struct Graph {
    /// In the order of their ids.
    nodes: Vec<Node>,
    /// `Some` for an executable graph: the point after its last replay.
    replayed: Option<Clock>,
}

#[derive(Clone)]
struct Node {
    id: Id,
    /// The indices of the nodes that it depends on.
    after: Vec<usize>,
    action: Action,
}

#[derive(Clone)]
enum Action {
    Kernel(Kernel),
    Other(&'static str, Task),
}

/// The fields that both versions of `CUDA_KERNEL_NODE_PARAMS` begin with.
#[derive(Clone, Copy)]
#[repr(C)]
struct KernelParams {
    function: Id,
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    values: Pointers,
    extra: Pointers,
}

exports! {
    fn cuGraphCreate(graph: Out<Id>, flags: u32) {
        ensure(flags == 0).and_then(|()| insert(graph, Graph::default()))
    }

    fn cuGraphInstantiateWithFlags(executable: Out<Id>, graph: Id, flags: u64) {
        let nodes = started()?.graph(graph, false)?.nodes.clone();
        if flags != 0 { not_simulated("a flag of instantiation") } else { insert(executable, Graph { nodes, replayed: Some(Clock::new()) }) }
    }

    fn cuGraphDestroy(graph: Id) {
        destroy(graph, false)
    }

    fn cuGraphExecDestroy(graph: Id) {
        destroy(graph, true)
    }

    fn cuGraphAddKernelNode(node: Out<Id>, graph: Id, after: *const Id, count: usize, params: In<KernelParams>) {
        // SAFETY: the list and the parameters are the caller's.
        unsafe { add(node, graph, array(after, count)?, Action::Kernel(params.get()?.kernel(false)?)) }
    }

    fn cuGraphAddKernelNode_v2(node: Out<Id>, graph: Id, after: *const Id, count: usize, params: In<KernelParams>) {
        // SAFETY: the list and the parameters are the caller's.
        unsafe { add(node, graph, array(after, count)?, Action::Kernel(params.get()?.kernel(false)?)) }
    }

    fn cuGraphAddMemcpyNode(node: Out<Id>, graph: Id, after: *const Id, count: usize, params: In<CUDA_MEMCPY3D>, _: Id) {
        let task = copy_node(params.get()?)?;
        // SAFETY: the list is the caller's.
        add(node, graph, unsafe { array(after, count) }?, Action::Other("MEMCPY", task))
    }

    fn cuGraphAddMemsetNode(
        node: Out<Id>, graph: Id, after: *const Id, count: usize, params: In<CUDA_MEMSET_NODE_PARAMS>, _: Id,
    ) {
        let task = fill_node(params.get()?)?;
        // SAFETY: the list is the caller's.
        add(node, graph, unsafe { array(after, count) }?, Action::Other("MEMSET", task))
    }

    fn cuGraphKernelNodeSetAttribute(node: Id, attribute: CUlaunchAttributeID, value: In<i32>) {
        if attribute != CU_LAUNCH_ATTRIBUTE_COOPERATIVE {
            return not_simulated(&format!("the node attribute {}", attribute.0));
        }
        let mut state = started()?;
        let mut templates = state.graphs.values_mut().filter(|graph| graph.replayed.is_none());
        templates.find_map(|graph| graph.kernel(node)).ok_or(CUDA_ERROR_INVALID_VALUE)?.set_cooperative(value.get()? != 0)
    }

    fn cuGraphExecKernelNodeSetParams(graph: Id, node: Id, params: In<KernelParams>) {
        // SAFETY: the parameters are the caller's.
        unsafe { update(graph, node, params.get()?) }
    }

    fn cuGraphExecKernelNodeSetParams_v2(graph: Id, node: Id, params: In<KernelParams>) {
        // SAFETY: the parameters are the caller's.
        unsafe { update(graph, node, params.get()?) }
    }

    fn cuGraphLaunch(id: Id, stream: Id) {
        let mut target = LockedStream::of(stream)?;
        let graph = target.state.graph(id, true)?.clone();
        let mut has_kernel = false;
        let tasks: Vec<Task> = (graph.order(target.state.schedule.adversarial.is_some()).into_iter())
            .map(|index| match &graph.nodes[index].action {
                Action::Kernel(kernel) => {
                    has_kernel = true;
                    kernel.task(&mut target.state)
                }
                Action::Other(_, task) => task.clone(),
            })
            .collect();
        let work = Box::new(move |view: &_| tasks.iter().try_for_each(|task| task(view)));
        let tail = target.state.schedule.push(target.stream, &graph.replayed.unwrap_or_default(), Some(work));
        if has_kernel {
            target.note_kernel(&tail);
        }
        target.state.graph(id, true).map(|graph| graph.replayed = Some(tail))
    }

    fn cuGraphDebugDotPrint(graph: Id, path: Text, _: u32) {
        let mut text = String::from("digraph dot {\n");
        for (index, node) in started()?.graph(graph, false)?.nodes.iter().enumerate() {
            let label = match &node.action {
                Action::Kernel(kernel) => kernel.name(),
                Action::Other(kind, _) => kind,
            };
            let _ = writeln!(text, "node_{index} [label={label:?}];");
            node.after.iter().for_each(|earlier| _ = writeln!(text, "node_{earlier} -> node_{index};"));
        }
        std::fs::write(OsStr::from_bytes(path.get()?), text + "}\n").map_err(|_| CUDA_ERROR_OPERATING_SYSTEM)
    }
}

impl KernelParams {
    /// # Safety
    ///
    /// The pointers are as `cuLaunchKernel` asks.
    unsafe fn kernel(self, cooperative: bool) -> Result<Kernel> {
        let Self { function, grid, block, shared_bytes, values, extra } = self;
        let (shape, (mut state, context)) =
            (Shape { grid, block, shared_bytes, cooperative, cluster: None }, current()?);
        // SAFETY: the caller vouches for the pointers.
        unsafe { Kernel::new(&mut state, context, function, shape, values, extra) }
    }
}

impl Graph {
    fn index(&self, id: Id) -> Option<usize> {
        self.nodes.binary_search_by_key(&id, |node| node.id).ok()
    }

    fn kernel(&mut self, id: Id) -> Option<&mut Kernel> {
        let index = self.index(id)?;
        match &mut self.nodes[index].action {
            Action::Kernel(kernel) => Some(kernel),
            Action::Other(..) => None,
        }
    }

    fn order(&self, adversarial: bool) -> Vec<usize> {
        let mut pending: Vec<usize> = (0..self.nodes.len()).collect();
        if !adversarial {
            return pending;
        }
        let (mut order, mut is_placed) = (Vec::new(), vec![false; pending.len()]);
        while let Some(&index) = pending.last() {
            let len = pending.len();
            if !is_placed[index] {
                pending
                    .extend(self.nodes[index].after.iter().filter(|&&earlier| !is_placed[earlier]));
                pending[len..].sort_unstable();
            }
            if pending.len() == len {
                order.extend(
                    pending.pop().filter(|_| !std::mem::replace(&mut is_placed[index], true)),
                );
            }
        }
        order
    }
}

impl State {
    fn graph(&mut self, id: Id, executable: bool) -> Result<&mut Graph> {
        if self.graphs.get(&id).is_none_or(|graph| graph.replayed.is_some() != executable) {
            return Err(self.dead_handle(if executable { "executable graph" } else { "graph" }, id));
        }
        self.graphs.get_mut(&id).ok_or(CUDA_ERROR_INVALID_VALUE)
    }
}

fn insert(out: Out<Id>, graph: Graph) -> Result {
    let (out, mut state) = (out.checked()?, started()?);
    let id = state.new_id();
    state.graphs.insert(id, graph);
    out.set(id)
}

fn destroy(id: Id, executable: bool) -> Result {
    let mut state = started()?;
    state.graph(id, executable)?;
    state.graphs.remove(&id);
    Ok(())
}

fn add(out: Out<Id>, graph: Id, after: &[Id], action: Action) -> Result {
    let (out, mut state) = (out.checked()?, started()?);
    ensure(BTreeSet::from_iter(after).len() == after.len())?;
    let (id, graph) = (state.new_id(), state.graph(graph, false)?);
    let after = after.iter().map(|&id| graph.index(id).ok_or(CUDA_ERROR_INVALID_VALUE));
    let after = after.collect::<Result<_>>()?;
    graph.nodes.push(Node { id, after, action });
    out.set(id)
}

/// # Safety
///
/// The pointers in `params` are as `cuLaunchKernel` asks.
unsafe fn update(graph: Id, node: Id, params: KernelParams) -> Result {
    let cooperative =
        started()?.graph(graph, true)?.kernel(node).map(|kernel| kernel.is_cooperative());
    // SAFETY: the caller vouches for the pointers.
    let kernel = unsafe { params.kernel(cooperative.ok_or(CUDA_ERROR_INVALID_VALUE)?) }?;
    started()?
        .graph(graph, true)?
        .kernel(node)
        .map(|old| *old = kernel)
        .ok_or(CUDA_ERROR_INVALID_VALUE)
}
