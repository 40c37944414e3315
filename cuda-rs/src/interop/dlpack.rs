//! Exchanging tensors with other frameworks, by DLPack.

use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use crate::driver::{Handle, retry_once};
use crate::error::{Error, Refused, Result, checked};
use crate::memory::{DeviceBuffer, HasRegion};
use crate::release::{self, Cost};
use crate::stream::Stream;
use crate::types::{Class, Number};

const CUDA: i32 = 2;
const READ_ONLY: u64 = 1;

/// A tensor on its way between frameworks: a `DLManagedTensorVersioned` of DLPack 1. Dropping it
/// calls its deleter.
///
/// ```
/// # let stream = cuda_rs::Device::fastest()?.context()?.stream()?;
/// let tensor = stream.export_dlpack(stream.upload(&[1.0f32; 6])?, &[2, 3])?;
/// assert_eq!(tensor.shape(), [2, 3]);
/// // SAFETY: the tensor was exported for this stream, and nothing else uses it.
/// let back = unsafe { stream.import_dlpack::<f32>(tensor) }?;
/// assert_eq!(stream.download(&back)?, [1.0; 6]);
/// # Ok::<(), cuda_rs::Error>(())
/// ```
#[derive(Debug)]
pub struct DlPack(NonNull<Managed>);

// SAFETY: DLPack lets any thread call the deleter.
unsafe impl Send for DlPack {}
// SAFETY: a shared reference only reads the description.
unsafe impl Sync for DlPack {}

/// Every version starts with the first three fields.
#[repr(C)]
struct Managed {
    version: [u32; 2],
    manager: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Managed)>,
    flags: u64,
    data: *mut c_void,
    /// Its type and its ordinal.
    device: [i32; 2],
    rank: i32,
    element: Element,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

#[derive(PartialEq)]
#[repr(C)]
struct Element {
    code: u8,
    bits: u8,
    lanes: u16,
}

/// What one of our tensors keeps alive.
struct Export<T: Number> {
    buffer: DeviceBuffer<T>,
    stream: Stream,
    /// The shape and the strides, which the tensor points into.
    _lists: [Vec<i64>; 2],
}

impl Element {
    fn of<T: Number>() -> Self {
        let code = match T::CLASS {
            Class::Signed => 0,
            Class::Unsigned => 1,
            Class::Float => 2,
            Class::Bfloat => 4,
        };
        Self { code, bits: size_of::<T>() as u8 * 8, lanes: 1 }
    }
}

/// The strides of a shape in row-major order with no gaps, and the number of its elements.
fn packed(shape: &[i64]) -> Option<(Vec<i64>, usize)> {
    let (mut strides, mut len) = (vec![0; shape.len()], 1i64);
    for (stride, &size) in strides.iter_mut().zip(shape).rev() {
        (*stride, len) = (len, len.checked_mul(size).filter(|_| size >= 0)?);
    }
    Some((strides, len.try_into().ok()?))
}

impl DlPack {
    /// Takes over another framework's tensor.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] for null, or for another major version of DLPack. The tensor then
    /// stays the caller's.
    ///
    /// # Safety
    ///
    /// `tensor` is null, or a `DLManagedTensorVersioned` that nothing else changes or deletes.
    pub unsafe fn from_raw(tensor: *mut c_void) -> Result<Self> {
        let tensor = NonNull::new(tensor).ok_or_else(|| Error::invalid("the tensor is null"))?;
        // SAFETY: the caller vouches for the tensor, which starts with its version.
        match unsafe { tensor.cast::<u32>().read() } {
            1 => Ok(Self(tensor.cast())),
            major => Err(Error::invalid(format!("the tensor is of DLPack {major}, not 1"))),
        }
    }

    /// Hands the tensor to another framework, which must call its deleter.
    pub fn into_raw(self) -> *mut c_void {
        ManuallyDrop::new(self).0.as_ptr().cast()
    }

    /// The size of each dimension, the outermost first.
    pub fn shape(&self) -> &[i64] {
        self.list(self.managed().shape)
    }

    fn managed(&self) -> &Managed {
        // SAFETY: the tensor is ours, and of this version.
        unsafe { self.0.as_ref() }
    }

    fn list(&self, first: *const i64) -> &[i64] {
        match usize::try_from(self.managed().rank) {
            // SAFETY: each of the tensor's lists has a number for each dimension.
            Ok(rank) if !first.is_null() => unsafe { std::slice::from_raw_parts(first, rank) },
            _ => &[],
        }
    }

    /// The number of its elements, if they can be a buffer of this stream's.
    fn check<T: Number>(&self, stream: &Stream) -> Result<usize> {
        let (tensor, ordinal) = (self.managed(), stream.context().device().ordinal());
        let refuse = |why: &str| Error::invalid(format!("the tensor cannot be imported: {why}"));
        let layout = packed(self.shape()).filter(|_| self.shape().len() as i32 == tensor.rank);
        let (strides, len) = layout.ok_or_else(|| refuse("its shape is invalid"))?;
        let mut dimensions = self.list(tensor.strides).iter().zip(strides).zip(self.shape());
        if tensor.device != [CUDA, ordinal as i32] {
            Err(refuse(&format!("it is not in the memory of CUDA device {ordinal}")))
        } else if tensor.element != Element::of::<T>() {
            Err(refuse(&format!("its elements are not {}", std::any::type_name::<T>())))
        } else if tensor.flags & READ_ONLY != 0 {
            Err(refuse("it is read-only"))
        } else if len > 0 && dimensions.any(|((its, packed), size)| *its != packed && *size > 1) {
            Err(refuse("it is not contiguous in row-major order"))
        } else {
            Ok(len)
        }
    }
}

impl Drop for DlPack {
    fn drop(&mut self) {
        let (deleter, tensor) = (self.managed().deleter, Handle(self.0.as_ptr()));
        // The deleter is user code, and may call the driver.
        release::run(Cost::Blocking, move || {
            // SAFETY: the tensor is ours to delete.
            deleter.into_iter().for_each(|deleter| unsafe { deleter(tensor.get()) });
        });
    }
}

impl Stream {
    /// Turns a buffer into a row-major tensor, for a framework that will use it on this stream.
    /// When that deletes it, the memory is freed after the work that this stream then has. Until
    /// then the tensor holds a clone of the stream.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] if the shape does not match the length, [`Error::InUse`] while a
    /// recorded graph uses the buffer, and as for [`lend`](Self::lend).
    pub fn export_dlpack<T: Number>(
        &self,
        buffer: DeviceBuffer<T>,
        shape: &[usize],
    ) -> Result<DlPack, Refused<DeviceBuffer<T>>> {
        let shape: Vec<_> = shape.iter().map(|&size| size.try_into().unwrap_or(-1)).collect();
        let (mut buffer, ((strides, _), rank)) = checked(buffer, |buffer| {
            buffer.region().allocation.check_not_in_graph()?;
            let len = buffer.len();
            let bad = || Error::invalid(format!("{len} elements do not have the shape {shape:?}"));
            let layout = packed(&shape).filter(|(_, count)| *count == len);
            layout.zip(shape.len().try_into().ok()).ok_or_else(bad)
        })?;
        if let Err(error) = self.lend(&mut buffer, drop) {
            return Err(Refused { error, value: buffer });
        }
        let ordinal = buffer.region().allocation.context().device().ordinal();
        let mut tensor = Box::new(Managed {
            version: [1, 0],
            deleter: Some(delete::<T>),
            flags: 0,
            data: buffer.address() as *mut c_void,
            device: [CUDA, ordinal as i32],
            rank,
            element: Element::of::<T>(),
            shape: shape.as_ptr(),
            strides: strides.as_ptr(),
            byte_offset: 0,
            manager: std::ptr::null_mut(),
        });
        // A `Vec`'s elements stay where they are when it moves.
        let export = Box::new(Export { buffer, stream: self.clone(), _lists: [shape, strides] });
        tensor.manager = Box::into_raw(export).cast();
        Ok(DlPack(NonNull::from(Box::leak(tensor))))
    }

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
    /// order, and left alone by its framework until it is deleted.
    pub unsafe fn import_dlpack<T: Number>(
        &self,
        tensor: DlPack,
    ) -> Result<DeviceBuffer<T>, Refused<DlPack>> {
        let (tensor, len) = checked(tensor, |tensor| tensor.check::<T>(self))?;
        let address = (tensor.managed().data as u64).wrapping_add(tensor.managed().byte_offset);
        // SAFETY: the caller vouches for the memory, which lasts as long as the tensor.
        unsafe { self.adopt_memory(address, len, tensor) }
    }
}

/// # Safety
///
/// `tensor` is from `export_dlpack` with this `T`, and is passed once.
unsafe extern "C" fn delete<T: Number>(tensor: *mut Managed) {
    // SAFETY: the caller vouches for the box, and so for the one that it points to.
    let export = unsafe { Box::from_raw(Box::from_raw(tensor).manager.cast::<Export<T>>()) };
    release::run(Cost::Quick, move || {
        let Export { mut buffer, stream, .. } = *export;
        // The framework's work is an access, which the free must come after.
        if retry_once(|| stream.lend(&mut buffer, drop)).is_err() {
            std::mem::forget(buffer);
        }
    });
}
