//! Square `bf16` products through `cuda-blas`, and through cuBLASLt from C.

use std::ffi::CString;

use cuda_blas::{Blas, Layout, Matrix, MatrixMut, Product};
use cuda_rs::half::bf16;
use cuda_rs::{AsRaw, DeviceBuffer, Stream};

use crate::api::c::call;
use crate::api::{IN_C, OURS};
use crate::ffi::{bench_plan_product, bench_products};
use crate::timing::{Contender, Plan, Times, Trial, compare_times, time};
use crate::{Bench, Result, data};

const WORKSPACE: usize = 32 << 20;

/// The time until the product has ended.
pub fn large(bench: &Bench) -> Result<Vec<Times>> {
    measure(bench, bench.size(8192, 256), bench.plan(4, 15), 1)
}

/// The host's time for each call of a batch.
pub fn small(bench: &Bench) -> Result<Vec<Times>> {
    measure(bench, 64, bench.plan(10, 100), 200)
}

fn measure(bench: &Bench, size: usize, plan: Plan, batch: u32) -> Result<Vec<Times>> {
    let Ok(library) = cuda_blas::library().inspect_err(|error| eprintln!("note: {error}")) else {
        return Ok(Vec::new());
    };
    let (stream, blas) = (bench.gpu.stream()?, Blas::new(&bench.gpu)?);
    let value = |word: u32| bf16::from_f32(word as i32 as f32 / 2e9);
    let [a, b] = [(); 2].map(|()| Vec::from_iter(data::words(size * size).into_iter().map(value)));
    // The last element of the output, in column-major order.
    let terms =
        (0..size).map(|k| a[k * size + size - 1].to_f32() * b[(size - 1) * size + k].to_f32());
    let expected = terms.sum();
    let (a, b, workspace) =
        (stream.upload(&a)?, stream.upload(&b)?, stream.zeros::<u8>(WORKSPACE)?);
    stream.synchronize()?;

    let layout = Layout::column_major(size, size);
    let ours = |stream: &Stream, c: &mut DeviceBuffer<bf16>| -> Result<()> {
        for _ in 0..batch {
            let product = Product::new(Matrix::new(&a, layout), Matrix::new(&b, layout));
            blas.matmul_into(stream, product, MatrixMut::new(c, layout))?;
        }
        Ok(())
    };
    let path = CString::new(library.path.as_os_str().as_encoded_bytes())?;
    // SAFETY: the path ends in a NUL.
    let product = bench
        .gpu
        .with_current(|| unsafe { bench_plan_product(path.as_ptr(), size as u64, WORKSPACE) })?;
    ensure!(!product.is_null(), "cuBLASLt has refused C's product");
    let in_c = |stream: &Stream, c: &mut DeviceBuffer<bf16>| {
        let buffers = [a.address(), b.address(), c.address(), workspace.address()];
        // SAFETY: the buffers have the plan's sizes, and each trial waits for its stream.
        unsafe {
            call!(bench_products(product, stream.as_raw(), buffers.as_ptr(), WORKSPACE, batch))
        }
    };
    let contenders = [
        Contender::new(OURS, || trials(bench, size, batch, expected, ours)),
        Contender::new(IN_C, || trials(bench, size, batch, expected, in_c)),
    ];
    Ok(compare_times(plan, &contenders)?.into())
}

fn trials(
    bench: &Bench,
    size: usize,
    batch: u32,
    expected: f32,
    queue: impl Fn(&Stream, &mut DeviceBuffer<bf16>) -> Result<()>,
) -> Result<impl Trial<1>> {
    let stream = bench.gpu.stream()?;
    let mut c = stream.zeros(size * size)?;
    Ok(move || {
        stream.fill(&mut c, bf16::NAN).and_then(|()| stream.synchronize())?;
        let elapsed = time(batch, |_| {
            queue(&stream, &mut c)?;
            Ok(if batch == 1 { stream.synchronize() } else { Ok(()) }?)
        })?;
        let found = stream.download(&c.slice(size * size - 1..)?)?[0].to_f32();
        let is_close = (found - expected).abs() < 0.01 * expected.abs().max(1.0);
        ensure!(is_close, "{found} is not {expected}");
        Ok([elapsed])
    })
}
