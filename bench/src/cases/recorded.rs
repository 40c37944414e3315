//! Replaying a step of kernels, cuBLAS loans and temporaries: the layers of a residual network.
//!
//! Every trial checks that the replay gives the same bits as running the same function.

use std::ffi::c_void;
use std::ptr::null_mut;

use cuda_rs::{AsRaw, DeviceBuffer, In, InOut, Kernel, LaunchConfig, Source, Stream};
use cuda_sys::cuGraphExecDestroy;

use crate::api::c::{Owned, call};
use crate::api::{IN_C, OURS};
use crate::ffi::{
    self, bench_blas_close, bench_blas_open, bench_blas_product, bench_capture_step, bench_replay,
};
use crate::timing::{Contender, Times, Trial, compare_times, time};
use crate::{Bench, Result, data};

const LAYERS: usize = 12;
const BATCH: usize = 8;
const WIDTH: usize = 768;
const REPLAYS: u32 = 10;

const KERNELS: &str = r#"
    #define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
    extern "C" __global__ void relu(float *x) { x[INDEX] = fmaxf(x[INDEX], 0); }
    extern "C" __global__ void add(float *x, const float *y) { x[INDEX] += y[INDEX]; }"#;

struct Model {
    blas: *mut c_void,
    relu: Kernel<(InOut<f32>,)>,
    add: Kernel<(InOut<f32>, In<f32>)>,
    input: DeviceBuffer<f32>,
    up: DeviceBuffer<f32>,
    down: DeviceBuffer<f32>,
}

const WORKSPACE: usize = 32 << 20;

impl Model {
    fn step(&self, stream: &Stream) -> Result<DeviceBuffer<f32>> {
        let each = |len: usize| LaunchConfig::new(len as u32 / 256, 256);
        let mut x = stream.upload(&self.input)?;
        for _ in 0..LAYERS {
            let mut hidden = self.product(stream, &self.up, &x)?;
            // SAFETY: each thread has an element.
            unsafe { stream.launch(&self.relu, each(hidden.len()), (&mut hidden,)) }?;
            let update = self.product(stream, &self.down, &hidden)?;
            // SAFETY: as above, of both buffers.
            unsafe { stream.launch(&self.add, each(x.len()), (&mut x, &update)) }?;
        }
        Ok(x)
    }

    fn product(
        &self,
        stream: &Stream,
        weights: &DeviceBuffer<f32>,
        x: &DeviceBuffer<f32>,
    ) -> Result<DeviceBuffer<f32>> {
        let (k, m) = (x.len() / BATCH, weights.len() * BATCH / x.len());
        let (mut y, mut workspace) = (stream.alloc(m * BATCH)?, stream.alloc::<u8>(WORKSPACE)?);
        let [m, n, k] = [m, BATCH, k].map(|size| size as i32);
        // SAFETY: the sizes are those of the buffers, and cuBLAS writes all of `y` on this stream.
        unsafe {
            stream.lend((&mut workspace, weights, x, &mut y), |(workspace, a, b, c)| {
                let raw = stream.as_raw();
                let [workspace, a, b, c] = [workspace as u64, a as u64, b as u64, c as u64];
                call!(bench_blas_product(self.blas, raw, workspace, WORKSPACE, m, n, k, a, b, c))
            })??;
            Ok(y.assume_init())
        }
    }
}

pub fn measure(bench: &Bench) -> Result<Vec<Times>> {
    let (stream, module) = (bench.gpu.stream()?, bench.gpu.compile(Source::cuda(KERNELS))?);
    // SAFETY: the context is current in a loan.
    let blas = stream.lend((), |()| unsafe { bench_blas_open() })?;
    if blas.is_null() {
        eprintln!("note: recorded_step is left out, as it needs cuBLAS");
        return Ok(Vec::new());
    }
    let random = |len, scale: f32| {
        let values = data::words(len).into_iter().map(|word| word as i32 as f32 / 2e9 * scale);
        stream.upload(&Vec::from_iter(values))
    };
    let (up, down) = (random(4 * WIDTH * WIDTH, 0.03)?, random(4 * WIDTH * WIDTH, 0.03)?);
    let (relu, add) = (module.kernel("relu")?, module.kernel("add")?);
    let model = &Model { blas, relu, add, input: random(BATCH * WIDTH, 1.0)?, up, down };
    let expected = &stream.download(&model.step(&stream)?)?;
    ensure!(expected.iter().all(|value| value.is_normal()), "the step's result is degenerate");

    let contenders = [
        Contender::new(OURS, || recorded(bench, model, expected)),
        Contender::new(IN_C, || by_hand(bench, model, expected)),
    ];
    let times = compare_times(bench.plan(6, 15), &contenders);
    // SAFETY: every trial has waited for its work.
    unsafe { bench_blas_close(blas) };
    Ok(times?.into())
}

fn verify(stream: &Stream, found: &mut DeviceBuffer<f32>, expected: &[f32]) -> Result<()> {
    ensure!(stream.download(found)? == expected, "a replay differs from the run");
    stream.fill(found, 0.0)?;
    Ok(stream.synchronize()?)
}

fn recorded(bench: &Bench, model: &Model, expected: &[f32]) -> Result<impl Trial<1>> {
    let (stream, (mut graph, mut x)) =
        (bench.gpu.stream()?, bench.gpu.record(|it| model.step(it))?);
    Ok(move || {
        let elapsed = time(REPLAYS, |times| {
            // SAFETY: as in `step`, and the model outlives the trial.
            let mut once =
                || unsafe { stream.replay(&mut graph) }.and_then(|()| stream.synchronize());
            Ok((0..times).try_for_each(|_| once())?)
        })?;
        verify(&stream, &mut x, expected).map(|()| [elapsed])
    })
}

fn by_hand(bench: &Bench, model: &Model, expected: &[f32]) -> Result<impl Trial<1>> {
    let stream = bench.gpu.stream()?;
    let zeros = |len| stream.zeros::<f32>(len);
    let mut x = zeros(BATCH * WIDTH)?;
    let scratch = [zeros(WORKSPACE / 4)?, zeros(4 * x.len())?, zeros(x.len())?];
    let [workspace, hidden, update] = scratch.each_ref().map(DeviceBuffer::address);
    let mut step = ffi::Step {
        blas: model.blas,
        relu: model.relu.as_raw(),
        add: model.add.as_raw(),
        workspace,
        input: model.input.address(),
        up: model.up.address(),
        down: model.down.address(),
        x: x.address(),
        hidden,
        update,
        workspace_bytes: WORKSPACE,
        layers: LAYERS as i32,
        batch: BATCH as i32,
        width: WIDTH as i32,
    };
    stream.synchronize()?;
    let mut raw = null_mut();
    // SAFETY: the buffers have the sizes that the step needs, and nothing else uses the stream. The
    // new graph is ours.
    let graph = unsafe {
        call!(bench_capture_step(&mut step, stream.as_raw(), &mut raw))?;
        Owned::new(raw, cuGraphExecDestroy)
    };
    Ok(move || {
        let _alive = &scratch;
        // SAFETY: the trial keeps the buffers, and each replay is waited for.
        let replay = |times| unsafe { call!(bench_replay(stream.as_raw(), graph.raw(), times)) };
        let elapsed = time(REPLAYS, replay)?;
        verify(&stream, &mut x, expected).map(|()| [elapsed])
    })
}
