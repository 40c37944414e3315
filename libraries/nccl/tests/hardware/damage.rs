//! A rank whose checked kernel fails. No rank may read what it wrote as `Ok`.

use cuda_nccl::*;
use cuda_rs::{CheckedKernel, DeviceBuffer, In, InOut, LaunchConfig, Program, Source, Stream};

use crate::{LEN, another_id, in_processes, join};

/// It takes some milliseconds, so that the calls after it are made before it has failed.
const SOURCE: &str = r#"
    extern "C" __global__ void set(const unsigned *at, unsigned *x) {
        for (int i = 0; i < 20; i++) __nanosleep(1000000);
        x[*at] = 1;
    }"#;

const SOUND_ROUNDS: usize = 2;
const ROUNDS: usize = 4;

/// The rank whose kernel overruns, once, after the sound rounds.
const FAULTY_RANK: usize = 1;

type Set = CheckedKernel<(In<u32>, InOut<u32>)>;

#[derive(Clone, Copy, Debug)]
enum Operation {
    AllReduce,
    Average,
    AllGather,
    ReduceScatter,
    Broadcast,
    /// Only the faulty rank sends.
    Send,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    /// The host knows of the violation when it calls the operation.
    AfterWait,
    Direct,
    /// The kernel runs on another stream, before a replay of the operation.
    BeforeReplay,
    InReplay,
}

impl Operation {
    fn queue(
        self,
        ranks: &Communicator,
        stream: &Stream,
        input: &DeviceBuffer<u32>,
    ) -> Result<DeviceBuffer<u32>> {
        let mut output = match self {
            Self::AllGather => stream.zeros(2 * LEN)?,
            Self::ReduceScatter => stream.zeros(LEN / 2)?,
            _ => stream.upload(input)?,
        };
        match self {
            Self::AllReduce => ranks.all_reduce(stream, &mut output, Reduction::Sum),
            Self::Average => ranks.all_reduce(stream, &mut output, Reduction::Average),
            Self::AllGather => ranks.all_gather(stream, input, &mut output),
            Self::ReduceScatter => ranks.reduce_scatter(stream, input, &mut output, Reduction::Sum),
            Self::Broadcast => ranks.broadcast(stream, &mut output, FAULTY_RANK),
            Self::Send if ranks.rank() == FAULTY_RANK => {
                ranks.exchange(stream, Exchange::new().send(input, 0)?)
            }
            Self::Send => {
                ranks.exchange(stream, Exchange::new().receive(&mut output, FAULTY_RANK)?)
            }
        }?;
        Ok(output)
    }

    /// The last element of its result, where each rank's input is its number plus one.
    fn last_element(self) -> u32 {
        match self {
            Self::AllReduce | Self::ReduceScatter => 3,
            Self::Average => 1,
            Self::AllGather | Self::Broadcast | Self::Send => 2,
        }
    }
}

/// Runs rounds of the kernel and the operation in a new group, and checks each round's output.
fn damage_a_round(
    stream: &Stream,
    control: &Communicator,
    set: &Set,
    (operation, way): (Operation, Way),
) -> Result<()> {
    let ranks = join(stream.context(), another_id(control, stream)?, control.rank())?;
    let case = format!("rank {}, {operation:?}, {way:?}", ranks.rank());
    let is_faulty = ranks.rank() == FAULTY_RANK;
    let side = stream.context().stream()?;
    let mut at = stream.zeros(1)?;
    let mut input = stream.zeros(LEN)?;
    let compute = |stream: &Stream, at: &DeviceBuffer<u32>, input: &mut DeviceBuffer<u32>| {
        stream.fill(input, ranks.rank() as u32 + 1)?;
        stream.run(set, LaunchConfig::new(1, 1), (at, input))
    };
    let mut recorded = None;
    if matches!(way, Way::BeforeReplay | Way::InReplay) {
        recorded = Some(stream.context().record(|stream| {
            if way == Way::InReplay {
                compute(stream, &at, &mut input)?;
            }
            operation.queue(&ranks, stream, &input)
        })?);
    }

    let mut results = Vec::new();
    for round in 0..ROUNDS {
        if round == SOUND_ROUNDS {
            // A rank that aborts can take with it what it has sent and a peer has not received yet.
            control.all_reduce(stream, &mut stream.zeros::<u32>(1)?, Reduction::Sum)?;
            control.synchronize(stream)?;
        }
        let overruns = is_faulty && round == SOUND_ROUNDS;
        stream.fill(&mut at, if overruns { LEN as u32 } else { 0 })?;
        match way {
            Way::AfterWait | Way::Direct => compute(stream, &at, &mut input)?,
            Way::BeforeReplay => compute(&side, &at, &mut input)?,
            Way::InReplay => {}
        }
        if way == Way::AfterWait && round <= SOUND_ROUNDS {
            assert_eq!(stream.synchronize().is_err(), overruns, "{case}");
        }
        if let Some((graph, output)) = &mut recorded {
            stream.run_graph(graph)?;
            results.push(stream.upload(&*output)?);
        } else if let Ok(output) = operation.queue(&ranks, stream, &input) {
            results.push(output);
        }
    }

    let error = ranks.synchronize(stream).unwrap_err();
    eprintln!("{case}: {error}");
    assert_eq!(matches!(error, Error::DamagedInput), is_faulty, "{case}");
    assert!(results.len() > SOUND_ROUNDS || !is_faulty, "{case}");
    for result in &results[..SOUND_ROUNDS] {
        assert_eq!(stream.download(result)?.last(), Some(&operation.last_element()), "{case}");
    }
    for (index, result) in results[SOUND_ROUNDS..].iter().enumerate() {
        let read = stream.download(result);
        if !is_faulty {
            assert!(matches!(read, Err(cuda_rs::Error::Library { .. })), "{case}");
        } else if index == 0 {
            assert!(matches!(read, Err(cuda_rs::Error::Violation { .. })), "{case}");
        }
    }
    Ok(())
}

fn damage_each_operation(way: Way) {
    use Operation::*;
    in_processes(2, true, |gpu, id, rank| {
        let set =
            gpu.compile(Program::new(Source::cuda(SOURCE)).checked())?.checked_kernel("set")?;
        // This communicator outlives the failures of the others.
        let control = join(gpu, id, rank)?;
        for operation in [AllReduce, Average, AllGather, ReduceScatter, Broadcast, Send] {
            damage_a_round(&gpu.stream()?, &control, &set, (operation, way))?;
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs a real GPU"]
fn a_known_violation_fails_the_peers_output() {
    damage_each_operation(Way::AfterWait);
}

#[test]
#[ignore = "needs a real GPU"]
fn a_queued_violation_fails_the_peers_output() {
    damage_each_operation(Way::Direct);
}

#[test]
#[ignore = "needs a real GPU"]
fn a_violation_before_a_replay_fails_the_peers_output() {
    damage_each_operation(Way::BeforeReplay);
}

#[test]
#[ignore = "needs a real GPU"]
fn a_violation_in_a_replay_fails_the_peers_output() {
    damage_each_operation(Way::InReplay);
}

#[test]
#[ignore = "needs a real GPU"]
fn damage_in_a_buffer_that_only_receives_fails_no_other_rank() {
    in_processes(2, true, |gpu, id, rank| {
        let stream = gpu.stream()?;
        let module = gpu.compile(Program::new(Source::cuda(SOURCE)).checked())?;
        let set: Set = module.checked_kernel("set")?;
        let ranks = join(gpu, id, rank)?;
        let mut whole = stream.upload(&[7; 4])?;
        let mut part = stream.upload(&[7; 2])?;
        let sound = stream.upload(&[7; 4])?;
        let at = stream.upload(&[if rank == FAULTY_RANK { 4 } else { 0 }])?;
        for buffer in [&mut whole, &mut part] {
            stream.run(&set, LaunchConfig::new(1, 1), (&at, buffer))?;
        }
        ranks.all_gather(&stream, &sound.slice(..2)?, &mut whole)?;
        ranks.reduce_scatter(&stream, &sound, &mut part, Reduction::Sum)?;
        ranks.broadcast(&stream, &mut whole, 0)?;
        if rank == FAULTY_RANK {
            stream.clear_failure(&mut whole)?;
            stream.clear_failure(&mut part)?;
        }
        assert_eq!(stream.download(&whole)?, [7; 4]);
        assert_eq!(stream.download(&part)?, [14; 2]);
        ranks.check()
    });
}
