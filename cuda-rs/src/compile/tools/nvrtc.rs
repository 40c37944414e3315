//! Compiles CUDA C++ with NVRTC.

use std::ffi::CStr;
use std::ptr::{null, null_mut};

use nvvm_sys::nvrtc::*;

use super::{CStrings, Job, Output, USES_DRIVER_CACHE, unavailable, without_nul};
use crate::compile::includes::{self, Includes};
use crate::compile::source::in_file;
use crate::compile::{Source, Target};
use crate::error::{Error, Result};
use crate::image::text;
use crate::types::{ComputeCapability, Version};

const NAME: &str = "NVRTC";
/// Late CUDA 12 releases give this warning for each GPU that CUDA 13 drops. No option silences it.
const DEPRECATION: &str = "nvrtc: warning: Architectures prior to";

const NO_HEADER: &str = "NVRTC has no host headers: use those of libcu++, such as \
    <cuda/std/cstdint>. Supply your own headers with `Source::header` or `Source::include_dir`.";

/// An NVRTC program. It is null until `nvrtcCreateProgram` has run.
struct Handle(nvrtcProgram);

impl_log_and_drop!(Handle, nvrtcGetProgramLogSize, nvrtcGetProgramLog, nvrtcDestroyProgram);

/// The version of the loaded library.
pub fn version() -> Result<Version> {
    let (handle, mut major, mut minor) = (Handle::loaded()?, 0, 0);
    // SAFETY: the call only writes its outputs.
    unsafe { call_tool!(handle, nvrtcVersion(&mut major, &mut minor)) }?;
    Ok(Version::new(major as u32, minor as u32))
}

/// The newest architecture that NVRTC supports and the target can run.
pub fn nearest(target: Target) -> Result<ComputeCapability> {
    let (handle, mut count) = (Handle::loaded()?, 0);
    // SAFETY: the call only writes its output.
    unsafe { call_tool!(handle, nvrtcGetNumSupportedArchs(&mut count)) }?;
    let mut numbers = vec![0; count as usize];
    // SAFETY: the list has the length that the library gave.
    unsafe { call_tool!(handle, nvrtcGetSupportedArchs(numbers.as_mut_ptr())) }?;
    target.nearest(NAME, numbers.iter().map(|&sm| ComputeCapability::from_number(sm as u32)))
}

/// Compiles one source. It returns one image, except that a cubin is followed by its PTX.
pub fn compile(job: &mut Job, source: &Source, output: Output) -> Result<Vec<Vec<u8>>> {
    // NVRTC misreads a header on disk that has a byte-order mark or lone CRs, so such a header is
    // decoded here and passed in memory. The user's own in-memory headers take precedence.
    let mut headers = Includes::outside_toolkit(source).replacements();
    for (name, header) in source.cpp.headers.iter().rev() {
        headers.insert(name.clone(), text::decode(header).map_err(|error| in_file(name, error))?);
    }
    let mut handle = Handle::loaded()?;
    let options = CStrings::new(options(job, source, output)?)?;
    let main = CStrings::new([&*text_with_defines(source)?, source.label().as_bytes()])?;
    let (names, texts) = (CStrings::new(headers.keys())?, CStrings::new(headers.values())?);
    let instances = CStrings::new(&source.cpp.instances)?;

    // SAFETY: the program is created before it is used, each list has the length given, and each
    // buffer the size that the library gave.
    unsafe {
        let (text, name, count) = (main.pointers[0], main.pointers[1], names.count());
        let (texts, names) = (texts.list(), names.list());
        call_tool!(handle, nvrtcCreateProgram(&mut handle.0, text, name, count, texts, names))?;
        for &name in &instances.pointers {
            call_tool!(handle, nvrtcAddNameExpression(handle.0, name))?;
        }
        call_tool!(handle, nvrtcCompileProgram(handle.0, options.count(), options.list()))?;
        let log = handle.log();
        let warnings = Vec::from_iter(log.lines().filter(|line| !line.starts_with(DEPRECATION)));
        job.warn(&warnings.join("\n"));

        for (name, &pointer) in source.cpp.instances.iter().zip(&instances.pointers) {
            let mut symbol = null();
            call_tool!(handle, nvrtcGetLoweredName(handle.0, pointer, &mut symbol))?;
            job.names.push((name.clone(), CStr::from_ptr(symbol).to_string_lossy().into()));
        }
        let ptx = || fetch_output!(handle, nvrtcGetPTXSize, nvrtcGetPTX).map(without_nul);
        Ok(match output {
            Output::Cubin => vec![fetch_output!(handle, nvrtcGetCUBINSize, nvrtcGetCUBIN)?, ptx()?],
            #[cfg(linker)]
            Output::Lto => vec![fetch_output!(handle, nvrtcGetLTOIRSize, nvrtcGetLTOIR)?],
            _ => vec![ptx()?],
        })
    }
}

/// The source, preceded by its macros. They cannot be `-D` options, because NVRTC splits and
/// unquotes the value of an option.
fn text_with_defines(source: &Source) -> Result<Vec<u8>> {
    let mut text = String::new();
    for (name, value) in &source.cpp.defines {
        let is_name = !name.is_empty()
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_(),. ".contains(c));
        if !is_name || value.contains(['\n', '\r']) || value.trim_end().ends_with('\\') {
            let reason = format!("{name:?} as {value:?} is not a macro of one line");
            return Err(Error::invalid(reason));
        }
        text += &format!("#define {name} {value}\n");
    }
    if !text.is_empty() {
        text += "#line 1\n";
    }
    Ok([text.as_bytes(), &source.contents()?].concat())
}

fn options(job: &Job, source: &Source, output: Output) -> Result<Vec<String>> {
    let version = version()?;
    if version.major < 12 {
        job.check_for_cuda_11()?;
    }
    let kind = if output == Output::Cubin { "sm" } else { "compute" };
    let mut options = vec![format!("--gpu-architecture={kind}_{}", job.arch())];
    for dir in source.search_dirs().into_iter().chain(includes::toolkit_dirs()) {
        let not_text = || Error::invalid(format!("the folder {} has no UTF-8 name", dir.display()));
        options.push(format!("--include-path={}", dir.to_str().ok_or_else(not_text)?));
    }
    let is_given = |prefix: &str| {
        source.raw_options.iter().any(|raw| raw.trim_start_matches('-').starts_with(prefix))
    };
    let standard = source.cpp.standard.or((!is_given("std")).then_some(17));
    options.extend(standard.map(|year| format!("--std=c++{year:02}")));
    options.extend(job.options.max_registers.map(|count| format!("--maxrregcount={count}")));
    let flags = [
        // NVRTC would raise the process's stack limit, which does not affect this thread anyway.
        (!is_given("modify-stack-limit"), "--modify-stack-limit=false"),
        (version >= USES_DRIVER_CACHE, "--no-cache"),
        (job.options.fast_math, "--use_fast_math"),
        (job.options.unfused, "--fmad=false"),
        (job.options.line_info, "--generate-line-info"),
        (output == Output::Lto, "--relocatable-device-code=true"),
        (output == Output::Lto, "-dlto"),
    ];
    options.extend(flags.into_iter().filter(|flag| flag.0).map(|flag| flag.1.into()));
    Ok([options, source.raw_options.clone()].concat())
}

impl Handle {
    fn loaded() -> Result<Self> {
        load().map(|_| Self(null_mut())).map_err(|reason| unavailable(NAME, reason))
    }

    fn error(&self, call: &'static str, status: nvrtcResult) -> Error {
        // SAFETY: any status is allowed, and the result is a constant string.
        let status = unsafe { CStr::from_ptr(nvrtcGetErrorString(status)) }.to_string_lossy();
        let log = self.log();
        let hint = if log.contains("not open source file") { NO_HEADER } else { "" };
        Error::Compile { call, status: status.into(), log, hint: hint.into() }
    }
}
