//! Keeping a buffer from each of many dropped streams. A stream takes about half a MiB of device
//! memory, so the memory in use shows whether the buffers keep their streams alive.

use std::cell::Cell;

use super::support::compare_long;
use crate::api::c::{Buffer, call};
use crate::api::{Api, IN_C, OURS};
use crate::cases::alloc::MIB;
use crate::ffi::bench_from_new_stream;
use crate::timing::{Contender, Times, Trial, time};
use crate::{Bench, Result, data};

const BYTES: usize = 256;
/// By how much more than in C the memory in use may grow. A pool reserves 32 MiB at a time.
const ALLOWANCE: usize = 64 * MIB;

pub fn measure(bench: &Bench) -> Result<Vec<Times>> {
    let (ours, c) = (&bench.libraries.ours, &bench.libraries.c);
    let (pool, freeing_stream, growth) = (c.pool()?, c.stream()?, [Cell::new(0), Cell::new(0)]);
    let with_ours = |value| {
        let stream = ours.gpu.stream()?;
        Ok(stream.alloc(BYTES)?.fill(&stream, value)?)
    };
    let with_c = |value| {
        let mut address = 0;
        // SAFETY: the pool is alive, and the new allocation has so many bytes.
        unsafe {
            call!(bench_from_new_stream(pool.raw(), BYTES, value, &mut address))?;
            Ok(Buffer::new(address, BYTES, &freeing_stream))
        }
    };
    let contenders = [
        Contender::new(OURS, || trials(bench, ours, &growth[0], with_ours)),
        Contender::new(IN_C, || trials(bench, c, &growth[1], with_c)),
    ];
    let times = compare_long(bench, &contenders)?;
    let [in_ours, in_c] = growth.each_ref().map(Cell::get);
    ensure!(
        in_ours <= in_c + ALLOWANCE,
        "device memory in use grew by {} MiB, against {} MiB in C",
        in_ours / MIB,
        in_c / MIB
    );
    Ok(times)
}

/// `make` fills a buffer on a new stream, and drops the stream. `growth` gets the most by which a
/// trial raised the memory in use, as later trials may reuse what the driver has kept.
fn trials<A: Api>(
    bench: &Bench,
    api: &A,
    growth: &Cell<usize>,
    make: impl Fn(u8) -> Result<A::Buffer>,
) -> Result<impl Trial<1>> {
    let (stream, count) = (api.stream()?, bench.size(5000, 20));
    Ok(move || {
        let offset = data::seed() as u8;
        let values = (0..count).map(|index| offset.wrapping_add(index as u8));
        let (before, mut buffers) = (bench.gpu.free_memory()?, Vec::new());
        let each = time(count, |_| {
            values.clone().try_for_each(|value| make(value).map(|buffer| buffers.push(buffer)))
        })?;
        bench.gpu.synchronize()?;
        growth.set(growth.get().max(before.saturating_sub(bench.gpu.free_memory()?)));
        for (buffer, value) in buffers.iter().zip(values) {
            let mut found = [0; BYTES];
            api.download(&stream, buffer, &mut found, 1)?;
            ensure!(found == [value; BYTES], "a buffer from a dropped stream is wrong");
        }
        // The frees must not fall into the next trial.
        drop(buffers);
        bench.gpu.synchronize()?;
        Ok([each])
    })
}
