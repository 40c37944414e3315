//! Times checked kernels against the same kernels with no checks.

use cuda_rs::{Kernel, Module, Program, Source, Untyped};

use super::work::{Prepared, Work};
use crate::api::OURS;
use crate::cases::BASELINE;
use crate::timing::{Contender, Quartiles, Times, Trial, compare_times};
use crate::{Bench, Result};

/// Returns the times for each of a source's works: of the checked kernel, and then of the plain one.
pub fn compare(bench: &Bench, source: &str, works: &[Work]) -> Result<Vec<Times>> {
    let program = Program::new(Source::cuda(source));
    let plain = bench.gpu.compile(program.clone())?;
    let checked = bench.gpu.compile(program.checked())?;
    works.iter().map(|work| compare_one(bench, work, &checked, &plain)).collect()
}

fn compare_one(bench: &Bench, work: &Work, checked: &Module, plain: &Module) -> Result<Times> {
    let name = work.name;
    let checked = checked.checked_kernel::<Untyped>(name)?;
    let plain = plain.kernel::<Untyped>(name)?;
    let stream = bench.gpu.stream()?;
    let prepared = work.prepare(&stream)?;

    // The checked form runs first, so that a buffer that is too short gives an error.
    let checked_bits = prepared.result(&checked)?;
    let plain_bits = prepared.result(&plain)?;
    ensure!(plain_bits.iter().any(|&word| word != 0), "{name} gives only zeros");
    ensure!(checked_bits == plain_bits, "{name} gives other bits when it is checked");

    let contenders = [
        Contender::new(OURS, || launches(&prepared, &checked)),
        Contender::new(BASELINE, || launches(&prepared, &plain)),
    ];
    let [times] = compare_times(bench.plan(2, 10), &contenders)?;
    Ok(times)
}

/// A trial that times one launch of a kernel.
pub fn launches(prepared: &Prepared, kernel: &Kernel<Untyped>) -> Result<impl Trial<1>> {
    let mut output = prepared.output()?;
    Ok(move || Ok([prepared.time(kernel, &mut output)?]))
}

/// The geometric mean of several kernels' times, checked and plain.
pub fn mean(kernels: &[Times]) -> Times {
    let of_contender = |index: usize| {
        let all: Vec<_> = kernels.iter().map(|times| times[index].1).collect();
        Quartiles::geometric_mean(&all)
    };
    vec![(OURS, of_contender(0)), (BASELINE, of_contender(1))]
}
