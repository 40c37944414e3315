//! A graph without its executable form: its nodes, and all that they need kept alive.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use cuda_sys::CUgraphNode;

use super::GraphMemory;
use super::failures::GraphFailures;
use super::lengths::Lengths;
use super::plan::{Needs, NodeUses};
use super::raw::{Destruction, Executable, RawGraph};
use super::scope::{NodeKind, NodePosition};
use super::scopes::Scopes;
use crate::context::Context;
use crate::error::{Code, Error, Result};
use crate::launch::Entry;
use crate::tracking::{Access, GraphBuffers, Uses};

pub(super) const PARTLY_REFUSED: &str = "the recording went on after an error had left it incomplete. Return that error from the closure";

/// The driver does not lock a graph, so every call on it takes `&mut`.
pub(super) struct Draft {
    /// No other draft has it.
    pub id: u64,
    /// The root, and then a graph for the second call of a closure, while that is under way.
    pub graphs: Vec<RawGraph>,
    pub scopes: Scopes,
    pub buffers: GraphBuffers,
    pub lengths: Lengths,
    /// Its kernels, by their addresses. They keep their modules loaded.
    pub kernels: BTreeMap<usize, Arc<Entry>>,
    /// What its replayable loans need alive, by address. Like a module, each waits for queued work
    /// when it is dropped.
    pub owners: BTreeMap<usize, Arc<dyn Send + Sync>>,
    /// What it has that only an unsafe replay may run.
    pub unchecked: Option<&'static str>,
    pub failures: GraphFailures,
    /// The memory that its temporaries share with other graphs'.
    pub memory: Option<GraphMemory>,
    pub temporary_bytes: usize,
    pub context: Context,
    /// Why it must not be run.
    pub refusal: Option<&'static str>,
    /// Whether the user has a `Node` of it.
    pub has_given_nodes: bool,
}

impl Draft {
    pub fn new(context: &Context, memory: Option<&GraphMemory>) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let root = RawGraph::new(context)?;
        let mut buffers = GraphBuffers::new(id);
        if let Some(memory) = memory {
            // Mutant: skip.
            buffers.hold_one(memory.turn(), Access::Write);
        }
        Ok(Self {
            id,
            scopes: Scopes::new(root.handle()),
            graphs: vec![root],
            buffers,
            lengths: Lengths::default(),
            kernels: BTreeMap::new(),
            owners: BTreeMap::new(),
            unchecked: None,
            failures: GraphFailures::default(),
            memory: memory.cloned(),
            temporary_bytes: 0,
            context: context.clone(),
            refusal: None,
            has_given_nodes: false,
        })
    }

    pub fn root(&mut self) -> &mut RawGraph {
        &mut self.graphs[0]
    }

    /// Whether the driver has destroyed a part of it, so that none of its handles may be used.
    pub fn is_abandoned(&self) -> bool {
        self.graphs[0].handle().is_null()
    }

    pub fn abandon(&mut self) {
        for graph in &mut self.graphs {
            graph.abandon();
        }
        self.refusal.get_or_insert(PARTLY_REFUSED);
    }

    /// The tracker's id and the access of each buffer of a node, if the graph can use them.
    pub fn node_uses(&self, uses: &Uses<'_>) -> Result<NodeUses> {
        let mut node_uses = Vec::new();
        for used in uses.iter().flatten() {
            require!(
                used.access != Access::Atomic,
                "a view of atomics cannot be recorded in a graph"
            );
            used.region.allocation.check_reach(&self.context, used.access)?;
            node_uses.push((used.region.allocation.tracker.id(), used.access));
        }
        Ok(node_uses)
    }

    /// Has `create` add a node to the innermost body or the root, and returns its index there. The
    /// context must be current.
    pub fn add_node(
        &mut self,
        branch: usize,
        needs: Needs,
        kind: NodeKind,
        create: impl FnOnce(NodePosition<'_>) -> Result<CUgraphNode>,
    ) -> Result<usize> {
        let scope = self.scopes.building();
        let added = scope.add_node((branch, self.context.handle()), needs, kind, create);
        if added.is_err() && !scope.is_intact() {
            self.refusal.get_or_insert(PARTLY_REFUSED);
        }
        added
    }

    /// Fails if it must not be run.
    pub fn check(&self) -> Result<()> {
        match self.refusal {
            Some(reason) => Err(Error::invalid(reason)),
            None => Ok(()),
        }
    }

    /// Completes it, once all its work has been added.
    pub fn finish(&mut self) -> Result<()> {
        self.check()?;
        let _current = self.context.enter()?;
        self.scopes.root().add_missing_edges()?;
        self.scopes.root().join_roots(&self.context)?;
        self.failures.finish(&self.context)
    }

    pub fn instantiate(&mut self) -> Result<Executable> {
        let destruction = if !self.scopes.root().contents.has_conditionals {
            Destruction::Quick
        } else if self.failures.has_fallible_loans() {
            // NCCL cannot close a communicator while an executable has its operations.
            Destruction::Stalling
        } else {
            Destruction::WhenIdle
        };
        Executable::new(&self.context, &mut self.graphs[0], destruction)
    }

    /// Names the likely cause of a replay that the driver has refused.
    #[cold]
    pub fn explain_replay(&mut self, error: Error) -> Error {
        let contents = self.scopes.root().contents;
        if contents.allocations <= contents.frees {
            return error;
        }
        let reason = "a loan in the graph allocates memory that the graph does not free, so the \
                      driver refuses another replay until that memory has been freed";
        error.when(Code::INVALID_VALUE, || Error::invalid(reason))
    }
}
