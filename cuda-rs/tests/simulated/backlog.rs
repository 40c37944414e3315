//! What a call costs behind a long backlog of work that can fail.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use cuda_rs::*;

use crate::busy::while_held;
use crate::common::succeeds;
use crate::control::alone;

#[test]
fn recording_again_with_no_wait_does_not_keep_checking_the_queued_replays() {
    alone(&[], || -> Result<()> {
        const ROUNDS: usize = 3000;
        static CHECKS: AtomicUsize = AtomicUsize::new(0);
        let source = FailureSource::new(|_| {
            CHECKS.fetch_add(1, Relaxed);
            None
        });
        let gpu = Device::get(0)?.context()?;
        let stream = gpu.stream()?;
        let mut word = stream.zeros::<u32>(1)?;
        let mut step = |stream: &Stream| {
            // SAFETY: the buffer has an element, and is lent to this stream.
            let set = |to| unsafe { cuda_sys::cuMemsetD32Async(to as u64, 1, 1, stream.as_raw()) };
            stream.lend_fallible(&source, &mut word, set).map(succeeds)
        };
        let (mut graph, ()) = gpu.record(&mut step)?;

        while_held(&stream, || {
            for _ in 0..ROUNDS {
                graph.record_again(&mut step)?;
                // SAFETY: the loan keeps to its buffer.
                unsafe { stream.replay(&mut graph) }?;
            }
            Ok(())
        })?;
        stream.synchronize()?;
        let checks = CHECKS.load(Relaxed);
        assert!((ROUNDS..4 * ROUNDS).contains(&checks), "{checks}");
        Ok(())
    });
}
