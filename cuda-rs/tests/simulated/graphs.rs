//! What only the simulator can show of graphs: their waits, their leaks, and old drivers.

use std::sync::Arc;

use cuda_rs::*;

use crate::busy::{eventually, while_held};
use crate::common::steps::{Steps, edges};
use crate::common::{ONE, foreign_copy};
use crate::control::{self, alone};

/// A graph with a loop, a capture in place and mapped memory, which clears the flag.
fn record_loop(gpu: &Context, flag: &mut DeviceBuffer<u32>) -> Result<Graph> {
    let owner = Arc::new(gpu.clone());
    let step = |stream: &Stream| {
        stream.repeat_while(flag, |stream, flag| {
            let zero = stream.zeros(1)?;
            // SAFETY: the loan has only a copy of ours.
            let memory = unsafe { Replayable::new((), &owner) };
            stream.lend(memory, |()| stream.copy(&zero, flag))?
        })
    };
    Ok(gpu.graph_memory()?.record(step)?.0)
}

#[test]
fn a_graph_with_a_loop_is_recorded_replayed_and_dropped_on_a_busy_stream_without_waiting() {
    alone(&[], || -> Result<()> {
        let owner = Device::get(0)?.create_context()?;
        // SAFETY: its owner is dropped last.
        let gpu = unsafe { Context::adopt(owner.as_raw(), Ownership::Borrowed) }?;
        let stream = gpu.stream()?;
        let mut flag = stream.upload(&[1])?;
        // The first loop loads a kernel.
        let _first = record_loop(&gpu, &mut flag)?;
        let mappings = control::live("mapped");
        let graphs = control::live("graph");
        while_held(&stream, || {
            let mut graph = record_loop(&gpu, &mut flag)?;
            stream.upload_graph(&mut graph)?;
            stream.run_graph(&mut graph)?;
            drop(graph);
            assert_eq!(control::live("mapped"), mappings + 1);
            Ok(())
        })?;
        assert_eq!(stream.download(&flag)?, [0]);
        eventually(|| control::live("mapped") == mappings && control::live("graph") == graphs);
        assert_eq!(control::misuses(), 0);
        Ok(())
    });
}

#[test]
fn an_output_keeps_only_the_mappings_that_it_lies_in() {
    alone(&[], || -> Result<()> {
        let gpu = Device::get(0)?.context()?;
        let (graph, output) = gpu.record(|stream| {
            let buffers = [(); 4].map(|()| stream.alloc::<u8>(4 << 20));
            buffers.into_iter().nth(2).unwrap()
        })?;
        assert_eq!(control::live("mapped"), 4);
        drop(graph);
        assert_eq!(control::live("mapped"), 1);
        drop(output);
        assert_eq!(control::live("mapped") + control::live("virtual"), 0);
        Ok(())
    });
}

#[test]
fn no_failure_of_the_driver_in_a_loop_panics_or_uses_a_dead_handle() {
    alone(&[], || {
        let program = || -> Result<()> {
            let gpu = Device::get(0)?.context()?;
            let stream = gpu.stream()?;
            let mut flag = stream.upload(&[1])?;
            stream.run_graph(&mut record_loop(&gpu, &mut flag)?)?;
            assert_eq!(stream.download(&flag)?, [0]);
            Ok(())
        };
        program().unwrap();
        for nth in 1.. {
            control::fail(nth, Code::UNKNOWN.number());
            let result = std::thread::spawn(program).join().expect("a panic");
            let Some(failed) = control::failed() else {
                assert!(result.is_ok() && nth > 50, "{result:?} after {nth} calls");
                break;
            };
            let code = result.as_ref().err().map(Error::code);
            assert!(code.is_none_or(|code| code == Some(Code::UNKNOWN)), "{failed}: {result:?}");
            assert_eq!(control::misuses(), 0, "call {nth}, {failed}");
        }
    });
}

/// How many edges of a chain of three checked launches and a loan are programmatic.
fn programmatic_edges() -> Result<usize> {
    let Steps { gpu, stream, add, .. } = &Steps::new()?;
    let mut x = stream.zeros::<u32>(1)?;
    let mut y = stream.zeros::<u32>(1)?;
    let owner = Arc::new(());
    let (mut graph, ()) = gpu.record(|stream| {
        for _ in 0..3 {
            stream.run(add, ONE(), (&mut x, 1))?;
        }
        // SAFETY: the copy touches only what is lent.
        let memory = unsafe { Replayable::new((&x, &mut y), &owner) };
        stream.lend(memory, |(x, y)| foreign_copy(stream.as_raw(), x, y, 1))?;
        stream.run(add, ONE(), (&mut y, 1))
    })?;
    stream.run_graph(&mut graph)?;
    assert_eq!(stream.download(&y)?, [4]);
    Ok(edges(&mut graph)?.iter().filter(|edge| edge.contains("programmatic")).count())
}

#[test]
fn several_roots_follow_one_kernel_which_is_loaded_only_while_the_context_is_idle() {
    alone(&[], || -> Result<()> {
        let gpu = Device::get(0)?.context()?;
        let stream = gpu.stream()?;
        let mut buffers = [stream.zeros::<u8>(1)?, stream.zeros(1)?, stream.zeros(1)?];
        let mut edges_of = |roots: usize| {
            let (mut graph, ()) = gpu.record(|stream| {
                buffers[..roots].iter_mut().try_for_each(|buffer| stream.fill(buffer, 1))
            })?;
            Ok(edges(&mut graph)?.len())
        };
        assert_eq!(while_held(&stream, || edges_of(3))?, 0);
        gpu.synchronize()?;
        assert_eq!([edges_of(2)?, edges_of(3)?], [0, 3]);
        Ok(())
    });
}

/// With several side by side, a replay can hang on a GPU.
#[test]
fn independent_conditions_of_one_graph_follow_each_other() {
    alone(&[], || -> Result<()> {
        let gpu = Device::get(0)?.context()?;
        let flag = gpu.stream()?.zeros::<u32>(1)?;
        let edges_of = |conditions: usize| -> Result<usize> {
            let (mut graph, ()) = gpu.record(|stream| {
                (0..conditions)
                    .try_for_each(|_| stream.fork()?.run_if(&flag, |_| Ok::<_, Error>(())))
            })?;
            Ok(edges(&mut graph)?.len())
        };
        assert_eq!(edges_of(2)?, 2 * edges_of(1)? + 1);
        Ok(())
    });
}

#[test]
fn a_checked_kernel_starts_early_after_a_kernel() {
    alone(&[], || programmatic_edges().map(|count| assert_eq!(count, 2)));
}

#[test]
fn it_does_not_on_an_older_device() {
    let device = [("CUDA_SIM_DEVICES", "a100")];
    alone(&device, || programmatic_edges().map(|count| assert_eq!(count, 0)));
}

#[test]
fn a_driver_before_12_3_records_all_but_loops_and_conditions() {
    alone(&[("CUDA_SIM_HIDE", "cuStreamBeginCaptureToGraph")], || -> Result<()> {
        assert_eq!(programmatic_edges()?, 0);
        let gpu = Device::get(0)?.context()?;
        let mut flag = gpu.stream()?.zeros(1)?;
        assert_fails!(record_loop(&gpu, &mut flag), Outdated, "a loop or a condition", "12.3");
        Ok(())
    });
}
