//! A module's global variables.

use std::marker::PhantomData;
use std::slice;
use std::sync::Arc;

use bytemuck::Pod;

use super::Module;
use crate::device::attribute;
use crate::driver::{c_string, lock};
use crate::error::{Code, Error, Result};
use crate::memory::{
    Allocation, AtomicElement, Atomics, HasRegion, Kind, MemoryKind, Owner, Region,
    SharedAllocation, bytes_for, impl_memory,
};
use crate::stream::Stream;
use crate::types::Device;

/// A module's `__device__`, `__constant__` or `__managed__` variable, of type `T`.
///
/// Any launch may touch it, so the host never gets a reference to it, and the library cannot tell
/// which launches to wait for: [`get`](Self::get) and [`set`](Self::set) wait for the whole
/// context. To keep to one stream's order instead, use [`set_on`](Self::set_on), or
/// [copy](Stream::copy) it as [`Memory`](crate::Memory) of one element.
///
/// ```
/// # let gpu = cuda_rs::Device::fastest()?.context()?;
/// let module = gpu.compile(cuda_rs::Source::cuda("__device__ int table[2] = {1, 2};"))?;
/// let mut table = module.global::<[i32; 2]>("table")?;
/// assert_eq!(table.get()?, [1, 2]);
/// table.set([3, 4])?;
/// # Ok::<(), cuda_rs::Error>(())
/// ```
#[derive(Debug)]
pub struct Global<T> {
    /// `Some` until it goes back to the module, which keeps its tracker for the next handle.
    allocation: Option<SharedAllocation>,
    module: Module,
    _value: PhantomData<T>,
}

impl Module {
    /// The global of this name, which must have the size of a `T`.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchGlobal`], [`Error::GlobalSizeMismatch`], and [`Error::InUse`] while another
    /// handle of it lives: like a buffer, it has one at a time.
    #[doc(alias = "cuModuleGetGlobal")]
    pub fn global<T: Pod>(&self, name: &str) -> Result<Global<T>> {
        let (expected, mut actual) = (bytes_for::<T>(1)?, 0);
        let (c_name, _current) = (c_string(self.symbol(name))?, self.context().enter()?);
        // SAFETY: `self` keeps the module alive, and the name is NUL-terminated.
        let found = unsafe { get!(cuModuleGetGlobal(_, &mut actual, self.raw(), c_name.as_ptr())) };
        let missing = || Error::NoSuchGlobal { name: name.into() };
        let address = found.map_err(|error| error.when(Code::NOT_FOUND, missing))?;
        if actual != expected {
            return Err(Error::GlobalSizeMismatch { name: name.into(), expected, actual });
        }
        let kind = Kind::Global(Arc::downgrade(&self.0) as _);
        // SAFETY: the allocation is held by the module, or together with a handle of the module.
        let adopt =
            || Some(unsafe { Allocation::new(self.context(), address, kind, Owner::new(())) });
        let allocation = lock(&self.0.globals).entry(address).or_insert_with(adopt).take();
        if allocation.is_none() {
            return Err(Error::in_use("another handle of this global is alive"));
        }
        Ok(Global { allocation, module: self.clone(), _value: PhantomData })
    }
}

impl<T: Pod> Global<T> {
    /// Its device address.
    pub fn address(&self) -> u64 {
        self.region().address
    }

    /// Blocks until all the context's work has ended, and returns the value.
    pub fn get(&self) -> Result<T> {
        let (context, mut value) = (self.module.context(), T::zeroed());
        context.synchronize()?;
        context.stream()?.copy(self, slice::from_mut(&mut value))?;
        Ok(value)
    }

    /// Blocks until all the context's work has ended, and sets the value.
    pub fn set(&mut self, value: T) -> Result<()> {
        let context = self.module.context();
        context.synchronize()?;
        context.stream()?.copy(&[value], self)
    }

    /// Queues setting the value, in the order of `stream`, and does not block. Kernels that name
    /// the global see the new value if they come later on that stream; those on other streams are
    /// not ordered with it.
    ///
    /// # Errors
    ///
    /// [`Error::Unreachable`] for a stream of another context.
    pub fn set_on(&mut self, stream: &Stream, value: T) -> Result<()> {
        stream.upload_into(&[value], self)
    }

    /// A managed global as atomics of type `E`: one for an `E`, several for an array of them.
    ///
    /// It blocks for the work that has the global as an argument, but not for kernels that name it.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] unless the global is managed and a whole number of `E`s, and
    /// [`Error::Unsupported`] unless every device has concurrent managed access.
    pub fn atomics<E: AtomicElement>(&mut self) -> Result<Atomics<'_, E>> {
        let (context, width) = (self.module.context(), size_of::<E>());
        let info = context.pointer_info(self)?;
        let host = (info.filter(|info| info.kind == MemoryKind::Managed))
            .and_then(|info| info.host_address)
            .ok_or_else(|| Error::invalid("only a managed global has atomics"))?;
        // A managed global is attached to every device, so any of them could lock the host out.
        for device in Device::all()? {
            device.require(attribute::CONCURRENT_MANAGED_ACCESS, "a global's atomics")?;
        }
        if size_of::<T>() % width != 0 {
            return Err(Error::invalid("the global is not a whole number of atomics of this size"));
        }
        // SAFETY: the global is managed and initialised, and its one handle is borrowed
        // exclusively.
        unsafe { Atomics::new(Region { len: size_of::<T>() / width, ..self.region() }, host) }
    }
}

impl<T> Global<T> {
    fn allocation(&self) -> &SharedAllocation {
        self.allocation.as_ref().expect("it is taken only in `drop`")
    }
}

impl<T> Drop for Global<T> {
    fn drop(&mut self) {
        let address = self.region().address;
        lock(&self.module.0.globals).insert(address, self.allocation.take());
    }
}

impl_memory!(Global<T> where T: Pod, |it| Region::whole(it.allocation(), 1));
