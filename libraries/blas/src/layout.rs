//! How a matrix, or a batch of them, lies in a buffer.

use cuda_rs::{Memory, MemoryMut, Slice, SliceMut};

use crate::Result;

/// The most rows, columns or matrices. cuBLASLt accepts up to 2³¹ - 1, but near that its launches
/// fail, and long sums come out wrong.
const LARGEST_SIZE: usize = 1 << 30;
const LARGEST_LEADING: usize = i32::MAX as usize;

/// The shape of a matrix or of a batch of them, and where its elements lie. Strides count elements.
///
/// ```
/// use cuda_blas::Layout;
///
/// // The keys of 12 heads, which lie side by side in each of 100 rows, transposed.
/// let keys = Layout::row_major(100, 64).leading(12 * 64).batched(12, 64).transposed();
/// assert_eq!(keys, Layout::column_major(64, 100).leading(768).batched(12, 64));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[must_use]
pub struct Layout {
    /// A line is a row of a row-major matrix, or a column of a column-major one.
    pub(crate) line_len: usize,
    pub(crate) lines: usize,
    pub(crate) leading: usize,
    pub(crate) is_row_major: bool,
    pub(crate) batches: usize,
    pub(crate) batch_stride: usize,
}

impl Layout {
    /// One matrix, whose rows follow each other with no gap.
    pub fn row_major(rows: usize, columns: usize) -> Self {
        Self::column_major(columns, rows).transposed()
    }

    /// One matrix, whose columns follow each other with no gap.
    pub fn column_major(rows: usize, columns: usize) -> Self {
        let (line_len, lines) = (rows, columns);
        Self { line_len, lines, leading: rows, is_row_major: false, batches: 1, batch_stride: 0 }
    }

    /// Sets the leading dimension: the stride between the rows of a row-major matrix, or between
    /// the columns of a column-major one. With only one such row or column, or with no elements,
    /// the stride is never taken, so any value gives the same layout.
    pub fn leading(self, leading: usize) -> Self {
        if self.lines <= 1 || self.line_len == 0 {
            return self;
        }
        Self { leading, ..self }
    }

    /// Makes it `count` matrices, which start every `stride` elements. An input of one matrix is
    /// used for every matrix of the other's batch.
    pub fn batched(self, count: usize, stride: usize) -> Self {
        Self { batches: count, batch_stride: if count == 1 { 0 } else { stride }, ..self }
    }

    /// The transpose of each matrix, on the same elements.
    pub fn transposed(self) -> Self {
        Self { is_row_major: !self.is_row_major, ..self }
    }

    /// The rows and the columns of each matrix.
    pub fn shape(&self) -> (usize, usize) {
        if self.is_row_major { (self.lines, self.line_len) } else { (self.line_len, self.lines) }
    }

    /// How many elements the matrices have, without their gaps.
    pub(crate) fn elements(&self) -> usize {
        self.line_len.saturating_mul(self.lines).saturating_mul(self.batches)
    }

    pub(crate) fn is_empty(&self) -> bool {
        [self.line_len, self.lines, self.batches].contains(&0)
    }

    /// The same elements in the same places, in the other order. Only a vector with no gaps, whose
    /// lines have one element each, is given one.
    pub(crate) fn in_other_order(self) -> Option<Self> {
        if self.line_len != 1 || self.leading != 1 {
            return None;
        }
        Some(Self { line_len: self.lines, lines: 1, leading: self.lines, ..self.transposed() })
    }

    /// Fails unless cuBLASLt can take the layout, and it lies within `len` elements.
    pub(crate) fn check(&self, operand: &'static str, len: usize) -> Result<()> {
        let Self { line_len, lines, leading, batches, .. } = *self;
        let largest = line_len.max(lines).max(batches);
        if largest > LARGEST_SIZE {
            refuse!(operand, "has a size of {largest}, which is over 2³⁰. Multiply it in parts");
        }
        if leading > LARGEST_LEADING {
            refuse!(operand, "has a leading dimension of {leading}, which is over 2³¹ - 1");
        }
        if leading < line_len {
            refuse!(operand, "has a leading dimension of {leading}, but needs {line_len}");
        }
        if !self.is_empty() {
            let end = self.end();
            require!(end <= len as u128, operand, "needs {end} elements, but its buffer has {len}");
        }
        Ok(())
    }

    /// The elements from the first of one matrix to its last. The layout is not empty, and its
    /// sizes have been checked.
    fn span(&self) -> u64 {
        (self.lines as u64 - 1) * self.leading as u64 + self.line_len as u64
    }

    /// As `span`, for the whole batch.
    pub(crate) fn end(&self) -> u128 {
        (self.batches as u128 - 1) * self.batch_stride as u128 + u128::from(self.span())
    }

    /// Whether the matrices of a checked layout lie one after another, or side by side.
    pub(crate) fn has_separate_matrices(&self) -> bool {
        let Self { line_len, leading, batches, batch_stride, .. } = *self;
        let is_side_by_side =
            || batch_stride >= line_len && (batches - 1) * batch_stride + line_len <= leading;
        self.is_empty() || batches == 1 || batch_stride as u64 >= self.span() || is_side_by_side()
    }
}

/// A matrix, or a batch of them, to read. Its layout is checked when a product uses it.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a, T> {
    pub(crate) elements: Slice<'a, T>,
    pub(crate) layout: Layout,
}

impl<'a, T> Matrix<'a, T> {
    /// A matrix that starts at the first element. Take a slice to start elsewhere.
    pub fn new(elements: &'a impl Memory<Element = T>, layout: Layout) -> Self {
        Self { elements: elements.as_slice(), layout }
    }
}

/// A matrix, or a batch of them, to write. The gaps between its elements stay as they are.
#[derive(Debug)]
pub struct MatrixMut<'a, T> {
    pub(crate) elements: SliceMut<'a, T>,
    pub(crate) layout: Layout,
}

impl<'a, T> MatrixMut<'a, T> {
    /// A matrix that starts at the first element. Take a slice to start elsewhere.
    pub fn new(elements: &'a mut impl MemoryMut<Element = T>, layout: Layout) -> Self {
        Self { elements: elements.as_slice_mut(), layout }
    }
}
