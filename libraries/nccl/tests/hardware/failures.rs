//! A peer that dies or is late. No rank may read wrong values as `Ok`.

use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use cuda_nccl::*;
use cuda_rs::{Context, DeviceBuffer, Stream};

use crate::{LEN, another_id, in_processes, join};

const SHORT_TIMEOUT: Duration = Duration::from_millis(1500);

#[derive(Clone, Copy, Debug)]
enum Operation {
    AllReduce,
    /// From rank 0, which needs nothing from rank 1.
    Broadcast,
    Exchange,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Direct,
    Replayed,
}

impl Operation {
    fn queue(
        self,
        ranks: &Communicator,
        stream: &Stream,
        input: &DeviceBuffer<u32>,
        output: &mut DeviceBuffer<u32>,
    ) -> Result<()> {
        let peer = 1 - ranks.rank();
        stream.copy(input, output)?;
        match self {
            Self::AllReduce => ranks.all_reduce(stream, output, Reduction::Sum),
            Self::Broadcast => ranks.broadcast(stream, output, 0),
            Self::Exchange => {
                ranks.exchange(stream, Exchange::new().send(input, peer)?.receive(output, peer)?)
            }
        }
    }

    fn result(self, rank: usize, round: u32) -> u32 {
        match self {
            Self::AllReduce => input_of(0, round) + input_of(1, round),
            Self::Broadcast => input_of(0, round),
            Self::Exchange => input_of(1 - rank, round),
        }
    }
}

fn input_of(rank: usize, round: u32) -> u32 {
    1000 * (rank as u32 + 1) + round
}

/// Runs rounds of one operation, with nothing waiting between them. Rank 1 does `leave` after the
/// first few.
fn lose_a_peer(
    gpu: &Context,
    ranks: Communicator,
    (operation, way): (Operation, Way),
    leave: fn(),
) -> Result<()> {
    const SOUND_ROUNDS: u32 = 3;
    const ROUNDS: u32 = 15;
    let stream = gpu.stream()?;
    let rank = ranks.rank();
    let mut input = stream.zeros(LEN)?;
    let mut output = stream.zeros(LEN)?;
    let mut graph = None;
    if way == Way::Replayed {
        graph = Some(gpu.record(|stream| operation.queue(&ranks, stream, &input, &mut output))?.0);
    }

    let start = Instant::now();
    let mut results = Vec::new();
    for round in 0..ROUNDS {
        if rank == 1 && round == SOUND_ROUNDS {
            ranks.synchronize(&stream)?;
            leave();
        }
        stream.fill(&mut input, input_of(rank, round))?;
        match &mut graph {
            Some(graph) => stream.run_graph(graph)?,
            None if operation.queue(&ranks, &stream, &input, &mut output).is_ok() => {}
            None => break,
        }
        results.push(stream.upload(&output)?);
    }
    let error = ranks.synchronize(&stream).unwrap_err();
    eprintln!("rank {rank}, {operation:?}, {way:?}, after {:?}: {error}", start.elapsed());
    assert!(operation.queue(&ranks, &stream, &input, &mut output).is_err());
    drop((graph, ranks));

    assert!(results.len() >= SOUND_ROUNDS as usize);
    for (round, result) in (0..).zip(&results) {
        match stream.download(result) {
            Ok(values) => {
                assert!(values == [operation.result(rank, round); LEN], "round {round}");
                // The late rank may get what was sent to it in time.
                assert!(round < SOUND_ROUNDS || rank == 1, "round {round}");
            }
            Err(error) => {
                assert!(matches!(error, cuda_rs::Error::Library { .. }), "{error}");
                assert!(round >= SOUND_ROUNDS, "round {round}: {error}");
            }
        }
    }
    stream.fill(&mut output, 7)?;
    assert_eq!(stream.download(&output)?, [7; LEN]);
    Ok(())
}

fn be_killed() {
    thread::sleep(Duration::from_millis(300));
    Command::new("kill").args(["-KILL", &std::process::id().to_string()]).status().unwrap();
}

fn kill_a_peer(operation: Operation, way: Way) {
    in_processes(2, false, |gpu, id, rank| {
        lose_a_peer(gpu, join(gpu, id, rank)?, (operation, way), be_killed)
    });
}

#[test]
#[ignore = "needs a real GPU"]
fn a_killed_peer_fails_a_collective() {
    kill_a_peer(Operation::AllReduce, Way::Direct);
}

#[test]
#[ignore = "needs a real GPU"]
fn a_killed_peer_fails_a_replayed_collective() {
    kill_a_peer(Operation::AllReduce, Way::Replayed);
}

#[test]
#[ignore = "needs a real GPU"]
fn a_killed_peer_fails_an_exchange() {
    kill_a_peer(Operation::Exchange, Way::Direct);
}

#[test]
#[ignore = "needs a real GPU"]
fn a_killed_peer_fails_a_replayed_exchange() {
    kill_a_peer(Operation::Exchange, Way::Replayed);
}

/// The replays have more messages than NCCL can hand to its network thread once that has ended.
#[test]
#[ignore = "needs a real GPU"]
fn replays_that_are_queued_behind_a_failure_end() {
    in_processes(2, false, |gpu, id, rank| {
        let stream = gpu.stream()?;
        let ranks = join(gpu, id, rank)?;
        let sent = stream.zeros::<u32>(1)?;
        let mut received = Vec::from_iter((0..50).map(|_| stream.zeros::<u32>(1).unwrap()));
        let (mut graph, ()) = gpu.record(|stream| {
            let mut group = Exchange::new();
            for buffer in &mut received {
                group = group.send(&sent, 1 - rank)?.receive(buffer, 1 - rank)?;
            }
            ranks.exchange(stream, group)
        })?;
        let mut replay = || stream.run_graph(&mut graph);
        replay()?;
        assert_eq!(stream.download(&received[0])?, [0]);
        if rank == 1 {
            be_killed();
        }
        for _ in 0..30 {
            replay()?;
        }
        assert!(matches!(stream.download(&received[0]), Err(cuda_rs::Error::Library { .. })));
        Ok(())
    });
}

#[test]
#[ignore = "needs a real GPU"]
fn a_late_peer_gives_neither_rank_wrong_values() {
    let cases = [
        (Operation::AllReduce, Way::Direct),
        (Operation::AllReduce, Way::Replayed),
        (Operation::Broadcast, Way::Replayed),
        (Operation::Exchange, Way::Direct),
        (Operation::Exchange, Way::Replayed),
    ];
    in_processes(2, true, |gpu, id, rank| {
        // This communicator outlives the failures of the others.
        let control = join(gpu, id, rank)?;
        for case in cases {
            let id = another_id(&control, &gpu.stream()?)?;
            // SAFETY: both ranks run the same test.
            let ranks = unsafe { Communicator::new(gpu, id, rank, 2, SHORT_TIMEOUT) }?;
            lose_a_peer(gpu, ranks, case, || thread::sleep(SHORT_TIMEOUT.mul_f32(1.1)))?;
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs a real GPU"]
fn a_peer_that_never_comes_gives_a_timeout() {
    in_processes(1, true, |gpu, id, rank| {
        // SAFETY: the other rank never comes.
        let joined = unsafe { Communicator::new(gpu, id, rank, 2, SHORT_TIMEOUT) };
        assert!(matches!(joined, Err(Error::Timeout { .. })));
        Ok(())
    });
}
