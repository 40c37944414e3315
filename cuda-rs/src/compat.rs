//! All that differs between versions of the header or of the driver.

use std::ffi::c_void;

use cuda_sys::{CUcontext, CUdevice, CUfunction, CUresult};
use once_cell::sync::Lazy;

use crate::driver::check;
use crate::image::Slot;
use crate::{Code, Error, Result};

/// Creates a context and pushes it on this thread's stack.
pub(crate) fn create_context(device: CUdevice) -> Result<CUcontext> {
    // SAFETY: null asks for no further parameters.
    #[cfg(cuda_13)]
    return unsafe { get!(cuCtxCreate(_, std::ptr::null_mut(), 0, device)) };
    // SAFETY: the call only writes its output.
    #[cfg(not(cuda_13))]
    return unsafe { get!(cuCtxCreate(_, 0, device)) };
}

type GetParamInfo = unsafe extern "C" fn(CUfunction, usize, *mut usize, *mut usize) -> CUresult;

/// Drivers have it from 12.4 on, whichever header we were built with.
static GET_PARAM_INFO: Lazy<Option<GetParamInfo>> = Lazy::new(|| {
    let address = cuda_sys::lazy::symbol("cuFuncGetParamInfo")?;
    // SAFETY: every header that has the function gives it this signature.
    Some(unsafe { std::mem::transmute::<*mut c_void, GetParamInfo>(address.as_ptr()) })
});

pub(crate) fn driver_knows_parameters() -> bool {
    GET_PARAM_INFO.is_some()
}

/// A kernel's parameters, if [the driver knows them](driver_knows_parameters).
///
/// # Safety
///
/// `function` is a live kernel of the current context.
pub(crate) unsafe fn parameters(function: CUfunction) -> Result<Vec<Slot>> {
    let call = "cuFuncGetParamInfo";
    let get = GET_PARAM_INFO.ok_or(Error::Driver { call, code: Code::NOT_SUPPORTED })?;
    let mut slots = Vec::new();
    loop {
        let mut slot = Slot { offset: 0, size: 0 };
        // SAFETY: the caller vouches for `function`, and both outputs are valid for writes.
        let status = unsafe { get(function, slots.len(), &mut slot.offset, &mut slot.size) };
        match check(call, status) {
            Ok(()) => slots.push(slot),
            Err(error) if error.is(Code::INVALID_VALUE) => return Ok(slots),
            Err(error) => return Err(error),
        }
    }
}
