//! What a request costs on each of many new streams: a launch that keeps the stream busy, and a
//! future. For the future, C records a new event or queues a host function.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicUsize, Ordering::Acquire};

use cuda_rs::Stream;
use cuda_sys::{CUstream, cuEventDestroy, cuEventSynchronize};

use super::Series;
use crate::api::c::{self, Owned, call};
use crate::api::{Api, C, IN_C, OURS, Spin};
use crate::cases::busy::executor;
use crate::ffi::{bench_call_back_each, bench_record_each};
use crate::timing::{Contender, Trial, compare_times, time};
use crate::{Bench, Result};

pub fn run(bench: &Bench) -> Result<()> {
    let ours = &bench.libraries.ours;
    let c = &bench.libraries.c;
    let mut series: [Series; 3] = Default::default();
    for count in bench.size([200, 2000], [2, 20]) {
        let contenders = [
            Contender::new(OURS, || Ok(requests(bench, ours, count, futures))),
            Contender::new(IN_C, || Ok(requests(bench, c, count, events))),
            Contender::new("c-host-functions", || {
                Ok(requests(bench, c, count, |streams| host_functions(c, streams)))
            }),
        ];
        let [launch, future] = compare_times(bench.three_rounds(), &contenders)?;
        let against_host_functions = vec![future[0], future[2]];
        let rows = [
            ("launch", "busy streams", launch),
            ("future", "vs. events", future),
            ("future", "vs. callbacks", against_host_functions),
        ];
        for (series, (call, what, times)) in series.iter_mut().zip(rows) {
            series.print(&format!("{call:7}{count:6} {what}"), &times);
        }
    }
    Ok(())
}

/// `finish` asks to be told of the end of each stream's work, waits until it has been, and returns
/// the time of each request.
fn requests<A: Spin>(
    bench: &Bench,
    api: &A,
    count: u32,
    finish: impl Fn(&[A::Stream]) -> Result<f64>,
) -> impl Trial<2> {
    let kernel_time = bench.size(10_000_000, 100_000);
    move || {
        let streams = (0..count).map(|_| api.stream()).collect::<Result<Vec<_>>>()?;
        let launch = time(count, |_| {
            for stream in &streams {
                api.spin(stream, kernel_time)?;
            }
            Ok(())
        })?;
        Ok([launch, finish(&streams)?])
    }
}

fn futures(streams: &[Stream]) -> Result<f64> {
    let mut futures = Vec::with_capacity(streams.len());
    let each = time(streams.len() as u32, |_| {
        futures.extend(streams.iter().map(Stream::done));
        Ok(())
    })?;
    let executor = executor()?;
    for (stream, future) in streams.iter().zip(futures) {
        executor.block_on(future)?;
        ensure!(stream.is_done()?, "a future was ready before its stream's work had ended");
    }
    Ok(each)
}

fn handles(streams: &[c::Stream]) -> Vec<CUstream> {
    streams.iter().map(|stream| stream.raw()).collect()
}

fn events(streams: &[c::Stream]) -> Result<f64> {
    let streams = handles(streams);
    let mut events = vec![null_mut(); streams.len()];
    // SAFETY: the streams are alive, and both arrays have this length.
    let each = time(streams.len() as u32, |_| unsafe {
        call!(bench_record_each(streams.as_ptr(), events.as_mut_ptr(), streams.len()))
    })?;
    for event in events {
        // SAFETY: the event is new, and nothing else destroys it.
        unsafe {
            let event = Owned::new(event, cuEventDestroy);
            call!(cuEventSynchronize(event.raw()))?;
        }
    }
    Ok(each)
}

fn host_functions(c: &C, streams: &[c::Stream]) -> Result<f64> {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let before = CALLS.load(Acquire);
    let raw = handles(streams);
    // SAFETY: the streams are alive. The counter lives for ever, and C changes it atomically.
    let each = time(raw.len() as u32, |_| unsafe {
        call!(bench_call_back_each(raw.as_ptr(), raw.len(), CALLS.as_ptr()))
    })?;
    for stream in streams {
        c.synchronize(stream)?;
    }
    ensure!(CALLS.load(Acquire) - before == streams.len(), "a host function has not run");
    Ok(each)
}
