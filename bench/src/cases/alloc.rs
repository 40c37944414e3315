//! Allocating memory and freeing it unused.

use crate::api::{Api, contenders};
use crate::timing::{Times, Trial, compare_times, time};
use crate::{Bench, Result};

pub const MIB: usize = 1 << 20;

pub fn queued(bench: &Bench) -> Result<Vec<Times>> {
    let batch = bench.size(1000, 100);
    let contenders = contenders!(all bench.libraries, |api| batches(bench, api, MIB, false, batch));
    Ok(compare_times(bench.plan(10, 10), &contenders)?.into())
}

pub fn synchronized(bench: &Bench) -> Result<Vec<Times>> {
    let bytes = bench.size(64 * MIB, 2 * MIB);
    let contenders = contenders!(all bench.libraries, |api| batches(bench, api, bytes, true, 50));
    Ok(compare_times(bench.plan(5, 5), &contenders)?.into())
}

/// Unused memory has no contents to check, so the check is that it was given back.
fn batches(
    bench: &Bench,
    api: &impl Api,
    bytes: usize,
    sync: bool,
    batch: u32,
) -> Result<impl Trial<1>> {
    let stream = api.stream()?;
    // A pool keeps the memory that it reserves on first use, which must not count as a leak.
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

/// Times a batch of allocations. The default pool empties at each sync, and refilling it costs as
/// much as hundreds of allocations, so a few untimed ones come first.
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
