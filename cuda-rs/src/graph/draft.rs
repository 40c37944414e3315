//! A graph without its executable form: its nodes, and all that they need kept alive.

use std::any::Any;
use std::sync::Arc;

use cuda_sys::{CUgraph, CUgraph_st, CUgraphExec_st};

use super::failures::GraphFailures;
use super::plan::{Plan, Uses};
use crate::context::{Context, Owned};
use crate::driver::Handle;
use crate::error::{Error, Result};
use crate::memory::{Kind, Region, SharedAllocation, Use};
use crate::release::Cost;
use crate::tracking::{Access, Buffer, BufferUse, GraphAccesses, Tracker};

pub(super) type RawGraph = Owned<Handle<CUgraph_st>>;
pub(super) type Executable = Owned<Handle<CUgraphExec_st>>;

/// The driver does not lock a graph, so every call on it takes `&mut`.
pub(super) struct Draft {
    pub raw: RawGraph,
    pub plan: Plan,
    pub buffers: GraphAccesses<HeldBuffer>,
    /// The modules of its kernels.
    pub kept: Vec<Box<dyn Send + Sync>>,
    /// What it has that only an unsafe replay may run.
    pub unchecked: Option<&'static str>,
    pub failures: GraphFailures,
    pub context: Context,
    /// Why it must not be run. The driver may have kept a part of a node that it has refused.
    pub refusal: Option<&'static str>,
}

/// # Safety
///
/// The graph is alive, and nothing else destroys it.
pub(super) unsafe fn own_graph(context: &Context, graph: CUgraph) -> RawGraph {
    // SAFETY: the caller vouches for it.
    context.own(Handle(graph), Cost::Quick, |graph| unsafe { call!(cuGraphDestroy(graph.0)) })
}

impl Draft {
    pub fn new(context: &Context) -> Result<Self> {
        let _current = context.enter()?;
        // SAFETY: creating only writes its output, which nothing else destroys.
        let raw = unsafe { own_graph(context, get!(cuGraphCreate(_, 0))?) };
        let (plan, buffers, context) = (Plan::new(), GraphAccesses::new(), context.clone());
        let (kept, unchecked, failures, refusal) = Default::default();
        Ok(Self { raw, plan, buffers, kept, unchecked, failures, context, refusal })
    }

    pub fn keep(&mut self, module: Box<dyn Send + Sync>, is_checked: bool) {
        self.kept.push(module);
        self.unchecked = self.unchecked.or((!is_checked).then_some("a kernel that is not checked"));
    }

    pub fn check(&self) -> Result<()> {
        self.refusal.map_or(Ok(()), |reason| Err(Error::invalid(reason)))
    }

    pub fn instantiate(&mut self) -> Result<Executable> {
        let _current = self.check().and_then(|()| self.context.enter())?;
        // SAFETY: the graph is alive, and ours alone. The driver keeps a destroyed executable until
        // its replays have ended.
        unsafe {
            let raw = Handle(get!(cuGraphInstantiateWithFlags(_, self.raw.0, 0), since(11, 4))?);
            Ok(self.context.own(raw, Cost::Quick, |it| call!(cuGraphExecDestroy(it.0))))
        }
    }
}

/// The key and the access of each buffer that a node uses, if a graph of `context` can use them.
pub(super) fn check_uses(context: &Context, uses: &[Option<Use<'_>>]) -> Result<Uses> {
    let check = |used: &Use<'_>| match used.access {
        Access::Atomic => Err(Error::invalid("a view of atomics cannot be captured in a graph")),
        access => used.check_reach(context).map(|()| (used.tracked().0.key(), access)),
    };
    uses.iter().flatten().map(check).collect()
}

/// Keeps a buffer's memory alive for a graph. A global's memory lives only as long as its module,
/// so that is held too.
pub(super) struct HeldBuffer {
    allocation: SharedAllocation,
    _module: Option<Arc<dyn Any + Send + Sync>>,
}

pub(super) fn hold(buffers: &mut GraphAccesses<HeldBuffer>, uses: &[Option<Use<'_>>]) {
    for Use { region: Region { allocation, .. }, access, .. } in uses.iter().flatten() {
        buffers.add(&allocation.tracker, *access, || HeldBuffer::of(allocation));
    }
}

impl HeldBuffer {
    pub fn of(allocation: &SharedAllocation) -> Self {
        let _module = if let Kind::Global(it) = &allocation.kind { it.upgrade() } else { None };
        Self { allocation: allocation.clone(), _module }
    }
}

impl Buffer for HeldBuffer {
    fn tracker(&self) -> &Tracker {
        &self.allocation.tracker
    }
}
