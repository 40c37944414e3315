//! The element types whose format a device or another framework knows.

use bytemuck::Pod;

use super::{Bool, F8E4M3, F8E5M2};

/// An element whose format a device or another framework knows: an integer of up to 64 bits, `f32`,
/// `f64`, [`Bool`], [`F8E4M3`] or [`F8E5M2`], and with the feature `half` also `f16` or `bf16`.
///
/// ```
/// # #[cfg(feature = "half")] {
/// use cuda_rs::half::f16;
/// # let stream = cuda_rs::Device::fastest()?.context()?.stream()?;
/// let halves = stream.upload(&[0.5, 1.5].map(f16::from_f32))?;
/// assert_eq!(stream.download(&halves)?[1].to_f32(), 1.5);
/// # }
/// # Ok::<(), cuda_rs::Error>(())
/// ```
///
/// Other crates cannot implement it.
pub trait Number: Pod + Send + Sync + HasClass {}

/// Seals [`Number`], and tells how the bits of an element are interpreted.
pub trait HasClass {
    const CLASS: Class;
}

/// The kind of number, which together with the size determines the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Signed,
    Unsigned,
    Float,
    Bfloat,
    Bool,
    E4M3,
    E5M2,
}

macro_rules! numbers {
    ($($class:ident: $($number:ty),*;)*) => {$($(
        impl Number for $number {}
        impl HasClass for $number {
            const CLASS: Class = Class::$class;
        }
    )*)*};
}
numbers!(Signed: i8, i16, i32, i64; Unsigned: u8, u16, u32, u64; Float: f32, f64;);
numbers!(Bool: Bool; E4M3: F8E4M3; E5M2: F8E5M2;);
#[cfg(feature = "half")]
numbers!(Float: half::f16; Bfloat: half::bf16;);
