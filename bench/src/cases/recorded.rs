//! Replaying a step of kernels, cuBLAS loans and temporaries: the layers of a residual network.
//!
//! cuda-rs's kernels are checked, and C's are the plain ones. Every trial checks that the replay
//! gives the same bits as running the same function.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

use cuda_rs::{
    AsRaw, CheckedKernel, Context, DeviceBuffer, In, InOut, Kernel, LaunchConfig, Program,
    Replayable, Source, Stream,
};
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

type Relu = (InOut<f32>,);
type Add = (InOut<f32>, In<f32>);

/// A cuBLAS handle.
struct Blas {
    raw: *mut c_void,
    gpu: Context,
}

// SAFETY: a handle works on any thread. Only the benchmark's thread calls it before its drop.
unsafe impl Send for Blas {}
// SAFETY: as above.
unsafe impl Sync for Blas {}

impl Drop for Blas {
    fn drop(&mut self) {
        let address = self.raw as usize;
        // SAFETY: the handle is ours, and its work has ended by then.
        self.gpu.destroy_when_idle(move || unsafe { bench_blas_close(address as *mut c_void) });
    }
}

struct Model {
    blas: Arc<Blas>,
    relu: CheckedKernel<Relu>,
    add: CheckedKernel<Add>,
    plain_relu: Kernel<Relu>,
    plain_add: Kernel<Add>,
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
            stream.run(&self.relu, each(hidden.len()), (&mut hidden,))?;
            let update = self.product(stream, &self.down, &hidden)?;
            stream.run(&self.add, each(x.len()), (&mut x, &update))?;
        }
        Ok(x)
    }

    fn product(
        &self,
        stream: &Stream,
        weights: &DeviceBuffer<f32>,
        x: &DeviceBuffer<f32>,
    ) -> Result<DeviceBuffer<f32>> {
        let k = x.len() / BATCH;
        let m = weights.len() / k;
        let mut y = stream.alloc_unspecified(m * BATCH)?;
        let mut workspace = stream.alloc_unspecified::<u8>(WORKSPACE)?;
        let [m, n, k] = [m, BATCH, k].map(|size| size as i32);
        // SAFETY: given a workspace, the product writes only that and `y`, at places that do not
        // depend on any contents. Its kernels live as long as the handle.
        let memory = unsafe { Replayable::new((&mut workspace, weights, x, &mut y), &self.blas) };
        stream.lend(memory, |(workspace, a, b, c)| {
            let raw = stream.as_raw();
            let [workspace, a, b, c] = [workspace as u64, a as u64, b as u64, c as u64];
            // SAFETY: the sizes are those of the buffers, which are lent to this stream.
            unsafe {
                call!(bench_blas_product(
                    self.blas.raw,
                    raw,
                    workspace,
                    WORKSPACE,
                    m,
                    n,
                    k,
                    a,
                    b,
                    c
                ))
            }
        })??;
        Ok(y)
    }
}

pub fn measure(bench: &Bench) -> Result<Vec<Times>> {
    let stream = bench.gpu.stream()?;
    // SAFETY: the context is current in a loan.
    let raw = stream.lend((), |()| unsafe { bench_blas_open() })?;
    if raw.is_null() {
        eprintln!("note: recorded_step is left out, as it needs cuBLAS");
        return Ok(Vec::new());
    }
    let blas = Arc::new(Blas { raw, gpu: bench.gpu.clone() });
    let random = |len, scale: f32| {
        let values = data::words(len).into_iter().map(|word| word as i32 as f32 / 2e9 * scale);
        stream.upload(&Vec::from_iter(values))
    };
    let plain = bench.gpu.compile(Source::cuda(KERNELS))?;
    let checked = bench.gpu.compile(Program::new(Source::cuda(KERNELS)).checked())?;
    let model = &Model {
        blas,
        relu: checked.checked_kernel("relu")?,
        add: checked.checked_kernel("add")?,
        plain_relu: plain.kernel("relu")?,
        plain_add: plain.kernel("add")?,
        input: random(BATCH * WIDTH, 1.0)?,
        up: random(4 * WIDTH * WIDTH, 0.03)?,
        down: random(4 * WIDTH * WIDTH, 0.03)?,
    };
    let expected = &stream.download(&model.step(&stream)?)?;
    ensure!(expected.iter().all(|value| value.is_normal()), "the step's result is degenerate");

    let contenders = [
        Contender::new(OURS, || recorded(bench, model, expected)),
        Contender::new(IN_C, || by_hand(bench, model, expected)),
    ];
    Ok(compare_times(bench.plan(6, 15), &contenders)?.into())
}

fn verify(stream: &Stream, found: &mut DeviceBuffer<f32>, expected: &[f32]) -> Result<()> {
    ensure!(stream.download(found)? == expected, "a replay differs from the run");
    stream.fill(found, 0.0)?;
    Ok(stream.synchronize()?)
}

fn recorded(bench: &Bench, model: &Model, expected: &[f32]) -> Result<impl Trial<1>> {
    let stream = bench.gpu.stream()?;
    let (mut graph, mut x) = bench.gpu.record(|stream| model.step(stream))?;
    Ok(move || {
        let elapsed = time(REPLAYS, |times| {
            for _ in 0..times {
                stream.run_graph(&mut graph)?;
                stream.synchronize()?;
            }
            Ok(())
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
        blas: model.blas.raw,
        relu: model.plain_relu.as_raw(),
        add: model.plain_add.as_raw(),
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
