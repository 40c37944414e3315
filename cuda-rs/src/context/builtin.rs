//! The library's own kernels, which a context loads on first use.

use std::ffi::CStr;

use cuda_sys::{CUfunc_st, CUfunction, CUmod_st};
use once_cell::sync::OnceCell;

use super::{Context, Owned};
use crate::driver::Handle;
use crate::error::Result;
use crate::release::Cost;

type Loaded = (Owned<Handle<CUmod_st>>, Handle<CUfunc_st>);

/// One of the context's `Resources`.
#[derive(Default)]
pub(crate) struct BuiltinKernel(OnceCell<Loaded>);

impl BuiltinKernel {
    /// The kernel, if it has been loaded.
    pub fn get(&self) -> Option<CUfunction> {
        self.0.get().map(|(_, kernel)| kernel.0)
    }

    /// The kernel, if it has been loaded or the context is idle, so that loading stalls nothing.
    pub fn load_if_idle(&self, context: &Context, ptx: &str, name: &CStr) -> Option<CUfunction> {
        if self.get().is_none() && context.resources().activity.running_work().is_none() {
            return self.load(context, ptx, name).ok();
        }
        self.get()
    }

    /// The kernel. Loading it stalls every launch until the context's work has ended. `ptx` ends in
    /// a NUL.
    pub fn load(&self, context: &Context, ptx: &str, name: &CStr) -> Result<CUfunction> {
        assert!(ptx.ends_with('\0'));
        let _current = context.enter()?;
        // SAFETY: both texts end in a NUL. The module is unloaded after the context's last
        // synchronisation, when no graph can be replayed either.
        let (_, kernel) = self.0.get_or_try_init(|| unsafe {
            let module = Handle(get!(cuModuleLoadData(_, ptx.as_ptr().cast()))?);
            let module = context.own(module, Cost::ContextWait, |raw| call!(cuModuleUnload(raw.0)));
            let kernel = get!(cuModuleGetFunction(_, module.0, name.as_ptr()))?;
            Result::<Loaded>::Ok((module, Handle(kernel)))
        })?;
        Ok(kernel.0)
    }
}
