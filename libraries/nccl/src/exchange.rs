//! Sends and receives between pairs of ranks, as one group.

use cuda_rs::{AsSlice, AsSliceMut, Slice, SliceMut, Stream};

use crate::communicator::check_rank;
use crate::sys::ncclUint8;
use crate::{Communicator, Result};

/// Sends and receives that make progress together, for [`Communicator::exchange`]. Between two
/// ranks, they are matched in the order in which they were added.
///
/// ```no_run
/// # fn f(ranks: cuda_nccl::Communicator, stream: cuda_rs::Stream) -> cuda_nccl::Result<()> {
/// # let (ours, mut theirs) = (stream.zeros::<f32>(8)?, stream.zeros::<f32>(8)?);
/// let [next, previous] = [1, ranks.ranks() - 1].map(|step| (ranks.rank() + step) % ranks.ranks());
/// let ring = cuda_nccl::Exchange::new().send(&ours, next)?.receive(&mut theirs, previous)?;
/// ranks.exchange(&stream, ring)
/// # }
/// ```
#[derive(Debug, Default)]
#[must_use]
pub struct Exchange<'a> {
    sends: Vec<(Slice<'a, u8>, usize)>,
    receives: Vec<(SliceMut<'a, u8>, usize)>,
}

impl<'a> Exchange<'a> {
    /// An empty group.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds sending all of `values` to a rank.
    pub fn send(mut self, values: &'a impl AsSlice, to: usize) -> Result<Self> {
        self.sends.push((values.as_slice().cast()?, to));
        Ok(self)
    }

    /// Adds receiving all of `values` from a rank.
    pub fn receive(mut self, values: &'a mut impl AsSliceMut, from: usize) -> Result<Self> {
        self.receives.push((values.as_slice_mut().cast()?, from));
        Ok(self)
    }

    fn check(&self, rank: usize, ranks: usize) -> Result<()> {
        let sends = self.sends.iter().map(|(bytes, peer)| (bytes.len(), *peer));
        let receives = self.receives.iter().map(|(bytes, peer)| (bytes.len(), *peer));
        sends.clone().chain(receives.clone()).try_for_each(|(_, peer)| check_rank(peer, ranks))?;
        let is_own = |transfer: &(usize, usize)| transfer.1 == rank;
        let is_matched = sends.filter(is_own).eq(receives.filter(is_own));
        require!(is_matched, "each send to this rank itself needs a receive of the same size");
        Ok(())
    }
}

impl Communicator {
    /// Queues a group of sends and receives. It fails as the collectives do.
    pub fn exchange(&self, stream: &Stream, mut group: Exchange<'_>) -> Result<()> {
        group.check(self.rank, self.ranks)?;
        let (sends, sent): (Vec<&Slice<'_, u8>>, Vec<_>) =
            group.sends.iter().map(|(it, peer)| (it, (it.len(), *peer as i32))).unzip();
        let (received, receives): (Vec<_>, Vec<&mut SliceMut<'_, u8>>) =
            group.receives.iter_mut().map(|(it, peer)| ((it.len(), *peer as i32), it)).unzip();
        // SAFETY: each buffer has the bytes that go with it.
        self.queue(stream, (sends, receives), |(sends, receives), ranks, stream| unsafe {
            for (from, (bytes, peer)) in sends.into_iter().zip(sent) {
                call!(ncclSend(from.cast(), bytes, ncclUint8, peer, ranks, stream))?;
            }
            for (to, (bytes, peer)) in receives.into_iter().zip(received) {
                call!(ncclRecv(to.cast(), bytes, ncclUint8, peer, ranks, stream))?;
            }
            Ok(())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn peers_exist_and_a_rank_receives_what_it_sends_to_itself() -> Result<()> {
        let stream = cuda_rs::Device::get(0)?.context()?.stream()?;
        let (words, mut bytes) = (stream.zeros::<u32>(2)?, stream.zeros::<u8>(8)?);
        assert!(Exchange::new().send(&words, 0)?.receive(&mut bytes, 0)?.check(0, 1).is_ok());
        assert!(Exchange::new().send(&words, 1)?.check(0, 2).is_ok());
        assert!(Exchange::new().send(&words, 2)?.check(0, 2).is_err());
        let mut short = bytes.slice_mut(1..)?;
        assert!(Exchange::new().send(&words, 0)?.receive(&mut short, 0)?.check(0, 1).is_err());
        Ok(())
    }
}
