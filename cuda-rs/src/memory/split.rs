//! Several mutable parts of one buffer, which are borrowed at the same time.

use bytemuck::Pod;

use super::{Region, SliceMut};
use crate::error::{Error, Result};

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

impl<T: Pod> SliceMut<'_, T> {
    pub(crate) fn split(self, mid: usize) -> Result<(Self, Self)> {
        let whole = Region { has_siblings: true, ..self.0 };
        Ok((Self::of(whole.part::<T>(..mid)?), Self::of(whole.part::<T>(mid..)?)))
    }
}

impl<'a, T> ChunksMut<'a, T> {
    pub(crate) fn new(all: SliceMut<'a, T>, len: usize) -> Result<Self> {
        match len {
            0 => Err(Error::invalid("a chunk needs at least one element")),
            _ => Ok(Self { rest: Some(all), len }),
        }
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
