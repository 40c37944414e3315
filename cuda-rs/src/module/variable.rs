//! Finds a module's variable, and lets one handle at a time have its memory.

use std::sync::Arc;

use super::Module;
use crate::context::Context;
use crate::driver::{c_string, lock};
use crate::error::{Code, Error, Result};
use crate::memory::{Allocation, Kind, Owner, Region, SharedAllocation};

/// The exclusive use of a variable, whatever its type.
#[derive(Debug)]
pub(super) struct Variable {
    /// `Some` until it goes back to the module, which keeps its tracker for the next handle.
    allocation: Option<SharedAllocation>,
    module: Module,
}

impl Module {
    /// The address and size of the variable of this name.
    pub(super) fn find_variable(&self, name: &str) -> Result<(u64, usize)> {
        // The driver trusts the formats of `printf` that the checks have verified.
        if self.checks().is_some() && self.symbol(name).contains(cuda_ptx::check::PREFIX) {
            return Err(self.no_such_global(name));
        }
        let (c_name, _current) = (c_string(self.symbol(name))?, self.context().enter()?);
        let mut bytes = 0;
        // SAFETY: `self` keeps the module alive, and the name is NUL-terminated.
        let found = unsafe { get!(cuModuleGetGlobal(_, &mut bytes, self.raw(), c_name.as_ptr())) };
        let missing = || self.no_such_global(name);
        Ok((found.map_err(|error| error.when(Code::NOT_FOUND, missing))?, bytes))
    }
}

impl Variable {
    /// # Safety
    ///
    /// `address` is what `find_variable` gave for this module.
    pub unsafe fn claim(module: &Module, address: u64) -> Result<Self> {
        let kind = Kind::Global(Arc::downgrade(&module.0) as _);
        // SAFETY: the caller vouches for the address. The allocation is held by the module, or
        // together with a handle of the module.
        let adopt =
            || Some(unsafe { Allocation::new(module.context(), address, kind, Owner::new(())) });
        let allocation = lock(&module.0.globals).entry(address).or_insert_with(adopt).take();
        if allocation.is_none() {
            return Err(Error::in_use("another handle of this global is alive"));
        }
        Ok(Self { allocation, module: module.clone() })
    }

    pub fn context(&self) -> &Context {
        self.module.context()
    }

    /// Its memory, as `len` elements.
    #[inline]
    pub fn region(&self, len: usize) -> Region<'_> {
        Region::whole(self.allocation.as_ref().expect("it is taken only in `drop`"), len)
    }
}

impl Drop for Variable {
    fn drop(&mut self) {
        let address = self.region(0).address;
        lock(&self.module.0.globals).insert(address, self.allocation.take());
    }
}
