//! Splitting a device buffer into parts that are ordered each by itself, and joining those.

use bytemuck::Pod;

use super::Shared;
use super::{Allocation, HasRegion, Kind, Region};
use crate::error::{Error, Refused, Result, checked};
use crate::memory::DeviceBuffer;

impl<T: Pod> DeviceBuffer<T> {
    /// Splits the buffer before element `mid`, with no copy. Streams work on the parts at the same
    /// time, which they cannot on slices. The memory is freed with the last part.
    ///
    /// It is refused while a graph has the buffer.
    ///
    /// ```
    /// # let gpu = cuda_rs::Device::fastest()?.context()?;
    /// let (a, b) = (gpu.stream()?, gpu.stream()?);
    /// let (mut left, mut right) = a.zeros(4)?.split_at(1)?;
    /// a.fill(&mut left, 1)?;
    /// b.fill(&mut right, 2)?;
    /// assert_eq!(a.download(&left.join(right)?)?, [1, 2, 2, 2]);
    /// # Ok::<(), cuda_rs::Error>(())
    /// ```
    pub fn split_at(self, mid: usize) -> Result<(Self, Self), Refused<Self>> {
        let (buffer, ()) = checked(self, |buffer| {
            buffer.region().part::<T>(..mid)?.allocation.check_not_captured()
        })?;
        let Region { allocation, address, len } = buffer.region();
        // SAFETY: the two ranges make up the buffer, which is consumed, and in no graph.
        Ok(unsafe {
            let second = address + (mid * size_of::<T>()) as u64;
            (Self::part(&[allocation], address, mid), Self::part(&[allocation], second, len - mid))
        })
    }

    /// Makes one buffer again of a part and the part that follows it, with no copy.
    ///
    /// It is refused while a graph has either.
    pub fn join(self, next: Self) -> Result<Self, Refused<(Self, Self)>> {
        let ((first, next), ()) = checked((self, next), |(first, next)| {
            let (first, next) = (first.region(), next.region());
            let end = first.address + (first.len * size_of::<T>()) as u64;
            if !Shared::ptr_eq(whole(first.allocation), whole(next.allocation))
                || end != next.address
            {
                return Err(Error::invalid(
                    "only a part and the next part of one buffer can be joined",
                ));
            }
            first
                .allocation
                .check_not_captured()
                .and_then(|()| next.allocation.check_not_captured())
        })?;
        let (first, next) = (first.region(), next.region());
        // SAFETY: the range is that of the two parts, which are consumed, and in no graph.
        Ok(unsafe {
            Self::part(&[first.allocation, next.allocation], first.address, first.len + next.len)
        })
    }

    /// # Safety
    ///
    /// The elements lie in `from`, which are of one whole and will have no further uses. No other
    /// part has them.
    unsafe fn part(from: &[&Shared], address: u64, len: usize) -> Self {
        // SAFETY: the caller vouches for the range, and the kind keeps it alive.
        unsafe {
            Self::of(Allocation::succeed(from, address, Kind::Part(whole(from[0]).clone())), len)
        }
    }
}

fn whole(allocation: &Shared) -> &Shared {
    if let Kind::Part(whole) = &allocation.kind { whole } else { allocation }
}
