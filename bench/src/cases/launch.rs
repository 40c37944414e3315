//! Small kernels: launched from one thread, launched from several, and replayed as a graph.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::thread;
use std::time::Instant;

use crate::api::{Api, IN_C, OURS, Operands, WORDS, contenders};
use crate::timing::{Times, Trial, compare_times, time};
use crate::{Bench, Result, data};

/// Launches in a timed batch: too few to fill the driver's queue, so that the host's cost shows.
pub const BATCH: u32 = 200;
const THREADS: u32 = 4;
const NODES: u32 = 100;
const REPLAYS: u32 = 10;

/// A fresh stream with its own operands, and the host's copies from which to compute the expected
/// sum.
pub struct Workload<'a, A: Api> {
    api: &'a A,
    pub operands: Operands<A>,
    pub stream: A::Stream,
    pub a: Vec<u32>,
    b: Vec<u32>,
    pub launches: u32,
}

impl<'a, A: Api> Workload<'a, A> {
    pub fn new(api: &'a A) -> Result<Self> {
        let (stream, [a, b]) = (api.stream()?, [WORDS as usize; 2].map(data::words));
        let operands = Operands::new(api, &stream, &a, &b)?;
        Ok(Self { api, operands, stream, a, b, launches: 0 })
    }

    /// A workload on another stream, which reads one of this one's buffers.
    pub fn sibling(&self) -> Result<Self> {
        let (api, stream, b) = (self.api, self.api.stream()?, data::words(WORDS as usize));
        // Allocate on the existing stream: the driver's first allocation on a new stream gets
        // slower with every other stream that has allocated.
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
    let contenders = contenders!(all bench.libraries, |api| batches(api));
    Ok(compare_times(bench.plan(10, 80), &contenders)?.into())
}

pub fn batches(api: &impl Api) -> Result<impl Trial<1>> {
    let mut workload = Workload::new(api)?;
    Ok(move || {
        let each = time(BATCH, |times| workload.launch(times))?;
        workload.check().map(|()| [each])
    })
}

pub fn threads(bench: &Bench) -> Result<Vec<Times>> {
    let contenders = contenders!(all bench.libraries, |api| batches_at_once(api));
    Ok(compare_times(bench.plan(10, 10), &contenders)?.into())
}

/// Measures from the first thread's start to the last one's end, and divides by the number of
/// launches.
fn batches_at_once<A: Api>(api: &A) -> Result<impl Trial<1>> {
    let mut workloads = vec![Workload::new(api)?];
    for _ in 1..THREADS {
        workloads.push(workloads[0].sibling()?);
    }
    Ok(move || {
        let ready = AtomicU32::new(0);
        let work = |workload: &mut Workload<A>| -> Result<_> {
            // A thread's first calls are slow.
            let warmed = api.enter().and_then(|()| workload.launch(BATCH / 10));
            // Spin, because threads that sleep at a barrier would wake too far apart.
            ready.fetch_add(1, Relaxed);
            while ready.load(Relaxed) < THREADS {
                std::hint::spin_loop();
            }
            let start = warmed.map(|()| Instant::now())?;
            workload.launch(BATCH).map(|()| [start, Instant::now()])
        };
        let spans = thread::scope(|scope| {
            let threads: Vec<_> =
                workloads.iter_mut().map(|workload| scope.spawn(|| work(workload))).collect();
            let join =
                |thread: thread::ScopedJoinHandle<_>| thread.join().expect("a launching thread");
            threads.into_iter().map(join).collect::<Result<Vec<_>>>()
        })?;
        workloads.iter().try_for_each(Workload::check)?;
        let mut instants = spans.concat();
        instants.sort();
        let span = instants[instants.len() - 1] - instants[0];
        Ok([span.as_secs_f64() * 1e9 / f64::from(THREADS * BATCH)])
    })
}

pub fn graph(bench: &Bench) -> Result<Vec<Times>> {
    let mut contenders = contenders!(all bench.libraries, |api| replays(api));
    if bench.gpu.device().name()?.starts_with("Simulated") {
        // The others make graphs only by capturing a stream, which is not simulated.
        contenders.retain(|contender| [OURS, IN_C].contains(&contender.name));
    }
    Ok(compare_times(bench.plan(10, 15), &contenders)?.into())
}

fn replays(api: &impl Api) -> Result<impl Trial<1>> {
    let mut workload = Workload::new(api)?;
    // SAFETY: the trial's closure owns the operands, and borrows `api`.
    let mut replay = unsafe { api.graph(&workload.stream, &mut workload.operands, NODES) }?;
    Ok(move || {
        let each = time(REPLAYS, &mut replay)?;
        workload.launches += REPLAYS * NODES;
        workload.check().map(|()| [each])
    })
}
