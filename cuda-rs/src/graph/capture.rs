//! Building a graph from launches, fills and copies, with a handle for each launch.

use std::cell::RefCell;
use std::sync::Arc;

use cuda_sys::*;

use super::Node;
use super::draft::{Draft, check_uses, hold};
use super::failures::effects;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::failure::Fallible;
use crate::launch::{Args, Kernel, LaunchConfig};
use crate::memory::{AsSlice, AsSliceMut, Records, Region, Use, bytes_for};
use crate::tracking::Access;
use crate::transfer::{Fill, FillOp, check_for_graph, with_kernel_params};

/// One branch of a graph that [`Context::capture`] is recording. Nothing runs until a replay.
///
/// A branch is like a stream: its work is in order, and also comes after earlier work on any branch
/// that it conflicts with. A replay ends when all branches have, joined or not.
pub struct Capture<'g> {
    draft: &'g RefCell<Draft>,
    branch: usize,
    /// The nodes that the next one depends on.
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
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] for a branch of another graph.
    pub fn join(&mut self, other: Capture<'_>) -> Result<()> {
        if !std::ptr::eq(self.draft, other.draft) {
            return Err(Error::invalid("only branches of one graph can be joined"));
        }
        self.tail.extend(other.tail);
        Ok(())
    }

    /// Records a launch, with these values. A launch that may
    /// [start early](LaunchConfig::early_start) waits here as any other does.
    ///
    /// # Errors
    ///
    /// As for [`Stream::launch`](crate::Stream::launch), and [`Error::InvalidArgument`] for an
    /// [`Atomic`](crate::Atomic) argument, because a replay may come after its view has ended.
    #[doc(alias = "cuGraphAddKernelNode")]
    pub fn launch<P>(
        &mut self,
        kernel: &Kernel<P>,
        config: LaunchConfig,
        args: impl Args<P>,
    ) -> Result<Node<P>> {
        let context = self.context();
        let mut record = None;
        let mut fallible = Fallible::No;
        if let Some(describe) = kernel.describe_violation() {
            let failures = &mut self.draft.borrow_mut().failures;
            let pointer = match failures.pointer.clone() {
                Some(pointer) => pointer,
                None => Arc::new(Records::new(&context, 0)?),
            };
            let (place, index) = failures.reserve(describe, &pointer);
            record = Some(place);
            fallible = Fallible::Recorded(index);
        }
        let mut index = 0;
        let mut step = 0;
        kernel.describe(&context, (config, record), args, |uses, params| {
            // SAFETY: the graph and the nodes are alive, and the driver copies the values.
            index = self.add(uses, |graph, before, count| unsafe {
                let node = get!(cuGraphAddKernelNode(_, graph, before, count, params))?;
                for option in config.for_graph().attributes() {
                    call!(cuGraphKernelNodeSetAttribute(node, option.id, &option.value))?;
                }
                Ok(node)
            })?;
            step = self.add_step(uses, fallible);
            Ok(())
        })?;
        let mut draft = self.draft.borrow_mut();
        draft.keep(Box::new(kernel.module().clone()), kernel.is_checked());
        Ok(Node { graph: draft.plan.id, index, step, record, kernel: kernel.clone(), config })
    }

    /// Records setting every element of `memory` to `value`.
    ///
    /// # Errors
    ///
    /// [`Error::Unreachable`] for memory that was made in another context.
    #[doc(alias = "cuGraphAddMemsetNode")]
    pub fn fill<M: AsSliceMut>(&mut self, memory: &mut M, value: M::Item) -> Result<()> {
        let (region, pattern) =
            (self.check_own(memory.as_slice_mut().0)?, bytemuck::bytes_of(&value));
        let uses = [region.overwritten()];
        let context = self.context().handle();
        let fill = Fill { address: region.address, pattern, bytes: region.len * pattern.len() };
        for op in fill.operations(&self.context()) {
            match op {
                FillOp::Spread { kernel, arguments } => {
                    // SAFETY: the graph and the nodes are alive, the driver copies the arguments,
                    // and the kernel keeps to the region.
                    self.add(&uses, |graph, before, count| unsafe {
                        with_kernel_params(kernel, arguments, |params| {
                            get!(cuGraphAddKernelNode(_, graph, before, count, params))
                        })
                    })?;
                }
                FillOp::Copy { to, from, bytes } => {
                    let [to, from] = [to, from].map(|address| Region { address, ..region });
                    self.copy_bytes(&uses, to, from, bytes)?;
                }
                FillOp::Set { to, value, width, count } => {
                    let params = CUDA_MEMSET_NODE_PARAMS {
                        dst: to,
                        pitch: 0,
                        value,
                        elementSize: width as u32,
                        width: count,
                        height: 1,
                    };
                    // SAFETY: the graph and the nodes are alive, and the bytes lie in the region.
                    self.add(&uses, |graph, before, count| unsafe {
                        get!(cuGraphAddMemsetNode(_, graph, before, count, &params, context))
                    })?;
                }
            }
        }
        if region.len > 0 {
            self.add_step(&uses, Fallible::No);
        }
        Ok(())
    }

    /// Records a copy of all of `from` to `to`, which has the same length.
    ///
    /// # Errors
    ///
    /// [`Error::Unreachable`] for memory that was made in another context, and
    /// [`Error::LengthMismatch`].
    #[doc(alias = "cuGraphAddMemcpyNode")]
    pub fn copy<M: AsSlice>(
        &mut self,
        from: &M,
        to: &mut impl AsSliceMut<Item = M::Item>,
    ) -> Result<()> {
        let (from, to) = (self.check_own(from.as_slice().0)?, self.check_own(to.as_slice_mut().0)?);
        if from.len != to.len {
            return Err(Error::LengthMismatch { from: from.len, to: to.len });
        }
        let bytes = bytes_for::<M::Item>(from.len)?;
        if bytes > 0 {
            let uses = [from.used(Access::Read), to.overwritten()];
            self.copy_bytes(&uses, to, from, bytes)?;
            self.add_step(&uses, Fallible::No);
        }
        Ok(())
    }

    /// Says how failures pass through the nodes that have just been added, and returns the step.
    fn add_step(&mut self, uses: &[Option<Use<'_>>], fallible: Fallible<'_>) -> usize {
        self.draft.borrow_mut().failures.add(effects(uses), fallible)
    }

    fn copy_bytes(
        &mut self,
        uses: &[Option<Use<'_>>],
        to: Region<'_>,
        from: Region<'_>,
        bytes: usize,
    ) -> Result<()> {
        // The driver may refuse to work out a node's kinds of memory by itself.
        let kind = |end: Region<'_>| match end.allocation.kind.is_host_memory() {
            true => CU_MEMORYTYPE_HOST,
            false => CU_MEMORYTYPE_DEVICE,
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
        let context = self.context().handle();
        // SAFETY: the graph and the nodes are alive, and both ends have room for the bytes.
        let added = self.add(uses, |graph, before, count| unsafe {
            get!(cuGraphAddMemcpyNode(_, graph, before, count, &params, context))
        });
        added.map(drop)
    }

    fn check_own<'a>(&self, region: Region<'a>) -> Result<Region<'a>> {
        check_for_graph(region, &self.context()).map(|()| region)
    }

    fn context(&self) -> Context {
        self.draft.borrow().context.clone()
    }

    /// Adds a node after this branch's work and after all that conflicts with `uses`. `create` gets
    /// the graph and the node's dependencies.
    fn add(
        &mut self,
        uses: &[Option<Use<'_>>],
        create: impl FnOnce(CUgraph, *const CUgraphNode, usize) -> Result<CUgraphNode>,
    ) -> Result<usize> {
        let Draft { raw, plan, buffers, context, refusal, .. } = &mut *self.draft.borrow_mut();
        let (keys, _current) = (check_uses(context, uses)?, context.enter()?);
        let create = |before: &[CUgraphNode]| create(raw.0, before.as_ptr(), before.len());
        let refused = "the capture went on after the driver had refused a part of it";
        let added = plan.add(self.branch, &self.tail, keys, create);
        let index = added.inspect_err(|_| *refusal = Some(refused))?;
        hold(buffers, uses);
        self.tail = vec![index];
        Ok(index)
    }
}

impl_debug!(Capture<'_>, |capture| branch: capture.branch);
