//! The precision of long sums in each family of cuBLASLt's kernels.

use cuda_blas::*;
use cuda_rs::half::{bf16, f16};
use cuda_rs::{Context, F8E4M3};

use crate::common::{Float, long_sums, open, packed};

fn sums_are_rounded_once<T>(start: fn(&Context) -> Result<Blas>) -> Result<()>
where
    T: Float + Multiplies<T, T, Bias = T>,
{
    let shapes = [(1, 1), (1, 64), (64, 1), (3, 5), (16, 16), (33, 17), (128, 96)];
    long_sums::are_rounded_once::<T>(start, &shapes, &[63, 1030, 4099, 8192, 20_001])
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
