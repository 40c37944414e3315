//! A typed device address, as plain data.

use std::fmt;
use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable};

/// The device address of a `T`, with the layout of a kernel's `T *`. It is [`Pod`], so it can be a
/// field of a kernel's struct, or an element of a buffer.
///
/// It neither borrows its buffer nor keeps that alive. A launch that follows it must name the
/// buffer, by [`Indirect`](crate::Indirect).
#[repr(transparent)]
pub struct DevicePtr<T>(u64, PhantomData<fn() -> T>);

impl<T> DevicePtr<T> {
    /// The null pointer.
    pub const NULL: Self = Self::new(0);

    /// A pointer to this address.
    pub const fn new(address: u64) -> Self {
        Self(address, PhantomData)
    }

    /// Its address.
    pub const fn address(self) -> u64 {
        self.0
    }
}

// SAFETY: it is a transparent `u64`.
unsafe impl<T> Zeroable for DevicePtr<T> {}
// SAFETY: as above.
unsafe impl<T: 'static> Pod for DevicePtr<T> {}

impl<T> Clone for DevicePtr<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for DevicePtr<T> {}

impl<T> PartialEq for DevicePtr<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for DevicePtr<T> {}

impl<T> fmt::Debug for DevicePtr<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DevicePtr({:#x})", self.0)
    }
}
