//! The traits by which other crates' types stand for memory of ours.

use bytemuck::Pod;

use super::{HasRegion, Memory, MemoryMut, Slice, SliceMut};

/// A type that can stand for some elements in memory: as a kernel's [`In`](crate::In), as a copy's
/// source, and in a loan. Every [`Memory`] is one, and your own tensor type can be.
///
/// Each operation calls the method once, and uses the slice that it returns.
///
/// ```
/// use cuda_rs::{AsSlice, AsSliceMut, DeviceBuffer, Slice, SliceMut};
///
/// struct Matrix {
///     elements: DeviceBuffer<f32>,
///     columns: usize,
/// }
///
/// impl AsSlice for Matrix {
///     type Item = f32;
///
///     fn as_slice(&self) -> Slice<'_, f32> {
///         self.elements.as_slice()
///     }
/// }
///
/// impl AsSliceMut for Matrix {
///     fn as_slice_mut(&mut self) -> SliceMut<'_, f32> {
///         self.elements.as_slice_mut()
///     }
/// }
///
/// # let stream = cuda_rs::Device::fastest()?.context()?.stream()?;
/// let mut matrix = Matrix { elements: stream.zeros(4)?, columns: 2 };
/// stream.copy(&[1.0, 2.0, 3.0, 4.0], &mut matrix)?;
/// assert_eq!(stream.download(&matrix)?[matrix.columns], 3.0);
/// # Ok::<(), cuda_rs::Error>(())
/// ```
pub trait AsSlice {
    /// The type of its elements.
    type Item: Pod;

    /// Its elements, to read.
    fn as_slice(&self) -> Slice<'_, Self::Item>;
}

/// An [`AsSlice`] that can also be written, when it is passed by `&mut`. Every [`MemoryMut`] is
/// one.
pub trait AsSliceMut: AsSlice {
    /// Its elements, to read or write.
    fn as_slice_mut(&mut self) -> SliceMut<'_, Self::Item>;
}

impl<M: Memory> AsSlice for M {
    type Item = M::Element;

    #[inline]
    fn as_slice(&self) -> Slice<'_, M::Element> {
        Slice::of(self.region())
    }
}

impl<M: MemoryMut> AsSliceMut for M {
    #[inline]
    fn as_slice_mut(&mut self) -> SliceMut<'_, M::Element> {
        SliceMut::of(HasRegion::region(self))
    }
}
