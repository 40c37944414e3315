//! Copies within one buffer, whose two ranges may overlap.

use std::ops::RangeBounds;

use crate::error::Result;
use crate::memory::{MemoryMut, Slice, SliceMut};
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
    pub fn copy_within<M: MemoryMut>(
        &self,
        memory: &mut M,
        from: impl RangeBounds<usize>,
        to: usize,
    ) -> Result<()> {
        let whole = memory.as_slice_mut().0;
        let mut from = Slice::<M::Element>::of(whole.slice::<M::Element>(from)?);
        let len = from.len();
        let mut to = SliceMut::of(whole.slice::<M::Element>(to..to.saturating_add(len))?);
        let distance = from.address().abs_diff(to.address()) as usize / size_of::<M::Element>();
        if distance == 0 {
            return Ok(());
        }
        if distance >= len {
            // The one copy both reads and writes the buffer.
            from.0.is_aliased = true;
            to.0.is_aliased = true;
            return self.copy(&from, &mut to);
        }
        let step = len.min(TEMPORARY_BYTES.div_ceil(size_of::<M::Element>()));
        let mut temporary = self.alloc::<M::Element>(step)?.0;
        let mut starts = Vec::from_iter((0..len).step_by(step));
        // Each piece must be read before an earlier step has written over it.
        if to.address() > from.address() {
            starts.reverse();
        }
        for start in starts {
            let range = start..len.min(start + step);
            let mut piece = temporary.slice_mut(..range.len())?;
            self.copy(&from.slice(range.clone())?, &mut piece)?;
            self.copy(&piece, &mut to.slice_mut(range)?)?;
        }
        Ok(())
    }
}
