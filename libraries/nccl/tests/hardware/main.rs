//! Two ranks on one real GPU. Each is a process that runs the same test, and NCCL takes them for
//! two machines, which it connects over the loopback interface.

mod cost;
mod damage;
mod failures;
mod results;

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use cuda_nccl::*;
use cuda_rs::{Context, Device, Stream};

const RANK: &str = "TEST_RANK";
const TIMEOUT: Duration = Duration::from_secs(10);
const LEN: usize = 1000;

/// Runs `body` in so many processes, as ranks of a group of two. Only rank 0 need succeed, unless
/// `all_succeed`.
fn in_processes(
    count: usize,
    all_succeed: bool,
    body: impl Fn(&Context, UniqueId, usize) -> Result<()>,
) {
    if let Ok(rank) = env::var(RANK) {
        let rank = rank.parse().unwrap();
        let mut bytes = [0; 128];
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
    let mut lines =
        BufReader::new(ranks[0].stdout.take().unwrap()).lines().map_while(|line| line.ok());
    let id = lines.find_map(|line| line.strip_prefix("id ").map(String::from)).unwrap();
    let bytes = Vec::from_iter(id.split(' ').map(|byte| byte.parse::<u8>().unwrap()));
    for rank in &mut ranks[1..] {
        rank.stdin.take().unwrap().write_all(&bytes).unwrap();
    }
    for line in lines {
        println!("{line}");
    }
    let ends =
        Vec::from_iter(ranks.into_iter().map(|rank| rank.wait_with_output().unwrap().status));
    assert!(
        ends[0].success() && (!all_succeed || ends.iter().all(|end| end.success())),
        "{ends:?}"
    );
}

fn join(gpu: &Context, id: UniqueId, rank: usize) -> Result<Communicator> {
    // SAFETY: both ranks run the same test.
    unsafe { Communicator::new(gpu, id, rank, 2, TIMEOUT) }
}

/// Rank 0's new id, for a further group of the same ranks.
fn another_id(ranks: &Communicator, stream: &Stream) -> Result<UniqueId> {
    let bytes = if ranks.rank() == 0 { UniqueId::new()?.to_bytes() } else { [0; 128] };
    let mut bytes = stream.upload(&bytes[..])?;
    ranks.broadcast(stream, &mut bytes, 0)?;
    Ok(UniqueId::from_bytes(stream.download(&bytes)?.try_into().unwrap()))
}
