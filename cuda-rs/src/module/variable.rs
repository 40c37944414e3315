//! Finds a module's variable, lets one handle at a time have its memory, and orders that handle's
//! work with the checked kernels that name the variable.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Weak};

use super::{Inner, Module};
use crate::context::Context;
use crate::driver::{c_string, lock};
use crate::error::{Code, Error, Result};
use crate::memory::{Allocation, Kind, Owner, Region, SharedAllocation};

/// What a module keeps for one variable, which its handles and its checked kernels share.
#[derive(Debug)]
pub(crate) struct VariableState {
    allocation: SharedAllocation,
    has_handle: AtomicBool,
    was_looked_up: AtomicBool,
    /// Whether launches must count it as a buffer that they use. They need not while nothing can
    /// write it, as with a table of constants that the host never looks up.
    is_tracked: AtomicBool,
    has_untracked_reads: AtomicBool,
}

/// The module of a variable's allocation. The module holds that allocation, so this is weak.
pub(crate) struct WeakModule(Weak<Inner>);

impl WeakModule {
    pub fn upgrade(&self) -> Option<Module> {
        self.0.upgrade().map(Module)
    }
}

/// The exclusive use of a variable, whatever its type.
#[derive(Debug)]
pub(super) struct Variable {
    state: Arc<VariableState>,
    address: u64,
    module: Module,
}

impl Module {
    /// The address and size of the variable of this name.
    pub(super) fn find_variable(&self, name: &str) -> Result<(u64, usize)> {
        // The driver trusts the formats of `printf` that the checks have verified.
        if self.checks().is_some() && self.symbol(name).contains(cuda_ptx::check::PREFIX) {
            return Err(self.no_such_global(name));
        }
        let found = self.address_of(self.symbol(name));
        found.map_err(|error| error.when(Code::NOT_FOUND, || self.no_such_global(name)))
    }

    /// The address and size of the variable with this symbol.
    pub(crate) fn address_of(&self, symbol: &str) -> Result<(u64, usize)> {
        let c_name = c_string(symbol)?;
        let _current = self.context().enter()?;
        let mut bytes = 0;
        // SAFETY: `self` keeps the module alive, and the name is NUL-terminated.
        let address =
            unsafe { get!(cuModuleGetGlobal(_, &mut bytes, self.raw(), c_name.as_ptr())) }?;
        Ok((address, bytes))
    }

    /// The state of the variable with this symbol. Whoever keeps it must keep the module too.
    /// If it is new, `is_written` says whether anything can write it.
    pub(crate) fn variable_state(&self, symbol: &str, is_written: bool) -> Arc<VariableState> {
        let create = || {
            let kind = Kind::Global(WeakModule(Arc::downgrade(&self.0)));
            Arc::new(VariableState {
                // SAFETY: a global's allocation has no address, and is held by the module or
                // together with a handle of the module.
                allocation: unsafe { Allocation::new(self.context(), 0, kind, Owner::new(())) },
                has_handle: AtomicBool::new(false),
                was_looked_up: AtomicBool::new(false),
                is_tracked: AtomicBool::new(is_written),
                has_untracked_reads: AtomicBool::new(false),
            })
        };
        lock(&self.0.globals).entry(symbol.into()).or_insert_with(create).clone()
    }
}

impl VariableState {
    /// What stands for the variable in a launch that names it. Such a launch has no borrow of it.
    pub fn region(&self) -> Region<'_> {
        Region { is_aliased: true, ..Region::whole(&self.allocation, 0) }
    }

    /// Whether the host may know its address.
    #[inline]
    pub fn was_looked_up(&self) -> bool {
        self.was_looked_up.load(SeqCst)
    }

    /// Whether a launch that is about to be queued may leave the variable out of its uses.
    #[inline]
    pub fn skip_tracking(&self) -> bool {
        if !self.has_untracked_reads.load(SeqCst) && !self.is_tracked.load(SeqCst) {
            self.has_untracked_reads.store(true, SeqCst);
        }
        !self.is_tracked.load(SeqCst)
    }

    /// Makes launches track it. Any that did not are among the work that the context has now.
    fn start_tracking(&self) {
        if !self.is_tracked.swap(true, SeqCst) && self.has_untracked_reads.load(SeqCst) {
            let mut work = self.allocation.context().resources().activity.pending_work();
            work.retain(|point| point.event().is_ok());
            self.allocation.tracker.merge_under_lock(work);
        }
    }
}

impl Variable {
    /// # Safety
    ///
    /// `address` is what `find_variable` gave for this module and name.
    pub unsafe fn claim(module: &Module, name: &str, address: u64) -> Result<Self> {
        let state = module.variable_state(module.symbol(name), true);
        if state.has_handle.swap(true, SeqCst) {
            return Err(Error::in_use("another handle of this global is alive"));
        }
        state.start_tracking();
        state.was_looked_up.store(true, SeqCst);
        Ok(Self { state, address, module: module.clone() })
    }

    pub fn context(&self) -> &Context {
        self.module.context()
    }

    /// Its memory, as `len` elements.
    #[inline]
    pub fn region(&self, len: usize) -> Region<'_> {
        let is_aliased = self.module.checks().is_some();
        Region { address: self.address, len, is_aliased, ..self.state.region() }
    }
}

impl Drop for Variable {
    fn drop(&mut self) {
        self.state.has_handle.store(false, SeqCst);
    }
}
