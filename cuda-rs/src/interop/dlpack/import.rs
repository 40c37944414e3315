//! Other frameworks' tensors as our buffers.

use super::layout::{self, Span};
use super::{DlDataType, DlPack};
use crate::error::{Error, Refused, Result, checked};
use crate::memory::{DeviceBuffer, SliceMut, drop_later, impl_memory};
use crate::stream::Stream;
use crate::types::Number;

/// An imported tensor of any layout, which may be read-only, from [`Stream::import_strided`].
///
/// As [`Memory`](crate::Memory), it is the shortest run of elements that holds the tensor. The
/// element with the indices `i` is at [`origin`](Self::origin) plus the sum of `i[d] * strides[d]`.
/// Dropping it blocks until its work has ended, and then deletes the tensor.
#[derive(Debug)]
pub struct StridedBuffer<T> {
    span: DeviceBuffer<T>,
    origin: usize,
    shape: Vec<usize>,
    strides: Vec<i64>,
    is_contiguous: bool,
    is_read_only: bool,
}

fn refuse(why: impl std::fmt::Display) -> Error {
    Error::invalid(format!("the tensor cannot be imported: {why}"))
}

impl DlPack {
    /// Where its elements lie, if they are `T`s on this stream's device.
    fn span<T: Number>(&self, stream: &Stream) -> Result<Span> {
        let has_shape = self.shape().len() as i32 == self.description().rank;
        let span = match layout::span(self.shape(), &self.strides()) {
            Some(span) if has_shape => span,
            _ => return Err(refuse("its shape is invalid")),
        };
        let ordinal = stream.context().device().ordinal();
        let wanted = std::any::type_name::<T>();
        if self.device() != Some(ordinal) {
            Err(refuse(format!("it is not in the memory of CUDA device {ordinal}")))
        } else if self.data_type() != DlDataType::of::<T>() {
            Err(refuse(format!("its elements are not {wanted}, but {}", self.data_type())))
        } else {
            Ok(span)
        }
    }
}

impl Stream {
    /// Turns a contiguous, writable tensor on this device into a buffer, with no copy. Dropping
    /// the buffer blocks until its work has ended, and then deletes the tensor.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] for any other tensor, or one whose elements are not `T`s.
    ///
    /// # Safety
    ///
    /// The tensor's memory is as [`adopt_memory`](Self::adopt_memory) asks: ready in this stream's
    /// order, and left alone by its framework until it is deleted. The framework may use it sooner
    /// on this stream, if the buffer has had its last use and all its uses were on this stream.
    pub unsafe fn import_dlpack<T: Number>(
        &self,
        tensor: DlPack,
    ) -> Result<DeviceBuffer<T>, Refused<DlPack>> {
        let (tensor, ()) = checked(tensor, |tensor| {
            tensor.span::<T>(self)?;
            if tensor.is_read_only() {
                Err(refuse("it is read-only. `import_strided` takes it"))
            } else if !layout::is_packed(tensor.shape(), &tensor.strides()) {
                Err(refuse("it is not contiguous in row-major order. `import_strided` takes it"))
            } else {
                Ok(())
            }
        })?;
        // SAFETY: the caller vouches for the memory, all of which is the tensor's, and writable.
        unsafe { self.import_strided(tensor) }.map(|imported| imported.span)
    }

    /// Like [`import_dlpack`](Self::import_dlpack), for a tensor that is strided or read-only.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] if it is on another device, or its elements are not `T`s.
    ///
    /// # Safety
    ///
    /// As for `import_dlpack`, except that others may read the tensor if you do not write it. The
    /// gaps between its elements are not yours: no work of yours writes them.
    pub unsafe fn import_strided<T: Number>(
        &self,
        tensor: DlPack,
    ) -> Result<StridedBuffer<T>, Refused<DlPack>> {
        let (tensor, Span { origin, len }) = checked(tensor, |tensor| tensor.span::<T>(self))?;
        let description = tensor.description();
        let strides = tensor.strides();
        let first = (description.data as u64).wrapping_add(description.byte_offset);
        let address = first.wrapping_sub((origin as u64).wrapping_mul(size_of::<T>() as u64));
        let shape = tensor.shape().iter().map(|&size| size as usize).collect();
        let is_contiguous = layout::is_packed(tensor.shape(), &strides);
        let is_read_only = tensor.is_read_only();
        // SAFETY: the caller vouches for the memory, which lasts as long as the tensor. It is
        // written only through `writable`.
        let span = unsafe { self.adopt_memory(address, len, tensor) }?;
        Ok(StridedBuffer { span, origin, shape, strides, is_contiguous, is_read_only })
    }
}

impl<T: Number> StridedBuffer<T> {
    drop_later!();

    /// As [`DeviceBuffer::drop_without_waiting`].
    ///
    /// # Safety
    ///
    /// That of `DeviceBuffer::drop_without_waiting`.
    pub unsafe fn drop_without_waiting(self) {
        // SAFETY: the caller vouches for it.
        unsafe { self.span.drop_without_waiting() }
    }

    /// The size of each dimension, the outermost first.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// For each dimension, the elements from one index to the next.
    pub fn strides(&self) -> &[i64] {
        &self.strides
    }

    /// The position of the element whose indices are all 0. It is 0 unless a stride is negative.
    pub fn origin(&self) -> usize {
        self.origin
    }

    /// Whether it is in row-major order, with no gaps.
    pub fn is_contiguous(&self) -> bool {
        self.is_contiguous
    }

    /// The same run of elements, to read or write.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] if the tensor is read-only.
    pub fn writable(&mut self) -> Result<SliceMut<'_, T>> {
        require!(!self.is_read_only, "the tensor is read-only");
        self.span.slice_mut(..)
    }
}

impl_memory!(StridedBuffer<T> where T: Number, |tensor| tensor.span.region());
