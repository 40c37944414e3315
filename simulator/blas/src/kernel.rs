//! The kernel that runs a job: an empty one in PTX, to which the simulator binds a native body.

use std::ffi::c_void;
use std::ptr::null_mut;

use cuda_sys::*;

use crate::job::Job;
use crate::memory::Memory;
use crate::multiply;
use crate::status::{Result, Status};

type Body = unsafe extern "C" fn(*const Job, &Memory);
type SetBody = unsafe extern "C" fn(CUfunction, Body) -> CUresult;

/// A `cublasLtHandle_t`. It owns its module, so work that outlives its handle is a fault.
pub struct Kernel {
    module: CUmodule,
    function: CUfunction,
}

impl Kernel {
    /// Loads the kernel into the current context. It fails on any driver but the simulator.
    pub fn load() -> Result<Self> {
        let set_body = lazy::symbol("cuSimSetBody").ok_or(Status::NOT_INITIALIZED)?;
        // SAFETY: the simulator defines the function with this type.
        let set_body = unsafe { std::mem::transmute::<*mut c_void, SetBody>(set_body.as_ptr()) };
        let check = |code| if code == CUDA_SUCCESS { Ok(()) } else { Err(Status::NOT_INITIALIZED) };
        let size = size_of::<Job>();
        let ptx = format!(
            ".version 6.0\n.target sm_50\n.address_size 64\n\
             .visible .entry cublasLtMatmul(.param .align 8 .b8 job[{size}]) {{ ret; }}\0"
        );
        let mut module = null_mut();
        // SAFETY: the text ends in a NUL.
        check(unsafe { cuModuleLoadData(&mut module, ptx.as_ptr().cast()) })?;
        let mut kernel = Self { module, function: null_mut() };
        let name = c"cublasLtMatmul".as_ptr();
        // SAFETY: the module is loaded, and the name ends in a NUL.
        check(unsafe { cuModuleGetFunction(&mut kernel.function, module, name) })?;
        // SAFETY: the function's parameter is a job, which is what `run` reads.
        check(unsafe { set_body(kernel.function, run) })?;
        Ok(kernel)
    }

    pub fn launch(&self, mut job: Job, stream: CUstream) -> Result {
        let mut parameters = [(&raw mut job).cast()];
        let parameters = parameters.as_mut_ptr();
        // SAFETY: the function has this one parameter. The simulator checks the stream's handle.
        let code = unsafe {
            cuLaunchKernel(self.function, 1, 1, 1, 1, 1, 1, 0, stream, parameters, null_mut())
        };
        if code == CUDA_SUCCESS { Ok(()) } else { Err(Status::EXECUTION_FAILED) }
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        // SAFETY: the module is this object's own.
        let _ = unsafe { cuModuleUnload(self.module) };
    }
}

/// # Safety
///
/// `job` points to a copy of the bytes of a job.
unsafe extern "C" fn run(job: *const Job, memory: &Memory) {
    // SAFETY: the caller vouches for the bytes, but not for their alignment.
    let job = unsafe { job.read_unaligned() };
    // The simulator has noted a fault when it refused the access.
    let _ = multiply::run(&job, memory);
}
