//! The driver's functions, each resolved on its first call. They exist in both link modes.
//!
//! A linked program does not start if the driver lacks one of its symbols, so call newer functions
//! through this module. With no driver they return `CUDA_ERROR_SHARED_OBJECT_INIT_FAILED`, and with
//! one that lacks the function, `CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND`.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicPtr, Ordering};

pub use functions::*;
use libloading::Library;
use once_cell::sync::OnceCell;

use crate::types::*;

const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

fn library() -> Result<&'static Library, &'static str> {
    static DRIVER: OnceCell<Result<Library, String>> = OnceCell::new();
    // SAFETY: the driver's initialisers ask nothing of the caller, and it is never unloaded.
    let load = || unsafe { Library::new(LIBRARY) }.map_err(|error| error.to_string());
    DRIVER.get_or_init(load).as_ref().map_err(String::as_str)
}

/// Loads the driver now. The error is the system loader's reason.
pub fn load() -> Result<(), &'static str> {
    library().map(drop)
}

/// The address of an exported symbol, for a function that the installed header lacks.
pub fn symbol(name: &str) -> Option<NonNull<c_void>> {
    // SAFETY: the symbol is taken as a bare address, and not used here.
    let address = unsafe { library().ok()?.get::<*mut c_void>(name.as_bytes()) };
    NonNull::new(*address.ok()?)
}

#[cold]
fn resolve(slot: &AtomicPtr<c_void>, name: &str) -> Result<*mut c_void, CUresult> {
    load().map_err(|_| CUDA_ERROR_SHARED_OBJECT_INIT_FAILED)?;
    let address = symbol(name).ok_or(CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND)?.as_ptr();
    slot.store(address, Ordering::Release);
    Ok(address)
}

#[allow(missing_docs, clippy::missing_safety_doc, clippy::too_many_arguments)]
pub(crate) mod functions {
    use super::*;

    macro_rules! functions {
        ($(fn $name:ident($($arg:ident: $ty:ty),* $(,)?) -> $status:ty;)*) => {$(
            #[inline]
            pub unsafe extern "C" fn $name($($arg: $ty),*) -> $status {
                static SLOT: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
                let mut address = SLOT.load(Ordering::Acquire);
                if address.is_null() {
                    match resolve(&SLOT, stringify!($name)) {
                        Ok(resolved) => address = resolved,
                        Err(status) => return status,
                    }
                }
                type Function = unsafe extern "C" fn($($ty),*) -> $status;
                // SAFETY: the header gives the symbol this signature, the library stays loaded, and
                // the caller keeps the function's contract.
                unsafe { std::mem::transmute::<*mut c_void, Function>(address)($($arg),*) }
            }
        )*};
    }
    include!(concat!(env!("OUT_DIR"), "/cuda_functions.rs"));
}
