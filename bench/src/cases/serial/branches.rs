//! Independent chains of small products, which are queued one chain after another on one stream.

use std::ptr::null_mut;

use cuda_rs::{AsRaw, CheckedKernel, DeviceBuffer, In, InOut, Kernel, LaunchConfig, Stream};
use cuda_sys::cuGraphExecDestroy;

use super::Modules;
use crate::api::c::{Owned, call};
use crate::api::{IN_C, OURS};
use crate::ffi::{self, bench_capture_chains, bench_replay};
use crate::timing::{Contender, Times, Trial, compare_times, time};
use crate::{Bench, Result, data};

const CHAINS: usize = 8;
/// A chain has this many pairs of products: into its hidden buffer, and from there to its output.
const PAIRS: u32 = 6;
const BLOCK: u32 = 256;
const REPLAYS: u32 = 10;

type Product = (In<u32>, In<u32>, InOut<u32>, u32);

/// A warp for each row.
fn grid(width: u32) -> u32 {
    width * 32 / BLOCK
}

/// A chain's buffers, and the output that it must give.
struct Chain {
    matrix: DeviceBuffer<u32>,
    input: DeviceBuffer<u32>,
    hidden: DeviceBuffer<u32>,
    output: DeviceBuffer<u32>,
    expected: Vec<u32>,
}

impl Chain {
    fn random(stream: &Stream, width: usize) -> Result<Self> {
        let matrix = data::words(width * width);
        let input = data::words(width);
        let mut expected = input.clone();
        for _ in 0..2 * PAIRS {
            expected = matrix.chunks(width).map(|row| dot(row, &expected)).collect();
        }
        Ok(Self {
            matrix: stream.upload(&matrix)?,
            input: stream.upload(&input)?,
            hidden: stream.zeros(width)?,
            output: stream.zeros(width)?,
            expected,
        })
    }

    fn queue(&mut self, stream: &Stream, product: &CheckedKernel<Product>) -> Result<()> {
        let Self { matrix, input, hidden, output, .. } = self;
        let width = input.len() as u32;
        let config = LaunchConfig::new(grid(width), BLOCK);
        for pair in 0..PAIRS {
            let x = if pair == 0 { &*input } else { &*output };
            stream.run(product, config, (&*matrix, x, &mut *hidden, width))?;
            stream.run(product, config, (&*matrix, &*hidden, &mut *output, width))?;
        }
        Ok(())
    }

    fn addresses(&self) -> ffi::Chain {
        ffi::Chain {
            matrix: self.matrix.address(),
            input: self.input.address(),
            hidden: self.hidden.address(),
            output: self.output.address(),
        }
    }
}

fn dot(row: &[u32], x: &[u32]) -> u32 {
    row.iter().zip(x).map(|(a, b)| a.wrapping_mul(*b)).fold(0, u32::wrapping_add)
}

pub fn measure(bench: &Bench) -> Result<Vec<Times>> {
    let modules = Modules::compile(&bench.gpu)?;
    let checked = modules.checked.checked_kernel("product")?;
    let plain = modules.plain.kernel("product")?;
    let contenders = [
        Contender::new(OURS, || recorded(bench, &checked)),
        Contender::new(IN_C, || captured(bench, &plain)),
    ];
    Ok(compare_times(bench.plan(6, 15), &contenders)?.into())
}

fn random_chains(bench: &Bench, stream: &Stream) -> Result<Vec<Chain>> {
    (0..CHAINS).map(|_| Chain::random(stream, bench.size(256, 8))).collect()
}

/// Checks the outputs, and clears all that a replay writes.
fn verify(stream: &Stream, chains: &mut [Chain]) -> Result<()> {
    for chain in chains {
        ensure!(stream.download(&chain.output)? == chain.expected, "a chain's output is wrong");
        stream.fill(&mut chain.hidden, 0)?;
        stream.fill(&mut chain.output, 0)?;
    }
    Ok(stream.synchronize()?)
}

fn recorded(bench: &Bench, product: &CheckedKernel<Product>) -> Result<impl Trial<1>> {
    let stream = bench.gpu.stream()?;
    let mut chains = random_chains(bench, &stream)?;
    let (mut graph, ()) = bench.gpu.record(|stream| -> Result<()> {
        for chain in &mut chains {
            chain.queue(stream, product)?;
        }
        Ok(())
    })?;
    Ok(move || {
        let each = time(REPLAYS, |times| {
            for _ in 0..times {
                stream.run_graph(&mut graph)?;
                stream.synchronize()?;
            }
            Ok(())
        })?;
        verify(&stream, &mut chains)?;
        Ok([each])
    })
}

fn captured(bench: &Bench, product: &Kernel<Product>) -> Result<impl Trial<1>> {
    let stream = bench.gpu.stream()?;
    let mut chains = random_chains(bench, &stream)?;
    let addresses = Vec::from_iter(chains.iter().map(Chain::addresses));
    let width = chains[0].input.len() as u32;
    let mut work = ffi::Chains {
        product: product.as_raw(),
        all: addresses.as_ptr(),
        count: CHAINS as u32,
        pairs: PAIRS,
        width,
        grid: grid(width),
        block: BLOCK,
    };
    stream.synchronize()?;
    let mut raw = null_mut();
    // SAFETY: there are so many chains, and nothing else uses the stream. The new graph is ours.
    let graph = unsafe {
        call!(bench_capture_chains(&mut work, stream.as_raw(), &mut raw))?;
        Owned::new(raw, cuGraphExecDestroy)
    };
    Ok(move || {
        // SAFETY: the trial keeps the buffers, whose sizes match the grid, and each replay is
        // waited for.
        let replay = |times| unsafe { call!(bench_replay(stream.as_raw(), graph.raw(), times)) };
        let each = time(REPLAYS, replay)?;
        verify(&stream, &mut chains)?;
        Ok([each])
    })
}
