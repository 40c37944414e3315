//! Calls on a busy stream that only have to queue something: small uploads, and futures.
//!
//! C uploads straight from the slice to a new buffer from a pool. For a future it records an event
//! that it has created beforehand. A launch comes before each future or event, so that no two stand
//! for the same work.

use cuda_rs::bytemuck::cast_slice;
use cuda_sys::*;

use super::support::{BusyKernel, compare_busy, executor, read};
use crate::api::c::{Buffer, call};
use crate::api::{Api, C, IN_C, OURS, Ours, Spin};
use crate::cases::launch::Workload;
use crate::ffi::{bench_record, bench_upload_new};
use crate::timing::{Contender, Times, Trial, time};
use crate::{Bench, Result, data};

const UPLOADS: u32 = 32;
const UPLOAD_WORDS: usize = 256;
const FUTURES: u32 = 200;

pub fn uploads(bench: &Bench) -> Result<Vec<Times>> {
    let (ours, c) = (&bench.libraries.ours, &bench.libraries.c);
    let with_ours = || upload_trials(bench, ours, |stream, from| Ok(stream.upload(from)?));
    let with_c = || {
        let pool = c.pool()?;
        upload_trials(bench, c, move |stream, from| {
            let (bytes, mut to) = (from.len(), 0);
            let from = from.as_ptr().cast();
            // SAFETY: the driver has read a pageable source by the time that the call returns, and
            // the new allocation has the same size.
            unsafe {
                call!(bench_upload_new(stream.raw(), pool.raw(), from, bytes, &mut to))?;
                Ok(Buffer::new(to, bytes, stream))
            }
        })
    };
    compare_busy(bench, &[Contender::new(OURS, with_ours), Contender::new(IN_C, with_c)])
}

fn upload_trials<A: Spin>(
    bench: &Bench,
    api: &A,
    upload: impl Fn(&A::Stream, &[u8]) -> Result<A::Buffer>,
) -> Result<impl Trial<1>> {
    let stream = api.stream()?;
    Ok(move || {
        let expected = data::words(UPLOADS as usize * UPLOAD_WORDS);
        let (mut source, mut buffers) = (expected.clone(), Vec::with_capacity(UPLOADS as usize));
        let kernel = BusyKernel::start(bench, api, &stream)?;
        let each = time(UPLOADS, |_| {
            for words in source.chunks(UPLOAD_WORDS) {
                buffers.push(upload(&stream, cast_slice(words))?);
            }
            Ok(())
        })?;
        // An upload that read its source after returning would now fail the check.
        source.fill(0);
        std::hint::black_box(&source);
        kernel.wait(api, &stream)?;
        for (buffer, expected) in buffers.iter().zip(expected.chunks(UPLOAD_WORDS)) {
            ensure!(read(api, &stream, buffer, UPLOAD_WORDS)? == expected, "an upload is wrong");
        }
        Ok([each])
    })
}

pub fn futures(bench: &Bench) -> Result<Vec<Times>> {
    let contenders = [
        Contender::new(OURS, || future_trials(bench, &bench.libraries.ours)),
        Contender::new(IN_C, || event_trials(bench, &bench.libraries.c)),
    ];
    compare_busy(bench, &contenders)
}

fn future_trials(bench: &Bench, ours: &Ours) -> Result<impl Trial<1>> {
    let (mut workload, executor) = (Workload::new(ours)?, executor()?);
    Ok(move || {
        let mut futures = Vec::with_capacity(FUTURES as usize);
        let kernel = BusyKernel::start(bench, ours, &workload.stream)?;
        let once = |_| workload.launch(1).map(|()| futures.push(workload.stream.done()));
        let each = time(FUTURES, |times| (0..times).try_for_each(once))?;
        executor.block_on(futures.remove(0))?;
        kernel.check_ended()?;
        futures.into_iter().try_for_each(|future| executor.block_on(future))?;
        workload.check().map(|()| [each])
    })
}

fn event_trials(bench: &Bench, c: &C) -> Result<impl Trial<1>> {
    let mut workload = Workload::new(c)?;
    let events = (0..FUTURES).map(|_| c.event()).collect::<Result<Vec<_>>>()?;
    Ok(move || {
        let kernel = BusyKernel::start(bench, c, &workload.stream)?;
        let each = time(FUTURES, |_| {
            events.iter().try_for_each(|event| {
                workload.launch(1)?;
                // SAFETY: both handles are alive.
                unsafe { call!(bench_record(workload.stream.raw(), event.raw())) }
            })
        })?;
        // SAFETY: the event is alive.
        unsafe { call!(cuEventSynchronize(events[0].raw())) }?;
        kernel.check_ended()?;
        workload.check().map(|()| [each])
    })
}
