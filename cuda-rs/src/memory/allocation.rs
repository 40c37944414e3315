//! One piece of memory of any kind: who can reach it, and how it is freed.

use std::alloc::Layout;
use std::sync::Arc;

use cuda_sys::CUdeviceptr;

use super::gate::Gate;
use super::order::{Access, Usage};
use crate::driver::insist;
use crate::module::WeakModule;
use crate::{Code, Context, Error, Result, attribute};

/// The driver aligns every allocation to this at least.
const ALIGNMENT: usize = 256;

#[derive(Debug)]
pub(crate) enum Kind {
    /// No memory at all.
    Empty,
    /// Device memory from the stream-ordered allocator, which belongs to no context.
    Pooled,
    /// Device memory of one context.
    Plain,
    Pinned,
    Managed {
        /// Whether its device has concurrent managed access.
        concurrent: bool,
    },
    /// From Rust's allocator.
    Pageable(Layout),
    /// A module's, and freed with it.
    Global(WeakModule),
}

#[derive(Debug)]
pub(crate) struct Allocation {
    pub(super) address: CUdeviceptr,
    pub(super) kind: Kind,
    pub(super) usage: Usage,
    pub(super) gate: Gate,
    pub(super) context: Context,
}

/// The size of `len` elements, if memory can hold them.
pub(crate) fn bytes_for<T>(len: usize) -> Result<usize> {
    let name = std::any::type_name::<T>;
    if size_of::<T>() == 0 {
        return Err(Error::invalid(format!("{} has no size, so it cannot be an element", name())));
    }
    if align_of::<T>() > ALIGNMENT {
        return Err(Error::invalid(format!("{} is aligned beyond {ALIGNMENT} bytes", name())));
    }
    match Layout::array::<T>(len) {
        Ok(layout) => Ok(layout.size()),
        Err(_) => Err(Error::SizeOverflow { len, element_size: size_of::<T>() }),
    }
}

/// Adds the size to an allocator's refusal.
pub(super) fn refused(bytes: usize) -> impl Fn(Error) -> Error {
    move |error| match error {
        Error::Driver { call, code: Code::OUT_OF_MEMORY } => Error::OutOfMemory { call, bytes },
        other => other,
    }
}

impl Allocation {
    /// # Safety
    ///
    /// `address` is memory of this kind and context. Unless it is a global, it is ours to free and
    /// no work uses it; a global's module outlives the result.
    pub(crate) unsafe fn adopt(context: &Context, address: CUdeviceptr, kind: Kind) -> Arc<Self> {
        let (usage, gate) = Default::default();
        Arc::new(Self { address, kind, usage, gate, context: context.clone() })
    }

    pub(super) fn empty(context: &Context) -> Arc<Self> {
        // SAFETY: there is nothing to free.
        unsafe { Self::adopt(context, 0, Kind::Empty) }
    }

    #[inline]
    pub(super) fn is_on_host(&self) -> bool {
        matches!(self.kind, Kind::Pinned | Kind::Managed { .. } | Kind::Pageable(_))
    }

    pub(crate) fn is_hosts_own(&self) -> bool {
        matches!(self.kind, Kind::Pinned | Kind::Pageable(_))
    }

    /// Fails unless the memory was made in this context.
    pub(crate) fn check_owner(&self, context: &Context, what: &str) -> Result<()> {
        if *context == self.context {
            Ok(())
        } else {
            Err(self.context.out_of_reach(what, context))
        }
    }

    pub(super) fn check_reach(&self, from: &Context, access: Access) -> Result<()> {
        if *from == self.context {
            return Ok(());
        }
        let (owner, device) = (self.context.device(), from.device());
        let (what, reachable) = match &self.kind {
            Kind::Empty => return Ok(()),
            Kind::Global(_) => ("a global", false),
            _ if access == Access::Atomic => ("a view of atomics", owner == device),
            Kind::Pooled => ("device memory", owner == device),
            Kind::Plain => ("device memory", false),
            Kind::Pinned => ("pinned memory", device.attribute(attribute::UNIFIED_ADDRESSING)?),
            Kind::Managed { concurrent } => (
                "managed memory",
                *concurrent && device.attribute(attribute::CONCURRENT_MANAGED_ACCESS)?,
            ),
            Kind::Pageable(_) => {
                ("pageable memory", device.attribute(attribute::PAGEABLE_MEMORY_ACCESS)?)
            }
        };
        if reachable { Ok(()) } else { Err(self.context.out_of_reach(what, from)) }
    }

    fn free(&mut self) -> Result<()> {
        let address = self.address;
        match self.kind {
            Kind::Empty | Kind::Global(_) => return Ok(()),
            Kind::Pooled => {
                // SAFETY: the memory is ours, and the stream is behind all its uses.
                let free = |stream| unsafe { call!(cuMemFreeAsync(address, stream)) };
                return self.usage.free_in_order(&self.context, free);
            }
            _ => insist(|| self.usage.await_all(false))?,
        }
        if let Kind::Pageable(layout) = self.kind {
            // SAFETY: Rust's allocator gave the memory with this layout, and no work uses it.
            unsafe { std::alloc::dealloc(address as *mut u8, layout) };
            return Ok(());
        }
        let _current = insist(|| self.context.enter())?;
        // SAFETY: the memory is ours and of this kind, and no work uses it.
        unsafe {
            match self.kind {
                Kind::Pinned => call!(cuMemFreeHost(address as *mut _)),
                _ => call!(cuMemFree(address)),
            }
        }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // If it cannot be known that the work has ended, the memory leaks.
        let _ = self.free();
    }
}

impl Context {
    /// The error for something of this context that a stream of `other` was given.
    #[cold]
    pub(crate) fn out_of_reach(&self, what: &str, other: &Self) -> Error {
        let (owner, device) = (self.device().ordinal(), other.device().ordinal());
        let what = match owner == device {
            true => format!("{what} of another context on device {owner}"),
            false => format!("{what} of device {owner}, as it is on device {device}"),
        };
        Error::Unreachable { what }
    }
}
