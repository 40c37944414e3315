//! Allocating memory and freeing it unused.

use crate::api::{Api, entrants};
use crate::race::{Times, Turn, race, time};
use crate::{Bench, Result};

pub const MIB: usize = 1 << 20;

pub fn queued(bench: &Bench) -> Result<Vec<Times>> {
    let batch = bench.size(1000, 100);
    let entrants = entrants!(all bench.contenders, |api| batches(bench, api, MIB, false, batch));
    Ok(race(bench.plan(10, 10), &entrants)?.into())
}

pub fn synchronized(bench: &Bench) -> Result<Vec<Times>> {
    let bytes = bench.size(64 * MIB, 2 * MIB);
    let entrants = entrants!(all bench.contenders, |api| batches(bench, api, bytes, true, 50));
    Ok(race(bench.plan(5, 5), &entrants)?.into())
}

/// Unused memory has no contents to check, so the check is that it was given back.
fn batches(
    bench: &Bench,
    api: &impl Api,
    bytes: usize,
    sync: bool,
    batch: u32,
) -> Result<impl Turn<1>> {
    let stream = api.stream()?;
    // What a pool takes at its first use, and keeps, is no leak.
    api.allocate(&stream, bytes, true, 1)?;
    Ok(move || {
        let before = bench.gpu.free_memory()?;
        let each = time_batch(api, &stream, bytes, sync, batch)?;
        api.synchronize(&stream)?;
        let lost = before.saturating_sub(bench.gpu.free_memory()?);
        ensure!(lost < bytes * batch as usize / 2, "{lost} bytes were not given back");
        Ok([each])
    })
}

/// The default pool empties at each sync, and refilling it costs as much as hundreds of
/// allocations. So a few that are not timed come first.
pub fn time_batch<A: Api>(
    api: &A,
    stream: &A::Stream,
    bytes: usize,
    sync: bool,
    batch: u32,
) -> Result<f64> {
    api.allocate(stream, bytes, sync, 3)?;
    time(batch, |times| api.allocate(stream, bytes, sync, times))
}
