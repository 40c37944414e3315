//! Matrices with sizes and offsets near the limits.

use cuda_blas::*;
use cuda_rs::half::f16;

use crate::common::{Float, open};

/// Multiplies ones by ones, with a bias of ones and ReLU, and looks at both ends of the output.
fn multiply_ones<T>(a: Layout, b: Layout, output: Layout, lens: [usize; 3]) -> Result<()>
where
    T: Float + Multiplies<T, T, Bias = T>,
{
    let (_, stream, blas) = open()?;
    let ones = |len| stream.alloc(len)?.fill(&stream, T::of(1.0));
    let in_a = ones(lens[0])?;
    let in_b = ones(lens[1])?;
    let mut in_output = ones(lens[2])?;
    let (rows, inner) = a.shape();
    let bias = ones(rows)?;
    let product = Product::new(Matrix::new(&in_a, a), Matrix::new(&in_b, b));
    let matrix = MatrixMut::new(&mut in_output, output);
    blas.matmul_into(&stream, product.bias_per_row(&bias).relu(), matrix)?;
    for at in [0, lens[2] - 1] {
        let found = stream.download(&in_output.slice(at..=at)?)?[0].get();
        assert_eq!(found, inner as f64 + 1.0, "at {at} of {output:?}");
    }
    Ok(())
}

#[test]
#[ignore = "needs a real GPU"]
fn the_largest_size_is_multiplied() -> Result<()> {
    let largest = 1 << 30;
    let [tall, one, wide] =
        [(largest, 1), (1, 1), (1, largest)].map(|(m, n)| Layout::column_major(m, n));
    multiply_ones::<f16>(tall, one, tall, [largest, 1, largest])?;
    multiply_ones::<f16>(one, wide, wide, [1, largest, largest])
}

#[test]
#[ignore = "needs a real GPU"]
fn a_matrix_with_huge_offsets_keeps_its_bias() -> Result<()> {
    for leading in [1 << 27, 1 << 29, 1 << 30] {
        let spread = Layout::column_major(2, 2).leading(leading);
        multiply_ones::<f16>(spread, spread, spread, [leading + 2; 3])?;
        multiply_ones::<f32>(spread, spread, spread, [leading + 2; 3])?;
    }
    let [a, b, output] = [(1 << 16, 16), (16, 1 << 15), (1 << 16, 1 << 15)]
        .map(|(rows, columns)| Layout::column_major(rows, columns));
    multiply_ones::<f16>(a, b, output, [1 << 20, 1 << 19, 1 << 31])?;

    let [a, b, output] = [(65535, 32767), (32767, 3), (65535, 3)]
        .map(|(rows, columns)| Layout::column_major(rows, columns));
    multiply_ones::<f32>(a, b, output, [65535 * 32767, 32767 * 3, 65535 * 3])
}
