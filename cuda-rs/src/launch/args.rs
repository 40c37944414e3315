//! The types that describe a kernel's parameters, and the arguments that each accepts.

use std::ffi::c_void;
use std::marker::PhantomData;

use bytemuck::{NoUninit, Pod};

use super::Entry;
use crate::error::Result;
use crate::memory::{AtomicElement, Atomics, HasRegion, Memory, MemoryMut, UninitBuffer, Use};
use crate::tracking::Access;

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
    use std::alloc::Layout;

    use super::*;

    pub trait Param {
        const LAYOUT: Layout = Layout::new::<u64>();
    }

    pub trait Arg<P> {
        fn memory(&self) -> Option<Use<'_>>;

        /// Where the driver finds the value, which it only reads: by default the address of the
        /// memory, and with none the argument itself.
        #[inline]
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
        fn pass(
            self,
            kernel: &Entry,
            launch: impl FnOnce(&[Option<Use<'_>>], &mut [*mut c_void]) -> Result<()>,
        ) -> Result<()>;
    }
}

impl<T: NoUninit> Param for T {}

impl<T: NoUninit> sealed::Param for T {
    const LAYOUT: std::alloc::Layout = std::alloc::Layout::new::<T>();
}

impl<T: NoUninit> Arg<T> for T {}

impl<T: NoUninit> sealed::Arg<T> for T {
    #[inline]
    fn memory(&self) -> Option<Use<'_>> {
        None
    }
}

macro_rules! pointers {
    ($($param:ident),*) => {$(
        impl<T: Pod> Param for $param<T> {}
        impl<T: Pod> sealed::Param for $param<T> {}
    )*};
}
pointers!(In, InOut, Out, Atomic);

macro_rules! buffers {
    ($([$($generics:tt)*] $param:ty: $arg:ty, $access:ident, |$it:ident| $region:expr;)*) => {$(
        impl<$($generics)*> Arg<$param> for $arg {}

        impl<$($generics)*> sealed::Arg<$param> for $arg {
            #[inline]
            fn memory(&self) -> Option<Use<'_>> {
                let $it = &**self;
                $region.used(Access::$access)
            }
        }
    )*};
}
buffers! {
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
            const LAYOUTS: Option<&'static [std::alloc::Layout]> = Some(&[$($param::LAYOUT),*]);
        }

        impl<$($param, $arg: Arg<$param>),*> Args<($($param,)*)> for ($($arg,)*) {}

        impl<$($param, $arg: Arg<$param>),*> sealed::Args<($($param,)*)> for ($($arg,)*) {
            #[inline]
            fn pass(
                self,
                _: &Entry,
                launch: impl FnOnce(&[Option<Use<'_>>], &mut [*mut c_void]) -> Result<()>,
            ) -> Result<()> {
                let uses = [$(self.$index.memory()),*];
                launch(&uses, &mut [$(self.$index.value(&uses[$index]).cast_mut()),*])
            }
        }
    };
}

macro_rules! tuples {
    ([$($done:tt)*]) => {
        tuple!($($done)*);
    };
    ([$($done:tt)*] $index:tt $param:ident $arg:ident $($rest:tt)*) => {
        tuple!($($done)*);
        tuples!([$($done)* $index $param $arg] $($rest)*);
    };
}
tuples! { []
    0 P0 A0 1 P1 A1 2 P2 A2 3 P3 A3 4 P4 A4 5 P5 A5 6 P6 A6 7 P7 A7 8 P8 A8 9 P9 A9
    10 P10 A10 11 P11 A11 12 P12 A12 13 P13 A13 14 P14 A14 15 P15 A15 16 P16 A16 17 P17 A17
    18 P18 A18 19 P19 A19 20 P20 A20 21 P21 A21 22 P22 A22 23 P23 A23
}
