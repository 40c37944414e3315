//! Bytes with a larger alignment than any Rust number has.

use std::fmt::Debug;
use std::panic::{RefUnwindSafe, UnwindSafe};

use bytemuck::{Pod, Zeroable};

use super::LARGEST_ALIGNMENT;

/// `N` bytes that are aligned to `N`, which is a power of two from 32 to 4,096.
///
/// [`declare_kernels!`](crate::declare_kernels) declares a C++ struct as an array of its size and
/// alignment, and this is the array's element where the alignment exceeds a `u128`'s. Convert your
/// own `Pod` type with `bytemuck::cast`, and a buffer of it with its `cast`.
///
/// ```
/// use cuda_rs::{Aligned, bytemuck};
///
/// // For `struct alignas(32) Row { int v[16]; }`.
/// let row: [Aligned<32>; 2] = bytemuck::cast([7i32; 16]);
/// assert_eq!(align_of_val(&row), 32);
/// assert_eq!(row[1].bytes[28..], 7i32.to_ne_bytes());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Aligned<const N: usize>
where
    [u8; N]: HasAlignment,
{
    alignment: [<[u8; N] as HasAlignment>::Marker; 0],
    /// The contents.
    pub bytes: [u8; N],
}

/// Seals the sizes that an [`Aligned`] can have.
#[diagnostic::on_unimplemented(message = "`Aligned` takes a power of two from 32 to 4096")]
pub trait HasAlignment {
    /// An empty type that is aligned to the size of `Self`.
    type Marker: Copy + Debug + Eq + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static;
}

macro_rules! alignments {
    ($($bytes:literal $marker:ident),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(align($bytes))]
        pub struct $marker;

        impl HasAlignment for [u8; $bytes] {
            type Marker = $marker;
        }

        const _: () = assert!(size_of::<Aligned<$bytes>>() == $bytes);
    )*};
}
alignments!(32 To32, 64 To64, 128 To128, 256 To256);
alignments!(512 To512, 1024 To1024, 2048 To2048, 4096 To4096);

// A build script declares structs up to this alignment.
const _: () = assert!(align_of::<Aligned<LARGEST_ALIGNMENT>>() == LARGEST_ALIGNMENT);

impl<const N: usize> From<[u8; N]> for Aligned<N>
where
    [u8; N]: HasAlignment,
{
    fn from(bytes: [u8; N]) -> Self {
        Self { alignment: [], bytes }
    }
}

impl<const N: usize> Default for Aligned<N>
where
    [u8; N]: HasAlignment,
{
    fn default() -> Self {
        [0; N].into()
    }
}

// SAFETY: its only field that has a size is an array of bytes.
unsafe impl<const N: usize> Zeroable for Aligned<N> where [u8; N]: HasAlignment {}

// SAFETY: any bytes are valid, and there is no padding: `alignments!` asserts that the size is `N`.
unsafe impl<const N: usize> Pod for Aligned<N> where [u8; N]: HasAlignment {}
