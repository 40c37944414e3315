//! Every type with every layout and epilogue, held against the host's products.

use cuda_blas::*;
use cuda_rs::half::{bf16, f16};
use cuda_rs::{DeviceBuffer, F8E4M3, F8E5M2, Stream};
use fastrand::Rng;

use crate::common::{Float, open};

/// An output's type, with the relative error that its elements may have.
trait Output: Float {
    const TOLERANCE: f64 = 1e-3;
}

impl Output for f32 {}
impl Output for f64 {}

impl Output for f16 {
    const TOLERANCE: f64 = 3e-3;
}

impl Output for bf16 {
    const TOLERANCE: f64 = 2e-2;
}

/// A batch of matrices, in a buffer that ends with its last element.
struct Operand<T> {
    host: Vec<T>,
    device: DeviceBuffer<T>,
    offset: usize,
    strides: [usize; 3],
    layout: Layout,
}

impl<T: Float> Operand<T> {
    /// Its offset and its gaps are multiples of `unit`. Every type holds its values exactly.
    fn new(
        stream: &Stream,
        random: &mut Rng,
        shape: [usize; 3],
        is_row_major: bool,
        unit: usize,
    ) -> Result<Self> {
        let [batches, rows, columns] = shape;
        let (line, lines) = if is_row_major { (columns, rows) } else { (rows, columns) };
        let [offset, line_gap, batch_gap] = [(); 3].map(|()| unit * random.usize(..2));
        let leading = line + line_gap;
        let stride = if batches == 1 { 0 } else { lines * leading + batch_gap };
        let (layout, strides) = match is_row_major {
            true => (Layout::row_major(rows, columns), [stride, leading, 1]),
            false => (Layout::column_major(rows, columns), [stride, 1, leading]),
        };
        let len = offset + (batches - 1) * stride + (lines - 1) * leading + line;
        let host = Vec::from_iter((0..len).map(|_| T::of(f64::from(random.i8(-4..=4)) / 4.0)));
        let layout = layout.leading(leading).batched(batches, stride);
        Ok(Self { device: stream.upload(&host)?, host, offset, strides, layout })
    }

    fn position(&self, [batch, row, column]: [usize; 3]) -> usize {
        self.offset + batch * self.strides[0] + row * self.strides[1] + column * self.strides[2]
    }

    fn get(&self, indices: [usize; 3]) -> f64 {
        self.host[self.position(indices)].get()
    }
}

/// An unoptimised build runs this several times as fast as a chain of iterators.
fn dot(mut left: &[f64], mut right: &[f64]) -> f64 {
    let mut sum = 0.0;
    while let ([x, rest_of_left @ ..], [y, rest_of_right @ ..]) = (left, right) {
        sum += x * y;
        left = rest_of_left;
        right = rest_of_right;
    }
    sum
}

/// Tries every layout and epilogue. `finish` may add options, which multiply the product by
/// `scale`.
fn try_all<A, B, O>(
    scale: f64,
    finish: impl for<'a> Fn(Product<'a, A, B, O>, &'a [DeviceBuffer<f32>; 2]) -> Product<'a, A, B, O>,
) -> Result<()>
where
    A: Float + Multiplies<B, O, Bias: Float>,
    B: Float,
    O: Output,
{
    let (_, stream, blas) = open()?;
    let mut random = Rng::with_seed(1);
    let mut failures = Vec::new();
    let is_fp8 = size_of::<A>() == 1;
    let scales = [stream.upload(&[0.5])?, stream.upload(&[4.0])?];
    for case in 0..96 {
        let activation = case % 3;
        let has_bias = case / 3 % 2 == 1;
        let orders = case / 6;
        let unit = if is_fp8 { 16 } else { [1, 8][orders / 8] };
        let [m, n, k] = [(); 3].map(|()| unit * random.usize(1..72 / unit));
        let batches = [1, 3][random.usize(..2)];
        let beta = [0.0, 0.5][random.usize(..2)];
        let [a_order, b_order, order] = [1, 2, 4].map(|bit| orders & bit != 0);
        let b_batches = [1, batches][random.usize(..2)];
        let a = Operand::<A>::new(&stream, &mut random, [batches, m, k], a_order || is_fp8, unit)?;
        let b =
            Operand::<B>::new(&stream, &mut random, [b_batches, k, n], b_order && !is_fp8, unit)?;
        let mut c = Operand::<O>::new(&stream, &mut random, [batches, m, n], order, unit)?;
        let bias = Operand::<A::Bias>::new(
            &stream,
            &mut random,
            [1, 1, if order { n } else { m }],
            true,
            unit,
        )?;

        let slices = (
            a.device.slice(a.offset..)?,
            b.device.slice(b.offset..)?,
            bias.device.slice(bias.offset..)?,
        );
        let product =
            Product::new(Matrix::new(&slices.0, a.layout), Matrix::new(&slices.1, b.layout));
        let product = finish(product.alpha(0.25).beta(beta), &scales);
        let biased = if order { product.bias(&slices.2) } else { product.bias_per_row(&slices.2) };
        let product = if has_bias { biased } else { product };
        let product = [product, product.relu(), product.gelu()][activation];
        let mut output = c.device.slice_mut(c.offset..)?;
        let name = format!(
            "case {case}: {batches} of {m} {n} {k}, beta {beta}, bias {has_bias}, activation {activation}"
        );
        if let Err(error) =
            blas.matmul_into(&stream, product, MatrixMut::new(&mut output, c.layout))
        {
            failures.push(format!("{name}: {error}"));
            continue;
        }

        let mut expected = Vec::from_iter(c.host.iter().map(|value| value.get()));
        let row_of_a = |at: usize| Vec::from_iter((0..k).map(|term| a.get([at / m, at % m, term])));
        let column_of_b =
            |at: usize| Vec::from_iter((0..k).map(|term| b.get([at / n, term, at % n])));
        let rows = Vec::from_iter((0..batches * m).map(row_of_a));
        let columns = Vec::from_iter((0..batches * n).map(column_of_b));
        for [batch, row, column] in (0..batches * m * n).map(|at| [at / n / m, at / n % m, at % n])
        {
            let sum = dot(&rows[batch * m + row], &columns[batch * n + column]);
            let added =
                if has_bias { bias.get([0, 0, if order { column } else { row }]) } else { 0.0 };
            let x = 0.25 * scale * sum + beta * c.get([batch, row, column]) + added;
            let gelu = 0.5 * x * (1.0 + (0.797_884_560_8 * (x + 0.044_715 * x.powi(3))).tanh());
            expected[c.position([batch, row, column])] = [x, x.max(0.0), gelu][activation];
        }
        let is_close = |(found, expected): &(O, f64)| {
            (found.get() - expected).abs() <= O::TOLERANCE * expected.abs().max(1.0)
        };
        let wrong =
            stream.download(&c.device)?.into_iter().zip(expected).find(|pair| !is_close(pair));
        failures.extend(
            wrong.map(|(found, expected)| format!("{name}: {} for {expected}", found.get())),
        );
    }
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
    Ok(())
}

macro_rules! types {
    ($($name:ident: $a:ty, $b:ty => $output:ty, $scale:expr, $finish:expr;)*) => {$(
        #[test]
        fn $name() -> Result<()> {
            try_all::<$a, $b, $output>($scale, $finish)
        }
    )*};
}
types! {
    single: f32, f32 => f32, 1.0, |product, _| product;
    tf32: f32, f32 => f32, 1.0, |product, _| product.tf32();
    double: f64, f64 => f64, 1.0, |product, _| product;
    half: f16, f16 => f16, 1.0, |product, _| product;
    half_to_single: f16, f16 => f32, 1.0, |product, _| product;
    bfloat: bf16, bf16 => bf16, 1.0, |product, _| product;
    bfloat_to_single: bf16, bf16 => f32, 1.0, |product, _| product;
    e4m3_to_half: F8E4M3, F8E4M3 => f16, 1.0, |product, _| product;
    e4m3_to_bfloat: F8E4M3, F8E4M3 => bf16, 2.0, |product, [a, b]| product.scales(a, b);
    e4m3_to_single: F8E4M3, F8E4M3 => f32, 2.0, |product, [a, b]| product.scales(a, b);
    e4m3_by_e5m2_to_half: F8E4M3, F8E5M2 => f16, 2.0, |product, [a, b]| product.scales(a, b);
    e4m3_by_e5m2_to_bfloat: F8E4M3, F8E5M2 => bf16, 2.0, |product, [a, b]| product.scales(a, b);
    e4m3_by_e5m2_to_single: F8E4M3, F8E5M2 => f32, 2.0, |product, [a, b]| product.scales(a, b);
    e5m2_by_e4m3_to_half: F8E5M2, F8E4M3 => f16, 2.0, |product, [a, b]| product.scales(a, b);
    e5m2_by_e4m3_to_bfloat: F8E5M2, F8E4M3 => bf16, 2.0, |product, [a, b]| product.scales(a, b);
    e5m2_by_e4m3_to_single: F8E5M2, F8E4M3 => f32, 2.0, |product, [a, b]| product.scales(a, b);
}
