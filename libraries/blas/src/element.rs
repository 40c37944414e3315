//! The element types, and which of them can be multiplied.

use cuda_rs::half::{bf16, f16};
use cuda_rs::{F8E4M3, F8E5M2, Pod};

use crate::sys::{self, cudaDataType};

/// The type of a matrix's elements: `f32`, `f64`, `f16`, `bf16`, `F8E4M3` or `F8E5M2`.
///
/// Other crates cannot implement it.
pub trait Element: Pod + HasType {}

/// An 8-bit float, whose products take [scales](crate::Product::scales).
///
/// Their sums are less precise than `f32`, even with an `f32` output. On Hopper, each run of 128
/// terms is added with 14 significant bits, so a term below 2⁻¹³ of the run's largest is lost. The
/// runs are then added in `f32`.
pub trait Float8: Element {}

impl Float8 for F8E4M3 {}
impl Float8 for F8E5M2 {}

/// Seals [`Element`].
pub trait HasType {
    const TYPE: Type;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Type {
    F32,
    F64,
    F16,
    Bf16,
    E4M3,
    E5M2,
}

impl Type {
    pub(crate) fn raw(self) -> cudaDataType {
        match self {
            Self::F32 => sys::CUDA_R_32F,
            Self::F64 => sys::CUDA_R_64F,
            Self::F16 => sys::CUDA_R_16F,
            Self::Bf16 => sys::CUDA_R_16BF,
            Self::E4M3 => sys::CUDA_R_8F_E4M3,
            Self::E5M2 => sys::CUDA_R_8F_E5M2,
        }
    }

    pub(crate) fn size(self) -> usize {
        match self {
            Self::F64 => 8,
            Self::F32 => 4,
            Self::F16 | Self::Bf16 => 2,
            Self::E4M3 | Self::E5M2 => 1,
        }
    }
}

macro_rules! elements {
    ($($element:ty: $name:ident),*) => {$(
        impl Element for $element {}
        impl HasType for $element {
            const TYPE: Type = Type::$name;
        }
    )*};
}
elements!(f32: F32, f64: F64, f16: F16, bf16: Bf16, F8E4M3: E4M3, F8E5M2: E5M2);

/// A matrix of `Self` times a matrix of `B` can give a matrix of `O`.
///
/// Sums and the epilogue are taken in `f32`, or in `f64` for that type, and the result is rounded
/// to `O` once. [8-bit floats](Float8) have less precise sums.
///
/// | inputs | output | bias |
/// | --- | --- | --- |
/// | `f32`, `f64`, `f16` or `bf16` | the same type | the same type |
/// | `f16` or `bf16` | `f32` | `f32` |
/// | `F8E4M3`, and one of them may be `F8E5M2` | `f16` or `bf16` | the output's type |
/// | the same | `f32` | `bf16` |
///
/// Other crates cannot implement it.
#[diagnostic::on_unimplemented(
    message = "cuBLASLt cannot multiply `{Self}` by `{B}` to give `{O}`"
)]
pub trait Multiplies<B: Element, O: Element>: Element {
    /// The type of the bias.
    type Bias: Element;
}

macro_rules! products {
    ($($a:ty, $b:ty => $($output:ty: $bias:ty),*;)*) => {$($(
        impl Multiplies<$b, $output> for $a {
            type Bias = $bias;
        }
    )*)*};
}
products! {
    f32, f32 => f32: f32;
    f64, f64 => f64: f64;
    f16, f16 => f16: f16, f32: f32;
    bf16, bf16 => bf16: bf16, f32: f32;
    F8E4M3, F8E4M3 => f16: f16, bf16: bf16, f32: bf16;
    F8E4M3, F8E5M2 => f16: f16, bf16: bf16, f32: bf16;
    F8E5M2, F8E4M3 => f16: f16, bf16: bf16, f32: bf16;
}
