//! Lists a module's kernels, which drivers can from 12.4 on, whichever header we were built with.

use std::ffi::{CStr, c_char};

use cuda_sys::{CUfunction, CUmodule, CUresult};

use super::look_up;
use crate::driver::{check, permit};
use crate::error::Result;

type GetCount = unsafe extern "C" fn(*mut u32, CUmodule) -> CUresult;
type Enumerate = unsafe extern "C" fn(*mut CUfunction, u32, CUmodule) -> CUresult;
type GetName = unsafe extern "C" fn(*mut *const c_char, CUfunction) -> CUresult;

fn functions() -> Option<(GetCount, Enumerate, GetName)> {
    // SAFETY: every header that has these functions gives them these signatures.
    unsafe {
        let get_count = look_up("cuModuleGetFunctionCount")?;
        let enumerate = look_up("cuModuleEnumerateFunctions")?;
        Some((get_count, enumerate, look_up("cuFuncGetName")?))
    }
}

/// The symbols of a module's kernels, or none if the driver cannot tell them.
///
/// # Safety
///
/// `module` is a live module of the current context.
pub unsafe fn kernel_symbols(module: CUmodule) -> Result<Vec<String>> {
    let Some((get_count, enumerate, get_name)) = functions() else { return Ok(Vec::new()) };
    permit("cuModuleGetFunctionCount")?;
    let mut count = 0;
    // SAFETY: the caller vouches for the module, and the call only writes its output.
    check("cuModuleGetFunctionCount", unsafe { get_count(&mut count, module) })?;
    if count == 0 {
        return Ok(Vec::new());
    }
    let mut kernels = vec![std::ptr::null_mut(); count as usize];
    // SAFETY: as above, and `kernels` has room for `count` handles.
    check("cuModuleEnumerateFunctions", unsafe { enumerate(kernels.as_mut_ptr(), count, module) })?;

    let mut symbols = Vec::new();
    for kernel in kernels {
        let mut name = std::ptr::null();
        // SAFETY: the kernel lives as long as the module, and the call only writes its output.
        check("cuFuncGetName", unsafe { get_name(&mut name, kernel) })?;
        // SAFETY: the driver has given a NUL-terminated name, which lives as long as the module.
        symbols.push(unsafe { CStr::from_ptr(name) }.to_string_lossy().into_owned());
    }
    Ok(symbols)
}
