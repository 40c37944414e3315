//! Sends and receives between pairs of ranks, as one group.

use cuda_rs::{Memory, MemoryMut, Slice, SliceMut, Stream, WriteOnly};

use crate::agreement::{MAX_MESSAGES, Message, Sums};
use crate::communicator::check_rank;
use crate::operation::Running;
use crate::sys::ncclUint8;
use crate::{Communicator, Result};

/// Sends and receives that make progress together, for [`Communicator::exchange`]. Between two
/// ranks, they are matched in the order in which they were added.
///
/// ```no_run
/// # fn f(ranks: cuda_nccl::Communicator, stream: cuda_rs::Stream) -> cuda_nccl::Result<()> {
/// # let ours = stream.zeros::<f32>(8)?;
/// # let mut theirs = stream.zeros::<f32>(8)?;
/// let next = (ranks.rank() + 1) % ranks.ranks();
/// let previous = (ranks.rank() + ranks.ranks() - 1) % ranks.ranks();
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
    pub fn send(mut self, values: &'a impl Memory, to: usize) -> Result<Self> {
        self.sends.push((values.as_slice().cast()?, to));
        Ok(self)
    }

    /// Adds receiving all of `values` from a rank.
    pub fn receive(mut self, values: &'a mut impl MemoryMut, from: usize) -> Result<Self> {
        self.receives.push((values.as_slice_mut().cast()?, from));
        Ok(self)
    }

    fn check(&self, rank: usize, ranks: usize) -> Result<()> {
        let messages = self.sends.len() + self.receives.len();
        require!(
            messages <= MAX_MESSAGES,
            "an exchange has {messages} sends and receives. Split it into groups of {MAX_MESSAGES}"
        );
        let sends = self.sends.iter().map(|(bytes, peer)| (bytes.len(), *peer));
        let receives = self.receives.iter().map(|(bytes, peer)| (bytes.len(), *peer));
        for (_, peer) in sends.clone().chain(receives.clone()) {
            check_rank(peer, ranks)?;
        }
        let is_own = |&(_, peer): &(usize, usize)| peer == rank;
        let is_matched = sends.filter(is_own).eq(receives.filter(is_own));
        require!(is_matched, "each send to this rank itself needs a receive of the same size");
        Ok(())
    }
}

impl Communicator {
    /// Queues a group of sends and receives. Two ranks need not group their messages alike.
    ///
    /// If any message does not arrive as it was sent, all that the group receives has a failure. A
    /// send can succeed although its peer never receives it.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`](crate::Error::InvalidArgument) for a wrong rank or stream, for a
    /// send to this rank itself with no matching receive, and for more than 32,768 messages. It
    /// fails as [`check`](Self::check) does once the communicator has been aborted.
    pub fn exchange(&self, stream: &Stream, mut group: Exchange<'_>) -> Result<()> {
        group.check(self.rank(), self.ranks())?;

        let mut sends = Vec::new();
        let mut inputs = Vec::new();
        for (slice, peer) in &group.sends {
            sends.push(Message { address: slice.address(), bytes: slice.len(), peer: *peer });
            inputs.push(slice);
        }
        let mut receives = Vec::new();
        let mut outputs = Vec::new();
        for (slice, peer) in &mut group.receives {
            receives.push(Message { address: slice.address(), bytes: slice.len(), peer: *peer });
            outputs.push(WriteOnly(slice));
        }
        let sums = Sums { checked: receives.len(), sent: sends.len() };
        // SAFETY: the messages are the buffers that are lent, and their peers have been checked.
        self.operation(stream, (inputs, outputs), sums, |_, running| unsafe {
            transfer(running, &sends, &receives)
        })
    }
}

/// Queues the messages, each followed by its signature.
///
/// # Safety
///
/// The stream may read `sends` and write `receives`. Their peers are ranks, and the operation has a
/// sum for each.
unsafe fn transfer(running: &Running<'_>, sends: &[Message], receives: &[Message]) -> Result<()> {
    let agreement = &running.agreement;
    // The others cannot be spoilt on the way. Their sums stay 0, and so agree.
    let is_signed = |message: &Message| message.bytes > 0 && message.peer != agreement.member.rank;
    let with_signature = |message: &Message, address| {
        let signature = Message { address, bytes: size_of::<u64>(), peer: message.peer };
        std::iter::once(*message).chain(is_signed(message).then_some(signature))
    };

    for (index, message) in sends.iter().enumerate().filter(|(_, message)| is_signed(message)) {
        // SAFETY: the caller vouches for the message and its sum.
        unsafe { agreement.sign_sent(index, *message) }?;
    }
    running.group(|ranks, stream| {
        for (index, message) in sends.iter().enumerate() {
            let parts = with_signature(message, agreement.outgoing(index));
            for Message { address, bytes, peer } in parts {
                let peer = peer as i32;
                // SAFETY: the caller vouches for the message and its sum, and the peer signs alike.
                unsafe { call!(ncclSend(address as _, bytes, ncclUint8, peer, ranks, stream)) }?;
            }
        }
        for (index, message) in receives.iter().enumerate() {
            let parts = with_signature(message, agreement.arriving(index));
            for Message { address, bytes, peer } in parts {
                let peer = peer as i32;
                // SAFETY: as for the sends.
                unsafe { call!(ncclRecv(address as _, bytes, ncclUint8, peer, ranks, stream)) }?;
            }
        }
        Ok(())
    })?;
    for (index, message) in receives.iter().enumerate().filter(|(_, message)| is_signed(message)) {
        // SAFETY: the caller vouches for the message and its sum.
        unsafe { agreement.sign_received(index, *message) }?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn peers_exist_and_a_rank_receives_what_it_sends_to_itself() -> Result<()> {
        let stream = cuda_rs::Device::get(0)?.context()?.stream()?;
        let words = stream.zeros::<u32>(2)?;
        let mut bytes = stream.zeros::<u8>(8)?;
        assert!(Exchange::new().send(&words, 0)?.receive(&mut bytes, 0)?.check(0, 1).is_ok());
        assert!(Exchange::new().send(&words, 1)?.check(0, 2).is_ok());
        assert!(Exchange::new().send(&words, 2)?.check(0, 2).is_err());
        let mut short = bytes.slice_mut(1..)?;
        assert!(Exchange::new().send(&words, 0)?.receive(&mut short, 0)?.check(0, 1).is_err());
        let most = (0..MAX_MESSAGES).try_fold(Exchange::new(), |group, _| group.send(&words, 1))?;
        assert!(most.check(0, 2).is_ok());
        assert!(most.send(&words, 1)?.check(0, 2).is_err());
        Ok(())
    }
}
