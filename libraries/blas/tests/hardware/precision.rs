//! The precision of long sums, and where they are rounded.

use cuda_blas::*;
use cuda_rs::half::{bf16, f16};
use cuda_rs::{Context, Device, F8E4M3, Stream};
use fastrand::Rng;

use crate::{Float, difference, open, packed};

const ORDERS: [fn(usize, usize) -> Layout; 2] = [Layout::row_major, Layout::column_major];

#[test]
#[ignore = "needs a real GPU"]
fn halves_of_a_sum_that_overflow_f16_cancel() -> Result<()> {
    let (gpu, stream, blas) = open()?;
    let of_a = Layout::row_major(16, 1030);
    let of_b = Layout::row_major(1030, 16);
    let a = packed::<f16>(&stream, of_a, |_, at| if at < 515 { 64.0 } else { -64.0 })?;
    let b = packed::<f16>(&stream, of_b, |_, _| 64.0)?;
    for blas in [blas, Blas::tuned(&gpu)?] {
        for of_b in ORDERS.map(|order| order(1030, 16)) {
            let product = Product::new(Matrix::new(&a, of_a), Matrix::new(&b, of_b));
            let output = blas.matmul::<_, _, f16>(&stream, product)?;
            assert_eq!(stream.download(&output)?, [f16::ZERO; 256]);
        }
    }
    Ok(())
}

/// Multiplies small integers, whose sums are exact in `f32` in any order. A sum climbs for half of
/// its length and then falls, so its parts are too large for 16 bits. Returns what went wrong.
fn long_sums<T>(blas: &Blas, stream: &Stream, [m, n, k]: [usize; 3]) -> Result<Vec<String>>
where
    T: Float + Multiplies<T, T, Bias = T>,
{
    // Rows and columns repeat, which keeps the reference cheap.
    let mut random = Rng::with_seed(k as u64);
    let mut line = || Vec::from_iter((0..k).map(|_| f32::from(random.u8(1..=24))));
    let rows = [line(), line(), line()];
    let columns = [line(), line(), line(), line(), line()];
    let in_a = |row: usize, at: usize| rows[row % 3][at] * if at < k / 2 { 1.0 } else { -1.0 };
    let in_b = |at: usize, column: usize| columns[column % 5][at];
    let dot = |row, column| (0..k).map(|at| in_a(row, at) * in_b(at, column)).sum::<f32>();
    let sums = [0, 1, 2].map(|row| [0, 1, 2, 3, 4].map(|column| dot(row, column)));
    let is_far_from_0 = sums.as_flattened().iter().all(|sum| !(-120.0..10.0).contains(sum));
    let in_bias = |column: usize| (column * 7 % 100 + 3) as f32;
    let in_old = |row: usize, column: usize| ((row * 5 + column * 11) % 100 + 5) as f32;

    let of_output = Layout::row_major(m, n);
    let bias = packed::<T>(stream, Layout::row_major(1, n), |_, column| in_bias(column))?;
    let mut failures = Vec::new();
    for orders in 0..4 {
        let of_a = ORDERS[orders / 2](m, k);
        let of_b = ORDERS[orders % 2](k, n);
        let a = packed::<T>(stream, of_a, in_a)?;
        let b = packed::<T>(stream, of_b, in_b)?;
        let plain = Product::new(Matrix::new(&a, of_a), Matrix::new(&b, of_b));
        for (epilogue, product, beta, bias_factor, floor) in [
            ("nothing", plain, 0.0, 0.0, f32::MIN),
            ("beta", plain.beta(1.0), 1.0, 0.0, f32::MIN),
            ("bias", plain.bias(&bias), 0.0, 1.0, f32::MIN),
            ("beta+bias", plain.beta(1.0).bias(&bias), 1.0, 1.0, f32::MIN),
            ("another beta+bias", plain.beta(-0.5).bias(&bias), -0.5, 1.0, f32::MIN),
            ("bias+relu", plain.bias(&bias).relu(), 0.0, 1.0, 0.0),
            ("bias+gelu", plain.bias(&bias).gelu(), 0.0, 1.0, 0.0),
            ("beta+bias+relu", plain.beta(1.0).bias(&bias).relu(), 1.0, 1.0, 0.0),
        ] {
            // Only far from 0 does GELU give what ReLU gives.
            if epilogue == "bias+gelu" && !is_far_from_0 {
                continue;
            }
            let mut output = packed::<T>(stream, of_output, in_old)?;
            blas.matmul_into(stream, product, MatrixMut::new(&mut output, of_output))?;
            let expected = |at: usize| {
                let row = at / n;
                let column = at % n;
                let added = beta * in_old(row, column) + bias_factor * in_bias(column);
                (sums[row % 3][column % 5] + added).max(floor)
            };
            if let Some(wrong) = difference(stream, &output, expected)? {
                failures.push(format!("{m} {n} {k}, orders {orders}, with {epilogue}: {wrong}"));
            }
        }
    }
    Ok(failures)
}

fn sums_are_rounded_once<T>(start: fn(&Context) -> Result<Blas>) -> Result<()>
where
    T: Float + Multiplies<T, T, Bias = T>,
{
    let gpu = Device::get(0)?.context()?;
    let stream = gpu.stream()?;
    let blas = start(&gpu)?;
    let mut failures = Vec::new();
    for (m, n) in [(1, 1), (1, 64), (64, 1), (3, 5), (16, 16), (33, 17), (128, 96)] {
        for k in [63, 1030, 4099, 8192, 20_001] {
            failures.extend(long_sums::<T>(&blas, &stream, [m, n, k])?);
        }
    }
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
    Ok(())
}

#[test]
#[ignore = "needs a real GPU"]
fn long_16_bit_sums_are_rounded_once() -> Result<()> {
    sums_are_rounded_once::<f16>(Blas::new)?;
    sums_are_rounded_once::<bf16>(Blas::new)
}

#[test]
#[ignore = "needs a real GPU"]
fn tuned_16_bit_sums_are_rounded_once() -> Result<()> {
    sums_are_rounded_once::<f16>(Blas::tuned)?;
    sums_are_rounded_once::<bf16>(Blas::tuned)
}

#[test]
#[ignore = "needs a real GPU"]
fn split_32_bit_sums_get_their_epilogue_once() -> Result<()> {
    sums_are_rounded_once::<f32>(Blas::new)
}

/// cuBLASLt splits this sum, and would round it to infinity before it added the bias.
#[test]
#[ignore = "needs a real GPU"]
fn a_bias_brings_a_sum_back_into_range_in_a_graph() -> Result<()> {
    let (gpu, stream, blas) = open()?;
    let layout = Layout::row_major(16, 1030);
    let eights = packed::<f16>(&stream, layout, |_, _| 8.0)?;
    let bias = stream.upload(&[f16::of(-64000.0); 16])?;
    let a = Matrix::new(&eights, layout);
    let b = Matrix::new(&eights, layout.transposed());
    let product = Product::<_, _, f16>::new(a, b).bias(&bias);
    let (mut graph, recorded) = gpu.record(|stream| blas.matmul(stream, product))?;
    // SAFETY: the graph has only a product, and the handle is alive.
    unsafe { stream.replay(&mut graph) }?;
    assert_eq!(stream.download(&recorded)?, [f16::of(1920.0); 256]);
    Ok(())
}

#[test]
#[ignore = "needs a real GPU"]
fn an_8_bit_sum_keeps_14_bits_in_a_run_and_24_between_runs() -> Result<()> {
    let (_, stream, blas) = open()?;
    let layout = Layout::row_major(16, 2048);
    for (position, in_a, in_b) in [(1, 2.0, 4.0), (127, 2.0, 4.0), (128, 0.125, 0.0625)] {
        let line = |small| {
            packed::<F8E4M3>(&stream, layout, |_, at| match at {
                0 => 256.0,
                _ if at == position => small,
                _ => 0.0,
            })
        };
        let a = line(in_a)?;
        let b = line(in_b)?;
        let product = Product::new(Matrix::new(&a, layout), Matrix::new(&b, layout.transposed()));
        let output = blas.matmul::<_, _, f32>(&stream, product)?;
        assert_eq!(stream.download(&output)?, [65536.0 + in_a * in_b; 256]);
    }
    Ok(())
}
