//! Compiles CUDA C++ with NVRTC.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::path::Path;
use std::ptr::{null, null_mut};

use nvvm_sys::nvrtc::*;
use sha2::{Digest, Sha256};

use super::{CStrings, Job, Output, USES_DRIVER_CACHE, precompiled, unavailable, without_nul};
use crate::compile::includes::{self, Includes};
use crate::compile::preamble::Preamble;
use crate::compile::source::in_file;
use crate::compile::{Source, Target, standard};
use crate::error::{Error, Result};
use crate::image::compiled::join;
use crate::image::text;
use crate::types::{ComputeCapability, Version};

const NAME: &str = "NVRTC";
/// Late CUDA 12 releases give this warning for each GPU that CUDA 13 drops. No option silences it.
const DEPRECATION: &str = "nvrtc: warning: Architectures prior to";

/// The first version that can precompile headers.
const PRECOMPILES: Version = Version::new(12, 8);
/// The name of the header that is included ahead of a source.
const PRELUDE: &str = "cuda-rs/prelude.h";

/// A source, with what it is given beyond its own text.
pub(super) struct Input<'a> {
    pub source: &'a Source,
    /// The user's headers on disk.
    pub includes: &'a Includes,
    /// Our own headers, by name.
    pub supplied: BTreeMap<String, Vec<u8>>,
    /// The text to compile ahead of the source.
    pub prelude: String,
}

/// The arguments of one run of NVRTC, apart from the source's own text.
#[derive(Clone)]
struct Invocation<'a> {
    source: &'a Source,
    headers: BTreeMap<String, Vec<u8>>,
    options: Vec<String>,
}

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

/// Whether a log says that the source holds functions or variables for the host.
pub(super) fn found_host_code(log: &str) -> bool {
    log.contains("not allowed in JIT mode")
}

/// Compiles one source. It returns one image, except that a cubin is followed by its PTX.
pub(super) fn compile(
    job: &mut Job,
    input: &Input,
    preamble: &Preamble,
    output: Output,
) -> Result<Vec<Vec<u8>>> {
    let Input { source, includes, supplied, prelude } = input;
    // NVRTC misreads a header on disk that has a byte-order mark or lone CRs, so such a header is
    // decoded here and passed in memory. The user's own in-memory headers take precedence.
    let mut headers = supplied.clone();
    headers.extend(includes.replacements());
    for (name, header) in source.cpp.headers.iter().rev() {
        headers.insert(name.clone(), text::decode(header).map_err(|error| in_file(name, error))?);
    }
    let plain = Invocation { source, headers, options: options(job, source, output)? };
    let (defines, contents) = (source.defines()?, source.contents()?);

    // Line numbers and relocatable code name the source that the headers were first compiled in,
    // and a raw option may ask for either.
    let can_precompile = !preamble.text.is_empty()
        && version()? >= PRECOMPILES
        && output != Output::Lto
        && !job.options.line_info
        && source.split_raw_options().1.is_empty();
    // `#line` turns precompiling off, so here the macros go into the prelude.
    let precompiling = can_precompile.then(|| plain.clone().prelude(prelude.clone() + &defines));
    let with_headers = precompiling.map(|it| it.run_precompiled(input, preamble, &contents));
    let (handle, instances) = match with_headers.flatten() {
        Some(result) => result?,
        None => {
            let line = if defines.is_empty() { "" } else { "#line 1\n" };
            let text = [defines.as_bytes(), line.as_bytes(), &contents].concat();
            plain.prelude(prelude.clone()).run(&text, &source.cpp.instances)?
        }
    };

    // SAFETY: the program has been compiled with these names, and each buffer has the size that the
    // library gave.
    unsafe {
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

impl Invocation<'_> {
    fn prelude(mut self, text: String) -> Self {
        if !text.is_empty() {
            self.headers.insert(PRELUDE.into(), text.into());
            self.options.insert(0, format!("--pre-include={PRELUDE}"));
        }
        self
    }

    /// Compiles a text. It returns the program, and the names as they were given to it.
    fn run(&self, text: &[u8], instances: &[String]) -> Result<(Handle, CStrings)> {
        let mut handle = Handle::loaded()?;
        let (options, instances) = (CStrings::new(&self.options)?, CStrings::new(instances)?);
        let main = CStrings::new([text, self.source.label().as_bytes()])?;
        let names = CStrings::new(self.headers.keys())?;
        let texts = CStrings::new(self.headers.values())?;
        // SAFETY: the program is created before it is used, and each list has the length given.
        unsafe {
            let (text, name, count) = (main.pointers[0], main.pointers[1], names.count());
            let (texts, names) = (texts.list(), names.list());
            call_tool!(handle, nvrtcCreateProgram(&mut handle.0, text, name, count, texts, names))?;
            for &name in &instances.pointers {
                call_tool!(handle, nvrtcAddNameExpression(handle.0, name))?;
            }
            call_tool!(handle, nvrtcCompileProgram(handle.0, options.count(), options.list()))?;
        }
        Ok((handle, instances))
    }

    /// As [`run`](Self::run), with the preamble's headers precompiled. `None` if they are not.
    fn run_precompiled(
        &self,
        input: &Input,
        preamble: &Preamble,
        text: &[u8],
    ) -> Option<Result<(Handle, CStrings)>> {
        let folder = Path::new(&self.source.name).with_file_name("");
        let headers = join(self.headers.iter().map(|(name, text)| join([name.as_bytes(), text])));
        let (options, folder) = (join(&self.options), folder.as_os_str().as_encoded_bytes());
        let key =
            Sha256::digest(join([preamble.text.as_bytes(), folder, &headers, &options])).into();
        let with = |option| {
            let mut extended = self.clone();
            extended.options.extend([option, "--pch-messages=false".into()]);
            extended
        };

        let list = || {
            let opening = Source { bytes: preamble.text.clone().into(), ..self.source.clone() };
            Includes::with_supplied(&opening, &input.prelude, &input.supplied)
        };
        let mut fault = None;
        let create = |path: &str| {
            // The file is written at the first declaration. This one then fails, which saves
            // generating code for the headers.
            let text = format!("{}static_assert(false, \"\");\n", preamble.text);
            let result = with(format!("--create-pch={path}")).run(text.as_bytes(), &[]);
            let Err(error) = result else { return false };
            let Error::Compile { log, .. } = &error else { return false };
            // A header's warning would be missing from the log of each source that used the file.
            let is_warning = |line: &str| line.contains("arning") && !line.starts_with(DEPRECATION);
            let is_clean = log.contains("\n1 error detected") && !log.lines().any(is_warning);
            fault = (found_host_code(log) || standard::is_missing_in(log)).then_some(error);
            is_clean
        };
        let Some(file) = precompiled::get_or_create(key, list, create) else {
            // The whole source would take as long to fail in the same way.
            return fault.map(Err);
        };

        let result =
            with(format!("--use-pch={}", file.path())).run(text, &self.source.cpp.instances);
        let is_unused = |log: &str| log.contains("precompiled header") || log.contains("PCH");
        let has_failed = match &result {
            Ok((handle, _)) => is_unused(&handle.log()),
            Err(error) => is_unused(&error.to_string()),
        };
        if has_failed {
            precompiled::refuse(key);
        }
        (!has_failed).then_some(result)
    }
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
    options.extend(source.standard_option());
    options.extend(job.options.max_registers.map(|count| format!("--maxrregcount={count}")));
    let flags = [
        // NVRTC would raise the process's stack limit, which does not affect this thread anyway.
        (!source.has_raw_option("modify-stack-limit"), "--modify-stack-limit=false"),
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
        Error::Compile { call, status: status.into(), log: self.log(), hint: String::new() }
    }
}
