//! NVIDIA's cuda-core, through its stream-ordered functions, which are its quickest.
//!
//! Its `DeviceBuffer` leaves frees and events to a polling thread. That work would escape its own
//! timing, and fall into the next contender's.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

use cuda_core::{Context, Event, Function, IntoResult, PinnedHostBuffer, sys};

use super::work::{BLOCK, Slot};
use super::{Api, Operands, Pipeline, Replay, WORDS};
use crate::Result;

type Stream = Arc<cuda_core::Stream>;

pub struct Buffer {
    address: sys::CUdeviceptr,
    bytes: usize,
    stream: Stream,
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: the memory is ours, and every trial waits for its work on other streams.
        let _ = unsafe { cuda_core::free_async(self.address, &self.stream) };
        // A stream that is dropped while busy would start the polling thread.
        let _ = self.stream.synchronize();
    }
}

/// The crate captures graphs, but leaves running them to its raw bindings.
struct Graph(sys::CUgraphExec);

impl Graph {
    /// # Safety
    ///
    /// All that was captured is alive.
    unsafe fn replay(&self, stream: &Stream) -> Result<()> {
        // SAFETY: both handles are alive, and the caller vouches for the rest.
        unsafe { sys::cuGraphLaunch(self.0, stream.cu_stream()) }.result()?;
        Ok(stream.synchronize()?)
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the handle is ours.
        unsafe { sys::cuGraphExecDestroy(self.0) };
    }
}

pub struct CudaCore {
    context: Arc<Context>,
    add: Function,
    churn: Function,
}

impl CudaCore {
    pub fn open(ordinal: usize, ptx: &str) -> Result<Self> {
        let context = Context::new(ordinal)?;
        let module = context.load_module_from_ptx_src(ptx)?;
        let (add, churn) = (module.load_function("add")?, module.load_function("churn")?);
        Ok(Self { context, add, churn })
    }
}

fn arg<T>(value: &T) -> *mut c_void {
    std::ptr::from_ref(value).cast_mut().cast()
}

impl Api for CudaCore {
    type Stream = Stream;
    type Buffer = Buffer;
    type Pinned = PinnedHostBuffer<u8>;
    type Event = Event;

    fn name(&self) -> &'static str {
        "cuda-core"
    }

    fn stream(&self) -> Result<Stream> {
        // Unlike `new_stream`, this never hands out a used one.
        Ok(self.context.new_stream_with_priority(0)?)
    }

    fn synchronize(&self, stream: &Stream) -> Result<()> {
        Ok(stream.synchronize()?)
    }

    fn event(&self) -> Result<Event> {
        Ok(self.context.new_event_with_flags(None)?)
    }

    fn zeros(&self, stream: &Stream, bytes: usize) -> Result<Buffer> {
        // SAFETY: the memory that is set has just been allocated on the stream.
        unsafe {
            let address = cuda_core::malloc_async(bytes, stream)?;
            let buffer = Buffer { address, bytes, stream: stream.clone() };
            cuda_core::memset_d8_async(address, 0, bytes, stream)?;
            Ok(buffer)
        }
    }

    fn pinned(&self, contents: &[u8]) -> Result<Self::Pinned> {
        Ok(PinnedHostBuffer::from_slice(&self.context, contents)?)
    }

    fn holds(&self, pinned: &Self::Pinned, contents: &[u8]) -> Result<bool> {
        Ok(pinned.as_slice() == contents)
    }

    fn allocate(&self, stream: &Stream, bytes: usize, sync: bool, times: u32) -> Result<()> {
        for _ in 0..times {
            // SAFETY: the memory is freed once, and never used.
            unsafe { cuda_core::free_async(cuda_core::malloc_async(bytes, stream)?, stream) }?;
            if sync {
                stream.synchronize()?;
            }
        }
        Ok(())
    }

    fn upload(&self, stream: &Stream, from: &[u8], to: &mut Buffer, times: u32) -> Result<()> {
        assert_eq!(from.len(), to.bytes);
        for _ in 0..times {
            // SAFETY: both ends have that length, and stay borrowed over the wait.
            unsafe { cuda_core::memcpy_htod_async(to.address, from.as_ptr(), to.bytes, stream) }?;
            stream.synchronize()?;
        }
        Ok(())
    }

    fn download(&self, stream: &Stream, from: &Buffer, to: &mut [u8], times: u32) -> Result<()> {
        assert_eq!(from.bytes, to.len());
        for _ in 0..times {
            // SAFETY: both ends have that length, and stay borrowed over the wait.
            unsafe {
                cuda_core::memcpy_dtoh_async(to.as_mut_ptr(), from.address, to.len(), stream)
            }?;
            stream.synchronize()?;
        }
        Ok(())
    }

    fn launch(&self, stream: &Stream, operands: &mut Operands<Self>, times: u32) -> Result<()> {
        let (Operands { a, b, c }, grid, block) = (operands, (1, 1, 1), (WORDS, 1, 1));
        let args = &mut [arg(&a.address), arg(&b.address), arg(&c.address), arg(&block.0)];
        for _ in 0..times {
            // SAFETY: these are the kernel's parameters, and it keeps to `WORDS` elements of each.
            unsafe { cuda_core::launch_kernel_on_stream(&self.add, grid, block, 0, stream, args) }?;
        }
        Ok(())
    }

    unsafe fn graph(
        &self,
        stream: &Stream,
        operands: &mut Operands<Self>,
        launches: u32,
    ) -> Result<Replay> {
        let mut graph = Graph(null_mut());
        // SAFETY: only launches are captured, and what they make is destroyed once.
        unsafe {
            stream
                .begin_capture(sys::CUstreamCaptureMode_enum_CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
            let launched = self.launch(stream, operands, launches);
            let captured = stream.end_capture()?;
            let status = sys::cuGraphInstantiateWithFlags(&mut graph.0, captured, 0);
            sys::cuGraphDestroy(captured);
            launched?;
            status.result()?;
        }
        let stream = stream.clone();
        // SAFETY: the caller keeps the kernel and the operands alive.
        Ok(Box::new(move |times| (0..times).try_for_each(|_| unsafe { graph.replay(&stream) })))
    }

    fn pipeline(&self, pipeline: &mut Pipeline<Self>, factor: u32, steps: u32) -> Result<()> {
        let Pipeline { slots, inputs, outputs, up, compute, down, grid } = pipeline;
        let (grid, block) = ((*grid, 1, 1), (BLOCK, 1, 1));
        for (chunk, (input, output)) in inputs.iter().zip(outputs).enumerate() {
            let Slot { from, to, uploaded, computed, downloaded } = &slots[chunk % 2];
            if chunk >= 2 {
                up.wait(computed)?;
                compute.wait(downloaded)?;
            }
            let args = &mut [arg(&from.address), arg(&to.address), arg(&factor), arg(&steps)];
            // SAFETY: every buffer has an element for each thread, and the events order their uses.
            unsafe {
                cuda_core::memcpy_htod_async(from.address, input.as_ptr(), from.bytes, up)?;
                uploaded.record(up)?;

                compute.wait(uploaded)?;
                cuda_core::launch_kernel_on_stream(&self.churn, grid, block, 0, compute, args)?;
                computed.record(compute)?;

                down.wait(computed)?;
                cuda_core::memcpy_dtoh_async(output.as_mut_ptr(), to.address, to.bytes, down)?;
                downloaded.record(down)?;
            }
        }
        Ok(down.synchronize()?)
    }
}
