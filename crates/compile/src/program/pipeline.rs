//! Chooses the tools that a program needs, and runs them in order.
//!
//! NVRTC or nvcc compiles each C++ source, and libNVVM compiles all IR sources together. If that
//! leaves several pieces, nvJitLink links them. It also turns PTX into a cubin when the target
//! needs one.

use cuda_ptx::outline;

use super::inputs::Inputs;
use super::source::Language;
use super::tools::{Job, Output, Piece, cpp, nvjitlink, nvvm};
use super::{Options, Program, Source, Target, device_runtime, ptx_version};
use crate::image::{Format, Image, has_unlinked_kernels, ptx, with_large_stack};
use crate::{Architecture, Compiled, ComputeCapability, Error, Result};

impl Program {
    /// Compiles without the cache, on a thread with a large stack. It also returns what the result
    /// depends on.
    pub(super) fn build(&self, mut target: Target) -> Result<(Compiled, Inputs)> {
        target.specific = target.specific.or(self.options.specific);
        if self.options.checked {
            return with_large_stack(|| self.build_checked(target));
        }
        with_large_stack(|| match self.run_tools(target) {
            Err(error) if device_runtime::is_missing(&error) => {
                self.with_device_runtime()?.run_tools(target)
            }
            result => result,
        })
    }

    pub(super) fn sources_in(&self, language: Language) -> Vec<&Source> {
        self.sources.iter().filter(|source| source.language == language).collect()
    }

    pub(super) fn run_tools(&self, mut target: Target) -> Result<(Compiled, Inputs)> {
        let cpp = self.sources_in(Language::Cuda);
        let ir = self.sources_in(Language::NvvmIr);
        let ptx = self.sources_in(Language::Ptx);
        let objects = self.sources_in(Language::Object);
        // These options take effect only when machine code is generated.
        let Options { max_registers, unfused, .. } = self.options;
        target.cubin |= max_registers.is_some() || (unfused && !ptx.is_empty());

        // Bad input is reported before any compiler is loaded.
        target.check_suffix()?;
        let mut pieces = Vec::new();
        for source in ptx.iter().chain(&objects) {
            pieces.push((source.label(), source.contents()?));
        }
        for source in cpp.iter().chain(&ir) {
            source.contents()?;
        }
        let has_prebuilt = !pieces.is_empty();
        let needs_linking = pieces.len() + cpp.len() + ir.len().min(1) > 1 || !objects.is_empty();

        let gpu = target.capability;
        if !cpp.is_empty() {
            target.capability = cpp::nearest(target)?;
        }
        if !ir.is_empty() {
            target.capability = nvvm::nearest(target)?;
        }
        let is_ptx = !(needs_linking && has_prebuilt) && max_registers.is_none();
        let code =
            Architecture { capability: target.capability, is_ptx, specific: target.specific };
        check_runs_on(code, gpu)?;

        let is_native = target.is_local && target.capability == gpu;
        let output = if needs_linking {
            Output::Lto
        } else if !cpp.is_empty() && (target.needs_cubin(cpp::version()?)? || is_native) {
            Output::Cubin
        } else {
            Output::Ptx
        };
        let mut job = Job::new(target, &self.options);
        for source in cpp {
            let images = cpp::compile(&mut job, source, output)?;
            pieces.extend(images.into_iter().map(|image| (source.label(), image)));
        }
        if let Some(first) = ir.first() {
            pieces.push((first.label(), nvvm::compile(&mut job, &ir, output)?));
        }

        let images = if !needs_linking {
            pieces.into_iter().map(|(_, image)| image).collect()
        } else if has_prebuilt || pieces.iter().any(|(_, code)| Format::is_text(code)) {
            // nvcc gives PTX where NVRTC gives LTO-IR, and linking that makes machine code.
            check_runs_on(Architecture { is_ptx: false, ..code }, gpu)?;
            vec![link_cubin(&mut job, &pieces)?]
        } else {
            // Link-time optimisation gives PTX, which is then checked like any other.
            vec![nvjitlink::link(&mut job, &pieces, Output::Ptx)?]
        };
        let images = make_loadable(&mut job, self.sources[0].label(), images)?;
        Ok((Compiled { images, checks: Vec::new(), names: job.names, log: job.log }, job.inputs))
    }
}

/// Checks the tools' output, and makes a cubin of it if the target's driver could not load it.
fn make_loadable(job: &mut Job, name: String, mut images: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>> {
    if let Err(Error::InvalidImage { reason }) = Image::new(&images[0]) {
        return Err(Error::invalid(format!(
            "the compiler's output cannot be loaded, as {reason}. Does a raw option ask for \
             another kind?"
        )));
    }
    if has_unlinked_kernels(&images[0]) {
        // The raw option `-rdc=true` makes NVRTC stop at an object, which its PTX follows.
        check_defined(images.get(1).map_or(&[], Vec::as_slice))?;
        images[0] = link_cubin(job, &[(name, images[0].clone())])?;
    } else if let Some((_, needed)) = ptx::versions(&images[0]) {
        check_defined(&images[0])?;
        if job.target.needs_cubin(needed)? {
            images.insert(0, link_cubin(job, &[(name, images[0].clone())])?);
        }
    }
    Ok(images)
}

fn check_runs_on(code: Architecture, gpu: ComputeCapability) -> Result<()> {
    let too_new = Error::TargetTooNew { target: gpu, newest: code.capability };
    if code.suits(gpu) { Ok(()) } else { Err(too_new) }
}

/// Refuses PTX that calls a function which it does not define.
fn check_defined(ptx: &[u8]) -> Result<()> {
    let names = outline::undefined(ptx);
    if names.is_empty() { Ok(()) } else { Err(Error::Undefined { names }) }
}

/// Makes one cubin of named pieces of code.
pub(super) fn link_cubin(job: &mut Job, pieces: &[Piece]) -> Result<Vec<u8>> {
    let linked = nvjitlink::link(job, pieces, Output::Cubin);
    linked.map_err(|error| ptx_version::explain(error, pieces, job.target))
}
