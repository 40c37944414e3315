//! Checks a product against its buffers, and puts it in cuBLASLt's column-major terms. It is plain
//! data, and all that the safety of a call rests on.

use crate::Result;
use crate::element::{Element, Type};
use crate::layout::Layout;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Activation {
    None,
    Relu,
    Gelu,
}

/// What each element of a bias belongs to in the output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BiasAxis {
    PerColumn,
    PerRow,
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
    pub bias_axis: BiasAxis,
    pub alpha: f64,
    pub beta: f64,
    pub scale_lens: Option<[usize; 2]>,
    pub activation: Activation,
    pub allows_tf32: bool,
}

/// What a valid request needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(clippy::large_enum_variant, reason = "a box would cost every product an allocation")]
pub(crate) enum Work {
    /// The output is empty.
    Nothing,
    /// The inner size or `alpha` is 0, which leaves `activation(beta * output + bias)`.
    Epilogue,
    Product(Problem),
}

/// An operand as cuBLASLt takes it. A row-major one is the transpose of a column-major one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Described {
    pub layout: Layout,
    pub element: Type,
    /// In bytes, for the start of every matrix of the batch.
    pub alignment: u32,
}

/// All that a plan depends on. The output is column-major, and every operand has its batches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Problem {
    pub a: Described,
    pub b: Described,
    pub output: Described,
    pub bias: Option<Described>,
    pub has_beta: bool,
    pub has_scales: bool,
    pub activation: Activation,
    pub allows_tf32: bool,
    /// Whether `a` is the user's `b`, and the other way round.
    pub is_swapped: bool,
}

impl Problem {
    /// `alpha * a * b` alone, into a new buffer of `f32`s with no gaps.
    pub fn sums_only(&self) -> Self {
        let Layout { line_len, lines, batches, .. } = self.output.layout;
        let layout = Layout::column_major(line_len, lines).batched(batches, line_len * lines);
        let sums = Operand::new::<f32>(0, layout.elements(), layout);
        Self {
            output: sums.describe(batches),
            bias: None,
            has_beta: false,
            activation: Activation::None,
            ..*self
        }
    }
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

    fn describe(&self, batches: usize) -> Described {
        // Few classes make for few plans. Kernels ask for 16 bytes at most, or else for 256.
        let alignment = match self.starts().trailing_zeros() {
            8.. => 256,
            bits => 1 << bits.min(4),
        };
        Described { layout: Layout { batches, ..self.layout }, element: self.element, alignment }
    }
}

impl Request {
    /// The layout of a new output: row-major, with no gaps.
    pub fn packed_output(a: Layout, b: Layout) -> Layout {
        let (rows, _) = a.shape();
        let (_, columns) = b.shape();
        let batches = if a.batches == 1 { b.batches } else { a.batches };
        Layout::row_major(rows, columns).batched(batches, rows.saturating_mul(columns))
    }

    pub fn check(mut self) -> Result<Work> {
        self.check_shapes()?;
        if let Some(bias) = self.bias {
            self.output.layout = self.output_for_bias(bias.len)?;
        }
        let has_single_scales = self.scale_lens.is_none_or(|lens| lens == [1, 1]);
        require!(has_single_scales, "scales", "must have one element each");
        let alpha = self.rounded("alpha", self.alpha)?;
        self.beta = self.rounded("beta", self.beta)?;
        if self.output.layout.is_empty() {
            return Ok(Work::Nothing);
        }
        if alpha == 0.0 || self.a.layout.is_empty() {
            return Ok(Work::Epilogue);
        }
        if self.a.element.size() == 1 {
            self.check_8_bit_layouts()?;
        }
        Ok(Work::Product(self.problem()))
    }

    fn matrices(&self) -> [(&'static str, &Operand); 3] {
        [("a", &self.a), ("b", &self.b), ("output", &self.output)]
    }

    fn check_shapes(&self) -> Result<()> {
        for (name, matrix) in self.matrices() {
            matrix.layout.check(name, matrix.len)?;
        }
        let output = self.output.layout;
        let (m, k) = self.a.layout.shape();
        let (rows, n) = self.b.layout.shape();
        require!(rows == k, "b", "has {rows} rows, but `a` has {k} columns");
        let (rows, columns) = output.shape();
        require!((rows, columns) == (m, n), "output", "is {rows} × {columns}, not {m} × {n}");
        for (name, count) in [("a", self.a.layout.batches), ("b", self.b.layout.batches)] {
            let fits = count == 1 || count == output.batches;
            require!(fits, name, "has {count} matrices, but the output has {}", output.batches);
        }
        require!(output.has_separate_matrices(), "output", "has matrices that overlap");
        Ok(())
    }

    /// The output's layout in the order that puts the bias on its axis. cuBLASLt adds a bias only
    /// along the output's lines.
    fn output_for_bias(&self, len: usize) -> Result<Layout> {
        let given = self.output.layout;
        let (rows, columns) = given.shape();
        let (wanted, unit, order, other_method) = match self.bias_axis {
            BiasAxis::PerColumn => (columns, "column", "row-major", "bias_per_row"),
            BiasAxis::PerRow => (rows, "row", "column-major", "bias"),
        };
        let is_in_order = given.is_row_major == (self.bias_axis == BiasAxis::PerColumn);
        let layout = if is_in_order { Some(given) } else { given.in_other_order() };
        let Some(layout) = layout else {
            refuse!(
                "bias",
                "has an element for each {unit}, which needs a {order} output. Change the output's \
                 layout, or use `Product::{other_method}` for a bias along the other axis"
            );
        };
        require!(
            len == wanted,
            "bias",
            "has {len} elements, but needs one for each {unit} of the {rows} × {columns} output. \
             `Product::{other_method}` adds a bias along the other axis"
        );
        Ok(layout)
    }

    /// A factor as cuBLASLt gets it.
    fn rounded(&self, name: &'static str, factor: f64) -> Result<f64> {
        if self.output.element == Type::F64 {
            return Ok(factor);
        }
        let rounded = f64::from(factor as f32);
        let overflows = factor.is_finite() && rounded.is_infinite();
        require!(!overflows, name, "is {factor:e}, which is too large for the `f32` that holds it");
        Ok(rounded)
    }

    fn check_8_bit_layouts(&self) -> Result<()> {
        let reason = "as its elements have 8 bits";
        require!(self.a.layout.is_row_major, "a", "must be row-major, {reason}");
        require!(!self.b.layout.is_row_major, "b", "must be column-major, {reason}");
        for (name, matrix) in self.matrices() {
            let strides = (matrix.layout.leading | matrix.layout.line_len) * matrix.element.size();
            let is_aligned = (matrix.starts() | strides as u64) % 16 == 0;
            let rule = "an address, strides and lines that are multiples of 16 bytes";
            require!(is_aligned, name, "needs {rule}, in an 8-bit product");
        }
        Ok(())
    }

    /// The request has been checked, and none of its matrices is empty.
    fn problem(&self) -> Problem {
        // For a row-major output, the transposes are multiplied in the other order.
        let is_swapped = self.output.layout.is_row_major;
        let batches = self.output.layout.batches;
        let (a, b) = if is_swapped { (self.b, self.a) } else { (self.a, self.b) };
        let describe = |matrix: Operand| {
            let layout = if is_swapped { matrix.layout.transposed() } else { matrix.layout };
            Operand { layout, ..matrix }.describe(batches)
        };
        Problem {
            a: describe(a),
            b: describe(b),
            output: describe(self.output),
            bias: self.bias.map(|bias| bias.describe(1)),
            has_beta: self.beta != 0.0,
            has_scales: self.scale_lens.is_some(),
            activation: self.activation,
            allows_tf32: self.allows_tf32,
            is_swapped,
        }
    }
}

#[cfg(test)]
mod tests;
