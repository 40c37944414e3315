//! Links device code, and compiles PTX to cubins, with nvJitLink.

use cuda_toolkit::Toolkit;
use nvvm_sys::nvjitlink::*;

use super::{CStrings, Job, Output, Piece, USES_DRIVER_CACHE, flags, without_nul};
use crate::image::{Architecture, Format, architectures, host_object};
use crate::{ComputeCapability, Error, Result};

const ON_STDERR: &str =
    "This release of nvJitLink writes the cause, such as an undefined symbol, to standard error.";

/// The status names, in order of value. The library has no function that names a status, and older
/// headers lack the later ones.
const STATUSES: &str = "SUCCESS UNRECOGNIZED_OPTION MISSING_ARCH INVALID_INPUT PTX_COMPILE \
    NVVM_COMPILE INTERNAL THREADPOOL UNRECOGNIZED_INPUT FINALIZE NULL_INPUT INCOMPATIBLE_OPTIONS \
    INCORRECT_INPUT_TYPE ARCH_MISMATCH OUTDATED_LIBRARY MISSING_FATBIN UNRECOGNIZED_ARCH \
    UNSUPPORTED_ARCH LTO_NOT_ENABLED";

struct Linker(nvJitLinkHandle);

impl_log_and_drop!(Linker, nvJitLinkGetErrorLogSize, nvJitLinkGetErrorLog, nvJitLinkDestroy);

/// Links named pieces of PTX, cubins, fatbins, LTO-IR, object files and static libraries. Only
/// LTO-IR alone can give PTX.
pub fn link(job: &mut Job, pieces: &[Piece], output: Output) -> Result<Vec<u8>> {
    let version =
        load().map_err(|reason| Error::no_compiler("nvJitLink", reason))?.map(Toolkit::version);
    // nvJitLink cannot list the architectures that it supports.
    let is_cuda_13 = version.is_some_and(|version| version.major >= 13);
    let oldest = ComputeCapability::from_number(if is_cuda_13 { 75 } else { 50 });
    let target = job.target.capability;
    if target < oldest {
        return Err(Error::TargetTooOld { compiler: "nvJitLink", target, oldest });
    }
    let kind = |bytes: &[u8]| match Format::of(bytes) {
        Ok(Format::Text) => NVJITLINK_INPUT_PTX,
        Ok(Format::Cubin) => NVJITLINK_INPUT_CUBIN,
        Ok(Format::Fatbin) => NVJITLINK_INPUT_FATBIN,
        Ok(Format::Archive) => NVJITLINK_INPUT_LIBRARY,
        _ => NVJITLINK_INPUT_LTOIR,
    };
    let mut options = vec![format!("-arch=sm_{}", job.arch())];
    let pieces = unpack(pieces)?;
    // A fatbin with no cubin or PTX for the target may have LTO-IR for it.
    let needs_lto = |bytes: &[u8]| match kind(bytes) {
        NVJITLINK_INPUT_FATBIN => {
            let all = architectures(bytes).unwrap_or_default();
            !all.iter().any(|code| code.suits(target))
        }
        other => other == NVJITLINK_INPUT_LTOIR,
    };
    let is_lto = pieces.iter().any(|(_, bytes)| needs_lto(bytes));
    if is_lto {
        options.extend(job.float_options());
    }
    options.extend(flags([
        (is_lto, "-lto"),
        (version >= Some(USES_DRIVER_CACHE), "-no-cache"),
        (output == Output::Ptx, "-ptx"),
        (job.options.unfused, "-Xptxas=--fmad=false"),
        (job.options.line_info, "-lineinfo"),
    ]));
    options.extend(job.options.max_registers.map(|count| format!("-maxrregcount={count}")));
    let options = CStrings::new(options.iter().chain(&job.options.link_options))?;

    // nvJitLink reads PTX up to a NUL, and may use a piece and its name until the link is complete.
    let terminated = Vec::from_iter(pieces.iter().map(|(_, code)| [code, &[0][..]].concat()));
    let names = CStrings::new(pieces.iter().map(|(name, _)| name))?;

    let mut linker = Linker(std::ptr::null_mut());
    // SAFETY: the linker is created before it is used, each list and piece has the length given,
    // and each buffer the size that the library gave.
    unsafe {
        call_tool!(linker, nvJitLinkCreate(&mut linker.0, options.count() as u32, options.list()))?;
        for (index, (_, bytes)) in pieces.iter().enumerate() {
            let kind = kind(bytes);
            let data = terminated[index].as_ptr().cast();
            let size = bytes.len() + usize::from(kind == NVJITLINK_INPUT_PTX);
            call_tool!(linker, nvJitLinkAddData(linker.0, kind, data, size, names.pointers[index]))
                .map_err(|error| with_architectures(error, bytes, job))?;
        }
        call_tool!(linker, nvJitLinkComplete(linker.0))?;
        job.warn(&linker.log());

        let linked = match output {
            Output::Ptx => fetch_output!(linker, nvJitLinkGetLinkedPtxSize, nvJitLinkGetLinkedPtx)
                .map(without_nul),
            _ => fetch_output!(linker, nvJitLinkGetLinkedCubinSize, nvJitLinkGetLinkedCubin),
        }?;
        // Some releases report an undefined symbol only in the log.
        if linked.is_empty() {
            return Err(linker.error("nvJitLinkComplete", NVJITLINK_ERROR_INTERNAL));
        }
        Ok(linked)
    }
}

/// Replaces each object file with its fatbins. Given the object, nvJitLink reads only the first.
fn unpack(pieces: &[Piece]) -> Result<Vec<(&str, &[u8])>> {
    let mut unpacked = Vec::new();
    for (name, bytes) in pieces {
        let parts = match Format::of(bytes)? {
            Format::HostObject => host_object::fatbins(bytes)?,
            _ => vec![&bytes[..]],
        };
        unpacked.extend(parts.into_iter().map(|part| (name.as_str(), part)));
    }
    Ok(unpacked)
}

/// Adds a remedy to the refusal of a piece that has code only for other GPUs. The log may say no
/// more than "bad input".
fn with_architectures(mut error: Error, piece: &[u8], job: &Job) -> Error {
    let all = architectures(piece).unwrap_or_default();
    if all.is_empty() || all.iter().any(|code| code.suits(job.target.capability)) {
        return error;
    }
    if let Error::Compile { hint, .. } = &mut error {
        let has = Architecture::list(&all);
        let target = job.arch();
        *hint = format!("It has code for {has}. Compile it for the target, sm_{target}, too.");
    }
    error
}

impl Linker {
    fn error(&self, call: &'static str, status: nvJitLinkResult) -> Error {
        let name = STATUSES.split_whitespace().nth(status.0 as usize);
        let unnamed = format!("nvJitLinkResult {}", status.0);
        let status = name.map_or(unnamed, |name| format!("NVJITLINK_ERROR_{name}"));
        let log = self.log();
        let hint = match () {
            () if log == "ERROR 9: finish" => ON_STDERR,
            () if status.ends_with("_ARCH") => "A newer toolkit may know this GPU.",
            () => "",
        };
        Error::Compile { call, status, log, hint: hint.into() }
    }
}
