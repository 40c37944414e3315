//! Calls NVRTC's library.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::ptr::{null, null_mut};

use nvvm_sys::nvrtc::*;

use crate::program::Target;
use crate::program::tools::{CStrings, Output, without_nul};
use crate::{ComputeCapability, Error, Result, Version};

const NAME: &str = "NVRTC";

/// The arguments of one run of NVRTC.
#[derive(Clone)]
pub(super) struct Invocation<'a> {
    pub name: String,
    pub text: &'a [u8],
    /// The headers in memory, by name.
    pub headers: &'a BTreeMap<String, Vec<u8>>,
    pub options: Vec<String>,
    /// The name expressions.
    pub instances: &'a [String],
}

/// A program that has been compiled.
pub(super) struct Compiled {
    handle: Handle,
    /// The name expressions, at the addresses that NVRTC was given.
    instances: CStrings,
}

/// An NVRTC program. It is null until `nvrtcCreateProgram` has run.
struct Handle(nvrtcProgram);

impl_log_and_drop!(Handle, nvrtcGetProgramLogSize, nvrtcGetProgramLog, nvrtcDestroyProgram);

/// The version of the loaded library.
pub fn version() -> Result<Version> {
    let handle = Handle::loaded()?;
    let mut major = 0;
    let mut minor = 0;
    // SAFETY: the call only writes its outputs.
    unsafe { call_tool!(handle, nvrtcVersion(&mut major, &mut minor)) }?;
    Ok(Version::new(major as u32, minor as u32))
}

/// The newest architecture that NVRTC supports and the target can run.
pub fn nearest(target: Target) -> Result<ComputeCapability> {
    let handle = Handle::loaded()?;
    let mut count = 0;
    // SAFETY: the call only writes its output.
    unsafe { call_tool!(handle, nvrtcGetNumSupportedArchs(&mut count)) }?;
    let mut numbers = vec![0; count as usize];
    // SAFETY: the list has the length that the library gave.
    unsafe { call_tool!(handle, nvrtcGetSupportedArchs(numbers.as_mut_ptr())) }?;
    let known = numbers.iter().map(|&sm| ComputeCapability::from_number(sm as u32));
    target.nearest(NAME, &Vec::from_iter(known))
}

impl Invocation<'_> {
    pub fn run(&self) -> Result<Compiled> {
        let mut handle = Handle::loaded()?;
        let options = CStrings::new(&self.options)?;
        let instances = CStrings::new(self.instances)?;
        let main = CStrings::new([self.text, self.name.as_bytes()])?;
        let [text, name] = main.pointers[..] else { unreachable!() };
        let header_names = CStrings::new(self.headers.keys())?;
        let header_texts = CStrings::new(self.headers.values())?;
        let count = header_names.count();
        let names = header_names.list();
        let texts = header_texts.list();
        // SAFETY: the program is created before it is used, and each list has the length given.
        unsafe {
            call_tool!(handle, nvrtcCreateProgram(&mut handle.0, text, name, count, texts, names))?;
            for &name in &instances.pointers {
                call_tool!(handle, nvrtcAddNameExpression(handle.0, name))?;
            }
            call_tool!(handle, nvrtcCompileProgram(handle.0, options.count(), options.list()))?;
        }
        Ok(Compiled { handle, instances })
    }
}

impl Compiled {
    pub fn log(&self) -> String {
        self.handle.log()
    }

    /// The symbol of each name expression.
    pub fn symbols(&self) -> Result<Vec<String>> {
        let handle = &self.handle;
        let lower = |&name| {
            let mut symbol = null();
            // SAFETY: the program has been compiled with this name, and owns the symbol's text.
            unsafe {
                call_tool!(handle, nvrtcGetLoweredName(handle.0, name, &mut symbol))?;
                Ok(CStr::from_ptr(symbol).to_string_lossy().into())
            }
        };
        self.instances.pointers.iter().map(lower).collect()
    }

    /// One image, except that a cubin is followed by its PTX.
    pub fn images(&self, output: Output) -> Result<Vec<Vec<u8>>> {
        let handle = &self.handle;
        // SAFETY: the program has been compiled, and each buffer has the size that the library gave.
        unsafe {
            let ptx = || fetch_output!(handle, nvrtcGetPTXSize, nvrtcGetPTX).map(without_nul);
            Ok(match output {
                Output::Cubin => {
                    vec![fetch_output!(handle, nvrtcGetCUBINSize, nvrtcGetCUBIN)?, ptx()?]
                }
                #[cfg(linker)]
                Output::Lto => vec![fetch_output!(handle, nvrtcGetLTOIRSize, nvrtcGetLTOIR)?],
                _ => vec![ptx()?],
            })
        }
    }
}

impl Handle {
    fn loaded() -> Result<Self> {
        load().map_err(|reason| Error::no_compiler(NAME, reason))?;
        Ok(Self(null_mut()))
    }

    fn error(&self, call: &'static str, status: nvrtcResult) -> Error {
        // SAFETY: any status is allowed, and the result is a constant string.
        let status = unsafe { CStr::from_ptr(nvrtcGetErrorString(status)) }.to_string_lossy();
        Error::Compile { call, status: status.into(), log: self.log(), hint: String::new() }
    }
}
