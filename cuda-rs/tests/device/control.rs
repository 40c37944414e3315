//! Loops and conditions, run and recorded.

use std::sync::Arc;

use cuda_rs::*;

use crate::common::steps::{SOURCE, Steps};
use crate::common::{ONE, Rig, foreign_copy};

/// Calls `step` on the stream, or records it and replays it once.
fn run_or_replay<R>(
    stream: &Stream,
    is_recorded: bool,
    step: impl FnOnce(&Stream) -> Result<R>,
) -> Result<R> {
    if !is_recorded {
        return step(stream);
    }
    let (mut graph, result) = stream.context().record(step)?;
    stream.run_graph(&mut graph)?;
    Ok(result)
}

#[test]
fn nested_loops_and_conditions_follow_the_flags_of_each_replay() -> Result<()> {
    let steps = Steps::new()?;
    let Steps { gpu, stream, add, count_down, .. } = &steps;
    let step = |stream: &Stream, rounds: &DeviceBuffer<u32>| -> Result<DeviceBuffer<u32>> {
        let mut x = stream.zeros(1)?;
        let mut left = stream.upload(rounds)?;
        stream.repeat_while(&mut left, |stream, left| {
            stream.run(count_down, ONE(), (&mut *left,))?;
            let mut inner = stream.upload(&*left)?;
            stream.repeat_while(&mut inner, |stream, inner| {
                stream.fork()?.run(add, ONE(), (&mut x, 1))?;
                stream.run(count_down, ONE(), (inner,))
            })?;
            stream.run_if(left, |stream| {
                let next = steps.next(stream, &x)?;
                stream.copy(&next, &mut x)
            })
        })?;
        Ok(x)
    };
    let mut rounds = stream.zeros(1)?;
    let (mut graph, replayed) = gpu.record(|stream| step(stream, &rounds))?;
    for (count, expected) in [(3, 25), (0, 0), (1, 0), (2, 4)] {
        stream.fill(&mut rounds, count)?;
        assert_eq!(stream.download(&step(stream, &rounds)?)?, [expected]);
        stream.run_graph(&mut graph)?;
        assert_eq!(stream.download(&replayed)?, [expected]);
    }
    Ok(())
}

#[test]
fn graphs_with_loops_run_side_by_side() -> Result<()> {
    let Steps { gpu, stream, add, count_down, .. } = &Steps::new()?;
    let flag = stream.upload(&[1])?;
    let mut all = Vec::new();
    for _ in 0..24 {
        let (graph, x) = gpu.record(|stream| {
            let mut x = stream.zeros(1)?;
            let mut left = stream.alloc(1)?.fill(stream, 10)?;
            stream.repeat_while(&mut left, |stream, left| {
                stream.run_if(&flag, |stream| stream.run(add, ONE(), (&mut x, 1)))?;
                stream.run(count_down, ONE(), (left,))
            })?;
            Ok::<_, Error>(x)
        })?;
        all.push((gpu.stream()?, graph, x));
    }
    for _ in 0..3 {
        for (stream, graph, _) in &mut all {
            stream.run_graph(graph)?;
        }
    }
    for (stream, _, x) in &all {
        assert_eq!(stream.download(x)?, [10]);
    }
    Ok(())
}

#[test]
fn a_flag_is_one_integer_of_any_size_in_any_memory() -> Result<()> {
    let Steps { gpu, stream, .. } = &Steps::new()?;
    let flags = stream.upload(&[0, 1i64 << 56, 0])?;
    let mut pinned = gpu.pinned::<u16>(1)?;
    pinned.write()?[0] = 0x100;
    for is_recorded in [false, true] {
        let mut seen = stream.zeros::<u8>(4)?;
        run_or_replay(stream, is_recorded, |stream| {
            for index in 0..3 {
                let flag = flags.slice(index..=index)?;
                stream
                    .run_if(&flag, |stream| stream.fill(&mut seen.slice_mut(index..=index)?, 1))?;
            }
            stream.run_if(&pinned, |_| Ok::<_, Error>(()))?;
            stream.run_if(&pinned, |stream| stream.fill(&mut seen.slice_mut(3..)?, 1))?;
            assert_fails!(stream.run_if(&flags, |_| Ok::<_, Error>(())), InvalidArgument, "has 3");
            Ok(())
        })?;
        assert_eq!(stream.download(&seen)?, [0, 1, 0, 1]);
    }
    Ok(())
}

#[test]
fn a_closure_that_the_device_could_not_repeat_is_refused() -> Result<()> {
    let Steps { gpu, stream, next, add, .. } = &Steps::new()?;
    let mut flag = stream.zeros::<u32>(1)?;
    let mut record = |body: &mut dyn FnMut(&Stream) -> Result<()>| {
        gpu.record(|stream| stream.repeat_while(&mut flag, |stream, _| body(stream)))
    };
    let mut a = stream.zeros(1)?;
    let mut b = stream.zeros(1)?;

    let swapping = record(&mut |stream| {
        std::mem::swap(&mut a, &mut b);
        stream.run(next, ONE(), (&a, &mut b, 0))
    });
    assert_fails!(swapping, NotRecordable, "different work at each call", "swapping");
    for fills in [false, true] {
        let mut round = 0;
        let counting = record(&mut |stream| {
            round += 1;
            if fills { stream.fill(&mut a, round) } else { stream.run(add, ONE(), (&mut a, round)) }
        });
        assert_fails!(counting, NotRecordable, "different work at each call");
    }
    let owner = Arc::new(());
    let mut round = 0;
    let counting = record(&mut |stream| {
        round += 1;
        // SAFETY: the loan queues nothing.
        stream.lend(unsafe { Replayable::new((), &owner) }.with_values(round), |()| ())
    });
    assert_fails!(counting, NotRecordable, "different work at each call");
    assert_fails!(record(&mut |stream| stream.fill(&mut a, 1)), NotRecordable, "never end");
    let replacing = record(&mut |stream| stream.upload(&a).map(|new| a = new));
    assert_fails!(replacing, NotRecordable, "outlives it");
    let from_another_thread = record(&mut |stream| {
        std::thread::scope(|threads| threads.spawn(|| stream.fill(&mut b, 1)).join().unwrap())
    });
    assert_fails!(from_another_thread, NotRecordable, "another is in a loop");
    let source = FailureSource::new(|_| None);
    let fallible = record(&mut |stream| stream.lend_fallible(&source, (), |()| ()));
    assert_fails!(fallible, NotRecordable, "collective");

    let ignored = gpu.record(|stream| {
        let _ = stream.run_if(&flag, |stream| stream.synchronize());
        stream.fill(&mut b, 1)
    });
    assert_fails!(ignored, InvalidArgument, "went on");
    let in_loan =
        gpu.record(|stream| stream.lend((), |()| stream.run_if(&flag, |_| Ok::<_, Error>(())))?);
    assert_fails!(in_loan, NotRecordable, "during a loan");
    let node = gpu.record(|stream| {
        stream.run_if(&flag, |stream| stream.run(add, ONE(), (&mut b, 1)))?;
        stream.last_node(add)
    });
    assert_fails!(node, InvalidArgument, "a loop or a condition");
    Ok(())
}

#[test]
fn a_closure_may_pass_the_addresses_of_its_own_buffers() -> Result<()> {
    let Steps { gpu, stream, .. } = &Steps::new()?;
    let next = gpu.compile(Source::cuda(SOURCE))?.kernel::<(u64, u64, u32)>("next")?;
    let flag = stream.upload(&[1])?;
    let mut output = stream.zeros::<u32>(1)?;
    let (mut graph, ()) = gpu.record(|stream| {
        stream.run_if(&flag, |stream| {
            let from = stream.alloc(1)?.fill(stream, 2u32)?;
            let mut to = stream.zeros::<u32>(1)?;
            // SAFETY: the kernel keeps to one element of each buffer.
            stream.lend((&from, &mut to), |(from, to)| unsafe {
                stream.launch(&next, ONE(), (from as u64, to as u64, 0))
            })??;
            stream.copy(&to, &mut output)
        })
    })?;
    // SAFETY: as above.
    unsafe { stream.replay(&mut graph) }?;
    assert_eq!(stream.download(&output)?, [7]);
    Ok(())
}

#[test]
fn a_nested_closure_is_called_once_more_for_each_level() -> Result<()> {
    fn nest(
        stream: &Stream,
        depth: u32,
        innermost: &mut dyn FnMut(&Stream) -> Result<()>,
        flag: &DeviceBuffer<u32>,
    ) -> Result<()> {
        match depth {
            0 => innermost(stream),
            _ => stream.run_if(flag, |stream| nest(stream, depth - 1, innermost, flag)),
        }
    }

    let Steps { stream, add, .. } = &Steps::new()?;
    let flag = stream.upload(&[1])?;
    let mut x = stream.zeros(1)?;
    let mut calls = 0;
    let mut innermost = |stream: &Stream| {
        calls += 1;
        stream.run(add, ONE(), (&mut x, 1))
    };
    run_or_replay(stream, true, |stream| nest(stream, 6, &mut innermost, &flag))?;
    assert_eq!(calls, 7);
    assert_eq!(stream.download(&x)?, [1]);
    Ok(())
}

#[test]
fn a_loop_ends_if_its_flag_is_known_to_be_damaged() -> Result<()> {
    let Steps { stream, gather, count_down, .. } = &Steps::new()?;
    let outside = stream.upload(&[9u32])?;
    let mut left = stream.upload(&[0, 1000])?;
    stream.run(gather, ONE(), (&outside, &outside, &mut left))?;
    assert_fails!(stream.synchronize(), Violation);
    run_or_replay(stream, true, |stream| {
        let mut flag = left.slice_mut(1..)?;
        stream.repeat_while(&mut flag, |stream, flag| stream.run(count_down, ONE(), (flag,)))
    })?;
    assert_fails!(stream.download(&left), Violation, "element 9");
    stream.clear_failure(&mut left)?;
    assert_eq!(stream.download(&left)?[1], 1000 - 63);
    Ok(())
}

#[test]
fn a_loop_can_have_a_plain_loan_and_be_recorded_again() -> Result<()> {
    let Steps { gpu, stream, add, count_down, .. } = &Steps::new()?;
    let mut x = stream.zeros::<u32>(1)?;
    let mut step = |stream: &Stream, rounds: u32| -> Result<DeviceBuffer<u32>> {
        let mut y = stream.zeros(1)?;
        let mut left = stream.alloc(1)?.fill(stream, rounds)?;
        stream.repeat_while(&mut left, |stream, left| {
            stream.run(add, ONE(), (&mut x, 1))?;
            stream.lend((&x, &mut y), |(x, y)| foreign_copy(stream.as_raw(), x, y, 1))?;
            stream.run(count_down, ONE(), (left,))
        })?;
        Ok(y)
    };
    let (mut graph, first) = gpu.record(|stream| step(stream, 200))?;
    // SAFETY: the loan copies between its buffers.
    unsafe { stream.replay(&mut graph) }?;
    let second = graph.record_again(|stream| step(stream, 3))?;
    // SAFETY: as above.
    unsafe { stream.replay(&mut graph) }?;
    assert_eq!(stream.download(&first)?, [200]);
    assert_eq!(stream.download(&second)?, [203]);
    Ok(())
}

#[test]
fn a_graph_with_a_loop_can_be_dropped_with_its_module_while_its_replay_is_queued() -> Result<()> {
    let rig = Rig::new()?;
    let steps = Steps::new()?;
    let mut left = rig.stream.upload(&[10])?;
    let (mut graph, ()) = rig.gpu.record(|stream| {
        stream.repeat_while(&mut left, |stream, left| stream.run(&steps.count_down, ONE(), (left,)))
    })?;
    rig.stall(&rig.stream)?;
    rig.stream.run_graph(&mut graph)?;
    drop((steps, graph));
    assert_eq!(rig.stream.download(&left)?, [0]);
    rig.gpu.trim()
}

#[test]
fn a_failure_passes_from_round_to_round_and_from_a_flag() -> Result<()> {
    let Steps { stream, gather, count_down, .. } = &Steps::new()?;
    let table = stream.upload(&[1u32])?;
    let outside = stream.upload(&[9u32])?;
    for is_recorded in [false, true] {
        let [mut a, mut b, mut c, mut sound] = [(); 4].map(|()| stream.zeros::<u32>(1).unwrap());
        let mut left = stream.upload(&[3])?;
        run_or_replay(stream, is_recorded, |stream| {
            stream.repeat_while(&mut left, |stream, left| {
                stream.copy(&b, &mut c)?;
                stream.copy(&a, &mut b)?;
                stream.run(gather, ONE(), (&table, &outside, &mut a))?;
                stream.fill(&mut sound, 1)?;
                stream.run(count_down, ONE(), (left,))
            })
        })?;
        assert_fails!(stream.download(&c), Violation, "element 9");
        assert_eq!(stream.download(&sound)?, [1]);

        // The flag is 0, so the fill does not happen.
        run_or_replay(stream, is_recorded, |stream| {
            stream.run_if(&left, |stream| stream.fill(&mut c, 0))
        })?;
        assert_fails!(stream.download(&c), Violation, "element 9");
        let decided = run_or_replay(stream, is_recorded, |stream| {
            stream.run_if(&c, |stream| stream.fill(&mut sound, 2))
        });
        assert_fails!(decided.and_then(|()| stream.download(&sound)), Violation, "element 9");
    }
    Ok(())
}

#[test]
fn a_violation_ends_a_long_loop_and_damages_what_that_writes() -> Result<()> {
    const ROUNDS: u32 = 5000;
    let Steps { gpu, stream, gather, count_down, .. } = &Steps::new()?;
    let table = stream.upload(&[1u32])?;
    let mut index = stream.upload(&[9u32])?;
    let mut gathered = stream.zeros(1)?;
    let mut left = stream.upload(&[ROUNDS])?;
    let (mut graph, ()) = gpu.record(|stream| {
        stream.repeat_while(&mut left, |stream, left| {
            stream.run(gather, ONE(), (&table, &index, &mut gathered))?;
            stream.run(count_down, ONE(), (left,))
        })
    })?;
    stream.run_graph(&mut graph)?;
    assert_fails!(stream.download(&left), LoopStopped, "ended early");
    assert_fails!(stream.synchronize(), Violation, "element 9");
    assert_fails!(stream.download(&gathered), Violation, "element 9");
    stream.clear_failure(&mut left)?;
    assert_eq!(stream.download(&left)?, [ROUNDS - 63]);

    stream.fill(&mut index, 0)?;
    stream.fill(&mut gathered, 0)?;
    stream.fill(&mut left, 200)?;
    stream.run_graph(&mut graph)?;
    assert_eq!(stream.download(&left)?, [0]);
    assert_eq!(stream.download(&gathered)?, [1]);
    stream.synchronize()
}
