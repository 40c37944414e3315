//! A tuned kernel for the work of `simpleAWBarrier` against a scalar one, by the device's clock.

use cuda_rs::{InOut, Kernel, LaunchConfig, Out, Source, attribute};

use super::BASELINE;
use crate::api::OURS;
use crate::timing::{Contender, Times, Trial, compare_times};
use crate::{Bench, Result, data};

type Normalize = Kernel<(InOut<f32>, InOut<f32>, Out<f64>, i32)>;
type Vectors = [Vec<f32>; 2];

pub fn measure(bench: &Bench) -> Result<Vec<Times>> {
    let module = bench.gpu.compile(Source::cuda(include_str!("../../kernels/barrier.cu")))?;
    let (tuned, scalar) = (module.kernel("tuned")?, module.kernel("scalar")?);

    let inputs: Vectors = [bench.size(10_000_000, 10_003); 2].map(|len| {
        data::words(len).into_iter().map(|word| 0.5 + word as f32 / u32::MAX as f32).collect()
    });
    let dot: f64 = inputs[0].iter().zip(&inputs[1]).map(|(a, b)| f64::from(a * b)).sum();
    let on_host = inputs
        .each_ref()
        .map(|input| input.iter().map(|&x| (f64::from(x) / dot.sqrt()) as f32).collect());
    // The scalar kernel is checked against the host, and then both kernels against its result.
    let mut expected = inputs.clone();
    launcher(bench, &scalar, &inputs)?(&mut expected)?;
    compare(&expected, &on_host)?;

    let contenders = [(OURS, &tuned), (BASELINE, &scalar)]
        .map(|(name, kernel)| Contender::new(name, || runs(bench, kernel, &inputs, &expected)));
    Ok(compare_times(bench.plan(1, 15), &contenders)?.into())
}

fn runs(
    bench: &Bench,
    kernel: &Normalize,
    inputs: &Vectors,
    expected: &Vectors,
) -> Result<impl Trial<1>> {
    let (mut launch, mut found) = (launcher(bench, kernel, inputs)?, inputs.clone());
    Ok(move || {
        let nanoseconds = launch(&mut found)?;
        compare(&found, expected).map(|()| [nanoseconds])
    })
}

/// Returns a closure that runs the kernel on the inputs, downloads the results, and returns the
/// kernel's time in nanoseconds.
fn launcher(
    bench: &Bench,
    kernel: &Normalize,
    inputs: &Vectors,
) -> Result<impl FnMut(&mut Vectors) -> Result<f64>> {
    // As in the sample, the largest grid that fits on the device at once.
    let block = kernel.best_occupancy(0)?.block;
    let shared_bytes = (block / 32 + 1) * size_of::<f64>() as u32;
    let grid = kernel.blocks_per_multiprocessor(block, shared_bytes)?
        * bench.gpu.device().attribute(attribute::MULTIPROCESSORS)?;
    let grid = bench.size(grid, 2);
    let config = LaunchConfig::new(grid, block).shared_bytes(shared_bytes).cooperative();

    let (stream, len) = (bench.gpu.stream()?, inputs[0].len());
    let (first_a, first_b) = (stream.upload(&inputs[0])?, stream.upload(&inputs[1])?);
    let (mut a, mut b) = (stream.zeros(len)?, stream.zeros(len)?);
    let mut sums = stream.zeros(grid as usize)?;
    Ok(move |[found_a, found_b]: &mut Vectors| {
        // The copies are repeated so that the device is still busy when the launch is queued.
        // Otherwise the host's time would fall between the two events.
        for _ in 0..4 {
            stream.copy(&first_a, &mut a)?;
            stream.copy(&first_b, &mut b)?;
        }
        let start = stream.record()?;
        // SAFETY: whole buffers are aligned, and the kernel keeps to `len` elements of the vectors
        // and to a sum for each block.
        unsafe { stream.launch(kernel, config, (&mut a, &mut b, &mut sums, len as i32)) }?;
        let elapsed = stream.record()?.elapsed_since(&start)?;
        stream.copy(&a, found_a)?;
        stream.copy(&b, found_b)?;
        Ok(elapsed.as_secs_f64() * 1e9)
    })
}

/// Checks to within 1 ulp. The values are positive, so adjacent floats have adjacent bit patterns.
fn compare(found: &Vectors, expected: &Vectors) -> Result<()> {
    for (found, expected) in found.iter().flatten().zip(expected.iter().flatten()) {
        let ulps = found.to_bits().abs_diff(expected.to_bits());
        ensure!(ulps <= 1, "{found:e} is {ulps} ulps from {expected:e}");
    }
    Ok(())
}
