//! Empty and thin matrices, and the axis of a bias.

use cuda_blas::*;
use cuda_rs::F8E4M3;
use cuda_rs::half::{bf16, f16};

use crate::common::{Float, difference, open, packed};

/// With no terms, what is left is `relu(beta * output + bias)`. A NaN that has a factor of 0 must
/// not show.
fn try_without_terms<A, O>(shapes: &[(usize, usize)]) -> Result<()>
where
    A: Float + Multiplies<A, O, Bias: Float>,
    O: Float,
{
    let (_, stream, blas) = open()?;
    let in_bias = |column: usize| (column % 7) as f32 - 2.0;
    for &(m, n) in shapes {
        let of_output = Layout::row_major(m, n);
        let bias = packed(&stream, Layout::row_major(1, n), |_, column| in_bias(column))?;
        for (k, alpha) in [(32, 0.0), (0, 1.0), (0, 0.0)] {
            let of_a = Layout::row_major(m, k);
            let of_b = Layout::column_major(k, n);
            let a = packed::<A>(&stream, of_a, |_, _| f32::NAN)?;
            let b = packed::<A>(&stream, of_b, |_, _| f32::NAN)?;
            let plain = Product::new(Matrix::new(&a, of_a), Matrix::new(&b, of_b)).alpha(alpha);
            for (beta, old, kept) in [(0.0, f32::NAN, 0.0), (1.0, -2.0, -2.0), (0.5, 2.0, 1.0)] {
                for (product, bias_factor, floor) in [
                    (plain, 0.0, f32::MIN),
                    (plain.relu(), 0.0, 0.0),
                    (plain.bias(&bias), 1.0, f32::MIN),
                    (plain.bias(&bias).relu(), 1.0, 0.0),
                ] {
                    let mut output = packed::<O>(&stream, of_output, |_, _| old)?;
                    let matrix = MatrixMut::new(&mut output, of_output);
                    blas.matmul_into(&stream, product.beta(beta), matrix)?;
                    let expected = |at| (kept + bias_factor * in_bias(at % n)).max(floor);
                    let wrong = difference(&stream, &output, expected)?;
                    assert_eq!(wrong, None, "{m} {n} {k}, alpha {alpha}, beta {beta}");
                }
            }
        }
    }
    Ok(())
}

#[test]
fn a_product_with_no_terms_keeps_its_bias_and_activation() -> Result<()> {
    let shapes = [(1, 1), (1, 48), (48, 1), (2, 3), (32, 48)];
    try_without_terms::<f32, f32>(&shapes)?;
    try_without_terms::<f64, f64>(&shapes)?;
    try_without_terms::<f16, f16>(&shapes)?;
    try_without_terms::<bf16, f32>(&shapes)?;
    try_without_terms::<F8E4M3, bf16>(&[(1, 48), (32, 48)])?;
    try_without_terms::<F8E4M3, f32>(&[(1, 48), (32, 48)])
}

#[test]
fn an_empty_sum_gives_the_bias_in_a_batch_and_in_a_graph() -> Result<()> {
    let (gpu, stream, blas) = open()?;
    let none = stream.zeros::<f32>(0)?;
    let bias = stream.upload(&[1.0f32, 2.0, 3.0])?;
    for batches in [1, 4] {
        let a = Matrix::new(&none, Layout::row_major(2, 0).batched(batches, 64));
        let b = Matrix::new(&none, Layout::row_major(0, 3));
        let product = Product::<_, _, f32>::new(a, b).bias(&bias);
        let expected = [1.0, 2.0, 3.0].repeat(2 * batches);
        assert_eq!(stream.download(&blas.matmul(&stream, product)?)?, expected);

        let (mut graph, recorded) = gpu.record(|stream| blas.matmul(stream, product))?;
        stream.run_graph(&mut graph)?;
        assert_eq!(stream.download(&recorded)?, expected);
    }
    Ok(())
}

#[test]
fn a_bias_keeps_its_axis_or_is_refused() -> Result<()> {
    let (_, stream, blas) = open()?;
    let zeros = stream.zeros::<f32>(4)?;
    let bias = stream.upload(&[1.0f32, 2.0])?;
    let by_rows = Layout::row_major(2, 2);
    let by_columns = Layout::column_major(2, 2);
    let square = Matrix::new(&zeros, by_rows);
    let per_column = Product::new(square, square).bias(&bias);
    let per_row = Product::new(square, square).bias_per_row(&bias);
    for (product, right, wrong) in
        [(per_column, by_rows, by_columns), (per_row, by_columns, by_rows)]
    {
        let mut output = stream.upload(&[9.0f32; 4])?;
        let refused = blas.matmul_into(&stream, product, MatrixMut::new(&mut output, wrong));
        assert!(matches!(refused, Err(Error::InvalidOperand { operand: "bias", .. })));
        assert_eq!(stream.download(&output)?, [9.0; 4]);
        blas.matmul_into(&stream, product, MatrixMut::new(&mut output, right))?;
        assert_eq!(stream.download(&output)?, [1.0, 2.0, 1.0, 2.0]);
    }

    let weights = stream.upload(&[1.0f32, 2.0, 3.0, 4.0])?;
    let x = Matrix::new(&bias, Layout::row_major(2, 1));
    let affine = Product::new(Matrix::new(&weights, by_rows), x).bias_per_row(&bias);
    assert_eq!(stream.download(&blas.matmul::<_, _, f32>(&stream, affine)?)?, [6.0, 13.0]);
    Ok(())
}

#[test]
fn a_single_row_takes_any_leading_dimension() -> Result<()> {
    let (_, stream, blas) = open()?;
    let x = stream.upload(&[1.0f32, 2.0, 3.0])?;
    let weights = stream.upload(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
    for leading in [0, 1, 7, (1 << 31) - 1, usize::MAX] {
        let a = Matrix::new(&x, Layout::row_major(1, 3).leading(leading));
        let product = Product::new(a, Matrix::new(&weights, Layout::row_major(3, 2)));
        let mut output = stream.zeros::<f32>(2)?;
        let of_output = Layout::row_major(1, 2).leading(leading);
        blas.matmul_into(&stream, product, MatrixMut::new(&mut output, of_output))?;
        assert_eq!(stream.download(&output)?, [22.0, 28.0]);
    }
    Ok(())
}

#[test]
fn aligned_matrices_take_a_bias_at_any_address() -> Result<()> {
    let (_, stream, blas) = open()?;
    let ones = stream.alloc(256 * 256)?.fill(&stream, f16::ONE)?;
    let matrix = Matrix::new(&ones, Layout::row_major(256, 256));
    let biases = stream.upload(&Vec::from_iter((0..264).map(|index| f16::of(index.into()))))?;
    for start in 0..8 {
        let bias = biases.slice(start..start + 256)?;
        let output = blas.matmul::<_, _, f16>(&stream, Product::new(matrix, matrix).bias(&bias))?;
        let row = Vec::from_iter((0..256).map(|column| f16::of((256 + start + column) as f64)));
        assert_eq!(stream.download(&output)?, row.repeat(256));
    }
    Ok(())
}
