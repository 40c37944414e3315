//! A module's global variable, as an array of elements.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::Module;
use super::variable::Variable;
use crate::error::Result;
use crate::memory::{bytes_for, impl_memory_mut};

/// A module's `__device__`, `__constant__` or `__managed__` array, as elements of type `T`. It is
/// sliced, copied and filled as a buffer is, and those calls block as they do for a buffer.
///
/// A [checked kernel](crate::CheckedKernel) that names the array is ordered with work on it, on any
/// stream, as if the array were an argument. For any other kernel, the caller of the unsafe
/// [`launch`](crate::Stream::launch) orders the two, as by using one stream.
///
/// ```
/// # let gpu = cuda_rs::Device::fastest()?.context()?;
/// # let stream = gpu.stream()?;
/// let module = gpu.compile(cuda_rs::Source::cuda("__constant__ float weights[64];"))?;
/// let mut weights = module.global_array::<f32>("weights")?;
/// stream.copy(&[0.5, 0.25], &mut weights.slice_mut(8..10)?)?;
/// assert_eq!(stream.download(&weights.slice(7..10)?)?, [0.0, 0.5, 0.25]);
/// # Ok::<(), cuda_rs::Error>(())
/// ```
#[derive(Debug)]
pub struct GlobalArray<T> {
    variable: Variable,
    len: usize,
    _elements: PhantomData<T>,
}

impl Module {
    /// The global of this name, as all the `T`s that it holds.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchGlobal`](crate::Error::NoSuchGlobal),
    /// [`Error::InvalidArgument`](crate::Error::InvalidArgument) unless it is a whole number of
    /// aligned `T`s, and [`Error::InUse`](crate::Error::InUse) while another handle of it lives, of
    /// either type.
    #[doc(alias = "cuModuleGetGlobal")]
    pub fn global_array<T: Pod>(&self, name: &str) -> Result<GlobalArray<T>> {
        let size = bytes_for::<T>(1)?;
        let align = align_of::<T>();
        let (address, bytes) = self.find_variable(name)?;
        require!(
            bytes % size == 0,
            "the global {name:?} has {bytes} bytes, which is not a whole number of elements \
             of {size}"
        );
        require!(
            address % align as u64 == 0,
            "the global {name:?} is not aligned to {align} bytes, as its elements must be"
        );
        // SAFETY: the address is that of a variable of this module.
        let variable = unsafe { Variable::claim(self, name, address) }?;
        Ok(GlobalArray { variable, len: bytes / size, _elements: PhantomData })
    }
}

impl_memory_mut!(GlobalArray<T> where T: Pod, |array| array.variable.region(array.len));
