//! Reading a graph's buffer while another thread waits for a download of it.
//!
//! The download is queued behind the busy kernel. The two reads do not conflict, so the timed
//! launch and sync have nothing to wait for. C makes the same calls, with the loops of `loops.c`.

use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use super::support::{BusyKernel, compare_busy, read};
use crate::api::{Spin, WORDS, contenders};
use crate::cases::launch::Workload;
use crate::timing::{Times, Trial, time};
use crate::{Bench, Result};

/// Ample time for the other thread to get from the barrier into its download.
const DELAY: Duration = Duration::from_millis(2);

pub fn measure(bench: &Bench) -> Result<Vec<Times>> {
    let contenders = contenders!(pair bench.libraries, |api| trials(bench, api));
    compare_busy(bench, &contenders)
}

fn trials<A: Spin>(bench: &Bench, api: &A) -> Result<impl Trial<1>> {
    let (busy, mut recorded) = (api.stream()?, Workload::new(api)?);
    let mut reader = recorded.sibling()?;
    // SAFETY: the trial's closure owns the operands, and borrows `api`.
    let mut replay = unsafe { api.graph(&recorded.stream, &mut recorded.operands, 1) }?;
    Ok(move || {
        replay(1)?;
        recorded.launches += 1;
        let (shared, ready) = (recorded.operands.shared(), Barrier::new(2));
        let download = || {
            let kernel = api.enter().and_then(|()| BusyKernel::start(bench, api, &busy));
            ready.wait();
            let (kernel, found) = (kernel?, read(api, &busy, shared, WORDS as usize)?);
            kernel.check_ended().map(|()| found)
        };
        let (each, found) = thread::scope(|scope| {
            let downloader = scope.spawn(download);
            ready.wait();
            thread::sleep(DELAY);
            let once = |_| reader.launch(1).and_then(|()| api.synchronize(&reader.stream));
            let each = time(10, |times| (0..times).try_for_each(once));
            (each, downloader.join().expect("the downloading thread"))
        });
        ensure!(found? == recorded.a, "the download is wrong");
        recorded.check()?;
        reader.check()?;
        Ok([each?])
    })
}
