use std::marker::PhantomData;

use bytemuck::Pod;

use super::Shared;
use super::slice::slicing;
use super::{
    Allocation, CopySource, HasRegion, Kind, Memory, MemoryMut, Region, bytes_for, extent,
};
use crate::context::Context;
use crate::error::Result;
use crate::memory::Pool;
use crate::stream::{Stream, dropped_after_callbacks};

/// Initialised elements in a device's memory.
///
/// It can be used on any stream of its device, and dropped at any time: the memory is freed when
/// the work that uses it has ended.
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
    allocation: Shared,
    len: usize,
    _elements: PhantomData<T>,
}

/// Device memory that nothing has written yet, from [`Stream::alloc`].
///
/// It becomes a [`DeviceBuffer`] by a whole fill or copy, or after a kernel has taken it as an
/// [`Out`](crate::Out).
#[derive(Debug)]
pub struct UninitBuffer<T>(DeviceBuffer<T>);

impl Stream {
    /// Device memory for `len` elements, not initialised, from the context's [pool](Context::pool)
    /// if the device has pools.
    #[doc(alias("cuMemAlloc", "cuMemAllocAsync", "cuMemAllocFromPoolAsync"))]
    pub fn alloc<T: Pod>(&self, len: usize) -> Result<UninitBuffer<T>> {
        self.allocate(None, len)
    }

    /// A device buffer of `len` zeros.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<DeviceBuffer<T>> {
        self.alloc(len)?.fill(self, T::zeroed())
    }

    /// A device buffer with a copy of `from`, which may be on the host or on the device.
    #[doc(alias = "cuMemcpyHtoD")]
    pub fn upload<T: Pod>(&self, from: &(impl CopySource<T> + ?Sized)) -> Result<DeviceBuffer<T>> {
        self.alloc(from.source().len)?.copy_from(self, from)
    }

    #[inline]
    pub(super) fn allocate<T>(&self, pool: Option<&Pool>, len: usize) -> Result<UninitBuffer<T>> {
        let (context, bytes) = (self.context(), bytes_for::<T>(len)?);
        let allocation = if bytes == 0 {
            Allocation::empty(context)
        } else if context.has_pools() {
            let raw_pool = context.raw_pool(pool)?.raw();
            // SAFETY: the stream and the pool are alive, and the memory is new, in the stream's
            // order.
            unsafe {
                let ask =
                    |raw| get!(cuMemAllocFromPoolAsync(_, bytes, raw_pool, raw), since(11, 2));
                let address = context.with_room(bytes, || self.0.call_anywhere(ask))?;
                Allocation::adopt_on(&self.0, address, Kind::Pooled(pool.cloned()))
            }
        } else {
            context.plain(bytes)?
        };
        Ok(UninitBuffer(DeviceBuffer { allocation, len, _elements: PhantomData }))
    }
}

impl Context {
    /// Device memory that is from no pool.
    pub(super) fn plain(&self, bytes: usize) -> Result<Shared> {
        let _current = self.enter()?;
        // SAFETY: the call only writes its output, which is new memory of this context.
        unsafe {
            let address = self.with_room(bytes, || get!(cuMemAlloc(_, bytes)))?;
            Ok(Allocation::adopt(self, address, Kind::Plain))
        }
    }
}

impl<T> DeviceBuffer<T> {
    /// # Safety
    ///
    /// The allocation is device memory with no other handle, and starts with `len` `T`s that are
    /// aligned and, after its uses so far, initialised.
    pub(crate) unsafe fn of(allocation: Shared, len: usize) -> Self {
        Self { allocation, len, _elements: PhantomData }
    }
}

impl<T: Pod> DeviceBuffer<T> {
    extent!();
    slicing!();
}

impl<T: Pod> UninitBuffer<T> {
    extent!();

    /// Sets every element to `value`.
    pub fn fill(mut self, stream: &Stream, value: T) -> Result<DeviceBuffer<T>> {
        stream.fill(&mut self.0, value).map(|()| self.0)
    }

    /// Copies all of `from`, which has the same length.
    pub fn copy_from(
        mut self,
        stream: &Stream,
        from: &(impl CopySource<T> + ?Sized),
    ) -> Result<DeviceBuffer<T>> {
        stream.copy(from, &mut self.0).map(|()| self.0)
    }

    /// Takes the caller's word that the buffer is initialised.
    ///
    /// # Safety
    ///
    /// Work that has been queued with this buffer writes every element. It need not have ended.
    pub unsafe fn assume_init(self) -> DeviceBuffer<T> {
        self.0
    }
}

dropped_after_callbacks!(impl<T> for DeviceBuffer<T>, |buffer| buffer.allocation);

impl<T> HasRegion for DeviceBuffer<T> {
    #[inline]
    fn region(&self) -> Region<'_> {
        Region::whole(&self.allocation, self.len)
    }
}

impl<T> HasRegion for UninitBuffer<T> {
    #[inline]
    fn region(&self) -> Region<'_> {
        self.0.region()
    }
}

impl<T: Pod> Memory for DeviceBuffer<T> {
    type Element = T;
}

impl<T: Pod> MemoryMut for DeviceBuffer<T> {}
