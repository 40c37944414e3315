//! Products on a real GPU, held against the host's.

use std::process::Command;
use std::thread;

use cuda_blas::*;
use cuda_rs::half::{bf16, f16};
use cuda_rs::{Context, Device, DeviceBuffer, F8E4M3, F8E5M2, Stream};
use fastrand::Rng;

trait Float: Element {
    const TOLERANCE: f64;

    fn of(value: f64) -> Self;
    fn get(self) -> f64;
}

macro_rules! floats {
    ($($type:ty: $tolerance:expr, $of:expr, $get:expr;)*) => {$(
        impl Float for $type {
            const TOLERANCE: f64 = $tolerance;

            fn of(value: f64) -> Self {
                $of(value as f32)
            }

            fn get(self) -> f64 {
                $get(self).into()
            }
        }
    )*};
}
floats! {
    f32: 1e-3, f32::from, f32::from;
    f64: 1e-3, f64::from, f64::from;
    f16: 3e-3, f16::from_f32, f16::to_f32;
    bf16: 2e-2, bf16::from_f32, bf16::to_f32;
    F8E4M3: 0.0, F8E4M3::from_f32, F8E4M3::to_f32;
    F8E5M2: 0.0, F8E5M2::from_f32, F8E5M2::to_f32;
}

fn open() -> Result<(Context, Stream, Blas)> {
    let gpu = Device::get(0)?.context()?;
    Ok((gpu.clone(), gpu.stream()?, Blas::new(&gpu)?))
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

    fn position(&self, indices: [usize; 3]) -> usize {
        self.offset
            + indices.iter().zip(self.strides).map(|(index, stride)| index * stride).sum::<usize>()
    }

    fn get(&self, indices: [usize; 3]) -> f64 {
        self.host[self.position(indices)].get()
    }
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
    O: Float,
{
    let ((_, stream, blas), mut random, mut failures) = (open()?, Rng::with_seed(1), Vec::new());
    let (is_fp8, scales) = (size_of::<A>() == 1, [stream.upload(&[0.5])?, stream.upload(&[4.0])?]);
    for case in 0..96 {
        let (activation, has_bias, orders) = (case % 3, case / 3 % 2 == 1, case / 6);
        let unit = if is_fp8 { 16 } else { [1, 8][orders / 8] };
        let [m, n, k] = [(); 3].map(|()| unit * random.usize(1..72 / unit));
        let (batches, beta) = ([1, 3][random.usize(..2)], [0.0, 0.5][random.usize(..2)]);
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

        let mut expected = Vec::from_iter(c.host.iter().map(|it| it.get()));
        for [batch, row, column] in (0..batches * m * n).map(|at| [at / n / m, at / n % m, at % n])
        {
            let sum: f64 =
                (0..k).map(|at| a.get([batch, row, at]) * b.get([batch, at, column])).sum();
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
        #[ignore = "needs a real GPU"]
        fn $name() -> Result<()> {
            try_all::<$a, $b, $output>($scale, $finish)
        }
    )*};
}
types! {
    single: f32, f32 => f32, 1.0, |it, _| it;
    tf32: f32, f32 => f32, 1.0, |it, _| it.tf32();
    double: f64, f64 => f64, 1.0, |it, _| it;
    half: f16, f16 => f16, 1.0, |it, _| it;
    half_to_single: f16, f16 => f32, 1.0, |it, _| it;
    bfloat: bf16, bf16 => bf16, 1.0, |it, _| it;
    bfloat_to_single: bf16, bf16 => f32, 1.0, |it, _| it;
    e4m3_to_half: F8E4M3, F8E4M3 => f16, 1.0, |it, _| it;
    e4m3_to_bfloat: F8E4M3, F8E4M3 => bf16, 2.0, |it, [a, b]| it.scales(a, b);
    e4m3_to_single: F8E4M3, F8E4M3 => f32, 2.0, |it, [a, b]| it.scales(a, b);
    e4m3_by_e5m2_to_half: F8E4M3, F8E5M2 => f16, 2.0, |it, [a, b]| it.scales(a, b);
    e4m3_by_e5m2_to_bfloat: F8E4M3, F8E5M2 => bf16, 2.0, |it, [a, b]| it.scales(a, b);
    e4m3_by_e5m2_to_single: F8E4M3, F8E5M2 => f32, 2.0, |it, [a, b]| it.scales(a, b);
    e5m2_by_e4m3_to_half: F8E5M2, F8E4M3 => f16, 2.0, |it, [a, b]| it.scales(a, b);
    e5m2_by_e4m3_to_bfloat: F8E5M2, F8E4M3 => bf16, 2.0, |it, [a, b]| it.scales(a, b);
    e5m2_by_e4m3_to_single: F8E5M2, F8E4M3 => f32, 2.0, |it, [a, b]| it.scales(a, b);
}

#[test]
#[ignore = "needs a real GPU"]
fn only_tf32_rounds_the_inputs() -> Result<()> {
    let ((_, stream, blas), value) = (open()?, 1.0 + 1.0 / 4096.0);
    let (a, ones) = (stream.upload(&[value; 256 * 256])?, stream.upload(&[1.0f32; 256 * 256])?);
    let layout = Layout::row_major(256, 256);
    let product = Product::new(Matrix::new(&a, layout), Matrix::new(&ones, layout));
    assert_eq!(stream.download(&blas.matmul(&stream, product)?)?[0], 256.0 * value);
    assert_eq!(stream.download(&blas.matmul(&stream, product.tf32())?)?[0], 256.0);
    Ok(())
}

#[test]
#[ignore = "needs a real GPU"]
fn aligned_matrices_take_a_bias_at_any_address() -> Result<()> {
    let (_, stream, blas) = open()?;
    let ones = stream.alloc(256 * 256)?.fill(&stream, f16::ONE)?;
    let matrix = Matrix::new(&ones, Layout::row_major(256, 256));
    let biases = stream.upload(&Vec::from_iter((0..264).map(|it| f16::of(it.into()))))?;
    for start in 0..8 {
        let bias = biases.slice(start..start + 256)?;
        let output = blas.matmul::<_, _, f16>(&stream, Product::new(matrix, matrix).bias(&bias))?;
        let row = Vec::from_iter((0..256).map(|column| f16::of((256 + start + column) as f64)));
        assert_eq!(stream.download(&output)?, row.repeat(256));
    }
    Ok(())
}

/// A long, thin product, for which cuBLASLt splits the sum and so needs a workspace.
fn long_product(
    blas: &Blas,
    stream: &Stream,
    x: &DeviceBuffer<f32>,
    bias: f32,
) -> Result<DeviceBuffer<f32>> {
    let (layout, bias) =
        (Layout::row_major(16, x.len() / 16), stream.alloc(16)?.fill(stream, bias)?);
    blas.matmul(
        stream,
        Product::new(Matrix::new(x, layout), Matrix::new(x, layout.transposed())).bias(&bias),
    )
}

#[test]
#[ignore = "needs a real GPU"]
fn threads_share_a_plan_on_their_own_streams_and_in_graphs() -> Result<()> {
    let gpu = &Device::get(0)?.context()?;
    [Blas::new(gpu)?, Blas::tuned(gpu)?].iter().try_for_each(|blas| share_a_plan(gpu, blas))
}

fn share_a_plan(gpu: &Context, blas: &Blas) -> Result<()> {
    let work = |number: u8| -> Result<()> {
        let (stream, value) = (gpu.stream()?, f32::from(number));
        let x = stream.alloc(16 << 15)?.fill(&stream, value)?;
        let (mut graph, recorded) = gpu.record(|stream| long_product(blas, stream, &x, value))?;
        let mut outputs = Vec::new();
        for _ in 0..20 {
            outputs.push(long_product(blas, &stream, &x, value)?);
            // SAFETY: the graph has only products, and the handle is alive.
            unsafe { stream.replay(&mut graph) }?;
            outputs.push(stream.upload(&recorded)?);
        }
        for output in outputs {
            assert_eq!(stream.download(&output)?, [32768.0 * value * value + value; 256]);
        }
        Ok(())
    };
    thread::scope(|scope| {
        let threads = [1, 2, 3, 4].map(|number| scope.spawn(move || work(number)));
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })
}

/// A row-major or a column-major matrix with no gaps, whose elements are `value(row, column)`.
fn packed<T: Float>(
    stream: &Stream,
    layout: Layout,
    value: impl Fn(usize, usize) -> f32,
) -> Result<DeviceBuffer<T>> {
    let (rows, columns) = layout.shape();
    let is_row_major = layout == Layout::row_major(rows, columns);
    let element = |at| match is_row_major {
        true => value(at / columns, at % columns),
        false => value(at % rows, at / rows),
    };
    let host = Vec::from_iter((0..rows * columns).map(|at| T::of(element(at).into())));
    Ok(stream.upload(&host)?)
}

/// Says where a buffer first differs from the values, once these are rounded to its type.
fn difference<T: Float>(
    stream: &Stream,
    found: &DeviceBuffer<T>,
    expected: impl Fn(usize) -> f32,
) -> Result<Option<String>> {
    for (at, found) in stream.download(found)?.into_iter().enumerate() {
        let expected = T::of(expected(at).into()).get();
        if found.get() != expected {
            return Ok(Some(format!("element {at} is {}, not {expected}", found.get())));
        }
    }
    Ok(None)
}

const ORDERS: [fn(usize, usize) -> Layout; 2] = [Layout::row_major, Layout::column_major];

#[test]
#[ignore = "needs a real GPU"]
fn halves_of_a_sum_that_overflow_f16_cancel() -> Result<()> {
    let (gpu, stream, blas) = open()?;
    let (of_a, of_b) = (Layout::row_major(16, 1030), Layout::row_major(1030, 16));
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
        let (of_a, of_b) = (ORDERS[orders / 2](m, k), ORDERS[orders % 2](k, n));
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
                let (row, column) = (at / n, at % n);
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
            let (of_a, of_b) = (Layout::row_major(m, k), Layout::column_major(k, n));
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
#[ignore = "needs a real GPU"]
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
#[ignore = "needs a real GPU"]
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
        // SAFETY: the graph has only fills and a product, and the handle is alive.
        unsafe { stream.replay(&mut graph) }?;
        assert_eq!(stream.download(&recorded)?, expected);
    }
    Ok(())
}

#[test]
#[ignore = "needs a real GPU"]
fn a_bias_keeps_its_axis_or_is_refused() -> Result<()> {
    let (_, stream, blas) = open()?;
    let zeros = stream.zeros::<f32>(4)?;
    let bias = stream.upload(&[1.0f32, 2.0])?;
    let (by_rows, by_columns) = (Layout::row_major(2, 2), Layout::column_major(2, 2));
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
#[ignore = "needs a real GPU"]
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

/// Multiplies ones by ones, with a bias of ones and ReLU, and looks at both ends of the output.
fn multiply_ones<T>(a: Layout, b: Layout, output: Layout, lens: [usize; 3]) -> Result<()>
where
    T: Float + Multiplies<T, T, Bias = T>,
{
    let (_, stream, blas) = open()?;
    let ones = |len| stream.alloc(len)?.fill(&stream, T::of(1.0));
    let (in_a, in_b, mut in_output) = (ones(lens[0])?, ones(lens[1])?, ones(lens[2])?);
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

/// cuBLASLt splits this sum, and would round it to infinity before it added the bias.
#[test]
#[ignore = "needs a real GPU"]
fn a_bias_brings_a_sum_back_into_range_in_a_graph() -> Result<()> {
    let (gpu, stream, blas) = open()?;
    let layout = Layout::row_major(16, 1030);
    let eights = packed::<f16>(&stream, layout, |_, _| 8.0)?;
    let bias = stream.upload(&[f16::of(-64000.0); 16])?;
    let (a, b) = (Matrix::new(&eights, layout), Matrix::new(&eights, layout.transposed()));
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
        let (a, b) = (line(in_a)?, line(in_b)?);
        let product = Product::new(Matrix::new(&a, layout), Matrix::new(&b, layout.transposed()));
        let output = blas.matmul::<_, _, f32>(&stream, product)?;
        assert_eq!(stream.download(&output)?, [65536.0 + in_a * in_b; 256]);
    }
    Ok(())
}

#[test]
#[ignore = "needs a real GPU"]
fn the_environment_cannot_force_tf32() {
    let child = Command::new(std::env::current_exe().unwrap())
        .args(["--include-ignored", "--exact", "only_tf32_rounds_the_inputs", "single"])
        .env("NVIDIA_TF32_OVERRIDE", "1")
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&child.stdout);
    assert!(report.contains("2 passed"), "{report}");
}
