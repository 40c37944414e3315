use std::sync::{Arc, Mutex};

use bytemuck::Pod;
use cuda_sys::*;

use super::allocation::refused;
use crate::compat;
use crate::context::Context;
use crate::device::attribute;
use crate::driver::{Handle, lock};
use crate::error::{Code, Error, Result};
use crate::memory::UninitBuffer;
use crate::stream::{Stream, dropped_after_callbacks};
use crate::types::{Device, Location};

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
#[derive(Clone, Debug)]
#[doc(alias = "CUmemoryPool")]
pub struct Pool {
    pub(crate) raw: Arc<RawPool>,
    context: Context,
}

/// A pool's bytes, now and at their highest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolStatistics {
    /// In buffers.
    pub used: usize,
    /// The most that have been in buffers.
    pub peak_used: usize,
    /// Taken from the device.
    pub reserved: usize,
    /// The most that have been taken from the device.
    pub peak_reserved: usize,
}

#[derive(Debug)]
pub(crate) struct RawPool {
    raw: Handle<CUmemPoolHandle_st>,
    /// The other devices that it has been opened to.
    peers: Mutex<Vec<Device>>,
}

impl Context {
    /// The pool that [`Stream::alloc`] draws from. It is not the device's default pool, which other
    /// libraries share.
    pub fn pool(&self) -> Result<Pool> {
        Ok(Pool { raw: self.raw_pool(None)?.clone(), context: self.clone() })
    }

    /// A new pool, for [`Stream::alloc_in`].
    #[doc(alias = "cuMemPoolCreate")]
    pub fn create_pool(&self) -> Result<Pool> {
        Ok(Pool { raw: RawPool::new(self, None)?, context: self.clone() })
    }

    /// A new pool that takes no more than `bytes` from the device, which the driver rounds up. This
    /// needs CUDA 12.2.
    pub fn create_pool_with_limit(&self, bytes: usize) -> Result<Pool> {
        if bytes == 0 {
            return Err(Error::invalid("a pool's limit cannot be 0"));
        }
        Ok(Pool { raw: RawPool::new(self, Some(bytes))?, context: self.clone() })
    }

    /// `pool`, or with none the context's own.
    #[inline]
    pub(super) fn raw_pool<'a>(&'a self, pool: Option<&'a Pool>) -> Result<&'a Arc<RawPool>> {
        match pool {
            Some(pool) => Ok(&pool.raw),
            None => self.own_pool().get_or_try_init(|| RawPool::new(self, None)),
        }
    }

    /// Runs `allocate`, and if the device has no room, again after getting back all that was freed.
    #[inline]
    pub(crate) fn with_room<T>(&self, bytes: usize, allocate: impl Fn() -> Result<T>) -> Result<T> {
        allocate().or_else(|error| self.retry(error, bytes, &allocate).map_err(refused(bytes)))
    }

    #[cold]
    fn retry<T>(&self, error: Error, bytes: usize, allocate: &dyn Fn() -> Result<T>) -> Result<T> {
        if !error.is(Code::OUT_OF_MEMORY) || bytes > self.device().total_memory()? {
            return Err(error);
        }
        self.synchronize()?;
        self.own_pool().get().map_or(Ok(()), |pool| pool.trim(0))?;
        allocate()
    }
}

impl Stream {
    /// As [`alloc`](Self::alloc), from a pool of this stream's context.
    #[doc(alias = "cuMemAllocFromPoolAsync")]
    pub fn alloc_in<T: Pod>(&self, pool: &Pool, len: usize) -> Result<UninitBuffer<T>> {
        if pool.context != *self.context() {
            return Err(pool.context.out_of_reach("a pool", self.context()));
        }
        self.allocate(Some(pool), len)
    }
}

dropped_after_callbacks!(impl for Pool, |pool| pool.raw);

impl Pool {
    /// Sets how many bytes the pool holds on to across synchronisations. At first that is a 32nd of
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
        self.raw.trim(bytes)
    }

    /// How much memory it has.
    #[doc(alias = "cuMemPoolGetAttribute")]
    pub fn statistics(&self) -> Result<PoolStatistics> {
        let _current = self.context.enter()?;
        let ask = |name| {
            let mut bytes = 0u64;
            // SAFETY: `self` keeps the pool alive, and each of these attributes has 64 bits.
            unsafe {
                call!(
                    cuMemPoolGetAttribute(self.raw.raw(), name, (&raw mut bytes).cast()),
                    since(11, 2)
                )
            }
            .map(|()| bytes as usize)
        };
        Ok(PoolStatistics {
            used: ask(CU_MEMPOOL_ATTR_USED_MEM_CURRENT)?,
            peak_used: ask(CU_MEMPOOL_ATTR_USED_MEM_HIGH)?,
            reserved: ask(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)?,
            peak_reserved: ask(CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH)?,
        })
    }
}

impl RawPool {
    #[cold]
    fn new(context: &Context, limit: Option<usize>) -> Result<Arc<Self>> {
        let device = context.device();
        device.require(attribute::MEMORY_POOLS, "a pool")?;
        let mut properties = CUmemPoolProps::default();
        (properties.allocType, properties.location) =
            (CU_MEM_ALLOCATION_TYPE_PINNED, compat::location(Location::Device(device)));
        limit.map(|bytes| compat::limit_pool(&mut properties, bytes)).transpose()?;

        let _current = context.enter()?;
        // SAFETY: the call only writes its output.
        let raw = Handle(unsafe { get!(cuMemPoolCreate(_, &properties), since(11, 2)) }?);
        let pool = Self { raw, peers: Mutex::default() };
        pool.keep((device.total_memory()? / 32).min(1 << 30))?;
        // An allocation must not make its stream wait for another, behind the back of
        // `Queue::call`.
        let (name, mut no) = (CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES, 0i32);
        // SAFETY: the pool is alive, and the attribute is an `int`.
        unsafe {
            call!(cuMemPoolSetAttribute(pool.raw(), name, (&raw mut no).cast()), since(11, 2))
        }?;
        Ok(Arc::new(pool))
    }

    #[inline]
    pub fn raw(&self) -> CUmemoryPool {
        self.raw.0
    }

    fn keep(&self, bytes: usize) -> Result<()> {
        let (name, mut bytes) = (CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, bytes as u64);
        // SAFETY: `self` keeps the pool alive, and the attribute has 64 bits.
        unsafe {
            call!(cuMemPoolSetAttribute(self.raw(), name, (&raw mut bytes).cast()), since(11, 2))
        }
    }

    fn trim(&self, bytes: usize) -> Result<()> {
        // SAFETY: `self` keeps the pool alive.
        unsafe { call!(cuMemPoolTrimTo(self.raw(), bytes), since(11, 2)) }
    }

    /// Peer access between contexts does not take in pools.
    pub(super) fn open_to(&self, device: Device) -> Result<()> {
        let mut peers = lock(&self.peers);
        if !peers.contains(&device) {
            // SAFETY: `self` keeps the pool alive, and there is one description.
            unsafe {
                call!(cuMemPoolSetAccess(self.raw(), &compat::access_by(device), 1), since(11, 2))
            }?;
            peers.push(device);
        }
        Ok(())
    }
}

impl Drop for RawPool {
    fn drop(&mut self) {
        // SAFETY: nothing else holds the pool, and the driver keeps it until its queued frees are
        // done.
        let _ = unsafe { call!(cuMemPoolDestroy(self.raw()), since(11, 2)) };
    }
}
