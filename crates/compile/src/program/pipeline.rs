//! Chooses the tools that a program needs, and runs them in order.
//!
//! NVRTC or nvcc compiles each C++ source, and libNVVM compiles all IR sources together. If that
//! leaves several pieces, nvJitLink links them. It also turns PTX into a cubin when the target
//! needs one.

use cuda_ptx::outline;

use super::inputs::Inputs;
use super::source::Language;
use super::tools::{Job, Output, cpp, nvjitlink, nvrtc, nvvm};
use super::{Options, Program, Source, Target, device_runtime, ptx_version};
use crate::error::{Error, Result};
use crate::image::{
    Architecture, Compiled, Format, Image, has_unlinked_kernels, ptx, with_large_stack,
};

impl Program {
    /// Compiles without the cache, on a thread with a large stack. It also returns what the result
    /// depends on.
    pub(super) fn build(&self, target: Target) -> Result<(Compiled, Inputs)> {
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

    pub(super) fn run_tools(&self, mut target: Target) -> Result<(Compiled, Inputs)> {
        let of = |language| self.sources.iter().filter(move |source| source.language == language);
        target.specific = target.specific.or(self.options.specific);
        let options = Options { specific: target.specific, ..self.options.clone() };
        let Options { max_registers, unfused, specific, .. } = options;
        // These options take effect only when machine code is generated.
        if max_registers.is_some() || (unfused && of(Language::Ptx).count() > 0) {
            target = target.cubin();
        }
        target.check_suffix()?;
        let (cpp, ir): (Vec<&Source>, Vec<&Source>) =
            (of(Language::Cuda).collect(), of(Language::NvvmIr).collect());
        let prebuilt = of(Language::Ptx).chain(of(Language::Object));
        let mut pieces =
            prebuilt.map(|s| Ok((s.label(), s.contents()?))).collect::<Result<Vec<_>>>()?;
        let is_all_source = pieces.is_empty();
        let needs_linking = pieces.len() + cpp.len() + usize::from(!ir.is_empty()) > 1
            || of(Language::Object).count() > 0;

        // Bad input is reported before any compiler is loaded.
        cpp.iter().chain(&ir).try_for_each(|source| source.contents().map(drop))?;
        let requested = target.capability;
        if !cpp.is_empty() {
            target.capability = nvrtc::nearest(target)?;
        }
        if !ir.is_empty() {
            target.capability = nvvm::nearest(target)?;
        }
        let newest = target.capability;
        let needs_machine_code = (needs_linking && !is_all_source) || max_registers.is_some();
        let code = Architecture { capability: newest, is_ptx: !needs_machine_code, specific };
        if !code.suits(requested) {
            return Err(Error::TargetTooNew { target: requested, newest });
        }
        let mut job = Job::new(target.capability, &options);

        let is_native = target.is_local && target.capability == requested;
        let output = if needs_linking {
            Output::Lto
        } else if !cpp.is_empty() && (target.needs_cubin(nvrtc::version()?)? || is_native) {
            Output::Cubin
        } else {
            Output::Ptx
        };
        for source in cpp {
            let images = cpp::compile(&mut job, source, output)?;
            pieces.extend(images.into_iter().map(|image| (source.label(), image)));
        }
        if let Some(first) = ir.first() {
            pieces.push((first.label(), nvvm::compile(&mut job, &ir, output)?));
        }

        // nvcc gives PTX where NVRTC gives LTO-IR, and linking that makes machine code.
        let is_ptx = |(_, code): &(_, Vec<u8>)| matches!(Format::of(code), Ok(Format::Text));
        let is_all_lto = is_all_source && !pieces.iter().any(is_ptx);
        let machine_code = Architecture { is_ptx: false, ..code };
        if needs_linking && !is_all_lto && !machine_code.suits(requested) {
            return Err(Error::TargetTooNew { target: requested, newest });
        }
        let mut images: Vec<Vec<u8>> = match needs_linking {
            // Link-time optimisation gives PTX, which is then checked like any other.
            true if is_all_lto => vec![nvjitlink::link(&mut job, &pieces, Output::Ptx)?],
            true => vec![link_cubin(&mut job, &pieces, target)?],
            false => pieces.into_iter().map(|(_, image)| image).collect(),
        };
        if let Err(Error::InvalidImage { reason }) = Image::new(&images[0]) {
            return Err(Error::invalid(format!(
                "the compiler's output cannot be loaded, as {reason}. Does a raw option ask for \
                 another kind?"
            )));
        }
        // The raw option `-rdc=true` makes NVRTC stop at an object, which its PTX follows.
        if has_unlinked_kernels(&images[0]) {
            let names = images.get(1).map_or_else(Vec::new, |text| outline::undefined(text));
            if !names.is_empty() {
                return Err(Error::Undefined { names });
            }
            let object = (self.sources[0].label(), std::mem::take(&mut images[0]));
            images[0] = link_cubin(&mut job, &[object], target)?;
        }
        if let Some((_, needed)) = ptx::versions(&images[0]) {
            let names = outline::undefined(&images[0]);
            if !names.is_empty() {
                return Err(Error::Undefined { names });
            }
            if target.needs_cubin(needed)? {
                let piece = (self.sources[0].label(), images[0].clone());
                images.insert(0, link_cubin(&mut job, &[piece], target)?);
            }
        }
        job.names.sort();
        Ok((Compiled { images, checks: Vec::new(), names: job.names, log: job.log }, job.inputs))
    }
}

/// Makes one cubin of named pieces of code.
pub(super) fn link_cubin(
    job: &mut Job,
    pieces: &[(String, Vec<u8>)],
    target: Target,
) -> Result<Vec<u8>> {
    let linked = nvjitlink::link(job, pieces, Output::Cubin);
    linked.map_err(|error| ptx_version::explain(error, pieces, target))
}
