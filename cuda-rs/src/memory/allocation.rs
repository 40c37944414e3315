//! One piece of memory of any kind: who can reach it, and how it is freed.

use std::alloc::Layout;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use cuda_sys::CUdeviceptr;

use super::Owner;
use super::gate::Gate;
use super::order::{Access, Usage};
use crate::context::Context;
use crate::device::attribute;
use crate::driver::insist;
use crate::error::{Code, Error, Result};
use crate::memory::Pool;
use crate::module::WeakModule;
use crate::stream::Queue;

/// The driver aligns every allocation to this at least.
const ALIGNMENT: usize = 256;

/// It has no weak count, whose locked instruction would show in the cost of a free.
pub(crate) type Shared = triomphe::Arc<Allocation>;

#[derive(Debug)]
pub(crate) enum Kind {
    /// No memory at all.
    Empty,
    /// Device memory from the stream-ordered allocator, which belongs to no context. `None` stands
    /// for the context's own pool.
    Pooled(Option<Pool>),
    /// Device memory of one context.
    Plain,
    Pinned,
    Managed {
        /// Whether its device has concurrent managed access.
        concurrent: bool,
    },
    /// Memory that lasts as long as some value, which is dropped when the work has ended.
    Held(Place, #[allow(dead_code, reason = "it is kept for its `Drop`")] Owner),
    /// A range of a device buffer that was split, which is itself no part.
    Part(Shared),
    /// A module's, and freed with it.
    Global(WeakModule),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Place {
    /// On the device, and known to be open to its own context alone.
    Device,
    Registered,
    Pageable,
}

pub(crate) struct Allocation {
    pub(super) address: CUdeviceptr,
    pub(super) kind: Kind,
    pub(super) is_on_host: bool,
    pub(super) usage: Usage,
    pub(super) gate: Gate,
    /// Uncounted: `usage` keeps it alive.
    context: ManuallyDrop<Context>,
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
    pub(crate) unsafe fn adopt(context: &Context, address: CUdeviceptr, kind: Kind) -> Shared {
        Self::with(context, address, kind, |usage| usage.begin_in(context))
    }

    /// # Safety
    ///
    /// As for `adopt`, but the work that has been queued on `queue` may use it.
    #[inline(always)]
    pub(crate) unsafe fn adopt_on(queue: &Arc<Queue>, address: CUdeviceptr, kind: Kind) -> Shared {
        Self::with(&queue.context, address, kind, |usage| usage.begin_on(queue))
    }

    /// # Safety
    ///
    /// The memory lies in `others`, which `kind` keeps alive. They will have no further uses.
    pub(crate) unsafe fn succeed(others: &[&Shared], address: CUdeviceptr, kind: Kind) -> Shared {
        Self::with(&others[0].context, address, kind, |usage| {
            usage.begin_in(&others[0].context);
            others.iter().for_each(|other| usage.succeed(&other.usage))
        })
    }

    /// `begin` has the record keep the context alive. It is built where it will stay, as moving it
    /// there would take a tenth of an allocation's time.
    #[inline(always)]
    fn with(
        context: &Context,
        address: CUdeviceptr,
        kind: Kind,
        begin: impl FnOnce(&mut Usage),
    ) -> Shared {
        let is_on_host = matches!(
            kind,
            Kind::Pinned
                | Kind::Managed { .. }
                | Kind::Held(Place::Registered | Place::Pageable, _)
        );
        let mut place = triomphe::UniqueArc::<Self>::new_uninit();
        // SAFETY: the copy of the context is never dropped, nor used after the record has been. The
        // value is written in full.
        unsafe {
            let (this, context) =
                (place.as_mut_ptr().cast::<Self>(), ManuallyDrop::new(std::ptr::read(context)));
            this.write(Self {
                address,
                kind,
                is_on_host,
                usage: Usage::default(),
                gate: Gate::default(),
                context,
            });
            begin(&mut (*this).usage);
            triomphe::UniqueArc::assume_init(place).shareable()
        }
    }

    #[inline(always)]
    pub(crate) fn context(&self) -> &Context {
        &self.context
    }

    pub(super) fn empty(context: &Context) -> Shared {
        // SAFETY: there is nothing to free.
        unsafe { Self::adopt(context, 0, Kind::Empty) }
    }

    /// Whether a use on this stream needs no wait, lock or check.
    #[inline(always)]
    pub(super) fn is_settled_on(&self, queue: &Queue, access: Access) -> bool {
        // In this order: a graph that is gone by the first check has left its marks for the second.
        !self.gate.has_captures()
            && self.usage.is_ready_for(queue, access)
            && !self.is_on_host
            && *self.context == queue.context
    }

    #[inline]
    pub(crate) fn is_hosts_own(&self) -> bool {
        self.is_on_host && !matches!(self.kind, Kind::Managed { .. })
    }

    pub(super) fn is_pageable(&self) -> bool {
        matches!(self.kind, Kind::Held(Place::Pageable, _))
    }

    pub(super) fn is_device_buffer(&self) -> bool {
        match &self.kind {
            Kind::Part(whole) => whole.is_device_buffer(),
            kind => matches!(kind, Kind::Pooled(_) | Kind::Plain),
        }
    }

    pub(crate) fn check_reach(&self, from: &Context, access: Access) -> Result<()> {
        if from == self.context() {
            return Ok(());
        }
        let (owner, device) = (self.context.device(), from.device());
        let (what, reachable) = match &self.kind {
            Kind::Empty => return Ok(()),
            Kind::Global(_) => ("a global", false),
            _ if access == Access::Atomic => ("a view of atomics", owner == device),
            Kind::Part(whole) => return whole.check_reach(from, access),
            Kind::Pooled(_) if owner == device => return Ok(()),
            Kind::Pooled(pool) if self.context.is_open_to(from) => {
                return self.context.raw_pool(pool.as_ref())?.open_to(device);
            }
            Kind::Pooled(_) | Kind::Plain => ("device memory", self.context.is_open_to(from)),
            Kind::Held(Place::Device, _) => ("adopted, mapped or shared memory", false),
            Kind::Held(Place::Registered, _) => {
                ("registered memory", device.attribute(attribute::HOST_REGISTRATION)?)
            }
            Kind::Pinned => ("pinned memory", device.attribute(attribute::UNIFIED_ADDRESSING)?),
            Kind::Managed { concurrent } => (
                "managed memory",
                *concurrent && device.attribute(attribute::CONCURRENT_MANAGED_ACCESS)?,
            ),
            Kind::Held(Place::Pageable, _) => {
                ("pageable memory", device.attribute(attribute::PAGEABLE_MEMORY_ACCESS)?)
            }
        };
        if reachable { Ok(()) } else { Err(self.context.out_of_reach(what, from)) }
    }

    fn await_work(&self) -> Result<()> {
        insist(|| self.usage.await_all(false)).inspect_err(|error| {
            // Some work may go on, and the end of the context would free the memory under it.
            if !error.is_fault() {
                std::mem::forget(self.context().clone());
            }
        })
    }

    fn free(&mut self) -> Result<()> {
        let address = self.address;
        match &self.kind {
            Kind::Empty | Kind::Global(_) => return Ok(()),
            Kind::Part(whole) => {
                whole.usage.take_in(&self.usage);
                return Ok(());
            }
            Kind::Held(..) => return self.await_work(),
            Kind::Pooled(_) => {
                // SAFETY: the memory is ours, and the stream is behind all its uses.
                let free = |stream| unsafe { call!(cuMemFreeAsync(address, stream), since(11, 2)) };
                return self.usage.free_in_order(&self.context, free);
            }
            _ => self.await_work()?,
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
        if self.free().is_err() && matches!(self.kind, Kind::Held(..)) {
            std::mem::forget(std::mem::replace(&mut self.kind, Kind::Empty));
        }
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

impl std::fmt::Debug for Allocation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Allocation")
            .field("address", &format_args!("{:#x}", self.address))
            .field("device", &self.context.device().ordinal())
            .finish_non_exhaustive()
    }
}
