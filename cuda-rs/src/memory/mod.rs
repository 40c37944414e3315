//! The kinds of buffer, their slices and host views, and pools.
//!
//! Every buffer is a typed handle of an [`Allocation`], which has the memory's [`Kind`] and its
//! tracker. Later layers see any of them as a [`Region`].

mod allocation;
mod arena;
mod atomics;
mod cache;
mod cast;
mod custom;
mod device;
mod device_ptr;
mod growable;
mod host;
mod migrate;
mod owner;
mod parts;
mod pointer;
mod pool;
mod recorder;
mod records;
mod register;
mod slice;
mod split;

use std::ops::RangeBounds;

pub(crate) use allocation::{Allocation, Kind, SharedAllocation, bytes_for};
pub use arena::Arena;
pub use atomics::{AtomicElement, Atomics};
use bytemuck::Pod;
pub(crate) use cache::{Cached, Purpose};
use cuda_sys::{CUdeviceptr, CUstream};
pub use custom::{AsSlice, AsSliceMut};
pub use device::{DeviceBuffer, UninitBuffer};
pub use device_ptr::DevicePtr;
pub use growable::GrowableBuffer;
pub use host::{HostBuffer, View, ViewMut};
pub use migrate::Advice;
pub(crate) use owner::Owner;
pub use pointer::{MemoryKind, PointerInfo};
pub use pool::{Pool, PoolStatistics};
pub(crate) use recorder::Recorder;
pub(crate) use records::{Describe, LaunchRecords, RecordPlace, Records};
pub use register::ReadOnlyBuffer;
pub(crate) use slice::slicing;
pub use slice::{Slice, SliceMut};
pub use split::ChunksMut;

use crate::context::Context;
use crate::error::Result;
use crate::failure::{Effect, Fallible, Key};
use crate::stream::Stream;
use crate::tracking::{Access, BufferUse, Tracker, Work};

/// Initialised elements that a device can read: a buffer, a part of one, or a global.
///
/// The buffer types also have these as inherent methods, so only generic code names the trait.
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
/// Other crates cannot implement it, but can implement [`AsSlice`].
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

    /// The device address of the first element.
    fn address(&self) -> u64 {
        self.region().address
    }

    /// The elements in `range`, to read.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfRange`](crate::Error::OutOfRange) unless the range lies within the elements.
    fn slice(&self, range: impl RangeBounds<usize>) -> Result<Slice<'_, Self::Element>>
    where
        Self: Sized,
    {
        self.region().part::<Self::Element>(range).map(Slice::of)
    }
}

/// [`Memory`] that a device can also write, when it is passed by `&mut`.
pub trait MemoryMut: Memory + Sized {
    /// The elements in `range`, to read or write.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfRange`](crate::Error::OutOfRange) unless the range lies within the elements.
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
    pub(crate) allocation: &'a SharedAllocation,
    pub(crate) address: CUdeviceptr,
    pub(crate) len: usize,
    /// Whether others may use its allocation meanwhile, whatever its borrow: it lies in one of
    /// several parts that are borrowed mutably, or in a variable that checked kernels name.
    pub(crate) has_siblings: bool,
    /// Whether it is all of its buffer.
    pub(crate) is_whole: bool,
}

impl<'a> Region<'a> {
    #[inline]
    pub(crate) fn whole(allocation: &'a SharedAllocation, len: usize) -> Self {
        Self { allocation, address: allocation.address, len, has_siblings: false, is_whole: true }
    }

    #[inline]
    pub(crate) fn used(self, access: Access) -> Option<Use<'a>> {
        let effect = if access == Access::Read { Effect::Read } else { Effect::Update };
        Some(Use { region: self, access, effect })
    }

    /// The use by a fill or a copy, which writes all of the region and reads none of it.
    #[inline]
    pub(crate) fn overwritten(self) -> Option<Use<'a>> {
        let effect = if self.is_whole { Effect::Overwrite } else { Effect::Write };
        Some(Use { region: self, access: Access::Write, effect })
    }

    /// The use that declares its whole buffer sound.
    pub(crate) fn cleared(self) -> Option<Use<'a>> {
        Some(Use { region: self, access: Access::Write, effect: Effect::Clear })
    }
}

/// A region that some work touches, and how. Lists of them hold `None` for arguments that are not
/// memory.
#[derive(Clone, Copy, Debug)]
pub struct Use<'a> {
    pub(crate) region: Region<'a>,
    pub(crate) access: Access,
    effect: Effect,
}

impl Use<'_> {
    /// Says that if the work writes the region, it reads none of it.
    pub(crate) fn make_write_only(&mut self) {
        if self.effect == Effect::Update {
            self.effect = Effect::Write;
        }
    }
}

impl BufferUse for Use<'_> {
    #[inline(always)]
    fn tracked(&self) -> (&Tracker, Access) {
        (&self.region.allocation.tracker, self.access)
    }

    #[inline(always)]
    fn effect(&self) -> (&Key, Effect) {
        (&self.region.allocation.key, self.effect)
    }

    fn check_reach(&self, context: &Context) -> Result<()> {
        self.region.allocation.check_reach(context, self.access)
    }

    #[inline(always)]
    fn has_siblings(&self) -> bool {
        self.region.has_siblings
    }

    fn record(
        stream: &Stream,
        kind: Work,
        uses: &[Option<Self>],
        fallible: Fallible<'_>,
        work: impl FnOnce(CUstream) -> Result<()>,
    ) -> Result<()> {
        recorder::record(stream, kind, uses, fallible, work)
    }
}

/// The inherent methods that all buffers and slices share.
macro_rules! extent {
    () => {
        /// The number of elements.
        pub fn len(&self) -> usize {
            self.region().len
        }

        /// Whether there are no elements.
        pub fn is_empty(&self) -> bool {
            self.len() == 0
        }

        /// The device address of the first element.
        pub fn address(&self) -> u64 {
            self.region().address
        }

        /// The same address with its type, to put in a struct or a table for a kernel.
        pub fn device_ptr(&self) -> crate::memory::DevicePtr<T> {
            crate::memory::DevicePtr::new(self.address())
        }
    };
}
pub(crate) use extent;

/// Implements [`Memory`] and [`MemoryMut`] for a type with elements `T`, given its region.
macro_rules! impl_memory {
    ($name:ty where T: $bound:path, |$it:ident| $region:expr) => {
        impl<T> crate::memory::HasRegion for $name {
            fn region(&self) -> crate::memory::Region<'_> {
                let $it = self;
                $region
            }
        }

        impl<T: $bound> crate::memory::Memory for $name {
            type Element = T;
        }

        impl<T: $bound> crate::memory::MemoryMut for $name {}
    };
}
pub(crate) use impl_memory;

/// The method `drop_later`, for the types whose drop can block.
macro_rules! drop_later {
    () => {
        /// Drops it without blocking. The memory is released, and any owner of yours is dropped, on
        /// a thread of the library once the work that uses it has ended. Until then it keeps its
        /// context alive. In a borrowed context, this is an ordinary drop.
        pub fn drop_later(self) {
            self.region().allocation.context().clone().drop_later(self);
        }
    };
}
pub(crate) use drop_later;
