//! Compiles a C++ source: by NVRTC as it is, by NVRTC with what `standard` supplies, or by nvcc.

use super::{Job, Output, nvcc, nvrtc};
use crate::compile::Source;
use crate::compile::includes::{Includes, UNREADABLE};
use crate::compile::preamble::Preamble;
use crate::compile::standard::{self, Additions};
use crate::error::{Error, Result};

const NO_NVCC: &str = "the toolkit has no nvcc. Install one that has";

/// Why NVRTC refused a source, as far as its log tells.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Cause {
    /// A header of CUB or Thrust holds host code, or needs the host's headers.
    HostLibrary,
    HostCode,
    MissingHeader,
    Other,
}

/// Compiles one source. It returns one image, except that a cubin is followed by its PTX. Where
/// LTO-IR is asked for, nvcc gives relocatable PTX.
pub fn compile(job: &mut Job, source: &Source, output: Output) -> Result<Vec<Vec<u8>>> {
    let (includes, preamble) =
        (Includes::outside_toolkit(source), Preamble::of(&source.contents()?));
    let mut additions = Additions::default();
    // This saves an attempt that is certain to fail.
    additions.has_headers = preamble
        .includes
        .iter()
        .any(|name| standard::is_header(name) && !includes.has(source, name));

    let (call, status, log) = loop {
        let mut supplied = additions.headers();
        supplied.retain(|name, _| !includes.has(source, name));
        let prelude = additions.prelude();
        let input = nvrtc::Input { source, includes: &includes, supplied, prelude };
        match nvrtc::compile(job, &input, &preamble, output) {
            Ok(images) => {
                if additions.has_headers {
                    job.inputs.extend(Includes::with_supplied(
                        source,
                        &input.prelude,
                        &input.supplied,
                    ));
                }
                return Ok(images);
            }
            Err(Error::Compile { call, status, log, .. })
                if status == "NVRTC_ERROR_COMPILATION" && !log.contains(UNREADABLE) =>
            {
                if nvrtc::found_host_code(&log) || !additions.add_missing(&log) {
                    break (call, status, log);
                }
            }
            Err(error) => return Err(error),
        }
    };

    let cause = Cause::of(&log);
    let hint = match nvcc::find().map(|nvcc| nvcc::compile(&nvcc, job, source, &includes, output)) {
        None => cause.remedy(),
        // NVRTC's log is the one to read, unless it is about something that nvcc accepts.
        Some(Err(_)) if cause == Cause::Other => String::new(),
        Some(Err(error)) if cause == Cause::MissingHeader => format!(
            "Supply your own headers with `Source::header` or `Source::include_dir`. nvcc, which \
             also has the host's headers, was tried too: {error}"
        ),
        Some(result) => return result,
    };
    Err(Error::Compile { call, status, log, hint })
}

impl Cause {
    fn of(log: &str) -> Self {
        let is_missing_header = |line: &str| line.contains("open source file");
        let is_in_library = |line: &str| {
            let file = line.split_once("): ").map_or("", |(file, _)| file).replace('\\', "/");
            line.contains("error") && (file.contains("/cub/") || file.contains("/thrust/"))
        };
        let needs_host = |line: &str| nvrtc::found_host_code(line) || is_missing_header(line);
        match () {
            () if log.lines().any(|it| is_in_library(it) && needs_host(it)) => Self::HostLibrary,
            () if nvrtc::found_host_code(log) => Self::HostCode,
            () if is_missing_header(log) => Self::MissingHeader,
            () => Self::Other,
        }
    }

    /// What to do on a toolkit that has no nvcc.
    fn remedy(self) -> String {
        match self {
            Self::HostLibrary => format!(
                "This part of CUB or Thrust holds host code, which NVRTC cannot compile, and \
                 {NO_NVCC}, or include only the header of each block or warp algorithm, such as \
                 <cub/block/block_reduce.cuh>."
            ),
            Self::HostCode => format!(
                "The source holds host code, which NVRTC cannot compile, and {NO_NVCC}, or put \
                 the host code inside `#ifndef __CUDACC_RTC__`. A function or variable that is \
                 meant for the device needs `__device__`."
            ),
            Self::MissingHeader => format!(
                "Supply your own headers with `Source::header` or `Source::include_dir`. NVRTC has \
                 no host headers but those that device code uses. The others need nvcc, and \
                 {NO_NVCC}, or use libcu++."
            ),
            Self::Other => String::new(),
        }
    }
}
