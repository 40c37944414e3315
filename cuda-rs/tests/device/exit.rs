//! What is still queued when `main` returns. Each case runs in a process of its own.

use std::process::Command;
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use cuda_rs::*;

use crate::common::{ONE, Rig};

const CALLBACK: &str = "the callback ran";
const OWNER: &str = "the owner was dropped with [7]";
const KERNEL: &str = "the kernel printed";

static IS_EXITING: Mutex<bool> = Mutex::new(false);
static EXIT_BEGUN: Condvar = Condvar::new();

struct Owner(Vec<u32>);

impl AsMut<[u32]> for Owner {
    fn as_mut(&mut self) -> &mut [u32] {
        &mut self.0
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        println!("the owner was dropped with {:?}", self.0);
    }
}

/// Holds a stream up until `delay` after the process has begun to exit.
fn hold_until_exit(stream: &Stream, delay: Duration) -> Result<()> {
    extern "C" fn announce() {
        *IS_EXITING.lock().unwrap() = true;
        EXIT_BEGUN.notify_all();
    }
    stream.callback(move || {
        drop(EXIT_BEGUN.wait_while(IS_EXITING.lock().unwrap(), |is_exiting| !*is_exiting));
        std::thread::sleep(delay);
    })?;
    // The library's handler came with the callback, so this later one runs first.
    // SAFETY: the handler does not unwind.
    assert_eq!(unsafe { libc::atexit(announce) }, 0);
    Ok(())
}

/// Runs `program` in a child, which must succeed and print each of `lines`.
fn assert_prints(lines: &[&str], program: impl FnOnce() -> Result<()>) -> Result<()> {
    if std::env::var_os("TEST_WORKER").is_some() {
        return program();
    }
    let test = std::thread::current().name().unwrap().to_owned();
    let mut worker = Command::new(std::env::current_exe().unwrap());
    worker.args(["--exact", &test, "--nocapture"]).env("TEST_WORKER", "1");
    let output = worker.output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{output:?}");
    for line in lines {
        assert!(printed.contains(line), "no {line:?} in {output:?}");
    }
    Ok(())
}

const BRIEFLY: Duration = Duration::from_millis(100);

/// Longer than an exit waits while the program has a handle of the context.
const PAST_THE_LIMIT: Duration = Duration::from_secs(6);

#[test]
fn drop_later_loses_no_owner_no_callback_and_no_printed_text() -> Result<()> {
    assert_prints(&[OWNER, CALLBACK, KERNEL], || {
        let Rig { gpu, stream, .. } = Rig::new()?;
        let source = format!(r#"extern "C" __global__ void say() {{ printf("{KERNEL}\n"); }}"#);
        let say = gpu.compile(Source::cuda(source))?.kernel::<()>("say")?;
        let mut buffer = gpu.register(Owner(vec![0]))?;
        // SAFETY: the kernel only prints.
        let (mut graph, ()) = gpu.record(|stream| unsafe { stream.launch(&say, ONE(), ()) })?;
        drop(say);
        hold_until_exit(&stream, BRIEFLY)?;
        stream.fill(&mut buffer, 7)?;
        buffer.drop_later();
        // SAFETY: as above.
        unsafe { stream.replay(&mut graph) }?;
        graph.drop_later();
        stream.callback(|| println!("{CALLBACK}"))?;
        Ok(())
    })
}

#[test]
fn a_drop_in_a_callback_loses_nothing() -> Result<()> {
    assert_prints(&[OWNER, CALLBACK], || {
        let gpu = Device::get(0)?.context()?;
        let stream = gpu.stream()?;
        let mut buffer = gpu.register(Owner(vec![0]))?;
        hold_until_exit(&stream, BRIEFLY)?;
        stream.fill(&mut buffer, 7)?;
        stream.callback(move || drop(buffer))?;
        stream.callback(|| println!("{CALLBACK}"))
    })
}

#[test]
fn a_context_that_is_never_dropped_runs_its_callbacks() -> Result<()> {
    assert_prints(&[CALLBACK], || {
        let stream = Box::leak(Box::new(Device::get(0)?.context()?.stream()?));
        hold_until_exit(stream, BRIEFLY)?;
        stream.callback(|| println!("{CALLBACK}"))
    })
}

#[test]
fn the_queued_end_of_a_context_has_no_time_limit() -> Result<()> {
    assert_prints(&[CALLBACK], || {
        let stream = Device::get(0)?.context()?.stream()?;
        let last_handle = stream.zeros::<u32>(0)?;
        hold_until_exit(&stream, PAST_THE_LIMIT)?;
        stream.callback(|| println!("{CALLBACK}"))?;
        drop(stream);
        last_handle.drop_later();
        Ok(())
    })
}

#[test]
fn a_queued_drop_that_is_the_last_handle_has_no_time_limit() -> Result<()> {
    assert_prints(&[OWNER, CALLBACK], || {
        let gpu = Device::get(0)?.context()?;
        let stream = gpu.stream()?;
        let mut buffer = gpu.register(Owner(vec![0]))?;
        hold_until_exit(&stream, PAST_THE_LIMIT)?;
        stream.fill(&mut buffer, 7)?;
        buffer.drop_later();
        stream.callback(|| println!("{CALLBACK}"))
    })
}
