use std::ffi::{CStr, CString};
use std::ptr::{null, null_mut};

use nvvm_sys::nvrtc::*;

use super::Compiled;
use crate::driver::{c_string, text_in};
use crate::{ComputeCapability, Error, Result};

const COMPILER: &str = "NVRTC";

struct Program(nvrtcProgram);

pub(super) fn compile(name: &CStr, text: &[u8], target: ComputeCapability) -> Result<Compiled> {
    let toolkit =
        load().map_err(|reason| Error::NoCompiler { compiler: COMPILER, reason: reason.into() })?;
    let mut program = Program(null_mut());
    let ComputeCapability { major, minor } = program.nearest_target(target)?;
    let mut options = vec![c_string(&format!("--gpu-architecture=compute_{major}{minor}"))?];
    for dir in toolkit.map(|toolkit| toolkit.include_dirs()).unwrap_or_default() {
        options.push(c_string(&format!("--include-path={}", dir.display()))?);
    }
    let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
    let text = CString::new(text).map_err(|error| Error::image(error.to_string()))?;

    // SAFETY: the program is created before it is used, and each pointer is valid for its length.
    unsafe {
        let status =
            nvrtcCreateProgram(&mut program.0, text.as_ptr(), name.as_ptr(), 0, null(), null());
        program.check("nvrtcCreateProgram", status)?;
        let status = nvrtcCompileProgram(program.0, options.len() as i32, options.as_ptr());
        program.check("nvrtcCompileProgram", status)?;

        let mut size = 0;
        program.check("nvrtcGetPTXSize", nvrtcGetPTXSize(program.0, &mut size))?;
        let mut ptx = vec![0u8; size];
        program.check("nvrtcGetPTX", nvrtcGetPTX(program.0, ptx.as_mut_ptr().cast()))?;
        Ok(Compiled { ptx: text_in(&ptx), log: program.log() })
    }
}

impl Program {
    /// The newest target of the compiler's that a device of this capability can run.
    fn nearest_target(&self, target: ComputeCapability) -> Result<ComputeCapability> {
        let mut count = 0;
        // SAFETY: the list has the length that the library gave.
        let numbers = unsafe {
            self.check("nvrtcGetNumSupportedArchs", nvrtcGetNumSupportedArchs(&mut count))?;
            let mut numbers = vec![0; count as usize];
            self.check("nvrtcGetSupportedArchs", nvrtcGetSupportedArchs(numbers.as_mut_ptr()))?;
            numbers
        };
        let known = numbers.iter().map(|&number| ComputeCapability::from_number(number as u32));
        let oldest = known.clone().min().unwrap_or(target);
        (known.filter(|&known| known <= target).max()).ok_or(Error::TargetTooOld {
            compiler: COMPILER,
            target,
            oldest,
        })
    }

    fn check(&self, call: &'static str, status: nvrtcResult) -> Result<()> {
        if status == NVRTC_SUCCESS {
            return Ok(());
        }
        // SAFETY: any status is allowed, and the result is a constant string.
        let status =
            unsafe { CStr::from_ptr(nvrtcGetErrorString(status)) }.to_string_lossy().into();
        Err(Error::Compile { call, status, log: self.log() })
    }

    fn log(&self) -> String {
        let mut size = 0;
        // SAFETY: a null program is refused, and the buffer has the size that the library gave.
        unsafe {
            let _ = nvrtcGetProgramLogSize(self.0, &mut size);
            let mut log = vec![0u8; size + 1];
            let _ = nvrtcGetProgramLog(self.0, log.as_mut_ptr().cast());
            text_in(&log).trim_end().into()
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: the program is ours, and is not used again.
            let _ = unsafe { nvrtcDestroyProgram(&mut self.0) };
        }
    }
}
