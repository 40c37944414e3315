//! Buffers that the host can reach too, and its views of them.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::{self, NonNull};

use bytemuck::Pod;
use cuda_sys::*;

use super::register::check_pageable_atomics;
use super::{
    Allocation, AtomicElement, Atomics, Cached, DeviceBuffer, Kind, Owner, Purpose, bytes_for,
    drop_later, impl_memory_mut,
};
use crate::context::Context;
use crate::device::attribute::{self, CONCURRENT_MANAGED_ACCESS};
use crate::error::Result;
use crate::graph::RecordingThread;
use crate::tracking::{Access, ClaimGuard};
use crate::types::Device;

/// Elements that both the host and a device can reach: pinned, managed, registered or pageable
/// memory.
///
/// Kernels and copies take it as they take a [`DeviceBuffer`](crate::DeviceBuffer). The host
/// reaches it through views, which block until that work has ended, as dropping it does.
///
/// ```
/// # let gpu = cuda_rs::Device::fastest()?.context()?;
/// # let stream = gpu.stream()?;
/// let mut pinned = gpu.pinned::<u32>(3)?;
/// pinned.write()?.copy_from_slice(&[1, 2, 3]);
/// let on_device = stream.upload(&pinned)?;
/// stream.copy(&on_device.slice(1..)?, &mut pinned.slice_mut(..2)?)?;
/// assert_eq!(*pinned.read()?, [2, 3, 3]);
/// # Ok::<(), cuda_rs::Error>(())
/// ```
#[derive(Debug)]
pub struct HostBuffer<T>(pub(super) DeviceBuffer<T>);

/// The elements of a [`HostBuffer`], for the host to read.
#[derive(Debug)]
pub struct View<'a, T> {
    /// Not a reference, which would have to stay readable after the claim has been dropped.
    elements: *mut [T],
    _claim: ClaimGuard<'a>,
}

// SAFETY: a view gives out `&[T]` and nothing else.
unsafe impl<T: Sync> Send for View<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for View<'_, T> {}

/// The elements of a [`HostBuffer`], for the host to read and write.
#[derive(Debug)]
pub struct ViewMut<'a, T>(View<'a, T>, PhantomData<&'a mut [T]>);

impl Context {
    /// `len` zeros in page-locked host memory, which copies use at full speed and asynchronously.
    /// It comes from a [pool](Self::keep_pinned), and goes back there.
    ///
    /// # Errors
    ///
    /// As for [`Stream::alloc`](crate::Stream::alloc), and
    /// [`Error::Unsupported`](crate::Error::Unsupported) without unified addressing.
    #[doc(alias("cuMemHostAlloc", "cuMemAllocHost"))]
    pub fn pinned<T: Pod>(&self, len: usize) -> Result<HostBuffer<T>> {
        self.device().require(attribute::UNIFIED_ADDRESSING, "pinned memory")?;
        // SAFETY: the block is pinned memory, whose address unified addressing shares.
        unsafe { self.zeroed(len, Kind::Pinned, |bytes| self.pinned_block(bytes, Purpose::Buffer)) }
    }

    /// `len` zeros in managed memory, which moves to whichever processor touches it.
    ///
    /// # Errors
    ///
    /// As for [`Stream::alloc`](crate::Stream::alloc), and
    /// [`Error::Unsupported`](crate::Error::Unsupported) if the device has no managed memory.
    #[doc(alias = "cuMemAllocManaged")]
    pub fn managed<T: Pod>(&self, len: usize) -> Result<HostBuffer<T>> {
        self.device().require(attribute::MANAGED_MEMORY, "a managed buffer")?;
        let concurrent = self.device().attribute(CONCURRENT_MANAGED_ACCESS)?;
        let kind = Kind::Managed { concurrent };
        // Globally attached memory faults on the host while any device that lacks concurrent
        // managed access runs a kernel.
        let global = Device::all_share_managed_memory()?;
        let flags = if global { CU_MEM_ATTACH_GLOBAL } else { CU_MEM_ATTACH_HOST }.0 as _;
        // SAFETY: the call gives new managed memory, which this flag opens to the host.
        unsafe {
            self.zeroed(len, kind, |bytes| {
                let address =
                    self.trim_if_full(bytes, || get!(cuMemAllocManaged(_, bytes, flags)))?;
                Ok(self.free_when_idle(address, bytes))
            })
        }
    }

    /// # Safety
    ///
    /// `allocate` gives that many bytes of new memory of this kind, which the host may write.
    unsafe fn zeroed<T>(
        &self,
        len: usize,
        kind: Kind,
        allocate: impl FnOnce(usize) -> Result<Cached>,
    ) -> Result<HostBuffer<T>> {
        RecordingThread::refuse("making a host buffer")?;
        let bytes = bytes_for::<T>(len)?;
        let allocation = if bytes == 0 {
            Allocation::empty(self)
        } else {
            let memory = allocate(bytes)?;
            // SAFETY: the caller vouches for the memory.
            unsafe {
                ptr::write_bytes(memory.address as *mut u8, 0, bytes);
                Allocation::new(self, memory.address, kind, Owner::new(memory))
            }
        };
        // SAFETY: the allocation is new, and zeros are `T`s.
        Ok(HostBuffer(unsafe { DeviceBuffer::of(allocation, len) }))
    }
}

impl<T: Pod> HostBuffer<T> {
    drop_later!();

    /// Blocks until the work that writes the buffer has ended, and returns a view of its elements.
    /// The wait may also include later work on the same stream.
    ///
    /// A device may go on reading it meanwhile. The exception is managed memory on a device without
    /// concurrent managed access, where such work fails with [`Error::InUse`](crate::Error::InUse).
    ///
    /// # Errors
    ///
    /// The buffer's [failure](crate#failures), a fault of the work that it waits for, and
    /// [`Error::InUse`](crate::Error::InUse) for such managed memory while it is lent.
    pub fn read(&self) -> Result<View<'_, T>> {
        let _claim = self.region().allocation.open_view(Access::Read)?;
        Ok(View { elements: self.elements(), _claim })
    }

    /// Blocks until all work that uses the buffer has ended, and returns a mutable view.
    ///
    /// # Errors
    ///
    /// A fault of the work that it waits for, and the buffer's [failure](crate#failures), as the
    /// view shows the old contents too. To refill a damaged buffer, call
    /// [`Stream::clear_failure`](crate::Stream::clear_failure) first.
    pub fn write(&mut self) -> Result<ViewMut<'_, T>> {
        let _claim = self.region().allocation.open_view(Access::Write)?;
        Ok(ViewMut(View { elements: self.elements(), _claim }, PhantomData))
    }

    /// Blocks until all work that uses the buffer has ended, and returns its elements as atomics,
    /// which the host and kernels may then use at the same time.
    ///
    /// # Errors
    ///
    /// As for [`write`](Self::write), and [`Error::Unsupported`](crate::Error::Unsupported) for
    /// managed memory without concurrent managed access, pinned memory without host-native atomics,
    /// or pageable memory that is a mapped file on a device that does not use the host's page
    /// tables.
    pub fn atomics(&mut self) -> Result<Atomics<'_, T>>
    where
        T: AtomicElement,
    {
        let device = self.region().allocation.context().device();
        let bytes = self.len() * size_of::<T>();
        match self.region().allocation.kind {
            Kind::Empty => {}
            Kind::Pageable => check_pageable_atomics(device, self.address(), bytes)?,
            Kind::Managed { .. } => device.require(CONCURRENT_MANAGED_ACCESS, "managed atomics")?,
            _ => device.require(attribute::HOST_NATIVE_ATOMICS, "pinned atomics")?,
        }
        // SAFETY: the elements are initialised and open to both sides, and `self` is borrowed
        // exclusively.
        unsafe { Atomics::new(self.region(), self.address()) }
    }

    fn elements(&self) -> *mut [T] {
        let first = NonNull::new(self.address() as *mut T).unwrap_or(NonNull::dangling());
        ptr::slice_from_raw_parts_mut(first.as_ptr(), self.len())
    }
}

impl_memory_mut!(HostBuffer<T> where T: Pod, |buffer| buffer.0.region());

impl<T> Deref for View<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the elements are initialised, and accessible to the host. The view waited for all
        // that writes them, and its borrow and its claim let no more be queued.
        unsafe { &*self.elements }
    }
}

impl<T> Deref for ViewMut<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for ViewMut<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for any view; this one also waited for reads, and keeps them out.
        unsafe { &mut *self.0.elements }
    }
}
