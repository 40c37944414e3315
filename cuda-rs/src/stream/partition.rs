use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex, MutexGuard};

use super::{Queue, Source, dropped_after_callbacks};
use crate::compat::Green;
use crate::context::Context;
use crate::device::attribute;
use crate::driver::{lock, permit};
use crate::error::{Error, Result};
use crate::stream::Stream;

/// Some of a device's multiprocessors, to which the kernels of its streams keep: a green context.
/// Clones share it.
///
/// Its streams belong to the primary context, and take that one's kernels and buffers. A graph is
/// not kept to the partition. The driver's object lasts until the context ends or is next
/// partitioned, which then waits for its work.
///
/// ```no_run
/// # let gpu = cuda_rs::Device::fastest()?.context()?;
/// let parts = gpu.partition(1, 16)?;
/// let (urgent, bulk) = (parts[0].stream()?, parts[1].stream()?);
/// # Ok::<(), cuda_rs::Error>(())
/// ```
#[derive(Clone, Debug)]
#[doc(alias("CUgreenCtx", "green context"))]
pub struct Partition(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    /// The driver does not lock a green context, so all calls on it or its streams take turns.
    /// Another stream's wait for one of its events takes none: that is a call on the other stream,
    /// which a test holds under load.
    green: ManuallyDrop<Mutex<Green>>,
    multiprocessors: u32,
    context: Context,
}

impl Context {
    /// Sets apart `count` partitions of at least this many multiprocessors each. If any are left
    /// over, one more partition follows with those. This must be a primary context, and needs CUDA
    /// 12.5.
    #[doc(alias("cuDevSmResourceSplitByCount", "cuGreenCtxCreate"))]
    pub fn partition(&self, count: u32, multiprocessors: u32) -> Result<Vec<Partition>> {
        let all = self.device().attribute(attribute::MULTIPROCESSORS)?;
        let misfit = || {
            Error::invalid(format!(
                "the device's {all} multiprocessors do not make {count} partition(s) of {multiprocessors}"
            ))
        };
        if !self.is_primary() {
            return Err(Error::invalid(
                "only a primary context has partitions: use `Device::context`",
            ));
        }
        if !(1..=all).contains(&count.saturating_mul(multiprocessors)) {
            return Err(misfit());
        }
        let _current = self.enter()?;
        let retired = std::mem::take(&mut *self.retired());
        if !retired.is_empty() {
            if let Err(error) = self.synchronize() {
                self.retired().extend(retired);
                return Err(error);
            }
        }
        drop(retired);
        let (parts, rest) = Green::split(self.device(), multiprocessors, count)?;
        if parts.len() < count as usize {
            return Err(misfit());
        }
        let hold = |green: Green| Inner {
            multiprocessors: green.multiprocessors(),
            green: ManuallyDrop::new(Mutex::new(green)),
            context: self.clone(),
        };
        Ok(parts.into_iter().chain(rest).map(|green| Partition(Arc::new(hold(green)))).collect())
    }
}

dropped_after_callbacks!(impl for Partition, |partition| partition.0);

impl Partition {
    /// How many multiprocessors it has.
    pub fn multiprocessors(&self) -> u32 {
        self.0.multiprocessors
    }

    /// A new stream.
    #[doc(alias = "cuGreenCtxStreamCreate")]
    pub fn stream(&self) -> Result<Stream> {
        permit("cuGreenCtxStreamCreate")?;
        let (context, raw) = (&self.0.context, self.take_turn().create_stream(0)?);
        // SAFETY: the stream is new, and a green context is a part of the primary one.
        Ok(Stream(unsafe { Queue::new(context, raw, Source::Partition(self.clone())) }))
    }

    pub(super) fn take_turn(&self) -> MutexGuard<'_, Green> {
        lock(&self.0.green)
    }

    /// Runs `create` with the green context current, as an event for its streams must be made.
    pub(super) fn inside<T>(&self, create: impl FnOnce() -> Result<T>) -> Result<T> {
        let mut green = self.take_turn();
        // SAFETY: the context is alive, and the turn keeps it from being current on another thread.
        unsafe { call!(cuCtxPushCurrent(green.as_context()?)) }?;
        let created = create();
        // SAFETY: this undoes the push.
        let _ = unsafe { get!(cuCtxPopCurrent(_)) };
        created
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        // A buffer's record can be the last to hold it, and must not wait for the device.
        // SAFETY: the field is not used again.
        let green = unsafe { ManuallyDrop::take(&mut self.green) };
        self.context.retired().push(green);
    }
}
