//! The cost of each fork in a graph with many, and of each round of `record_again` and a replay
//! with no wait. Every node adds one to a counter.
//!
//! Where cuda-rs has temporaries, C has scratch memory that was allocated beforehand. C has an edge
//! for each fork and join, and cuda-rs derives its own.

use std::ptr::null_mut;

use cuda_rs::{AsRaw, DeviceBuffer, Graph, InOut, Kernel, LaunchConfig, Out, Stream};
use cuda_sys::{cuGraphCreate, cuGraphDestroy, cuGraphExecDestroy};

use super::Series;
use crate::api::c::{Owned, call};
use crate::api::{self, IN_C, OURS};
use crate::cases::busy::compare_long;
use crate::ffi::{self, bench_build_forks, bench_rebuild_and_replay, bench_replay};
use crate::timing::{Contender, Trial, time};
use crate::{Bench, Result};

type Counter = DeviceBuffer<u32>;

/// When the trunk waits for its forks.
#[derive(Clone, Copy, PartialEq)]
enum Join {
    Each,
    AtEnd,
}

#[derive(Clone, Copy, PartialEq)]
enum Scratch {
    None,
    Temporary,
}

/// The kernels that count, and whether a count goes by way of scratch memory.
struct Counting {
    increment: Kernel<(InOut<u32>,)>,
    tally: Kernel<(Out<u32>, InOut<u32>)>,
    scratch: Scratch,
}

impl Counting {
    fn increment(&self, stream: &Stream, counter: &mut Counter) -> Result<()> {
        // SAFETY: the kernel's one thread keeps to the word of its counter.
        Ok(unsafe { stream.launch(&self.increment, LaunchConfig::new(1, 1), (counter,)) }?)
    }

    fn count(&self, stream: &Stream, counter: &mut Counter) -> Result<()> {
        if self.scratch == Scratch::None {
            return self.increment(stream, counter);
        }
        let mut scratch = stream.alloc::<u32>(1)?;
        // SAFETY: the kernel's one thread keeps to the two words, and writes the first before it
        // reads it.
        Ok(unsafe { stream.launch(&self.tally, LaunchConfig::new(1, 1), (&mut scratch, counter)) }?)
    }

    fn for_c(&self, scratch: &DeviceBuffer<u32>) -> ffi::Counting {
        ffi::Counting {
            increment: self.increment.as_raw(),
            tally: self.tally.as_raw(),
            scratch: if self.scratch == Scratch::None { 0 } else { scratch.address() },
        }
    }
}

pub fn run(bench: &Bench) -> Result<()> {
    let module = bench.gpu.load(&api::kernels(&bench.gpu)?)?;
    let sizes = bench.size([3000, 30_000], [3, 30]);
    for (scratch, suffix) in [(Scratch::None, ""), (Scratch::Temporary, ", temp.")] {
        let increment = module.kernel("increment")?;
        let counting = &Counting { increment, tally: module.kernel("tally")?, scratch };
        for (join, name) in [(Join::Each, "joined"), (Join::AtEnd, "open")] {
            let mut series = Series::default();
            for forks in sizes {
                let contenders = [
                    Contender::new(OURS, || recorded_forks(bench, counting, forks, join)),
                    Contender::new(IN_C, || built_forks(bench, counting, forks, join)),
                ];
                let times = compare_long(bench, &contenders)?;
                series.print(&format!("fork   {forks:6} {name}{suffix}"), &times[0]);
            }
        }

        let mut series = Series::default();
        for rounds in sizes {
            let contenders = [
                Contender::new(OURS, || recorded_again(bench, counting, rounds)),
                Contender::new(IN_C, || built_again(bench, counting, rounds)),
            ];
            let times = compare_long(bench, &contenders)?;
            series.print(&format!("again  {rounds:6} rounds{suffix}"), &times[0]);
        }
    }
    Ok(())
}

/// Checks a counter, and clears it.
fn take_count(stream: &Stream, counter: &mut Counter, expected: u32) -> Result<()> {
    let found = stream.download(counter)?[0];
    ensure!(found == expected, "a count is {found}, not {expected}");
    Ok(stream.fill(counter, 0)?)
}

/// The trunk counts beside each fork, and once more after the last join.
struct ForkCounters {
    trunk: Counter,
    forks: Vec<Counter>,
}

impl ForkCounters {
    fn new(stream: &Stream, forks: u32) -> Result<Self> {
        let forks = (0..forks).map(|_| stream.zeros(1)).collect::<cuda_rs::Result<_>>()?;
        Ok(Self { trunk: stream.zeros(1)?, forks })
    }

    fn queue(&mut self, stream: &Stream, counting: &Counting, join: Join) -> Result<()> {
        let mut ends = Vec::new();
        for counter in &mut self.forks {
            let fork = stream.fork()?;
            counting.increment(stream, &mut self.trunk)?;
            counting.count(&fork, counter)?;
            match join {
                Join::Each => stream.wait_for(&fork.record()?)?,
                Join::AtEnd => ends.push(fork.record()?),
            }
        }
        for end in &ends {
            stream.wait_for(end)?;
        }
        counting.increment(stream, &mut self.trunk)
    }

    /// Follows one replay.
    fn verify(&mut self, stream: &Stream) -> Result<()> {
        take_count(stream, &mut self.trunk, self.forks.len() as u32 + 1)?;
        for counter in &mut self.forks {
            take_count(stream, counter, 1)?;
        }
        Ok(())
    }
}

fn recorded_forks(
    bench: &Bench,
    counting: &Counting,
    forks: u32,
    join: Join,
) -> Result<impl Trial<1>> {
    let stream = bench.gpu.stream()?;
    let mut counters = ForkCounters::new(&stream, forks)?;
    Ok(move || {
        let mut graph: Option<Graph> = None;
        let each = time(forks, |_| {
            graph = Some(bench.gpu.record(|stream| counters.queue(stream, counting, join))?.0);
            Ok(())
        })?;
        let mut graph = graph.expect("the timed call has succeeded");
        // SAFETY: `Counting` vouches for each launch.
        unsafe { stream.replay(&mut graph) }?;
        counters.verify(&stream)?;
        Ok([each])
    })
}

fn built_forks(
    bench: &Bench,
    counting: &Counting,
    forks: u32,
    join: Join,
) -> Result<impl Trial<1>> {
    let stream = bench.gpu.stream()?;
    let mut counters = ForkCounters::new(&stream, forks)?;
    let addresses = Vec::from_iter(counters.forks.iter().map(DeviceBuffer::address));
    let scratch = stream.zeros(addresses.len())?;
    let mut tail = vec![null_mut(); addresses.len() + 1];
    Ok(move || {
        let mut raw = null_mut();
        // SAFETY: the call only writes its output, which nothing else destroys.
        let graph = unsafe {
            call!(cuGraphCreate(&mut raw, 0))?;
            Owned::new(raw, cuGraphDestroy)
        };
        let mut raw = null_mut();
        // SAFETY: the graph is empty, the arrays are long enough, and the call runs nothing.
        let each = time(forks, |_| unsafe {
            call!(bench_build_forks(
                &counting.for_c(&scratch),
                graph.raw(),
                counters.trunk.address(),
                addresses.as_ptr(),
                addresses.len(),
                (join == Join::Each).into(),
                tail.as_mut_ptr(),
                &mut raw,
            ))
        })?;
        // SAFETY: the executable is new and ours. Each node keeps to its words, which the trial
        // keeps alive, and the replay is waited for.
        unsafe {
            let executable = Owned::new(raw, cuGraphExecDestroy);
            call!(bench_replay(stream.as_raw(), executable.raw(), 1))?;
        }
        counters.verify(&stream)?;
        Ok([each])
    })
}

fn recorded_again(bench: &Bench, counting: &Counting, rounds: u32) -> Result<impl Trial<1>> {
    let stream = bench.gpu.stream()?;
    let mut counter = stream.zeros(1)?;
    let (mut graph, ()) = bench.gpu.record(|stream| counting.count(stream, &mut counter))?;
    Ok(move || {
        let each = time(rounds, |rounds| {
            for _ in 0..rounds {
                graph.record_again(|stream| counting.count(stream, &mut counter))?;
                // SAFETY: `Counting` vouches for the launch.
                unsafe { stream.replay(&mut graph) }?;
            }
            Ok(())
        })?;
        take_count(&stream, &mut counter, rounds)?;
        Ok([each])
    })
}

fn built_again(bench: &Bench, counting: &Counting, rounds: u32) -> Result<impl Trial<1>> {
    let stream = bench.gpu.stream()?;
    let mut counter = stream.zeros(1)?;
    let scratch = stream.zeros(1)?;
    Ok(move || {
        let counting = counting.for_c(&scratch);
        // SAFETY: the node keeps to its two words, and the check on the same stream comes after
        // the replays.
        let each = time(rounds, |rounds| unsafe {
            call!(bench_rebuild_and_replay(&counting, stream.as_raw(), counter.address(), rounds))
        })?;
        take_count(&stream, &mut counter, rounds)?;
        Ok([each])
    })
}
