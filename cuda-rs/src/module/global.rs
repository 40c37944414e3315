//! A module's global variable, as one value.

use std::marker::PhantomData;
use std::slice;

use bytemuck::Pod;

use super::Module;
use super::variable::Variable;
use crate::device::attribute;
use crate::error::{Error, Result};
use crate::graph::RecordingThread;
use crate::memory::{AtomicElement, Atomics, MemoryKind, Region, bytes_for, impl_memory_mut};
use crate::stream::Stream;
use crate::types::Device;

/// A module's `__device__`, `__constant__` or `__managed__` variable, of type `T`.
///
/// Any launch may touch it, so the host never gets a reference to it, and [`get`](Self::get) and
/// [`set`](Self::set) wait for the whole context. To queue work on it instead, use
/// [`set_on`](Self::set_on), or [copy](Stream::copy) it as [`Memory`](crate::Memory) of one
/// element. Such work is ordered as that on a [`GlobalArray`](crate::GlobalArray) is.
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
    variable: Variable,
    _value: PhantomData<T>,
}

impl Module {
    /// The global of this name, which must have the size of a `T`. For an array as its elements,
    /// see [`global_array`](Self::global_array).
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchGlobal`], [`Error::GlobalSizeMismatch`], and [`Error::InUse`] while another
    /// handle of it lives: like a buffer, it has one at a time.
    #[doc(alias = "cuModuleGetGlobal")]
    pub fn global<T: Pod>(&self, name: &str) -> Result<Global<T>> {
        let expected = bytes_for::<T>(1)?;
        let (address, actual) = self.find_variable(name)?;
        if actual != expected {
            return Err(Error::GlobalSizeMismatch { name: name.into(), expected, actual });
        }
        // SAFETY: the address is that of this variable of this module.
        let variable = unsafe { Variable::claim(self, name, address) }?;
        Ok(Global { variable, _value: PhantomData })
    }
}

impl<T: Pod> Global<T> {
    /// Blocks until all the context's work has ended, and returns the value.
    ///
    /// # Errors
    ///
    /// The variable's own [failure](crate#failures), and [`Error::NotRecordable`] on a thread that
    /// is recording.
    pub fn get(&self) -> Result<T> {
        let context = self.variable.context();
        let mut value = T::zeroed();
        RecordingThread::refuse("reading a global from the host")?;
        context.wait()?;
        context.stream()?.copy(self, slice::from_mut(&mut value))?;
        Ok(value)
    }

    /// Blocks until all the context's work has ended, and sets the value.
    ///
    /// # Errors
    ///
    /// [`Error::NotRecordable`] on a thread that is recording.
    pub fn set(&mut self, value: T) -> Result<()> {
        let context = self.variable.context();
        RecordingThread::refuse("setting a global from the host")?;
        context.wait()?;
        let stream = context.stream()?;
        stream.copy(&[value], self)?;
        // A kernel that is not checked would not wait for the copy.
        stream.wait()
    }

    /// Queues setting the value, in the order of `stream`, without waiting for that stream's work.
    /// Later kernels on that stream see the new value, and so do later checked kernels on any
    /// stream.
    ///
    /// # Errors
    ///
    /// [`Error::Unreachable`] for a stream of another context.
    pub fn set_on(&mut self, stream: &Stream, value: T) -> Result<()> {
        stream.copy(&[value], self)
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
        let width = size_of::<E>();
        let info = self.variable.context().pointer_info(self)?;
        let host = (info.filter(|info| info.kind == MemoryKind::Managed))
            .and_then(|info| info.host_address)
            .ok_or_else(|| Error::invalid("only a managed global has atomics"))?;
        // A managed global is attached to every device, so any of them could lock the host out.
        for device in Device::all()? {
            device.require(attribute::CONCURRENT_MANAGED_ACCESS, "a global's atomics")?;
        }
        require!(
            size_of::<T>() % width == 0,
            "the global is not a whole number of atomics of this size"
        );
        // SAFETY: the global is managed and initialised, and its one handle is borrowed
        // exclusively.
        unsafe { Atomics::new(Region { len: size_of::<T>() / width, ..self.region() }, host) }
    }
}

impl_memory_mut!(Global<T> where T: Pod, |global| global.variable.region(1));
