//! Casts, borrowed parts, arenas, pointers, and other crates' types as memory.

use std::cell::Cell;
use std::thread;

use cuda_rs::*;

use crate::common::{ONE, Rig, foreign_copy};

#[test]
fn a_cast_keeps_the_bytes_and_the_ordering_and_checks_size_and_alignment() -> Result<()> {
    let rig = Rig::new()?;
    let (stream, other, mut words) = (&rig.stream, rig.gpu.stream()?, rig.stream.zeros::<u32>(3)?);
    rig.stall(stream)?;
    stream.fill(&mut words.slice_mut(1..)?.cast::<u16>()?, 1)?;
    assert_fails!(words.slice(1..)?.cast::<u64>(), InvalidArgument, "alignment of 8");
    assert_fails!(words.slice(..)?.cast::<()>(), InvalidArgument, "no size");
    let refused = words.cast::<u64>().unwrap_err();
    assert!(refused.to_string().contains("12 bytes are not a whole number of u64"));
    assert_eq!(other.download(&refused.value.cast::<[u8; 2]>()?)?[1..3], [[0, 0], [1, 0]]);

    let mut pinned = rig.gpu.pinned::<u8>(8)?.cast::<f32>()?;
    stream.copy(&stream.alloc::<u64>(1)?.cast()?.fill(stream, 1.5f32)?, &mut pinned)?;
    assert_eq!(*pinned.read()?, [1.5, 1.5]);
    assert!(rig.gpu.pinned::<u8>(0)?.cast::<u64>()?.read()?.is_empty());
    assert!(rig.gpu.register(Vec::<u8>::new())?.cast::<u64>()?.read()?.is_empty());
    Ok(())
}

#[test]
fn one_launch_or_node_takes_several_parts_of_one_buffer() -> Result<()> {
    let Rig { gpu, stream, module, .. } = &Rig::new()?;
    let swap: Kernel<(InOut<u32>, InOut<u32>)> = module.kernel("swap")?;
    let (mut buffer, config) = (stream.upload(&[1, 2, 3, 4, 5])?, LaunchConfig::new(1, 2));
    let [mut a, mut b, last] = Vec::from_iter(buffer.chunks_mut(2)?).try_into().unwrap();
    // SAFETY: the kernel keeps to two elements of each part.
    unsafe { stream.launch(&swap, config, (&mut a, &mut b)) }?;
    let (mut graph, ()) = gpu.record(|stream| stream.copy(&last, &mut a.slice_mut(..1)?))?;
    stream.copy(&last, &mut b.slice_mut(1..)?)?;
    // SAFETY: the graph has no launch.
    unsafe { stream.replay(&mut graph) }?;
    assert_eq!(stream.download(&buffer)?, [5, 4, 1, 5, 5]);
    assert_fails!(buffer.split_at_mut(6), OutOfRange);
    assert_fails!(buffer.chunks_mut(0), InvalidArgument);
    assert_eq!(
        [buffer.chunks_mut(5)?.len(), buffer.slice_mut(..0)?.chunks_mut(1)?.count()],
        [1, 0]
    );
    Ok(())
}

#[test]
fn the_whole_waits_for_parts_that_went_to_other_threads_and_were_forgotten() -> Result<()> {
    let rig = &Rig::new()?;
    let mut buffer = rig.stream.zeros::<u32>(8)?;
    for round in 1..20 {
        let parts = buffer.chunks_mut(2)?;
        thread::scope(|scope| {
            for mut part in parts {
                scope.spawn(move || {
                    rig.gpu.stream().unwrap().fill(&mut part, round).unwrap();
                    let _ = std::mem::ManuallyDrop::new(part);
                });
            }
        });
        assert_eq!(rig.stream.download(&buffer)?, [round; 8]);
    }
    Ok(())
}

#[test]
fn a_loan_of_one_part_hides_no_work_on_another() -> Result<()> {
    let rig = Rig::new()?;
    let (stream, slow) = (&rig.stream, rig.gpu.stream()?);
    let (one, mut buffer) = (stream.upload(&[1u32])?, stream.zeros::<u32>(2)?);
    let (mut left, mut right) = buffer.split_at_mut(1)?;
    stream.lend((&one, &mut left), |(from, to)| {
        rig.stall(&slow).and_then(|()| slow.fill(&mut right, 2)).unwrap();
        foreign_copy(stream.as_raw(), from, to, 1);
    })?;
    assert_eq!(stream.download(&buffer)?, [1, 2]);
    Ok(())
}

#[test]
fn a_loan_of_one_part_hides_no_read_of_a_buffer_that_a_graph_reads() -> Result<()> {
    let rig = Rig::new()?;
    let (stream, slow) = (&rig.stream, rig.gpu.stream()?);
    let mut buffer = stream.upload(&[1u32, 1])?;
    let (mut graph, _) = rig.gpu.record(|stream| stream.upload(&buffer))?;
    stream.run_graph(&mut graph).and_then(|()| stream.synchronize())?;
    let copy = rig.stall(&slow).and_then(|()| slow.upload(&buffer))?;
    stream.lend(&buffer.split_at_mut(1)?.0, drop)?;
    stream.fill(&mut buffer, 2).and_then(|()| stream.synchronize())?;
    assert_eq!(slow.download(&copy)?, [1, 1]);
    Ok(())
}

#[test]
fn a_copy_within_is_like_a_slices() -> Result<()> {
    let (stream, mut random) = (Rig::new()?.stream, fastrand::Rng::with_seed(2));
    let mut model = Vec::from_iter(0..40u16);
    let mut buffer = stream.upload(&model)?;
    for _ in 0..200 {
        let len = random.usize(..=20);
        let [from, to] = [(); 2].map(|()| random.usize(..=40 - len));
        stream.copy_within(&mut buffer, from..from + len, to)?;
        model.copy_within(from..from + len, to);
        assert_eq!(stream.download(&buffer)?, model);
        model.iter_mut().for_each(|value| *value = random.u16(..));
        stream.copy(&model, &mut buffer)?;
    }
    assert_fails!(stream.copy_within(&mut buffer, 1.., 2), OutOfRange);
    assert_fails!(stream.copy_within(&mut buffer, ..1, usize::MAX), OutOfRange);

    // More than one temporary holds, in both directions.
    const STEP: usize = 8 << 20;
    let mut large = stream.zeros::<u64>(STEP + 3)?;
    stream.copy(&[1, 2, 3], &mut large.slice_mut(STEP - 1..STEP + 2)?)?;
    stream.copy_within(&mut large, ..STEP + 2, 1)?;
    assert_eq!(stream.download(&large.slice(STEP - 1..)?)?, [0, 1, 2, 3]);
    stream.copy_within(&mut large, 1.., 0)?;
    assert_eq!(stream.download(&large.slice(STEP - 1..)?)?, [1, 2, 3, 3]);
    Ok(())
}

#[test]
fn an_arenas_buffers_are_ordered_each_by_itself() -> Result<()> {
    let rig = Rig::new()?;
    let (stream, other, mut arena) = (&rig.stream, rig.gpu.stream()?, rig.stream.arena(1000)?);
    let (mut first, mut second) =
        (arena.alloc(3)?.fill(stream, 1u8)?, arena.alloc(2)?.fill(&other, 2.0f64)?);
    assert_eq!((second.address() - first.address(), arena.remaining()), (256, 488));
    assert_fails!(arena.alloc::<u8>(489), OutOfMemory, "489");
    assert_fails!(arena.reset(), InUse);
    other.synchronize()?;
    rig.while_held(stream, || {
        stream.fill(&mut first, 3)?;
        other.fill(&mut second, 4.0).and_then(|()| other.synchronize())
    })?;

    // After a reset, the memory's new use comes after its old one.
    rig.stall(stream)?;
    let copy = stream.upload(&first)?;
    drop((first, second));
    arena.reset()?;
    let again = arena.alloc(1000)?.fill(&other, 9u8)?;
    drop(arena);
    assert_eq!((other.download(&again)?, other.download(&copy)?), (vec![9; 1000], vec![3; 3]));
    Ok(())
}

#[test]
fn a_launch_follows_pointers_to_the_buffers_that_it_names() -> Result<()> {
    let rig = Rig::new()?;
    let (stream, slow) = (&rig.stream, rig.gpu.stream()?);
    let gather =
        rig.module.kernel::<(In<DevicePtr<u32>>, u32, Optional<In<u32>>, Out<u32>)>("gather")?;
    let (mut a, b, mut total) = (stream.zeros(1)?, stream.upload(&[20])?, stream.zeros(1)?);
    let table = stream.upload(&[a.device_ptr(), b.device_ptr()])?;
    for (extra, expected) in [(None, 21), (Some(&b), 42)] {
        rig.stall(&slow).and_then(|()| slow.fill(&mut a, expected / 21))?;
        let args = Indirect::new((&table, 2, extra, &mut total), [&a, &b]);
        // SAFETY: the table points to the two buffers that the launch names.
        unsafe { stream.launch(&gather, ONE(), args) }?;
        assert_eq!(stream.download(&total)?, [expected]);
    }

    let args = Indirect::new((&table, 2, None::<&DeviceBuffer<u32>>, &mut total), (&a, &b));
    // SAFETY: as above.
    let (mut graph, ()) =
        rig.gpu.record(|stream| unsafe { stream.launch(&gather, ONE(), args) })?;
    drop((a, b, table));
    let _reuse = [stream.zeros::<u32>(1)?, stream.zeros(1)?];
    // SAFETY: the graph holds those buffers.
    unsafe { stream.replay(&mut graph) }?;
    assert_eq!(stream.download(&total)?, [22]);
    Ok(())
}

/// Reads one buffer and writes another, and is shorter each time that it is read.
struct Shifty(DeviceBuffer<u32>, DeviceBuffer<u32>, Cell<usize>);

impl Memory for Shifty {
    type Element = u32;

    fn len(&self) -> usize {
        unreachable!("the library trusts only the slice")
    }

    fn as_slice(&self) -> Slice<'_, u32> {
        self.0.slice(self.2.replace(self.2.get() + 1)..).unwrap()
    }
}

impl MemoryMut for Shifty {
    fn as_slice_mut(&mut self) -> SliceMut<'_, u32> {
        self.1.as_slice_mut()
    }
}

#[test]
fn a_users_type_is_asked_once_for_each_operation_and_mutably_for_a_write() -> Result<()> {
    let Rig { stream, sum, .. } = &Rig::new()?;
    let mut tensor = Shifty(stream.upload(&[1, 2, 3, 4, 5])?, stream.zeros(2)?, Cell::new(0));
    assert_eq!(stream.download(&tensor)?, [1, 2, 3, 4, 5]);
    assert_eq!(stream.download(&stream.upload(&tensor)?)?, [2, 3, 4, 5]);
    assert_eq!(crate::common::block_on(stream.download_async(&tensor))?, [3, 4, 5]);
    let mut last = stream.zeros(2)?;
    stream.copy(&tensor, &mut last)?;

    stream.fill(&mut tensor, 9)?;
    stream.copy(&[8, 8], &mut tensor)?;
    // SAFETY: each buffer has two elements.
    unsafe { stream.launch(sum, ONE(), (&last, &last, &mut tensor, 2)) }?;
    assert_eq!(stream.lend(&mut tensor, |it| it as u64)?, tensor.1.address());
    assert_eq!((stream.download(&tensor.1)?, stream.download(&tensor.0)?[0]), (vec![8, 10], 1));
    Ok(())
}

#[test]
fn a_per_thread_default_stream_works_only_on_the_thread_that_adopted_it() -> Result<()> {
    let rig = Rig::new()?;
    // SAFETY: the stream lives as long as this thread.
    let own = unsafe { rig.gpu.adopt_stream(cuda_sys::CU_STREAM_PER_THREAD, Ownership::Owned) }?;
    let mut buffer = own.zeros::<u32>(2)?;
    rig.stall(&own).and_then(|()| own.fill(&mut buffer, 3))?;
    thread::scope(|scope| {
        scope.spawn(|| {
            assert_fails!(own.fill(&mut buffer, 4), InvalidArgument, "thread");
            assert_fails!(own.alloc::<u8>(1), InvalidArgument, "thread");
            assert_fails!(own.synchronize(), InvalidArgument, "thread");
            assert_fails!(own.record(), InvalidArgument, "thread");
            assert_fails!(own.lend((), drop), InvalidArgument, "thread");
            assert_fails!(own.download(&buffer), InvalidArgument, "thread");
            assert_eq!(rig.stream.download(&buffer).unwrap(), [3, 3]);
        });
    });
    assert_eq!(own.download(&buffer)?, [3, 3]);
    Ok(())
}
