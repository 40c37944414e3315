//! Short-lived pinned memory, while another stream is busy.
//!
//! cuda-rs makes and drops a pinned buffer, awaits a download on one idle stream, and then launches
//! and synchronizes on another. Freeing pinned memory would stall C too, so C pins once, downloads
//! through that memory, and sleeps until a host function wakes it.

use cuda_rs::bytemuck::cast_slice;

use super::support::{BusyKernel, compare_busy, executor};
use crate::api::c::call;
use crate::api::{Api, C, IN_C, OURS, Ours, Spin};
use crate::cases::launch::Workload;
use crate::ffi::bench_fetch;
use crate::timing::{Contender, Times, Trial, time};
use crate::{Bench, Result, data};

const BYTES: usize = 4096;

pub fn measure(bench: &Bench) -> Result<Vec<Times>> {
    let (ours, c) = (&bench.libraries.ours, &bench.libraries.c);
    let contenders = [
        Contender::new(OURS, || with_ours(bench, ours)),
        Contender::new(IN_C, || with_c(bench, c)),
    ];
    compare_busy(bench, &contenders)
}

fn with_ours(bench: &Bench, ours: &Ours) -> Result<impl Trial<1>> {
    let executor = executor()?;
    trials(bench, ours, move |stream, from| {
        drop(ours.gpu.pinned::<u8>(BYTES)?);
        Ok(executor.block_on(stream.download_async(from))?)
    })
}

fn with_c(bench: &Bench, c: &C) -> Result<impl Trial<1>> {
    let (pinned, _) = c.pinned(&[0; BYTES])?;
    trials(bench, c, move |stream, from| {
        let mut to = vec![0; BYTES];
        let into = to.as_mut_ptr().cast();
        // SAFETY: all three have `BYTES` bytes, and the call waits for its copy.
        unsafe { call!(bench_fetch(stream.raw(), from.address, pinned.raw(), into, BYTES)) }?;
        Ok(to)
    })
}

/// `fetch` downloads a buffer of `BYTES` bytes.
fn trials<A: Spin>(
    bench: &Bench,
    api: &A,
    fetch: impl Fn(&A::Stream, &A::Buffer) -> Result<Vec<u8>>,
) -> Result<impl Trial<1>> {
    let (busy, idle, mut workload) = (api.stream()?, api.stream()?, Workload::new(api)?);
    let mut source = api.zeros(&idle, BYTES)?;
    Ok(move || {
        let (words, mut found) = (data::words(BYTES / 4), Vec::new());
        api.upload(&idle, cast_slice(&words), &mut source, 1)?;
        let kernel = BusyKernel::start(bench, api, &busy)?;
        let once = |_| {
            found.push(fetch(&idle, &source)?);
            workload.launch(1).and_then(|()| api.synchronize(&workload.stream))
        };
        let each = time(bench.size(10, 2), |times| (0..times).try_for_each(once))?;
        kernel.wait(api, &busy)?;
        found.iter().try_for_each(|found| data::compare(found, cast_slice(&words)))?;
        workload.check().map(|()| [each])
    })
}
