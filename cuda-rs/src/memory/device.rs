//! Buffers in a device's own memory.

use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;

use super::{
    Allocation, HasRegion, Kind, Owner, Region, SharedAllocation, bytes_for, drop_later, extent,
    impl_memory,
};
use crate::context::{Context, RawPool};
use crate::error::{Error, Result};
use crate::stream::Stream;

/// Initialised elements in a device's memory.
///
/// It can be used on any stream of its device, and dropped at any time: the memory is freed when
/// the work that uses it has ended. Memory that is not from a pool (adopted or shared memory, or
/// any on a device without pools) belongs to one context, and dropping it blocks until then.
///
/// ```
/// # let stream = cuda_rs::Device::fastest()?.context()?.stream()?;
/// let mut numbers = stream.upload(&[1, 2, 3, 4])?;
/// stream.fill(&mut numbers.slice_mut(2..)?, 9)?;
/// assert_eq!(stream.download(&numbers)?, [1, 2, 9, 9]);
/// # Ok::<(), cuda_rs::Error>(())
/// ```
#[derive(Debug)]
pub struct DeviceBuffer<T> {
    allocation: SharedAllocation,
    len: usize,
    _elements: PhantomData<T>,
}

/// Device memory that nothing has written yet, from [`Stream::alloc`].
///
/// It becomes a [`DeviceBuffer`] by a whole fill or copy, or after a kernel has taken it as an
/// [`Out`](crate::Out).
#[derive(Debug)]
pub struct UninitBuffer<T>(pub(crate) DeviceBuffer<T>);

impl Stream {
    /// Device memory for `len` elements, not initialised, from the context's [pool](Context::pool)
    /// if the device has pools. It blocks only if the device's memory has run out: it then waits
    /// for the context, empties that pool, and tries again. In a [recording](Context::record), the
    /// memory belongs to the graph.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`](crate::Error::OutOfMemory),
    /// [`Error::SizeOverflow`](crate::Error::SizeOverflow), and
    /// [`Error::InvalidArgument`](crate::Error::InvalidArgument) for an element type that has no
    /// size or is aligned beyond 256 bytes.
    #[doc(alias("cuMemAlloc", "cuMemAllocAsync", "cuMemAllocFromPoolAsync"))]
    pub fn alloc<T: Pod>(&self, len: usize) -> Result<UninitBuffer<T>> {
        self.allocate(None, len)
    }

    #[inline]
    pub(crate) fn allocate<T>(
        &self,
        pool: Option<&Arc<RawPool>>,
        len: usize,
    ) -> Result<UninitBuffer<T>> {
        let (context, bytes) = (self.context(), bytes_for::<T>(len)?);
        let allocation = if bytes == 0 {
            Allocation::empty(context)
        } else if !self.raw().is_ordinary() && self.is_recording()? {
            let recorder = self.recorder();
            let (recorder, branch) = recorder.ok_or(Error::not_recordable("an allocation"))?;
            recorder.allocate(branch, pool, bytes)?
        } else if context.has_pools() {
            let source = pool.map_or_else(|| context.default_pool(), Ok)?;
            let raw_pool = source.raw();
            // SAFETY: the stream and the pool are alive, and the memory is new, in the stream's
            // order.
            unsafe {
                let ask =
                    move |raw| get!(cuMemAllocFromPoolAsync(_, bytes, raw_pool, raw), since(11, 2));
                let address = match self.raw().call_allocator(ask) {
                    Ok(address) => address,
                    Err(error) => context
                        .retry_in(source, error, bytes, &|| self.raw().call_allocator(ask))?,
                };
                let owner = match pool.and_then(|pool| pool.limit.as_ref()) {
                    Some(limit) => Owner::new(limit.count(bytes)),
                    None => Owner::new(()),
                };
                Allocation::on_stream(self, address, Kind::Pooled(pool.cloned()), owner)
            }
        } else {
            context.alloc_unpooled(bytes)?
        };
        Ok(UninitBuffer(DeviceBuffer { allocation, len, _elements: PhantomData }))
    }
}

impl Context {
    pub(crate) fn alloc_unpooled(&self, bytes: usize) -> Result<SharedAllocation> {
        let _current = self.enter()?;
        // SAFETY: the call only writes its output, which is new memory of this context. The
        // allocation drops its owner when no work uses the memory.
        unsafe {
            let address = self.retry_if_full(bytes, || get!(cuMemAlloc(_, bytes)))?;
            let memory = self.free_when_idle(address, bytes);
            Ok(Allocation::new(self, address, Kind::Unpooled, Owner::new(memory)))
        }
    }
}

impl<T> DeviceBuffer<T> {
    /// # Safety
    ///
    /// The allocation is device memory with no other handle, and starts with `len` `T`s that are
    /// aligned and, after its accesses so far, initialised.
    pub(crate) unsafe fn of(allocation: SharedAllocation, len: usize) -> Self {
        Self { allocation, len, _elements: PhantomData }
    }

    pub(crate) fn into_allocation(self) -> SharedAllocation {
        self.allocation
    }
}

impl<T: Pod> DeviceBuffer<T> {
    extent!();
    drop_later!();
}

impl<T: Pod> UninitBuffer<T> {
    extent!();

    /// Treats the buffer as initialised.
    ///
    /// # Safety
    ///
    /// Work that has been queued with this buffer writes every element. It need not have ended.
    /// If that work was recorded, and the buffer is older than the recording, nothing else reads it
    /// before the first replay.
    pub unsafe fn assume_init(self) -> DeviceBuffer<T> {
        self.0
    }
}

impl_memory!(DeviceBuffer<T> where T: Pod, |it| Region::whole(&it.allocation, it.len));

impl<T> HasRegion for UninitBuffer<T> {
    fn region(&self) -> Region<'_> {
        self.0.region()
    }
}
