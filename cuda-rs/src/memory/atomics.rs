//! Views of memory that the host and kernels use at the same time.

use std::fmt::Debug;
use std::ops::Deref;
use std::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64};

use bytemuck::Pod;

use super::Region;
use crate::error::Result;
use crate::tracking::{Access, ClaimGuard};

/// Memory that the host and kernels use at the same time, by atomic operations alone.
///
/// It dereferences to a slice of Rust's atomics, and is the argument for a kernel's
/// [`Atomic`](crate::Atomic) parameter. Kernels that take it run without waiting for each other.
///
/// ```
/// # use std::sync::atomic::Ordering::Relaxed;
/// # let gpu = cuda_rs::Device::fastest()?.context()?;
/// # let stream = gpu.stream()?;
/// # let module = gpu.compile(cuda_rs::Source::cuda(
/// #     r#"extern "C" __global__ void count(unsigned *n) { atomicAdd_system(n, 1); }"#))?;
/// let count: cuda_rs::Kernel<(cuda_rs::Atomic<u32>,)> = module.kernel("count")?;
/// let mut counter = gpu.managed::<u32>(1)?;
/// let shared = counter.atomics()?;
/// // SAFETY: each thread adds 1 to the first element, atomically and at system scope.
/// unsafe { stream.launch(&count, cuda_rs::LaunchConfig::new(1, 32), (&shared,)) }?;
/// shared[0].fetch_add(10, Relaxed);
/// drop(shared);
/// assert_eq!(counter.read()?[0], 42);
/// # Ok::<(), cuda_rs::Error>(())
/// ```
#[derive(Debug)]
pub struct Atomics<'a, T: AtomicElement> {
    pub(crate) region: Region<'a>,
    cells: *const [T::Atomic],
    _claim: ClaimGuard<'a>,
}

// SAFETY: the view gives out only shared references to atomics.
unsafe impl<T: AtomicElement> Send for Atomics<'_, T> {}
// SAFETY: as above.
unsafe impl<T: AtomicElement> Sync for Atomics<'_, T> {}

/// An integer that both the host and devices have atomic operations for.
///
/// Other crates cannot implement it.
pub trait AtomicElement: Pod + Sealed {
    /// Rust's atomic type of the same size.
    type Atomic: Debug + Sync;
}

pub trait Sealed {}

macro_rules! atomic_elements {
    ($($element:ty: $atomic:ty),*) => {$(
        impl Sealed for $element {}
        impl AtomicElement for $element {
            type Atomic = $atomic;
        }
    )*};
}
atomic_elements!(i32: AtomicI32, u32: AtomicU32, i64: AtomicI64, u64: AtomicU64);

impl<'a, T: AtomicElement> Atomics<'a, T> {
    /// # Safety
    ///
    /// The region is initialised and open to the host at `host` for `'a`, and for that long its
    /// owner is borrowed exclusively.
    pub(crate) unsafe fn new(region: Region<'a>, host: u64) -> Result<Self> {
        let first = host as *const T::Atomic;
        require!(first.is_aligned(), "the memory is not aligned for atomics of this size");
        let first = if region.len == 0 { std::ptr::dangling() } else { first };
        let cells = std::ptr::slice_from_raw_parts(first, region.len);
        Ok(Self { region, cells, _claim: region.allocation.open_view(Access::Atomic)? })
    }
}

impl<T: AtomicElement> Deref for Atomics<'_, T> {
    type Target = [T::Atomic];

    fn deref(&self) -> &Self::Target {
        // SAFETY: an atomic has its integer's size. The view waited for all other uses, and its
        // borrow and its claim keep them out.
        unsafe { &*self.cells }
    }
}
