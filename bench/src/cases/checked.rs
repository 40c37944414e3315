//! Checked kernels against the same kernels with no checks, and the host's cost of their launch.

use cuda_rs::{DeviceBuffer, In, InOut, Kernel, LaunchConfig, Program, Source, Stream};

use super::{BASELINE, launch};
use crate::api::{IN_C, OURS, WORDS, contenders};
use crate::timing::{Contender, Quartiles, Times, Trial, compare_times, time};
use crate::{Bench, Result, data};

pub type Params = (In<f32>, In<f32>, In<u32>, InOut<f32>, i32);

pub const SOURCE: &str = include_str!("../../kernels/checked.cu");

/// A kernel, with its size, the elements of each buffer, and its launch.
pub struct Work {
    pub name: &'static str,
    n: u32,
    len: u32,
    config: LaunchConfig,
}

/// The ten kernels. The largest buffers are matrices of `side`, which is a multiple of 64.
pub fn works(side: u32) -> [Work; 10] {
    let work = |name, n, len, config| Work { name, n, len, config };
    let (all, small) = (side * side, side / 4);
    let each = |name, blocks| work(name, all, all, LaunchConfig::new(blocks, 256));
    let square = |name, n: u32, (x, y), block: (u32, u32)| {
        work(name, n, n * n, LaunchConfig::new((n / x, n / y), block))
    };
    let rows = |name| work(name, side, all, LaunchConfig::new(side, 256));
    [
        each("saxpy", all / 256),
        each("gather", all / 256),
        each("histogram", side / 4),
        square("stencil", side, (32, 8), (32, 8)),
        square("transpose", side, (32, 32), (32, 8)),
        rows("softmax"),
        rows("gemv"),
        square("tiled_matmul", small, (16, 16), (16, 16)),
        square("naive_matmul", small, (16, 16), (16, 16)),
        work("n_body", 4 * side, 16 * side, LaunchConfig::new(side / 64, 256)),
    ]
}

pub struct Inputs(DeviceBuffer<f32>, DeviceBuffer<f32>, DeviceBuffer<u32>);

impl Work {
    pub fn inputs(&self, stream: &Stream) -> Result<Inputs> {
        let words = data::words(self.len as usize);
        let reals = |shift| {
            Vec::from_iter(words.iter().map(|&it| f32::from((it >> shift) as u16) / 65536.0))
        };
        Ok(Inputs(stream.upload(&reals(0))?, stream.upload(&reals(16))?, stream.upload(&words)?))
    }

    pub fn launch(
        &self,
        stream: &Stream,
        kernel: &Kernel<Params>,
        Inputs(a, b, words): &Inputs,
        out: &mut DeviceBuffer<f32>,
    ) -> Result<()> {
        ensure!([a.len(), out.len()] == [self.len as usize; 2], "the buffers are another kernel's");
        // SAFETY: at these sizes the kernel keeps to `len` elements, as its checked form shows.
        Ok(unsafe { stream.launch(kernel, self.config, (a, b, words, out, self.n as i32)) }?)
    }

    pub fn output(&self, stream: &Stream) -> Result<DeviceBuffer<f32>> {
        Ok(stream.zeros(self.len as usize)?)
    }
}

/// The ten cases, and then their geometric mean.
pub fn kernels(bench: &Bench) -> Result<Vec<Times>> {
    let (stream, program) = (&bench.gpu.stream()?, Program::new(Source::cuda(SOURCE)));
    let (plain, checked) =
        (bench.gpu.compile(program.clone())?, bench.gpu.compile(program.checked())?);
    let mut all = Vec::new();
    for work in &works(bench.size(8192, 64)) {
        let kernels = [
            (OURS, (*checked.checked_kernel(work.name)?).clone()),
            (BASELINE, plain.kernel(work.name)?),
        ];
        let (inputs, mut results) = (&work.inputs(stream)?, Vec::new());
        for (_, kernel) in &kernels {
            let mut out = work.output(stream)?;
            work.launch(stream, kernel, inputs, &mut out)?;
            results.push(stream.download(&out)?);
        }
        ensure!(results[0] == results[1], "{} gives other results when it is checked", work.name);
        let contenders = kernels
            .each_ref()
            .map(|(name, kernel)| Contender::new(name, move || runs(stream, work, kernel, inputs)));
        all.extend(compare_times(bench.plan(2, 10), &contenders)?);
    }
    let mean = |side: usize, of: fn(Quartiles) -> f64| {
        (all.iter().map(|times| of(times[side].1).ln()).sum::<f64>() / all.len() as f64).exp()
    };
    let means = [(0, OURS), (1, BASELINE)].map(|(side, name)| {
        (
            name,
            Quartiles {
                low: mean(side, |it| it.low),
                median: mean(side, |it| it.median),
                high: mean(side, |it| it.high),
            },
        )
    });
    all.push(means.into());
    Ok(all)
}

fn runs(
    stream: &Stream,
    work: &Work,
    kernel: &Kernel<Params>,
    inputs: &Inputs,
) -> Result<impl Trial<1>> {
    let mut out = work.output(stream)?;
    Ok(move || {
        // The first launch keeps the device busy until the second is queued.
        work.launch(stream, kernel, inputs, &mut out)?;
        let start = stream.record()?;
        work.launch(stream, kernel, inputs, &mut out)?;
        let elapsed = stream.record()?.elapsed_since(&start)?;
        Ok(stream.synchronize().map(|()| [elapsed.as_secs_f64() * 1e9])?)
    })
}

pub fn launch(bench: &Bench) -> Result<Vec<Times>> {
    let module = bench
        .gpu
        .compile(Program::new(Source::cuda(include_str!("../../kernels/common.cu"))).checked())?;
    let add = &module.checked_kernel::<(In<u32>, In<u32>, InOut<u32>, u32)>("add")?;
    let batches = || {
        let (stream, mut launches) = (bench.gpu.stream()?, 0);
        let ones = || stream.upload(&[1; WORDS as usize]);
        let (a, b, mut c) = (ones()?, ones()?, stream.zeros(WORDS as usize)?);
        Ok(move || {
            let mut once =
                |_| stream.run(add, LaunchConfig::new(1, WORDS), (&a, &b, &mut c, WORDS));
            let each = time(launch::BATCH, |times| Ok((0..times).try_for_each(&mut once)?))?;
            launches += launch::BATCH;
            ensure!(stream.download(&c)? == [2 * launches; WORDS as usize], "the sums are wrong");
            Ok([each])
        })
    };
    let mut contenders = contenders!(all bench.libraries, |api| launch::batches(api));
    contenders.retain(|contender| contender.name == IN_C);
    contenders.insert(0, Contender::new(OURS, batches));
    Ok(compare_times(bench.plan(10, 80), &contenders)?.into())
}
