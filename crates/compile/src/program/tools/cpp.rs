//! Compiles a C++ source by NVRTC or, if NVRTC cannot give it nvcc's meaning, by nvcc.

use std::collections::BTreeSet;

use super::diagnostics::{self, Diagnostic};
use super::nvcc::Nvcc;
use super::nvrtc::{self, Outcome};
pub use super::nvrtc::{nearest, version};
use super::{Job, Output, contains_any};
use crate::program::Source;
use crate::program::cpp::{Tree, UNREADABLE, Use};
use crate::{Error, Result};

const NO_NVCC: &str = "the toolkit has no nvcc. Install one that has";
const OWN_HEADERS: &str = "Supply your own headers with `Source::header` or `Source::include_dir`.";

/// Why NVRTC refused a source, as far as its log tells.
#[derive(Clone, Debug, PartialEq)]
enum Cause {
    /// A header of CUB or Thrust holds host code, or needs the host's headers.
    HostLibrary,
    HostCode,
    MissingHeader,
    /// The source uses these things, whose meaning only nvcc knows.
    HostMeaning(String),
    Other,
}

/// Compiles one source. It returns one image, except that a cubin is followed by its PTX. Where
/// LTO-IR is asked for, nvcc gives relocatable PTX.
pub fn compile(job: &mut Job, source: &Source, output: Output) -> Result<Vec<Vec<u8>>> {
    job.inputs.is_incomplete |= source.has_unreported_input();
    let tree = Tree::new(source)?;
    let mut input = nvrtc::Input::new(source, tree.clone());
    let asked_for = absent_tested_headers(&input.tree);
    if !asked_for.is_empty() {
        if let Some(nvcc) = Nvcc::find() {
            input.host_headers = nvcc.host_headers(job, source, asked_for)?;
        }
    }
    let refusal = match nvrtc::compile(job, &mut input, output)? {
        Outcome::Compiled(images) => return Ok(images),
        Outcome::Refused(refusal) => refusal,
    };

    let cause = Cause::of(&refusal);
    let Some(nvcc) = Nvcc::find().filter(|_| !refusal.log.contains(UNREADABLE)) else {
        return Err(refusal.into_error(cause.remedy()));
    };
    nvcc.compile(job, source, tree, output).map_err(|error| furthest(refusal, &cause, error))
}

/// The names that the user's files give `__has_include`, and that NVRTC does not have.
fn absent_tested_headers(tree: &Tree) -> BTreeSet<String> {
    let includes = tree.users_files().flat_map(|(file, _)| tree.includes(file));
    let absent = includes
        .filter(|(include, lookup)| include.usage != Use::Directive && lookup.file.is_none());
    absent.map(|(include, _)| include.name.clone()).collect()
}

/// The error of the compiler that got further. That is nvcc, if it got past NVRTC's first error.
fn furthest(refusal: nvrtc::Refusal, cause: &Cause, mut by_nvcc: Error) -> Error {
    let stop = diagnostics::errors(&refusal.log).next();
    let nvcc_log = if let Error::Compile { log, .. } = &by_nvcc { &**log } else { "" };
    let nvcc_errors = Vec::from_iter(diagnostics::errors(nvcc_log));
    let is_at_stop =
        |error: &Diagnostic| stop.as_ref().is_some_and(|stop| error.is_at_same_place(stop));
    let has_started =
        !nvcc_errors.is_empty() || contains_any(nvcc_log, &["ptxas", "only the host"]);
    let got_further = has_started && !nvcc_errors.iter().any(is_at_stop);
    match cause {
        Cause::Other if !got_further => refusal.into_error(String::new()),
        Cause::MissingHeader if !got_further => refusal.into_error(format!(
            "{OWN_HEADERS} nvcc, which also has the host's headers, was tried too: {by_nvcc}"
        )),
        _ => {
            let lacks_header = nvcc_log.contains("No such file") && !nvcc_errors.is_empty();
            if let Error::Compile { hint, .. } = &mut by_nvcc {
                let stop = stop.map(|stop| format!("NVRTC was tried first: {}", stop.text));
                let lines = [&**hint, if lacks_header { OWN_HEADERS } else { "" }].into_iter();
                let lines = lines.chain(stop.as_deref()).filter(|line| !line.is_empty());
                *hint = Vec::from_iter(lines).join("\n");
            }
            by_nvcc
        }
    }
}

impl Cause {
    fn of(refusal: &nvrtc::Refusal) -> Self {
        let log = &refusal.log;
        let is_missing_header = |text: &str| text.contains("open source file");
        let is_in_library = |error: &Diagnostic| {
            contains_any(&error.file.replace('\\', "/"), &["/cub/", "/thrust/"])
        };
        let needs_host = |text: &str| nvrtc::found_host_code(text) || is_missing_header(text);
        if diagnostics::errors(log).any(|error| is_in_library(&error) && needs_host(error.text)) {
            Self::HostLibrary
        } else if nvrtc::found_host_code(log) {
            Self::HostCode
        } else if let Some(things) = &refusal.needs_nvcc_for {
            Self::HostMeaning(things.clone())
        } else if is_missing_header(log) {
            Self::MissingHeader
        } else {
            Self::Other
        }
    }

    /// What to do on a toolkit that has no nvcc.
    fn remedy(&self) -> String {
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
                "{OWN_HEADERS} NVRTC has no host headers but those that device code uses. The \
                 others need nvcc, and {NO_NVCC}, or use libcu++."
            ),
            Self::HostMeaning(things) => format!(
                "NVRTC cannot give this its meaning under nvcc: {things}. It needs nvcc, and \
                 {NO_NVCC}, or put it inside `#ifndef __CUDACC_RTC__`. A macro of the host's \
                 compiler can be given a value with `Source::define`."
            ),
            Self::Other => String::new(),
        }
    }
}
