//! Which products are supported, and the two algorithms for them.

use crate::descriptors::{Form, Layout, Operation, Preference};
use crate::element::Element;
use crate::job::PARTS;
use crate::status::{Result, Status, require_supported, require_valid};

/// A sum of this many terms is split if that is allowed, so that small tests reach a workspace.
const LONG_SUM: usize = 256;

/// A `cublasLtMatmulAlgo_t`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Algorithm {
    /// 1 for one kernel. Otherwise one kernel writes [`PARTS`] parts of each sum to the workspace,
    /// and a second joins them.
    pub parts: u64,
    /// The alignments that the algorithm was promised, and so requires.
    pub alignments: [u64; 4],
    unused: [u64; 3],
}

/// A `cublasLtMatmulHeuristicResult_t`.
#[repr(C)]
pub struct Proposal {
    algorithm: Algorithm,
    workspace_bytes: usize,
    state: Status,
    waves: f32,
    reserved: [i32; 4],
}

/// An operation whose layouts fit it and each other.
pub struct Problem<'a> {
    pub operation: &'a Operation,
    /// Those of A, B, C and D, in `D = alpha * A * B + beta * C`.
    pub layouts: [Layout; 4],
}

impl<'a> Problem<'a> {
    pub fn new(operation: &'a Operation, layouts: [Option<&Layout>; 4]) -> Result<Self> {
        let [Some(a), Some(b), Some(c), Some(d)] = layouts else {
            return Err(Status::INVALID_VALUE);
        };
        let problem = Self { operation, layouts: [*a, *b, *c, *d] };
        problem.check_shapes()?;
        problem.check_types()?;
        Ok(problem)
    }

    fn check_shapes(&self) -> Result {
        let [a, b, c, d] = &self.layouts;
        let (rows, terms) = self.operation.forms[0].shape(a);
        let (rows_of_b, columns) = self.operation.forms[1].shape(b);
        require_valid(rows_of_b == terms)?;
        for output in [c, d] {
            require_valid((output.rows, output.columns) == (rows, columns))?;
        }
        for layout in &self.layouts {
            require_valid(layout.leading >= layout.rows && layout.batches == d.batches)?;
            let sizes = [layout.rows, layout.columns, layout.leading, layout.batches];
            require_supported(sizes.iter().all(|size| (1..1 << 31).contains(size)))?;
        }
        Ok(())
    }

    fn check_types(&self) -> Result {
        use Element::{Bf16, E4M3, E5M2, F16, F32, F64};
        let [a, b, c, d] = self.layouts.map(|layout| layout.element);
        let is_8_bit = a.size() == 1;
        let is_known = match (a, b) {
            (F64, F64) | (F32, F32) => d == a,
            (F16, F16) | (Bf16, Bf16) => d == a || d == F32,
            (E4M3, E4M3 | E5M2) | (E5M2, E4M3) => matches!(d, F16 | Bf16 | F32),
            _ => false,
        };
        require_supported(is_known && c == d && (d == F64) == (self.operation.sum == F64))?;
        let bias = self.bias_element();
        require_supported(self.operation.bias_element.is_none_or(|given| given == bias))?;
        if !is_8_bit {
            return require_supported(self.operation.scales == [0; 2]);
        }
        let is_aligned = |layout: &Layout| layout.leading * layout.element.size() % 16 == 0;
        require_supported(self.operation.forms == [Form::Transposed, Form::Plain])?;
        require_supported(self.layouts.iter().all(is_aligned))
    }

    pub fn bias_element(&self) -> Element {
        let [a, .., d] = self.layouts.map(|layout| layout.element);
        if a.size() == 1 && d == Element::F32 { Element::Bf16 } else { d }
    }

    /// The workspace that an algorithm needs.
    pub fn workspace_bytes(&self, algorithm: &Algorithm) -> usize {
        if algorithm.parts == 1 {
            return 0;
        }
        let [.., d] = self.layouts;
        let sizes = [d.rows, d.columns, d.batches, PARTS];
        sizes.into_iter().fold(self.operation.sum.size(), usize::saturating_mul)
    }

    /// The algorithms that the preference allows, with the split one first.
    pub fn proposals(&self, preference: &Preference) -> Vec<Proposal> {
        let propose = |parts| {
            let algorithm = Algorithm { parts, alignments: preference.alignments, unused: [0; 3] };
            Proposal {
                algorithm,
                workspace_bytes: self.workspace_bytes(&algorithm),
                state: Status::SUCCESS,
                waves: 1.0,
                reserved: [0; 4],
            }
        };
        let (_, terms) = self.operation.forms[0].shape(&self.layouts[0]);
        let split = propose(PARTS as u64);
        let fits = split.workspace_bytes <= preference.largest_workspace;
        if terms >= LONG_SUM && preference.allows_split && fits {
            vec![split, propose(1)]
        } else {
            vec![propose(1)]
        }
    }
}
