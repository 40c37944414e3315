use std::collections::BTreeSet;

use fastrand::Rng;

use super::*;

fn plain(a: Operand, b: Operand, output: Operand) -> Request {
    Request {
        a,
        b,
        output,
        bias: None,
        bias_axis: BiasAxis::PerColumn,
        alpha: 1.0,
        beta: 0.0,
        scale_lens: None,
        activation: Activation::None,
        allows_tf32: false,
    }
}

/// A plain product of `f32` matrices, in buffers that hold any layout.
fn of_layouts(a: Layout, b: Layout, output: Layout) -> Request {
    let [a, b, output] = [a, b, output].map(|layout| Operand::new::<f32>(256, usize::MAX, layout));
    plain(a, b, output)
}

/// A plain product that gives this output.
fn giving(output: Layout, inner: usize) -> Request {
    let (rows, columns) = output.shape();
    of_layouts(Layout::row_major(rows, inner), Layout::row_major(inner, columns), output)
}

fn message(request: Request) -> String {
    request.check().unwrap_err().to_string()
}

/// The positions that cuBLASLt touches, by its own documented rule, in order of (batch, row,
/// column) of the matrix that it multiplies.
fn touched(layout: Layout) -> Vec<usize> {
    let (rows, columns) = layout.shape();
    let at = |row, column| match layout.is_row_major {
        true => column + row * layout.leading,
        false => row + column * layout.leading,
    };
    let each =
        Vec::from_iter((0..rows).flat_map(|row| (0..columns).map(move |column| at(row, column))));
    (0..layout.batches)
        .flat_map(|batch| each.iter().map(move |at| at + batch * layout.batch_stride))
        .collect()
}

fn operand(random: &mut Rng, rows: usize, columns: usize, batches: usize) -> Operand {
    // Usually right, sometimes a little off, and now and then huge.
    let mut near = |value: usize| match random.u8(..40) {
        0 => value + 1,
        1 => value.saturating_sub(1),
        2 => usize::MAX >> random.u32(..34),
        _ => value,
    };
    let rows = near(rows);
    let columns = near(columns);
    let batches = near(batches);
    let leading = near(9);
    let stride = near(3);
    let layout = [Layout::row_major, Layout::column_major][random.usize(..2)](rows, columns);
    let layout = if random.bool() { layout.leading(leading) } else { layout };
    let layout = layout.batched(batches, stride.saturating_mul(random.usize(..14)));
    Operand::new::<f32>(4 * random.u64(1..200), random.usize(..120), layout)
}

#[test]
fn no_accepted_product_reaches_outside_its_buffers_or_writes_an_element_twice() {
    let mut random = Rng::with_seed(1);
    let mut accepted = 0;
    for _ in 0..100_000 {
        let [m, n, k, batches] = [(); 4].map(|()| random.usize(1..4));
        let [a, b, output] = [(m, k), (k, n), (m, n)]
            .map(|(rows, columns)| operand(&mut random, rows, columns, batches));
        let bias = random.bool().then(|| Operand::vector::<f32>(256, random.usize(1..4)));
        let bias_axis = [BiasAxis::PerColumn, BiasAxis::PerRow][random.usize(..2)];
        let request = Request { bias, bias_axis, ..plain(a, b, output) };
        let Ok(Work::Product(problem)) = request.check() else { continue };
        accepted += 1;
        let given = if problem.is_swapped { [b, a, output] } else { [a, b, output] };
        for (described, given) in [problem.a, problem.b, problem.output].iter().zip(given) {
            let layout = described.layout;
            assert!(touched(layout).iter().all(|&at| at < given.len), "{request:?}");
            let start = |batch| given.address + (4 * batch * layout.batch_stride) as u64;
            assert!(
                (0..layout.batches).all(|batch| start(batch) % u64::from(described.alignment) == 0)
            );
            assert!(
                layout.leading >= layout.line_len
                    && layout.batches == problem.output.layout.batches
            );
        }
        let (m, k) = problem.a.layout.shape();
        let (rows, n) = problem.b.layout.shape();
        let asked = output.layout;
        let output = problem.output.layout;
        let unswapped = if problem.is_swapped { output.transposed() } else { output };
        assert_eq!(touched(unswapped), touched(asked), "{request:?}");
        assert!(bias.is_none() || problem.is_swapped == (bias_axis == BiasAxis::PerColumn));
        assert!(k == rows && output.shape() == (m, n) && !output.is_row_major);
        assert!(bias.is_none_or(|bias| bias.len == m));
        assert_eq!(
            BTreeSet::from_iter(touched(output)).len(),
            m * n * output.batches,
            "{request:?}"
        );
    }
    assert!(accepted > 5000, "{accepted}");
}

#[test]
fn an_error_names_its_operand() {
    let whole = |layout| Operand::new::<f32>(256, 64, layout);
    let [a, b, output] =
        [(2, 3), (3, 4), (2, 4)].map(|(rows, columns)| whole(Layout::row_major(rows, columns)));
    let good = plain(a, b, output);
    assert!(matches!(good.check(), Ok(Work::Product(_))));
    let bytes = |operand: Operand| Operand { element: Type::E4M3, ..operand };
    let column_major = bytes(whole(Layout::column_major(3, 4)));
    for (request, message) in [
        (
            Request { a: Operand { len: 5, ..a }, ..good },
            "`a` needs 6 elements, but its buffer has 5",
        ),
        (Request { a: whole(a.layout.leading(2)), ..good }, "`a` has a leading dimension of 2"),
        (Request { b: a, ..good }, "`b` has 2 rows, but `a` has 3 columns"),
        (Request { b: whole(b.layout.batched(2, 12)), ..good }, "`b` has 2 matrices"),
        (Request { output: a, ..good }, "`output` is 2 × 3, not 2 × 4"),
        (
            Request { output: whole(output.layout.batched(2, 7)), ..good },
            "`output` has matrices that overlap",
        ),
        (
            Request { bias: Some(a), ..good },
            "`bias` has 64 elements, but needs one for each column of the 2 × 4 output",
        ),
        (Request { alpha: 1e39, ..good }, "`alpha` is 1e39, which is too large"),
        (Request { beta: -1e39, ..good }, "`beta` is -1e39, which is too large"),
        (Request { scale_lens: Some([1, 0]), ..good }, "`scales` must"),
        (Request { a: bytes(a), b: bytes(b), ..good }, "`b` must be column-major"),
        (Request { a: bytes(a), b: column_major, ..good }, "`a` needs an address, strides"),
    ] {
        let found = request.check().unwrap_err().to_string();
        assert!(found.contains(message), "{found}");
    }
}

#[test]
fn the_outputs_layout_never_decides_the_axis_of_a_bias() {
    let biased = |output, bias_axis, len| {
        let bias = Some(Operand::vector::<f32>(256, len));
        Request { bias, bias_axis, ..giving(output, 2) }
    };
    for (output, axis, len) in [
        (Layout::row_major(3, 3), BiasAxis::PerColumn, 3),
        (Layout::column_major(3, 3), BiasAxis::PerRow, 3),
        (Layout::column_major(1, 3), BiasAxis::PerColumn, 3),
        (Layout::row_major(3, 1), BiasAxis::PerRow, 3),
        (Layout::column_major(1, 1), BiasAxis::PerColumn, 1),
    ] {
        assert!(matches!(biased(output, axis, len).check(), Ok(Work::Product(_))), "{output:?}");
    }
    for (output, axis, len, remedy) in [
        (Layout::column_major(3, 3), BiasAxis::PerColumn, 3, "`Product::bias_per_row`"),
        (Layout::column_major(3, 4), BiasAxis::PerColumn, 3, "`Product::bias_per_row`"),
        (Layout::column_major(3, 1), BiasAxis::PerColumn, 3, "`Product::bias_per_row`"),
        (Layout::column_major(1, 3), BiasAxis::PerColumn, 1, "`Product::bias_per_row`"),
        (Layout::row_major(3, 3), BiasAxis::PerRow, 3, "`Product::bias`"),
        (Layout::row_major(3, 1).leading(2), BiasAxis::PerRow, 3, "a column-major output"),
    ] {
        let found = message(biased(output, axis, len));
        assert!(found.contains(remedy), "{found}");
    }
}

#[test]
fn a_product_with_no_terms_leaves_its_epilogue() {
    let output = Layout::row_major(2, 3);
    assert_eq!(giving(output, 0).check().unwrap(), Work::Epilogue);
    for alpha in [0.0, -0.0, 1e-60] {
        assert_eq!(Request { alpha, ..giving(output, 4) }.check().unwrap(), Work::Epilogue);
    }
    let mut double = Request { alpha: 1e-60, ..giving(output, 4) };
    double.output.element = Type::F64;
    assert!(matches!(double.check(), Ok(Work::Product(_))));
    assert_eq!(giving(Layout::row_major(0, 3), 0).check().unwrap(), Work::Nothing);
}

#[test]
fn a_stride_that_is_never_taken_may_be_anything() {
    let row = Layout::row_major(1, 4);
    let column = Layout::column_major(4, 1);
    let single = Layout::row_major(1, 1);
    let packed = of_layouts(row, column, single).check().unwrap();
    for stride in [0, 1, 3, 5, 1 << 31, usize::MAX] {
        let [a, b, output] = [row, column, single].map(|layout| layout.leading(stride));
        assert_eq!(of_layouts(a, b, output).check().unwrap(), packed);

        let a = Layout::row_major(2, 0).leading(stride).batched(2, stride);
        let b = Layout::row_major(0, 3).leading(stride).batched(2, stride);
        let output = Layout::row_major(2, 3).batched(2, 6);
        assert_eq!(of_layouts(a, b, output).check().unwrap(), Work::Epilogue);
    }
}

#[test]
fn sizes_that_the_library_gets_wrong_are_refused() {
    let sized =
        |[m, n, k, batches]: [usize; 4]| giving(Layout::row_major(m, n).batched(batches, m * n), k);
    for dimension in 0..4 {
        let mut sizes = [1; 4];
        sizes[dimension] = 1 << 30;
        assert!(matches!(sized(sizes).check(), Ok(Work::Product(_))));
        for size in [(1 << 30) + 1, (1 << 31) - 1] {
            sizes[dimension] = size;
            assert!(message(sized(sizes)).contains("over 2³⁰"));
        }
    }
    let spread = |leading| giving(Layout::row_major(2, 2).leading(leading), 2);
    assert!(message(spread(1 << 31)).contains("leading dimension of 2147483648"));
    assert!(matches!(spread((1 << 31) - 1).check(), Ok(Work::Product(_))));
}
