//! The same work, written once for each contender. The idle cases' timed loops are all in here, so
//! that each contender's compiler sees its whole loop.

pub mod c;
#[cfg(feature = "peers")]
mod cuda_core;
#[cfg(feature = "peers")]
mod cudarc;
mod ours;
mod work;

use cuda_rs::{Compiled, Context, Source};

pub use c::C;
pub use ours::Ours;
pub use work::{Operands, Pipeline, WORDS};

use crate::Result;

pub const OURS: &str = "cuda-rs";
pub const IN_C: &str = "c";

/// Replays a graph so many times, and synchronizes after each.
pub type Replay = Box<dyn FnMut(u32) -> Result<()>>;

pub trait Api: Sized + Sync {
    type Stream: Send;
    type Buffer: Send + Sync;
    type Pinned;
    type Event;

    fn name(&self) -> &'static str;

    /// Readies a new thread for the other calls.
    fn enter(&self) -> Result<()> {
        Ok(())
    }

    fn stream(&self) -> Result<Self::Stream>;

    fn synchronize(&self, stream: &Self::Stream) -> Result<()>;

    /// An event that takes no time stamp.
    fn event(&self) -> Result<Self::Event>;

    /// Queues the allocation of so many zero bytes.
    fn zeros(&self, stream: &Self::Stream, bytes: usize) -> Result<Self::Buffer>;

    fn pinned(&self, contents: &[u8]) -> Result<Self::Pinned>;

    /// Whether pinned memory that no work is using holds just this.
    fn holds(&self, pinned: &Self::Pinned, contents: &[u8]) -> Result<bool>;

    /// Allocates uninitialised memory and frees it. With `sync`, it synchronizes each time.
    fn allocate(&self, stream: &Self::Stream, bytes: usize, sync: bool, times: u32) -> Result<()>;

    /// Copies a whole buffer, and each time waits for the end.
    fn upload(
        &self,
        stream: &Self::Stream,
        from: &[u8],
        to: &mut Self::Buffer,
        times: u32,
    ) -> Result<()>;

    /// Copies a whole buffer, and each time waits for the end.
    fn download(
        &self,
        stream: &Self::Stream,
        from: &Self::Buffer,
        to: &mut [u8],
        times: u32,
    ) -> Result<()>;

    /// Queues launches of `add`.
    fn launch(
        &self,
        stream: &Self::Stream,
        operands: &mut Operands<Self>,
        times: u32,
    ) -> Result<()>;

    /// A graph of launches of `add`, one after another, for this stream.
    ///
    /// # Safety
    ///
    /// The result is not called once `self` or the operands have been dropped.
    unsafe fn graph(
        &self,
        stream: &Self::Stream,
        operands: &mut Operands<Self>,
        launches: u32,
    ) -> Result<Replay>;

    /// Takes every chunk through `churn`, and waits for the last.
    fn pipeline(&self, pipeline: &mut Pipeline<Self>, factor: u32, steps: u32) -> Result<()>;
}

/// A contender in the cases on a busy device, which share its streams between threads.
pub trait Spin: Api<Stream: Sync> {
    /// Queues a kernel of one thread that runs for so long.
    fn spin(&self, stream: &Self::Stream, nanoseconds: u32) -> Result<()>;
}

/// Every library, each with the same kernels in the same primary context.
pub struct Libraries {
    pub ours: Ours,
    pub c: C,
    #[cfg(feature = "peers")]
    pub cudarc: [cudarc::Cudarc; 2],
    #[cfg(feature = "peers")]
    pub cuda_core: cuda_core::CudaCore,
}

impl Libraries {
    pub fn open(gpu: &Context) -> Result<Self> {
        let kernels = kernels(gpu)?;
        let ptx = kernels.ptx().ok_or("the driver is too old for the toolkit's PTX")?;
        let ordinal = gpu.device().ordinal();
        Ok(Self {
            ours: Ours::open(gpu, &kernels)?,
            c: C::open(ordinal, ptx)?,
            #[cfg(feature = "peers")]
            cudarc: [
                cudarc::Cudarc::open(ordinal, ptx, true)?,
                cudarc::Cudarc::open(ordinal, ptx, false)?,
            ],
            #[cfg(feature = "peers")]
            cuda_core: cuda_core::CudaCore::open(ordinal, ptx)?,
        })
    }
}

pub fn kernels(gpu: &Context) -> Result<Compiled> {
    let source = Source::cuda(include_str!("../../kernels/common.cu"));
    Ok(source.compile(gpu.device().compute_capability()?)?)
}

/// Builds a [`Contender`](crate::timing::Contender) for every library, or for cuda-rs and C alone.
/// It is a macro because a closure cannot be generic.
macro_rules! contenders {
    (all $of:expr, |$api:ident| $set_up:expr) => {
        vec![
            contenders!(one & $of.ours, $api, $set_up),
            contenders!(one & $of.c, $api, $set_up),
            #[cfg(feature = "peers")]
            contenders!(one & $of.cudarc[0], $api, $set_up),
            #[cfg(feature = "peers")]
            contenders!(one & $of.cudarc[1], $api, $set_up),
            #[cfg(feature = "peers")]
            contenders!(one & $of.cuda_core, $api, $set_up),
        ]
    };
    (pair $of:expr, |$api:ident| $set_up:expr) => {
        vec![contenders!(one & $of.ours, $api, $set_up), contenders!(one & $of.c, $api, $set_up)]
    };
    (one $contender:expr, $api:ident, $set_up:expr) => {
        $crate::timing::Contender::new($crate::api::Api::name($contender), || {
            let $api = $contender;
            $set_up
        })
    };
}
pub(crate) use contenders;
