//! Borrowed ranges of a buffer. They all share the buffer's allocation, and so its tracker.

use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};

use bytemuck::Pod;
use cuda_sys::CUdeviceptr;

use super::{Memory, SharedAllocation, extent, impl_memory_mut};
use crate::error::{Error, Result};

/// Some elements of an allocation, of any type.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Region<'a> {
    pub allocation: &'a SharedAllocation,
    pub address: CUdeviceptr,
    pub len: usize,
    /// Whether others may write its allocation meanwhile, whatever its borrow: it lies in a part
    /// from `split_at_mut`, or in a variable that checked kernels name. Each use of such a region
    /// leaves the fast path, and takes the tracker's submission lock.
    pub is_aliased: bool,
    /// Whether it is all of its buffer, and its work leaves no gaps in it.
    pub is_whole: bool,
    /// Whether it ends where its buffer does, and so might be longer if the buffer were.
    pub reaches_end: bool,
}

/// Part of a buffer, to read. Work on it is ordered as if it used the whole buffer.
#[derive(Clone, Copy, Debug)]
pub struct Slice<'a, T>(pub(crate) Region<'a>, PhantomData<&'a [T]>);

/// Part of a buffer, to read or write. Work on it is ordered as if it used the whole buffer.
#[derive(Debug)]
pub struct SliceMut<'a, T>(pub(crate) Region<'a>, PhantomData<&'a mut [T]>);

/// An iterator over mutable parts of a buffer, from [`chunks_mut`](SliceMut::chunks_mut).
///
/// ```
/// # let stream = cuda_rs::Device::fastest()?.context()?.stream()?;
/// let mut rows = stream.zeros::<u8>(5)?;
/// for (index, mut row) in rows.chunks_mut(2)?.enumerate() {
///     stream.fill(&mut row, index as u8)?;
/// }
/// assert_eq!(stream.download(&rows)?, [0, 0, 1, 1, 2]);
/// # Ok::<(), cuda_rs::Error>(())
/// ```
#[derive(Debug)]
pub struct ChunksMut<'a, T> {
    /// `None` only within `next`.
    rest: Option<SliceMut<'a, T>>,
    len: usize,
}

impl<'a> Region<'a> {
    #[inline]
    pub fn whole(allocation: &'a SharedAllocation, len: usize) -> Self {
        Self {
            allocation,
            address: allocation.address,
            len,
            is_aliased: false,
            is_whole: true,
            reaches_end: true,
        }
    }

    /// The elements in `range`, given that it holds `T`s.
    pub fn slice<T>(self, range: impl RangeBounds<usize>) -> Result<Self> {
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
        require!(start <= end && end <= self.len, Error::OutOfRange { start, end, len: self.len });
        let address = self.address + (start * size_of::<T>()) as u64;
        let len = end - start;
        let is_whole = self.is_whole && len == self.len;
        let reaches_end = self.reaches_end && end == self.len;
        Ok(Self { address, len, is_whole, reaches_end, ..self })
    }
}

impl<'a, T: Pod> Slice<'a, T> {
    extent!();

    pub(crate) fn of(region: Region<'a>) -> Self {
        Self(region, PhantomData)
    }

    fn region(&self) -> Region<'a> {
        self.0
    }

    /// The elements in `range`.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfRange`] unless the range lies within the elements.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        self.0.slice::<T>(range).map(Self::of)
    }
}

impl<T: Pod> Memory for Slice<'_, T> {
    type Element = T;

    #[inline]
    fn as_slice(&self) -> Slice<'_, T> {
        *self
    }
}

impl<'a, T: Pod> SliceMut<'a, T> {
    pub(crate) fn of(region: Region<'a>) -> Self {
        Self(region, PhantomData)
    }

    /// This is all that `split_at_mut` does: the tracker learns of the parts only from their uses,
    /// and dropping a part does nothing.
    pub(super) fn split(self, mid: usize) -> Result<(Self, Self)> {
        let whole = Region { is_aliased: true, ..self.0 };
        Ok((Self::of(whole.slice::<T>(..mid)?), Self::of(whole.slice::<T>(mid..)?)))
    }
}

impl_memory_mut!(SliceMut<'_, T> where T: Pod, |slice| slice.0);

impl<'a, T> ChunksMut<'a, T> {
    pub(super) fn new(all: SliceMut<'a, T>, len: usize) -> Result<Self> {
        require!(len > 0, "a chunk needs at least one element");
        Ok(Self { rest: Some(all), len })
    }
}

impl<'a, T: Pod> Iterator for ChunksMut<'a, T> {
    type Item = SliceMut<'a, T>;

    fn next(&mut self) -> Option<Self::Item> {
        let rest = self.rest.take_if(|rest| !rest.is_empty())?;
        let len = self.len.min(rest.len());
        let (chunk, rest) = rest.split(len).ok()?;
        self.rest = Some(rest);
        Some(chunk)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let count = self.rest.as_ref().map_or(0, |rest| rest.len().div_ceil(self.len));
        (count, Some(count))
    }
}

impl<T: Pod> ExactSizeIterator for ChunksMut<'_, T> {}
