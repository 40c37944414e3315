use std::ffi::CStr;
use std::ptr::{null, null_mut};

use nvvm_sys::nvrtc::*;

use super::{Job, OWN_CACHE, Output, Strings, fetch, fetch_log, unavailable, without_nul};
use crate::compile::includes::{self, Includes};
use crate::compile::{Source, Target};
use crate::error::{Error, Result};
use crate::image::text;
use crate::types::{ComputeCapability, Version};

const NAME: &str = "NVRTC";
/// The last releases of CUDA 12 say this of each GPU that 13 drops, and no option stops them.
const OLD_GPU: &str = "nvrtc: warning: Architectures prior to";

struct Unit(nvrtcProgram);

pub fn version() -> Result<Version> {
    let (unit, mut major, mut minor) = (Unit::loaded()?, 0, 0);
    // SAFETY: the call only writes its outputs.
    unsafe { ask!(unit, nvrtcVersion(&mut major, &mut minor)) }?;
    Ok(Version::new(major as u32, minor as u32))
}

pub fn nearest(target: Target) -> Result<ComputeCapability> {
    let (unit, mut count) = (Unit::loaded()?, 0);
    // SAFETY: the list has the length that the library gave.
    let numbers = unsafe {
        ask!(unit, nvrtcGetNumSupportedArchs(&mut count))?;
        let mut numbers = vec![0; count as usize];
        ask!(unit, nvrtcGetSupportedArchs(numbers.as_mut_ptr())).map(|()| numbers)?
    };
    target
        .nearest(NAME, numbers.iter().map(|&number| ComputeCapability::from_number(number as u32)))
}

/// Gives the output asked for, and after a cubin the PTX that it was made of.
pub fn compile(job: &mut Job, source: &Source, output: Output) -> Result<Vec<Vec<u8>>> {
    // NVRTC misreads a header on disk that has a byte-order mark or lone CRs, but it can be given
    // one.
    let more = Includes::outside_toolkit(source).recoded();
    let is_new = |header: &&(String, _)| source.headers.iter().all(|given| given.0 != header.0);
    let headers = source.headers.iter().chain(more.iter().filter(is_new));
    let mut unit = Unit::loaded()?;
    let options = Strings::new(options(job, source, output)?)?;
    let main = Strings::new([&*text_with_defines(source)?, source.label().as_bytes()])?;
    let names = Strings::new(headers.clone().map(|(name, _)| name))?;
    let headers = headers.map(|(_, header)| text::decode(header));
    let (headers, instances) = (Strings::new(headers)?, Strings::new(&source.instances)?);

    // SAFETY: the program is created before it is used, each list has the length given, and each
    // buffer the size that the library gave.
    unsafe {
        let (text, name) = (main.pointers[0], main.pointers[1]);
        ask!(
            unit,
            nvrtcCreateProgram(
                &mut unit.0,
                text,
                name,
                names.count(),
                headers.list(),
                names.list()
            )
        )?;
        instances
            .pointers
            .iter()
            .try_for_each(|&name| ask!(unit, nvrtcAddNameExpression(unit.0, name)))?;
        ask!(unit, nvrtcCompileProgram(unit.0, options.count(), options.list()))?;
        let log = unit.log();
        job.warn(&Vec::from_iter(log.lines().filter(|line| !line.starts_with(OLD_GPU))).join("\n"));

        for (name, &pointer) in source.instances.iter().zip(&instances.pointers) {
            let mut symbol = null();
            ask!(unit, nvrtcGetLoweredName(unit.0, pointer, &mut symbol))?;
            job.names.push((name.clone(), CStr::from_ptr(symbol).to_string_lossy().into()));
        }
        let ptx = || {
            fetch(
                |n| ask!(unit, nvrtcGetPTXSize(unit.0, n)),
                |b| ask!(unit, nvrtcGetPTX(unit.0, b)),
            )
        };
        Ok(match output {
            Output::Cubin => vec![
                fetch(
                    |n| ask!(unit, nvrtcGetCUBINSize(unit.0, n)),
                    |b| ask!(unit, nvrtcGetCUBIN(unit.0, b)),
                )?,
                without_nul(ptx()?),
            ],
            #[cfg(linker)]
            Output::Lto => vec![fetch(
                |n| ask!(unit, nvrtcGetLTOIRSize(unit.0, n)),
                |b| ask!(unit, nvrtcGetLTOIR(unit.0, b)),
            )?],
            _ => vec![without_nul(ptx()?)],
        })
    }
}

/// The compiler splits and unquotes the values of its options, so macros go into the text.
fn text_with_defines(source: &Source) -> Result<Vec<u8>> {
    let mut text = String::new();
    for (name, value) in &source.defines {
        let is_name = !name.is_empty()
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_(),. ".contains(c));
        if !is_name || value.contains(['\n', '\r']) || value.trim_end().ends_with('\\') {
            return Err(Error::invalid(format!(
                "{name:?} as {value:?} is not a macro of one line"
            )));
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
        job.suit_cuda_11()?;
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
    let standard = source.standard.or((!is_given("std")).then_some(17));
    options.extend(standard.map(|year| format!("--std=c++{year:02}")));
    options.extend(job.options.max_registers.map(|count| format!("--maxrregcount={count}")));
    let flags = [
        // It would change the limit for the whole process, and to no effect on this thread.
        (!is_given("modify-stack-limit"), "--modify-stack-limit=false"),
        (version >= OWN_CACHE, "--no-cache"),
        (job.options.fast_math, "--use_fast_math"),
        (job.options.unfused, "--fmad=false"),
        (job.options.line_info, "--generate-line-info"),
        (output == Output::Lto, "--relocatable-device-code=true"),
        (output == Output::Lto, "-dlto"),
    ];
    options.extend(flags.into_iter().filter(|flag| flag.0).map(|flag| flag.1.into()));
    Ok([options, source.raw_options.clone()].concat())
}

impl Unit {
    fn loaded() -> Result<Self> {
        load().map(|_| Self(null_mut())).map_err(unavailable(NAME))
    }

    fn check(&self, call: &'static str, status: nvrtcResult) -> Result<()> {
        if status == NVRTC_SUCCESS {
            return Ok(());
        }
        // SAFETY: any status is allowed, and the result is a constant string.
        let status =
            unsafe { CStr::from_ptr(nvrtcGetErrorString(status)) }.to_string_lossy().into();
        let log = self.log();
        let hint = match () {
            () if log.contains("cannot open source file")
                || log.contains("could not open source file") =>
            {
                "NVRTC has no host headers: use the likes of <cuda/std/cstdint>. Give your own by \
                 `Source::header` or `Source::include_dir`."
            }
            () => "",
        };
        Err(Error::Compile { call, status, log, hint: hint.into() })
    }

    fn log(&self) -> String {
        // SAFETY: a null program is refused, and the buffer has the size that the library gave.
        unsafe {
            fetch_log(
                |n| nvrtcGetProgramLogSize(self.0, n) == NVRTC_SUCCESS,
                |b| nvrtcGetProgramLog(self.0, b) == NVRTC_SUCCESS,
            )
        }
    }
}

impl Drop for Unit {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: the program is ours, and is not used again.
            let _ = unsafe { nvrtcDestroyProgram(&mut self.0) };
        }
    }
}
