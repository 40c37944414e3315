//! Loans whose calls add nodes that a child graph cannot hold.

use std::sync::Arc;

use cuda_rs::*;
use cuda_sys::{CUgraph, CUgraphNode, CUstream};

use crate::common::steps::Steps;
use crate::common::{Foreign, ONE, foreign_copy, succeeds};

fn allocate(stream: CUstream) -> u64 {
    let mut address = 0;
    // SAFETY: the call only writes its output.
    succeeds(unsafe { cuda_sys::lazy::cuMemAllocAsync(&mut address, 4, stream) });
    address
}

/// A launcher that copies through memory of its own.
fn copy_through_scratch(stream: &Stream, (from, to): (*const u32, *mut u32)) {
    let raw = stream.as_raw();
    let scratch = allocate(raw);
    foreign_copy(raw, from, scratch as _, 1);
    foreign_copy(raw, scratch as _, to, 1);
    // SAFETY: the memory is from above, and its work has been queued.
    succeeds(unsafe { cuda_sys::lazy::cuMemFreeAsync(scratch, raw) });
}

/// Calls a function of CUDA 12.3 that an older header lacks.
macro_rules! call_by_name {
    ($name:literal($($argument:expr => $type:ty),*)) => {{
        let function = cuda_sys::lazy::symbol($name).unwrap();
        let function: unsafe extern "C" fn($($type),*) -> cuda_sys::CUresult =
            std::mem::transmute(function);
        succeeds(function($($argument),*));
    }};
}

/// A launcher that copies in the body of a conditional node, whose condition is set by default.
fn copy_conditionally(stream: &Stream, side: CUstream, (from, to): (*const u32, *mut u32)) {
    use std::ptr::{null, null_mut};
    type Nodes = *const CUgraphNode;
    let raw = stream.as_raw();
    let context = stream.context().as_raw();
    let mut graph: CUgraph = null_mut();
    let mut after: Nodes = null();
    let mut edges = null();
    let mut count = 0;
    let mut node: CUgraphNode = null_mut();
    // The words of a `CUgraphNodeParams`: its type, and from the third on the conditional's.
    let mut params = [0u64; 32];
    params[0] = 13;
    params[3] = 1 << 32;
    params[5] = context as u64;
    // SAFETY: the types are those of the header, and `raw` is being captured.
    unsafe {
        call_by_name!("cuStreamGetCaptureInfo_v3"(raw => CUstream, &mut 0 => *mut u32,
            null_mut() => *mut u64, &mut graph => *mut CUgraph, &mut after => *mut Nodes,
            &mut edges => *mut *const u8, &mut count => *mut usize));
        call_by_name!("cuGraphConditionalHandleCreate"(&mut params[2] => *mut u64, graph => CUgraph,
            context => cuda_sys::CUcontext, 1 => u32, 1 => u32));
        call_by_name!("cuGraphAddNode"(&mut node => *mut CUgraphNode, graph => CUgraph,
            after => Nodes, count => usize, params.as_mut_ptr() => *mut u64));
        call_by_name!("cuStreamUpdateCaptureDependencies"(raw => CUstream, &node => Nodes,
            1 => usize, 1 => u32));
        let mut body = *(params[4] as *const CUgraph);
        call_by_name!("cuStreamBeginCaptureToGraph"(side => CUstream, body => CUgraph,
            null() => Nodes, null() => *const u8, 0 => usize, 2 => u32));
        foreign_copy(side, from, to, 1);
        succeeds(cuda_sys::cuStreamEndCapture(side, &mut body));
    }
}

#[test]
fn launchers_that_allocate_or_add_conditional_nodes_are_recorded_among_other_work() -> Result<()> {
    let steps = Steps::new()?;
    let Steps { gpu, stream, count_down, .. } = &steps;
    let side = Foreign::new(gpu)?;
    let mut input = stream.zeros::<u32>(1)?;
    // Each letter is a launch, a loan that allocates, one with a conditional, a plain one, or a
    // loop.
    for program in ["a", "c", "llplalalp", "lplclclal", "lwlalcp", "lawc"] {
        let (mut graph, output) = gpu.record(|stream| {
            let mut x = stream.upload(&input)?;
            for letter in program.chars() {
                let mut y = stream.alloc_unspecified(1)?;
                let memory = (&x, &mut y);
                match letter {
                    'l' => y = steps.next(&stream.fork()?, &x)?,
                    'a' => stream.lend(memory, |both| copy_through_scratch(stream, both))?,
                    'c' => {
                        stream.lend(memory, |both| copy_conditionally(stream, side.raw, both))?
                    }
                    'p' => stream.lend(memory, |(x, y)| foreign_copy(stream.as_raw(), x, y, 1))?,
                    _ => {
                        let mut left = stream.alloc(1)?.fill(stream, 2)?;
                        stream.repeat_while(&mut left, |stream, left| {
                            stream.copy(&x, &mut y)?;
                            stream.run(count_down, ONE(), (left,))
                        })?;
                    }
                }
                x = y;
            }
            Ok::<_, Error>(x)
        })?;
        for start in [1, 2] {
            stream.fill(&mut input, start)?;
            // SAFETY: the loans copy between their buffers.
            unsafe { stream.replay(&mut graph) }?;
            let expected = program.matches('l').fold(start, |x, _| 3 * x + 1);
            assert_eq!(stream.download(&output)?, [expected], "{program}");
        }
    }
    Ok(())
}

#[test]
fn each_refusal_names_its_cause() -> Result<()> {
    unsafe extern "C" fn nothing(_: *mut std::ffi::c_void) {}

    let Steps { gpu, stream, add, .. } = &Steps::new()?;
    let side = Foreign::new(gpu)?;
    let x = stream.zeros::<u32>(1)?;
    let mut y = stream.zeros::<u32>(1)?;
    let in_condition = gpu.record(|stream| {
        stream.run_if(&x, |stream| {
            stream.lend((&x, &mut y), |both| copy_through_scratch(stream, both))
        })
    });
    assert_fails!(in_condition, NotRecordable, "inside a loop", "allocation");
    let host_function = gpu.record(|stream| {
        // SAFETY: the function does nothing.
        let queue = |()| unsafe {
            cuda_sys::cuLaunchHostFunc(stream.as_raw(), Some(nothing), std::ptr::null_mut())
        };
        stream.run_if(&x, |stream| stream.lend((), queue).map(succeeds))
    });
    assert_fails!(host_function, NotRecordable, "inside a loop", "host function");
    let after_node = gpu.record(|stream| {
        stream.run(add, ONE(), (&mut y, 1))?;
        stream.last_node(add)?;
        stream.lend((&x, &mut y), |both| copy_through_scratch(stream, both))
    });
    assert_fails!(after_node, NotRecordable, "last_node");
    let unjoined = gpu.record(|stream| {
        // SAFETY: the event is new, and the streams are alive.
        stream.lend((&x, &mut y), |(x, y)| unsafe {
            let mut event = std::ptr::null_mut();
            succeeds(cuda_sys::cuEventCreate(&mut event, 2));
            succeeds(cuda_sys::cuEventRecord(event, stream.as_raw()));
            succeeds(cuda_sys::cuStreamWaitEvent(side.raw, event, 0));
            succeeds(cuda_sys::cuEventDestroy(event));
            foreign_copy(side.raw, x, y, 1);
        })
    });
    assert_fails!(unjoined, NotRecordable, "has not waited for");

    let (mut graph, address) =
        gpu.record(|stream| stream.lend((), |()| allocate(stream.as_raw())))?;
    // SAFETY: the graph only allocates, and the memory is freed after it.
    unsafe {
        stream.replay(&mut graph)?;
        assert_fails!(stream.replay(&mut graph), InvalidArgument, "does not free");
        stream.lend((), |()| succeeds(cuda_sys::lazy::cuMemFreeAsync(address, stream.as_raw())))?;
    }
    stream.synchronize()
}

#[test]
fn a_capture_in_place_that_fails_ends_the_recording_and_nothing_else() -> Result<()> {
    let Steps { gpu, stream, add, .. } = &Steps::new()?;
    let flag = stream.zeros::<u32>(1)?;
    let mut x = stream.zeros::<u32>(1)?;
    let owner = Arc::new(());
    for is_in_body in [false, true] {
        let recorded = gpu.record(|stream| {
            let mut spoil = |stream: &Stream| {
                stream.run(add, ONE(), (&mut x, 1))?;
                // SAFETY: the loan queues nothing, and its stream is alive.
                let spoiled = unsafe {
                    let wait = |()| cuda_sys::cuStreamSynchronize(stream.as_raw());
                    stream.lend(Replayable::new((), &owner), wait)
                };
                assert_fails!(spoiled, NotRecordable, "must not wait");
                assert_fails!(stream.fill(&mut x, 1), InvalidArgument, "went on");
                Ok::<_, Error>(())
            };
            if is_in_body { stream.run_if(&flag, spoil) } else { spoil(stream) }
        });
        assert_fails!(recorded, InvalidArgument, "went on");
    }
    stream.run(add, ONE(), (&mut x, 2))?;
    assert_eq!(stream.download(&x)?, [2]);
    Ok(())
}

#[test]
fn more_replayable_loans_than_are_captured_in_place_keep_their_order() -> Result<()> {
    let Steps { gpu, stream, add, .. } = &Steps::new()?;
    let mut a = stream.zeros::<u32>(1)?;
    let mut b = stream.zeros::<u32>(1)?;
    let owner = Arc::new(());
    let (mut graph, ()) = gpu.record(|stream| {
        for _ in 0..2100 {
            stream.run(add, ONE(), (&mut a, 1))?;
            // SAFETY: the copy touches only what is lent.
            let memory = unsafe { Replayable::new((&a, &mut b), &owner) };
            stream.lend(memory, |(a, b)| foreign_copy(stream.as_raw(), a, b, 1))?;
            std::mem::swap(&mut a, &mut b);
        }
        Ok::<_, Error>(())
    })?;
    stream.run_graph(&mut graph)?;
    assert_eq!(stream.download(&a)?, [2100]);
    Ok(())
}
