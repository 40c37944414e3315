//! Each test stalls a stream first, so that a missing wait gives a wrong result.

use std::mem::forget;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use cuda_rs::*;

use crate::common::{ONE, Rig};

const N: usize = 1000;
const LEN: u32 = N as u32;

#[test]
fn a_dropped_buffer_is_not_reused_under_queued_work() -> Result<()> {
    let rig = Rig::new()?;
    let (home, reader) = (&rig.stream, rig.gpu.stream()?);
    for readers in [&[home][..], &[&reader], &[home, &reader]] {
        let input = home.upload(&[21u32; N])?;
        let mut outputs = Vec::new();
        for &stream in readers {
            let mut output = stream.zeros(N)?;
            rig.stall(stream)?;
            rig.add(stream, (&input, &input), &mut output, LEN)?;
            outputs.push(output);
        }
        drop(input);
        let _usurpers = [home.zeros::<u32>(N)?, rig.gpu.stream()?.zeros(N)?];
        for output in &outputs {
            assert_eq!(home.download(output)?, [42; N]);
        }
    }
    Ok(())
}

#[test]
fn dropping_host_memory_waits_for_its_work() -> Result<()> {
    let rig = Rig::new()?;
    for mut input in [rig.gpu.pinned(N)?, rig.gpu.managed(N)?] {
        input.write()?.fill(21);
        let mut output = rig.stream.zeros(N)?;
        rig.stall(&rig.stream)?;
        rig.add(&rig.stream, (&input, &input), &mut output, LEN)?;
        drop(input);
        assert!(rig.stream.is_done()?);
        assert_eq!(rig.stream.download(&output)?, [42; N]);
    }
    Ok(())
}

#[test]
fn a_buffer_outlives_every_handle_that_made_it() -> Result<()> {
    let (output, gpu) = {
        let rig = Rig::on(Device::get(0)?.create_context()?)?;
        let (input, mut output) = (rig.stream.upload(&[21u32; N])?, rig.stream.zeros(N)?);
        rig.stall(&rig.stream)?;
        rig.add(&rig.stream, (&input, &input), &mut output, LEN)?;
        (output, Device::get(0)?.context()?)
    };
    assert_eq!(gpu.stream()?.download(&output)?, [42; N]);
    Ok(())
}

#[test]
#[allow(clippy::forget_non_drop, reason = "it must stay harmless if these ever gain a Drop")]
fn forgetting_a_view_or_a_slice_skips_no_wait() -> Result<()> {
    let rig = Rig::new()?;
    let (count, other) = (rig.module.kernel::<(Atomic<u32>,)>("count")?, rig.gpu.stream()?);
    let mut managed = rig.gpu.managed::<u32>(1)?;
    forget(managed.write()?);
    forget(managed.read()?);

    let cells = managed.atomics()?;
    rig.stall(&rig.stream)?;
    // SAFETY: the kernel adds to the one cell, atomically.
    unsafe { rig.stream.launch(&count, ONE(), (&cells,)) }?;
    forget(cells);
    assert_eq!(other.download(&managed)?, [1]);

    let mut slice = managed.slice_mut(..)?;
    rig.stall(&rig.stream)?;
    rig.stream.fill(&mut slice, 7)?;
    forget(slice);
    assert_eq!(*managed.read()?, [7]);
    Ok(())
}

#[test]
fn a_forgotten_buffer_stays_for_its_work() -> Result<()> {
    let rig = Rig::new()?;
    let (input, mut output) = (rig.stream.upload(&[21u32; N])?, rig.stream.zeros(N)?);
    let stream = rig.gpu.stream()?;
    rig.stall(&stream)?;
    rig.add(&stream, (&input, &input), &mut output, LEN)?;
    forget((input, stream));
    assert_eq!(rig.stream.download(&output)?, [42; N]);
    Ok(())
}

#[test]
fn unwinding_through_queued_work_is_harmless() -> Result<()> {
    let rig = Rig::new()?;
    let mut output = rig.stream.zeros(N)?;
    let unwound = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| -> Result<()> {
        let (mut input, stream) = (rig.gpu.pinned(N)?, rig.gpu.stream()?);
        input.write()?.fill(21);
        rig.stall(&stream)?;
        rig.add(&stream, (&input, &input), &mut output, LEN)?;
        std::panic::resume_unwind(Box::new(()))
    }));
    assert!(unwound.is_err());
    assert_eq!(rig.stream.download(&output)?, [42; N]);
    Ok(())
}

#[test]
fn two_streams_wait_for_each_others_reads_and_writes() -> Result<()> {
    let rig = Rig::new()?;
    let (a, b) = (&rig.stream, &rig.gpu.stream()?);
    let (mut shared, mut seen) = (a.zeros::<u32>(N)?, b.zeros(N)?);
    // The first rounds hand the buffer over unannounced, and the later ones with events ready.
    for round in 1..5 {
        rig.stall(a)?;
        a.fill(&mut shared, round)?;
        b.copy(&shared, &mut seen)?;
        assert_eq!(b.download(&seen)?, [round; N], "a read passed a write");

        rig.stall(b)?;
        b.copy(&shared, &mut seen)?;
        a.fill(&mut shared, 100)?;
        assert_eq!(b.download(&seen)?, [round; N], "a write passed a read");

        rig.stall(a)?;
        a.fill(&mut shared, 200)?;
        b.fill(&mut shared, 300)?;
        rig.gpu.synchronize()?;
        assert_eq!(a.download(&shared)?, [300; N], "a write passed a write");
    }
    Ok(())
}

#[test]
fn host_views_wait_for_what_conflicts() -> Result<()> {
    let rig = Rig::new()?;
    let mut seen = rig.stream.zeros::<u32>(N)?;
    for mut host in [rig.gpu.pinned(N)?, rig.gpu.managed(N)?] {
        rig.stall(&rig.stream)?;
        rig.stream.fill(&mut host, 21)?;
        assert_eq!(*host.read()?, [21; N]);

        rig.stall(&rig.stream)?;
        rig.add(&rig.stream, (&host, &host), &mut seen, LEN)?;
        host.write()?.fill(0);
        assert_eq!(rig.stream.download(&seen)?, [42; N]);
    }
    Ok(())
}

#[test]
fn streams_that_only_read_never_wait_for_each_other() -> Result<()> {
    let rig = Rig::new()?;
    let (held, free) = (&rig.stream, &rig.gpu.stream()?);
    let mut weights = rig.gpu.managed::<u32>(N)?;
    weights.atomics()?.iter().for_each(|cell| cell.store(21, Relaxed));
    let bias = held.upload(&[21u32; N])?;
    let (mut late, mut early) = (held.zeros(N)?, free.zeros(N)?);
    free.copy(&bias, &mut early)?;
    // Copies, as `compute-sanitizer` runs one kernel at a time.
    rig.while_held(held, || {
        for (stream, to) in [(held, &mut late), (free, &mut early)] {
            stream.copy(&weights.slice(1..)?, &mut to.slice_mut(1..)?)?;
            stream.copy(&bias.slice(..1)?, &mut to.slice_mut(..1)?)?;
        }
        drop(bias);
        free.synchronize()
    })?;
    assert_eq!((free.download(&early)?, free.download(&late)?), (vec![21; N], vec![21; N]));
    Ok(())
}

#[test]
fn a_buffer_that_was_handed_over_before_does_not_wait_for_later_work() -> Result<()> {
    let rig = Rig::new()?;
    let (producer, consumer) = (&rig.stream, &rig.gpu.stream()?);
    let (mut item, mut seen) = (producer.zeros::<u32>(N)?, consumer.zeros(N)?);
    consumer.copy(&item, &mut seen)?;
    producer.fill(&mut item, 21)?;
    rig.while_held(producer, || {
        consumer.copy(&item, &mut seen)?;
        consumer.synchronize()
    })?;
    assert_eq!(consumer.download(&seen)?, [21; N]);
    Ok(())
}

#[test]
fn threads_share_a_buffer_and_need_no_bind_call() -> Result<()> {
    let rig = Rig::new()?;
    let mut shared = rig.stream.zeros::<u32>(N)?;
    for round in 1..4 {
        rig.stall(&rig.stream)?;
        rig.stream.fill(&mut shared, round)?;
        let read_on = |stream: Stream| {
            let mut output = stream.zeros(N)?;
            rig.stall(&stream)?;
            (0..20).try_for_each(|_| rig.add(&stream, (&shared, &shared), &mut output, LEN))?;
            Ok(output)
        };
        let streams =
            [rig.stream.clone(), rig.stream.clone(), rig.gpu.stream()?, rig.gpu.stream()?];
        let outputs: [Result<_>; 4] = thread::scope(|scope| {
            streams.map(|stream| scope.spawn(|| read_on(stream))).map(|t| t.join().unwrap())
        });
        rig.gpu.stream()?.fill(&mut shared, 0)?;
        for output in outputs {
            assert_eq!(rig.stream.download(&output?)?, [2 * round; N]);
        }
    }
    thread::spawn(move || drop((rig, shared))).join().unwrap();
    Ok(())
}

#[test]
fn two_contexts_share_what_both_can_reach_and_refuse_the_rest() -> Result<()> {
    let (first, second) = (Rig::new()?, Rig::on(Device::get(0)?.create_context()?)?);
    let (mut pinned, mut managed) = (first.gpu.pinned::<u32>(N)?, first.gpu.managed(N)?);
    let mut pooled = first.stream.zeros::<u32>(N)?;
    first.stall(&first.stream)?;
    first.stream.fill(&mut pinned, 40)?;
    first.stream.fill(&mut pooled, 2)?;
    second.add(&second.stream, (&pinned, &pooled), &mut managed, LEN)?;
    assert_eq!(first.stream.download(&managed)?, [42; N]);

    let global = first.module.global::<u32>("factor")?;
    assert_fails!(second.stream.download(&global), Unreachable, "a global of another context");
    let foreign_kernel = first.add(&second.stream, (&pinned, &pinned), &mut pooled, LEN);
    assert_fails!(foreign_kernel, Unreachable, "a kernel of another context");
    let (start, end) = (first.stream.record()?, second.stream.record()?);
    assert_fails!(end.elapsed_since(&start), InvalidArgument, "two contexts");
    Ok(())
}
