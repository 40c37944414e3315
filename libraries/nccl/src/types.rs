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
}

macro_rules! elements {
    ($($element:ty: $name:ident),*) => {$(
        impl Element for $element {}
        impl HasType for $element {
            const TYPE: ncclDataType_t = sys::$name;
        }
    )*};
}
elements!(i8: ncclInt8, u8: ncclUint8, i32: ncclInt32, u32: ncclUint32, i64: ncclInt64);
elements!(u64: ncclUint64, f16: ncclFloat16, bf16: ncclBfloat16, f32: ncclFloat32, f64: ncclFloat64);

/// How the ranks' values of one element are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Reduction {
    Sum,
    Product,
    Maximum,
    Minimum,
    Average,
}

impl Reduction {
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
