//! Keeps the host and the device apart where the borrow rules cannot. There are two such cases.
//!
//! A graph uses its buffers with no borrow. So while one has an allocation, uses take turns at the
//! gate, from their waits until they are noted, and a replay is refused under a host view.
//!
//! Without concurrent managed access, the host faults on any managed memory while any kernel runs,
//! unless that memory is attached to the host, and then the device may not touch it. So it is
//! attached to one side at a time.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::sync::{Mutex, MutexGuard};

use cuda_sys::{CU_MEM_ATTACH_GLOBAL, CU_MEM_ATTACH_HOST};

use super::Shared;
use super::{Access, Allocation, Kind, Region, Use};
use crate::driver::{lock, permit};
use crate::error::{Error, Result};
use crate::module::Module;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Side {
    #[default]
    Host,
    Device,
    /// After a move that failed half way.
    Unknown,
}

#[derive(Debug, Default)]
pub(super) struct Gate {
    /// How many [`Captured`] there are.
    captures: AtomicUsize,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
pub(super) struct State {
    read_views: usize,
    /// A mutable view, or one of atomics.
    exclusive_view: bool,
    side: Side,
    /// Loans under way, which cannot keep the gate shut as they run a user's code.
    read_loans: usize,
    write_loans: usize,
}

/// A loan's entry at the gate.
#[derive(Debug)]
pub(super) struct Lent<'a>(&'a Gate, Access);

/// A host view's entry at the gate.
#[derive(Debug)]
pub(crate) struct Pass<'a> {
    gate: &'a Gate,
    exclusive: bool,
}

/// A use in a graph, which keeps the memory alive.
#[derive(Debug)]
pub(crate) struct Captured {
    pub allocation: Shared,
    pub access: Access,
    _module: Option<Module>,
}

impl State {
    fn loans(&mut self, access: Access) -> &mut usize {
        if access == Access::Read { &mut self.read_loans } else { &mut self.write_loans }
    }

    /// Whoever has borrowed the memory for this access shows that any view in its way was
    /// forgotten.
    fn forget_views(&mut self, access: Access) {
        self.exclusive_view &= access == Access::Atomic;
        if access == Access::Write {
            self.read_views = 0;
        }
    }
}

impl Gate {
    #[inline]
    pub fn has_captures(&self) -> bool {
        self.captures.load(Acquire) > 0
    }
}

impl Allocation {
    #[inline]
    pub(super) fn is_gated(&self) -> bool {
        self.gate.has_captures() || self.takes_sides()
    }

    /// Fails if a graph could still use the memory, which its one handle is about to give up.
    pub(crate) fn check_not_captured(&self) -> Result<()> {
        match self.gate.has_captures() {
            false => Ok(()),
            true => Err(Error::in_use("a graph has the buffer")),
        }
    }

    #[inline]
    fn takes_sides(&self) -> bool {
        matches!(self.kind, Kind::Managed { concurrent: false })
    }

    /// Waits for all that conflicts with a view for this access, and keeps graphs from adding to
    /// it. For any but a read, the caller has the memory by `&mut`.
    pub(crate) fn open_view(&self, access: Access) -> Result<Pass<'_>> {
        // A forked child has none of the driver's memory, and a callback must not wait at the gate.
        permit("a host view")?;
        let (mut state, exclusive) = (lock(&self.gate.state), access != Access::Read);
        state.forget_views(if exclusive { Access::Write } else { Access::Read });
        if self.takes_sides() && state.read_loans > 0 {
            return Err(Error::in_use("it is lent to a device that cannot share managed memory"));
        }
        self.move_to(Side::Host, &mut state)?;
        state.exclusive_view = exclusive;
        state.read_views += usize::from(!exclusive);
        drop(state);

        let pass = Pass { gate: &self.gate, exclusive };
        match exclusive {
            true => self.usage.await_all(access == Access::Atomic).map(|()| pass),
            false => self.usage.await_writes().map(|()| pass),
        }
    }

    /// Lets a use on a device through. No other passes until the result is dropped.
    pub(super) fn admit(&self, access: Access, borrowed: bool) -> Result<MutexGuard<'_, State>> {
        let mut state = lock(&self.gate.state);
        if borrowed {
            state.forget_views(access);
        } else if state.exclusive_view || (access == Access::Write && state.read_views > 0) {
            return Err(Error::in_use("the host has a view of a buffer that the graph uses"));
        } else if state.write_loans > 0 || (access == Access::Write && state.read_loans > 0) {
            return Err(Error::in_use("a buffer that the graph uses is lent"));
        }
        if self.takes_sides() && state.read_views > 0 {
            let reason = "this device cannot share managed memory with a view on the host";
            return Err(Error::in_use(reason));
        }
        self.move_to(Side::Device, &mut state).map(|()| state)
    }

    /// Lets a loan through, and keeps out what conflicts with it until the result is dropped.
    pub(super) fn admit_loan(&self, access: Access) -> Result<Lent<'_>> {
        *self.admit(access, true)?.loans(access) += 1;
        Ok(Lent(&self.gate, access))
    }

    fn move_to(&self, side: Side, state: &mut State) -> Result<()> {
        if !self.takes_sides() || state.side == side {
            return Ok(());
        }
        if side == Side::Host {
            self.usage.await_device()?;
        }
        state.side = Side::Unknown;
        let flags = if side == Side::Host { CU_MEM_ATTACH_HOST } else { CU_MEM_ATTACH_GLOBAL };
        // A stream of its own, which has nothing else to wait for.
        let (_current, stream) = (self.context().enter()?, self.context().stream()?);
        // SAFETY: the memory is managed, a length of 0 means all of it, and the side that it leaves
        // has done with it.
        unsafe { call!(cuStreamAttachMemAsync(stream.0.raw(), self.address, 0, flags.0 as _)) }?;
        stream.synchronize().map(|()| state.side = side)
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.gate.state);
        match self.exclusive {
            true => state.exclusive_view = false,
            false => state.read_views -= 1,
        }
    }
}

impl Drop for Lent<'_> {
    fn drop(&mut self) {
        *lock(&self.0.state).loans(self.1) -= 1;
    }
}

impl Captured {
    /// The borrow behind `used` shows that only reads can be on their way past the gate, and then
    /// only if this is a read too.
    pub fn new(used: &Use<'_>) -> Self {
        let (allocation, access) = (used.region.allocation.clone(), used.access);
        allocation.gate.captures.fetch_add(1, AcqRel);
        lock(&allocation.gate.state).forget_views(access);
        let _module =
            if let Kind::Global(module) = &allocation.kind { module.upgrade() } else { None };
        Self { allocation, access, _module }
    }

    pub fn used(&self) -> Option<Use<'_>> {
        Region::whole(&self.allocation, 0).used(self.access)
    }
}

impl Drop for Captured {
    fn drop(&mut self) {
        self.allocation.gate.captures.fetch_sub(1, AcqRel);
        crate::stream::put_off(&self.allocation);
    }
}
