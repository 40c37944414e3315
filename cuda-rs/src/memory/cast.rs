//! The same bytes as elements of another type.

use std::any::type_name;

use bytemuck::Pod;

use super::{
    DeviceBuffer, HostBuffer, ReadOnlyBuffer, Region, Slice, SliceMut, UninitBuffer, bytes_for,
};
use crate::error::{Refused, Result, checked};

impl Region<'_> {
    /// The region as `U`s, given that it holds `T`s.
    fn cast<T, U>(self) -> Result<Self> {
        let bytes = bytes_for::<T>(self.len)?;
        let size = bytes_for::<U>(1)?;
        let name = type_name::<U>();
        require!(
            bytes % size == 0,
            "{bytes} bytes are not a whole number of {name}, which has {size}"
        );
        let address = self.address;
        let align = align_of::<U>();
        require!(
            address % align as u64 == 0,
            "{name} needs an alignment of {align}, which {address:#x} lacks"
        );
        Ok(Self { len: bytes / size, ..self })
    }
}

impl<'a, T: Pod> Slice<'a, T> {
    /// The same bytes as `U`s.
    ///
    /// ```
    /// # let stream = cuda_rs::Device::fastest()?.context()?.stream()?;
    /// let floats = stream.upload(&[0.5f32, 1.0])?;
    /// assert_eq!(stream.download(&floats.slice(1..)?.cast::<u32>()?)?, [0x3f80_0000]);
    /// # Ok::<(), cuda_rs::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`](crate::Error::InvalidArgument) unless the bytes are a whole
    /// number of `U`s, and aligned for one.
    pub fn cast<U: Pod>(self) -> Result<Slice<'a, U>> {
        self.0.cast::<T, U>().map(Slice::of)
    }
}

impl<'a, T: Pod> SliceMut<'a, T> {
    /// The same bytes as `U`s.
    ///
    /// # Errors
    ///
    /// As for [`Slice::cast`].
    pub fn cast<U: Pod>(self) -> Result<SliceMut<'a, U>> {
        self.0.cast::<T, U>().map(SliceMut::of)
    }
}

impl<T: Pod> DeviceBuffer<T> {
    /// The same bytes as `U`s, with no copy.
    ///
    /// # Errors
    ///
    /// As for [`Slice::cast`].
    pub fn cast<U: Pod>(self) -> Result<DeviceBuffer<U>, Refused<Self>> {
        let (buffer, len) = checked(self, |buffer| Ok(buffer.region().cast::<T, U>()?.len))?;
        // SAFETY: the handle is consumed, the bytes are aligned, and any bytes are a `U`.
        Ok(unsafe { buffer.retype(len) })
    }
}

/// The same method for the types that wrap another buffer.
macro_rules! wrappers {
    ($($wrapper:ident),*) => {$(impl<T: Pod> $wrapper<T> {
        /// The same bytes as `U`s, with no copy.
        ///
        /// # Errors
        ///
        /// As for [`Slice::cast`].
        pub fn cast<U: Pod>(self) -> Result<$wrapper<U>, Refused<Self>> {
            let give_back = |Refused { error, value }| Refused { error, value: Self(value) };
            self.0.cast().map($wrapper).map_err(give_back)
        }
    })*};
}
wrappers!(HostBuffer, ReadOnlyBuffer, UninitBuffer);
