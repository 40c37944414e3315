use std::pin::Pin;
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};
use std::task::{Context, Wake};
use std::time::{Duration, Instant};

use cuda_rs::*;

use crate::common::{Rig, block_on};

const SOON: Duration = Duration::from_secs(20);

#[test]
fn after_a_future_the_view_waits_for_nothing_later() -> Result<()> {
    let rig = Rig::new()?;
    let mut pinned = rig.gpu.pinned::<u32>(4)?;
    rig.stall(&rig.stream)?;
    rig.stream.fill(&mut pinned, 7)?;
    let (done, event) = (rig.stream.done(), rig.stream.record()?);
    rig.while_held(&rig.stream, || {
        block_on(done)?;
        assert_eq!(*pinned.read()?, [7; 4]);
        block_on(event.done())
    })?;
    rig.stream.fill(&mut pinned, 8)?;
    let event = rig.stream.record()?;
    rig.while_held(&rig.stream, || {
        block_on(event.done())?;
        pinned.read().map(|view| assert_eq!(*view, [8; 4]))
    })
}

#[test]
fn a_future_may_be_dropped_forgotten_or_outlive_its_context() -> Result<()> {
    let rig = Rig::on(Device::get(0)?.create_context()?)?;
    rig.stall(&rig.stream)?;
    drop(rig.stream.done());
    std::mem::forget(rig.stream.done());
    let done = rig.stream.done();
    drop(rig);
    block_on(done)
}

#[test]
fn a_download_gives_the_buffer_as_it_was_when_it_was_asked_for() -> Result<()> {
    let rig = Rig::new()?;
    let mut buffer = rig.stream.upload(&[1u32, 2])?;
    rig.stall(&rig.stream)?;
    let (early, abandoned) =
        (rig.stream.download_async(&buffer), rig.stream.download_async(&buffer));
    drop(abandoned);
    rig.gpu.stream()?.fill(&mut buffer, 9)?;
    let late = rig.stream.download_async(&buffer.slice(1..)?);
    drop(buffer);
    assert_eq!((block_on(late)?, block_on(early)?), (vec![9], vec![1, 2]));
    Ok(())
}

#[test]
fn a_waker_may_use_the_device_or_panic() -> Result<()> {
    struct Reckless(Stream, Sender<Result<Vec<u8>>>);
    impl Wake for Reckless {
        fn wake(self: Arc<Self>) {
            self.1.send(self.0.upload(&[7]).and_then(|seven| self.0.download(&seven))).unwrap();
            std::panic::resume_unwind(Box::new(()));
        }
    }
    let (rig, (sender, seen)) = (Rig::new()?, channel());
    let waker = Arc::new(Reckless(rig.gpu.stream()?, sender)).into();
    let mut future = None;
    rig.while_held(&rig.stream, || {
        let future = std::pin::pin!(future.insert(rig.stream.done()));
        let polled = future.poll(&mut Context::from_waker(&waker));
        assert!(polled.is_pending());
        Ok(())
    })?;
    assert_eq!(seen.recv_timeout(SOON).unwrap()?, [7]);
    block_on(rig.stream.done())
}

#[test]
fn callbacks_keep_their_place_in_the_stream_and_survive_a_panic() -> Result<()> {
    let (rig, (sender, seen), start) = (Rig::new()?, channel(), Instant::now());
    rig.stall(&rig.stream)?;
    rig.stream.callback(|| std::panic::resume_unwind(Box::new(())))?;
    rig.stream.callback(move || {
        let began = start.elapsed();
        std::thread::sleep(Duration::from_millis(30));
        sender.send(began).unwrap();
    })?;
    assert_fails!(rig.stream.synchronize(), CallbackPanicked);
    assert!(seen.try_recv().unwrap().as_millis() >= 29);
    Ok(())
}

#[test]
fn in_a_callback_calls_fail_and_drops_come_later() -> Result<()> {
    let (outer, (sender, seen)) = (Rig::new()?, channel());
    let rig = Rig::on(outer.gpu.device().create_context()?)?;
    let (mut pinned, buffer) = (outer.gpu.pinned::<u32>(1)?, rig.stream.zeros::<u32>(1)?);
    let (address, event) = (pinned.address(), rig.stream.record()?);
    let (graph, ()) = outer.gpu.record(|stream| stream.fill(&mut pinned, 1))?;
    outer.stream.fill(&mut pinned, 1)?;
    outer.stream.callback(move || {
        sender.send([rig.stream.synchronize(), rig.gpu.device().name().map(drop)]).unwrap();
        drop((rig, pinned, buffer, event, graph));
    })?;
    for result in seen.recv_timeout(SOON).unwrap() {
        assert_fails!(result, InCallback, "another thread");
    }
    let start = Instant::now();
    // SAFETY: it is host memory.
    while unsafe { outer.gpu.pointer_info_at(address) }?.is_some() {
        assert!(start.elapsed() < SOON, "the buffer was never freed");
        outer.gpu.trim()?;
    }
    Ok(())
}

#[test]
fn a_priority_that_the_device_lacks_becomes_the_nearest() -> Result<()> {
    let gpu = Device::get(0)?.context()?;
    let given = |asked| gpu.stream_with_priority(asked)?.priority();
    assert_eq!([gpu.stream()?.priority()?, given(-1)?, given(9)?], [0, -1, 0]);
    assert!((-100..0).contains(&given(i32::MIN)?));
    Ok(())
}

/// Owns memory, and says when its slow drop begins and ends.
struct Slow(Vec<u32>, Sender<()>);

impl AsMut<[u32]> for Slow {
    fn as_mut(&mut self) -> &mut [u32] {
        &mut self.0
    }
}

impl Drop for Slow {
    fn drop(&mut self) {
        self.1.send(()).unwrap();
        std::thread::sleep(Duration::from_millis(500));
        println!("the drop has ended");
    }
}

#[test]
fn an_exit_lets_a_drop_on_the_librarys_threads_end() -> Result<()> {
    struct Task(#[allow(dead_code, reason = "it is kept for its `Drop`")] HostBuffer<u32>);
    impl Wake for Task {
        fn wake(self: Arc<Self>) {}
    }
    if let Ok(dropper) = std::env::var("TEST_WORKER") {
        let (rig, (sender, begun)) = (Rig::new()?, channel());
        let buffer = rig.gpu.register(Slow(vec![0; 64], sender))?;
        let (go_on, held) = channel();
        let mut done = rig.stream.callback(move || _ = held.recv()).map(|()| rig.stream.done())?;
        if dropper == "waker" {
            let waker = Arc::new(Task(buffer)).into();
            assert!(Pin::new(&mut done).poll(&mut Context::from_waker(&waker)).is_pending());
        } else {
            rig.stream.callback(move || drop(buffer))?;
        }
        go_on.send(()).unwrap();
        begun.recv_timeout(SOON).unwrap();
        std::process::exit(0);
    }
    for dropper in ["callback", "waker"] {
        let mut worker = std::process::Command::new(std::env::current_exe().unwrap());
        let worker = worker.args(["--nocapture", "an_exit_lets"]).env("TEST_WORKER", dropper);
        let output = worker.output().unwrap();
        let has_ended = String::from_utf8_lossy(&output.stdout).contains("the drop has ended");
        assert!(output.status.success() && has_ended, "{dropper}: {output:?}");
    }
    Ok(())
}
