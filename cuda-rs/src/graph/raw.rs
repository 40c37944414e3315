//! The driver's graphs and executable graphs, and reading the nodes that a capture has added.

use std::collections::BTreeSet;
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use cuda_sys::*;

use crate::compat::{self, NodeType};
use crate::context::{Context, Owned};
use crate::driver::Handle;
use crate::error::Result;
use crate::memory::Cached;
use crate::release::Cost;

/// A graph of ours. The driver does not lock it, so only one thread uses it at a time.
pub(super) struct RawGraph(Owned<AtomicPtr<CUgraph_st>>);

impl RawGraph {
    pub fn new(context: &Context) -> Result<Self> {
        let _current = context.enter()?;
        // SAFETY: creating only writes its output, which nothing else destroys.
        Ok(unsafe { Self::own(context, get!(cuGraphCreate(_, 0))?) })
    }

    /// # Safety
    ///
    /// The graph is alive, and nothing else destroys it.
    pub unsafe fn own(context: &Context, graph: CUgraph) -> Self {
        Self(context.own(AtomicPtr::new(graph), Cost::Quick, |graph| {
            let graph = graph.load(Relaxed);
            // SAFETY: the caller of `own` vouches for it, unless it has been abandoned.
            if graph.is_null() { Ok(()) } else { unsafe { call!(cuGraphDestroy(graph)) } }
        }))
    }

    pub fn handle(&self) -> CUgraph {
        self.0.load(Relaxed)
    }

    /// Forgets a graph that the driver has destroyed, or has destroyed a part of. Its handle is
    /// null from now on.
    pub fn abandon(&mut self) {
        self.0.store(null_mut(), Relaxed);
    }
}

/// An executable graph. The driver keeps a destroyed one until its replays have ended.
pub(super) enum Executable {
    /// The driver refuses to launch it or to change it.
    Lost,
    Owned(Owned<Handle<CUgraphExec_st>>),
    Deferred(Cached),
}

/// How an executable is destroyed. Driver 580 destroys one with a conditional node only after all
/// the context's work, and blocks every thread's launches meanwhile.
#[derive(Clone, Copy)]
pub(super) enum Destruction {
    /// It has no conditional node.
    Quick,
    WhenIdle,
    Stalling,
}

impl Executable {
    pub fn new(context: &Context, graph: &mut RawGraph, destruction: Destruction) -> Result<Self> {
        /// A guess, which limits how many wait for a busy context.
        const BYTES: usize = 1 << 20;

        let _current = context.enter()?;
        // SAFETY: the graph is alive, and ours alone.
        let raw = unsafe { get!(cuGraphInstantiateWithFlags(_, graph.handle(), 0), since(11, 4)) }?;
        // SAFETY: nothing else destroys it.
        let destroy = |raw: &Handle<_>| unsafe { call!(cuGraphExecDestroy(raw.0)) };
        let own = |cost| context.own(Handle(raw), cost, destroy);
        Ok(match destruction {
            Destruction::Quick => Self::Owned(own(Cost::Quick)),
            Destruction::Stalling => Self::Owned(own(Cost::ContextWait)),
            Destruction::WhenIdle => {
                Self::Deferred(context.drop_when_idle(own(Cost::ContextWait), raw as u64, BYTES))
            }
        })
    }

    #[inline]
    pub fn handle(&self) -> CUgraphExec {
        match self {
            Self::Lost => null_mut(),
            Self::Owned(raw) => raw.0,
            Self::Deferred(raw) => raw.address as CUgraphExec,
        }
    }
}

/// What kinds of node a graph has, as far as the driver restricts them.
#[derive(Clone, Copy, Default)]
pub(super) struct Contents {
    pub nodes: usize,
    pub allocations: usize,
    pub frees: usize,
    pub has_conditionals: bool,
    /// Host functions, events and other nodes that are not work of the device.
    pub has_host_work: bool,
}

impl Contents {
    pub fn has_memory_nodes(&self) -> bool {
        self.allocations + self.frees > 0
    }

    pub fn can_be_child(&self) -> bool {
        !self.has_memory_nodes() && !self.has_conditionals
    }

    pub fn add(&mut self, other: Self) {
        self.nodes += other.nodes;
        self.allocations += other.allocations;
        self.frees += other.frees;
        self.has_conditionals |= other.has_conditionals;
        self.has_host_work |= other.has_host_work;
    }

    fn count(&mut self, node: NodeType) {
        self.nodes += 1;
        match node {
            NodeType::Allocation => self.allocations += 1,
            NodeType::Free => self.frees += 1,
            NodeType::Conditional => self.has_conditionals = true,
            NodeType::Other => self.has_host_work = true,
            NodeType::Kernel | NodeType::DeviceWork => {}
        }
    }
}

/// The nodes that one capture has added to a graph.
#[derive(Default)]
pub(super) struct Captured {
    /// Those that follow none of the others.
    pub first: Vec<CUgraphNode>,
    /// Those that none of the others follows.
    pub last: Vec<CUgraphNode>,
    pub contents: Contents,
}

impl Captured {
    /// Reads the nodes in `ends` and their ancestors, back to the nodes in `before`.
    ///
    /// # Safety
    ///
    /// The nodes are alive, and no other thread uses their graph.
    pub unsafe fn read(ends: &[CUgraphNode], before: &[CUgraphNode]) -> Result<Self> {
        let is_new = |node: &CUgraphNode| !before.contains(node);
        let mut captured = Self::default();
        let mut unread = Vec::from_iter(ends.iter().copied().filter(is_new));
        let mut seen = BTreeSet::from_iter(unread.iter().copied());
        let mut followed = BTreeSet::new();
        captured.last.clone_from(&unread);
        while let Some(node) = unread.pop() {
            // SAFETY: the caller vouches for the node's graph.
            captured.contents.count(unsafe { compat::node_type(node) }?);
            // SAFETY: as above.
            let mut dependencies = unsafe { compat::dependencies(node) }?;
            dependencies.retain(|(earlier, _)| is_new(earlier));
            if dependencies.is_empty() {
                captured.first.push(node);
            }
            for (earlier, _) in dependencies {
                followed.insert(earlier);
                if seen.insert(earlier) {
                    unread.push(earlier);
                }
            }
        }
        captured.last.retain(|node| !followed.contains(node));
        Ok(captured)
    }
}

/// # Safety
///
/// The graph is alive, and no other thread uses it.
pub(super) unsafe fn nodes_of(graph: CUgraph) -> Result<Vec<CUgraphNode>> {
    let mut count = 0;
    // SAFETY: the caller vouches for the graph. With no list, the call only counts.
    unsafe { call!(cuGraphGetNodes(graph, null_mut(), &mut count)) }?;
    let mut nodes = vec![null_mut(); count];
    if count > 0 {
        // SAFETY: as above, and the list has `count` places.
        unsafe { call!(cuGraphGetNodes(graph, nodes.as_mut_ptr(), &mut count)) }?;
    }
    Ok(nodes)
}
