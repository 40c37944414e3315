//! Copies within one buffer, whose two ranges may overlap.

use std::ops::RangeBounds;

use crate::error::Result;
use crate::memory::{AsSliceMut, Slice, SliceMut};
use crate::stream::Stream;

/// Ranges that overlap are copied by way of a device buffer of at most this size.
const TEMPORARY_BYTES: usize = 64 << 20;

impl Stream {
    /// Copies the elements in the range `from` to the position `to`, as `slice::copy_within` does.
    /// The two may overlap, which takes a temporary buffer of up to 64 MiB. It blocks when
    /// [`copy`](Self::copy) does.
    ///
    /// ```
    /// # let stream = cuda_rs::Device::fastest()?.context()?.stream()?;
    /// let mut window = stream.upload(&[1, 2, 3, 4])?;
    /// stream.copy_within(&mut window, 1.., 0)?;
    /// assert_eq!(stream.download(&window)?, [2, 3, 4, 4]);
    /// # Ok::<(), cuda_rs::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::OutOfRange`](crate::Error::OutOfRange) unless both ranges lie within the elements,
    /// and as for `copy` and [`alloc`](Self::alloc).
    pub fn copy_within<M: AsSliceMut>(
        &self,
        memory: &mut M,
        from: impl RangeBounds<usize>,
        to: usize,
    ) -> Result<()> {
        let (whole, size) = (memory.as_slice_mut().0, size_of::<M::Item>());
        let from = whole.part::<M::Item>(from)?;
        let to = whole.part::<M::Item>(to..to.saturating_add(from.len))?;
        let (from, mut to) = (Slice::<M::Item>::of(from), SliceMut::<M::Item>::of(to));
        let (len, distance) = (from.len(), from.address().abs_diff(to.address()) as usize);
        if distance == 0 {
            return Ok(());
        }
        if distance >= len * size {
            // As two parts, because the one copy both reads and writes the buffer.
            to.0.has_siblings = true;
            let mut from = from;
            from.0.has_siblings = true;
            return self.copy(&from, &mut to);
        }
        let step = len.min(TEMPORARY_BYTES.div_ceil(size));
        let (mut temporary, steps) = (self.alloc::<M::Item>(step)?.0, len.div_ceil(step));
        for index in 0..steps {
            // Each piece is read before an earlier step has written over it.
            let start =
                step * if to.address() < from.address() { index } else { steps - 1 - index };
            let range = start..len.min(start + step);
            let mut piece = temporary.slice_mut(..range.len())?;
            self.copy(&from.slice(range.clone())?, &mut piece)?;
            self.copy(&piece, &mut to.slice_mut(range)?)?;
        }
        Ok(())
    }
}
