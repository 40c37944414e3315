//! cudarc on created streams, with its event tracking on or off.

use std::sync::Arc;

use cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use cudarc::driver::{
    CudaContext, CudaEvent, CudaFunction, CudaSlice, CudaStream, LaunchConfig, PinnedHostSlice,
    PushKernelArg,
};

use super::work::{BLOCK, Slot};
use super::{Api, Operands, Pipeline, Replay, WORDS};
use crate::Result;

type Stream = Arc<CudaStream>;
type Buffer = CudaSlice<u8>;

pub struct Cudarc {
    context: Arc<CudaContext>,
    add: CudaFunction,
    churn: CudaFunction,
    tracked: bool,
}

impl Cudarc {
    pub fn open(ordinal: usize, ptx: &str, tracked: bool) -> Result<Self> {
        // The setting belongs to this handle, and not to the primary context behind it.
        let context = CudaContext::new(ordinal)?;
        if !tracked {
            // SAFETY: the pipeline places its own events, and other work shares only finished data.
            unsafe { context.disable_event_tracking() };
        }
        let module = context.load_module(ptx.into())?;
        let (add, churn) = (module.load_function("add")?, module.load_function("churn")?);
        Ok(Self { context, add, churn, tracked })
    }

    fn wait_by_hand(&self, stream: &Stream, event: &CudaEvent) -> Result<()> {
        if self.tracked { Ok(()) } else { Ok(stream.wait(event)?) }
    }

    fn record_by_hand(&self, stream: &Stream, event: &CudaEvent) -> Result<()> {
        if self.tracked { Ok(()) } else { Ok(event.record(stream)?) }
    }
}

fn config(grid: u32, block: u32) -> LaunchConfig {
    LaunchConfig { grid_dim: (grid, 1, 1), block_dim: (block, 1, 1), shared_mem_bytes: 0 }
}

impl Api for Cudarc {
    type Stream = Stream;
    type Buffer = Buffer;
    type Pinned = PinnedHostSlice<u8>;
    type Event = CudaEvent;

    fn name(&self) -> &'static str {
        if self.tracked { "cudarc" } else { "cudarc-untracked" }
    }

    fn stream(&self) -> Result<Stream> {
        Ok(self.context.new_stream()?)
    }

    fn synchronize(&self, stream: &Stream) -> Result<()> {
        Ok(stream.synchronize()?)
    }

    fn event(&self) -> Result<CudaEvent> {
        Ok(self.context.new_event(None)?)
    }

    fn zeros(&self, stream: &Stream, bytes: usize) -> Result<Buffer> {
        Ok(stream.alloc_zeros(bytes)?)
    }

    fn pinned(&self, contents: &[u8]) -> Result<Self::Pinned> {
        // Its default, write-combined memory, is very slow for the host to read.
        // SAFETY: the memory is written before it is read.
        let mut pinned = unsafe { self.context.alloc_pinned_with_flags(contents.len(), 0) }?;
        pinned.as_mut_slice()?.copy_from_slice(contents);
        Ok(pinned)
    }

    fn holds(&self, pinned: &Self::Pinned, contents: &[u8]) -> Result<bool> {
        Ok(pinned.as_slice()? == contents)
    }

    fn allocate(&self, stream: &Stream, bytes: usize, sync: bool, times: u32) -> Result<()> {
        for _ in 0..times {
            // SAFETY: the memory is never read.
            drop(unsafe { stream.alloc::<u8>(bytes) }?);
            if sync {
                stream.synchronize()?;
            }
        }
        Ok(())
    }

    fn upload(&self, stream: &Stream, from: &[u8], to: &mut Buffer, times: u32) -> Result<()> {
        for _ in 0..times {
            stream.memcpy_htod(from, to)?;
            stream.synchronize()?;
        }
        Ok(())
    }

    fn download(&self, stream: &Stream, from: &Buffer, to: &mut [u8], times: u32) -> Result<()> {
        for _ in 0..times {
            stream.memcpy_dtoh(from, to)?;
            stream.synchronize()?;
        }
        Ok(())
    }

    fn launch(&self, stream: &Stream, operands: &mut Operands<Self>, times: u32) -> Result<()> {
        let Operands { a, b, c } = operands;
        for _ in 0..times {
            let mut launch = stream.launch_builder(&self.add);
            launch.arg(&**a).arg(&*b).arg(&mut *c).arg(&WORDS);
            // SAFETY: these are the kernel's parameters, and it keeps to `WORDS` elements of each.
            unsafe { launch.launch(config(1, WORDS)) }?;
        }
        Ok(())
    }

    unsafe fn graph(
        &self,
        stream: &Stream,
        operands: &mut Operands<Self>,
        launches: u32,
    ) -> Result<Replay> {
        stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
        // Tracking would wait for events from before the capture, which the driver refuses.
        // SAFETY: nothing runs while it is off, and the graph is replayed on the operands' stream.
        unsafe { self.context.disable_event_tracking() };
        let launched = self.launch(stream, operands, launches);
        if self.tracked {
            // SAFETY: no buffer was made while it was off.
            unsafe { self.context.enable_event_tracking() };
        }
        let graph = stream.end_capture(CUgraphInstantiate_flags(0));
        launched?;
        let (graph, stream) = (graph?.ok_or("nothing was captured")?, stream.clone());
        Ok(Box::new(move |times| {
            for _ in 0..times {
                graph.launch()?;
                stream.synchronize()?;
            }
            Ok(())
        }))
    }

    fn pipeline(&self, pipeline: &mut Pipeline<Self>, factor: u32, steps: u32) -> Result<()> {
        let Pipeline { slots, inputs, outputs, up, compute, down, grid } = pipeline;
        for (chunk, (input, output)) in inputs.iter().zip(outputs).enumerate() {
            let Slot { from, to, uploaded, computed, downloaded } = &mut slots[chunk % 2];
            if chunk >= 2 {
                self.wait_by_hand(up, computed)?;
                self.wait_by_hand(compute, downloaded)?;
            }
            up.memcpy_htod(input, from)?;
            self.record_by_hand(up, uploaded)?;

            self.wait_by_hand(compute, uploaded)?;
            let mut launch = compute.launch_builder(&self.churn);
            launch.arg(&*from).arg(&mut *to).arg(&factor).arg(&steps);
            // SAFETY: these are the kernel's parameters, with an element for each thread.
            unsafe { launch.launch(config(*grid, BLOCK)) }?;
            self.record_by_hand(compute, computed)?;

            self.wait_by_hand(down, computed)?;
            down.memcpy_dtoh(to, output)?;
            self.record_by_hand(down, downloaded)?;
        }
        Ok(down.synchronize()?)
    }
}
