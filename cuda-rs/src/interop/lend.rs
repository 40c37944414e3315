//! Loans: another library's use of our memory, ordered like any other work.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use bytemuck::Pod;

use crate::error::Result;
use crate::launch::for_each_prefix;
use crate::memory::{HasRegion, Memory, MemoryMut, UninitBuffer, Use};
use crate::stream::Stream;
use crate::tracking::{Access, Work};

/// What [`Stream::lend`] takes: `&` any [`Memory`], `&mut` any [`MemoryMut`] or [`UninitBuffer`],
/// or a tuple of up to eight, an array or a `Vec` of these.
///
/// Other crates cannot implement it.
pub trait Loan: Sealed {
    /// The device's pointers, in the same arrangement: `*const T` for `&`, and `*mut T` for `&mut`.
    type Pointers;

    #[doc(hidden)]
    fn gather<'a>(&'a self, uses: &mut Vec<Option<Use<'a>>>) -> Self::Pointers;
}

pub trait Sealed {}

impl Stream {
    /// Lets other code queue work on this stream that uses our memory: a library such as cuBLAS, or
    /// a kernel that follows pointers.
    ///
    /// The stream first waits for all that conflicts, and later uses wait for what `queue` has
    /// queued on it by the time it returns or panics. It runs with the context current. Meanwhile,
    /// a replay that conflicts with the loan gives [`Error::InUse`](crate::Error::InUse).
    ///
    /// ```
    /// use cuda_rs::AsRaw;
    /// # let stream = cuda_rs::Device::fastest()?.context()?.stream()?;
    /// let (x, mut y) = (stream.upload(&[1u8, 2])?, stream.zeros::<u8>(2)?);
    /// // SAFETY: this reads and writes two bytes, on the stream that they are lent to.
    /// stream.lend((&x, &mut y), |(x, y)| unsafe {
    ///     cuda_sys::cuMemcpyAsync(y as u64, x as u64, 2, stream.as_raw())
    /// })?;
    /// assert_eq!(stream.download(&y)?, [1, 2]);
    /// # Ok::<(), cuda_rs::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Unreachable`](crate::Error::Unreachable) for memory that this stream cannot reach.
    /// `queue` is then not called.
    pub fn lend<L: Loan, R>(&self, memory: L, queue: impl FnOnce(L::Pointers) -> R) -> Result<R> {
        let (mut uses, mut outcome) = (Vec::new(), None);
        let pointers = memory.gather(&mut uses);
        self.submit(Work::Loan, &uses, |_| {
            outcome = Some(catch_unwind(AssertUnwindSafe(|| queue(pointers))));
            Ok(())
        })?;
        Ok(outcome.expect("the work has run").unwrap_or_else(|panic| resume_unwind(panic)))
    }
}

macro_rules! memories {
    ($([$($generics:tt)*] $loan:ty: $pointer:ty, $access:ident;)*) => {$(
        impl<$($generics)*> Sealed for $loan {}

        impl<$($generics)*> Loan for $loan {
            type Pointers = $pointer;

            fn gather<'a>(&'a self, uses: &mut Vec<Option<Use<'a>>>) -> $pointer {
                uses.push(self.region().used(Access::$access));
                self.region().address as _
            }
        }
    )*};
}
memories! {
    [M: Memory] &M: *const M::Element, Read;
    [M: MemoryMut] &mut M: *mut M::Element, Write;
    [T: Pod] &mut UninitBuffer<T>: *mut T, Write;
}

impl<L: Loan> Sealed for Vec<L> {}

impl<L: Loan> Loan for Vec<L> {
    type Pointers = Vec<L::Pointers>;

    fn gather<'a>(&'a self, uses: &mut Vec<Option<Use<'a>>>) -> Self::Pointers {
        self.iter().map(|loan| loan.gather(uses)).collect()
    }
}

impl<L: Loan, const N: usize> Sealed for [L; N] {}

impl<L: Loan, const N: usize> Loan for [L; N] {
    type Pointers = [L::Pointers; N];

    fn gather<'a>(&'a self, uses: &mut Vec<Option<Use<'a>>>) -> Self::Pointers {
        self.each_ref().map(|loan| loan.gather(uses))
    }
}

macro_rules! tuple {
    ($($index:tt $loan:ident)*) => {
        impl<$($loan: Loan),*> Sealed for ($($loan,)*) {}

        impl<$($loan: Loan),*> Loan for ($($loan,)*) {
            type Pointers = ($($loan::Pointers,)*);

            #[allow(unused_variables, clippy::unused_unit, reason = "`()` has nothing to gather")]
            fn gather<'a>(&'a self, uses: &mut Vec<Option<Use<'a>>>) -> Self::Pointers {
                ($(self.$index.gather(uses),)*)
            }
        }
    };
}
for_each_prefix!(tuple: [] [0 A 1 B] [2 C] [3 D] [4 E] [5 F] [6 G] [7 H]);
