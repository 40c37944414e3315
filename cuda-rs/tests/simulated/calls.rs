//! The exact driver calls behind each operation.

use cuda_rs::*;

use crate::common::Rig;
use crate::control::{self, call_count};

/// Runs `operation`, and asserts that it makes these calls and no other.
#[track_caller]
fn making<T>(calls: &[(&str, u64)], operation: impl FnOnce() -> Result<T>) -> Result<T> {
    let counts = || calls.iter().map(|&(name, _)| call_count(Some(name))).collect::<Vec<_>>();
    let (before, total) = (counts(), call_count(None));
    let result = operation()?;
    let made =
        counts().into_iter().zip(before).zip(calls).map(|((now, then), call)| (call.0, now - then));
    assert_eq!(made.collect::<Vec<_>>(), calls);
    assert_eq!(
        call_count(None) - total,
        calls.iter().map(|call| call.1).sum(),
        "other calls were made"
    );
    Ok(result)
}

fn release<T>(_: T) -> Result<()> {
    Ok(())
}

const CHECK: (&str, u64) = ("cuCtxGetCurrent", 1);

#[test]
fn on_one_stream_each_operation_is_one_call_and_the_context_check() {
    control::alone(&[], || -> Result<()> {
        let rig = Rig::new()?;
        let (stream, mut pinned) = (&rig.stream, rig.gpu.pinned::<u32>(64)?);
        rig.gpu.pool()?;
        let a = making(&[("cuMemAllocFromPoolAsync", 1)], || stream.alloc::<u32>(64))?;
        let a = making(&[CHECK, ("cuMemsetD32Async", 1)], || a.fill(stream, 1))?;
        let (mut b, mut c) = (stream.zeros(64)?, stream.zeros(64)?);
        for _ in 0..3 {
            making(&[CHECK, ("cuLaunchKernel", 1)], || rig.add(stream, (&a, &b), &mut c, 64))?;
            making(&[CHECK, ("cuMemcpyAsync", 1)], || stream.copy(&c, &mut b))?;
            making(&[CHECK, ("cuMemcpyAsync", 1)], || stream.copy(&c, &mut pinned))?;
            making(&[CHECK, ("cuStreamSynchronize", 1)], || pinned.read().map(drop))?;
            making(&[], || pinned.write().map(drop))?;
        }
        let blocking =
            [("cuCtxGetCurrent", 2), ("cuMemcpyDtoHAsync", 1), ("cuStreamSynchronize", 1)];
        assert_eq!(making(&blocking, || stream.download(&c))?, [3; 64]);
        making(&[("cuMemFreeAsync", 1)], || release(a))?;
        making(&[], || release(pinned))?;
        making(&[("cuDeviceGetAttribute", 1)], || rig.gpu.pinned::<u32>(64)).map(drop)
    });
}

#[test]
fn a_hand_over_costs_events_until_the_event_window_has_run_out() {
    control::alone(&[], || -> Result<()> {
        let rig = Rig::new()?;
        let (other, mut buffer) = (rig.gpu.stream()?, rig.stream.zeros::<u8>(64)?);
        let mut fill = |stream: &Stream| {
            let count = |name| call_count(Some(name));
            let before = (count("cuStreamWaitEvent"), count("cuEventRecord"));
            stream.fill(&mut buffer, 1)?;
            Ok((count("cuStreamWaitEvent") - before.0, count("cuEventRecord") - before.1))
        };
        assert_eq!([fill(&other)?, fill(&rig.stream)?, fill(&other)?], [(1, 2), (1, 1), (1, 1)]);
        let staying = (0..9).map(|_| fill(&other)).collect::<Result<Vec<_>>>()?;
        assert_eq!(staying, [[(0, 1); 7].as_slice(), &[(0, 0); 2]].concat());

        // What is known to have ended is not waited for.
        other.synchronize()?;
        assert_eq!(fill(&rig.stream)?, (0, 0));
        Ok(())
    });
}

#[test]
fn weights_that_are_only_read_do_not_keep_old_streams_alive() {
    control::alone(&[], || -> Result<()> {
        let rig = Rig::new()?;
        let weights = rig.stream.upload(&[1u8])?;
        (0..100).try_for_each(|_| rig.gpu.stream()?.download(&weights).map(drop))?;
        assert_eq!(call_count(Some("cuStreamDestroy")), 100);
        Ok(())
    });
}

#[test]
fn memory_is_pinned_for_staging_only_when_that_pays_or_is_asked_for() {
    control::alone(&[], || -> Result<()> {
        let Rig { gpu, stream, .. } = Rig::new()?;
        let (data, mut pinned) = (vec![1u8; 8 << 20], gpu.pinned::<u8>(8 << 20)?);
        let mut buffer = stream.zeros(data.len())?;
        let mut calls = |from: &[u8]| {
            let counts =
                || ["cuMemHostAlloc", "cuMemcpyHtoDAsync"].map(|name| call_count(Some(name)));
            let before = counts();
            stream
                .copy(from, &mut buffer)
                .map(|()| (counts()[0] - before[0], counts()[1] - before[1] > 1))
        };
        assert_eq!(calls(&data)?, (0, false));
        gpu.set_copy_threads(4)?;
        assert_eq!(
            [calls(&data)?, calls(&data)?, calls(&pinned.write()?)?],
            [(1, true), (0, true), (0, false)]
        );
        gpu.set_copy_threads(1)?;
        assert_eq!((calls(&data)?, call_count(Some("cuMemFreeHost"))), ((0, false), 1));
        Ok(())
    });
}
