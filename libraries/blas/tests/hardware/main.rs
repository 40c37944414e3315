//! Products on a real GPU, held against the host's.

mod precision;
mod shapes;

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

#[test]
#[ignore = "needs a real GPU"]
fn only_tf32_rounds_the_inputs() -> Result<()> {
    let (_, stream, blas) = open()?;
    let value = 1.0 + 1.0 / 4096.0;
    let a = stream.upload(&[value; 256 * 256])?;
    let ones = stream.upload(&[1.0f32; 256 * 256])?;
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
    let biases = stream.upload(&Vec::from_iter((0..264).map(|index| f16::of(index.into()))))?;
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
    let layout = Layout::row_major(16, x.len() / 16);
    let bias = stream.alloc(16)?.fill(stream, bias)?;
    blas.matmul(
        stream,
        Product::new(Matrix::new(x, layout), Matrix::new(x, layout.transposed())).bias(&bias),
    )
}

#[test]
#[ignore = "needs a real GPU"]
fn threads_share_a_plan_on_their_own_streams_and_in_graphs() -> Result<()> {
    let gpu = &Device::get(0)?.context()?;
    for blas in &[Blas::new(gpu)?, Blas::tuned(gpu)?] {
        share_a_plan(gpu, blas)?;
    }
    Ok(())
}

#[test]
#[ignore = "needs a real GPU"]
fn one_graph_holds_a_product_and_a_launch_that_is_updated() -> Result<()> {
    const SET: &str = ".version 7.0
        .target sm_50
        .address_size 64
        .visible .entry set(.param .u64 x, .param .f32 value) {
            .reg .u64 %x, %offset;
            .reg .u32 %thread;
            .reg .f32 %value;
            ld.param.u64 %x, [x];
            ld.param.f32 %value, [value];
            mov.u32 %thread, %tid.x;
            mul.wide.u32 %offset, %thread, 4;
            add.u64 %x, %x, %offset;
            st.f32 [%x], %value;
            ret;
        }";
    let (gpu, stream, blas) = open()?;
    let set = gpu.load_ptx(SET)?.kernel::<(cuda_rs::InOut<f32>, f32)>("set")?;
    let config = cuda_rs::LaunchConfig::new(1, 16 * 64);
    let mut x = stream.zeros(16 * 64)?;
    let (mut graph, (product, node)) = gpu.record(|stream| -> Result<_> {
        // SAFETY: each thread writes its own element.
        unsafe { stream.launch(&set, config, (&mut x, 1.0)) }?;
        Ok((long_product(&blas, stream, &x, 0.5)?, stream.last_node(&set)?))
    })?;
    for value in [1.0, 2.0, 3.0] {
        // SAFETY: as above, and the library's handle is alive.
        unsafe { stream.replay(&mut graph) }?;
        graph.update(&node, config, (&mut x, value + 1.0))?;
        assert_eq!(stream.download(&product)?, [64.0 * value * value + 0.5; 256]);
    }
    Ok(())
}

fn share_a_plan(gpu: &Context, blas: &Blas) -> Result<()> {
    let work = |number: u8| -> Result<()> {
        let stream = gpu.stream()?;
        let value = f32::from(number);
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
        for thread in threads {
            thread.join().unwrap()?;
        }
        Ok(())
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
