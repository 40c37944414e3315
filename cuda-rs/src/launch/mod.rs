//! Typed kernels, their arguments, and launching them.

mod args;
mod checked;
mod config;
mod declared;
mod kernel;
mod list;
mod refusal;

use std::borrow::Cow;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

pub use args::{Arg, Args, Atomic, In, InOut, Optional, Out, Param, Params};
pub(crate) use args::{for_each_prefix, memory_args, memory_params, sealed};
pub use checked::CheckedKernel;
pub(crate) use checked::Role;
use checked::{Bounds, Checks};
pub use config::LaunchConfig;
use cuda_sys::{CUDA_KERNEL_NODE_PARAMS, CUlaunchAttribute, CUlaunchConfig, CUstream};
pub(crate) use kernel::Entry;
pub use kernel::{Kernel, Occupancy, Resources};
pub use list::{ArgList, Untyped};

use crate::context::Context;
use crate::error::Result;
use crate::failure::Fallible;
use crate::memory::{Describe, RecordPlace, Use};
use crate::stream::Stream;
use crate::tracking::Work;
use crate::types::Dim;

impl Stream {
    /// Queues a kernel, after all work on any stream that conflicts with its arguments.
    ///
    /// The arguments may be dropped or used again as soon as this returns. It blocks only while the
    /// driver's queue for the stream is full.
    ///
    /// # Errors
    ///
    /// [`Error::Launch`](crate::Error::Launch) for a shape that the kernel or the device cannot
    /// run, [`Error::Unreachable`](crate::Error::Unreachable) for a kernel or buffer that this
    /// stream cannot reach, and [`Error::SignatureMismatch`](crate::Error::SignatureMismatch) for
    /// an [`ArgList`] that does not fit.
    ///
    /// # Safety
    ///
    /// The caller vouches for the kernel, run in this shape with these arguments:
    ///
    /// - it takes each argument for the type that it has here, and stays within its bounds;
    /// - it does not write an [`In`], reads an [`Out`] only where it has written it, and uses an
    ///   [`Atomic`] only through system-scope atomics of that size;
    /// - it has no data race, nor one with other work over its module's globals;
    /// - it reaches no memory but its arguments, its module's globals, its own, what an
    ///   [`Indirect`](crate::Indirect) names, and what is [lent](Self::lend) to this stream
    ///   meanwhile;
    /// - if it may [start early](LaunchConfig::early_start), each thread calls
    ///   `cudaGridDependencySynchronize` before it touches any but shared or local memory, and at
    ///   least one thread calls it;
    /// - if another library is capturing the stream, the kernel outlives that library's replays.
    #[doc(alias = "cuLaunchKernel")]
    #[inline]
    pub unsafe fn launch<P>(
        &self,
        kernel: &Kernel<P>,
        config: LaunchConfig,
        args: impl Args<P>,
    ) -> Result<()> {
        let entry = &*kernel.entry;
        entry.check_context(self.context())?;
        if self.branch().is_some() {
            entry.keep_for(self)?;
        }
        args.pass(entry, |uses, values| {
            // SAFETY: the values were checked against the kernel's parameters, `submit` makes the
            // context current, and the caller vouches for the kernel.
            let launch = |raw, values: &mut _| unsafe { entry.launch(raw, &config, values) };
            let Some(checks) = &entry.checks else {
                return self.submit(Work::Launch, uses, |raw| launch(raw, values));
            };
            // SAFETY: `fallible` is submitted or dropped, and not used otherwise.
            let (record, fallible) = unsafe { checks.reserve_record(self, &config) }?;
            let mut bounds = Bounds::new();
            let values = checks.add_bounds(&mut bounds, record, uses, values)?;
            if checks.has_variables() {
                let mut work = |raw| launch(raw, &mut *values);
                return self.submit_with_variables(checks, uses, fallible, &mut work);
            }
            self.submit_fallible(Work::Launch, uses, fallible, |raw| launch(raw, values))
        })
    }

    #[inline(never)]
    fn submit_with_variables(
        &self,
        checks: &Checks,
        arguments: &[Option<Use<'_>>],
        fallible: Fallible<'_>,
        work: &mut dyn FnMut(CUstream) -> Result<()>,
    ) -> Result<()> {
        // A graph may be replayed after the host has looked any variable up.
        let is_recorded = self.branch().is_some();
        let uses = checks.with_variables(arguments, |it| is_recorded || !it.skip_tracking());
        self.submit_fallible(Work::Launch, &uses, fallible, work)
    }
}

impl<P> Kernel<P> {
    /// For a checked kernel, what makes the errors for its violations.
    pub(crate) fn describe_violation(&self) -> Option<&Arc<Describe>> {
        self.entry.checks.as_ref().map(|checks| &checks.describe)
    }

    /// Calls `record`, with `context` current, on the memory that a launch uses and on its
    /// parameters as a graph node. A checked kernel needs the place of its record.
    pub(crate) fn describe(
        &self,
        context: &Context,
        (config, place): (LaunchConfig, Option<RecordPlace>),
        args: impl Args<P>,
        record: impl FnOnce(&[Option<Use<'_>>], &CUDA_KERNEL_NODE_PARAMS) -> Result<()>,
    ) -> Result<()> {
        let (entry, LaunchConfig { grid, block, .. }) = (&*self.entry, config);
        entry.check_context(context)?;
        let _current = context.enter()?;
        args.pass(entry, |arguments, values| {
            let mut node = CUDA_KERNEL_NODE_PARAMS::default();
            (node.gridDimX, node.gridDimY, node.gridDimZ) = (grid.x, grid.y, grid.z);
            (node.blockDimX, node.blockDimY, node.blockDimZ) = (block.x, block.y, block.z);
            (node.func, node.sharedMemBytes) = (entry.raw.0, config.shared_bytes);
            let mut bounds = Bounds::new();
            let mut uses = Cow::Borrowed(arguments);
            node.kernelParams = values.as_mut_ptr();
            if let Some(checks) = &entry.checks {
                let place = place.expect("a graph's checked launch has a record");
                let values = checks.add_bounds(&mut bounds, place, arguments, values)?;
                node.kernelParams = values.as_mut_ptr();
                uses = checks.with_variables(arguments, |_| true);
            }
            record(&uses, &node).map_err(|error| entry.explain(error, &config))
        })
    }
}

impl Entry {
    /// Keeps the module loaded for the graph that `stream` is recording.
    #[cold]
    fn keep_for(&self, stream: &Stream) -> Result<()> {
        let (module, is_checked) = (Box::new(self.module.clone()), self.checks.is_some());
        stream.recorder().map_or(Ok(()), |(it, _)| it.keep(module, is_checked))
    }

    #[inline]
    fn check_context(&self, context: &Context) -> Result<()> {
        let own = self.module.context();
        if own == context { Ok(()) } else { Err(own.out_of_reach("a kernel", context)) }
    }

    /// # Safety
    ///
    /// `stream` is alive and of the kernel's context, which is current. `values` has a pointer to a
    /// value of the right size for each parameter, and the kernel is sound with those.
    #[inline(always)]
    unsafe fn launch(
        &self,
        stream: CUstream,
        config: &LaunchConfig,
        values: &mut [*mut c_void],
    ) -> Result<()> {
        let Dim { x: gx, y: gy, z: gz } = config.grid;
        let Dim { x: bx, y: by, z: bz } = config.block;
        let shared = config.shared_bytes;
        let (f, values) = (self.raw.0, values.as_mut_ptr());
        // SAFETY: the caller vouches for all but the shape, which the driver checks. It copies the
        // values before it returns.
        let launched = unsafe {
            if config.cluster.is_some() || config.early_start {
                self.launch_with_attributes(stream, config, values)
            } else if config.cooperative {
                call!(cuLaunchCooperativeKernel(f, gx, gy, gz, bx, by, bz, shared, stream, values))
            } else {
                call!(cuLaunchKernel(f, gx, gy, gz, bx, by, bz, shared, stream, values, null_mut()))
            }
        };
        launched.map_err(|error| self.explain(error, config))
    }

    /// # Safety
    ///
    /// That of `launch`.
    #[inline(never)]
    unsafe fn launch_with_attributes(
        &self,
        stream: CUstream,
        config: &LaunchConfig,
        values: *mut *mut c_void,
    ) -> Result<()> {
        let LaunchConfig { grid, block, .. } = *config;
        let mut options = [CUlaunchAttribute::default(); 3];
        let slots = options.iter_mut().zip(config.attributes());
        let count = slots.map(|(slot, option)| *slot = option).count();
        let mut all = CUlaunchConfig::default();
        (all.gridDimX, all.gridDimY, all.gridDimZ) = (grid.x, grid.y, grid.z);
        (all.blockDimX, all.blockDimY, all.blockDimZ) = (block.x, block.y, block.z);
        (all.sharedMemBytes, all.hStream) = (config.shared_bytes, stream);
        (all.attrs, all.numAttrs) = (options.as_mut_ptr(), count as u32);
        // SAFETY: the caller vouches for it, and the options outlive the call.
        unsafe { call!(cuLaunchKernelEx(&all, self.raw.0, values, null_mut()), since(11, 8)) }
    }
}
