//! Compiles a program to PTX, confines its kernels, and compiles the result.

use cuda_ptx::check::confine;

use super::inputs::Inputs;
use super::pipeline::link_cubin;
use super::tools::Job;
use super::{Options, Program, Target, ptx_version, signatures};
use crate::error::{Error, Result};
use crate::image::{Compiled, Image, ptx};

impl Program {
    pub(super) fn build_checked(&self, target: Target) -> Result<(Compiled, Inputs)> {
        // Nothing that the user passes on unread may reach the tool that makes the machine code.
        let specific = target.specific.or(self.options.specific);
        let late = Options {
            specific,
            link_options: Vec::new(),
            line_info: false,
            ..self.options.clone()
        };
        let early =
            Options { specific, line_info: true, max_registers: None, ..self.options.clone() };
        let as_ptx = Target { cubin: false, is_local: false, driver: None, ..target };
        let unchecked = Self { options: early, ..self.clone() };
        let (mut plain, inputs) = unchecked.run_tools(as_ptx)?;
        let no_ptx = "only a program that can be had as PTX can be checked, and this one is linked as \
                      machine code";
        let text = Image::ptx(plain.ptx().ok_or(Error::invalid(no_ptx))?.as_bytes())?;

        let architecture = ptx::architecture(text.bytes());
        let capability = architecture.map_or(target.capability, |code| code.capability);
        let mut signatures = signatures::of(&unchecked, capability, text.bytes(), &plain.names);
        if !plain.log.is_empty() {
            signatures.warnings.insert(0, plain.log);
        }
        plain.log = signatures.warnings.join("\n");
        let (code, table) = confine(text.bytes(), |symbol| signatures.params.remove(symbol))
            .map_err(|error| ptx_version::unreadable(text.bytes(), &error, target))?;
        let mut images = vec![code.into_bytes()];
        let is_too_new =
            ptx::versions(&images[0]).map_or(Ok(false), |it| target.needs_cubin(it.1))?;
        let is_needed = is_too_new || late.max_registers.is_some() || late.unfused;
        // With a cubin in the cache, the next process need not compile anything.
        if is_needed || (target.is_local && cfg!(linker)) {
            let piece = [(self.sources[0].label(), images[0].clone())];
            let mut job = Job::new(target.capability, &late);
            match link_cubin(&mut job, &piece, target) {
                Err(_) if !is_needed => {}
                cubin => images.insert(0, cubin?),
            }
        }
        let checks = vec![table.to_string(); images.len()];
        Ok((Compiled { images, checks, ..plain }, inputs))
    }
}
