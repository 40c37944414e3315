//! Two ranks' kernels, with the test in NCCL's place: it delivers their sums, or stale ones.

use std::time::Duration;

use cuda_rs::{Device, DeviceBuffer, HostBuffer};

use super::*;
use crate::Error;
use crate::status::Status;

const ONE_OF_EACH: Sums = Sums { checked: 1, sent: 1 };

struct Rank {
    kernels: Kernels,
    stream: Stream,
    member: Member,
    status: Status,
    failures: HostBuffer<u64>,
    known_failures: Option<u64>,
    scratch: DeviceBuffer<u64>,
}

impl Rank {
    fn pair() -> Result<[Self; 2]> {
        Ok([Self::new(0)?, Self::new(1)?])
    }

    fn new(rank: usize) -> Result<Self> {
        let gpu = Device::get(0)?.context()?;
        let stream = gpu.stream()?;
        let member = Member::new(rank, 2);
        let failures = gpu.pinned(1)?;
        Ok(Self {
            kernels: Kernels::load(&gpu)?,
            member,
            status: Status::new(&gpu, failures.address())?,
            failures,
            known_failures: None,
            scratch: stream.zeros(member.counters() + 3)?,
            stream,
        })
    }

    fn agreement(&self) -> Agreement<'_> {
        Agreement {
            kernels: &self.kernels,
            stream: &self.stream,
            member: self.member,
            status: self.status.address(),
            known_failures: self.known_failures,
            scratch: self.scratch.address(),
            sums: ONE_OF_EACH,
        }
    }

    fn sum(&self, index: usize) -> Result<u64> {
        Ok(self.stream.download(&self.scratch)?[self.member.counters() + index])
    }

    fn vote(&self) -> Result<u64> {
        self.agreement().begin()?;
        self.agreement().vote()?;
        self.sum(0)
    }

    /// The signature of a message to the other rank.
    fn send(&self, bytes: &[u8]) -> Result<u64> {
        let data = self.stream.upload(bytes)?;
        let peer = 1 - self.member.rank;
        let message = Message { address: data.address(), bytes: bytes.len(), peer };
        self.agreement().begin()?;
        // SAFETY: the data is this stream's, and lives until the download.
        unsafe { self.agreement().sign_sent(0, message) }?;
        self.sum(2)
    }

    /// Receives a message at an odd address.
    fn receive(&mut self, bytes: &[u8], signature: u64) -> Result<()> {
        let data = self.stream.upload(&[&[0], bytes].concat())?;
        let peer = 1 - self.member.rank;
        let message = Message { address: data.address() + 1, bytes: bytes.len(), peer };
        self.agreement().begin()?;
        // SAFETY: the data is this stream's, and lives until the wait.
        unsafe { self.agreement().sign_received(0, message) }?;
        self.end(signature)
    }

    /// Ends an operation in which this sum has arrived.
    fn end(&mut self, sum: u64) -> Result<()> {
        let first = self.member.counters();
        self.stream.fill(&mut self.scratch.slice_mut(first..first + 1)?, sum)?;
        self.agreement().end()?;
        self.stream.synchronize()?;
        self.status.check()
    }

    fn time_out(&self) {
        self.status.stop(&Error::Timeout { timeout: Duration::ZERO });
    }
}

#[test]
fn a_stale_vote_fails_the_operation_and_every_later_one() -> Result<()> {
    let [mut ours, theirs] = Rank::pair()?;
    let stale = theirs.vote()?;
    ours.end(ours.vote()?.wrapping_add(stale))?;
    assert!(matches!(ours.end(ours.vote()?.wrapping_add(stale)), Err(Error::PeerFailed)));
    assert_eq!(ours.vote()?, 0);
    assert!(ours.end(ours.sum(1)?).is_err());
    assert_eq!(ours.failures.read()?[0], 1);
    Ok(())
}

#[test]
fn a_stopped_rank_fails_on_every_rank() -> Result<()> {
    let [mut ours, mut theirs] = Rank::pair()?;
    theirs.time_out();
    let total = ours.vote()?.wrapping_add(theirs.vote()?);
    assert!(matches!(ours.end(total), Err(Error::PeerFailed)));
    assert!(matches!(theirs.end(total), Err(Error::Timeout { .. })));
    Ok(())
}

#[test]
fn a_damaged_input_fails_its_operation_on_every_rank_and_no_earlier_one() -> Result<()> {
    let [mut ours, mut theirs] = Rank::pair()?;
    for operation in [2, 1, 3] {
        theirs.status.outcomes().mark_damaged_input(operation);
    }
    let total = ours.vote()?.wrapping_add(theirs.vote()?);
    ours.end(total)?;
    theirs.end(total)?;

    let total = ours.vote()?.wrapping_add(theirs.vote()?);
    assert!(matches!(ours.end(total), Err(Error::PeerFailed)));
    assert!(matches!(theirs.end(total), Err(Error::DamagedInput)));
    Ok(())
}

#[test]
fn a_captured_operation_fails_on_every_rank_once_another_communicator_has() -> Result<()> {
    let [mut ours, mut theirs] = Rank::pair()?;
    theirs.known_failures = Some(0);
    // This is about the next tracked operation.
    theirs.status.outcomes().mark_damaged_input(0);
    let total = ours.vote()?.wrapping_add(theirs.vote()?);
    ours.end(total)?;
    theirs.end(total)?;

    theirs.failures.write()?[0] = 1;
    let total = ours.vote()?.wrapping_add(theirs.vote()?);
    assert!(matches!(ours.end(total), Err(Error::PeerFailed)));
    assert!(matches!(theirs.end(total), Err(Error::DamagedInput)));
    Ok(())
}

#[test]
fn a_damaged_message_is_refused() -> Result<()> {
    let [mut receiver, sender] = Rank::pair()?;
    sender.status.outcomes().mark_damaged_input(0);
    assert!(matches!(receiver.receive(b"data", sender.send(b"data")?), Err(Error::PeerFailed)));
    Ok(())
}

#[test]
fn a_whole_message_is_accepted_at_any_length_and_alignment() -> Result<()> {
    let [mut receiver, sender] = Rank::pair()?;
    for len in [1, 7, 8, 9, 2049, 5003] {
        let bytes = Vec::from_iter((0..len).map(|index| (index * 7) as u8));
        assert!(receiver.receive(&bytes, sender.send(&bytes)?).is_ok(), "{len} bytes");
    }
    Ok(())
}

#[test]
fn a_changed_or_reordered_message_is_refused() -> Result<()> {
    let sent = Vec::from_iter(0..21);
    let changes: [fn(&mut [u8]); 3] =
        [|bytes| bytes[0] ^= 1, |bytes| bytes[20] = 0, |bytes| bytes[..16].rotate_left(8)];
    for change in changes {
        let [mut receiver, sender] = Rank::pair()?;
        let mut received = sent.clone();
        change(&mut received);
        assert!(matches!(receiver.receive(&received, sender.send(&sent)?), Err(Error::PeerFailed)));
    }
    Ok(())
}

#[test]
fn an_earlier_message_or_a_stopped_ranks_is_refused() -> Result<()> {
    let [mut receiver, sender] = Rank::pair()?;
    let signature = sender.send(b"data")?;
    receiver.receive(b"data", signature)?;
    assert!(matches!(receiver.receive(b"data", signature), Err(Error::PeerFailed)));

    let [mut receiver, sender] = Rank::pair()?;
    sender.time_out();
    assert!(matches!(receiver.receive(b"data", sender.send(b"data")?), Err(Error::PeerFailed)));
    Ok(())
}
