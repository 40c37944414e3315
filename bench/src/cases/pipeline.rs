//! Double buffering on three streams, from pinned memory to pinned memory.

use cuda_rs::bytemuck::cast_slice;

use crate::api::{Api, Pipeline, entrants};
use crate::race::{Times, Turn, race, time};
use crate::{Bench, Result, data};

const CHUNKS: usize = 8;

struct Work {
    input: Vec<u32>,
    len: usize,
    steps: u32,
    /// Factors with their outputs. Turns alternate, so that the last turn's output does not pass.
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
    let entrants = entrants!(all bench.contenders, |api| runs(api, &work));
    Ok(race(bench.plan(5, 11), &entrants)?.into())
}

fn runs(api: &impl Api, work: &Work) -> Result<impl Turn<1>> {
    let (mut pipeline, mut turns) = (Pipeline::new(api, &work.input, work.len)?, 0);
    Ok(move || {
        turns += 1;
        let (factor, expected) = &work.variants[turns % 2];
        let all = time(1, |_| api.pipeline(&mut pipeline, *factor, work.steps))?;
        for (output, expected) in pipeline.outputs().iter().zip(expected.chunks(work.len)) {
            ensure!(api.holds(output, cast_slice(expected))?, "a chunk is wrong");
        }
        Ok([all])
    })
}
