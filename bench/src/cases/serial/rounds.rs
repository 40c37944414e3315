//! Rounds of three small kernels, the last of which decides whether another round follows.
//!
//! cuda-rs tests the flag on the device. C waits for each round, and tests the flag on the host.
//! The target is against `c`, which copies the flag there. `c-pinned-flag` is the quickest host
//! loop that we know, and has no target.

use std::ptr::null_mut;

use cuda_rs::{AsRaw, DeviceBuffer, In, InOut, LaunchConfig, Module, Stream};
use cuda_sys::cuGraphExecDestroy;

use super::Modules;
use crate::api::c::{Owned, call};
use crate::api::{IN_C, OURS};
use crate::ffi::{self, bench_capture_round, bench_repeat};
use crate::timing::{Contender, Times, Trial, compare_times, time};
use crate::{Bench, Result, data};

const WIDTH: usize = 256;

type Mix = (In<u32>, InOut<u32>);
type EndRound = (In<u32>, InOut<u32>, InOut<u32>);

/// How C's flag reaches the host.
#[derive(Clone, Copy)]
enum Flag {
    /// The kernel writes it to pinned memory, which is the quicker way.
    Pinned,
    /// It is in device memory, as cuda-rs's is, and each round ends with a copy.
    Copied,
}

/// The loop's input, and what it must leave.
struct Problem {
    rounds: u32,
    input: Vec<u32>,
    output: Vec<u32>,
    /// The sum of the first element after each round.
    sum: u32,
}

impl Problem {
    fn random(rounds: u32) -> Self {
        let input = data::words(WIDTH);
        let mut output = input.clone();
        let mut sum = 0_u32;
        for _ in 0..rounds {
            output = mix(&mix(&output));
            sum = sum.wrapping_add(output[0]);
        }
        Self { rounds, input, output, sum }
    }
}

/// What the kernel of this name computes.
fn mix(from: &[u32]) -> Vec<u32> {
    let next = |index: usize| from[(index + 1) % WIDTH];
    let mixed = |index: usize| from[index].wrapping_mul(0x9e37_79b1).wrapping_add(next(index) >> 7);
    (0..WIDTH).map(mixed).collect()
}

struct Buffers {
    x: DeviceBuffer<u32>,
    y: DeviceBuffer<u32>,
    /// The rounds that are left, and the sum.
    state: DeviceBuffer<u32>,
}

impl Buffers {
    fn new(stream: &Stream) -> Result<Self> {
        Ok(Self { x: stream.zeros(WIDTH)?, y: stream.zeros(WIDTH)?, state: stream.zeros(2)? })
    }

    /// Blocks until they hold the problem's input.
    fn reset(&mut self, stream: &Stream, problem: &Problem) -> Result<()> {
        stream.copy(&problem.input, &mut self.x)?;
        stream.copy(&[problem.rounds, 0], &mut self.state)?;
        Ok(stream.synchronize()?)
    }

    fn verify(&self, stream: &Stream, problem: &Problem) -> Result<()> {
        ensure!(stream.download(&self.x)? == problem.output, "the loop's output is wrong");
        ensure!(stream.download(&self.state)? == [0, problem.sum], "the loop's sum is wrong");
        Ok(())
    }
}

pub fn measure(bench: &Bench) -> Result<Vec<Times>> {
    let modules = Modules::compile(&bench.gpu)?;
    let problem = Problem::random(bench.size(1000, 5));
    let contenders = [
        Contender::new(OURS, || on_device(bench, &modules.checked, &problem)),
        Contender::new(IN_C, || on_host(bench, &modules.plain, &problem, Flag::Copied)),
        Contender::new("c-pinned-flag", || on_host(bench, &modules.plain, &problem, Flag::Pinned)),
    ];
    Ok(compare_times(bench.plan(3, 7), &contenders)?.into())
}

fn on_device(bench: &Bench, module: &Module, problem: &Problem) -> Result<impl Trial<1>> {
    let mix = module.checked_kernel::<Mix>("mix")?;
    let end_round = module.checked_kernel::<EndRound>("end_round")?;
    let stream = bench.gpu.stream()?;
    let mut buffers = Buffers::new(&stream)?;
    let mut flag = stream.zeros::<u32>(1)?;

    let Buffers { x, y, state } = &mut buffers;
    let block = LaunchConfig::new(1, WIDTH as u32);
    let (mut graph, ()) = bench.gpu.record(|stream| {
        stream.repeat_while(&mut flag, |stream, flag| {
            stream.run(&mix, block, (&*x, &mut *y))?;
            stream.run(&mix, block, (&*y, &mut *x))?;
            stream.run(&end_round, LaunchConfig::new(1, 1), (&*x, &mut *state, flag))
        })
    })?;
    Ok(move || {
        stream.fill(&mut flag, 1)?;
        buffers.reset(&stream, problem)?;
        let all = time(1, |_| {
            stream.run_graph(&mut graph)?;
            Ok(stream.synchronize()?)
        })?;
        buffers.verify(&stream, problem)?;
        Ok([all])
    })
}

fn on_host(bench: &Bench, module: &Module, problem: &Problem, flag: Flag) -> Result<impl Trial<1>> {
    let stream = bench.gpu.stream()?;
    let mut buffers = Buffers::new(&stream)?;
    let mut host_flag = bench.gpu.pinned::<u32>(1)?;
    let device_flag = stream.zeros::<u32>(1)?;
    let mut round = ffi::Round {
        mix: module.kernel::<Mix>("mix")?.as_raw(),
        end_round: module.kernel::<EndRound>("end_round")?.as_raw(),
        x: buffers.x.address(),
        y: buffers.y.address(),
        state: buffers.state.address(),
        flag: match flag {
            Flag::Pinned => host_flag.address(),
            Flag::Copied => device_flag.address(),
        },
        host_flag: host_flag.address(),
        width: WIDTH as u32,
    };
    stream.synchronize()?;
    let mut raw = null_mut();
    // SAFETY: the module is alive, and nothing else uses the stream. The new graph is ours.
    let graph = unsafe {
        call!(bench_capture_round(&mut round, stream.as_raw(), &mut raw))?;
        Owned::new(raw, cuGraphExecDestroy)
    };
    Ok(move || {
        let _alive = &device_flag;
        host_flag.write()?[0] = 1;
        buffers.reset(&stream, problem)?;
        let flag = host_flag.address() as *const u32;
        // SAFETY: the trial keeps the buffers, whose sizes match the launches. The host reaches the
        // flag at the same address, and each round is waited for.
        let all = time(1, |_| unsafe { call!(bench_repeat(stream.as_raw(), graph.raw(), flag)) })?;
        buffers.verify(&stream, problem)?;
        Ok([all])
    })
}
