mod allocation;
mod atomics;
mod copy;
mod device;
mod fill;
mod gate;
mod growable;
mod host;
mod mark;
mod migrate;
mod order;
mod owner;
mod parts;
mod peer;
mod pitched;
mod pointer;
mod pool;
mod register;
mod regulars;
mod shared;
mod slice;
mod staging;
mod submit;

use std::ops::RangeBounds;

pub(crate) use allocation::{Allocation, Kind, Place, Shared, bytes_for};
pub use atomics::{AtomicElement, Atomics};
use bytemuck::Pod;
pub use copy::{CopyDestination, CopySource};
use cuda_sys::CUdeviceptr;
pub use device::{DeviceBuffer, UninitBuffer};
pub(crate) use fill::Stroke;
pub(crate) use gate::Captured;
pub use growable::GrowableBuffer;
pub use host::{HostBuffer, View, ViewMut};
pub use migrate::Advice;
pub(crate) use order::Access;
pub(crate) use owner::Owner;
pub use pitched::Pitch;
pub use pointer::{MemoryKind, PointerInfo};
pub(crate) use pool::RawPool;
pub use pool::{Pool, PoolStatistics};
pub use shared::SharedHandle;
pub use slice::{Slice, SliceMut};
pub(crate) use staging::Staging;
pub(crate) use submit::{Use, Work};

use crate::error::Result;

/// Initialised elements that a device can read: a buffer, a part of one, or a global.
///
/// The buffers have its methods as their own too, so only generic code needs to name it.
///
/// ```
/// use cuda_rs::{Memory, Result, Stream};
///
/// fn last<M: Memory>(stream: &Stream, memory: &M) -> Result<M::Element> {
///     Ok(stream.download(&memory.slice(memory.len() - 1..)?)?[0])
/// }
/// # let stream = cuda_rs::Device::fastest()?.context()?.stream()?;
/// assert_eq!(last(&stream, &stream.upload(&[1, 2, 3])?)?, 3);
/// # Ok::<(), cuda_rs::Error>(())
/// ```
///
/// Other crates cannot implement it.
pub trait Memory: HasRegion {
    /// The type of its elements.
    type Element: Pod;

    /// The number of elements.
    fn len(&self) -> usize {
        self.region().len
    }

    /// Whether there are no elements.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Where a device finds the first element.
    fn address(&self) -> u64 {
        self.region().address
    }

    /// The elements in `range`, to read.
    fn slice(&self, range: impl RangeBounds<usize>) -> Result<Slice<'_, Self::Element>>
    where
        Self: Sized,
    {
        self.region().part::<Self::Element>(range).map(Slice::of)
    }
}

/// [`Memory`] that a device can also write, when it is lent by `&mut`.
pub trait MemoryMut: Memory + Sized {
    /// The elements in `range`, to read or write.
    fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<SliceMut<'_, Self::Element>> {
        self.region().part::<Self::Element>(range).map(SliceMut::of)
    }
}

/// Seals [`Memory`].
pub trait HasRegion {
    #[doc(hidden)]
    fn region(&self) -> Region<'_>;
}

/// Some elements of an allocation.
#[derive(Clone, Copy, Debug)]
pub struct Region<'a> {
    pub(crate) allocation: &'a Shared,
    pub(crate) address: CUdeviceptr,
    pub(crate) len: usize,
}

impl<'a> Region<'a> {
    #[inline]
    pub(crate) fn whole(allocation: &'a Shared, len: usize) -> Self {
        Self { allocation, address: allocation.address, len }
    }

    #[inline]
    pub(crate) fn used(self, access: Access) -> Option<Use<'a>> {
        Some(Use { region: self, access })
    }
}

/// The methods that all buffers and slices have alike.
macro_rules! extent {
    () => {
        /// The number of elements.
        pub fn len(&self) -> usize {
            crate::memory::HasRegion::region(self).len
        }

        /// Whether there are no elements.
        pub fn is_empty(&self) -> bool {
            self.len() == 0
        }

        /// Where a device finds the first element.
        pub fn address(&self) -> u64 {
            crate::memory::HasRegion::region(self).address
        }
    };
}
use extent;
