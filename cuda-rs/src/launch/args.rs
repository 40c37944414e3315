//! The types that describe a kernel's parameters, and the arguments that each accepts.

use std::alloc::Layout;
use std::ffi::c_void;
use std::marker::PhantomData;

use bytemuck::{NoUninit, Pod};

use super::Entry;
use crate::error::Result;
use crate::memory::{AtomicElement, Atomics, HasRegion, Memory, MemoryMut, UninitBuffer, Use};

/// A pointer to `T`s that the kernel only reads. It takes `&` any [`Memory`].
#[derive(Debug)]
pub struct In<T>(PhantomData<T>);

/// A pointer to `T`s that the kernel reads and writes. It takes `&mut` any [`MemoryMut`].
#[derive(Debug)]
pub struct InOut<T>(PhantomData<T>);

/// A pointer to `T`s that the kernel writes before it reads them. It takes `&mut` any
/// [`MemoryMut`] or [`UninitBuffer`].
#[derive(Debug)]
pub struct Out<T>(PhantomData<T>);

/// A pointer to `T`s that the kernel shares with the host, by system-scope atomics alone. It takes
/// `&` a view of [`Atomics`].
#[derive(Debug)]
pub struct Atomic<T>(PhantomData<T>);

/// One parameter of a kernel: [`In`], [`InOut`], [`Out`], [`Atomic`], a texture or tensor map, or a
/// plain value, which may be any [`bytemuck::NoUninit`] type.
///
/// Other crates cannot implement it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a kernel's parameter",
    note = "a pointer is `In<T>`, `Out<T>` or `InOut<T>`; a plain value is any `bytemuck::NoUninit`"
)]
pub trait Param: sealed::Param {}

/// What can be passed for the parameter `P`.
///
/// Other crates cannot implement it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed for a kernel's `{P}`",
    note = "`In<T>` takes `&buffer`; `InOut<T>` and `Out<T>` take `&mut buffer`; `Atomic<T>` takes \
            `&atomics`; a plain value takes its own type"
)]
pub trait Arg<P>: sealed::Arg<P> {}

/// The parameters of a kernel: a tuple of up to 24 [`Param`]s, or [`Untyped`](crate::Untyped).
///
/// Other crates cannot implement it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of a kernel's parameters",
    note = "write a tuple of `In<T>`, `Out<T>`, `InOut<T>` and plain values, and with one of them \
            a comma, as in `(In<f32>,)`"
)]
pub trait Params: sealed::Params {}

/// What can be passed for the parameters `P`: a tuple of [`Arg`]s, or `&mut` an
/// [`ArgList`](crate::ArgList).
///
/// Other crates cannot implement it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed to a kernel that takes `{P}`",
    note = "pass a tuple with one argument for each parameter, and with one of them a comma, as in \
            `(&x,)`; an `Untyped` kernel takes `&mut` an `ArgList`"
)]
pub trait Args<P>: sealed::Args<P> {}

pub(crate) mod sealed {
    use super::*;

    pub trait Param {
        const LAYOUT: Layout;
    }

    pub trait Arg<P> {
        fn memory(&self) -> Option<Use<'_>>;

        /// A pointer to the value that the driver copies to the kernel. By default that value is
        /// the memory's address, or the argument itself if it refers to no memory.
        fn value(&self, memory: &Option<Use<'_>>) -> *const c_void {
            match memory {
                Some(memory) => (&raw const memory.region.address).cast(),
                None => std::ptr::from_ref(self).cast(),
            }
        }
    }

    pub trait Params {
        const LAYOUTS: Option<&'static [Layout]>;
    }

    pub trait Args<P> {
        /// Calls `launch` with the memory that the arguments use, and a pointer to each value.
        fn pass(self, kernel: &Entry, launch: impl Launch) -> Result<()>;
    }

    /// A closure that launches a kernel, or records it in a graph.
    pub trait Launch: FnOnce(&[Option<Use<'_>>], &mut [*mut c_void]) -> Result<()> {}

    impl<F: FnOnce(&[Option<Use<'_>>], &mut [*mut c_void]) -> Result<()>> Launch for F {}
}

impl<T: NoUninit> Param for T {}

impl<T: NoUninit> sealed::Param for T {
    const LAYOUT: Layout = Layout::new::<T>();
}

impl<T: NoUninit> Arg<T> for T {}

impl<T: NoUninit> sealed::Arg<T> for T {
    fn memory(&self) -> Option<Use<'_>> {
        None
    }
}

/// Declares parameters that refer to memory of `$bound` elements, and reach the kernel as `$value`.
macro_rules! memory_params {
    ($($param:ident),* of $bound:ident as $value:ty) => {$(
        impl<T: $bound> $crate::launch::Param for $param<T> {}

        impl<T: $bound> $crate::launch::sealed::Param for $param<T> {
            const LAYOUT: std::alloc::Layout = std::alloc::Layout::new::<$value>();
        }
    )*};
}
memory_params!(In, InOut, Out, Atomic of Pod as u64);

/// Declares the argument that such a parameter takes, and how the kernel accesses its region. The
/// kernel gets the region's address, or the argument's `$field` if one is named.
macro_rules! memory_args {
    ($([$($generics:tt)*] $param:ty: $arg:ty, $access:ident, |$it:ident| $region:expr
        $(, $field:ident)?;)*) => {$(
        impl<$($generics)*> $crate::launch::Arg<$param> for $arg {}

        impl<$($generics)*> $crate::launch::sealed::Arg<$param> for $arg {
            fn memory(&self) -> Option<$crate::memory::Use<'_>> {
                let $it = &**self;
                $region.used($crate::tracking::Access::$access)
            }

            $(fn value(&self, _: &Option<$crate::memory::Use<'_>>) -> *const std::ffi::c_void {
                (&raw const self.$field).cast()
            })?
        }
    )*};
}
memory_args! {
    [T: Pod, M: Memory<Element = T>] In<T>: &M, Read, |memory| memory.region();
    [T: Pod, M: MemoryMut<Element = T>] InOut<T>: &mut M, Write, |memory| memory.region();
    [T: Pod, M: MemoryMut<Element = T>] Out<T>: &mut M, Write, |memory| memory.region();
    [T: Pod] Out<T>: &mut UninitBuffer<T>, Write, |memory| memory.region();
    [T: AtomicElement] Atomic<T>: &Atomics<'_, T>, Atomic, |atomics| atomics.region;
}

macro_rules! tuple {
    ($($index:tt $param:ident $arg:ident)*) => {
        impl<$($param: Param),*> Params for ($($param,)*) {}

        impl<$($param: Param),*> sealed::Params for ($($param,)*) {
            const LAYOUTS: Option<&'static [Layout]> = Some(&[$($param::LAYOUT),*]);
        }

        impl<$($param, $arg: Arg<$param>),*> Args<($($param,)*)> for ($($arg,)*) {}

        impl<$($param, $arg: Arg<$param>),*> sealed::Args<($($param,)*)> for ($($arg,)*) {
            #[inline]
            fn pass(self, _: &Entry, launch: impl sealed::Launch) -> Result<()> {
                let uses = [$(self.$index.memory()),*];
                launch(&uses, &mut [$(self.$index.value(&uses[$index]).cast_mut()),*])
            }
        }
    };
}

/// Invokes `$apply!` on the first group of tokens, then on the first two joined, and so on.
macro_rules! for_each_prefix {
    ($apply:ident: [$($all:tt)*]) => {
        $apply!($($all)*);
    };
    ($apply:ident: [$($prefix:tt)*] [$($next:tt)*] $($rest:tt)*) => {
        $apply!($($prefix)*);
        for_each_prefix!($apply: [$($prefix)* $($next)*] $($rest)*);
    };
}
for_each_prefix! { tuple: []
    [0 P0 A0] [1 P1 A1] [2 P2 A2] [3 P3 A3] [4 P4 A4] [5 P5 A5] [6 P6 A6] [7 P7 A7] [8 P8 A8]
    [9 P9 A9] [10 P10 A10] [11 P11 A11] [12 P12 A12] [13 P13 A13] [14 P14 A14] [15 P15 A15]
    [16 P16 A16] [17 P17 A17] [18 P18 A18] [19 P19 A19] [20 P20 A20] [21 P21 A21] [22 P22 A22]
    [23 P23 A23]
}

pub(crate) use {for_each_prefix, memory_args, memory_params};
