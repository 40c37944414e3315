//! The C contender. All that is timed is in `loops.c`, or in the C files beside the busy cases;
//! this owns the handles that they work on.

use std::ffi::{CString, c_void};
use std::ptr::null_mut;
use std::sync::Arc;

use cuda_sys::*;

use super::work::BLOCK;
use super::{Api, IN_C, Operands, Pipeline, Replay, Spin, WORDS};
use crate::Result;
use crate::ffi::{
    self, bench_allocate, bench_download, bench_graph, bench_launch, bench_pipeline, bench_pool,
    bench_replay, bench_spin, bench_upload,
};

/// Calls a function that returns a `CUresult`, and names it in the error.
macro_rules! call {
    ($function:ident $args:tt) => {
        match $function $args {
            cuda_sys::CUDA_SUCCESS => $crate::Result::Ok(()),
            status => Err(format!("{} gave {status:?}", stringify!($function)).into()),
        }
    };
}
pub(crate) use call;

/// A driver handle, and the function that destroys it.
pub struct Owned<T>(*mut T, unsafe extern "C" fn(*mut T) -> CUresult);

// SAFETY: the driver's handles work on any thread.
unsafe impl<T> Send for Owned<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Owned<T> {}

impl<T> Owned<T> {
    /// # Safety
    ///
    /// Nothing else destroys the handle, and `destroy` is the call for its kind.
    pub unsafe fn new(raw: *mut T, destroy: unsafe extern "C" fn(*mut T) -> CUresult) -> Self {
        Self(raw, destroy)
    }

    pub fn raw(&self) -> *mut T {
        self.0
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, and this is the call for its kind.
        let _ = unsafe { self.1(self.0) };
    }
}

pub type Stream = Arc<Owned<CUstream_st>>;
pub type Pool = Owned<CUmemPoolHandle_st>;

pub struct Buffer {
    pub address: CUdeviceptr,
    bytes: usize,
    stream: Stream,
}

impl Buffer {
    /// Takes over memory from a pool, to free it on `stream`.
    ///
    /// # Safety
    ///
    /// The allocation has so many bytes, and nothing else frees it.
    pub unsafe fn new(address: CUdeviceptr, bytes: usize, stream: &Stream) -> Self {
        Self { address, bytes, stream: stream.clone() }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: the memory is ours, and every trial waits for its work on other streams.
        let _ = unsafe { cuMemFreeAsync(self.address, self.stream.0) };
    }
}

/// Its context and its module stay for the life of the process.
pub struct C {
    context: CUcontext,
    add: CUfunction,
    churn: CUfunction,
    spin: CUfunction,
    pub increment: CUfunction,
    pub tally: CUfunction,
    pub fill_16: CUfunction,
}

// SAFETY: the driver's handles work on any thread.
unsafe impl Sync for C {}

impl C {
    /// The driver has been started.
    pub fn open(ordinal: usize, ptx: &str) -> Result<Self> {
        let [add, churn, spin, increment, tally, fill_16] = [null_mut(); 6];
        let mut c = Self { context: null_mut(), add, churn, spin, increment, tally, fill_16 };
        let (ptx, mut device, mut module) = (CString::new(ptx)?, 0, null_mut());
        // SAFETY: the strings end in a NUL, and each handle comes from a call before.
        unsafe {
            call!(cuDeviceGet(&mut device, ordinal.try_into()?))?;
            call!(cuDevicePrimaryCtxRetain(&mut c.context, device))?;
            c.enter()?;
            call!(cuModuleLoadData(&mut module, ptx.as_ptr().cast()))?;
            call!(cuModuleGetFunction(&mut c.add, module, c"add".as_ptr()))?;
            call!(cuModuleGetFunction(&mut c.churn, module, c"churn".as_ptr()))?;
            call!(cuModuleGetFunction(&mut c.spin, module, c"spin".as_ptr()))?;
            call!(cuModuleGetFunction(&mut c.increment, module, c"increment".as_ptr()))?;
            call!(cuModuleGetFunction(&mut c.tally, module, c"tally".as_ptr()))?;
            call!(cuModuleGetFunction(&mut c.fill_16, module, c"fill_16".as_ptr()))?;
        }
        Ok(c)
    }

    /// A pool that keeps its memory at a sync, and never makes one stream wait for another.
    pub fn pool(&self) -> Result<Pool> {
        let mut raw = null_mut();
        // SAFETY: the call only writes its output.
        unsafe { call!(bench_pool(&mut raw)) }?;
        Ok(Owned(raw, cuMemPoolDestroy))
    }

    fn add(&self, Operands { a, b, c }: &Operands<Self>) -> ffi::Add {
        ffi::Add { kernel: self.add, a: a.address, b: b.address, c: c.address, n: WORDS }
    }
}

impl Spin for C {
    fn spin(&self, stream: &Stream, nanoseconds: u32) -> Result<()> {
        // SAFETY: both handles are alive, and the kernel touches no memory.
        unsafe { call!(bench_spin(stream.0, self.spin, nanoseconds)) }
    }
}

impl Api for C {
    type Stream = Stream;
    type Buffer = Buffer;
    type Pinned = (Owned<c_void>, usize);
    type Event = Owned<CUevent_st>;

    fn name(&self) -> &'static str {
        IN_C
    }

    fn enter(&self) -> Result<()> {
        // SAFETY: the context is never released.
        unsafe { call!(cuCtxSetCurrent(self.context)) }
    }

    fn stream(&self) -> Result<Stream> {
        let mut raw = null_mut();
        // SAFETY: the call only writes its output.
        unsafe { call!(cuStreamCreate(&mut raw, CU_STREAM_NON_BLOCKING.0 as _)) }?;
        Ok(Arc::new(Owned(raw, cuStreamDestroy)))
    }

    fn synchronize(&self, stream: &Stream) -> Result<()> {
        // SAFETY: the stream is alive.
        unsafe { call!(cuStreamSynchronize(stream.0)) }
    }

    fn event(&self) -> Result<Self::Event> {
        let mut raw = null_mut();
        // SAFETY: the call only writes its output.
        unsafe { call!(cuEventCreate(&mut raw, CU_EVENT_DISABLE_TIMING.0 as _)) }?;
        Ok(Owned(raw, cuEventDestroy))
    }

    fn zeros(&self, stream: &Stream, bytes: usize) -> Result<Buffer> {
        let mut address = 0;
        // SAFETY: the stream is alive, and the memory that is set has just been allocated on it.
        unsafe {
            call!(cuMemAllocAsync(&mut address, bytes, stream.0))?;
            let buffer = Buffer { address, bytes, stream: stream.clone() };
            call!(cuMemsetD8Async(address, 0, bytes, stream.0)).map(|()| buffer)
        }
    }

    fn pinned(&self, contents: &[u8]) -> Result<Self::Pinned> {
        let mut raw = null_mut();
        // SAFETY: the new memory has room for the contents.
        unsafe {
            call!(cuMemHostAlloc(&mut raw, contents.len(), 0))?;
            raw.cast::<u8>().copy_from(contents.as_ptr(), contents.len());
        }
        Ok((Owned(raw, cuMemFreeHost), contents.len()))
    }

    fn holds(&self, (memory, bytes): &Self::Pinned, contents: &[u8]) -> Result<bool> {
        // SAFETY: so many bytes are initialised, and no work writes them.
        Ok(unsafe { std::slice::from_raw_parts(memory.0.cast::<u8>(), *bytes) } == contents)
    }

    fn allocate(&self, stream: &Stream, bytes: usize, sync: bool, times: u32) -> Result<()> {
        // SAFETY: the stream is alive.
        unsafe { call!(bench_allocate(stream.0, bytes, sync.into(), times)) }
    }

    fn upload(&self, stream: &Stream, from: &[u8], to: &mut Buffer, times: u32) -> Result<()> {
        assert_eq!(from.len(), to.bytes);
        // SAFETY: both ends have that length, and the call waits for its copies.
        unsafe { call!(bench_upload(stream.0, from.as_ptr().cast(), to.address, to.bytes, times)) }
    }

    fn download(&self, stream: &Stream, from: &Buffer, to: &mut [u8], times: u32) -> Result<()> {
        assert_eq!(from.bytes, to.len());
        // SAFETY: both ends have that length, and the call waits for its copies.
        unsafe {
            call!(bench_download(stream.0, from.address, to.as_mut_ptr().cast(), to.len(), times))
        }
    }

    fn launch(&self, stream: &Stream, operands: &mut Operands<Self>, times: u32) -> Result<()> {
        // SAFETY: the kernel keeps to the `WORDS` elements of each operand.
        unsafe { call!(bench_launch(stream.0, &mut self.add(operands), times)) }
    }

    unsafe fn graph(
        &self,
        stream: &Stream,
        operands: &mut Operands<Self>,
        launches: u32,
    ) -> Result<Replay> {
        let mut raw = null_mut();
        // SAFETY: the kernel is alive, and the call runs nothing.
        unsafe { call!(bench_graph(&mut raw, &mut self.add(operands), launches)) }?;
        // Without the `Arc`, the closure would take the raw handle alone.
        let (graph, stream) = (Arc::new(Owned(raw, cuGraphExecDestroy)), stream.clone());
        // SAFETY: the closure holds both handles, and the caller the operands.
        Ok(Box::new(move |times| unsafe { call!(bench_replay(stream.0, graph.0, times)) }))
    }

    fn pipeline(&self, pipeline: &mut Pipeline<Self>, factor: u32, steps: u32) -> Result<()> {
        let Pipeline { slots, inputs, outputs, up, compute, down, grid } = &*pipeline;
        let [inputs, outputs] = [inputs, outputs]
            .map(|chunks| chunks.iter().map(|(memory, _)| memory.0).collect::<Vec<_>>());
        let mut raw = ffi::Pipeline {
            kernel: self.churn,
            up: up.0,
            compute: compute.0,
            down: down.0,
            slots: slots.each_ref().map(|slot| ffi::Slot {
                from: slot.from.address,
                to: slot.to.address,
                uploaded: slot.uploaded.0,
                computed: slot.computed.0,
                downloaded: slot.downloaded.0,
            }),
            inputs: inputs.as_ptr(),
            outputs: outputs.as_ptr(),
            chunks: inputs.len(),
            bytes: slots[0].from.bytes,
            grid: *grid,
            block: BLOCK,
            factor,
            steps,
        };
        // SAFETY: every buffer has an element for each thread, and the call waits for its work.
        unsafe { call!(bench_pipeline(&mut raw)) }
    }
}
