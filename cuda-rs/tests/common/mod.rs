//! What the tests that need a device share.
#![allow(dead_code, reason = "each test program uses a part")]

pub mod ir;
pub mod steps;

use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, OnceLock};
use std::task::{Poll, Wake};

use cuda_rs::*;

pub const ONE: fn() -> LaunchConfig = || LaunchConfig::new(1, 1);

pub fn ptx() -> &'static str {
    static COMPILED: OnceLock<Compiled> = OnceLock::new();
    let source = Source::cuda(include_str!("kernels.cu"));
    COMPILED.get_or_init(|| source.compile(ComputeCapability::new(7, 5)).unwrap()).ptx().unwrap()
}

pub type Sum = (In<u32>, In<u32>, Out<u32>, u32);

/// A context with a stream and the test kernels.
pub struct Rig {
    pub gpu: Context,
    pub stream: Stream,
    pub module: Module,
    pub sum: Kernel<Sum>,
    delay: Kernel<(u32,)>,
    hold: Kernel<(Atomic<u32>,)>,
}

impl Rig {
    pub fn new() -> Result<Self> {
        Self::on(Device::get(0)?.context()?)
    }

    pub fn on(gpu: Context) -> Result<Self> {
        let module = gpu.load_ptx(ptx())?;
        let (sum, delay, hold) =
            (module.kernel("sum")?, module.kernel("delay")?, module.kernel("hold")?);
        Ok(Self { stream: gpu.stream()?, gpu, module, sum, delay, hold })
    }

    /// Makes the stream's next work start long after the host has moved on.
    pub fn stall(&self, stream: &Stream) -> Result<()> {
        // SAFETY: the kernel touches no memory.
        unsafe { stream.launch(&self.delay, ONE(), (30,)) }
    }

    /// Queues `to = a + b`.
    pub fn add(
        &self,
        stream: &Stream,
        (a, b): (&impl Memory<Element = u32>, &impl Memory<Element = u32>),
        to: &mut impl MemoryMut<Element = u32>,
        len: u32,
    ) -> Result<()> {
        // SAFETY: the tests give buffers of `len` elements.
        unsafe { stream.launch(&self.sum, self.sum.grid_for(len)?, (a, b, to, len)) }
    }

    /// Runs `body` while `stream` is held up, and fails if `body` waited for that stream.
    pub fn while_held(&self, stream: &Stream, body: impl FnOnce() -> Result<()>) -> Result<()> {
        let mut gate = self.gpu.managed::<u32>(2)?;
        let cells = gate.atomics()?;
        // SAFETY: the kernel uses both cells, atomically.
        unsafe { stream.launch(&self.hold, ONE(), (&cells,)) }?;
        let result = body();
        cells[0].store(1, SeqCst);
        drop(cells);
        assert_eq!(gate.read()?[1], 0, "the work waited for the stream that was held up");
        result
    }
}

/// A stream of another library's, which is destroyed with this.
pub struct Foreign {
    pub raw: cuda_sys::CUstream,
    adopted: Option<Stream>,
}

pub fn succeeds(status: cuda_sys::CUresult) {
    assert_eq!(status, cuda_sys::CUDA_SUCCESS);
}

/// Runs `calls` with the context current.
pub fn within<T>(gpu: &Context, calls: impl FnOnce() -> T) -> T {
    // SAFETY: the context is alive.
    succeeds(unsafe { cuda_sys::cuCtxPushCurrent(gpu.as_raw()) });
    let result = calls();
    // SAFETY: this undoes the push.
    succeeds(unsafe { cuda_sys::cuCtxPopCurrent(&mut std::ptr::null_mut()) });
    result
}

/// Another library's copy between pointers that are lent to `stream`.
pub fn foreign_copy(stream: cuda_sys::CUstream, from: *const u32, to: *mut u32, len: usize) {
    // SAFETY: the tests give buffers of `len` elements.
    succeeds(unsafe { cuda_sys::cuMemcpyAsync(to as u64, from as u64, len * 4, stream) });
}

impl Foreign {
    pub fn new(gpu: &Context) -> Result<Self> {
        let mut raw = std::ptr::null_mut();
        // SAFETY: the call only writes its output, which outlives our one handle of it.
        unsafe {
            within(gpu, || succeeds(cuda_sys::cuStreamCreate(&mut raw, 1)));
            Ok(Self { raw, adopted: Some(gpu.adopt_stream(raw, Ownership::Borrowed)?) })
        }
    }

    pub fn adopted(&self) -> &Stream {
        self.adopted.as_ref().unwrap()
    }

    /// Copies between pointers that are lent to the stream.
    pub fn copy(&self, from: *const u32, to: *mut u32, len: usize) {
        foreign_copy(self.raw, from, to, len);
    }
}

impl Drop for Foreign {
    fn drop(&mut self) {
        let gpu = self.adopted.take().unwrap().context().clone();
        // SAFETY: our handle of the stream is gone.
        within(&gpu, || succeeds(unsafe { cuda_sys::cuStreamDestroy(self.raw) }));
    }
}

/// The smallest executor. It fails if a future is woken before it is ready.
pub fn block_on<F: Future>(future: F) -> F::Output {
    struct Alarm(SyncSender<()>);
    impl Wake for Alarm {
        fn wake(self: Arc<Self>) {
            let _ = self.0.try_send(());
        }
    }
    let (alarm, woken) = sync_channel(1);
    let (waker, mut future) = (Arc::new(Alarm(alarm)).into(), std::pin::pin!(future));
    for _ in 0..2 {
        match future.as_mut().poll(&mut std::task::Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => {
                woken.recv_timeout(std::time::Duration::from_secs(20)).expect("no wake came")
            }
        }
    }
    panic!("the future was woken before it was ready");
}

/// Asserts that a result is an error of some variant, with some words in its message.
#[macro_export]
macro_rules! assert_fails {
    ($result:expr, $variant:ident $(, $words:expr)* $(,)?) => {
        match $result.map_err(Error::from) {
            Err(error @ Error::$variant { .. }) => {
                let message = error.to_string();
                $(assert!(message.contains($words), "no {:?} in: {message}", $words);)*
                assert!(!message.is_empty());
            }
            Err(other) => panic!("expected {}, but got: {other}", stringify!($variant)),
            Ok(_) => panic!("expected {}, but it succeeded", stringify!($variant)),
        }
    };
}

/// Records a launch, and returns its node.
pub fn record_launch<P>(
    stream: &Stream,
    kernel: &Kernel<P>,
    config: LaunchConfig,
    args: impl Args<P>,
) -> Result<Node<P>> {
    assert!(stream.is_recording()?);
    // SAFETY: nothing runs yet, and the test vouches for the launch at each replay.
    unsafe { stream.launch(kernel, config, args) }?;
    stream.last_node(kernel)
}
