//! Graphs: building them node by node, updating and replaying them.
//!
//! A replay runs the nodes one at a time, in the order in which they were added. With a seed, later
//! nodes run as early as their dependencies allow, so that a missing edge gives a wrong result.

use std::collections::BTreeSet;
use std::fmt::Write;

use cuda_sys::*;

use super::copy::{copy_node, fill_node};
use super::launch::Kernel;
use super::node_query::write_list;
use super::stream::LockedStream;
use super::user_object::References;
use crate::ffi::{In, Out, Text, array};
use crate::schedule::{Clock, Task};
use crate::state::{Id, State, started};
use crate::{Result, ensure};

#[derive(Clone, Default)]
pub struct Graph {
    /// In the order of their ids.
    nodes: Vec<Node>,
    /// `Some` for an executable graph: the point after its last replay.
    pub replayed: Option<Clock>,
    pub user_objects: References,
}

#[derive(Clone)]
struct Node {
    id: Id,
    /// The indices of the nodes that it depends on.
    after: Vec<usize>,
    action: Action,
}

#[derive(Clone)]
pub enum Action {
    Kernel(Kernel),
    Child(Graph),
    Other(&'static str, Task),
}

/// `CUgraphExecUpdateResultInfo`.
#[derive(Clone, Copy)]
#[repr(C)]
struct UpdateResult {
    verdict: u32,
    nodes: [Id; 2],
}

exports! {
    fn cuGraphCreate(graph: Out<Id>, flags: u32) {
        ensure(flags == 0).and_then(|()| insert(graph, Graph::default()))
    }

    fn cuGraphDestroy(graph: Id) {
        destroy(graph, false)
    }

    fn cuGraphExecDestroy(graph: Id) {
        destroy(graph, true)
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

    fn cuGraphAddChildGraphNode(node: Out<Id>, graph: Id, after: *const Id, count: usize, child: Id) {
        let child = started()?.graph(child, false)?.clone();
        // SAFETY: the list is the caller's.
        add(node, graph, unsafe { array(after, count) }?, Action::Child(child))
    }

    fn cuGraphDestroyNode(node: Id) {
        let mut state = started()?;
        let is_last = |graph: &&mut Graph| graph.nodes.last().is_some_and(|last| last.id == node);
        match state.graphs.values_mut().filter(|graph| graph.replayed.is_none()).find(is_last) {
            Some(graph) => graph.nodes.pop().map(drop).ok_or(CUDA_ERROR_INVALID_VALUE),
            None => super::lookup::not_simulated("destroying a node that is not its graph's newest"),
        }
    }

    fn cuGraphGetNodes(graph: Id, nodes: *mut Id, count: *mut usize) {
        let mut state = started()?;
        let ids = match state.child_graph(graph) {
            Some(child) => child.node_ids(),
            None => state.graph(graph, false)?.node_ids(),
        };
        // SAFETY: `count` is the length of the caller's list, if there is one, and an output.
        unsafe { write_list(&ids, nodes, count) }
    }

    fn cuGraphExecUpdate(executable: Id, graph: Id, node: Out<Id>, result: Out<u32>) {
        let verdict = replace_nodes(executable, graph)?;
        node.set_if_wanted(Id(0));
        result.set(verdict).and(if verdict == 0 { Ok(()) } else { Err(CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE) })
    }

    fn cuGraphExecUpdate_v2(executable: Id, graph: Id, info: Out<UpdateResult>) {
        let verdict = replace_nodes(executable, graph)?;
        info.set(UpdateResult { verdict, nodes: [Id(0); 2] })?;
        if verdict == 0 { Ok(()) } else { Err(CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE) }
    }

    fn cuGraphLaunch(id: Id, stream: Id) {
        let mut target = LockedStream::of(stream)?;
        let mut graph = target.state.graph(id, true)?.clone();
        let mut tasks = Vec::new();
        let has_kernel = graph.list_tasks(&mut target.state, &mut tasks);
        let earlier = graph.replayed.take().unwrap_or_default();
        let work = Box::new(move |view: &_| {
            let _keeps_user_objects = graph;
            tasks.iter().try_for_each(|task| task(view))
        });
        let tail = target.state.schedule.push(target.stream, &earlier, Some(work));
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
                Action::Child(_) => "GRAPH",
                Action::Other(kind, _) => kind,
            };
            let _ = writeln!(text, "node_{index} [label={label:?}];");
            node.after.iter().for_each(|earlier| _ = writeln!(text, "node_{earlier} -> node_{index};"));
        }
        std::fs::write(path.path()?, text + "}\n").map_err(|_| CUDA_ERROR_OPERATING_SYSTEM)
    }
}

impl Graph {
    /// Adds a node, whose id is the newest, and returns its index.
    pub fn push(&mut self, id: Id, after: Vec<usize>, action: Action) -> usize {
        self.nodes.push(Node { id, after, action });
        self.nodes.len() - 1
    }

    pub fn node_id(&self, index: usize) -> Id {
        self.nodes[index].id
    }

    fn node_ids(&self) -> Vec<Id> {
        self.nodes.iter().map(|node| node.id).collect()
    }

    pub fn action(&self, index: usize) -> &Action {
        &self.nodes[index].action
    }

    pub fn dependencies(&self, index: usize) -> Vec<Id> {
        self.nodes[index].after.iter().map(|&earlier| self.node_id(earlier)).collect()
    }

    /// The graph that holds a node, which is this one or a descendant, and the node's index there.
    pub fn find(&self, id: Id) -> Option<(&Self, usize)> {
        let later = match self.nodes.binary_search_by_key(&id, |node| node.id) {
            Ok(index) => return Some((self, index)),
            Err(later) => later,
        };
        // A child graph's nodes are older than the node that holds it.
        self.nodes[later..].iter().find_map(|node| match &node.action {
            Action::Child(child) => child.find(id),
            _ => None,
        })
    }

    /// Whether each of `nodes` is one of `last`, or has another of `nodes` after it.
    pub fn all_precede(&self, nodes: &[usize], last: &[usize]) -> bool {
        let followed = nodes.iter().flat_map(|&index| &self.nodes[index].after).chain(last);
        BTreeSet::from_iter(followed).len() == nodes.len()
    }

    /// Appends the tasks of one replay, and returns whether any is a kernel.
    fn list_tasks(&self, state: &mut State, tasks: &mut Vec<Task>) -> bool {
        let mut has_kernel = false;
        for index in self.order(state.schedule.adversarial.is_some()) {
            match &self.nodes[index].action {
                Action::Kernel(kernel) => {
                    has_kernel = true;
                    tasks.push(kernel.task(state));
                }
                Action::Child(child) => has_kernel |= child.list_tasks(state, tasks),
                Action::Other(_, task) => tasks.push(task.clone()),
            }
        }
        has_kernel
    }

    /// Whether the two differ only in what an update may change.
    fn has_the_topology_of(&self, other: &Self) -> bool {
        let is_alike = |(a, b): (&Node, &Node)| {
            a.after == b.after
                && match (&a.action, &b.action) {
                    (Action::Kernel(a), Action::Kernel(b)) => {
                        a.shape().cooperative == b.shape().cooperative
                    }
                    (Action::Child(a), Action::Child(b)) => a.has_the_topology_of(b),
                    (Action::Other(a, _), Action::Other(b, _)) => a == b,
                    _ => false,
                }
        };
        self.nodes.len() == other.nodes.len() && self.nodes.iter().zip(&other.nodes).all(is_alike)
    }

    fn index(&self, id: Id) -> Option<usize> {
        self.nodes.binary_search_by_key(&id, |node| node.id).ok()
    }

    pub fn kernel(&mut self, id: Id) -> Option<&mut Kernel> {
        let index = self.index(id)?;
        match &mut self.nodes[index].action {
            Action::Kernel(kernel) => Some(kernel),
            Action::Child(_) | Action::Other(..) => None,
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
    pub fn insert_graph(&mut self, graph: Graph) -> Id {
        let id = self.new_id();
        self.graphs.insert(id, graph);
        id
    }

    pub fn graph(&mut self, id: Id, executable: bool) -> Result<&mut Graph> {
        if self.graphs.get(&id).is_none_or(|graph| graph.replayed.is_some() != executable) {
            return Err(self.dead_handle(if executable { "executable graph" } else { "graph" }, id));
        }
        self.graphs.get_mut(&id).ok_or(CUDA_ERROR_INVALID_VALUE)
    }
}

fn insert(out: Out<Id>, graph: Graph) -> Result {
    out.checked()?.set(started()?.insert_graph(graph))
}

/// Updates an executable graph from a graph, and returns the `CUgraphExecUpdateResult`.
fn replace_nodes(executable: Id, graph: Id) -> Result<u32> {
    let mut state = started()?;
    let (new, old) = (state.graph(graph, false)?.clone(), state.graph(executable, true)?);
    if !old.has_the_topology_of(&new) {
        return Ok(CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED.0);
    }
    old.nodes.iter_mut().zip(new.nodes).for_each(|(old, new)| old.action = new.action);
    old.user_objects = new.user_objects;
    Ok(CU_GRAPH_EXEC_UPDATE_SUCCESS.0)
}

fn destroy(id: Id, executable: bool) -> Result {
    let mut state = started()?;
    state.graph(id, executable)?;
    if state.captures.is_building(id) {
        return Err(state.misuse(CUDA_ERROR_ILLEGAL_STATE, "a graph was destroyed in its capture"));
    }
    state.graphs.remove(&id);
    Ok(())
}

pub fn add(out: Out<Id>, graph: Id, after: &[Id], action: Action) -> Result {
    let (out, mut state) = (out.checked()?, started()?);
    ensure(BTreeSet::from_iter(after).len() == after.len())?;
    let (id, graph) = (state.new_id(), state.graph(graph, false)?);
    let after = after.iter().map(|&id| graph.index(id).ok_or(CUDA_ERROR_INVALID_VALUE));
    let after = after.collect::<Result<_>>()?;
    graph.push(id, after, action);
    out.set(id)
}
