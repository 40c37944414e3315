//! One function, run on a stream or recorded from one.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::channel;
use std::thread;

use cuda_rs::*;

use crate::common::{Foreign, ONE, Rig, block_on, foreign_copy, ptx, succeeds, within};

fn replay(stream: &Stream, graph: &mut Graph) -> Result<()> {
    // SAFETY: the tests' kernels and loans keep to their buffers.
    unsafe { stream.replay(graph) }
}

/// Gives `4 * input + 3`, by way of a launch, a loan, temporaries, parts and a second stream.
fn step(rig: &Rig, stream: &Stream, input: &DeviceBuffer<u32>) -> Result<DeviceBuffer<u32>> {
    let (len, side) = (input.len(), stream.fork()?);
    let mut halves = stream.zeros::<u32>(2 * len)?;
    let (mut twice, mut copy) = halves.split_at_mut(len)?;
    rig.add(stream, (input, input), &mut twice, len as u32)?;
    side.lend((&twice, &mut copy), |(from, to)| foreign_copy(side.as_raw(), from, to, len))?;
    let (threes, mut sum) = (side.alloc(len)?.fill(&side, 3)?, stream.zeros(len)?);
    rig.add(stream, (&twice, &copy), &mut sum, len as u32)?;
    drop(halves);
    stream.wait_for(&side.record()?)?;
    let mut output = stream.upload(&sum)?;
    rig.add(stream, (&sum, &threes), &mut output, len as u32)?;
    Ok(output)
}

#[test]
fn one_function_gives_the_same_run_and_replayed() -> Result<()> {
    let rig = Rig::new()?;
    let (stream, other) = (&rig.stream, rig.gpu.stream()?);
    let mut input = stream.upload(&[1, 2, 3])?;
    assert_eq!(other.download(&step(&rig, stream, &input)?)?, [7, 11, 15]);

    let (mut graph, output) = rig.gpu.record(|stream| step(&rig, stream, &input))?;
    for round in 0..3 {
        rig.stall(&other)?;
        other.fill(&mut input, round)?;
        replay(stream, &mut graph)?;
        assert_eq!(other.download(&output)?, [4 * round + 3; 3]);
    }
    replay(stream, &mut graph)?;
    drop((graph, input));
    assert_eq!(other.download(&output)?, [11; 3]);
    Ok(())
}

#[test]
fn wide_fills_boxes_and_host_buffers_are_recorded() -> Result<()> {
    let Rig { gpu, stream, .. } = &Rig::new()?;
    let (mut first, mut second) = (gpu.pinned::<u64>(4)?, gpu.pinned::<u64>(4)?);
    let (mut graph, corner) = gpu.record(|stream| {
        stream.fill(&mut first, 1 << 40)?;
        stream.fill(&mut first.slice_mut(1..2)?, 7)?;
        stream.copy(&first, &mut second)?;
        stream.copy_within(&mut second, ..3, 1)?;
        let mut corner = stream.alloc(2)?.fill(stream, 1 << 50)?;
        stream.copy_pitched((&second, Pitch::rows(2)), (&mut corner, Pitch::rows(1)), (1, 2))?;
        Ok::<_, Error>(corner)
    })?;
    assert_eq!(*second.read()?, [0; 4]);
    replay(stream, &mut graph)?;
    assert_eq!(stream.download(&corner)?, [1 << 40, 7]);
    Ok(())
}

#[test]
fn a_buffer_of_a_recording_cannot_be_used_before_the_first_replay() -> Result<()> {
    let Rig { gpu, stream, .. } = &Rig::new()?;
    let older = stream.alloc::<u32>(2)?;
    let (mut first, (new, older)) =
        gpu.record(|stream| Ok::<_, Error>((stream.zeros::<u32>(2)?, older.fill(stream, 5)?)))?;
    let (mut second, copy) = gpu.record(|stream| stream.upload(&older))?;
    for buffer in [&new, &older, &copy] {
        assert_fails!(stream.download(buffer), InUse, "first replay");
        assert_fails!(stream.lend(buffer, drop), InUse, "first replay");
    }
    assert_fails!(replay(stream, &mut second), InUse, "first replay");
    replay(stream, &mut first).and_then(|()| replay(stream, &mut second))?;
    assert_eq!([stream.download(&new)?, stream.download(&copy)?], [[0, 0], [5, 5]]);

    let older = stream.alloc::<u32>(2)?;
    let (graph, never) = gpu.record(|stream| older.fill(stream, 1))?;
    drop(graph);
    assert_fails!(stream.download(&never), InUse, "first replay");
    assert_fails!(never.split_at(1), InUse);

    let (_graph, uninitialised) = gpu.record(|stream| stream.alloc::<u32>(2))?;
    assert_fails!(gpu.record(|stream| uninitialised.fill(stream, 1)), InUse, "another recording");
    Ok(())
}

#[test]
fn temporaries_share_memory_unless_their_lives_overlap() -> Result<()> {
    const LEN: usize = 1 << 16;
    let Rig { gpu, stream, .. } = &Rig::new()?;
    let pool = gpu.create_pool()?;
    let (mut graph, last) = gpu.record(|stream| {
        let mut current = stream.alloc_in(&pool, LEN)?.fill(stream, 9u8)?;
        for _ in 0..50 {
            current = stream.alloc_in(&pool, LEN)?.copy_from(stream, &current)?;
        }
        Ok::<_, Error>(current)
    })?;
    // A small buffer avoids the memory that the node before it has used, as the two might overlap.
    assert_eq!(pool.statistics()?.used, 3 * LEN);
    assert_eq!(graph.temporary_bytes(), 3 * LEN);
    replay(stream, &mut graph)?;
    assert_eq!(stream.download(&last)?, [9; LEN]);
    drop((graph, last));
    gpu.synchronize()?;
    assert_eq!(pool.statistics()?.used, 0);

    // Branches that run side by side overlap too.
    let (_, [a, b, after]) = gpu.record(|stream| {
        let side = stream.fork()?;
        let a = stream.zeros::<u8>(LEN)?.address();
        let b = side.zeros::<u8>(LEN)?.address();
        stream.wait_for(&side.record()?)?;
        Ok::<_, Error>([a, b, stream.zeros::<u8>(LEN)?.address()])
    })?;
    assert!(a != b && [a, b].contains(&after));
    Ok(())
}

#[test]
fn what_cannot_be_recorded_fails_at_its_call_and_spoils_nothing() -> Result<()> {
    let Rig { gpu, stream: real, .. } = &Rig::new()?;
    let (mut buffer, mut growable) = (real.zeros::<u32>(2)?, gpu.growable::<u32>(8)?);
    let (outside, (mut empty, ())) = (real.record()?, gpu.record(|_| Ok::<_, Error>(()))?);
    let (mut graph, (escaped, event)) = gpu.record(|stream| {
        assert!(stream.is_recording()? && !real.is_recording()?);
        assert_fails!(stream.synchronize(), NotRecordable, "wait");
        assert_fails!(stream.is_done(), NotRecordable);
        assert_fails!(block_on(stream.done()), NotRecordable);
        assert_fails!(stream.download(&buffer), NotRecordable, "slice");
        assert_fails!(block_on(stream.download_async(&buffer)), NotRecordable);
        assert_fails!(stream.upload(&[1u32]), NotRecordable, "slice");
        assert_fails!(stream.upload(&vec![0u8; 2 << 20]), NotRecordable, "slice");
        assert_fails!(stream.copy(&[1, 2], &mut buffer), NotRecordable, "slice");
        assert_fails!(stream.read_file("absent", 0, &mut buffer), NotRecordable, "file");
        assert_fails!(stream.callback(|| ()), NotRecordable, "callback");
        assert_fails!(stream.wait_for(&outside), NotRecordable, "event");
        assert_fails!(stream.arena(8), NotRecordable);
        assert_fails!(growable.resize(stream, 4, 1), NotRecordable);
        assert_fails!(replay(stream, &mut empty), NotRecordable, "replay");
        let event = stream.record()?;
        assert_fails!(event.synchronize(), NotRecordable);
        assert_fails!(real.wait_for(&event), NotRecordable, "Stream::fork");
        gpu.synchronize()?;
        stream.fill(&mut buffer, 4).map(|()| (stream.clone(), event))
    })?;
    assert_eq!((real.download(&buffer)?, growable.len()), (vec![0, 0], 0));
    replay(real, &mut graph)?;
    assert_fails!(escaped.fill(&mut buffer, 5), InvalidArgument, "has ended");
    assert_fails!(escaped.zeros::<u8>(1), InvalidArgument, "has ended");
    assert_fails!(block_on(event.done()), NotRecordable);
    assert_eq!(real.download(&buffer)?, [4, 4]);
    Ok(())
}

#[test]
fn a_refused_launch_an_error_or_a_panic_leaves_everything_usable() -> Result<()> {
    let rig = Rig::new()?;
    let (gpu, mut buffer) = (&rig.gpu, rig.stream.zeros::<u32>(1)?);
    let failed = gpu.record(|stream| -> Result<(), Box<dyn std::error::Error>> {
        stream.fill(&mut buffer, 1)?;
        Err("the user's own".into())
    });
    assert_eq!(failed.unwrap_err().to_string(), "the user's own");
    let in_loan = |stream: &Stream| stream.lend(&mut buffer, |_| panic!("in a loan"));
    assert!(catch_unwind(AssertUnwindSafe(|| gpu.record(in_loan))).is_err());

    let nothing = rig.module.kernel::<()>("nothing")?;
    let (mut graph, ()) = gpu.record(|stream| {
        // SAFETY: the kernel does nothing.
        assert_fails!(unsafe { stream.launch(&nothing, LaunchConfig::new(1, 4096), ()) }, Launch);
        stream.fill(&mut buffer, 2)
    })?;
    gpu.synchronize().and_then(|()| replay(&rig.stream, &mut graph))?;
    assert_eq!(rig.stream.download(&buffer.split_at(0).unwrap_err().value)?, [2]);
    Ok(())
}

#[test]
fn a_library_that_is_bound_to_another_stream_fails_the_recording() -> Result<()> {
    let Rig { gpu, stream: real, .. } = &Rig::new()?;
    let (from, mut to) = (real.zeros::<u32>(1)?, real.zeros::<u32>(1)?);
    let recorded = gpu.record(|stream| {
        stream.lend((&from, &mut to), |(from, to)| foreign_copy(real.as_raw(), from, to, 1))
    });
    assert_fails!(recorded, InvalidArgument, "inside the loan");
    real.synchronize()
}

#[test]
fn our_calls_inside_a_loan_are_recorded_with_it() -> Result<()> {
    let rig = Rig::new()?;
    let (input, mut copy) = (rig.stream.upload(&[21u32])?, rig.stream.zeros(1)?);
    let (mut graph, sum) = rig.gpu.record(|stream| {
        let side = stream.fork()?;
        stream.lend(&mut copy, |to| {
            let mut sum = stream.zeros(1)?;
            rig.add(stream, (&input, &input), &mut sum, 1)?;
            stream.lend(&sum, |from| foreign_copy(stream.as_raw(), from, to, 1))?;
            assert_fails!(side.fill(&mut sum, 0), NotRecordable, "loan");
            assert_fails!(stream.record(), NotRecordable, "loan");
            assert_fails!(rig.gpu.synchronize(), NotRecordable, "context");
            // Its unloading waits for the context, and so is put off.
            rig.gpu.load_ptx(ptx()).map(|_| sum)
        })?
    })?;
    replay(&rig.stream, &mut graph)?;
    assert_eq!([rig.stream.download(&sum)?, rig.stream.download(&copy)?], [[42], [42]]);
    Ok(())
}

#[test]
fn our_waits_for_the_context_spoil_no_recording_but_another_librarys_fails_it() -> Result<()> {
    let rig = Rig::new()?;
    let (from, mut to) = (rig.stream.upload(&[7u32])?, rig.stream.zeros(1)?);
    let (started, has_started) = channel();
    let (mut graph, ()) = thread::scope(|scope| {
        rig.gpu.record(|stream| {
            stream.lend((&from, &mut to), |(from, to)| {
                scope.spawn(|| {
                    let module = rig.gpu.load_ptx(ptx()).unwrap();
                    started.send(()).unwrap();
                    assert_eq!(module.global::<u32>("factor").unwrap().get().unwrap(), 2);
                });
                has_started.recv().unwrap();
                thread::sleep(std::time::Duration::from_millis(30));
                foreign_copy(stream.as_raw(), from, to, 1);
            })
        })
    })?;
    replay(&rig.stream, &mut graph)?;
    assert_eq!(rig.stream.download(&to)?, [7]);

    let spoiled = rig.gpu.record(|stream| {
        // SAFETY: the call asks only for a current context.
        let lent = stream.lend((), |()| unsafe { cuda_sys::cuCtxSynchronize() });
        assert_fails!(lent, NotRecordable, "whole context");
        stream.fill(&mut to, 1)
    });
    assert_fails!(spoiled, InvalidArgument, "incomplete");
    Ok(())
}

#[test]
fn a_wait_through_another_handle_of_the_context_spoils_no_recording() -> Result<()> {
    let rig = Rig::on(Device::get(0)?.create_context()?)?;
    // SAFETY: `rig` keeps the context alive for longer.
    let other = unsafe { Context::adopt(rig.gpu.as_raw(), Ownership::Borrowed) }?;
    let from = rig.stream.upload(&[7u32])?;
    let mut to = rig.stream.zeros(1)?;
    let (mut graph, ()) = thread::scope(|scope| {
        rig.gpu.record(|stream| {
            stream.lend((&from, &mut to), |(from, to)| {
                scope.spawn(|| other.synchronize().unwrap());
                thread::sleep(std::time::Duration::from_millis(30));
                foreign_copy(stream.as_raw(), from, to, 1);
            })
        })
    })?;
    replay(&rig.stream, &mut graph)?;
    assert_eq!(rig.stream.download(&to)?, [7]);
    Ok(())
}

#[test]
fn recording_again_updates_in_place_unless_the_work_differs() -> Result<()> {
    let rig = Rig::new()?;
    let (stream, input) = (&rig.stream, rig.stream.upload(&[1u32, 2, 3])?);
    let double = |stream: &Stream, len: usize| {
        let mut output = stream.alloc(len)?;
        // SAFETY: the kernel writes all `len` elements, and the input has as many.
        unsafe {
            let args = (&input, &input, &mut output, len as u32);
            stream.launch(&rig.sum, LaunchConfig::new(1, len as u32), args)?;
            Ok::<_, Error>(output.assume_init())
        }
    };
    let (mut graph, short) = rig.gpu.record(|stream| double(stream, 2))?;
    let executable = graph.as_raw();
    rig.stall(stream).and_then(|()| replay(stream, &mut graph))?;

    let long = graph.record_again(|stream| double(stream, 3))?;
    assert_eq!(graph.as_raw(), executable);
    assert_fails!(graph.record_again(Stream::synchronize), NotRecordable);
    replay(stream, &mut graph)?;
    assert_eq!((stream.download(&short)?, stream.download(&long)?), (vec![2, 4], vec![2, 4, 6]));

    let other = graph.record_again(|stream| step(&rig, stream, &input))?;
    assert_ne!(graph.as_raw(), executable);
    replay(stream, &mut graph)?;
    assert_eq!(stream.download(&other)?, [7, 11, 15]);
    Ok(())
}

#[test]
fn a_graph_keeps_its_kernels_and_follows_the_one_that_it_replaced() -> Result<()> {
    let rig = Rig::new()?;
    let (module, other) = (rig.gpu.load_ptx(ptx())?, rig.gpu.stream()?);
    let (kernel, mut factor) =
        (module.kernel::<()>("use_globals")?, module.global::<u32>("factor")?);
    let table = module.global::<[u32; 4]>("table")?;
    // SAFETY: the one thread changes the first element of `table`.
    let (mut graph, ()) = rig.gpu.record(|stream| unsafe { stream.launch(&kernel, ONE(), ()) })?;
    drop((kernel, module));
    rig.stall(&rig.stream).and_then(|()| replay(&rig.stream, &mut graph))?;
    graph.record_again(|stream| stream.fill(&mut factor, 100))?;
    replay(&other, &mut graph).and_then(|()| other.synchronize())?;
    assert_eq!(table.get()?, [2, 2, 3, 4]);
    Ok(())
}

#[test]
fn another_library_can_capture_our_work_on_its_own_memory() -> Result<()> {
    use cuda_sys::*;

    let rig = Rig::new()?;
    let (foreign, mut ours) = (Foreign::new(&rig.gpu)?, rig.stream.zeros::<u32>(2)?);
    let (theirs, stream) = (rig.stream.upload(&[3u32, 4, 0, 0])?, foreign.adopted());
    rig.stream.synchronize()?;
    let (mut graph, mut executable) = (std::ptr::null_mut(), std::ptr::null_mut());
    // SAFETY: `theirs` stands for that library's memory, and outlives the replay.
    within(&rig.gpu, || unsafe {
        let before = stream.adopt_memory::<u32, _>(theirs.address(), 2, ())?;
        succeeds(cuStreamBeginCapture(foreign.raw, CU_STREAM_CAPTURE_MODE_GLOBAL));
        let mut during = stream.adopt_memory::<u32, _>(theirs.address() + 8, 2, ())?;
        assert!(stream.is_recording()?);
        rig.add(stream, (&before, &before), &mut during, 2)?;
        assert_fails!(stream.fill(&mut ours, 1), NotRecordable, "import");
        assert_fails!(stream.zeros::<u8>(1), NotRecordable);
        assert_fails!(stream.download(&during), NotRecordable);
        assert_fails!(stream.record(), NotRecordable);
        drop((before, during));
        succeeds(cuStreamEndCapture(foreign.raw, &mut graph));
        assert_eq!(rig.stream.download(&theirs)?, [3, 4, 0, 0]);
        succeeds(cuGraphInstantiateWithFlags(&mut executable, graph, 0));
        succeeds(cuGraphLaunch(executable, foreign.raw));
        succeeds(cuGraphExecDestroy(executable));
        succeeds(cuGraphDestroy(graph));
        stream.synchronize()
    })?;
    assert_eq!(rig.stream.download(&theirs)?, [3, 4, 6, 8]);
    Ok(())
}

#[test]
fn a_fork_of_an_ordinary_stream_starts_after_its_work() -> Result<()> {
    let rig = Rig::new()?;
    let (urgent, (sender, receiver)) = (rig.gpu.stream_with_priority(i32::MIN)?, channel());
    rig.stall(&urgent)?;
    urgent.callback(move || sender.send(()).unwrap())?;
    let fork = urgent.fork()?;
    fork.synchronize()?;
    assert!(receiver.try_recv().is_ok() && fork.priority()? == urgent.priority()?);
    Ok(())
}
