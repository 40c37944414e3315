//! Sums that are wrong if a part of them is rounded to 16 bits.

use cuda_blas::*;
use cuda_rs::{Context, Device, Stream};
use fastrand::Rng;

use super::{Float, difference, packed};

pub const ORDERS: [fn(usize, usize) -> Layout; 2] = [Layout::row_major, Layout::column_major];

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

/// Tries each shape of an output with each length of a sum.
pub fn are_rounded_once<T>(
    start: fn(&Context) -> Result<Blas>,
    shapes: &[(usize, usize)],
    lengths: &[usize],
) -> Result<()>
where
    T: Float + Multiplies<T, T, Bias = T>,
{
    let gpu = Device::get(0)?.context()?;
    let stream = gpu.stream()?;
    let blas = start(&gpu)?;
    let mut failures = Vec::new();
    for &(m, n) in shapes {
        for &k in lengths {
            failures.extend(long_sums::<T>(&blas, &stream, [m, n, k])?);
        }
    }
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
    Ok(())
}
