//! The stream-ordered allocator: its pools, and freeing memory into them.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytemuck::Pod;
use cuda_sys::*;
use once_cell::sync::OnceCell;

use super::UninitBuffer;
use super::allocation::with_size;
use crate::context::{Context, RawPool};
use crate::driver::{lock, retry_once};
use crate::error::{Code, Error, IN_CALLBACK, Result};
use crate::release::{self, Cost};
use crate::stream::{RawStream, Stream};
use crate::tracking::{Tracker, when_finished};

/// The driver grows a pool by multiples of this.
const POOL_CHUNK: usize = 32 << 20;

/// Device memory that is kept for reuse, which makes allocating and freeing cheap. Clones share it.
///
/// At each synchronisation it gives back to the device what it holds beyond the amount that it
/// [keeps](Self::keep).
///
/// ```
/// # let gpu = cuda_rs::Device::fastest()?.context()?;
/// # let stream = gpu.stream()?;
/// let pool = gpu.create_pool()?;
/// let ones = stream.alloc_in(&pool, 1 << 20)?.fill(&stream, 1u8)?;
/// assert_eq!(pool.statistics()?.used, 1 << 20);
/// drop(ones);
/// stream.synchronize()?;
/// pool.trim(0)?;
/// assert_eq!(pool.statistics()?.reserved, 0);
/// # Ok::<(), cuda_rs::Error>(())
/// ```
#[derive(Clone)]
#[doc(alias = "CUmemoryPool")]
pub struct Pool {
    pub(crate) raw: Arc<RawPool>,
    context: Context,
}

/// A pool's current and peak sizes, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolStatistics {
    /// The bytes in live buffers.
    pub used: usize,
    /// The peak of `used`.
    pub peak_used: usize,
    /// The bytes taken from the device.
    pub reserved: usize,
    /// The peak of `reserved`.
    pub peak_reserved: usize,
}

/// A context's stream for the frees that no user's stream can take. A free is queued on it only
/// when the memory's work has ended, so it never waits, and no free is held up by another.
#[derive(Default)]
struct FreeStream {
    stream: OnceCell<Arc<RawStream>>,
    /// Each free in the release queue holds a clone.
    pending: Mutex<Arc<()>>,
}

impl Context {
    /// Blocks until the work on all its streams has finished.
    ///
    /// # Errors
    ///
    /// The [fault](Code::is_fault) of any kernel that has run in the context.
    ///
    /// The first [failure](crate#failures) of that work that nothing has reported yet. One error
    /// stands for them all, and the streams' own waits still report theirs.
    #[doc(alias = "cuCtxSynchronize")]
    pub fn synchronize(&self) -> Result<()> {
        self.wait_and_report(|| self.wait())
    }

    /// As `synchronize`, for our own waits, which report no failure.
    pub(crate) fn wait(&self) -> Result<()> {
        self.raw().synchronize().and_then(|()| self.finish_frees())
    }

    /// The pool that [`Stream::alloc`] draws from. It is not the device's default pool, which other
    /// libraries share.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] if the device has no memory pools.
    pub fn pool(&self) -> Result<Pool> {
        Ok(Pool { raw: self.default_pool()?.clone(), context: self.clone() })
    }

    /// A new pool, for [`Stream::alloc_in`].
    ///
    /// # Errors
    ///
    /// As for [`pool`](Self::pool).
    #[doc(alias = "cuMemPoolCreate")]
    pub fn create_pool(&self) -> Result<Pool> {
        Ok(Pool { raw: RawPool::new(self, None)?, context: self.clone() })
    }

    /// A new pool that takes no more than `bytes` from the device, which the driver rounds up.
    ///
    /// An allocation that does not fit beside the pool's live buffers fails at once, with an
    /// [`Error::OutOfMemory`] that names the limit. One that needs the memory of a dropped buffer
    /// may block until the context's work has ended.
    ///
    /// # Errors
    ///
    /// As for [`pool`](Self::pool); [`Error::InvalidArgument`] for a limit of 0, and
    /// [`Error::Outdated`] before CUDA 12.2.
    pub fn create_pool_with_limit(&self, bytes: usize) -> Result<Pool> {
        if bytes == 0 {
            return Err(Error::invalid("a pool's limit cannot be 0"));
        }
        Ok(Pool { raw: RawPool::new(self, Some(bytes))?, context: self.clone() })
    }

    /// Runs `ask`, which allocates. If the device is full, it waits for the context, empties the
    /// default pool, and runs it again.
    pub(super) fn retry_if_full<T>(&self, bytes: usize, ask: impl Fn() -> Result<T>) -> Result<T> {
        ask().or_else(|error| self.retry(error, bytes, &ask))
    }

    #[cold]
    pub(super) fn retry<T>(
        &self,
        error: Error,
        bytes: usize,
        allocate: &dyn Fn() -> Result<T>,
    ) -> Result<T> {
        if !error.is(Code::OUT_OF_MEMORY) || bytes > self.device().total_memory()? {
            return Err(with_size(bytes)(error));
        }
        self.wait_for_frees()?;
        self.trim()?;
        self.has_pools().then(|| self.pool()?.trim(0)).transpose()?;
        allocate().map_err(with_size(bytes))
    }

    /// As `retry`, for an allocation from `pool`. If the pool's limit is what refused it, this
    /// waits only if dropped buffers could make room.
    #[cold]
    pub(super) fn retry_in<T>(
        &self,
        pool: &RawPool,
        error: Error,
        bytes: usize,
        allocate: &dyn Fn() -> Result<T>,
    ) -> Result<T> {
        let Some(limit) = pool.limit.as_ref().filter(|_| error.is(Code::OUT_OF_MEMORY)) else {
            return self.retry(error, bytes, allocate);
        };
        let name_limit = |error| match error {
            Error::Driver { call, code: Code::OUT_OF_MEMORY } => {
                Error::OutOfMemory { call, bytes, limit: Some(limit.bytes) }
            }
            other => other,
        };
        let _current = self.enter()?;
        // SAFETY: the attribute has 64 bits.
        let peak = unsafe { pool.statistic(CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH) }?;
        // The peak shows how far the driver has rounded the limit up.
        if limit.live_bytes().saturating_add(bytes) > limit.bytes.max(peak) {
            return Err(name_limit(error));
        }
        let is_device_full = self.free_memory()? < bytes.next_multiple_of(POOL_CHUNK);
        if is_device_full {
            return self.retry(error, bytes, allocate);
        }
        if limit.has_unfinished_drops() {
            limit.finish_drops(|| self.wait_for_frees())?;
        }
        allocate().map_err(name_limit)
    }

    /// Blocks until the memory of every dropped buffer is back in its pool.
    fn wait_for_frees(&self) -> Result<()> {
        self.wait()?;
        self.extension::<FreeStream>().wait_for_pending();
        self.finish_frees()
    }

    /// Completes every free whose work has ended.
    fn finish_frees(&self) -> Result<()> {
        release::flush();
        self.extension::<FreeStream>().stream.get().map_or(Ok(()), |it| it.synchronize())
    }
}

impl Stream {
    /// As [`alloc`](Self::alloc), from a pool of this stream's context.
    ///
    /// # Errors
    ///
    /// As for `alloc`, and [`Error::Unreachable`] for another context's pool. Over the pool's
    /// [limit](Context::create_pool_with_limit), [`Error::OutOfMemory`] has that limit.
    #[doc(alias = "cuMemAllocFromPoolAsync")]
    pub fn alloc_in<T: Pod>(&self, pool: &Pool, len: usize) -> Result<UninitBuffer<T>> {
        if pool.context != *self.context() {
            return Err(pool.context.out_of_reach("a pool", self.context()));
        }
        self.allocate(Some(&pool.raw), len)
    }
}

impl Pool {
    /// Sets how many bytes the pool keeps across synchronisations. At first that is a 32nd of
    /// the device's memory, and at most 1 GiB.
    #[doc(alias = "cuMemPoolSetAttribute")]
    pub fn keep(&self, bytes: usize) -> Result<()> {
        let _current = self.context.enter()?;
        self.raw.keep(bytes)
    }

    /// Gives memory back to the device until about `bytes` are left. A buffer's memory can go only
    /// once the buffer has been dropped, and its streams synchronised.
    #[doc(alias = "cuMemPoolTrimTo")]
    pub fn trim(&self, bytes: usize) -> Result<()> {
        let _current = self.context.enter()?;
        self.context.finish_frees().and_then(|()| self.raw.trim(bytes))
    }

    /// How much memory it uses and reserves.
    #[doc(alias = "cuMemPoolGetAttribute")]
    pub fn statistics(&self) -> Result<PoolStatistics> {
        let _current = self.context.enter()?;
        self.context.finish_frees()?;
        // SAFETY: each of these attributes has 64 bits.
        let ask = |name| unsafe { self.raw.statistic(name) };
        Ok(PoolStatistics {
            used: ask(CU_MEMPOOL_ATTR_USED_MEM_CURRENT)?,
            peak_used: ask(CU_MEMPOOL_ATTR_USED_MEM_HIGH)?,
            reserved: ask(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)?,
            peak_reserved: ask(CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH)?,
        })
    }
}

/// Frees pooled memory after all its accesses, and makes neither the host nor a stream wait.
///
/// # Safety
///
/// The memory is from a pool and is ours to free, and `tracker` knows of all its accesses.
#[inline]
pub(super) unsafe fn free(address: u64, tracker: &Tracker) {
    // SAFETY: the caller vouches for the memory, and each stream below comes after its accesses.
    let free_on = move |stream: &RawStream| unsafe {
        let _ = stream.call_allocator(|raw| call!(cuMemFreeAsync(address, raw), since(11, 2)));
    };
    let origin = tracker.origin.timeline.as_ref();
    if let Some(timeline) = origin.filter(|_| tracker.has_stayed_on_origin() && !IN_CALLBACK.get())
    {
        if let Some(stream) = &*timeline.stream() {
            return free_on(stream);
        }
    }
    free_after_accesses(tracker, free_on);
}

#[inline(never)]
fn free_after_accesses(tracker: &Tracker, free_on: impl Fn(&RawStream) + Send + 'static) {
    let (points, context) = (tracker.pending_accesses(), tracker.origin.context.clone());
    release::run(Cost::Quick, move || {
        if let [only] = &points[..] {
            let is_same_device =
                |stream: &&Arc<RawStream>| stream.context().device == context.device();
            if let Some(stream) = only.timeline.stream().as_ref().filter(is_same_device) {
                return free_on(stream);
            }
        }
        let create = || retry_once(|| RawStream::create(context.raw(), 0)).map(Arc::new);
        let frees = context.extension::<FreeStream>();
        if let Ok(stream) = frees.stream.get_or_try_init(create) {
            let (stream, pending) = (stream.clone(), lock(&frees.pending).clone());
            when_finished(points, move || {
                free_on(&stream);
                drop((stream, pending));
            });
        }
    });
}

impl FreeStream {
    /// Blocks until the frees that are now in the release queue have been made. After the context
    /// has been synchronised, only other contexts' work can still delay one.
    fn wait_for_pending(&self) {
        let pending = std::mem::take(&mut *lock(&self.pending));
        while Arc::strong_count(&pending) > 1 {
            std::thread::sleep(Duration::from_micros(100));
            release::flush();
        }
    }
}

impl Drop for FreeStream {
    fn drop(&mut self) {
        self.wait_for_pending();
        let _ = self.stream.get().map(|stream| retry_once(|| stream.synchronize()));
    }
}

impl_debug!(Pool, |pool| context: pool.context);
