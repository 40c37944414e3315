//! Double buffering: while one chunk is computed, the next goes up and the last comes down.
//!
//! There is no hand-placed wait. Each stream waits for just the buffers that it shares.

use std::time::Duration;

use cuda_rs::{Device, Event, In, Out, Result, Source};

const KERNEL: &str = r#"
    extern "C" __global__ void churn(const unsigned *from, unsigned *to, unsigned n, unsigned rounds) {
        unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i >= n) return;
        unsigned x = from[i];
        while (rounds--) x = (x ^ x >> 7) * 31 + 1;
        to[i] = x;
    }"#;
const CHUNKS: usize = 8;

fn main() -> Result<()> {
    let gpu = Device::fastest()?.context()?;
    let is_simulated = gpu.device().name()?.starts_with("Simulated");
    let (len, rounds) = if is_simulated { (1 << 10, 10) } else { (1 << 20, 40_000) };
    let module = gpu.compile(Source::cuda(KERNEL))?;
    let churn = module.kernel::<(In<u32>, Out<u32>, u32, u32)>("churn")?;
    let up = gpu.stream()?;
    let compute = gpu.stream()?;
    let down = gpu.stream()?;

    let mut inputs = Vec::new();
    let mut outputs = Vec::new();
    for chunk in 0..CHUNKS {
        inputs.push(gpu.pinned::<u32>(len)?);
        inputs[chunk].write()?.fill(chunk as u32);
        outputs.push(gpu.pinned::<u32>(len)?);
    }
    let mut slots = [(up.zeros(len)?, compute.zeros(len)?), (up.zeros(len)?, compute.zeros(len)?)];

    let origin = up.record()?;
    let mut kernels = Vec::new();
    let mut copies_ended = Vec::new();
    for (chunk, (input, output)) in inputs.iter().zip(&mut outputs).enumerate() {
        let (from, to) = &mut slots[chunk % 2];
        up.copy(input, from)?;
        copies_ended.push(up.record()?);
        let config = churn.grid_for(len)?;
        let start = compute.record()?;
        // SAFETY: the kernel keeps to `len` elements of each buffer.
        unsafe { compute.launch(&churn, config, (&*from, &mut *to, len as u32, rounds)) }?;
        kernels.push([start, compute.record()?]);
        down.copy(to, output)?;
        copies_ended.push(down.record()?);
    }

    for (chunk, output) in outputs.iter().enumerate() {
        let expected =
            (0..rounds).fold(chunk as u32, |x, _| (x ^ x >> 7).wrapping_mul(31).wrapping_add(1));
        assert!(output.read()?.iter().all(|&x| x == expected), "chunk {chunk} is wrong");
    }
    let at = |event: &Event| event.elapsed_since(&origin);
    let spans =
        kernels.iter().map(|[start, end]| Ok(at(start)?..at(end)?)).collect::<Result<Vec<_>>>()?;
    let ends = copies_ended.iter().map(at).collect::<Result<Vec<_>>>()?;
    let computing: Duration = spans.iter().map(|span| span.end - span.start).sum();
    let hidden = ends.iter().filter(|end| spans.iter().any(|span| span.contains(end))).count();
    let total = ends[ends.len() - 1];
    println!("{CHUNKS} chunks in {total:.2?}, of which {computing:.2?} in kernels");
    println!("{hidden} of {} copies ended while a kernel was running", ends.len());
    Ok(())
}
