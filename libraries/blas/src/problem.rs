//! Checks a product against its buffers, and puts it in cuBLASLt's column-major terms. It is plain
//! data, and all that the safety of a call rests on.

use crate::Result;
use crate::element::{Element, Type};
use crate::layout::Layout;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Activation {
    None,
    Relu,
    Gelu,
}

/// A buffer, and the layout that is claimed for it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand {
    element: Type,
    pub address: u64,
    len: usize,
    layout: Layout,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Request {
    pub a: Operand,
    pub b: Operand,
    pub output: Operand,
    pub bias: Option<Operand>,
    pub scale_lens: Option<[usize; 2]>,
    pub activation: Activation,
    pub allows_tf32: bool,
}

/// An operand as cuBLASLt takes it. A row-major one is the transpose of a column-major one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Described {
    pub layout: Layout,
    pub element: Type,
    /// In bytes, for the start of every matrix of the batch.
    pub alignment: u32,
}

/// All that a plan depends on. The output is column-major, and every operand has its batches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Problem {
    pub a: Described,
    pub b: Described,
    pub output: Described,
    pub bias: Option<Described>,
    pub has_scales: bool,
    pub activation: Activation,
    pub allows_tf32: bool,
    /// Whether `a` is the user's `b`, and the other way round.
    pub is_swapped: bool,
}

impl Operand {
    pub fn new<T: Element>(address: u64, len: usize, layout: Layout) -> Self {
        Self { element: T::TYPE, address, len, layout }
    }

    pub fn vector<T: Element>(address: u64, len: usize) -> Self {
        Self::new::<T>(address, len, Layout::column_major(len, 1))
    }

    /// The bits of all the offsets that a matrix can start at. The layout has been checked.
    fn starts(&self) -> u64 {
        self.address | (self.layout.batch_stride * self.element.size()) as u64
    }

    fn describe(&self, batches: usize, is_transposed: bool) -> Described {
        let layout = if is_transposed { self.layout.transposed() } else { self.layout };
        // Few classes make for few plans. Kernels ask for 16 bytes at most, or else for 256.
        let alignment = match self.starts().trailing_zeros() {
            8.. => 256,
            bits => 1 << bits.min(4),
        };
        Described { layout: Layout { batches, ..layout }, element: self.element, alignment }
    }
}

impl Request {
    /// The layout of a new output: row-major, with no gaps.
    pub fn packed_output(a: Layout, b: Layout) -> Layout {
        let (rows, columns) = (a.shape().0, b.shape().1);
        let batches = if a.batches == 1 { b.batches } else { a.batches };
        Layout::row_major(rows, columns).batched(batches, rows.saturating_mul(columns))
    }

    /// `None` if the output is empty.
    pub fn check(&self) -> Result<Option<Problem>> {
        let Self { a, b, output, bias, scale_lens, activation, allows_tf32 } = *self;
        let all = [("a", a), ("b", b), ("output", output)];
        all.iter().try_for_each(|(name, it)| it.layout.check(name, it.len))?;
        let ((m, k), (rows, n), batches) =
            (a.layout.shape(), b.layout.shape(), output.layout.batches);
        require!(rows == k, "b", "has {rows} rows, but `a` has {k} columns");
        let (rows, columns) = output.layout.shape();
        require!((rows, columns) == (m, n), "output", "is {rows} × {columns}, not {m} × {n}");
        for (name, Operand { layout: Layout { batches: its, .. }, .. }) in &all[..2] {
            require!(
                [1, batches].contains(its),
                name,
                "has {its} matrices, but the output has {batches}"
            );
        }
        require!(output.layout.has_separate_matrices(), "output", "has matrices that overlap");
        if let Some((len, wanted)) = bias.map(|bias| (bias.len, output.layout.line_len)) {
            let line = if output.layout.is_row_major { "row" } else { "column" };
            require!(
                len == wanted,
                "bias",
                "has {len} elements, but a {line} of the output has {wanted}"
            );
        }
        require!(
            scale_lens.is_none_or(|lens| lens == [1, 1]),
            "scales",
            "must have one element each"
        );
        if output.layout.is_empty() {
            return Ok(None);
        }
        require!(k > 0, "a", "has no columns");
        if a.element.size() == 1 {
            require!(a.layout.is_row_major, "a", "must be row-major, as its elements have 8 bits");
            require!(
                !b.layout.is_row_major,
                "b",
                "must be column-major, as its elements have 8 bits"
            );
            for (name, it) in all {
                let strides = ((it.layout.leading | it.layout.line_len) * it.element.size()) as u64;
                let rule = "an address, strides and lines that are multiples of 16 bytes";
                require!(
                    (it.starts() | strides) % 16 == 0,
                    name,
                    "needs {rule}, in an 8-bit product"
                );
            }
        }

        // For a row-major output, the transposes are multiplied in the other order.
        let is_swapped = output.layout.is_row_major;
        let [a, b, output] = (if is_swapped { [b, a, output] } else { [a, b, output] })
            .map(|operand| operand.describe(batches, is_swapped));
        let (bias, has_scales) = (bias.map(|it| it.describe(1, false)), scale_lens.is_some());
        Ok(Some(Problem { a, b, output, bias, has_scales, activation, allows_tf32, is_swapped }))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use fastrand::Rng;

    use super::*;

    /// The positions that cuBLASLt touches, by its own documented rule, in order of (batch, row,
    /// column) of the matrix that it multiplies.
    fn touched(layout: Layout) -> Vec<usize> {
        let (rows, columns) = layout.shape();
        let at = |row, column| match layout.is_row_major {
            true => column + row * layout.leading,
            false => row + column * layout.leading,
        };
        let each =
            Vec::from_iter((0..rows).flat_map(|row| (0..columns).map(move |it| at(row, it))));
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
        let (rows, columns, batches) = (near(rows), near(columns), near(batches));
        let (leading, stride) = (near(9), near(3));
        let layout = [Layout::row_major, Layout::column_major][random.usize(..2)](rows, columns);
        let layout = if random.bool() { layout.leading(leading) } else { layout };
        let layout = layout.batched(batches, stride.saturating_mul(random.usize(..14)));
        Operand::new::<f32>(4 * random.u64(1..200), random.usize(..120), layout)
    }

    #[test]
    fn no_accepted_product_reaches_outside_its_buffers_or_writes_an_element_twice() {
        let (mut random, mut accepted) = (Rng::with_seed(1), 0);
        for _ in 0..100_000 {
            let [m, n, k, batches] = [(); 4].map(|()| random.usize(1..4));
            let [a, b, output] =
                [(m, k), (k, n), (m, n)].map(|it| operand(&mut random, it.0, it.1, batches));
            let bias = random.bool().then(|| Operand::vector::<f32>(256, random.usize(1..4)));
            let (activation, allows_tf32) = (Activation::None, false);
            let request = Request { a, b, output, bias, scale_lens: None, activation, allows_tf32 };
            let Ok(Some(problem)) = request.check() else { continue };
            accepted += 1;
            let given = if problem.is_swapped { [b, a, output] } else { [a, b, output] };
            for (described, given) in [problem.a, problem.b, problem.output].iter().zip(given) {
                let layout = described.layout;
                assert!(touched(layout).iter().all(|&at| at < given.len), "{request:?}");
                let start = |batch| given.address + (4 * batch * layout.batch_stride) as u64;
                assert!(
                    (0..layout.batches).all(|it| start(it) % u64::from(described.alignment) == 0)
                );
                assert!(
                    layout.leading >= layout.line_len
                        && layout.batches == problem.output.layout.batches
                );
            }
            let ((m, k), (rows, n)) = (problem.a.layout.shape(), problem.b.layout.shape());
            let output = problem.output.layout;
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
            [(2, 3), (3, 4), (2, 4)].map(|it| whole(Layout::row_major(it.0, it.1)));
        let (activation, allows_tf32) = (Activation::None, false);
        let good = Request { a, b, output, bias: None, scale_lens: None, activation, allows_tf32 };
        assert!(good.check().unwrap().is_some());
        let bytes = |it: Operand| Operand { element: Type::E4M3, ..it };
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
                "`bias` has 64 elements, but a row of the output has 4",
            ),
            (Request { scale_lens: Some([1, 0]), ..good }, "`scales` must"),
            (Request { a: bytes(a), b: bytes(b), ..good }, "`b` must be column-major"),
            (Request { a: bytes(a), b: column_major, ..good }, "`a` needs an address, strides"),
        ] {
            let found = request.check().unwrap_err().to_string();
            assert!(found.contains(message), "{found}");
        }
    }
}
