//! How a rank learns that what it has received is right.
//!
//! An aborted kernel of NCCL stops waiting, but goes on sending: it passes on stale data, and can
//! overwrite what it sent earlier before a late peer has read that. The peer gets no error. So:
//!
//! - **A collective ends with a barrier and a vote.** A rank votes only if it has not been stopped
//!   by the end of the barrier. If all voted, then the first to be stopped had passed the barrier,
//!   so every rank had its result before any was aborted. Without the barrier, a rank could vote,
//!   give up, and spoil a slow peer's data with its next operations.
//! - **A message is followed by its signature**, a hash that the receiver computes too. That needs
//!   no reply, so the two ranks need not group their messages alike.
//!
//! A rank with a damaged input withholds its vote and falsifies its signatures. The host marks such
//! an operation in the status before the operation starts. It cannot do so in another library's
//! graph. There, the inputs count as damaged once any communicator of the device has failed.
//!
//! Votes and signatures are 64-bit numbers that depend on the rank and on how many came before, so
//! stale data matches only by chance. The counts are kept on the device, as replays advance them.

use cuda_rs::{Context, Kernel, LaunchConfig, Stream};

use crate::Result;

/// The most sends and receives that one exchange can have.
pub(crate) const MAX_MESSAGES: usize = 1 << 15;

const WORD: u64 = size_of::<u64>() as u64;
const SIGN_BLOCK: u32 = 256;
const MAX_SIGN_BLOCKS: usize = 1024;

/// The kernels of `agreement.ptx`, whose arguments are addresses and numbers.
#[allow(clippy::type_complexity, reason = "the lists are those of the PTX")]
pub(crate) struct Kernels {
    begin: Kernel<(u64, u64, u64)>,
    vote: Kernel<(u64, u64, u64, u64, u64, u64)>,
    sign: Kernel<(u64, u64, u64, u64, u64, u64, u64)>,
    end: Kernel<(u64, u64, u64, u64)>,
}

impl Kernels {
    pub fn load(context: &Context) -> Result<Self> {
        let module = context.load_ptx(include_str!("agreement.ptx"))?;
        Ok(Self {
            begin: module.kernel("begin")?,
            vote: module.kernel("vote")?,
            sign: module.kernel("sign")?,
            end: module.kernel("end")?,
        })
    }
}

/// A rank's place in its group.
#[derive(Clone, Copy)]
pub(crate) struct Member {
    pub rank: usize,
    pub ranks: usize,
    /// The sum of all the ranks' weights.
    total_weight: u64,
}

impl Member {
    pub fn new(rank: usize, ranks: usize) -> Self {
        let weights = (0..ranks).map(|rank| weight(rank, rank));
        Self { rank, ranks, total_weight: weights.fold(0, u64::wrapping_add) }
    }

    /// How many words of device memory it needs, which start as zeros: a count of collectives, a
    /// count of messages to and from each rank, and the sums of one operation.
    pub fn scratch_len(self) -> usize {
        self.counters() + 2 * MAX_MESSAGES
    }

    fn counters(self) -> usize {
        1 + 2 * self.ranks
    }
}

/// The odd number that marks one rank's messages to another, or with `from == to` its votes.
fn weight(from: usize, to: usize) -> u64 {
    scramble(!((from as u64) << 32 | to as u64)) | 1
}

/// The finaliser of SplitMix64.
fn scramble(mut word: u64) -> u64 {
    word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ (word >> 31)
}

/// The sums of one operation, in their order in memory: those that arrive, as many that they must
/// equal, and others that are only sent.
#[derive(Clone, Copy)]
pub(crate) struct Sums {
    pub checked: usize,
    pub sent: usize,
}

/// The bytes of one send or receive.
#[derive(Clone, Copy)]
pub(crate) struct Message {
    pub address: u64,
    pub bytes: usize,
    pub peer: usize,
}

/// The checks of one operation.
///
/// Whoever makes one vouches that its addresses are those of a status and of the member's scratch
/// memory, both of which the stream may use, and that it has at most [`MAX_MESSAGES`] sums of the
/// two kinds together.
pub(crate) struct Agreement<'a> {
    pub kernels: &'a Kernels,
    pub stream: &'a Stream,
    pub member: Member,
    pub status: u64,
    /// `Some` in another library's capture: the device's count of failures at that time.
    pub known_failures: Option<u64>,
    pub scratch: u64,
    pub sums: Sums,
}

impl Agreement<'_> {
    /// The kernels' parameter `known`.
    fn known(&self) -> u64 {
        self.known_failures.unwrap_or(u64::MAX)
    }

    /// The address of a sum that arrives: the votes' total, or a received message's signature.
    pub fn arriving(&self, index: usize) -> u64 {
        self.scratch + WORD * (self.member.counters() + index) as u64
    }

    /// The address of the signature of a message that is sent.
    pub fn outgoing(&self, index: usize) -> u64 {
        self.arriving(2 * self.sums.checked + index)
    }

    /// Queues the start of the operation, from which its timeout runs.
    pub fn begin(&self) -> Result<()> {
        let len = 2 * self.sums.checked + self.sums.sent;
        let args = (self.status, self.arriving(0), len as u64);
        // SAFETY: the kernel writes the status, and the sums, for which the scratch has room.
        Ok(unsafe { self.stream.launch(&self.kernels.begin, one_thread(), args) }?)
    }

    /// Queues putting this rank's vote in the first sum, which is then to be added over all ranks.
    pub fn vote(&self) -> Result<()> {
        let Self { status, scratch, member, .. } = *self;
        let own = weight(member.rank, member.rank);
        let total = member.total_weight;
        let args = (status, self.known(), scratch, own, total, self.arriving(0));
        // SAFETY: the kernel reads the status, and writes three words of the scratch.
        Ok(unsafe { self.stream.launch(&self.kernels.vote, one_thread(), args) }?)
    }

    /// Queues computing the signature to send after a message.
    ///
    /// # Safety
    ///
    /// The stream may read the message. Its peer is a rank, and `index` is below `sums.sent`.
    pub unsafe fn sign_sent(&self, index: usize, message: Message) -> Result<()> {
        let weight = weight(self.member.rank, message.peer);
        // SAFETY: the caller vouches for the message and the two indices.
        unsafe { self.sign(message, 1 + message.peer, weight, self.outgoing(index)) }
    }

    /// Queues computing the signature that must have come with a message.
    ///
    /// # Safety
    ///
    /// The stream may read the message. Its peer is a rank, and `index` is below `sums.checked`.
    pub unsafe fn sign_received(&self, index: usize, message: Message) -> Result<()> {
        let counter = 1 + self.member.ranks + message.peer;
        let weight = weight(message.peer, self.member.rank);
        let expected = self.arriving(self.sums.checked + index);
        // SAFETY: the caller vouches for the message and the two indices.
        unsafe { self.sign(message, counter, weight, expected) }
    }

    /// # Safety
    ///
    /// The stream may read the message. The counter and the sum lie in the scratch.
    unsafe fn sign(&self, message: Message, counter: usize, weight: u64, sum: u64) -> Result<()> {
        let Message { address, bytes, .. } = message;
        let counter = self.scratch + WORD * counter as u64;
        let blocks = bytes.div_ceil(SIGN_BLOCK as usize * WORD as usize).clamp(1, MAX_SIGN_BLOCKS);
        let config = LaunchConfig::new(blocks as u32, SIGN_BLOCK);
        let args = (self.status, self.known(), counter, weight, address, bytes as u64, sum);
        // SAFETY: the kernel reads the message and the status. One thread writes the counter, and
        // the sum is added to atomically.
        Ok(unsafe { self.stream.launch(&self.kernels.sign, config, args) }?)
    }

    /// Queues the end of the operation, which enters its outcome in the status.
    pub fn end(&self) -> Result<()> {
        let args = (self.status, self.known(), self.arriving(0), self.sums.checked as u64);
        // SAFETY: the kernel reads the sums, and writes the status and the count of failures.
        Ok(unsafe { self.stream.launch(&self.kernels.end, one_thread(), args) }?)
    }
}

fn one_thread() -> LaunchConfig {
    LaunchConfig::new(1, 1)
}

#[cfg(test)]
mod tests;
