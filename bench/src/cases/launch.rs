//! Small kernels: launched from one thread, launched from several, and replayed as a graph.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::thread;
use std::time::Instant;

use super::BASELINE;
use crate::api::{Api, IN_C, OURS, Operands, WORDS, entrants};
use crate::race::{Entrant, Times, Turn, race, time};
use crate::{Bench, Result, data};

/// Launches in a timed batch: too few to fill the driver's queue, so that the host's cost shows.
pub const BATCH: u32 = 200;
const THREADS: u32 = 4;
const NODES: u32 = 100;
const REPLAYS: u32 = 10;

/// A fresh stream with operands of its own, and what their sum must be by now.
pub struct Lane<'a, A: Api> {
    api: &'a A,
    operands: Operands<A>,
    pub stream: A::Stream,
    a: Vec<u32>,
    b: Vec<u32>,
    launches: u32,
}

impl<'a, A: Api> Lane<'a, A> {
    pub fn new(api: &'a A) -> Result<Self> {
        let (stream, [a, b]) = (api.stream()?, [WORDS as usize; 2].map(data::words));
        let operands = Operands::new(api, &stream, &a, &b)?;
        Ok(Self { api, operands, stream, a, b, launches: 0 })
    }

    /// Another lane, which reads one of this one's buffers.
    pub fn sibling(&self) -> Result<Self> {
        let (api, stream, b) = (self.api, self.api.stream()?, data::words(WORDS as usize));
        // On the old stream, as the driver's first allocation on a new one takes longer for each
        // that has made any.
        let operands = self.operands.sibling(api, &self.stream, &b)?;
        api.synchronize(&self.stream)?;
        Ok(Self { api, operands, stream, a: self.a.clone(), b, launches: 0 })
    }

    pub fn launch(&mut self, times: u32) -> Result<()> {
        self.launches += times;
        self.api.launch(&self.stream, &mut self.operands, times)
    }

    /// Waits for the launches, and fails unless each has run once.
    pub fn check(&self) -> Result<()> {
        let sum = |(a, b): (&u32, &u32)| a.wrapping_add(*b).wrapping_mul(self.launches);
        let found = self.operands.result(self.api, &self.stream)?;
        let right = self.a.iter().zip(&self.b).map(sum).eq(found);
        ensure!(right, "the sums are wrong after {} launches", self.launches);
        Ok(())
    }
}

pub fn single(bench: &Bench) -> Result<Vec<Times>> {
    let entrants = entrants!(all bench.contenders, |api| batches(api));
    Ok(race(bench.plan(10, 80), &entrants)?.into())
}

fn batches(api: &impl Api) -> Result<impl Turn<1>> {
    let mut lane = Lane::new(api)?;
    Ok(move || {
        let each = time(BATCH, |times| lane.launch(times))?;
        lane.check().map(|()| [each])
    })
}

pub fn threads(bench: &Bench) -> Result<Vec<Times>> {
    let entrants = entrants!(all bench.contenders, |api| batches_at_once(api));
    Ok(race(bench.plan(10, 10), &entrants)?.into())
}

/// Times from the first thread's start to the last one's end, and shares that among all launches.
fn batches_at_once<A: Api>(api: &A) -> Result<impl Turn<1>> {
    let mut lanes = vec![Lane::new(api)?];
    for _ in 1..THREADS {
        lanes.push(lanes[0].sibling()?);
    }
    Ok(move || {
        let ready = AtomicU32::new(0);
        let work = |lane: &mut Lane<A>| -> Result<_> {
            // A thread's first calls are slow.
            let warmed = api.enter().and_then(|()| lane.launch(BATCH / 10));
            // A barrier that sleeps would let the threads go too far apart.
            ready.fetch_add(1, Relaxed);
            while ready.load(Relaxed) < THREADS {
                std::hint::spin_loop();
            }
            let start = warmed.map(|()| Instant::now())?;
            lane.launch(BATCH).map(|()| [start, Instant::now()])
        };
        let spans = thread::scope(|scope| {
            let threads: Vec<_> = lanes.iter_mut().map(|lane| scope.spawn(|| work(lane))).collect();
            let join =
                |thread: thread::ScopedJoinHandle<_>| thread.join().expect("a launching thread");
            threads.into_iter().map(join).collect::<Result<Vec<_>>>()
        })?;
        lanes.iter().try_for_each(Lane::check)?;
        let mut instants = spans.concat();
        instants.sort();
        let span = instants[instants.len() - 1] - instants[0];
        Ok([span.as_secs_f64() * 1e9 / f64::from(THREADS * BATCH)])
    })
}

pub fn graph(bench: &Bench) -> Result<Vec<Times>> {
    let mut entrants = entrants!(all bench.contenders, |api| replays(api));
    if bench.gpu.device().name()?.starts_with("Simulated") {
        // The others make graphs only by capturing a stream, which is not simulated.
        entrants.retain(|entrant| [OURS, IN_C].contains(&entrant.name));
    }
    entrants.push(Entrant::new(BASELINE, || one_by_one(&bench.contenders.ours)));
    Ok(race(bench.plan(10, 15), &entrants)?.into())
}

fn replays(api: &impl Api) -> Result<impl Turn<1>> {
    let mut lane = Lane::new(api)?;
    // SAFETY: the turn holds the lane, and borrows `api`.
    let mut replay = unsafe { api.graph(&lane.stream, &mut lane.operands, NODES) }?;
    Ok(move || {
        let each = time(REPLAYS, &mut replay)?;
        lane.launches += REPLAYS * NODES;
        lane.check().map(|()| [each])
    })
}

fn one_by_one(api: &impl Api) -> Result<impl Turn<1>> {
    let mut lane = Lane::new(api)?;
    Ok(move || {
        let once = |_| lane.launch(NODES).and_then(|()| api.synchronize(&lane.stream));
        let each = time(REPLAYS, |times| (0..times).try_for_each(once))?;
        lane.check().map(|()| [each])
    })
}
