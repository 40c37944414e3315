use std::cell::RefCell;

use cuda_sys::*;

use super::{Draft, Node};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::launch::{Args, Kernel, LaunchConfig};
use crate::memory::{Access, Captured, Memory, MemoryMut, Region, Stroke, Use, bytes_for};
use crate::module::Module;

/// One branch of a graph that [`Context::capture`] is recording. Nothing runs until a replay.
///
/// A branch is like a stream: its work is in order, and also comes after earlier work on any branch
/// that it conflicts with. A replay ends when all branches have, joined or not.
#[derive(Debug)]
pub struct Capture<'g> {
    draft: &'g RefCell<Draft>,
    branch: usize,
    /// The steps that the next one comes after.
    tail: Vec<usize>,
}

impl<'g> Capture<'g> {
    pub(super) fn first(draft: &'g RefCell<Draft>) -> Self {
        Self { draft, branch: 0, tail: Vec::new() }
    }

    /// A branch that starts after this one's work so far, and then runs beside it.
    pub fn fork(&self) -> Self {
        let branches = &mut self.draft.borrow_mut().plan.branches;
        *branches += 1;
        Self { draft: self.draft, branch: *branches - 1, tail: self.tail.clone() }
    }

    /// Makes this branch's later work wait for another branch of the same graph.
    pub fn join(&mut self, other: Capture<'_>) -> Result<()> {
        if !std::ptr::eq(self.draft, other.draft) {
            return Err(Error::invalid("only branches of one graph can be joined"));
        }
        self.tail.extend(other.tail);
        Ok(())
    }

    /// Records a launch, with these values. An [`Atomic`](crate::Atomic) cannot be among them, as a
    /// replay may come after its view has ended. A launch that may
    /// [start early](LaunchConfig::early_start) waits here as any other does.
    #[doc(alias = "cuGraphAddKernelNode")]
    pub fn launch<P>(
        &mut self,
        kernel: &Kernel<P>,
        config: LaunchConfig,
        args: impl Args<P>,
    ) -> Result<Node<P>> {
        let context = self.context();
        let mut index = 0;
        kernel.describe(&context, config, args, |uses, params| {
            // SAFETY: the graph and the nodes are alive, and the driver copies the values.
            index = self.add(uses, Some(kernel.module().clone()), |graph, before| unsafe {
                let node =
                    get!(cuGraphAddKernelNode(_, graph, before.as_ptr(), before.len(), params))?;
                for option in config.attributes(false) {
                    call!(cuGraphKernelNodeSetAttribute(node, option.id, &option.value))?;
                }
                Ok(node)
            })?;
            Ok(())
        })?;
        Ok(Node { graph: self.draft.borrow().plan.id, index, kernel: kernel.clone(), config })
    }

    /// Records setting every element of `memory` to `value`.
    #[doc(alias = "cuGraphAddMemsetNode")]
    pub fn fill<M: MemoryMut>(&mut self, memory: &mut M, value: M::Element) -> Result<()> {
        let (region, context) = (memory.region(), self.context());
        let uses = [self.own(region)?.used(Access::Write)];
        for stroke in Stroke::filling(region.address, bytemuck::bytes_of(&value), region.len) {
            match stroke {
                Stroke::Copy { to, from, bytes } => {
                    self.copy_bytes(
                        &uses,
                        Region { address: to, ..region },
                        Region { address: from, ..region },
                        bytes,
                    )?;
                }
                Stroke::Set { to, value, width, count } => {
                    let params = CUDA_MEMSET_NODE_PARAMS {
                        dst: to,
                        pitch: 0,
                        value,
                        elementSize: width as u32,
                        width: count,
                        height: 1,
                    };
                    // SAFETY: the graph and the nodes are alive, and the stroke lies in the region.
                    self.add(&uses, None, |graph, before| unsafe {
                        get!(cuGraphAddMemsetNode(
                            _,
                            graph,
                            before.as_ptr(),
                            before.len(),
                            &params,
                            context.raw()
                        ))
                    })?;
                }
            }
        }
        Ok(())
    }

    /// Records a copy of all of `from` to `to`, which has the same length.
    #[doc(alias = "cuGraphAddMemcpyNode")]
    pub fn copy<M: Memory>(
        &mut self,
        from: &M,
        to: &mut impl MemoryMut<Element = M::Element>,
    ) -> Result<()> {
        let (from, to) = (self.own(from.region())?, self.own(to.region())?);
        if from.len != to.len {
            return Err(Error::LengthMismatch { from: from.len, to: to.len });
        }
        match bytes_for::<M::Element>(from.len)? {
            0 => Ok(()),
            bytes => {
                self.copy_bytes(&[from.used(Access::Read), to.used(Access::Write)], to, from, bytes)
            }
        }
    }

    fn copy_bytes(
        &mut self,
        uses: &[Option<Use<'_>>],
        to: Region<'_>,
        from: Region<'_>,
        bytes: usize,
    ) -> Result<()> {
        // The driver may refuse to work out a node's kinds of memory by itself.
        let kind = |end: Region<'_>| {
            if end.allocation.is_hosts_own() { CU_MEMORYTYPE_HOST } else { CU_MEMORYTYPE_DEVICE }
        };
        let params = CUDA_MEMCPY3D {
            srcMemoryType: kind(from),
            srcHost: from.address as *const _,
            srcDevice: from.address,
            dstMemoryType: kind(to),
            dstHost: to.address as *mut _,
            dstDevice: to.address,
            WidthInBytes: bytes,
            Height: 1,
            Depth: 1,
            ..Default::default()
        };
        let context = self.context();
        // SAFETY: the graph and the nodes are alive, and both ends have room for the bytes.
        let added = self.add(uses, None, |graph, before| unsafe {
            get!(cuGraphAddMemcpyNode(
                _,
                graph,
                before.as_ptr(),
                before.len(),
                &params,
                context.raw()
            ))
        });
        added.map(drop)
    }

    /// On driver 580, a fill or copy of another context's memory now and then runs out of the
    /// graph's order.
    fn own<'a>(&self, region: Region<'a>) -> Result<Region<'a>> {
        let (owner, context) = (region.allocation.context(), self.context());
        if *owner == context {
            Ok(region)
        } else {
            Err(owner.out_of_reach("by a graph's fill or copy the memory", &context))
        }
    }

    fn context(&self) -> Context {
        self.draft.borrow().context.clone()
    }

    fn add(
        &mut self,
        uses: &[Option<Use<'_>>],
        module: Option<Module>,
        create: impl FnOnce(CUgraph, &[CUgraphNode]) -> Result<CUgraphNode>,
    ) -> Result<usize> {
        let Draft { graph, plan, context, spoilt } = &mut *self.draft.borrow_mut();
        let (uses, _current) = (keep(context, uses)?, context.enter()?);
        let index = plan
            .add((self.branch, &self.tail), (uses, module), |before| create(graph.raw.0, before));
        let index = index.inspect_err(|_| *spoilt = true)?;
        self.tail = vec![index];
        Ok(index)
    }
}

/// Takes hold of the memory that a node uses.
pub(super) fn keep(context: &Context, uses: &[Option<Use<'_>>]) -> Result<Vec<Captured>> {
    let keep = |used: &Use<'_>| match used.access {
        Access::Atomic => Err(Error::invalid("a view of atomics cannot be captured in a graph")),
        _ => used.region.allocation.check_reach(context, used.access).map(|()| Captured::new(used)),
    };
    uses.iter().flatten().map(keep).collect()
}
