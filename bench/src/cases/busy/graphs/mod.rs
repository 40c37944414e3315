//! The host's time for graphs with many forks, nodes or buffers, which should grow as C's does.

mod api;

use api::Graphs;

use super::support::{compare_long, read};
use crate::api::contenders;
use crate::timing::{Times, Trial, compare_times, time};
use crate::{Bench, Result};

/// Buffers of one word, and the count that each should have reached.
struct Counters<A: Graphs> {
    buffers: Vec<A::Buffer>,
    expected: usize,
}

impl<A: Graphs> Counters<A> {
    fn new(api: &A, stream: &A::Stream, count: usize) -> Result<Self> {
        let buffers = (0..count).map(|_| api.zeros(stream, 4)).collect::<Result<_>>()?;
        Ok(Self { buffers, expected: 0 })
    }

    /// Waits for the stream, and fails unless each count has grown by `added` since the last check.
    fn check(&mut self, api: &A, stream: &A::Stream, added: usize) -> Result<()> {
        self.expected += added;
        for buffer in &self.buffers {
            let found = read(api, stream, buffer, 1)?[0] as usize;
            ensure!(found == self.expected, "a count is {found}, not {}", self.expected);
        }
        Ok(())
    }
}

pub fn forks(bench: &Bench) -> Result<Vec<Times>> {
    let forks = bench.size(20_000, 20);
    let contenders = contenders!(pair bench.libraries, |api| recordings(api, forks));
    compare_long(bench, &contenders)
}

fn recordings<A: Graphs>(api: &A, forks: usize) -> Result<impl Trial<1>> {
    let stream = api.stream()?;
    let mut counters = Counters::new(api, &stream, 2)?;
    Ok(move || {
        let mut graph = None;
        let all = time(1, |_| api.forks(&mut counters.buffers, forks).map(|it| graph = Some(it)))?;
        let mut graph = graph.expect("the timed call has succeeded");
        // SAFETY: the counters hold a word each, and the check waits for the replay.
        unsafe { api.replay(&stream, &mut graph) }?;
        counters.check(api, &stream, forks).map(|()| [all])
    })
}

pub fn update(bench: &Bench) -> Result<Vec<Times>> {
    let nodes = bench.size(30_000, 30);
    let contenders = contenders!(pair bench.libraries, |api| updates(api, nodes));
    compare_long(bench, &contenders)
}

/// Each branch has a counter of its own, and each trial moves all nodes to the spare counters.
fn updates<A: Graphs>(api: &A, nodes: usize) -> Result<impl Trial<1>> {
    const BRANCHES: usize = 2;
    let stream = api.stream()?;
    let mut current = Counters::new(api, &stream, BRANCHES)?;
    let mut spare = Counters::new(api, &stream, BRANCHES)?;
    let mut graph = api.chains(&mut current.buffers, nodes, BRANCHES)?;
    // The driver may do less for a graph that has never run, so every trial follows a replay.
    // SAFETY: the counters hold a word each, and the check waits for the replay.
    unsafe { api.replay(&stream, &mut graph) }?;
    current.check(api, &stream, nodes / BRANCHES)?;
    Ok(move || {
        std::mem::swap(&mut current, &mut spare);
        let all = time(1, |_| api.update(&mut graph, &mut current.buffers))?;
        // SAFETY: the counters hold a word each, and the check waits for the replay.
        unsafe { api.replay(&stream, &mut graph) }?;
        current.check(api, &stream, nodes / BRANCHES)?;
        spare.check(api, &stream, 0).map(|()| [all])
    })
}

pub fn buffers(bench: &Bench) -> Result<Vec<Times>> {
    let buffers = bench.size(1000, 10);
    let contenders = contenders!(pair bench.libraries, |api| replays(api, buffers));
    Ok(compare_times(bench.plan(5, 6), &contenders)?.into())
}

/// Times the call that queues a replay of one chain of nodes, each with a counter of its own.
fn replays<A: Graphs>(api: &A, buffers: usize) -> Result<impl Trial<1>> {
    const REPLAYS: usize = 15;
    let stream = api.stream()?;
    let mut counters = Counters::new(api, &stream, buffers)?;
    let mut scratch = api.zeros(&stream, 4)?;
    let mut graph = api.shared_chain(&mut scratch, &mut counters.buffers)?;
    Ok(move || {
        let _alive = &scratch;
        let mut once = || {
            // SAFETY: the buffers hold a word each, and the next line waits for the replay.
            let call = time(1, |_| unsafe { api.replay(&stream, &mut graph) })?;
            api.synchronize(&stream).map(|()| call)
        };
        // The last check used every buffer outside the graph, which the next replay has to follow.
        once()?;
        let all = (0..REPLAYS).map(|_| once()).sum::<Result<f64>>()?;
        counters.check(api, &stream, 1 + REPLAYS).map(|()| [all / REPLAYS as f64])
    })
}
