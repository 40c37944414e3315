use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;
use std::sync::Arc;

use crate::driver::insist;
use crate::error::{Error, Refused, Result, checked};
use crate::memory::{DeviceBuffer, HasRegion};
use crate::stream::{Stream, in_callback, put_off};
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
struct Element {
    code: u8,
    bits: u8,
    lanes: u16,
}

/// What one of our tensors keeps alive.
struct Export<T: Number> {
    buffer: ManuallyDrop<DeviceBuffer<T>>,
    stream: Stream,
    shape: Vec<i64>,
    strides: Vec<i64>,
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
    /// Takes over another framework's tensor. One of another major version is refused, and stays
    /// the caller's.
    ///
    /// # Safety
    ///
    /// `tensor` is null, or a `DLManagedTensorVersioned` that nothing else changes or deletes.
    pub unsafe fn from_raw(tensor: *mut c_void) -> Result<Self> {
        let tensor = NonNull::new(tensor.cast::<Managed>())
            .ok_or_else(|| Error::invalid("the tensor is null"))?;
        // SAFETY: the caller vouches for the tensor, which starts with its version.
        match unsafe { tensor.cast::<u32>().read() } {
            1 => Ok(Self(tensor)),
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
        let refuse =
            |why: String| Err(Error::invalid(format!("the tensor cannot be imported: {why}")));
        let Some((strides, len)) =
            packed(self.shape()).filter(|_| self.shape().len() as i32 == tensor.rank)
        else {
            return refuse("its shape makes no sense".into());
        };
        let mut dimensions = self.list(tensor.strides).iter().zip(strides).zip(self.shape());
        if tensor.device != [CUDA, ordinal as i32] {
            refuse(format!("it is not in the memory of CUDA device {ordinal}"))
        } else if tensor.element != Element::of::<T>() {
            refuse(format!("its elements are not {}", std::any::type_name::<T>()))
        } else if tensor.flags & READ_ONLY != 0 {
            refuse("it is read-only".into())
        } else if len > 0 && dimensions.any(|((its, packed), size)| *its != packed && *size > 1) {
            refuse("it is not contiguous in row-major order".into())
        } else {
            Ok(len)
        }
    }
}

impl Drop for DlPack {
    fn drop(&mut self) {
        if in_callback() {
            // The deleter may call the driver.
            put_off(&Arc::new(Self(self.0)));
        } else if let Some(deleter) = self.managed().deleter {
            // SAFETY: the tensor is ours to delete.
            unsafe { deleter(self.0.as_ptr()) };
        }
    }
}

impl Stream {
    /// Turns a buffer into a row-major tensor, for a framework that will use it on this stream.
    /// When that deletes it, the memory is freed after the work that this stream then has. Until
    /// then the tensor holds a clone of the stream.
    ///
    /// It is refused while a graph has the buffer.
    pub fn export_dlpack<T: Number>(
        &self,
        buffer: DeviceBuffer<T>,
        shape: &[usize],
    ) -> Result<DlPack, Refused<DeviceBuffer<T>>> {
        let shape: Vec<_> = shape.iter().map(|&size| size.try_into().unwrap_or(-1)).collect();
        let (mut buffer, (strides, rank)) = checked(buffer, |buffer| {
            buffer.region().allocation.check_not_captured()?;
            let strides =
                packed(&shape).filter(|(_, len)| *len == buffer.len()).map(|(strides, _)| strides);
            strides.zip(shape.len().try_into().ok()).ok_or_else(|| {
                Error::invalid(format!("{} elements do not have the shape {shape:?}", buffer.len()))
            })
        })?;
        if let Err(error) = self.lend(&mut buffer, drop) {
            return Err(Refused { error, value: buffer });
        }
        let (data, ordinal) = (
            buffer.address() as *mut c_void,
            buffer.region().allocation.context().device().ordinal(),
        );
        let export = Arc::new(Export {
            buffer: ManuallyDrop::new(buffer),
            stream: self.clone(),
            shape,
            strides,
        });
        let tensor = Managed {
            version: [1, 0],
            deleter: Some(delete::<T>),
            flags: 0,
            data,
            device: [CUDA, ordinal as i32],
            rank,
            element: Element::of::<T>(),
            shape: export.shape.as_ptr(),
            strides: export.strides.as_ptr(),
            byte_offset: 0,
            manager: Arc::into_raw(export).cast_mut().cast(),
        };
        Ok(DlPack(NonNull::from(Box::leak(Box::new(tensor)))))
    }

    /// Turns a contiguous, writable tensor on this device into a buffer, with no copy. Dropping
    /// that waits for its work, and then deletes the tensor.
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
    // SAFETY: the caller vouches for the box, and so for the `Arc` in it.
    put_off(&unsafe { Arc::from_raw(Box::from_raw(tensor).manager.cast::<Export<T>>()) });
}

impl<T: Number> Drop for Export<T> {
    fn drop(&mut self) {
        // The framework's work is a use, which the free must come after.
        if insist(|| self.stream.lend(&mut *self.buffer, drop)).is_ok() {
            // SAFETY: the field is not used again.
            unsafe { ManuallyDrop::drop(&mut self.buffer) };
        }
    }
}
