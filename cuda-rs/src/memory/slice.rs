//! Borrowed parts of a buffer, which share its tracker.

use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};

use bytemuck::Pod;

use super::{
    DeviceBuffer, GrowableBuffer, HasRegion, HostBuffer, Memory, Region, extent, impl_memory,
};
use crate::error::{Error, Result};

/// Part of a buffer, to read. Work on it is ordered as if it used the whole buffer.
#[derive(Clone, Copy, Debug)]
pub struct Slice<'a, T>(pub(crate) Region<'a>, PhantomData<&'a [T]>);

/// Part of a buffer, to read or write. Work on it is ordered as if it used the whole buffer.
#[derive(Debug)]
pub struct SliceMut<'a, T>(pub(crate) Region<'a>, PhantomData<&'a mut [T]>);

impl Region<'_> {
    pub(crate) fn part<T>(self, range: impl RangeBounds<usize>) -> Result<Self> {
        // No buffer is as long as `usize::MAX`, so a bound that saturates is still refused.
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len,
        };
        if start > end || end > self.len {
            return Err(Error::OutOfRange { start, end, len: self.len });
        }
        let address = self.address + (start * size_of::<T>()) as u64;
        let len = end - start;
        Ok(Self { address, len, is_whole: self.is_whole && len == self.len, ..self })
    }
}

/// The inherent methods that slice writable memory.
macro_rules! slicing {
    ($($name:ty),*) => {$(impl<T: Pod> $name {
        /// The elements in `range`, to read.
        ///
        /// # Errors
        ///
        /// [`Error::OutOfRange`] unless the range lies within the elements.
        pub fn slice(
            &self,
            range: impl std::ops::RangeBounds<usize>,
        ) -> Result<crate::memory::Slice<'_, T>> {
            crate::memory::Memory::slice(self, range)
        }

        /// The elements in `range`, to read or write.
        ///
        /// # Errors
        ///
        /// [`Error::OutOfRange`] unless the range lies within the elements.
        pub fn slice_mut(
            &mut self,
            range: impl std::ops::RangeBounds<usize>,
        ) -> Result<crate::memory::SliceMut<'_, T>> {
            crate::memory::MemoryMut::slice_mut(self, range)
        }

        /// The elements before `mid` and the rest, both to read or write. One launch can take both.
        /// Work on either is ordered as if it used the whole buffer.
        ///
        /// # Errors
        ///
        /// [`Error::OutOfRange`] if `mid` is past the end.
        pub fn split_at_mut(
            &mut self,
            mid: usize,
        ) -> Result<(crate::memory::SliceMut<'_, T>, crate::memory::SliceMut<'_, T>)> {
            self.slice_mut(..)?.split(mid)
        }

        /// Parts of `len` elements each, as from [`split_at_mut`](Self::split_at_mut). The last may
        /// be shorter.
        ///
        /// # Errors
        ///
        /// [`Error::InvalidArgument`] if `len` is 0.
        pub fn chunks_mut(&mut self, len: usize) -> Result<crate::memory::ChunksMut<'_, T>> {
            crate::memory::ChunksMut::new(self.slice_mut(..)?, len)
        }
    })*};
}
pub(crate) use slicing;
slicing!(DeviceBuffer<T>, GrowableBuffer<T>, HostBuffer<T>, SliceMut<'_, T>);

impl<'a, T: Pod> Slice<'a, T> {
    extent!();

    pub(crate) fn of(region: Region<'a>) -> Self {
        Self(region, PhantomData)
    }

    /// The elements in `range`.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfRange`] unless the range lies within the elements.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        self.0.part::<T>(range).map(Self::of)
    }
}

impl<'a, T: Pod> SliceMut<'a, T> {
    extent!();

    pub(crate) fn of(region: Region<'a>) -> Self {
        Self(region, PhantomData)
    }
}

impl<T> HasRegion for Slice<'_, T> {
    fn region(&self) -> Region<'_> {
        self.0
    }
}

impl_memory!(SliceMut<'_, T> where T: Pod, |it| it.0);

impl<T: Pod> Memory for Slice<'_, T> {
    type Element = T;
}
