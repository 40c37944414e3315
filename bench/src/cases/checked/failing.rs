//! A launch in which every access fails its check, against a clean launch of the same kernel.

use cuda_rs::{AsRaw, CheckedKernel, Error, Event, Program, Source, Stream, Untyped};
use cuda_sys::cuEventElapsedTime;

use super::comparison::launches;
use super::simple;
use super::work::{Prepared, Work};
use crate::api::OURS;
use crate::api::c::call;
use crate::cases::BASELINE;
use crate::timing::{Contender, Times, Trial, compare_times};
use crate::{Bench, Result};

pub fn measure(bench: &Bench) -> Result<Vec<Times>> {
    let [saxpy, ..] = simple::works(simple::side(bench));
    let module = bench.gpu.compile(Program::new(Source::cuda(simple::SOURCE)).checked())?;
    let kernel = module.checked_kernel::<Untyped>(saxpy.name)?;
    let stream = bench.gpu.stream()?;
    let clean = saxpy.prepare(&stream)?;
    let contenders = [
        Contender::new(OURS, || failing_launches(&stream, &kernel, &saxpy, &clean)),
        Contender::new(BASELINE, || launches(&clean, &kernel)),
    ];
    Ok(compare_times(bench.plan(2, 10), &contenders)?.into())
}

/// A trial that times the work's launch on empty buffers, and requires its violation.
fn failing_launches(
    stream: &Stream,
    kernel: &CheckedKernel<Untyped>,
    work: &Work,
    clean: &Prepared,
) -> Result<impl Trial<1>> {
    let mut clean_output = clean.output()?;
    let mut inputs = Vec::new();
    for _ in &work.inputs {
        inputs.push(stream.zeros(0)?);
    }
    Ok(move || {
        // A damaged output would pass the last trial's violation on, so each trial has a new one.
        let mut output = stream.zeros(0)?;
        // A clean launch keeps the device busy until the failing one is queued.
        clean.launch(kernel, &mut clean_output)?;
        let start = stream.record()?;
        stream.run(kernel, work.config, &mut work.arguments(&inputs, &mut output))?;
        let end = stream.record()?;

        // No failure may precede the timed launch.
        start.synchronize()?;
        match stream.synchronize() {
            Err(Error::Violation { .. }) => Ok([nanoseconds_between(stream, &start, &end)?]),
            Err(error) => Err(error.into()),
            Ok(()) => Err("a launch on empty buffers reported no violation".into()),
        }
    })
}

/// The time between two events of a stream that have both happened. This asks the driver, because
/// `Event::elapsed_since` gives the violation in place of the time.
fn nanoseconds_between(stream: &Stream, start: &Event, end: &Event) -> Result<f64> {
    let mut milliseconds = 0.0;
    stream.context().with_current(|| {
        // SAFETY: both events are borrowed, so they are alive, and the call only writes its output.
        unsafe { call!(cuEventElapsedTime(&mut milliseconds, start.as_raw(), end.as_raw())) }
    })??;
    Ok(f64::from(milliseconds) * 1e6)
}
