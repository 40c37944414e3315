//! Work that can fail, and futures, while the simulator holds a stream.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::task::{Wake, Waker};

use cuda_rs::*;

use crate::busy::{eventually, hold, while_held};
use crate::common::{ONE, block_on, record_launch, succeeds};
use crate::control::{self, alone, call_count};

type Set = CheckedKernel<(InOut<i32>, u32)>;

fn set_kernel() -> Result<(Set, Stream)> {
    let gpu = Device::get(0)?.context()?;
    let source =
        Source::cuda(r#"extern "C" __global__ void set(int *x, unsigned i) { x[i] = 1; }"#);
    let module = gpu.compile(Program::new(source).checked())?;
    Ok((module.checked_kernel("set")?, gpu.stream()?))
}

#[test]
fn a_held_launchs_failure_reaches_its_data_after_any_amount_of_other_work() {
    alone(&[], || -> Result<()> {
        let (set, stream) = set_kernel()?;
        let other = stream.context().stream()?;
        let mut sound = other.zeros(1)?;
        let mut damaged = stream.zeros(1)?;
        let (mut graph, ()) =
            stream.context().record(|it| it.run(&set, ONE(), (&mut damaged, 0)))?;
        let (copy, mut late) = while_held(&stream, || {
            stream.run(&set, ONE(), (&mut damaged, 1))?;
            stream.run_graph(&mut graph)?;
            stream.run_graph(&mut graph)?;
            let copy = stream.upload(&damaged)?;
            stream.clear_failure(&mut damaged)?;
            // The log is compacted several times.
            for _ in 0..10_000 {
                other.run(&set, ONE(), (&mut sound, 0))?;
            }
            let late = stream.done();
            stream.check_failure(&copy)?;
            Ok((copy, late))
        })?;
        assert_fails!(block_on(&mut late), Violation);
        assert_fails!(other.download(&copy), Violation);
        assert_eq!([other.download(&damaged)?, other.download(&sound)?], [[1], [1]]);
        Ok(())
    });
}

#[test]
fn launches_with_no_wait_reuse_their_records() {
    alone(&[], || -> Result<()> {
        let (set, stream) = set_kernel()?;
        let mut x = stream.zeros(1)?;
        // SAFETY: the stream outlives each adoption, and is not used otherwise meanwhile.
        let adopt =
            || unsafe { stream.context().adopt_stream(stream.as_raw(), Ownership::Borrowed) };
        for round in 0..48 {
            for _ in 0..500 {
                let stream = if round < 24 { stream.clone() } else { adopt()? };
                stream.run(&set, ONE(), (&mut x, 0))?;
            }
            // The simulator's queue has no limit, so this stands in for the driver's, unseen.
            // SAFETY: the stream is alive.
            succeeds(unsafe { cuda_sys::cuStreamSynchronize(stream.as_raw()) });
            // Without reuse there would be 26. Dropped streams are polled less often.
            let most = if round < 24 { 4 } else { 8 };
            let pinned = call_count(Some("cuMemHostAlloc"));
            assert!((1..=most).contains(&pinned), "{pinned} in round {round}");
        }
        Ok(())
    });
}

#[test]
fn a_replay_after_a_wait_takes_no_more_driver_calls_than_the_launch() {
    alone(&[], || -> Result<()> {
        let (set, stream) = set_kernel()?;
        let mut x = stream.zeros(1)?;
        let (mut graph, ()) = stream.context().record(|it| it.run(&set, ONE(), (&mut x, 0)))?;
        for _ in 0..3 {
            stream.run_graph(&mut graph)?;
            stream.download(&x)?;
        }
        assert_eq!(call_count(Some("cuStreamWriteValue64")), 0);
        while_held(&stream, || (0..3).try_for_each(|_| stream.run_graph(&mut graph)))?;
        assert_eq!(call_count(Some("cuStreamWriteValue64")), 2);
        Ok(())
    });
}

#[test]
fn each_replay_has_its_own_verdict_on_a_device_with_no_memory_operations() {
    alone(&[("CUDA_SIM_FAIL", "cuStreamWriteValue64:1:801")], || -> Result<()> {
        let (set, stream) = set_kernel()?;
        let mut long = stream.zeros(2)?;
        let mut short = stream.zeros(1)?;
        let (mut graph, node) =
            stream.context().record(|stream| record_launch(stream, &set, ONE(), (&mut long, 1)))?;
        while_held(&stream, || {
            stream.run_graph(&mut graph)?;
            graph.update(&node, ONE(), (&mut short, 1))?;
            stream.run_graph(&mut graph)
        })?;
        assert_eq!(control::failed().as_deref(), Some("cuStreamWriteValue64"));
        assert_eq!(stream.download(&long)?, [0, 1]);
        assert_fails!(stream.download(&short), Violation);
        Ok(())
    });
}

/// Has a source's operation zero a buffer.
fn zero(stream: &Stream, source: &FailureSource, x: &mut DeviceBuffer<i32>) -> Result<()> {
    // SAFETY: the buffer has an element, and is lent to this stream.
    let set = |x| unsafe { cuda_sys::cuMemsetD32Async(x as u64, 0, 1, stream.as_raw()) };
    stream.lend_fallible(source, x, set).map(succeeds)
}

#[test]
fn a_listener_costs_a_host_function_only_behind_other_work_that_can_fail() {
    alone(&[], || -> Result<()> {
        let (set, stream) = set_kernel()?;
        let source = FailureSource::with_listener(|_| None, |_| {});
        let mut x = stream.zeros(1)?;
        let (mut graph, ()) =
            stream.context().record(|it| (0..2).try_for_each(|_| zero(it, &source, &mut x)))?;
        for (is_behind_launch, expected) in [(false, 0), (true, 4), (false, 0)] {
            let before = call_count(Some("cuLaunchHostFunc"));
            while_held(&stream, || {
                if is_behind_launch {
                    stream.run(&set, ONE(), (&mut x, 0))?;
                }
                for _ in 0..2 {
                    zero(&stream, &source, &mut x)?;
                    // SAFETY: the loans keep to their buffer.
                    unsafe { stream.replay(&mut graph) }?;
                }
                Ok(())
            })?;
            assert_eq!(call_count(Some("cuLaunchHostFunc")) - before, expected);
            stream.synchronize()?;
        }
        Ok(())
    });
}

#[test]
fn a_check_of_inputs_does_not_ask_about_every_queued_operation() {
    alone(&[], || -> Result<()> {
        const REPLAYS: usize = 20;
        const LOANS: usize = 20;
        static ASKED: AtomicUsize = AtomicUsize::new(0);
        let (set, stream) = set_kernel()?;
        let ask = |_| {
            ASKED.fetch_add(1, Relaxed);
            None
        };
        let source = FailureSource::with_listener(ask, |_| {});
        let mut x = stream.zeros(1)?;
        let (mut graph, ()) = stream.context().record(|stream| {
            stream.run(&set, ONE(), (&mut x, 0))?;
            (0..LOANS).try_for_each(|_| zero(stream, &source, &mut x))
        })?;
        while_held(&stream, || {
            // SAFETY: the loan keeps to its buffer.
            (0..REPLAYS).try_for_each(|_| unsafe { stream.replay(&mut graph) })?;
            ASKED.store(0, Relaxed);
            Ok(())
        })?;
        stream.synchronize()?;
        let asked = ASKED.load(Relaxed);
        assert!((REPLAYS..2 * REPLAYS * LOANS).contains(&asked), "{asked}");
        Ok(())
    });
}

#[test]
fn a_refused_replay_tells_its_listener_and_makes_no_buffer_sound() {
    alone(&[("CUDA_SIM_FAIL", "cuGraphLaunch:1:2")], || -> Result<()> {
        let (set, stream) = set_kernel()?;
        let (sender, told) = mpsc::channel();
        let source = FailureSource::with_listener(|_| None, move |it| _ = sender.send(it));
        let mut x = stream.zeros(1)?;
        let (mut graph, ()) = stream.context().record(|stream| {
            stream.fill(&mut x, 7)?;
            zero(stream, &source, &mut x)
        })?;
        stream.run(&set, ONE(), (&mut x, 1))?;
        assert_fails!(stream.synchronize(), Violation);
        // SAFETY: the loan keeps to its buffer.
        let mut replay = || unsafe { stream.replay(&mut graph) };
        assert_fails!(replay(), Driver);
        assert_eq!(told.try_recv(), Ok(0));
        zero(&stream, &source, &mut x)?;
        assert_eq!(told.try_iter().last(), Some(1));
        assert_fails!(stream.download(&x), Driver, "cuGraphLaunch");
        replay()?;
        assert_eq!(stream.download(&x)?, [0]);
        assert!(told.try_iter().all(|operation| operation < 2));
        Ok(())
    });
}

#[test]
fn a_listener_is_told_if_the_inputs_cannot_be_checked() {
    alone(&[("CUDA_SIM_FAIL", "cuLaunchHostFunc:1:2")], || -> Result<()> {
        let (set, stream) = set_kernel()?;
        let (sender, told) = mpsc::channel();
        let source = FailureSource::with_listener(|_| None, move |it| _ = sender.send(it));
        let mut x = stream.zeros(1)?;
        stream.run(&set, ONE(), (&mut x, 0))?;
        zero(&stream, &source, &mut x)?;
        zero(&stream, &source, &mut x)?;
        stream.synchronize()?;
        assert_eq!(Vec::from_iter(told.try_iter()), [0]);
        Ok(())
    });
}

/// A task, which is its own waker.
struct Task {
    _buffer: HostBuffer<u32>,
}

impl Wake for Task {
    fn wake(self: Arc<Self>) {}
}

/// Polls a future for a task whose buffer a held stream is writing, and returns that task.
fn poll_for_task(future: &mut Done, held: &Stream) -> Result<std::sync::Weak<Task>> {
    let mut buffer = held.context().pinned(1)?;
    held.fill(&mut buffer, 1)?;
    let task = Arc::new(Task { _buffer: buffer });
    let weak = Arc::downgrade(&task);
    let waker = Waker::from(task);
    assert!(std::pin::pin!(future).poll(&mut std::task::Context::from_waker(&waker)).is_pending());
    Ok(weak)
}

#[test]
fn a_cancelled_task_holds_up_no_other_future() {
    alone(&[], || -> Result<()> {
        let gpu = Device::get(0)?.context()?;
        let [short, long, idle] = [gpu.stream()?, gpu.stream()?, gpu.stream()?];
        hold(&short)?;
        let mut dropped = short.done();
        let task = poll_for_task(&mut dropped, &idle)?;
        drop(dropped);
        assert_eq!(task.strong_count(), 0, "a dropped future has kept its waker");

        // Here the waker is the task's last owner when it is woken.
        hold(&long)?;
        let mut forgotten = short.done();
        let task = poll_for_task(&mut forgotten, &long)?;
        std::mem::forget(forgotten);
        control::release(short.as_raw());
        eventually(|| task.strong_count() == 0);
        block_on(idle.done())?;
        control::release(long.as_raw());
        Ok(())
    });
}
