//! Double buffering on three streams, from pinned memory to pinned memory.

use cuda_rs::bytemuck::cast_slice;

use crate::api::{Api, Pipeline, contenders};
use crate::timing::{Times, Trial, compare_times, time};
use crate::{Bench, Result, data};

const CHUNKS: usize = 8;

struct Work {
    input: Vec<u32>,
    len: usize,
    steps: u32,
    /// Two factors, each with its expected output. Trials alternate between them, so that the
    /// previous trial's output cannot pass the check.
    variants: [(u32, Vec<u32>); 2],
}

pub fn measure(bench: &Bench) -> Result<Vec<Times>> {
    let (len, steps) = bench.size((1 << 20, 500), (1 << 10, 5));
    let input = data::words(CHUNKS * len);
    let variants = [data::seed() as u32 | 1, data::seed() as u32 | 1].map(|factor| {
        // All the steps together are still one multiplication and one addition.
        let offset = (0..steps).fold(0u32, |x, _| x.wrapping_mul(factor).wrapping_add(1));
        let power = factor.wrapping_pow(steps);
        (factor, input.iter().map(|x| x.wrapping_mul(power).wrapping_add(offset)).collect())
    });
    let work = Work { input, len, steps, variants };
    let contenders = contenders!(all bench.libraries, |api| runs(api, &work));
    Ok(compare_times(bench.plan(5, 11), &contenders)?.into())
}

fn runs(api: &impl Api, work: &Work) -> Result<impl Trial<1>> {
    let (mut pipeline, mut trials) = (Pipeline::new(api, &work.input, work.len)?, 0);
    Ok(move || {
        trials += 1;
        let (factor, expected) = &work.variants[trials % 2];
        let all = time(1, |_| api.pipeline(&mut pipeline, *factor, work.steps))?;
        for (output, expected) in pipeline.outputs().iter().zip(expected.chunks(work.len)) {
            ensure!(api.holds(output, cast_slice(expected))?, "a chunk is wrong");
        }
        Ok([all])
    })
}
