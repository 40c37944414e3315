//! Copies between a slice and the device. A trial uploads and then downloads the same data, so that
//! each direction checks the other.

use std::cell::RefCell;

use super::PINNED;
use crate::api::{Api, contenders};
use crate::timing::{Contender, Plan, Times, Trial, compare_times, time};
use crate::{Bench, Result, data};

/// Each trial's source starts one page further on, so that stale data from an earlier trial cannot
/// pass its check.
const PAGE: usize = 4096;
const STARTS: usize = 64;

/// Memory that the contenders share, so that none has better pages than another.
pub struct Host<'a> {
    source: &'a [u8],
    destination: &'a mut [u8],
    trials: usize,
}

impl<'a> Host<'a> {
    /// A source and a destination for copies of up to so many bytes.
    pub fn memory(bytes: usize) -> [Vec<u8>; 2] {
        [bytes + STARTS * PAGE, bytes].map(|bytes| data::random(bytes, data::seed()))
    }

    pub fn new(source: &'a [u8], destination: &'a mut [u8]) -> RefCell<Self> {
        RefCell::new(Self { source, destination, trials: 0 })
    }
}

pub fn large(bench: &Bench) -> Result<Vec<Times>> {
    measure(bench, bench.size(1 << 30, 24 << 20), bench.plan(1, 5), true)
}

pub fn medium(bench: &Bench) -> Result<Vec<Times>> {
    // The warm-up copies enough for cuda-rs to start its threads.
    let plan = Plan { warm_up: bench.size(7, 1), ..bench.plan(3, 8) };
    measure(bench, bench.size(40_000_000, 4_000_000), plan, true)
}

pub fn small(bench: &Bench) -> Result<Vec<Times>> {
    measure(bench, 4096, bench.plan(10, 30), false)
}

fn measure(bench: &Bench, bytes: usize, plan: Plan, with_pinned: bool) -> Result<Vec<Times>> {
    let [source, mut destination] = Host::memory(bytes);
    let host = Host::new(&source, &mut destination);

    let (mut from, mut to) = (bench.gpu.pinned(source.len())?, bench.gpu.pinned(bytes)?);
    let (mut from, mut to) = (from.write()?, to.write()?);
    from.copy_from_slice(&source);
    let pinned = Host::new(&from, &mut to);

    let mut contenders = contenders!(all bench.libraries, |api| round_trips(api, &host, bytes));
    if with_pinned {
        contenders.push(Contender::new(PINNED, || round_trips(&bench.libraries.c, &pinned, bytes)));
    }
    Ok(compare_times(plan, &contenders)?.into())
}

/// Times an upload and a download.
pub fn round_trips(api: &impl Api, host: &RefCell<Host>, bytes: usize) -> Result<impl Trial<2>> {
    let stream = api.stream()?;
    let mut buffer = api.zeros(&stream, bytes)?;
    api.synchronize(&stream)?;
    let batch = ((1 << 20) / bytes).clamp(1, 20) as u32;
    Ok(move || {
        let host = &mut *host.borrow_mut();
        host.trials += 1;
        let from = &host.source[host.trials % STARTS * PAGE..][..bytes];
        let to = &mut host.destination[..bytes];
        let up = time(batch, |times| api.upload(&stream, from, &mut buffer, times))?;
        let down = time(batch, |times| api.download(&stream, &buffer, to, times))?;
        data::compare(to, from).map(|()| [up, down])
    })
}
