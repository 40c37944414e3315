use std::ffi::CStr;

use nvvm_sys::*;

use super::Compiled;
use crate::driver::{c_string, text_in};
use crate::{ComputeCapability, Error, Result};

struct Program(nvvmProgram);

pub(super) fn compile(name: &CStr, ir: &[u8], target: ComputeCapability) -> Result<Compiled> {
    load().map_err(|reason| Error::NoCompiler { compiler: "libNVVM", reason: reason.into() })?;
    let mut program = Program(std::ptr::null_mut());
    let arch = c_string(&format!("-arch=compute_{}{}", target.major, target.minor))?;
    let mut options = [arch.as_ptr()];
    // libNVVM's parser reads on to a NUL, whatever length it is given.
    let ir = [ir, b"\0"].concat();

    // SAFETY: the program is created before it is used, and each pointer is valid for its length.
    unsafe {
        let status = nvvmCreateProgram(&mut program.0);
        program.check("nvvmCreateProgram", status)?;
        let status =
            nvvmAddModuleToProgram(program.0, ir.as_ptr().cast(), ir.len() - 1, name.as_ptr());
        program.check("nvvmAddModuleToProgram", status)?;

        // Old releases exit on some faulty IR unless it is verified first. For the targets that new
        // ones added, it is verifying that can abort, and compiling that is safe.
        if target.major < 10 {
            program.check(
                "nvvmVerifyProgram",
                nvvmVerifyProgram(program.0, 1, options.as_mut_ptr()),
            )?;
        }
        program
            .check("nvvmCompileProgram", nvvmCompileProgram(program.0, 1, options.as_mut_ptr()))?;

        let mut size = 0;
        program
            .check("nvvmGetCompiledResultSize", nvvmGetCompiledResultSize(program.0, &mut size))?;
        let mut ptx = vec![0u8; size];
        let status = nvvmGetCompiledResult(program.0, ptx.as_mut_ptr().cast());
        program.check("nvvmGetCompiledResult", status)?;
        Ok(Compiled { ptx: text_in(&ptx), log: program.log() })
    }
}

impl Program {
    fn check(&self, call: &'static str, status: nvvmResult) -> Result<()> {
        if status == NVVM_SUCCESS {
            return Ok(());
        }
        // SAFETY: any status is allowed, and the result is null or a constant string.
        let name = unsafe { nvvmGetErrorString(status).as_ref().map(|name| CStr::from_ptr(name)) };
        let status = name.map_or(format!("status {}", status.0), |n| n.to_string_lossy().into());
        Err(Error::Compile { call, status, log: self.log() })
    }

    fn log(&self) -> String {
        let mut size = 0;
        // SAFETY: a null program is refused, and the buffer has the size that the library gave.
        unsafe {
            let _ = nvvmGetProgramLogSize(self.0, &mut size);
            let mut log = vec![0u8; size + 1];
            let _ = nvvmGetProgramLog(self.0, log.as_mut_ptr().cast());
            text_in(&log).trim_end().into()
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: the program is ours, and is not used again.
            let _ = unsafe { nvvmDestroyProgram(&mut self.0) };
        }
    }
}
