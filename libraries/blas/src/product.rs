//! A product as the user describes it.

use cuda_rs::{Memory, Slice};

use crate::element::{Element, Float8, Multiplies};
use crate::layout::Matrix;
use crate::problem::{Activation, BiasAxis, Operand, Request};

/// `activation(alpha * a * b + beta * output + bias)`, for [`Blas`](crate::Blas) to compute. Its
/// output has elements `O`.
///
/// For 8-bit floats, cuBLASLt needs `a` row-major and `b` column-major, with every address, stride
/// and length of a line a multiple of 16 bytes.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Product<'a, A: Multiplies<B, O>, B: Element, O: Element> {
    pub(crate) a: Matrix<'a, A>,
    pub(crate) b: Matrix<'a, B>,
    pub(crate) bias: Option<Slice<'a, A::Bias>>,
    bias_axis: BiasAxis,
    pub(crate) scales: Option<[Slice<'a, f32>; 2]>,
    pub(crate) alpha: f64,
    pub(crate) beta: f64,
    activation: Activation,
    allows_tf32: bool,
}

impl<'a, A: Multiplies<B, O>, B: Element, O: Element> Product<'a, A, B, O> {
    /// The plain product `a * b`.
    pub fn new(a: Matrix<'a, A>, b: Matrix<'a, B>) -> Self {
        Self {
            a,
            b,
            bias: None,
            bias_axis: BiasAxis::PerColumn,
            scales: None,
            alpha: 1.0,
            beta: 0.0,
            activation: Activation::None,
            allows_tf32: false,
        }
    }

    /// Sets the factor of `a * b`, which is 1 at first. It is rounded to `f32`, unless the elements
    /// are `f64`. If it is 0, `a` and `b` are not read, so a NaN in them has no effect.
    pub fn alpha(self, alpha: f64) -> Self {
        Self { alpha, ..self }
    }

    /// Sets the factor of the output's old value, which is 0 at first. It is rounded to `f32`,
    /// unless the elements are `f64`. If it is 0, a NaN in the old value has no effect.
    pub fn beta(self, beta: f64) -> Self {
        Self { beta, ..self }
    }

    /// Adds `bias[j]` to every element of column `j`, as a linear layer does.
    ///
    /// The output must be row-major, as that of [`matmul`](crate::Blas::matmul) is, or a single row
    /// with no gaps. A product has one bias, so this replaces an earlier one.
    pub fn bias(self, bias: &'a impl Memory<Element = A::Bias>) -> Self {
        Self { bias: Some(bias.as_slice()), bias_axis: BiasAxis::PerColumn, ..self }
    }

    /// Adds `bias[i]` to every element of row `i`.
    ///
    /// The output must be column-major, or a single column with no gaps. A product has one bias, so
    /// this replaces an earlier one.
    pub fn bias_per_row(self, bias: &'a impl Memory<Element = A::Bias>) -> Self {
        Self { bias: Some(bias.as_slice()), bias_axis: BiasAxis::PerRow, ..self }
    }

    /// Makes the activation ReLU: `x.max(0.0)`, which is 0 for a NaN.
    pub fn relu(self) -> Self {
        Self { activation: Activation::Relu, ..self }
    }

    /// Makes the activation GELU, in its approximation by `tanh`.
    pub fn gelu(self) -> Self {
        Self { activation: Activation::Gelu, ..self }
    }

    pub(crate) fn request(&self, output: Operand) -> Request {
        Request {
            a: Operand::new::<A>(self.a.elements.address(), self.a.elements.len(), self.a.layout),
            b: Operand::new::<B>(self.b.elements.address(), self.b.elements.len(), self.b.layout),
            output,
            bias: self.bias.map(|bias| Operand::vector::<A::Bias>(bias.address(), bias.len())),
            bias_axis: self.bias_axis,
            alpha: self.alpha,
            beta: self.beta,
            scale_lens: self.scales.map(|scales| scales.map(|scale| scale.len())),
            activation: self.activation,
            allows_tf32: self.allows_tf32,
        }
    }
}

impl Product<'_, f32, f32, f32> {
    /// Lets tensor cores round the inputs to TF32, which has 10 bits of mantissa.
    pub fn tf32(self) -> Self {
        Self { allows_tf32: true, ..self }
    }
}

impl<'a, A: Multiplies<B, O> + Float8, B: Element, O: Element> Product<'a, A, B, O> {
    /// Multiplies `a` and `b` by a factor each. Both have one element, which is read when the
    /// product runs.
    pub fn scales(
        self,
        a: &'a impl Memory<Element = f32>,
        b: &'a impl Memory<Element = f32>,
    ) -> Self {
        Self { scales: Some([a.as_slice(), b.as_slice()]), ..self }
    }
}
