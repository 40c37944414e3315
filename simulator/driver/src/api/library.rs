//! Library management. A library is loaded into a context when that context first needs it, as with
//! a real driver's lazy loading.

use cuda_sys::*;

use super::context::{Blocks, drain_implicitly};
use super::image::{JitOptions, extent, read_file};
use super::lookup::not_simulated;
use crate::ffi::{Out, Text, array};
use crate::library::{Library, compile_for_all};
use crate::state::{Id, current, started};
use crate::{Result, ensure};

// The values of `CUlibraryOption`, which headers before 12.0 lack.
const FUNCTION_AND_DATA_TABLE: u32 = 0;
const BINARY_IS_PRESERVED: u32 = 1;

exports! {
    fn cuLibraryLoadData(
        library: Out<Id>, image: *const u8, jit_options: *const CUjit_option,
        jit_values: *mut usize, jit_count: u32, options: *const u32, _: *const usize, count: u32,
    ) {
        // SAFETY: the caller gave an image, and each list with its length.
        unsafe {
            let jit_options = JitOptions::new(jit_options, jit_values, jit_count)?;
            load(library, extent(image)?, jit_options, array(options, count as usize)?)
        }
    }

    fn cuLibraryLoadFromFile(
        library: Out<Id>, path: Text, jit_options: *const CUjit_option, jit_values: *mut usize,
        jit_count: u32, options: *const u32, _: *const usize, count: u32,
    ) {
        // SAFETY: the caller gave each list with its length.
        let (jit_options, options) = unsafe {
            (JitOptions::new(jit_options, jit_values, jit_count)?, array(options, count as usize)?)
        };
        ensure(!options.contains(&BINARY_IS_PRESERVED))?;
        load(library, &read_file(path)?, jit_options, options)
    }

    fn cuLibraryUnload(library: Id) {
        let mut state = started()?;
        for context in Vec::from_iter(state.library(library)?.modules.keys().copied()) {
            state = drain_implicitly(state, context, Blocks::Caller);
        }
        state.unload_library(library);
        Ok(())
    }

    fn cuLibraryGetKernel(kernel: Out<Id>, library: Id, name: Text) {
        kernel.set(started()?.library(library)?.kernel(name.get()?).ok_or(CUDA_ERROR_NOT_FOUND)?)
    }

    fn cuLibraryGetKernelCount(count: Out<u32>, library: Id) {
        count.set(started()?.library(library)?.kernels.len() as u32)
    }

    fn cuLibraryEnumerateKernels(kernels: Out<Id>, room: u32, library: Id) {
        let mut state = started()?;
        let all = state.library(library)?.kernels.values().copied();
        // SAFETY: the caller gave room for this many.
        unsafe { kernels.set_each(all.take(room as usize)) }
    }

    fn cuLibraryGetModule(module: Out<Id>, library: Id) {
        let (mut state, context) = current()?;
        module.set(state.module_of(library, context)?.0)
    }

    fn cuLibraryGetGlobal(address: Out<u64>, bytes: Out<usize>, library: Id, name: Text) {
        let (mut state, context) = current()?;
        set_range(address, bytes, state.module_of(library, context)?.1.global(&name.lossy()?)?)
    }

    /// It needs a current context only if none has used the library yet.
    fn cuLibraryGetManaged(address: Out<u64>, bytes: Out<usize>, library: Id, name: Text) {
        let is_unused = |it: &Library| it.managed.is_empty() && it.modules.is_empty();
        if is_unused(started()?.library(library)?) {
            let (mut state, context) = current()?;
            state.module_of(library, context)?;
        }
        let found = started()?.library(library)?.managed.get(&name.lossy()?).copied();
        set_range(address, bytes, found.ok_or(CUDA_ERROR_NOT_FOUND)?)
    }

    /// No simulated device has unified function pointers, so no name is found.
    fn cuLibraryGetUnifiedFunction(function: Out<usize>, library: Id, name: Text) {
        function.checked().and(name.get())?;
        started()?.library(library).and(Err(CUDA_ERROR_NOT_FOUND))
    }

    fn cuKernelGetFunction(function: Out<Id>, kernel: Id) {
        let (mut state, context) = current()?;
        function.set(state.function_of(kernel, context)?)
    }

    fn cuKernelGetLibrary(library: Out<Id>, kernel: Id) {
        library.set(started()?.kernel(kernel)?.library)
    }
}

fn load(library: Out<Id>, image: &[u8], jit_options: JitOptions, options: &[u32]) -> Result {
    let (library, devices) = (library.checked()?, started()?.devices);
    for &option in options {
        match option {
            FUNCTION_AND_DATA_TABLE => return not_simulated("a table of unified functions"),
            // A hint that saves memory, which the driver is free to ignore.
            BINARY_IS_PRESERVED => {}
            _ => return Err(CUDA_ERROR_INVALID_VALUE),
        }
    }
    let programs = jit_options.log(compile_for_all(image, devices))?;
    library.set(started()?.load_library(programs))
}

/// Returns the address and size of a global, of which the caller must want at least one.
fn set_range(address: Out<u64>, bytes: Out<usize>, (start, size): (u64, usize)) -> Result {
    ensure(address.is_wanted() || bytes.is_wanted())?;
    address.set_if_wanted(start);
    bytes.set_if_wanted(size);
    Ok(())
}
