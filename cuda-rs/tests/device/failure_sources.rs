//! How another library's operations are numbered and asked about.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use cuda_rs::*;

use crate::common::succeeds;

/// In the primary context, another test could get the failures that these tests leave.
fn own_context() -> Result<Context> {
    Device::get(0)?.create_context()
}

#[test]
fn a_sources_operations_are_numbered_across_runs_and_replays() -> Result<()> {
    let gpu = own_context()?;
    let stream = gpu.stream()?;
    let source = FailureSource::new(|operation| match operation {
        2 => Some(Arc::new(std::io::Error::other("the peer has gone"))),
        4 => std::panic::resume_unwind(Box::new(())),
        _ => None,
    });
    let work = |stream: &Stream| {
        let mut out = stream.alloc::<u8>(1)?.fill(stream, 0)?;
        let raw = stream.as_raw();
        // SAFETY: the byte is lent to this stream.
        let set = |out| unsafe { cuda_sys::cuMemsetD8Async(out as u64, 1, 1, raw) };
        stream.lend_fallible(&source, &mut out, set).map(|_| out)
    };
    let (mut graph, out) = gpu.record(work)?;
    let mut results = vec![work(&stream)?];
    for _ in 1..5 {
        // SAFETY: the loan writes its one byte.
        unsafe { stream.replay(&mut graph) }?;
        results.push(stream.upload(&out)?);
    }
    for sound in [0, 1, 3] {
        assert_eq!(stream.download(&results[sound])?, [1]);
    }
    assert_fails!(stream.download(&results[2]), Library, "the peer has gone");
    assert_fails!(stream.synchronize(), Library, "panicked");
    Ok(())
}

/// Has a source's operation set a byte, around the work of `inside`.
fn set_byte(
    stream: &Stream,
    source: &FailureSource,
    byte: &mut DeviceBuffer<u8>,
    inside: impl FnOnce() -> Result<()>,
) -> Result<()> {
    stream.lend_fallible(source, byte, |byte| {
        // SAFETY: the byte is lent to this stream.
        succeeds(unsafe { cuda_sys::cuMemsetD8Async(byte as u64, 1, 1, stream.as_raw()) });
        inside()
    })?
}

#[test]
fn nested_operations_are_numbered_and_fail_alike_in_a_run_and_a_replay() -> Result<()> {
    let gpu = own_context()?;
    let stream = gpu.stream()?;
    for is_replayed in [false, true] {
        let ask = |operation| (operation >= 1).then(|| Arc::new(std::fmt::Error) as _);
        let source = FailureSource::with_listener(ask, |_| {});
        let mut outer = stream.zeros(1)?;
        let mut inner = stream.zeros(1)?;
        let mut work = |stream: &Stream| {
            let inside = || set_byte(stream, &source, &mut inner, || Ok(()));
            set_byte(stream, &source, &mut outer, inside)
        };
        if is_replayed {
            // SAFETY: each loan writes its one byte.
            unsafe { stream.replay(&mut gpu.record(work)?.0) }?;
        } else {
            work(&stream)?;
        }
        assert_eq!(stream.download(&outer)?, [1]);
        assert_fails!(stream.download(&inner), Library);
    }
    Ok(())
}

#[test]
fn a_source_is_not_asked_about_a_loan_that_is_still_open() -> Result<()> {
    let stream = own_context()?.stream()?;
    let is_queued = Arc::new(AtomicBool::new(false));
    let known = is_queued.clone();
    let source =
        FailureSource::new(move |_| (!known.load(SeqCst)).then(|| Arc::new(std::fmt::Error) as _));
    let mut byte = stream.zeros(1)?;
    set_byte(&stream, &source, &mut byte, || {
        stream.synchronize()?;
        is_queued.store(true, SeqCst);
        Ok(())
    })?;
    assert_eq!(stream.download(&byte)?, [1]);
    Ok(())
}
