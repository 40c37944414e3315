use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;

use super::allocation::refused;
use super::gate::Gate;
use super::order::Usage;
use super::slice::slicing;
use super::{
    Allocation, CopySource, HasRegion, Kind, Memory, MemoryMut, Region, bytes_for, extent,
};
use crate::stream::dropped_after_callbacks;
use crate::{Result, Stream};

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
    allocation: Arc<Allocation>,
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
    /// Device memory for `len` elements, not initialised.
    #[doc(alias("cuMemAlloc", "cuMemAllocAsync"))]
    pub fn alloc<T: Pod>(&self, len: usize) -> Result<UninitBuffer<T>> {
        let allocation = self.allocate(bytes_for::<T>(len)?)?;
        Ok(UninitBuffer(DeviceBuffer { allocation, len, _elements: PhantomData }))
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

    fn allocate(&self, bytes: usize) -> Result<Arc<Allocation>> {
        let context = self.context();
        if bytes == 0 {
            return Ok(Allocation::empty(context));
        }
        let _current = context.enter()?;
        if !context.has_pools() {
            // SAFETY: the call only writes its output, which is new memory of this context.
            return unsafe {
                let address = get!(cuMemAlloc(_, bytes)).map_err(refused(bytes))?;
                Ok(Allocation::adopt(context, address, Kind::Plain))
            };
        }
        // SAFETY: `self` keeps the stream alive.
        let address = unsafe { get!(cuMemAllocAsync(_, bytes, self.0.raw())) };
        let (address, usage) = (address.map_err(refused(bytes))?, Usage::born_on(&self.0));
        let (kind, gate) = (Kind::Pooled, Gate::default());
        Ok(Arc::new(Allocation { address, kind, usage, gate, context: context.clone() }))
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
