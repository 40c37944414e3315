//! Buffers in a device's own memory.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::drop_log::DropNotice;
use super::{
    Allocation, Kind, Owner, PoolChoice, Region, SharedAllocation, bytes_for, drop_later, extent,
    impl_memory_mut,
};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::stream::{Stream, StreamKind};
use crate::transfer::CopySource;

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
    /// `Some` for a temporary of a recording. It is dropped after `allocation`.
    drop_notice: Option<Box<DropNotice>>,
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
    /// [`Error::OutOfMemory`], [`Error::SizeOverflow`], and [`Error::InvalidArgument`] for an
    /// element type that has no size or is aligned beyond 256 bytes.
    #[doc(alias("cuMemAlloc", "cuMemAllocAsync", "cuMemAllocFromPoolAsync"))]
    pub fn alloc<T: Pod>(&self, len: usize) -> Result<UninitBuffer<T>> {
        self.allocate(None, len)
    }

    /// A device buffer of `len` zeros. It blocks when [`alloc`](Self::alloc) does.
    ///
    /// # Errors
    ///
    /// As for `alloc`.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<DeviceBuffer<T>> {
        self.alloc(len)?.fill(self, T::zeroed())
    }

    /// A device buffer of `len` elements whose values are unspecified, for the output of a kernel
    /// that writes them all. It queues no work, and blocks when [`alloc`](Self::alloc) does.
    ///
    /// An element that nothing has written holds whatever the program has left in that memory. To
    /// read it is safe, and gives a meaningless number with no error. The simulator reports a
    /// kernel that does, unless a graph has reused the memory of a dropped buffer.
    ///
    /// ```
    /// use cuda_rs::{LaunchConfig, Out, Program, Source};
    /// # let gpu = cuda_rs::Device::fastest()?.context()?;
    /// # let stream = gpu.stream()?;
    /// let source = r#"extern "C" __global__ void count(int *x) { x[threadIdx.x] = threadIdx.x; }"#;
    /// let module = gpu.compile(Program::new(Source::cuda(source)).checked())?;
    /// let count = module.checked_kernel::<(Out<i32>,)>("count")?;
    /// let mut x = stream.alloc_unspecified(3)?;
    /// stream.run(&count, LaunchConfig::new(1, 3), (&mut x,))?;
    /// assert_eq!(stream.download(&x)?, [0, 1, 2]);
    /// # Ok::<(), cuda_rs::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`], [`Error::SizeOverflow`], and [`Error::InvalidArgument`] for an
    /// element type that has no size or is aligned beyond 256 bytes.
    pub fn alloc_unspecified<T: Pod>(&self, len: usize) -> Result<DeviceBuffer<T>> {
        Ok(self.alloc(len)?.into_unspecified())
    }

    #[inline]
    pub(crate) fn allocate<T>(&self, pool: PoolChoice<'_>, len: usize) -> Result<UninitBuffer<T>> {
        let bytes = bytes_for::<T>(len)?;
        let allocation = match self.kind() {
            _ if bytes == 0 => Allocation::empty(self.context()),
            StreamKind::Recording(branch) => return branch.allocate(pool, len),
            _ if self.is_captured_by_owner()? => {
                return Err(Error::not_recordable("an allocation"));
            }
            _ if self.context().has_pools() => self.allocate_pooled(pool, bytes)?,
            _ => self.context().alloc_unpooled(bytes)?,
        };
        Ok(UninitBuffer(DeviceBuffer {
            allocation,
            len,
            drop_notice: None,
            _elements: PhantomData,
        }))
    }

    #[inline(always)]
    fn allocate_pooled(&self, pool: PoolChoice<'_>, bytes: usize) -> Result<SharedAllocation> {
        let source = self.context().pool_or_default(pool)?;
        let raw_pool = source.raw();
        // SAFETY: the stream and the pool are alive, and the call only writes its output.
        let ask = move |raw| unsafe {
            get!(cuMemAllocFromPoolAsync(_, bytes, raw_pool, raw), since(11, 2))
        };
        let allocate = || self.raw().call_allocator(ask);
        let address = match allocate() {
            Ok(address) => address,
            Err(error) => self.context().retry_in(source, error, bytes, &allocate)?,
        };
        let owner = match &source.limit {
            Some(limit) => Owner::new(limit.count(bytes)),
            None => Owner::new(()),
        };
        // SAFETY: the memory is new, in the stream's order.
        Ok(unsafe { Allocation::on_stream(self, address, Kind::Pooled(pool.cloned()), owner) })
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
        Self { allocation, len, drop_notice: None, _elements: PhantomData }
    }

    pub(crate) fn with_drop_notice(self, notice: Box<DropNotice>) -> Self {
        Self { drop_notice: Some(notice), ..self }
    }

    /// # Safety
    ///
    /// Its bytes are `len` aligned `U`s.
    pub(super) unsafe fn retype<U>(self, len: usize) -> DeviceBuffer<U> {
        let Self { allocation, drop_notice, .. } = self;
        DeviceBuffer { allocation, len, drop_notice, _elements: PhantomData }
    }

    pub(crate) fn into_allocation(self) -> SharedAllocation {
        self.allocation
    }
}

impl<T: Pod> DeviceBuffer<T> {
    drop_later!();
}

impl<T: Pod> UninitBuffer<T> {
    extent!();
    drop_later!();

    pub(crate) fn region(&self) -> Region<'_> {
        self.0.region()
    }

    /// Queues setting every element to `value`.
    ///
    /// # Errors
    ///
    /// As for [`Stream::fill`].
    pub fn fill(mut self, stream: &Stream, value: T) -> Result<DeviceBuffer<T>> {
        stream.fill(&mut self.0, value)?;
        self.written_on(stream)
    }

    /// Copies all of `from`, which has the same length. It blocks when [`Stream::copy`] does.
    ///
    /// # Errors
    ///
    /// As for `Stream::copy`.
    pub fn copy_from(
        mut self,
        stream: &Stream,
        from: &(impl CopySource<T> + ?Sized),
    ) -> Result<DeviceBuffer<T>> {
        stream.copy(from, &mut self.0)?;
        self.written_on(stream)
    }

    /// The buffer, after work that writes all of it has been queued or recorded on `stream`.
    fn written_on(self, stream: &Stream) -> Result<DeviceBuffer<T>> {
        match stream.kind() {
            StreamKind::Recording(branch) if !self.is_empty() => {
                branch.initialise(self.region().allocation)?;
            }
            _ => {}
        }
        Ok(self.0)
    }

    /// The buffer with whatever its memory holds, as from [`Stream::alloc_unspecified`]. This is
    /// for memory from another pool or from an arena.
    pub fn into_unspecified(self) -> DeviceBuffer<T> {
        // Device memory always holds some bytes, any bytes are a `T`, and the host only gets
        // copies.
        self.0
    }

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

impl_memory_mut!(DeviceBuffer<T> where T: Pod, |buffer| Region::whole(&buffer.allocation, buffer.len));
