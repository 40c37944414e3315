//! The element types that can be reduced, and the reductions.

use cuda_rs::Pod;
use cuda_rs::half::{bf16, f16};

use crate::sys::{self, ncclDataType_t, ncclRedOp_t};

/// A number that can be reduced: `u8`, `i8`, an integer of 32 or 64 bits, `f16`, `bf16`, `f32` or
/// `f64`. The other operations take any element.
///
/// Other crates cannot implement it.
pub trait Element: Pod + HasType {}

/// Seals [`Element`].
pub trait HasType {
    const TYPE: ncclDataType_t;
    const KIND: Kind;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Signed,
    Unsigned,
    Float,
}

macro_rules! elements {
    ($kind:ident: $($element:ty: $name:ident),*) => {$(
        impl Element for $element {}
        impl HasType for $element {
            const TYPE: ncclDataType_t = sys::$name;
            const KIND: Kind = Kind::$kind;
        }
    )*};
}
elements!(Signed: i8: ncclInt8, i32: ncclInt32, i64: ncclInt64);
elements!(Unsigned: u8: ncclUint8, u32: ncclUint32, u64: ncclUint64);
elements!(Float: f16: ncclFloat16, bf16: ncclBfloat16, f32: ncclFloat32, f64: ncclFloat64);

/// How the ranks' values of one element are combined. Floats are rounded to their own type at each
/// step, in an order that NCCL chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reduction {
    /// For integers, as by `wrapping_add`.
    Sum,
    /// For integers, as by `wrapping_mul`.
    Product,
    /// The greatest value.
    Maximum,
    /// The least value.
    Minimum,
    /// For integers, the exact mean rounded toward zero. Their sum cannot overflow, as it is kept
    /// in a temporary buffer with 8 bytes for each element, or 16 for a 64-bit one.
    Average,
}

impl Reduction {
    /// Whether NCCL's own result for these elements could be spoilt by an overflow on the way.
    pub(crate) fn needs_wider_sums<T: Element>(self) -> bool {
        self == Self::Average && T::KIND != Kind::Float
    }

    pub(crate) fn raw(self) -> ncclRedOp_t {
        match self {
            Self::Sum => sys::ncclSum,
            Self::Product => sys::ncclProd,
            Self::Maximum => sys::ncclMax,
            Self::Minimum => sys::ncclMin,
            Self::Average => sys::ncclAvg,
        }
    }
}
