//! Compiles a program to PTX, confines its kernels, and compiles the result.

use cuda_ptx::check::confine;

use super::inputs::Inputs;
use super::pipeline::link_cubin;
use super::tools::Job;
use super::{Options, Program, Target, ptx_version, signatures};
use crate::image::{Compiled, Image, ptx};
use crate::{Error, Result};

impl Program {
    pub(super) fn build_checked(&self, target: Target) -> Result<(Compiled, Inputs)> {
        let mut unchecked = self.clone();
        unchecked.options.line_info = true;
        unchecked.options.max_registers = None;
        let as_ptx = Target { cubin: false, is_local: false, driver: None, ..target };
        let (mut plain, inputs) = unchecked.run_tools(as_ptx)?;
        let no_ptx = "only a program that can be had as PTX can be checked, and this one is linked as \
                      machine code";
        let image = Image::ptx(plain.ptx().ok_or(Error::invalid(no_ptx))?.as_bytes())?;
        let text = image.bytes();

        let capability = ptx::architecture(text).map_or(target.capability, |code| code.capability);
        let mut signatures =
            signatures::of(&unchecked, Target { capability, ..target }, text, &plain.names);
        if !plain.log.is_empty() {
            signatures.warnings.insert(0, plain.log);
        }
        plain.log = signatures.warnings.join("\n");
        let (code, table) = confine(text, |symbol| signatures.params.remove(symbol))
            .map_err(|error| ptx_version::unreadable(text, &error, target))?;

        // Nothing that the user passes on unread may reach the tool that makes the machine code.
        let options =
            Options { link_options: Vec::new(), line_info: false, ..self.options.clone() };
        let mut images = vec![code.into_bytes()];
        let mut needs_cubin = options.max_registers.is_some() || options.unfused;
        if let Some((_, needed)) = ptx::versions(&images[0]) {
            needs_cubin |= target.needs_cubin(needed)?;
        }
        // With a cubin in the cache, the next process need not compile anything.
        if needs_cubin || (target.is_local && cfg!(linker)) {
            let piece = (self.sources[0].label(), images[0].clone());
            match link_cubin(&mut Job::new(target, &options), &[piece]) {
                Err(_) if !needs_cubin => {}
                cubin => images.insert(0, cubin?),
            }
        }
        let checks = vec![table.to_string(); images.len()];
        Ok((Compiled { images, checks, ..plain }, inputs))
    }
}
