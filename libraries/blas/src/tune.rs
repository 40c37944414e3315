//! Chooses among cuBLASLt's kernels by timing them.

use std::time::Duration;

use cuda_rs::{AsRaw, Context};

use crate::plan::{Addresses, Handle, Plan};
use crate::problem::Described;
use crate::{Error, Result};

/// The products in one timing. They are replayed as a graph, so that the host's time is left out.
const PRODUCTS: usize = 8;
const TIMINGS: usize = 3;

/// The index of the fastest of some plans for one problem. They run on zeros of their own, as the
/// operands may not be ready.
pub(crate) fn fastest(context: &Context, handle: &Handle, plans: &[Plan]) -> Result<usize> {
    let problem = &plans[0].problem;
    let stream = context.stream()?;
    let bytes = |matrix: Described| matrix.layout.end() as usize * matrix.element.size();
    let a = stream.zeros::<u8>(bytes(problem.a))?;
    let b = stream.zeros::<u8>(bytes(problem.b))?;
    // It serves as the bias and as the scales.
    let vector = stream.zeros::<u8>(problem.bias.map_or(0, bytes).max(size_of::<f32>()))?;
    let mut output = stream.zeros::<u8>(bytes(problem.output))?;
    let addresses = Addresses {
        inputs: [a.address(), b.address()],
        scales: [vector.address(); 2],
        bias: vector.address(),
        output: output.address(),
    };
    let mut time = |plan: &Plan| -> Result<Duration> {
        let (mut graph, ()) = context.record(|stream| {
            let mut workspace = stream.alloc::<u8>(plan.workspace_bytes)?;
            stream.lend(([&a, &b, &vector], &mut output, &mut workspace), |(_, _, workspace)| {
                let raw = stream.as_raw().cast();
                for _ in 0..PRODUCTS {
                    // SAFETY: the buffers are lent, and have the problem's sizes and alignments.
                    unsafe { plan.queue(handle, raw, [1.0, 0.0], &addresses, workspace) }?;
                }
                Ok::<_, Error>(())
            })?
        })?;
        let mut best = Duration::MAX;
        for _ in 0..TIMINGS {
            let start = stream.record()?;
            // SAFETY: the handle is alive until the replay has ended, which the next line waits
            // for.
            unsafe { stream.replay(&mut graph) }?;
            best = best.min(stream.record()?.elapsed_since(&start)?);
        }
        Ok(best)
    };
    let times = plans.iter().map(|plan| time(plan).unwrap_or(Duration::MAX));
    Ok(times.zip(0..).min().map_or(0, |(_, index)| index))
}
