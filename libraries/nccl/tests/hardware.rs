//! Two ranks on one real GPU. Each is a process that runs the same test, and NCCL takes them for
//! two machines, which it connects over the loopback interface.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use cuda_nccl::*;
use cuda_rs::half::bf16;
use cuda_rs::{Context, Device, DeviceBuffer, Stream};

const RANK: &str = "TEST_RANK";
const TIMEOUT: Duration = Duration::from_secs(4);
const LEN: usize = 1000;

/// Runs `body` in so many processes, as ranks of a group of two. Only rank 0 need succeed, unless
/// `all_succeed`.
fn in_processes(
    count: usize,
    all_succeed: bool,
    body: impl Fn(&Context, UniqueId, usize) -> Result<()>,
) {
    if let Ok(rank) = env::var(RANK) {
        let (rank, mut bytes) = (rank.parse().unwrap(), [0; 128]);
        if rank == 0 {
            bytes = UniqueId::new().unwrap().to_bytes();
            println!("\nid {}", bytes.map(|byte| byte.to_string()).join(" "));
        } else {
            std::io::stdin().read_exact(&mut bytes).unwrap();
        }
        let gpu = Device::get(0).unwrap().context().unwrap();
        return body(&gpu, UniqueId::from_bytes(bytes), rank).unwrap();
    }
    let start = |rank: usize| {
        // A hang fails the test.
        let mut command = Command::new("timeout");
        command.args(["-s", "KILL", "40"]).arg(env::current_exe().unwrap());
        command.args([
            thread::current().name().unwrap(),
            "--exact",
            "--include-ignored",
            "--nocapture",
        ]);
        command.env(RANK, rank.to_string()).env("NCCL_HOSTID", format!("host-{rank}"));
        command.envs([
            ("NCCL_SOCKET_IFNAME", "lo"),
            ("NCCL_NET", "Socket"),
            ("NCCL_IB_DISABLE", "1"),
        ]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
    };
    let mut ranks = Vec::from_iter((0..count).map(start));
    let mut lines = BufReader::new(ranks[0].stdout.take().unwrap()).lines().map_while(|it| it.ok());
    let id = lines.find_map(|line| line.strip_prefix("id ").map(String::from)).unwrap();
    let bytes = Vec::from_iter(id.split(' ').map(|byte| byte.parse::<u8>().unwrap()));
    ranks[1..].iter_mut().for_each(|rank| rank.stdin.take().unwrap().write_all(&bytes).unwrap());
    lines.for_each(|line| println!("{line}"));
    let ends =
        Vec::from_iter(ranks.into_iter().map(|rank| rank.wait_with_output().unwrap().status));
    assert!(ends[0].success() && (!all_succeed || ends.iter().all(|it| it.success())), "{ends:?}");
}

fn join(gpu: &Context, id: UniqueId, rank: usize) -> Result<Communicator> {
    // SAFETY: both ranks run the same test.
    unsafe { Communicator::new(gpu, id, rank, 2, TIMEOUT) }
}

/// Every operation on `input`, which has `LEN` elements.
fn step(
    ranks: &Communicator,
    stream: &Stream,
    input: &DeviceBuffer<i32>,
) -> Result<[DeviceBuffer<i32>; 5]> {
    let (side, peer) = (stream.fork()?, 1 - ranks.rank());
    let [mut sum, mut root] = [stream.upload(input)?, stream.upload(input)?];
    let [mut all, mut half, mut theirs] =
        [stream.zeros(2 * LEN)?, stream.zeros(LEN / 2)?, stream.zeros(LEN)?];
    ranks.all_reduce(stream, &mut sum, Reduction::Sum)?;
    ranks.all_gather(&side, input, &mut all)?;
    ranks.reduce_scatter(stream, input, &mut half, Reduction::Maximum)?;
    ranks.broadcast(&side, &mut root, 1)?;
    ranks.exchange(stream, Exchange::new().send(input, peer)?.receive(&mut theirs, peer)?)?;
    Ok([sum, all, half, root, theirs])
}

#[test]
#[ignore = "needs a real GPU"]
fn every_operation_gives_the_right_values_run_and_replayed() {
    in_processes(2, true, |gpu, id, rank| {
        let (ranks, stream) = (join(gpu, id, rank)?, gpu.stream()?);
        let values = |rank: usize, round: i32| {
            Vec::from_iter((0..LEN as i32).map(|it| it * (1 + rank as i32) + round))
        };
        let check = |outputs: &[DeviceBuffer<i32>; 5], round| -> Result<()> {
            let (low, high) = (values(0, round), values(1, round));
            let sum = Vec::from_iter(low.iter().zip(&high).map(|(a, b)| a + b));
            let half = high[rank * LEN / 2..][..LEN / 2].to_vec();
            let expected = [sum, [&low[..], &high].concat(), half, high, values(1 - rank, round)];
            assert!(outputs.each_ref().map(|it| stream.download(it).unwrap()) == expected);
            ranks.check()
        };
        let mut input = stream.upload(&values(rank, 0))?;
        check(&step(&ranks, &stream, &input)?, 0)?;
        let (mut graph, outputs) = gpu.record(|stream| step(&ranks, stream, &input))?;
        for round in 1..4 {
            stream.upload_into(&values(rank, round), &mut input)?;
            // SAFETY: the graph keeps its communicator.
            unsafe { stream.replay(&mut graph) }?;
            check(&outputs, round)?;
        }

        let mut halves = stream.upload(&[bf16::from_f32(1.0 + 2.0 * rank as f32)])?;
        ranks.all_reduce(&stream, &mut halves, Reduction::Average)?;
        assert_eq!(stream.download(&halves)?[0].to_f32(), 2.0);
        let refused = ranks.all_gather(&stream, &outputs[0], &mut input);
        assert!(matches!(refused, Err(Error::InvalidArgument { .. })));
        drop(ranks);
        // SAFETY: as above.
        unsafe { stream.replay(&mut graph) }?;
        assert_eq!(stream.download(&outputs[0])?[1], 9);
        Ok(())
    });
}

/// Rank 1 does `leave` after one all-reduce, and rank 0 must get an error from its second.
fn lose_a_peer(is_replayed: bool, leave: fn()) {
    in_processes(2, false, |gpu, id, rank| {
        let (ranks, stream) = (join(gpu, id, rank)?, gpu.stream()?);
        let mut values = stream.zeros::<f32>(LEN)?;
        let mut reduce = |stream: &Stream| ranks.all_reduce(stream, &mut values, Reduction::Sum);
        reduce(&stream).and_then(|()| ranks.synchronize(&stream))?;
        let mut graph = is_replayed.then(|| gpu.record(&mut reduce)).transpose()?;
        if rank == 1 {
            thread::sleep(Duration::from_millis(300));
            leave();
        }
        let start = Instant::now();
        let queued = match &mut graph {
            // SAFETY: the graph keeps its communicator.
            Some((graph, ())) => unsafe { stream.replay(graph) }.map_err(Error::from),
            None => reduce(&stream),
        };
        let error = queued.and_then(|()| ranks.synchronize(&stream)).unwrap_err();
        println!("after {:?}: {error}", start.elapsed());
        assert!(matches!(error, Error::Timeout { .. } | Error::Library { .. }));
        assert!(reduce(&stream).is_err());
        stream.fill(&mut values, 7.0)?;
        assert_eq!(stream.download(&values)?, [7.0; LEN]);
        Ok(())
    });
}

fn be_killed() {
    Command::new("kill").args(["-KILL", &std::process::id().to_string()]).status().unwrap();
}

fn stall() {
    thread::sleep(TIMEOUT + Duration::from_secs(1));
    be_killed();
}

#[test]
#[ignore = "needs a real GPU"]
fn a_killed_peer_gives_an_error() {
    lose_a_peer(false, be_killed);
}

#[test]
#[ignore = "needs a real GPU"]
fn a_peer_that_stalls_gives_an_error_in_a_replay_too() {
    lose_a_peer(true, stall);
}

#[test]
#[ignore = "needs a real GPU"]
fn a_peer_that_never_comes_gives_a_timeout() {
    in_processes(1, true, |gpu, id, rank| {
        assert!(matches!(join(gpu, id, rank), Err(Error::Timeout { .. })));
        Ok(())
    });
}

#[test]
#[ignore = "needs a real GPU"]
fn the_contexts_of_one_process_form_a_group() {
    in_processes(1, true, |gpu, _, _| {
        // SAFETY: there is only one rank.
        let ranks = unsafe { Communicator::for_contexts(std::slice::from_ref(gpu), TIMEOUT) }?;
        let stream = gpu.stream()?;
        let (part, mut whole) = (stream.upload(&[1u16, 2])?, stream.zeros(2)?);
        ranks[0].all_gather(&stream, &part, &mut whole)?;
        assert_eq!(stream.download(&whole)?, [1, 2]);
        Ok(())
    });
}
