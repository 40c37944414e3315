//! Green contexts: streams whose kernels run on a subset of the multiprocessors.

use std::sync::Arc;

use super::{RawStream, Stream};
use crate::compat::Green;
use crate::context::{Context, ContextKind, Owned};
use crate::device::attribute;
use crate::driver::{Rank, RankedMutex, permit};
use crate::error::{Error, Result};
use crate::release::Cost;

/// The driver does not synchronise calls on a green context, so every call on it, its streams or
/// its events takes this lock. Another stream's wait for one of those events does not, because that
/// is a call on the other stream; a hardware test checks this under load.
pub(crate) type RawPartition = Owned<RankedMutex<Green>>;

/// Some of a device's multiprocessors, to which the kernels of its streams are confined: a green
/// context. Clones share it.
///
/// Its streams belong to the primary context, and take that one's kernels and buffers. A graph is
/// not confined to the partition. The driver's object is destroyed once the partition and its
/// streams have been dropped and their work has ended.
///
/// ```no_run
/// # let gpu = cuda_rs::Device::fastest()?.context()?;
/// let parts = gpu.partition(1, 16)?;
/// let (urgent, bulk) = (parts[0].stream()?, parts[1].stream()?);
/// # Ok::<(), cuda_rs::Error>(())
/// ```
#[derive(Clone)]
#[doc(alias("CUgreenCtx", "green context"))]
pub struct Partition {
    raw: Arc<RawPartition>,
    multiprocessors: u32,
    context: Context,
}

impl Context {
    /// Creates `count` partitions of at least this many multiprocessors each. If any are left over,
    /// one more partition follows with those. The driver may wait for the context's work.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] unless this is a primary context whose device has enough
    /// multiprocessors, and [`Error::Outdated`] before CUDA 12.5.
    #[doc(alias("cuDevSmResourceSplitByCount", "cuGreenCtxCreate"))]
    pub fn partition(&self, count: u32, multiprocessors: u32) -> Result<Vec<Partition>> {
        let all = self.device().attribute(attribute::MULTIPROCESSORS)?;
        let too_few = || {
            let parts = format!("{count} partition(s) of {multiprocessors}");
            Error::invalid(format!("the device's {all} multiprocessors do not make {parts}"))
        };
        require!(
            self.raw().kind == ContextKind::Primary,
            "only a primary context has partitions: use `Device::context`"
        );
        require!((1..=all).contains(&count.saturating_mul(multiprocessors)), too_few());
        let _current = self.enter()?;
        let (parts, rest) = Green::split(self.device(), multiprocessors, count)?;
        require!(parts.len() >= count as usize, too_few());
        let wrap = |green: Green| Partition {
            multiprocessors: green.multiprocessors,
            // A `Green` destroys itself. Its streams and events hold it, and a dropped stream's
            // last event lives until the stream's work has ended.
            raw: Arc::new(self.own(RankedMutex::new(Rank::Launch, green), Cost::Quick, |_| Ok(()))),
            context: self.clone(),
        };
        Ok(parts.into_iter().chain(rest).map(wrap).collect())
    }
}

impl Partition {
    /// How many multiprocessors it has.
    pub fn multiprocessors(&self) -> u32 {
        self.multiprocessors
    }

    /// A new stream.
    #[doc(alias = "cuGreenCtxStreamCreate")]
    pub fn stream(&self) -> Result<Stream> {
        permit("cuGreenCtxStreamCreate")?;
        Ok(Stream::new(&self.context, RawStream::create_in(&self.raw, 0)?))
    }
}

impl_debug!(Partition, |part| multiprocessors: part.multiprocessors, context: part.context);
