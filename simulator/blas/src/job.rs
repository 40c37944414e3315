//! One product with its addresses, as a kernel's parameter.

use crate::algorithm::{Algorithm, Problem};
use crate::descriptors::{Activation, Form, Layout};
use crate::element::Element;
use crate::status::{Result, require_supported, require_valid};

/// Every sum is taken in this many parts, also by a single kernel. So both algorithms give the same
/// bits, and a choice by timing changes no result.
pub const PARTS: usize = 2;

/// What cuBLASLt requires of a workspace's address.
const WORKSPACE_ALIGNMENT: u64 = 256;

/// What cuBLASLt's kernels may require of the address of a bias or a scale.
const VECTOR_ALIGNMENT: u64 = 16;

/// A batch of matrices in the device's memory.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Matrix {
    pub address: u64,
    pub layout: Layout,
}

impl Matrix {
    fn vector(address: u64, element: Element, len: usize) -> Self {
        Self { address, layout: Layout::packed(element, len, 1) }
    }

    /// Whether the caller gave this operand.
    pub fn is_given(&self) -> bool {
        self.address != 0
    }

    /// The address of a column. One that overflows is an address that nothing is allocated at.
    pub fn column_address(&self, batch: usize, column: usize) -> u64 {
        let Layout { element, leading, batch_stride, .. } = self.layout;
        let index = batch.saturating_mul(batch_stride).saturating_add(column * leading);
        self.address.saturating_add(index.saturating_mul(element.size()) as u64)
    }
}

/// The part of a product that one kernel does.
#[derive(Clone, Copy)]
#[repr(u64)]
pub enum Stage {
    Whole,
    /// Writes the parts of the sums to the workspace.
    Split,
    /// Reads the parts from the workspace, and writes the output.
    Join,
}

/// `output = activation(alpha * scales * a * b + beta * old + bias)`.
///
/// Every field is made of 64-bit words, so there is no padding for a launch to copy.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Job {
    pub stage: Stage,
    pub a: Matrix,
    pub b: Matrix,
    pub forms: [Form; 2],
    pub scales: [Matrix; 2],
    pub alpha: f64,
    pub beta: f64,
    pub old: Matrix,
    pub bias: Matrix,
    pub activation: Activation,
    pub output: Matrix,
    /// It has the type of the sums, and [`PARTS`] columns for each of the output's.
    pub workspace: Matrix,
}

/// The arguments of `cublasLtMatmul` that are not descriptors.
pub struct Arguments {
    pub alpha: f64,
    pub beta: f64,
    /// Those of A, B, C and D.
    pub addresses: [u64; 4],
    pub workspace: u64,
    pub workspace_bytes: usize,
}

impl Arguments {
    fn check(&self, problem: &Problem<'_>, algorithm: &Algorithm) -> Result {
        let operation = problem.operation;
        for (index, layout) in problem.layouts.iter().enumerate() {
            let address = self.addresses[index];
            let stride = layout.batch_stride.wrapping_mul(layout.element.size()) as u64;
            let alignment = algorithm.alignments[index].max(layout.element.size() as u64);
            require_valid(address != 0)?;
            require_supported((address | stride) % alignment == 0)?;
        }
        require_valid(!operation.has_bias || operation.bias != 0)?;
        let vectors = operation.bias | operation.scales[0] | operation.scales[1];
        require_supported(vectors % VECTOR_ALIGNMENT == 0)?;
        require_valid(self.workspace % WORKSPACE_ALIGNMENT == 0)?;
        require_valid(self.workspace != 0 || self.workspace_bytes == 0)?;
        require_supported(self.workspace_bytes >= problem.workspace_bytes(algorithm))
    }
}

impl Job {
    /// The jobs of a product, in the order in which they must run.
    pub fn all(
        problem: &Problem<'_>,
        algorithm: &Algorithm,
        arguments: &Arguments,
    ) -> Result<Vec<Self>> {
        arguments.check(problem, algorithm)?;
        let whole = Self::whole(problem, arguments);
        if algorithm.parts == 1 {
            return Ok(vec![whole]);
        }
        Ok(vec![Self { stage: Stage::Split, ..whole }, Self { stage: Stage::Join, ..whole }])
    }

    fn whole(problem: &Problem<'_>, arguments: &Arguments) -> Self {
        let operation = problem.operation;
        let [mut a, mut b, old, output] = std::array::from_fn(|index| Matrix {
            address: arguments.addresses[index],
            layout: problem.layouts[index],
        });
        if operation.allows_tf32 && a.layout.element == Element::F32 {
            a.layout.element = Element::Tf32;
            b.layout.element = Element::Tf32;
        }
        let Layout { rows, columns, batches, .. } = output.layout;
        let parts = Layout {
            batches,
            batch_stride: rows * columns * PARTS,
            ..Layout::packed(operation.sum, rows, columns * PARTS)
        };
        let bias = if operation.has_bias { operation.bias } else { 0 };
        Self {
            stage: Stage::Whole,
            a,
            b,
            forms: operation.forms,
            scales: operation.scales.map(|address| Matrix::vector(address, Element::F32, 1)),
            alpha: arguments.alpha,
            beta: arguments.beta,
            old,
            bias: Matrix::vector(bias, problem.bias_element(), rows),
            activation: operation.activation,
            output,
            workspace: Matrix { address: arguments.workspace, layout: parts },
        }
    }
}
