//! An async server's requests, while another stream runs one busy kernel after another.
//!
//! A request uploads 1 KiB to a new buffer, launches a kernel on it, downloads it, and checks it.
//! Each task has a stream, and one request in flight. The tasks serve for a fixed time, so that a
//! stall does not lengthen the run, and the result is the time taken over the number of requests.
//!
//! cuda-rs runs the tasks on tokio, with a worker thread for each, and awaits `download_async`. C
//! has a thread for each task, allocates from a pool, and copies through pinned memory that it
//! reuses. Like an async task it leaves its core free while it waits: it sleeps until a host
//! function wakes it. `c-spinning` waits in `cuStreamSynchronize` instead, which takes a whole core
//! for each request in flight, so it is shown but has no target.

use std::ffi::c_void;
use std::sync::mpsc::{self, TryRecvError};
use std::thread;
use std::time::{Duration, Instant};

use cuda_rs::bytemuck::cast_slice;
use cuda_rs::{InOut, Kernel, LaunchConfig, Stream};
use cuda_sys::*;
use tokio::runtime::Builder;

use super::support::BusyKernel;
use crate::api::c::{self, call};
use crate::api::{Api, C, IN_C, OURS, Ours, Spin};
use crate::ffi::{self, bench_await, bench_serve};
use crate::timing::{Contender, Times, Trial, compare_times};
use crate::{Bench, Result, data};

/// With the busy stream, they stay below the driver's default of eight hardware queues. Streams
/// that share a queue can hold each other up, in C too.
const TASKS: usize = 6;
const WORDS: u32 = 256;

type Wait = unsafe extern "C" fn(CUstream) -> CUresult;

pub fn measure(bench: &Bench) -> Result<Vec<Times>> {
    let (ours, c) = (&bench.libraries.ours, &bench.libraries.c);
    let contenders = [
        Contender::new(OURS, || with_ours(bench, ours)),
        Contender::new(IN_C, || with_c(bench, c, bench_await)),
        Contender::new("c-spinning", || with_c(bench, c, cuStreamSynchronize)),
    ];
    Ok(compare_times(bench.plan(1, 7), &contenders)?.into())
}

/// `serve` runs a task on each stream for so long, and returns the number of requests.
fn trials<A: Spin>(
    bench: &Bench,
    api: &A,
    serve: impl Fn(&[A::Stream], Duration) -> Result<u32>,
) -> impl Trial<1> {
    move || {
        // They are made here so that only one contender's streams are alive at a time.
        let (busy, streams) = (api.stream()?, (0..TASKS).map(|_| api.stream()));
        let streams = streams.collect::<Result<Vec<_>>>()?;
        // A stream's first request is slow.
        serve(&streams, Duration::ZERO)?;
        let mut kernel = BusyKernel::start(bench, api, &busy)?;
        let each = thread::scope(|scope| {
            // Dropping the sender stops the kernels, after a panic too.
            let ((serving, stop), busy) = (mpsc::channel::<()>(), &busy);
            let kernels = scope.spawn(move || {
                api.enter()?;
                while stop.try_recv() == Err(TryRecvError::Empty) {
                    kernel.wait(api, busy)?;
                    kernel = BusyKernel::start(bench, api, busy)?;
                }
                kernel.wait(api, busy)
            });
            let start = Instant::now();
            let requests = serve(&streams, Duration::from_millis(bench.size(200, 10)));
            let elapsed = start.elapsed();
            drop(serving);
            kernels.join().expect("the busy stream's thread")?;
            requests.map(|requests| elapsed.as_secs_f64() * 1e9 / f64::from(requests))
        })?;
        bench.gpu.synchronize()?;
        Ok([each])
    }
}

fn with_ours(bench: &Bench, ours: &Ours) -> Result<impl Trial<1>> {
    let runtime = Builder::new_multi_thread().worker_threads(TASKS).build()?;
    Ok(trials(bench, ours, move |streams, duration| {
        let spawn =
            |stream: &Stream| runtime.spawn(task(stream.clone(), ours.increment.clone(), duration));
        let tasks: Vec<_> = streams.iter().map(spawn).collect();
        tasks.into_iter().map(|task| runtime.block_on(task)?).sum()
    }))
}

/// Serves at least one request, and more until the time is up. Returns how many.
async fn task(stream: Stream, increment: Kernel<(InOut<u8>,)>, duration: Duration) -> Result<u32> {
    let (end, seed, mut requests) = (Instant::now() + duration, data::seed() as u32, 0u32);
    loop {
        let first = seed.wrapping_add(requests.wrapping_mul(WORDS));
        let input: [u32; WORDS as usize] = std::array::from_fn(|i| first.wrapping_add(i as u32));
        let mut buffer = stream.upload(cast_slice::<_, u8>(&input))?;
        // SAFETY: the buffer has a word for each thread.
        unsafe { stream.launch(&increment, LaunchConfig::new(1, WORDS), (&mut buffer,)) }?;
        let output = stream.download_async(&buffer).await?;
        let expected = input.map(|word| word.wrapping_add(1));
        ensure!(output == cast_slice::<_, u8>(&expected), "a response is wrong");
        requests += 1;
        if Instant::now() >= end {
            return Ok(requests);
        }
    }
}

fn with_c(bench: &Bench, c: &C, wait: Wait) -> Result<impl Trial<1>> {
    let (pool, pinned) = (c.pool()?, (0..TASKS).map(|_| c.pinned(&[0; 2 * 4 * WORDS as usize])));
    let pinned = pinned.collect::<Result<Vec<_>>>()?;
    Ok(trials(bench, c, move |streams, duration| {
        let task = &|stream: &c::Stream, pinned: &c::Owned<c_void>| -> Result<u32> {
            c.enter()?;
            let task = ffi::Task {
                stream: stream.raw(),
                kernel: c.increment,
                pool: pool.raw(),
                pinned: pinned.raw().cast(),
                words: WORDS,
                seed: data::seed() as u32,
                wait: Some(wait),
            };
            let (nanoseconds, mut requests, mut wrong) = (duration.as_secs_f64() * 1e9, 0, 0);
            // SAFETY: the handles are alive. The pinned memory is this thread's alone, and has room
            // for an input and an output. The call waits for its copies.
            unsafe { call!(bench_serve(&task, nanoseconds, &mut requests, &mut wrong)) }?;
            ensure!(wrong == 0, "{wrong} words of the responses are wrong");
            Ok(requests)
        };
        thread::scope(|scope| {
            let threads: Vec<_> = (streams.iter().zip(&pinned))
                .map(|(stream, (pinned, _))| scope.spawn(move || task(stream, pinned)))
                .collect();
            threads.into_iter().map(|thread| thread.join().expect("a serving thread")).sum()
        })
    }))
}
